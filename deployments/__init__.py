"""Runs mindsieve as a service: Prefect deployments, their work pools and workers, and the inbox of crawl drops.

Start at `serve.py`, which starts all the other parts.
"""

import mindsieve.tasks  # noqa: F401  (it turns Prefect's analytics off, before anything here imports Prefect)
