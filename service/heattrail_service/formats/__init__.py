"""What the service and the command line both read and write: JSON, TOML, CSV, logs and files."""
