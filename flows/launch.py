"""Runs a flow from this process. The server, the workers and Prefect's import all start side by side."""

import gc
import json
from collections.abc import Iterator
from contextlib import closing, contextmanager
from importlib import import_module
from typing import Any

from mindsieve.tasks.server import UsersServer, find_server

_MOST_INPUTS_SHOWN = 200  # the server refuses large parameters, and a shell's glob can be huge


def launch(flow_name: str, progress: Any = None, say: Any = None, **arguments: Any) -> dict[str, Any]:
    """`flow_name` is curate, resume or export, and `arguments` are the fields of a Call."""
    with _collecting_rarely(), closing(find_server()) as server:
        from mindsieve.tasks.call import Call
        from mindsieve.tasks.messages import safe
        from mindsieve.tasks.run import open_run
        from mindsieve.tasks.warm_up import warm_ups

        with open_run(call := Call(**arguments), progress, say) as run:
            server.proceed()
            unread = [bundle for bundle in run.ledger.bundles() if not bundle.stored]
            run.pool.warm(warm_ups(run.pipeline, unread), workers=0 if call.ray else len(unread))
            flow = getattr(import_module(f"mindsieve.flows.{flow_name}"), flow_name)

            # The flow joins the run that is open here, so its parameters are only for people to read.
            shown = vars(call) | {
                "source": call.source and safe(call.source),
                "out": safe(call.out),
                "inputs": [safe(name) for name in call.inputs[:_MOST_INPUTS_SHOWN]],
                "settings": [safe(f"{key}={json.dumps(value)}") for key, value in call.settings.items()],
            }
            with server.connected():
                return flow(**{name: shown[name] for name in flow.parameters.properties})


@contextmanager
def _collecting_rarely() -> Iterator[None]:
    """At Python's usual threshold, a fifth of the imports' time goes to looking for garbage that is not there."""
    before = gc.get_threshold()
    gc.set_threshold(100_000)
    try:
        yield
    finally:
        gc.set_threshold(*before)


def launch_alone(module: str, name: str, parameters: dict[str, Any], pool: str | None = None) -> None:
    """Runs a flow that holds no workspace, here or on a work pool. Parameters that are None keep their defaults."""
    given = {key: value for key, value in parameters.items() if value is not None}
    with closing(UsersServer() if pool else find_server()) as server:
        server.proceed()
        flow = getattr(import_module(f"mindsieve.flows.{module}"), name)
        with server.connected():
            if pool:
                from mindsieve.tasks.work_pools import run_on_pool

                run_on_pool(flow.name, pool, flow.name, given)
            else:
                flow(**given)
