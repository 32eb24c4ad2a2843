"""Models that a workspace trains for itself. They are pinned, so that later runs give comparable results."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pyarrow as pa

from mindsieve.runner import Runner
from mindsieve.sampling import sample_text, size_of
from mindsieve.workspace.folder import Workspace
from mindsieve.workspace.jobs import TRAIN_STEP, Job, Receipt
from mindsieve.workspace.keys import digest_of, key_of, remembered_digest
from mindsieve.workspace.shard import Shard
from mindsieve.workspace.state import PINS


@dataclass(frozen=True)
class Trainee:
    layer: str
    name: str  # as messages call it
    settings: object  # other settings make another model, with a pin of its own
    language: str | None  # of the text to sample; None for all
    least_bytes: int  # with less text, there is no model
    sample_bytes: int  # with under a quarter of this, the model is provisional
    train: Callable[[pa.LargeStringArray, Path], None]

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


def read_pins(workspace: Workspace) -> dict[str, Pin]:
    return {name: pin for name, pin in _listed(workspace).items() if _is_whole(workspace, pin)}


def _listed(workspace: Workspace) -> dict[str, Pin]:
    return {name: Pin(**pin) for name, pin in (workspace.read_json(PINS) or {}).items()}


def _is_whole(workspace: Workspace, pin: Pin) -> bool:
    """Removes a damaged model, so that the job that made it is no longer done."""
    path = workspace.store / pin.file
    if path.exists() and remembered_digest(path) != pin.digest:
        path.unlink()
    return path.exists()


def pin_models(runner: Runner, trainees: Sequence[Trainee], shards: Sequence[Shard]) -> list[Pin | None]:
    """Each trainee's pin. One that has none, or a provisional one, is trained if the live text now allows."""
    stored, pins = _listed(runner.workspace), read_pins(runner.workspace)
    text = key_of([(shard.text_key, shard.live_key, _labels(shard)) for shard in shards])

    due, jobs = [], []
    for trainee in trainees:
        pin = pins.get(trainee.pin_name)
        if pin is None or (pin.provisional and pin.trained_on != text):
            least = trainee.needs(pin)
            key = key_of(trainee.pin_name, text, least)
            due.append(trainee)
            jobs.append(Job(trainee.layer, TRAIN_STEP, trainee.name, key, partial(_train, trainee, shards, least)))
    for trainee, receipt in zip(due, runner.run(jobs), strict=True):
        if receipt.facts:
            if trainee.pin_name in pins:
                runner.note(f"There is now enough text, so the provisional {trainee.name} was replaced and pinned.")
            elif (lost := stored.get(trainee.pin_name)) and lost.digest != receipt.facts["digest"]:
                runner.note(f"The pinned {trainee.name} was lost from the workspace, so another was trained.")
            pins[trainee.pin_name] = Pin(f"{receipt.folder}/model", **receipt.facts, trained_on=text)
    if pins != stored:
        runner.workspace.write_json(PINS, pins)
    return [pins.get(trainee.pin_name) for trainee in trainees]


def _labels(shard: Shard) -> str | None:
    measurement = shard.measurement_of("lang")
    return measurement.key if measurement else None


def _train(trainee: Trainee, shards: Sequence[Shard], least: int, workspace: Workspace, folder: Path) -> Receipt:
    sample = sample_text(workspace, shards, trainee.language, trainee.sample_bytes)["text"].combine_chunks()
    size = size_of(sample)
    if size < least:
        return Receipt(len(sample), len(sample))
    trainee.train(sample, folder / "model")
    facts = {"digest": digest_of(folder / "model"), "provisional": size < trainee.sample_bytes // 4}
    return Receipt(len(sample), len(sample), facts=facts)
