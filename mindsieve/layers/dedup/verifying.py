"""Takes the evidence on candidates from their shards, and rules on it. All that grows with their text is on disk."""

import shutil
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from mindsieve.documents import Documents
from mindsieve.layers.dedup.collisions import NEW, Candidates, by_shard
from mindsieve.layers.dedup.layer import DUPLICATES, Dedup, source_ranks
from mindsieve.layers.dedup.survivors import Evidence, choose_survivors
from mindsieve.workspace.checksums import checked
from mindsieve.workspace.columns import open_documents, pick, pick_text
from mindsieve.workspace.folder import Workspace
from mindsieve.workspace.jobs import JobResult
from mindsieve.workspace.shard import ROW_MASK, Shard

# Bare values, a document after the other, so that the files of several tasks can be joined end to end.
_FILES = {
    "fingerprints": np.uint16,
    "shingles": np.uint32,
    "counts": np.int64,
    "completeness": np.int64,
    "ranks": np.int32,
}


def write_evidence(
    layer: Dedup[Any],
    priority: Sequence[str],
    shards: Mapping[int, Shard],
    flagged: np.ndarray,
    workspace: Workspace,
    folder: Path,
) -> None:
    with ExitStack() as stack:  # written, since a mapping crashes on a full disk
        files = {name: stack.enter_context((folder / name).open("wb")) for name in _FILES}
        for number, count in by_shard(flagged):
            own, flagged = flagged[:count], flagged[count:]
            shard, rows = shards[number], own & ROW_MASK
            picked = Documents(cache(partial(_column, workspace, shard, rows)), np.arange(count))
            files["fingerprints"].write(layer.as_matrix(picked.column(layer.column)).data)
            for contents in layer.contents(picked):
                for name, values in contents._asdict().items():
                    files[name].write(values.data)
            ranks = source_ranks(open_documents(workspace, shard, rows), priority if own[0] & NEW else [])
            files["ranks"].write(ranks.data)


def join_evidence(pieces: Sequence[Path], folder: Path) -> None:
    for name in _FILES:
        with (folder / name).open("wb") as whole:
            for piece in pieces:
                with checked(piece / name).open("rb") as file:
                    shutil.copyfileobj(file, whole, 1 << 20)


def rule(layer: Dedup[Any], candidates: Candidates, folder: Path) -> JobResult:
    """Replaces the evidence in the folder with the duplicates."""
    fingerprints, shingles, counts, completeness, ranks = (
        _mapped(folder / name, kind) for name, kind in _FILES.items()
    )
    flagged, owners, buckets = candidates
    evidence = Evidence(fingerprints.reshape(-1, layer.fingerprint_bytes // 2), shingles, np.append(0, counts.cumsum()))
    settled = int(flagged.searchsorted(NEW))
    order = np.append(np.arange(settled), settled + np.lexsort((-completeness[settled:], ranks[settled:])))
    survivors, similarities = choose_survivors(owners, buckets, order, settled, evidence, layer.likeness)
    copies = np.flatnonzero(survivors >= 0)
    found = flagged[copies] & ~NEW, flagged[survivors[copies]] & ~NEW, similarities[copies].view(np.int64)
    np.save(folder / DUPLICATES, np.stack(found))
    judged = len(flagged) - settled
    return JobResult(judged, judged - len(copies), {"duplicate": len(copies)})


def _column(workspace: Workspace, shard: Shard, rows: np.ndarray, name: str) -> pa.Array:
    return pick_text(workspace, shard, rows) if name == "text" else pick(workspace, shard, name, rows)


def _mapped(scratch: Path, kind: type) -> np.ndarray:
    """The file's values, which stay mapped once it is gone. An empty file cannot be mapped."""
    values: np.ndarray = np.asarray(np.memmap(scratch, kind, "r+")) if scratch.stat().st_size else np.empty(0, kind)
    scratch.unlink()
    return values
