"""One run's hold on a workspace: the lock, the worker processes, and a change that counts only once it is published."""

import shutil
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import partial
from pathlib import Path

from loky import cpu_count

from mindsieve.config.errors import HeldBack, RunFailed, WrongCall
from mindsieve.engine.isolation import CRASHED
from mindsieve.engine.runner import Progress
from mindsieve.layers.export.copying import check_destination
from mindsieve.layers.ingest.admission import Admission
from mindsieve.layers.ingest.inputs import Inputs, find_inputs
from mindsieve.pipeline import Pipeline
from mindsieve.recipes.changes import changes
from mindsieve.recipes.choosing import describe_changes
from mindsieve.tasks.call import Call, Start, starting_point
from mindsieve.tasks.cluster import check_address
from mindsieve.tasks.messages import describe, safe
from mindsieve.tasks.npus import check_npus
from mindsieve.tasks.pool import Pool
from mindsieve.text.formatting import list_some, visible
from mindsieve.workspace import journal
from mindsieve.workspace.damaged_files import discard_damaged_summaries
from mindsieve.workspace.folder import SAMPLE, Workspace
from mindsieve.workspace.migration import ledgers, upgrade
from mindsieve.workspace.pending import PENDING, Pending
from mindsieve.workspace.state import LAST_RUN, PINS, Dataset, LastRun
from mindsieve.workspace.takedowns import Takedowns

Say = Callable[[str], None]

_RUN_FILES = (PINS, LAST_RUN, journal.JOURNAL, PENDING)  # all that a run overwrites before it publishes


class Run:
    """Not a dataclass, since it is a flow's parameter, and Prefect would search all that it holds for futures."""

    def __init__(
        self, call: Call, start: Start, workspace: Workspace, pipeline: Pipeline, pool: Pool, progress: Progress | None
    ) -> None:
        self.call, self.start, self.workspace, self.pipeline = call, start, workspace, pipeline
        self.ledger, self.takedowns, self.pool, self.progress = start.ledger, Takedowns.load(workspace), pool, progress
        self.record = LastRun(pipeline.recipe.model_dump(mode="json"), start.reshuffle, pipeline.layer_names)
        self.listeners: list[Say] = []
        self._pending: Pending | None = None
        self._before: dict[str, bytes | None] = {}

    def tell(self, line: str) -> None:
        """Says something that the run changes, before it does."""
        if (line := visible(safe(line))) not in self.record.changes:
            self.record.changes.append(line)
            for listener in self.listeners:
                listener(line)

    def admit(self, admission: Admission, inputs: Inputs) -> None:
        admission.admit(inputs, 0 if self.call.is_sample else self.pipeline.recipe.ingest.shard_mb)
        self.record.notes += map(safe, admission.notes)
        for line in admission.changes:
            self.tell(line)

    def begin(self, delivery: int | None = None) -> None:
        """From here on the run is the workspace's last one, which `status` describes and `resume` goes on with."""
        workspace = self.workspace
        if self._pending is None:
            paths = {name: workspace.store / name for name in _RUN_FILES}
            self._before = {name: path.read_bytes() if path.exists() else None for name, path in paths.items()}
            earlier = Pending.load(workspace)
            pins = earlier.earlier_pins if earlier else workspace.read_json(PINS) or {}
            if earlier and not self.start.goes_on:
                workspace.write_json(PINS, pins)
            self._pending = Pending(self.ledger, pins, earlier.delivery if earlier and self.start.goes_on else None)
            journal.clear(workspace)
        self._pending.delivery = delivery or self._pending.delivery
        self.save()  # first, or a kill here would leave a run to resume that has lost its inputs
        self.record.finished = False
        self.record.save(workspace)

    def save(self) -> None:
        assert self._pending is not None
        self._pending.ledger = self.ledger
        self._pending.save(self.workspace)

    def finish(self) -> None:
        self._pending, self.record.finished = None, True
        self.record.save(self.workspace)

    def abandon(self) -> None:
        """Leaves the workspace as if the run had not begun, unless it has got as far as publishing."""
        if self._pending and (self.workspace.store / PENDING).exists():
            self._restore(_RUN_FILES)
            self._pending = None

    def hand_back(self) -> None:
        """After a takedown's run, the one that was unfinished before it can still be resumed."""
        if self.call.takedown and (unfinished := self.start.unfinished):
            unfinished.rebase(self.ledger, self.workspace.read_json(PINS) or {})
            unfinished.save(self.workspace)
            self._restore([LAST_RUN, journal.JOURNAL])

    def _restore(self, names: Iterable[str]) -> None:
        for name in names:
            if (content := self._before[name]) is None:
                (self.workspace.store / name).unlink(missing_ok=True)
                continue
            with self.workspace.writing(self.workspace.store / name) as path:
                path.write_bytes(content)

    def fail(self, error: Exception) -> None:
        if self._pending:
            self.record.failures = self.record.failures or [describe(error)]
            self.record.held = isinstance(error, HeldBack)
            with suppress(OSError):
                self.record.save(self.workspace)


@contextmanager
def open_run(call: Call, progress: Progress | None = None, say: Say | None = None) -> Iterator[Run]:
    """Refuses a wrong call before it changes the workspace."""
    call.check()
    is_new = not (Workspace.is_at(call.out) or call.resume or call.reshuffle)
    plan = _plan(call, None) if is_new else None  # so that a wrong call makes no folder
    workspace = Workspace.create(call.out) if is_new else Workspace.create(Workspace.open(call.out).root)
    with workspace.lock(wait=call.from_inbox), ExitStack() as stack:
        discard_damaged_summaries(workspace)
        start, pipeline, found = plan if plan and not (workspace.store / LAST_RUN).exists() else _plan(call, workspace)
        pool = stack.enter_context(closing(Pool(call.workers or cpu_count(), workspace.log)))
        run = Run(call, start, workspace, pipeline, pool, progress)
        _tell_recipe(run)
        run.admit(Admission(workspace, run.ledger, start.choice.reader, call.changed), found)
        _tell_unfinished(run)
        run.record.notes += ["ingest is off, so the inputs were not read."] * bool(call.inputs and not found.files)
        run.listeners.append(say or partial(print, file=sys.stderr))
        for line in run.record.changes:
            run.listeners[0](line)
        upgrade(workspace)
        if call.retry_dropped:
            shutil.rmtree(workspace.store / CRASHED, ignore_errors=True)
        workspace.log.unlink(missing_ok=True)
        yield run


@contextmanager
def recorded(run: Run, is_cancelled: Callable[[], bool] = bool) -> Iterator[None]:
    """A run that fails or is killed can be resumed. One that is refused or cancelled leaves nothing to resume."""
    run.begin()
    try:
        yield
    except BaseException as error:
        if isinstance(error, WrongCall) or run.call.takedown or is_cancelled():
            run.abandon()
        if isinstance(error, Exception):
            run.fail(error)
        if isinstance(error, OSError):
            raise RunFailed(
                f"{describe(error)}. Once that is put right, `mindsieve resume` goes on from here."
            ) from None
        raise


def check_settings(pipeline: Pipeline, ray: str | None) -> None:
    """Those that name other machines."""
    if pipeline.pools().get(None) and ray:
        raise WrongCall("Ray's workers are given no Ascend NPUs; set `pool: ascend` beside `device: ascend`")
    if ray:
        check_address(ray)
    if destination := pipeline.recipe.export.copy_to:
        check_destination(destination)


def _plan(call: Call, workspace: Workspace | None) -> tuple[Start, Pipeline, Inputs]:
    start = starting_point(call, workspace)
    recipe, root = start.choice.recipe, Path(call.out).expanduser().resolve()
    start.choice.refuse_ineffective()
    pipeline = Pipeline.build(recipe)
    check_settings(pipeline, call.ray)
    if pipeline.pools().get(None) and not start.reshuffle:
        check_npus()
    if call.inputs and not recipe.ingest.enabled and "ingest.enabled" not in start.choice.given:
        raise WrongCall("the recipe has ingest off, so no input would be read; add --set ingest.enabled=true")
    found = find_inputs(call.inputs if recipe.ingest.enabled else [], root, recipe.export.copy_to)
    if not (found.files or start.ledger.last_number or call.from_inbox or call.resume):
        cause = "no input was named" if recipe.ingest.enabled else "ingest is off"
        hint = "; `mindsieve resume` goes on with the run that was stopped" * bool(start.unfinished)
        raise WrongCall(f"there is nothing to read: {cause}, and {call.out} holds no earlier crawl drop{hint}")
    if found.files and not call.is_sample and (root / "store" / SAMPLE).exists():
        raise WrongCall(f"{call.out} holds a sample, and takes no other input; choose another --out")
    return start, pipeline, found


def _tell_recipe(run: Run) -> None:
    """Against the newest version, which `export` can have made with settings of its own."""
    recipe, remembered = run.pipeline.recipe, ledgers(run.workspace)[0].recipe
    newest = Dataset.load(run.workspace)
    before = newest.recipe if newest and not newest.held else remembered
    lines = list(describe_changes(before, recipe, None if before else run.start.choice.given))
    if not before:
        run.tell(f"Starts the workspace with the recipe {recipe.name}.")
    elif not lines:
        run.tell(f"Keeps the workspace's recipe, {recipe.name}.")
    for line in lines:
        run.tell(line)
    if passing := [each.setting for each in changes(run.ledger.recipe, run.record.recipe)]:
        run.tell(f"For this version only, and not for the next run: {list_some(passing)}.")


def _tell_unfinished(run: Run) -> None:
    if (unfinished := run.start.unfinished) is None or run.call.takedown:
        return
    if run.start.goes_on:
        published = ledgers(run.workspace)[0]
        if files := unfinished.files_beyond(published):
            run.tell(f"Goes on with the last run, which adds {list_some([file.path for file in files], 3)}.")
        if published.recipe and (own := [each.setting for each in changes(published.recipe, unfinished.ledger.recipe)]):
            run.tell(f"Goes on with the last run, which did not publish its change of {list_some(own, 5)}.")
        return
    paths = {file.path for file in run.ledger.files()}
    left = [file.path for file in unfinished.files_beyond(run.ledger) if not unfinished.delivery]
    left = [path for path in left if path not in paths or not run.call.inputs]
    settled = {each.setting for each in changes(ledgers(run.workspace)[0].recipe, run.ledger.recipe)}
    left += [
        each.setting for each in changes(unfinished.ledger.recipe, run.ledger.recipe) if each.setting not in settled
    ]
    if left:
        run.tell(f"Leaves out what the last run, which did not publish, was to add or change: {list_some(left, 5)}.")
