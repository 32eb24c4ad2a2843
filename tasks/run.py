"""One run's hold on a workspace: the checked call, the lock, the worker processes, and the record of how it went."""

import shutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from loky import cpu_count

from mindsieve.config.errors import HeldBack, RunFailed, WrongCall
from mindsieve.config.loading import build_recipe, load_recipe
from mindsieve.config.recipe import Recipe
from mindsieve.crashes import CRASHED
from mindsieve.export.copying import check_destination
from mindsieve.ingest.admission import admit, notice_rewrites
from mindsieve.ingest.inputs import find_inputs
from mindsieve.locations import is_url
from mindsieve.pipeline import Pipeline
from mindsieve.reading.stats import finished_dataset
from mindsieve.tasks.cards import check_cards
from mindsieve.tasks.cluster import check_address
from mindsieve.tasks.messages import describe, safe
from mindsieve.tasks.pool import Pool
from mindsieve.tuning.lapses import lapse_notes
from mindsieve.workspace import journal
from mindsieve.workspace.folder import SAMPLE, Workspace
from mindsieve.workspace.ledger import Ledger
from mindsieve.workspace.state import LastRun

Progress = Callable[[str, int, int], None]  # a layer, and how many more of its tasks are planned and done


@dataclass(frozen=True)
class Call:
    out: str
    inputs: Sequence[str] = ()
    recipe: str | None = None  # None goes on with the workspace's
    settings: Mapping[str, Any] = field(default_factory=dict)
    workers: int | None = None
    ray: str | None = None
    reshuffle: bool = False  # only export the newest version's documents again
    retry_dropped: bool = False
    accept_alarms: bool = False
    is_sample: bool = False  # the inputs are the parts of a sample, and stay apart
    wait: bool = False  # for another run to end, rather than refuse


@dataclass(frozen=True)
class Run:
    call: Call
    workspace: Workspace
    pipeline: Pipeline
    ledger: Ledger
    pool: Pool
    record: LastRun
    progress: Progress | None


_open: ContextVar[Run] = ContextVar("run")


@contextmanager
def open_run(call: Call, progress: Progress | None = None) -> Iterator[Run]:
    """Refuses a wrong call before it touches the workspace. Inside an open run, it gives that one."""
    if run := _open.get(None):
        yield run
        return
    _check(call)
    recipe, reshuffle = _recipe_of(call)
    pipeline = Pipeline.build(recipe)
    check_settings(pipeline, call.ray)
    if pipeline.pools().get(None) and not reshuffle:
        check_cards()
    root = Path(call.out).expanduser().resolve()
    found = find_inputs(call.inputs if recipe.ingest.enabled else [], root, recipe.export.copy_to)
    if not found.files and not (root / "store").exists():
        cause = "no input was named" if recipe.ingest.enabled else "ingest is off"
        raise WrongCall(f"there is nothing to read: {cause}, and {call.out} holds no earlier crawl drop")
    if found.files and not call.is_sample and (root / "store" / SAMPLE).exists():
        raise WrongCall(f"{call.out} holds a sample, and takes no other input; choose another --out")

    workspace = Workspace.create(call.out)
    with workspace.lock(wait=call.wait), closing(Pool(call.workers or cpu_count(), workspace.log)) as pool:
        ledger = Ledger.load(workspace)
        record = LastRun(recipe.model_dump(mode="json"), reshuffle, pipeline.layer_names)
        record.notes += map(safe, admit(ledger, found, 0 if call.is_sample else recipe.ingest.shard_mb))
        record.files = [file.location for file in found.files]
        record.notes += map(safe, lapse_notes(LastRun.load(workspace).recipe, record.recipe, call.settings))
        if call.recipe is None and not reshuffle:
            record.files = LastRun.load(workspace).files
            notice_rewrites(ledger, record.files)
        record.notes += ["ingest is off, so the inputs were not read."] * bool(
            call.inputs and not recipe.ingest.enabled
        )
        if call.retry_dropped:
            shutil.rmtree(workspace.store / CRASHED, ignore_errors=True)
        workspace.log.unlink(missing_ok=True)
        token = _open.set(run := Run(call, workspace, pipeline, ledger, pool, record, progress))
        try:
            yield run
        finally:
            _open.reset(token)


@contextmanager
def recorded(run: Run) -> Iterator[None]:
    """From here on the run is the workspace's last one, which `status` describes and `resume` goes on with."""
    run.ledger.save(run.workspace)  # first, or a kill here would leave a run to resume that has lost its inputs
    run.record.finished = False
    run.record.save(run.workspace)
    journal.clear(run.workspace)
    try:
        yield
    except Exception as error:
        run.record.failures = run.record.failures or [describe(error)]
        run.record.held = isinstance(error, HeldBack)
        with suppress(OSError):
            run.record.save(run.workspace)
        if isinstance(error, OSError):
            raise RunFailed(f"{describe(error)}. Once that is mended, `mindsieve resume` goes on from here.") from None
        raise


def _check(call: Call) -> None:
    if call.workers is not None and call.workers < 1:
        raise WrongCall(f"workers must be 1 or more, not {call.workers}")
    if not call.out or is_url(call.out):
        raise WrongCall("--out must be a folder; export.copy_to sends each version to an object store")


def check_settings(pipeline: Pipeline, ray: str | None) -> None:
    """Those that name other machines."""
    if pipeline.pools().get(None) and ray:
        raise WrongCall("Ray's workers are given no Ascend cards; set `pool: ascend` beside `device: ascend`")
    if ray:
        check_address(ray)
    if destination := pipeline.recipe.export.copy_to:
        check_destination(destination)


def _recipe_of(call: Call) -> tuple[Recipe, bool]:
    """The recipe, and whether all crawl drops are shuffled together."""
    if call.recipe is not None:
        return load_recipe(call.recipe, call.settings), False
    workspace = Workspace.open(call.out)
    last_run = LastRun.load(workspace)
    if call.reshuffle:
        if not (last_run.finished or last_run.reshuffle):
            raise WrongCall(f"the last run in {call.out} has not finished; `mindsieve resume` it first")
        if others := [key for key in call.settings if key.partition(".")[0] not in ("mix", "export")]:
            raise WrongCall(f"--set {others[0]}: `export` takes mix and export settings only; use `mindsieve run`")
        settings = {"export.enabled": True, **call.settings}
        return build_recipe(finished_dataset(workspace).recipe, settings, "the newest version's recipe"), True
    if not last_run.recipe:
        raise WrongCall(f"no run has started in {call.out}; use `mindsieve run`")
    return build_recipe(last_run.recipe, call.settings, "the last run's recipe"), last_run.reshuffle
