"""The service: streams, their workers, events, delivery, the API and the console."""
