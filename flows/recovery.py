"""Starts a run over when a stored result turns out damaged, or a takedown erases records. The rest is cached."""

from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from mindsieve.config.errors import RunFailed
from mindsieve.engine.runner import Runner
from mindsieve.layers.takedown.layer import RecordsErased
from mindsieve.text.formatting import list_some
from mindsieve.workspace.checksums import DamagedResult
from mindsieve.workspace.damaged_files import discard_reported, reporting_damage

Result = TypeVar("Result")


def with_recovery(runner: Runner, attempt: Callable[[], Result]) -> Result:
    """A file that is damaged again once it has been made anew fails the run, since the disk is then at fault."""
    workspace, discarded = runner.workspace, set[Path]()
    while True:
        runner.checkpoints.start_over()
        try:
            with reporting_damage(workspace):
                return attempt()
        except RecordsErased:
            continue
        except (RunFailed, DamagedResult):
            if not (found := discard_reported(workspace)) or discarded.intersection(found):
                raise
        discarded.update(found)
        runner.record.failures.clear()
        names = [path.relative_to(workspace.root) for path in found]
        runner.note(f"Found damaged, and discarded to be made again: {list_some(names, 3)}. Check the disk.")
