"""A faiss index of documents' chunks: cells of vectors on disk, and in memory only a graph of the cells' centres.

A search reads a fixed number of cells, whatever the index's size. The centres are evenly spaced chunks, so nothing is
trained, and the same documents give the same index. faiss is imported only where it is used.

Once there are more cells than a search reads, the search is approximate and can miss a partner.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from mindsieve.layers.dedup.semantic.vectors import Vectors
from mindsieve.workspace.checksums import checked
from mindsieve.workspace.mapped import map_array
from mindsieve.workspace.shard import ROW_BITS

MEMBERS = "members.npy"  # two rows: documents' references in rising order, and their languages' hashes
_INDEX, _CELLS = "index.faiss", "cells.ivfdata"
CELL_CHUNKS = 256
BLOCK_CHUNKS = 1 << 19  # in memory at once while building
_PROBES = 24
_NEIGHBOURS = 8  # of each chunk


def write_index(folder: Path, vectors: Vectors, members: np.ndarray) -> int:
    """Returns the number of chunks."""
    import faiss
    from faiss.contrib.ondisk import merge_ondisk

    faiss.omp_set_num_threads(1)  # threads would link the graph in any order
    np.save(folder / MEMBERS, members)
    centres, seen = faiss.IndexHNSWFlat(vectors.width, 16, faiss.METRIC_INNER_PRODUCT), 0
    centres.hnsw.efSearch = 2 * _PROBES
    for chunks, _ in _by_shard(vectors, members):
        centres.add(chunks[-seen % CELL_CHUNKS :: CELL_CHUNKS])
        seen += len(chunks)
    index = faiss.IndexIVFScalarQuantizer(
        centres, vectors.width, centres.ntotal, faiss.ScalarQuantizer.QT_fp16, faiss.METRIC_INNER_PRODUCT, False
    )
    index.is_trained = True

    blocks: list[Path] = []
    for chunks, references in _by_shard(vectors, members):
        index.add_with_ids(chunks, references)
        if index.ntotal >= BLOCK_CHUNKS or references[-1] == members[0, -1]:
            blocks.append(folder / f"block-{len(blocks)}")
            faiss.write_index(index, str(blocks[-1]))
            index.reset()
    merge_ondisk(index, [str(block) for block in blocks], str(folder / _CELLS))
    faiss.write_index(index, str(folder / _INDEX))
    for block in blocks:
        block.unlink()
    return seen


class ChunkIndex:
    def __init__(self, folder: Path) -> None:
        import faiss

        faiss.omp_set_num_threads(1)
        self.members = map_array(folder / MEMBERS)
        flags = faiss.IO_FLAG_ONDISK_SAME_DIR | faiss.IO_FLAG_READ_ONLY
        checked(folder / _CELLS)
        self.index: Any = faiss.read_index(str(checked(folder / _INDEX)), flags)

    def neighbours(self, chunks: np.ndarray, before: int, language: int) -> tuple[np.ndarray, np.ndarray]:
        """The cosines and documents of each chunk's nearest ones, among earlier documents. Unused places have -1."""
        import faiss

        earlier = faiss.IDSelectorRange(0, before, True)
        # Text that a million pages share fills one cell, of which only the start is read.
        bounds = faiss.SearchParametersIVF(sel=earlier, nprobe=_PROBES, max_codes=4 * _PROBES * CELL_CHUNKS)  # type: ignore[call-arg]
        cosines, references = self.index.search(chunks, _NEIGHBOURS, params=bounds)
        usable = (references >= 0) & (self.members[1, self.members[0].searchsorted(references)] == language)
        return np.where(usable, cosines, -1), np.where(usable, references, -1)


def _by_shard(vectors: Vectors, members: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The chunks, and the document of each."""
    for references in np.split(members[0], np.flatnonzero(np.diff(members[0] >> ROW_BITS)) + 1):
        chunks = [vectors.of(reference).chunks() for reference in references.tolist()]
        yield np.concatenate(chunks), references.repeat([len(own) for own in chunks])
