"""One run's hold on a workspace: the checked call, the lock, the workers, and the record of how it went."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from loky import cpu_count

from mindsieve.config.errors import WrongCall
from mindsieve.config.loading import load_recipe
from mindsieve.ingest.admission import admit
from mindsieve.ingest.inputs import find_inputs
from mindsieve.pipeline import Pipeline
from mindsieve.tasks.pool import Pool
from mindsieve.workspace.folder import Workspace
from mindsieve.workspace.ledger import Ledger
from mindsieve.workspace.state import LastRun

Progress = Callable[[str, int, int], None]  # a layer, and how many more of its tasks are planned and done

_active: ContextVar["Run"] = ContextVar("run")


@dataclass(frozen=True)
class Run:
    workspace: Workspace
    pipeline: Pipeline
    ledger: Ledger
    pool: Pool
    record: LastRun
    progress: Progress
    measured_shards: dict[str, set[tuple[str, int]]] = field(default_factory=dict)  # a layer can pass a shard twice


def active_run() -> Run:
    return _active.get()


@contextmanager
def open_run(
    inputs: Sequence[str],
    out: str,
    recipe: str,
    settings: Mapping[str, Any] | None,
    workers: int | None,
    progress: Progress | None = None,
) -> Iterator[Run]:
    """Refuses a wrong call before it touches the workspace. Inside an open run, it gives that one."""
    if run := _active.get(None):
        yield run
        return
    if workers is not None and workers < 1:
        raise WrongCall(f"workers must be 1 or more, not {workers}")
    if not out:
        raise WrongCall("--out is empty; name a folder for the workspace")
    pipeline = Pipeline.build(load_recipe(recipe, settings))
    ingest = pipeline.recipe.ingest
    found = find_inputs(inputs if ingest.enabled else [], Path(out).expanduser().resolve())
    if not found.files and not (Path(out).expanduser() / "store").exists():
        cause = "no input was named" if ingest.enabled else "ingest is off"
        raise WrongCall(f"there is nothing to read: {cause}, and {out} holds no earlier crawl drop")

    workspace = Workspace.create(out)
    with workspace.lock():
        ledger = Ledger.load(workspace)
        notes = admit(ledger, found, int(ingest.shard_mb * 1e6))
        if inputs and not ingest.enabled:
            notes.append("ingest is off, so the inputs were not read.")
        names = pipeline.layer_names
        record = LastRun(False, dict.fromkeys(names, 0), dict.fromkeys(names, 0), dict.fromkeys(names, 0.0), notes)
        pool = Pool(workers or cpu_count(), workspace.store / "workers.log")
        run = Run(workspace, pipeline, ledger, pool, record, progress or (lambda layer, planned, done: None))
        token = _active.set(run)
        try:
            record.save(workspace)
            yield run
        finally:
            _active.reset(token)
            pool.close()
            if not record.finished:
                record.save(workspace)
