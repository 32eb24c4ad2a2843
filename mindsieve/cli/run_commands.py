"""The commands that run flows or set Prefect up: `run`, `resume`, `export`, `serve`, `deploy` and `worker`."""

import json
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from mindsieve.cli.arguments import (
    Subcommands,
    add_command,
    add_compute_options,
    add_recipe,
    add_settings,
    npus,
    positive,
)
from mindsieve.cli.output import describe_stats
from mindsieve.cli.tuning_output import describe_projection


def add_commands(subcommands: Subcommands) -> None:
    parser = add_command(subcommands, run, on_workspace=False)
    parser.add_argument("inputs", nargs="*", metavar="INPUT", help="files, folders, globs or URLs; none replays DIR")
    parser.add_argument("--out", required=True, metavar="DIR", help="the workspace, which is made if it is new")
    parser.add_argument("--sample", type=positive, metavar="N", help="try about N documents in DIR/sample, and project")
    parser.add_argument(
        "--changed",
        choices=["replace", "add"],
        help="whether a known file that has changed replaces its stored documents, or is a new one under an old name",
    )
    _add_input_options(parser)

    parser = add_command(subcommands, resume)
    parser.add_argument(
        "--retry-dropped", action="store_true", help="retry documents that failed, crashed or timed out"
    )
    parser.add_argument("--accept-alarms", action="store_true", help="publish what the last run's alarms held back")
    add_compute_options(parser)

    parser = add_command(subcommands, export)
    add_settings(parser)
    add_compute_options(parser)

    parser = add_command(subcommands, serve, on_workspace=False)
    parser.add_argument("--inbox", metavar="DIR|URL", help="where crawl drops arrive, each as a folder")
    parser.add_argument(
        "--settle",
        type=positive,
        metavar="SECONDS",
        help="how long a crawl drop without _SUCCESS must stay unchanged (default: 60, unless others have had it)",
    )
    parser.add_argument(
        "--host",
        default="127.0.0.1",
        help="any but loopback needs your own password, in PREFECT_SERVER_API_AUTH_STRING",
    )
    parser.add_argument("--port", type=int, default=4200, metavar="N", help="of the server and its UI (default: 4200)")
    for each in (parser, add_command(subcommands, deploy, on_workspace=False)):
        each.add_argument("--out", metavar="DIR", help="the workspace that crawl drops go to, and that forms suggest")
        _add_input_options(each)

    parser = add_command(subcommands, worker, on_workspace=False)
    parser.add_argument("--pool", required=True, metavar="NAME", help="cpu or ascend")
    parser.add_argument("--devices", type=npus, metavar="0-3", help="the Ascend NPUs to use, a process on each")


def _add_input_options(parser: ArgumentParser) -> None:
    add_recipe(parser)
    parser.add_argument("--source", metavar="NAME", help="the source of the new records (default: their own)")
    add_compute_options(parser)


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
    from mindsieve.config.loading import parse_overrides
    from mindsieve.flows.sample import launch_sample

    with progress_bars() as bars:
        result = launch_sample(
            call.sample, call.inputs, call.out, call.recipe, parse_overrides(call.set), call.source, call.ray, bars
        )
    print(describe_stats(result), describe_projection(result["projection"], result["workspace"]), sep="\n\n")


def launch_flow(flow_name: str, call: Namespace, **arguments: Any) -> None:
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
    """A flow's `recipe` and `settings`: checked, and with absolute paths, since a worker starts in another folder."""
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


@contextmanager
def progress_bars() -> Iterator[Callable[[str, int, int], None] | None]:
    """Shows a progress bar for each layer on a terminal, and elsewhere gives None.

    A run calls the function with a layer's name, and with how many more of its tasks are planned and done.
    """
    if not sys.stderr.isatty():
        yield None
        return
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, SpinnerColumn, TaskID, TextColumn

    columns = SpinnerColumn(), TextColumn("{task.description:<10}"), BarColumn(), MofNCompleteColumn()
    with Progress(*columns, console=Console(stderr=True), transient=True, refresh_per_second=5) as bars:
        starting = bars.add_task("starting", total=None)
        tasks: dict[str, TaskID] = {}
        totals: dict[str, int] = {}

        def advance(layer: str, planned: int, done: int) -> None:
            bars.update(starting, visible=False)
            if layer not in tasks:
                tasks[layer] = bars.add_task(layer)
            totals[layer] = totals.get(layer, 0) + planned
            bars.update(tasks[layer], total=totals[layer], advance=done)

        yield advance
