"""The DAGs."""

import mindsieve.tasks  # noqa: F401  (it turns Prefect's analytics off, before any flow imports Prefect)
