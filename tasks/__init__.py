"""Turns the library's jobs into retried, cached Prefect tasks, and runs them on worker processes.

Start at `task_runner.py`. `pool.py` has this machine's workers, `cluster.py` has Ray, and `work_pools.py` hands a flow
to other hosts. `server.py` finds or starts the Prefect server.
"""

import os

# Prefect reads these when it is imported. A run sends nothing anywhere.
os.environ.setdefault("DO_NOT_TRACK", "1")
os.environ.setdefault("PREFECT_SERVER_ANALYTICS_ENABLED", "false")
