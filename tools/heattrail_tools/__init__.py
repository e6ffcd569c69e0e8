"""The command line, and the work that it does without the service."""
