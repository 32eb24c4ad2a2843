"""Connects to a Ray cluster through prefect-ray, and checks that its nodes can do the work. Needs the `ray` extra."""

import logging
import os
import socket
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib.util import find_spec
from typing import Any
from urllib.parse import urlsplit

from mindsieve.config.errors import RunFailed, WrongCall
from mindsieve.tasks.messages import describe, safe
from mindsieve.tasks.preflight import Preflight

_PREFLIGHT_SECONDS = 120
_INIT_OPTIONS = {"log_to_driver": False, "logging_level": logging.ERROR}
_RAY_SETTINGS = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",  # or under `uv run`, Ray ships the project to each node
    "RAY_NUM_REDIS_GET_RETRIES": "1",  # each attempt to join takes 40 s when the port is another program's
}


def check_address(address: str) -> None:
    """Fails quickly if nothing listens at the address. Ray itself would keep trying for minutes."""
    if not find_spec("prefect_ray"):
        raise WrongCall("--ray needs Ray: install mindsieve with its ray extra")
    try:
        url = urlsplit(address if "://" in address else f"//{address}")
        if url.port is None:
            raise ValueError("write HOST:PORT")
        socket.create_connection((url.hostname, url.port), timeout=10).close()
    except (OSError, ValueError) as error:
        raise WrongCall(f"no Ray cluster answers at {address}: {error}") from None


@contextmanager
def ray_cluster(address: str, preflight: Preflight) -> Iterator[tuple[Any, int]]:
    """Gives Prefect's task runner for the cluster and its number of cores, once every node has passed the preflight
    check.
    """
    for name, value in _RAY_SETTINGS.items():
        os.environ.setdefault(name, value)
    import ray

    from mindsieve.tasks.ray_runner import CheckedNodesRunner

    with ExitStack() as stack:
        try:
            runner = stack.enter_context(CheckedNodesRunner(address, _INIT_OPTIONS))
        except Exception as error:  # a missing token, another version of Ray, or no Ray at that port
            raise RunFailed(f"cannot join the Ray cluster at {address}: {describe(error)}") from None
        nodes = [node for node in ray.nodes() if node["Alive"] and node["Resources"].get("CPU")]
        if problems := [problem for problems in _check_nodes(nodes, preflight) for problem in problems]:
            raise RunFailed("Not every Ray node can do the work:\n  " + "\n  ".join(problems))
        if not nodes:
            raise RunFailed(f"the Ray cluster at {address} has no node with a CPU")
        runner.node_ids = [node["NodeID"] for node in nodes]
        yield runner, max(1, int(sum(node["Resources"]["CPU"] for node in nodes)))


def _check_nodes(nodes: list[dict[str, Any]], preflight: Preflight) -> Iterator[list[str]]:
    import ray
    from prefect.settings import get_current_settings
    from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

    api = urlsplit(get_current_settings().api.url or "")
    server = (api.hostname, api.port or (443 if api.scheme == "https" else 80))
    answer = ray.remote(num_cpus=0, max_retries=0)(_problems_on_node)
    asked = [
        answer.options(scheduling_strategy=NodeAffinitySchedulingStrategy(node["NodeID"], soft=False)).remote(
            preflight, server
        )
        for node in nodes
    ]
    for node, reference in zip(nodes, asked, strict=True):
        try:
            yield ray.get(reference, timeout=_PREFLIGHT_SECONDS)
        except ray.exceptions.RayError as error:
            cause = safe(str(error)).strip().rpartition("\n")[2]
            yield [f"{node['NodeManagerHostname']} cannot run this mindsieve: {cause}"]


def _problems_on_node(preflight: Preflight, server: tuple[str, int]) -> list[str]:
    problems = preflight.problems()
    try:
        socket.create_connection(server, timeout=10).close()
    except OSError:
        where = f"{server[0]}:{server[1]}"
        problems.append(
            f"{os.uname().nodename} cannot reach Prefect at {where}; set PREFECT_API_URL to a shared server"
        )
    return problems
