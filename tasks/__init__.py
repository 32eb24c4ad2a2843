"""Turns the library's jobs into retried, cached Prefect tasks, and runs them on worker processes."""

import os

# Prefect reads these when it is imported. A run sends nothing anywhere.
os.environ.setdefault("DO_NOT_TRACK", "1")
os.environ.setdefault("PREFECT_SERVER_ANALYTICS_ENABLED", "false")
