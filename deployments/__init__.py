"""Deployments, work pools and triggers; the workers, the inbox's watcher, and the command that runs them all."""

import mindsieve.tasks  # noqa: F401  (it turns Prefect's analytics off, before anything here imports Prefect)
