"""The commands that run flows, or set Prefect up to. The docstrings are the help."""

import json
from argparse import Namespace
from pathlib import Path
from typing import Any

from mindsieve.cli.tuning_wording import describe_projection
from mindsieve.cli.wording import describe_stats


def run(call: Namespace) -> None:
    """Clean, deduplicate and tokenise the inputs, and publish a version."""
    if call.sample:
        return _sample(call)
    files = {"inputs": call.inputs, "source": call.source, "changed": call.changed}
    launch_flow("curate", call, out=call.out, recipe=call.recipe, **files)


def resume(call: Namespace) -> None:
    """Redo the missing and failed shards of the last run, with its recipe, and publish."""
    options = {"retry_dropped": call.retry_dropped, "accept_alarms": call.accept_alarms}
    launch_flow("resume", call, out=call.folder, resume=True, **options)


def export(call: Namespace) -> None:
    """Publish all crawl drops shuffled together, or with other export settings, without curating again."""
    launch_flow("export", call, out=call.folder, reshuffle=True)


def serve(call: Namespace) -> None:
    """Start a Prefect server and UI (or join PREFECT_API_URL), the deployments, a worker, and the inbox's watcher."""
    from mindsieve.deployments.serve import serve

    serve(call.host, call.port, call.inbox, call.settle, _form_defaults(call), _say)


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
            call.sample, call.inputs, call.out, call.recipe, parse_overrides(call.set), call.source, call.ray, bars
        )
    print(describe_stats(result), describe_projection(result["projection"], result["workspace"]), sep="\n\n")


def launch_flow(flow_name: str, call: Namespace, **arguments: Any) -> None:
    from mindsieve.cli.progress import progress_bars
    from mindsieve.config.loading import parse_overrides
    from mindsieve.flows.launch import launch

    settings = parse_overrides(getattr(call, "set", []))
    with progress_bars() as progress:
        result = launch(flow_name, progress, _say, settings=settings, workers=call.workers, ray=call.ray, **arguments)
    print(describe_stats(result))


def _say(line: str) -> None:
    print(line, flush=True)


def _form_defaults(call: Namespace) -> dict[str, Any]:
    from mindsieve.io.locations import identity

    recipe = whole_recipe(call, call.out, call.ray) | {"source": call.source}
    return {"out": call.out and identity(call.out), **recipe, "workers": call.workers, "ray": call.ray}


def whole_recipe(call: Namespace, workspace: str | None, ray: str | None = None) -> dict[str, Any]:
    """A flow's `recipe` and `settings`: checked now, and with whole paths, since a worker starts elsewhere."""
    from mindsieve.config.loading import PATH_SETTINGS, locate, parse_overrides, written_keys
    from mindsieve.io.locations import identity
    from mindsieve.pipeline import Pipeline
    from mindsieve.recipes.choosing import choose_recipe, remembered_recipe
    from mindsieve.tasks.run import check_settings

    choice = choose_recipe(remembered_recipe(workspace) if workspace else {}, call.recipe, parse_overrides(call.set))
    choice.refuse_ineffective()
    check_settings(Pipeline.build(choice.recipe), ray)
    values = choice.for_named_files().model_dump(mode="json")
    paths = {f"{section}.{name}" for section, name in PATH_SETTINGS} & written_keys(call.recipe)
    places = {key: key.partition(".")[::2] for key in sorted(choice.typed | paths)}
    settings = {key: values[section][name] if name else values[section] for key, (section, name) in places.items()}
    is_file = call.recipe and locate(call.recipe) == Path(call.recipe).expanduser()
    return {
        "recipe": identity(call.recipe) if is_file else call.recipe,
        "settings": [f"{key}={json.dumps(value, ensure_ascii=False)}" for key, value in settings.items()],
    }
