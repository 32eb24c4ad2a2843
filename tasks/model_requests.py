"""What `curate` asks of a scoring flow and gets back: files in the store, as the two may be on different hosts."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mindsieve.config.errors import RunFailed
from mindsieve.config.ppl import PplSettings
from mindsieve.config.quality import QualitySettings
from mindsieve.config.semantic import SemanticSettings
from mindsieve.io.hashing import key_of
from mindsieve.layer import Filter
from mindsieve.layers.dedup.semantic.embedder import Embedder
from mindsieve.layers.ppl.neural_scorer import NeuralScorer, neural_models
from mindsieve.layers.ppl.ngram_scorer import LanguageModel, NgramScorer
from mindsieve.layers.quality.layer import Classifier
from mindsieve.tasks.preflight import Preflight
from mindsieve.workspace.folder import Workspace
from mindsieve.workspace.shard import Shard

REQUEST = "model-request.json"  # a run asks one thing at a time; it stays here until it is answered


@dataclass(frozen=True)
class Answer:
    shards: list[Shard]
    files: dict[str, int]  # that the scores rest on


@dataclass(frozen=True)
class LayerSpec:
    """A layer as plain data, since a pickle in a shared folder could run code. Each host finds the models itself."""

    full_name: str
    settings: dict[str, Any]
    models: dict[str, str]  # the hashes that they must have
    files: dict[str, str]  # in the workspace or beside it: n-gram models by language, or the quantiles of `doubtful`

    @classmethod
    def of(cls, layer: Filter[Any]) -> "LayerSpec":
        files = (
            {language: model.path for language, model in layer.by_language.items()}
            if type(layer) is NgramScorer
            else {}
        )
        if isinstance(layer, NeuralScorer) and layer.selection_limits:
            files = {"selection": str(layer.selection_limits)}
        return cls(layer.full_name, layer.settings.model_dump(mode="json"), dict(layer.models), files)

    def build(self) -> Filter[Any]:
        layer = self._built()
        if layer.models != self.models:
            raise RunFailed(f"{os.uname().nodename} has another copy of {layer.name}.model than the run that asked")
        return layer

    def _built(self) -> Filter[Any]:
        if self.full_name == Classifier.name:
            return Classifier(QualitySettings(**self.settings))
        if self.full_name == Embedder.name:
            return Embedder(SemanticSettings(**self.settings))
        settings = PplSettings(**self.settings)
        if self.full_name == NgramScorer.name:
            return NgramScorer(
                settings, {code: LanguageModel(path, self.models[code]) for code, path in self.files.items()}
            )
        limits = Path(self.files["selection"]) if self.files else None
        return NeuralScorer(settings, neural_models(settings, list(self.models)), limits)


@dataclass(frozen=True)
class Request:
    layer_spec: LayerSpec
    shards: list[Shard]
    stall_seconds: float
    preflight: Preflight

    @property
    def name(self) -> str:
        return key_of(self.preflight.token)

    def save(self, workspace: Workspace) -> str:
        workspace.write_json(REQUEST, self)
        return self.name

    @classmethod
    def waiting(cls, workspace: Workspace) -> "Request | None":
        stored = workspace.read_json(REQUEST)
        return stored and cls(
            LayerSpec(**stored["layer_spec"]),
            [Shard.from_json(shard) for shard in stored["shards"]],
            stored["stall_seconds"],
            Preflight(**stored["preflight"]),
        )

    @classmethod
    def load(cls, workspace: Workspace, name: str) -> "Request":
        request = cls.waiting(workspace)
        if request is None or request.name != name:
            raise RunFailed(f"no run in {workspace.root} waits for this request any more; use `mindsieve resume`")
        return request

    def answer(self, workspace: Workspace, answer: Answer) -> None:
        workspace.write_json(f"tmp/answer-{self.name}.json", answer)

    def take_answer(self, workspace: Workspace) -> Answer:
        stored = workspace.read_json(f"tmp/answer-{self.name}.json")
        (workspace.store / REQUEST).unlink()
        return Answer([Shard.from_json(shard) for shard in stored["shards"]], stored["files"])
