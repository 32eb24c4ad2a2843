"""Runs the curate flow from this process. The server, the workers and Prefect's import all start side by side."""

from collections.abc import Mapping, Sequence
from contextlib import closing
from typing import Any

from mindsieve.tasks.server import find_server

_MOST_INPUTS_SHOWN = 200  # the server refuses large parameters, and a shell's glob can be huge


def launch(
    inputs: Sequence[str],
    out: str,
    recipe: str,
    settings: Mapping[str, Any],
    workers: int | None,
    progress: Any = None,
) -> dict[str, Any]:
    with closing(find_server()) as server:
        from mindsieve.ingest.schema import printable
        from mindsieve.tasks.run import open_run
        from mindsieve.warming import warm_ups

        with open_run(inputs, out, recipe, settings, workers, progress) as run:
            server.proceed()
            unread = [bundle for each in run.ledger.crawl_drops for bundle in each.bundles if not bundle.stored]
            run.pool.warm(warm_ups(run.pipeline), workers=len(unread))
            from mindsieve.flows.curate import curate

            shown = [printable(name) for name in inputs[:_MOST_INPUTS_SHOWN]]
            with server.connected():
                return curate(shown, printable(out), recipe, dict(settings), workers)
