"""The command line. Each command imports only what it needs, so those that read start at once."""
