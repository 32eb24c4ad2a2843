"""Runs a flow from this process, for the command line and for Python.

The run is opened first. So a wrong call is refused at once, and the workers start while Prefect and its server do.
"""

import gc
import json
from collections.abc import Iterator
from contextlib import closing, contextmanager
from importlib import import_module
from typing import TYPE_CHECKING, Any

from mindsieve.tasks.server import UsersServer, find_server

if TYPE_CHECKING:
    from mindsieve.tasks.run import Run

_MOST_INPUTS_SHOWN = 200  # the server refuses large parameters, and a shell's glob can be huge


def launch(flow_name: str, progress: Any = None, say: Any = None, **arguments: Any) -> dict[str, Any]:
    """`flow_name` is curate, resume or export, and `arguments` are the fields of a Call."""
    with _collecting_rarely(), closing(find_server()) as server:
        from mindsieve.tasks.call import Call
        from mindsieve.tasks.run import open_run
        from mindsieve.tasks.warm_up import warm_ups

        with open_run(call := Call(**arguments), progress, say) as run:
            server.proceed()
            unread = [bundle for bundle in run.ledger.bundles() if not bundle.stored]
            run.pool.warm(warm_ups(run.pipeline, unread), workers=0 if call.ray else len(unread))
            flow = _flow_of_open_run(flow_name, run)
            with server.connected():
                return flow(run)


def _flow_of_open_run(name: str, run: "Run") -> Any:
    """The deployment's flow of that name, but with the open run as its parameter. The UI shows the call, masked."""
    from mindsieve.flows import curate, export, resume
    from mindsieve.tasks.messages import last_name, safe
    from mindsieve.tasks.session import InProcessFlow, working

    flows: dict[str, tuple[Any, Any]] = {
        "curate": (curate.curate, curate.curate_and_publish),
        "export": (export.export, curate.curate_and_publish),
        "resume": (resume.resume, resume.resume_and_publish),
    }
    deployed, work = flows[name]

    def do(run: "Run") -> dict[str, Any]:
        with working(run) as runner:
            return work(run, runner)

    call = run.call
    masked = vars(call) | {
        "source": call.source and safe(call.source),
        "out": safe(call.out),
        "inputs": [safe(name) for name in call.inputs[:_MOST_INPUTS_SHOWN]],
        "settings": [safe(f"{key}={json.dumps(value)}") for key, value in call.settings.items()],
    }
    shown = {name: masked[name] for name in deployed.parameters.properties}
    return InProcessFlow(do, deployed, f"{name} {last_name(call.out)}", shown)


@contextmanager
def _collecting_rarely() -> Iterator[None]:
    """At Python's usual threshold, a fifth of the imports' time goes to looking for garbage that is not there."""
    before = gc.get_threshold()
    gc.set_threshold(100_000)
    try:
        yield
    finally:
        gc.set_threshold(*before)


def launch_without_workspace(name: str, parameters: dict[str, Any], pool: str | None = None) -> None:
    """Runs a flow such as a training, here or on a work pool. Parameters that are None keep their defaults."""
    given = {key: value for key, value in parameters.items() if value is not None}
    with closing(UsersServer() if pool else find_server()) as server:
        server.proceed()
        flow = getattr(import_module(f"mindsieve.flows.{name}"), name)
        with server.connected():
            if pool:
                from mindsieve.tasks.work_pools import run_on_pool

                run_on_pool(flow.name, pool, flow.name, given)
            else:
                flow(**given)
