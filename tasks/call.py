"""What a run is asked to do, and the state of the workspace that it starts from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, get_args

from mindsieve.config.errors import WrongCall
from mindsieve.config.ingest import IngestSettings
from mindsieve.config.loading import load_recipe
from mindsieve.io.hashing import key_of
from mindsieve.io.locations import is_url, list_files
from mindsieve.layers.ingest.admission import Changed, notice_rewrites
from mindsieve.recipes.choosing import Choice, choose_recipe
from mindsieve.workspace.deliveries import deliveries
from mindsieve.workspace.folder import Workspace
from mindsieve.workspace.ledger import Ledger
from mindsieve.workspace.migration import ledgers
from mindsieve.workspace.pending import Pending
from mindsieve.workspace.state import LastRun


@dataclass(frozen=True)
class Call:
    out: str
    inputs: Sequence[str] = ()
    recipe: str | None = None  # None is the workspace's
    settings: Mapping[str, Any] = field(default_factory=dict)
    workers: int | None = None
    ray: str | None = None
    source: str | None = None
    changed: Changed | None = None
    reshuffle: bool = False  # only export the newest version's documents again
    resume: bool = False
    takedown: bool = False  # only publish what the workspace holds, and leave an unfinished run to be resumed
    retry_dropped: bool = False
    accept_alarms: bool = False
    is_sample: bool = False  # the inputs are the parts of a sample, and stay apart
    from_inbox: bool = False  # its inputs are the deliveries that wait; it waits for another run to end
    deployed: tuple[str | None, Mapping[str, Any]] = (None, {})  # the recipe and settings that fill its form

    def check(self) -> None:
        if self.workers is not None and self.workers < 1:
            raise WrongCall(f"workers must be 1 or more, not {self.workers}")
        if not self.out or is_url(self.out):
            raise WrongCall("--out must be a folder; export.copy_to sends each version to an object store")
        if self.changed not in (None, *get_args(Changed)):
            raise WrongCall(f"changed must be replace or add, not {self.changed!r}")
        of_files = [key for key in self.settings if _is_reader_setting(key)]
        of_files += [f"--{name}" for name in ("source", "changed") if getattr(self, name) is not None]
        if of_files and not self.inputs and not self.from_inbox:
            raise WrongCall(f"{of_files[0]} holds for the files that a run names, and this one names none")


@dataclass(frozen=True)
class Start:
    ledger: Ledger  # with the recipe that the workspace will remember
    choice: Choice
    reshuffle: bool = False
    unfinished: Pending | None = None  # of the last run
    goes_on: bool = False  # with that; or else what it changed stays out


def starting_point(call: Call, workspace: Workspace | None) -> Start:
    """`workspace` is None if there is none yet. Nothing is written."""
    ledger, unfinished = ledgers(workspace) if workspace else (Ledger(), None)
    last_run = LastRun.load(workspace) if workspace else LastRun()
    if workspace and call.reshuffle:
        return Start(ledger, _export_recipe(call, ledger, last_run), True, unfinished)
    if workspace and call.resume:
        if not (last_run.recipe or ledger.recipe or unfinished):
            raise WrongCall(f"no run has started in {call.out}; use `mindsieve run`")
        if last_run.reshuffle and not deliveries(workspace, only_waiting=True):
            ledger = unfinished.ledger if unfinished else ledger
            return Start(ledger, choose_recipe(last_run.recipe, None, call.settings), True, unfinished, True)
    goes_on = bool(workspace and unfinished and _goes_on(call, workspace, unfinished, last_run))
    if unfinished and goes_on:
        notice_rewrites(unfinished.files_beyond(ledger))
        ledger = unfinished.ledger
    elif unfinished and unfinished.delivery and call.resume:  # it is taken again, as its own run would take it
        own = unfinished.ledger
        ledger = replace(ledger, recipe=own.recipe, deployed=own.deployed, inbox_reader=own.inbox_reader)
    choice = _choose(call, ledger)
    ledger.recipe = choice.recipe.model_dump(mode="json")
    if call.from_inbox:
        ledger.inbox_reader = choice.reader
    return Start(ledger, choice, False, unfinished, goes_on)


def _goes_on(call: Call, workspace: Workspace, unfinished: Pending, last_run: LastRun) -> bool:
    """Whether the call takes over the input and settings of a run that did not publish."""
    if call.inputs or call.from_inbox or call.takedown or last_run.reshuffle:
        return False
    if unfinished.delivery:  # `resume` takes it from the inbox, and one that has left the inbox is given up
        own = (each for each in deliveries(workspace, only_waiting=True) if each.number == unfinished.delivery)
        return not call.resume and last_run.held and any(list_files(each.location) for each in own)
    return call.resume or bool(last_run.failures)


def _choose(call: Call, ledger: Ledger) -> Choice:
    """A deployment's own recipe and settings change the workspace's once, or each run would undo later changes."""
    recipe, settings = call.recipe, call.settings
    own_recipe, own_settings = call.deployed
    untouched = {key for key in own_settings if key in settings and settings[key] == own_settings[key]}
    if own_recipe or own_settings:
        key = key_of(own_recipe and load_recipe(own_recipe).model_dump(mode="json"), own_settings)
        if key == ledger.deployed:
            recipe = None if recipe == own_recipe else recipe
            if recipe is None:
                settings = {
                    key: each for key, each in settings.items() if key not in untouched or _is_reader_setting(key)
                }
        elif recipe == own_recipe and untouched == own_settings.keys():
            ledger.deployed = key
    return choose_recipe(ledger.recipe, recipe, settings, call.source)


def _export_recipe(call: Call, ledger: Ledger, last_run: LastRun) -> Choice:
    """The workspace remembers only the validation split of it, whose documents stay held out anyway."""
    if not ledger.recipe:
        raise WrongCall(f"no run has finished in {call.out}; `mindsieve status` says how far one got")
    if not (last_run.finished or last_run.reshuffle):
        raise WrongCall(f"the last run in {call.out} has not finished; `mindsieve resume` it first")
    if others := [key for key in call.settings if key.partition(".")[0] not in ("mix", "export")]:
        raise WrongCall(f"--set {others[0]}: `export` takes mix and export settings only; use `mindsieve run`")
    choice = choose_recipe(ledger.recipe, None, {"export.enabled": True, **call.settings})
    split = {f"mix.{name}": value for name, value in choice.recipe.mix if name.startswith("validation_")}
    lasting = {key: value for key, value in split.items() if key in choice.typed}
    ledger.recipe = choose_recipe(ledger.recipe, None, lasting).recipe.model_dump(mode="json")
    return choice


def _is_reader_setting(key: str) -> bool:
    section, _, name = key.partition(".")
    return section == "ingest" and name in IngestSettings().measuring_settings()
