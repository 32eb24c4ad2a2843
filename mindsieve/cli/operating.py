"""The commands that run flows, or set Prefect up to. The docstrings are the help."""

import json
from argparse import Namespace
from functools import partial
from pathlib import Path
from typing import Any

from mindsieve.cli.tuning_wording import describe_projection
from mindsieve.cli.wording import describe_stats


def run(call: Namespace) -> None:
    """Clean, deduplicate and tokenise the inputs, and publish a version."""
    if call.sample:
        return _sample(call)
    _launch("curate", call, out=call.out, inputs=call.inputs, recipe=call.recipe)


def resume(call: Namespace) -> None:
    """Redo the missing and failed shards of the last run, with its recipe, and publish."""
    _launch("resume", call, out=call.folder, retry_dropped=call.retry_dropped, accept_alarms=call.accept_alarms)


def export(call: Namespace) -> None:
    """Publish all crawl drops shuffled together, or with other export settings, without curating again."""
    _launch("export", call, out=call.folder, reshuffle=True)


def serve(call: Namespace) -> None:
    """Start a Prefect server and UI (or join PREFECT_API_URL), the deployments, a worker, and the inbox's watcher."""
    from mindsieve.deployments.serve import serve

    serve(call.host, call.port, call.inbox, call.settle, _form_defaults(call), partial(print, flush=True))


def deploy(call: Namespace) -> None:
    """Register the work pools, the deployments and the crawl drop's trigger on the server at PREFECT_API_URL."""
    from mindsieve.tasks.server import UsersServer

    defaults = _form_defaults(call)
    server = UsersServer()
    from mindsieve.deployments.register import register

    with server.connected():
        print(f"Registered on {server.url}: {', '.join(register(defaults))}")


def worker(call: Namespace) -> None:
    """Take a work pool's runs from the server at PREFECT_API_URL, until Ctrl-C."""
    from mindsieve.tasks.server import UsersServer

    UsersServer()  # refuses a missing or silent one
    from mindsieve.deployments.worker import work

    work(call.pool, call.devices)


def _sample(call: Namespace) -> None:
    from mindsieve.cli.progress import progress_bars
    from mindsieve.config.loading import parse_overrides
    from mindsieve.flows.sample import launch_sample

    with progress_bars() as bars:
        result = launch_sample(
            call.sample, call.inputs, call.out, call.recipe, parse_overrides(call.set), call.ray, bars
        )
    print(describe_stats(result), describe_projection(result["projection"], result["workspace"]), sep="\n\n")


def _launch(flow_name: str, call: Namespace, **arguments: Any) -> None:
    from mindsieve.cli.progress import progress_bars
    from mindsieve.config.loading import parse_overrides
    from mindsieve.flows.launch import launch

    settings = parse_overrides(getattr(call, "set", []))
    with progress_bars() as progress:
        result = launch(flow_name, progress, settings=settings, workers=call.workers, ray=call.ray, **arguments)
    print(describe_stats(result))


def _form_defaults(call: Namespace) -> dict[str, Any]:
    from mindsieve.locations import identity

    recipe = whole_recipe(call, call.ray)
    return {"out": call.out and identity(call.out), **recipe, "workers": call.workers, "ray": call.ray}


def whole_recipe(call: Namespace, ray: str | None = None) -> dict[str, Any]:
    """A flow's `recipe` and `settings`: checked now, and with whole paths, since a worker starts elsewhere."""
    from mindsieve.config.loading import PATH_SETTINGS, load_recipe, locate, parse_overrides
    from mindsieve.locations import identity
    from mindsieve.pipeline import Pipeline
    from mindsieve.tasks.run import check_settings

    settings = parse_overrides(call.set)
    recipe = load_recipe(call.recipe, settings)
    check_settings(Pipeline.build(recipe), ray)
    for section, name in PATH_SETTINGS:
        value = getattr(getattr(recipe, section), name)
        if isinstance(value, dict) or (value and Path(value).is_absolute()):
            settings[f"{section}.{name}"] = value
    is_file = locate(call.recipe) == Path(call.recipe).expanduser()
    return {
        "recipe": identity(call.recipe) if is_file else call.recipe,
        "settings": [f"{key}={json.dumps(value, ensure_ascii=False)}" for key, value in settings.items()],
    }
