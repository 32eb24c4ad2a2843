"""Starts a one-core Ray node for each line of its input, the first being the head. `tests.cluster` runs it.

`ray start` joins no node to a cluster that is confined to loopback, so this uses Ray's cluster for one machine.
"""

import ctypes
import json
import os
import subprocess
import sys
import threading
from unittest.mock import patch

from ray.cluster_utils import Cluster

CLONE_NEWNS = 0x20000


def add_node(cluster, name, hidden, variables):
    if hidden:  # this thread, and so the node, gets mounts of its own
        assert ctypes.CDLL(None).unshare(CLONE_NEWNS) == 0
        subprocess.run(["mount", "-t", "tmpfs", "none", hidden], check=True)
    head = {} if cluster.head_node else {"gcs_server_port": 6379, "include_dashboard": False}
    with patch.dict(os.environ, variables):
        cluster.add_node(node_name=name, node_ip_address="127.0.0.1", object_store_memory=80_000_000, **head)
    print(f"{name} is up", flush=True)
    threading.Event().wait()  # a node ends with the thread that started it


if __name__ == "__main__":
    threading.excepthook = lambda failure: (sys.excepthook(*failure[:3]), os._exit(1))
    cluster = Cluster(shutdown_at_exit=False)
    for line in sys.stdin:
        threading.Thread(target=add_node, args=(cluster, *json.loads(line)), daemon=True).start()
