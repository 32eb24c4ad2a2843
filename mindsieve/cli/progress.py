"""A progress bar for each layer, on a terminal. Elsewhere, nothing is drawn."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def progress_bars() -> Iterator[Callable[[str, int, int], None] | None]:
    """Gives the function that a run calls with a layer and how many more of its tasks are planned and done."""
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
