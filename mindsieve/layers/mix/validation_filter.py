"""Signs the final text, and drops what resembles a document that is or was held out. It owes nothing to `near`."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa

from mindsieve.config.mix import MixSettings
from mindsieve.documents import Documents
from mindsieve.engine.minhash_index import WORDS, Lookalikes, as_signatures, signatures_of
from mindsieve.layer import Columns, Filter, Hit
from mindsieve.layers.mix.memory import identities_of
from mindsieve.workspace.shard import ROW_BITS
from mindsieve.workspace.sorted_keys import scramble


class ValidationFilter(Filter[MixSettings]):
    name = "mix"
    schema = pa.schema({"mix_signature": pa.binary(4 * WORDS), "mix_units": pa.int64()})
    mapped = True

    def __init__(self, settings: MixSettings, held_out: Sequence[Path] = (), published: Path | None = None) -> None:
        """Each folder is a `Lookalikes`. That of what `published` versions held out has identities for references."""
        super().__init__(settings)
        self.held_out, self.published = held_out, published
        self.decision_inputs = [folder.name for folder in [*held_out, published] if folder]

    def measure(self, documents: Documents) -> Columns:
        signatures = pa.py_buffer(signatures_of(documents.units))
        return {
            "mix_signature": pa.Array.from_buffers(pa.binary(4 * WORDS), len(documents), [None, signatures]),
            "mix_units": documents.units.counts,
        }

    def decide(self, documents: Documents) -> Iterator[Hit]:
        twins, similarity = np.full(len(documents), -1), np.zeros(len(documents))
        is_held, least = np.zeros(len(documents), bool), self.settings.validation_similarity
        signatures = as_signatures(documents.column("mix_signature"))
        for folder in self.held_out:
            held = Lookalikes.load(folder)
            is_held |= np.isin(references_of(documents), held.references)
            for found, others, alike in held.pairs(signatures, least):
                closer = alike > similarity[found]
                twins[found[closer]], similarity[found[closer]] = held.references[others[closer]], alike[closer]
        was_held, resemblance = np.zeros(len(documents), bool), np.zeros(len(documents))
        if self.published:
            was_held, resemblance = once_held_out(Lookalikes.load(self.published), documents, least)
        yield Hit("like_validation", (twins >= 0) & ~is_held & ~was_held, similarity, least, twins)
        if self.published:
            yield Hit("was_validation", (resemblance > 0) & ~is_held, resemblance, least)


def once_held_out(published: Lookalikes, documents: Documents, least: float) -> tuple[np.ndarray, np.ndarray]:
    """Whether each is one of the `published` validation documents, and its similarity to them, or 0 below `least`."""
    was_held = np.isin(identities_of(documents), published.references)
    resemblance = was_held.astype(float)
    for found, _, alike in published.pairs(as_signatures(documents.column("mix_signature")), least):
        resemblance[found] = np.maximum(resemblance[found], alike)
    return was_held, resemblance


def references_of(documents: Documents) -> np.ndarray:
    return documents.rows.astype(np.int64) | documents.shard_number << ROW_BITS


def sizes_of(documents: Documents) -> np.ndarray:
    """In tokens. With `export` off there is no tokenizer, and units stand in."""
    sizes = documents.values("tokens") if documents.has("tokens") else documents.values("mix_units") + 1
    return sizes.astype(np.int64)


def lots_of(documents: Documents, seed: int, purpose: int) -> np.ndarray:
    """Random numbers that owe nothing to those of another purpose, or to the shuffle's."""
    return scramble(scramble(documents.values("lot") + np.uint64(purpose)) ^ scramble(np.array([seed], np.uint64)))
