"""Stores a vector for each sentence of a document. It needs only its settings, so it can run on other workers.

The default model covers Chinese and English in one small network. It was trained to recognise paraphrases, whereas
retrieval models are trained to match a topic.
"""

from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mindsieve.config.errors import RunFailed, WrongCall
from mindsieve.config.section import Device
from mindsieve.config.semantic import SemanticSettings
from mindsieve.documents import Documents
from mindsieve.engine.groups import among
from mindsieve.heartbeat import excuse_documents
from mindsieve.layer import Columns, Filter
from mindsieve.layers.dedup.semantic.vectors import Vectors
from mindsieve.models.bert_files import NEEDED, OPTIONAL, check_model
from mindsieve.models.hub import fetch_folder, model_files
from mindsieve.models.weights import WEIGHTS, model_digest
from mindsieve.text.characters import Kind
from mindsieve.text.sentences import split_evenly
from mindsieve.workspace.folder import Workspace
from mindsieve.workspace.shard import Shard

if TYPE_CHECKING:
    from mindsieve.models.bert import Encoder

# Each model has its own range of cosines. By the hash of its weights: the similarity for Latin script, and for others.
_SIMILARITIES = {"386ad8a08a6173d4576616311689802a": (0.77, 0.86)}  # the default model
CAUTIOUS_SIMILARITY = 0.97
MOST_UNKNOWN = 0.25  # beyond it, the model reads so little of a text that all such texts look alike
# About the bytes that each kind of character takes, so that a few English terms leave a Chinese text Chinese.
_SCRIPTS = {
    "latin": {Kind.LATIN: 1, Kind.ACCENTED_LATIN: 1},
    "han": {Kind.COMMON_HAN: 3, Kind.RARE_HAN: 3},
    "kana": {Kind.KANA: 9},  # Japanese can have more Han than kana
    "hangul": {Kind.HANGUL: 3},
    "other": {Kind.OTHER_LETTER: 2},
}


class Embedder(Filter[SemanticSettings]):
    """It drops nothing: `paraphrases.py` compares what it stored."""

    name = "semantic"
    version = 2
    schema = pa.schema(
        {
            "embedding": pa.large_binary(),  # float16, a row a sentence: see `semantic.vectors`
            "semantic_bytes": pa.int64(),
            "semantic_script": pa.string(),
            "semantic_unknown": pa.float32(),  # the share of its tokens that are unknown, or part of a character
        }
    )
    mapped = True

    def __init__(self, settings: SemanticSettings) -> None:
        super().__init__(settings)
        self.folder = fetch_folder("semantic.model", settings.model, NEEDED, OPTIONAL)
        try:
            self.width = check_model(self.folder).width
        except WrongCall as error:
            raise WrongCall(f"semantic.model: {error}") from None
        self.model_files = model_files(self.folder, [*NEEDED, *OPTIONAL])
        self.digest = model_digest(self.model_files)
        self.models, self.on_npu = {"embedding": self.digest}, settings.target == "ascend"
        stated = settings.similarity and (settings.similarity, settings.similarity)
        self.known_similarities = stated or _SIMILARITIES.get(model_digest(model_files(self.folder, [WEIGHTS])))
        self.estimated: Mapping[str, float] = {}  # by script, for a model without those

    def wanted(self, documents: Documents) -> np.ndarray:
        return self._chooses(documents, pc.binary_length(documents.text).to_numpy())

    def compared(self, documents: Documents) -> Documents:
        """The wanted ones, found without reading text. A run with other settings may have embedded more."""
        return documents.where(self._embedded(documents) & (documents.values("semantic_unknown") <= MOST_UNKNOWN))

    def unreadable(self, documents: Documents) -> int:
        """How many are wanted, but not compared."""
        return int(self._embedded(documents).sum()) - len(self.compared(documents))

    def similarities(self, documents: Documents) -> np.ndarray:
        scripts = documents.values("semantic_script")
        if self.known_similarities:
            return np.where(scripts == "latin", *self.known_similarities)
        return np.array([self.estimated.get(script, CAUTIOUS_SIMILARITY) for script in scripts])

    def measure(self, documents: Documents) -> Columns:
        excuse_documents(timed=False)
        encoder = _encoder(self.folder, self.digest, self.settings.target)
        excuse_documents(timed=True)
        texts = documents.text.to_pylist()
        tokens, _, broken = encoder.tokenizer.spelling([encoder.prepared(text) for text in texts])
        unknown = np.where(tokens, broken / np.maximum(tokens, 1), 1).astype(np.float32)
        by_document = [
            split_evenly(text) if share <= MOST_UNKNOWN else [] for text, share in zip(texts, unknown, strict=True)
        ]
        sentences = [sentence for own in by_document for sentence in own]
        vectors = encoder.embed([self.settings.prefix + sentence.decode() for sentence in sentences])
        vectors *= np.array([len(sentence) for sentence in sentences])[:, None]
        counts, characters = [len(own) for own in by_document], documents.units.characters
        sizes = [sum(size * characters[:, kind] for kind, size in kinds.items()) for kinds in _SCRIPTS.values()]
        return {
            "embedding": [own.tobytes() for own in np.split(vectors.astype(np.float16), np.cumsum(counts)[:-1])],
            "semantic_bytes": pc.binary_length(documents.text),
            "semantic_script": pa.array(_SCRIPTS).take(np.argmax(sizes, axis=0)),
            "semantic_unknown": unknown,
        }

    def vectors(self, workspace: Workspace, shards: Mapping[int, Shard]) -> Vectors:
        return Vectors(workspace, shards, self.width, self.settings.chunk_bytes)

    def _embedded(self, documents: Documents) -> np.ndarray:
        return self._chooses(documents, documents.values("semantic_bytes"))

    def _chooses(self, documents: Documents, sizes: np.ndarray) -> np.ndarray:
        settings = self.settings
        chosen = (sizes >= settings.min_bytes) & (sizes <= settings.max_bytes)
        if settings.sources is None:
            return chosen
        return chosen & among(documents, "source", settings.sources)


@lru_cache(maxsize=1)
def _encoder(folder: Path, digest: str, device: Device) -> "Encoder":
    from mindsieve.models.device import start

    try:
        start(device)
        from mindsieve.models.bert import Encoder

        return Encoder(folder, device)
    except WrongCall as error:  # no document is at fault, so none is tried alone
        raise RunFailed(f"semantic: {error}") from None
