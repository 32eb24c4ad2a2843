"""Models that a workspace trains for itself. They are pinned, so that later runs give comparable results.

A model lies in the result of the job that trained it. Once it is known to load, it gets a spare copy under its digest,
and each of the two restores the other.
"""

import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import pyarrow as pa

from mindsieve.config.errors import RunFailed
from mindsieve.engine.runner import Runner
from mindsieve.engine.text_samples import sample_text, size_of
from mindsieve.io.hashing import digest_of, key_of, remembered_digest
from mindsieve.workspace.folder import Workspace
from mindsieve.workspace.jobs import TRAIN_STEP, Job, JobResult
from mindsieve.workspace.shard import Shard
from mindsieve.workspace.state import PINS

SPARES = "pins"  # the store's folder of spare copies
_TRAINING = 2  # raised when the same text gives another model, so that none is taken from the cache; pins stay


@dataclass(frozen=True)
class Trainee:
    """A model that a layer wants trained on the corpus."""

    layer: str
    name: str  # as messages call it
    settings: object  # other settings make another model, with a pin of its own
    language: str | None  # of the text to sample; None for all
    least_bytes: int  # with less text, there is no model
    sample_bytes: int  # with under a quarter of this, the model is provisional
    train: Callable[[pa.LargeStringArray, Path], None]
    load: Callable[[Path], object]  # raises ValueError or LookupError for a file that is no usable model

    @property
    def pin_name(self) -> str:
        return key_of(self.layer, self.settings, self.language, self.sample_bytes)

    def needs(self, provisional: "Pin | None") -> int:
        """The bytes of text from which a model is trained."""
        return self.sample_bytes // 4 if provisional else self.least_bytes


@dataclass(frozen=True)
class Pin:
    file: str
    digest: str
    provisional: bool
    trained_on: str  # the key of the text that was sampled


@dataclass(frozen=True, kw_only=True)
class Trained(JobResult):
    digest: str | None = None  # None if there was too little text
    provisional: bool = False


def read_pins(workspace: Workspace, trainees: Sequence[Trainee]) -> list[Pin | None]:
    """Each trainee's pin, if its model is sound or could be restored."""
    listed = _listed(workspace)
    found = ((trainee, listed.get(trainee.pin_name)) for trainee in trainees)
    return [
        pin if pin and _restore(workspace, pin) and _keep_spare(workspace, each, pin) else None for each, pin in found
    ]


def pin_models(runner: Runner, trainees: Sequence[Trainee], shards: Sequence[Shard]) -> list[Pin | None]:
    """Each trainee's pin. One that has none, or a provisional one, is trained if the live text now allows."""
    workspace, text = runner.workspace, key_of([(shard.text_key, shard.live_key, _labels(shard)) for shard in shards])
    due = [
        (trainee, pin)
        for trainee, pin in zip(trainees, read_pins(workspace, trainees), strict=True)
        if pin is None or (pin.provisional and pin.trained_on != text)
    ]
    jobs = [_training_job(workspace, trainee, shards, text, trainee.needs(pin)) for trainee, pin in due]
    for (trainee, usable), result in zip(due, runner.run(jobs), strict=True):
        new = Pin(f"{result.folder}/model", result.digest, result.provisional, text) if result.digest else None
        old = _listed(workspace).get(trainee.pin_name)
        if old and not _restore(workspace, old):
            new = _in_place_of_lost(workspace, trainee, old, new)
        elif old and new and not usable:
            runner.note(f"The pinned {trainee.name} could not be loaded, so another was trained.")
        if new:
            if old and old.provisional and not new.provisional:
                runner.note(f"There is now enough text, so the provisional {trainee.name} was replaced and pinned.")
            _pin(workspace, trainee, new)
    return read_pins(workspace, trainees)


def _listed(workspace: Workspace) -> dict[str, Pin]:
    return {name: Pin(**pin) for name, pin in (workspace.read_json(PINS) or {}).items()}


def _pin(workspace: Workspace, trainee: Trainee, pin: Pin) -> None:
    _copy(workspace, workspace.store / pin.file, _spare(workspace, pin))
    pins = _listed(workspace) | {trainee.pin_name: pin}
    workspace.write_json(PINS, pins)
    for spare in set((workspace.store / SPARES).iterdir()) - {_spare(workspace, each) for each in pins.values()}:
        spare.unlink()


def _in_place_of_lost(workspace: Workspace, trainee: Trainee, lost: Pin, new: Pin | None) -> Pin:
    """Only the same model will do, or the one that would have replaced it anyway."""
    if new and new.digest == lost.digest:
        return replace(lost, file=new.file)
    if new and lost.provisional and not new.provisional:
        return new
    raise RunFailed(
        f"the pinned {trainee.name} and its spare copy are lost or damaged, and today's text does not give the same "
        f"model. Copy it from a backup or a published version to {_spare(workspace, lost)}, and run `mindsieve resume`."
        f" To train a different one, run with another {trainee.layer}.sample_mb."
    )


def _spare(workspace: Workspace, pin: Pin) -> Path:
    return workspace.store / SPARES / pin.digest


def _holds(path: Path, digest: str) -> bool:
    return path.is_file() and remembered_digest(path) == digest


def _copy(workspace: Workspace, source: Path, target: Path) -> None:
    """Neither links nor writes in place: both would let one fault reach two copies."""
    with workspace.writing(target) as temporary:
        shutil.copyfile(source, temporary)


def _restore(workspace: Workspace, pin: Pin) -> bool:
    """Whether the model's file is sound, if need be from a copy. `export` names its copy by the digest too."""
    model = workspace.store / pin.file
    if _holds(model, pin.digest):
        return True
    for copy in [_spare(workspace, pin), *workspace.store.glob(f"export/tokenizers/{pin.digest}.*")]:
        if _holds(copy, pin.digest):
            _copy(workspace, copy, model)
            return True
    return False


def _keep_spare(workspace: Workspace, trainee: Trainee, pin: Pin) -> bool:
    """Makes the spare copy if it is missing. False if the model does not load, and so is not worth keeping."""
    model, spare = workspace.store / pin.file, _spare(workspace, pin)
    if not _holds(spare, pin.digest):
        try:
            trainee.load(model)
        except (ValueError, LookupError):  # any other error is the machine's, and must not cost a sound model its pin
            return False
        _copy(workspace, model, spare)
    return True


def _training_job(
    workspace: Workspace, trainee: Trainee, shards: Sequence[Shard], text: str, least: int
) -> Job[Trained]:
    """Removes a damaged model that the job made earlier, so that it is no longer done."""
    key = key_of(_TRAINING, trainee.pin_name, text, least)
    job = Job(trainee.layer, TRAIN_STEP, trainee.name, key, partial(_train, trainee, shards, least))
    model = workspace.store / job.folder / "model"
    if (done := job.result(workspace)) and done.digest and not _holds(model, done.digest):
        model.unlink()
    return job


def _labels(shard: Shard) -> str | None:
    measurement = shard.measurement_of("lang")
    return measurement.key if measurement else None


def _train(trainee: Trainee, shards: Sequence[Shard], least: int, workspace: Workspace, folder: Path) -> Trained:
    sample = sample_text(workspace, shards, trainee.language, trainee.sample_bytes)["text"].combine_chunks()
    size = size_of(sample)
    if size < least:
        return Trained(len(sample), len(sample))
    trainee.train(sample, folder / "model")
    trainee.load(folder / "model")
    is_provisional = size < trainee.sample_bytes // 4
    return Trained(len(sample), len(sample), digest=digest_of(folder / "model"), provisional=is_provisional)
