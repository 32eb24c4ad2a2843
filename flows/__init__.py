"""The Prefect flows, each in a file of its own. Start at `curate.py`, which runs the pipeline."""

import mindsieve.tasks  # noqa: F401  (it turns Prefect's analytics off, before any flow imports Prefect)
