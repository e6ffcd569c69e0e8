"""The built-in detector: its weights, and what prepares their input and completes their answer."""
