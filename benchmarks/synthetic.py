"""Shards that stand for millions of documents, and layers whose values follow from a document's place alone.

All shards are one file of text. A copy has the row of its original in an earlier shard, so verifying it reads real text
and finds it equal, and documents that are no copies have random fingerprints.
"""

from pathlib import Path

import numpy as np
import pyarrow as pa

from mindsieve.documents import Documents
from mindsieve.engine.repeated_text import KeysWritten
from mindsieve.layer import Columns
from mindsieve.layers.dedup.exact.layer import Exact, ExactSigner
from mindsieve.layers.dedup.near.layer import Near, NearSigner
from mindsieve.layers.templates.layer import smallest
from mindsieve.workspace.columns import live_rows, write_table
from mindsieve.workspace.folder import Workspace
from mindsieve.workspace.jobs import JobResult
from mindsieve.workspace.shard import ROW_BITS, ROW_MASK, Measurement, Shard
from mindsieve.workspace.sorted_keys import scramble, write_sorted
from tests.support.texts import prose

EXACT_COPIES, NEAR_COPIES = 0.1, 0.05  # of the documents, each of one in any earlier shard
TOKENS, LINES, PAGES_A_SITE = 700, 10, 100  # one of a page's lines is on its whole site
_SENTENCES, _DIFFERENT_TEXTS = 30, 2000
_RECORDS, _TOKENS, _LIVE = "records.parquet", "tokens.arrow", "live.npy"


def write_shard(workspace: Workspace, rows: int) -> int:
    """The files that all shards share. Returns the bytes of text."""
    texts = [prose("zh" if at % 2 else "en", at, _SENTENCES) for at in range(_DIFFERENT_TEXTS)]
    numbers = np.arange(rows, dtype=np.int32)
    text = pa.array(texts, pa.large_string()).take(numbers % len(texts))
    write_table(pa.table({"id": pa.array(numbers).cast(pa.large_string()), "text": text}), workspace.store / _RECORDS)
    ids = pa.repeat(pa.scalar(bytes(2 * TOKENS), pa.large_binary()), rows)
    write_table(pa.table({"row": numbers, "token_ids": ids, "tokens": [TOKENS] * rows}), workspace.store / _TOKENS)
    np.save(workspace.store / _LIVE, numbers)
    return text.nbytes


def shard(crawl_drop: int, number: int, rows: int) -> Shard:
    tokens = {"export": Measurement("", ["token_ids", "tokens"], [_TOKENS])}
    name = f"drop-{crawl_drop}/shard-{number:04d}"
    return Shard(name, number, rows, _RECORDS, name, [_LIVE], name, rows, [], {}, tokens)


def _random(seeds: np.ndarray, words: int, salt: int) -> np.ndarray:
    """So many uint64 for each seed."""
    return scramble(scramble(seeds.view(np.uint64) + np.uint64(salt << 56))[:, None] + np.arange(words, dtype="u8"))


def _originals(documents: Documents, share: float) -> np.ndarray:
    """References. Of the documents that `share` counts as copies, those of what they copy, step by step."""
    references = documents.rows.astype(np.int64) | documents.shard_number << ROW_BITS
    while True:
        draws, numbers = _random(references, 2, salt=1) / 2.0**64, references >> ROW_BITS
        if not (is_copy := (draws[:, 0] < share) & (numbers > 0)).any():
            return references
        references[is_copy] = ((draws[:, 1] * numbers).astype(np.int64) << ROW_BITS | references & ROW_MASK)[is_copy]


class _ExactSigner(ExactSigner):
    def measure(self, documents: Documents) -> Columns:
        return {"text_hash": self.as_column(_random(_originals(documents, EXACT_COPIES), 2, salt=2))}


class _NearSigner(NearSigner):
    def measure(self, documents: Documents) -> Columns:
        """A near copy has one word in twenty of its own."""
        originals, own = _originals(documents, EXACT_COPIES + NEAR_COPIES), _originals(documents, EXACT_COPIES)
        words, copies = _random(originals, self.words // 4, salt=3).view(np.uint16), originals != own
        changes = _random(own[copies], self.words // 4, salt=4).view(np.uint16)
        words[copies] = np.where(changes % 20 == 0, changes, words[copies])
        sizes = np.full(len(documents), self.settings.ngram, np.int8)
        return {"signature": self.as_column(words), "ngram_units": sizes, "signed_chars": np.ones(len(sizes), int)}


class SyntheticExact(Exact):
    signer_type = _ExactSigner


class SyntheticNear(Near):
    signer_type = _NearSigner


def write_line_keys(shard: Shard, workspace: Workspace, folder: Path) -> KeysWritten:
    references = np.arange(shard.rows) | shard.number << ROW_BITS
    keys, articles = _random(references, LINES, salt=5), _random(references, 1, salt=6) >> 1
    keys[:, :1] = _random(references // PAGES_A_SITE, 1, salt=7)
    write_sorted(folder, *smallest(keys.ravel(), articles.view(np.int64).repeat(LINES)))
    return KeysWritten(shard.rows, shard.rows, keys=keys.size)


def write_shuffle_keys(shard: Shard, workspace: Workspace, folder: Path) -> JobResult:
    rows = live_rows(workspace, shard)
    write_sorted(folder, _random(rows.astype(np.int64) | shard.number << ROW_BITS, 1, salt=8).ravel(), rows)
    return JobResult(len(rows), len(rows))
