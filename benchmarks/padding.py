"""Packs a version's Megatron documents at paragraphs, for several row lengths, and counts the padding and the cuts."""

import argparse
import time
from collections import Counter
from pathlib import Path

import numpy as np

from mindsieve.formats.codecs import Spelling, load_codec
from mindsieve.formats.megatron import read_megatron
from mindsieve.layers.export.bin_packing import break_strengths, fit_rows, token_endings
from mindsieve.query.version_files import find_version

CUTS = ("mid-sentence", "sentence", "line", "blank line")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, metavar="DIR")
    parser.add_argument("--lengths", type=int, nargs="+", default=[512, 1024, 2048, 4096, 8192])
    call = parser.parse_args()
    version = find_version(call.folder)
    endings = token_endings(load_codec(next(version.glob("tokenizer.*")), Spelling()))
    parts = [read_megatron(path) for path in sorted(version.glob("megatron/*.idx"))]
    for length in call.lengths:
        room, tokens, cuts, seconds = 0, 0, Counter(), 0.0
        for ids, offsets in parts:
            began = time.process_time()
            long = np.flatnonzero(np.diff(offsets) > length)
            strengths = {at: break_strengths(ids[offsets[at] : offsets[at + 1]], endings) for at in long}
            rows = fit_rows(offsets, strengths.values(), length, together=True)
            seconds += time.process_time() - began
            starts, sizes = np.array(sorted(piece for row in rows for piece in row)).T
            assert np.array_equal(np.append(starts, len(ids)), np.append(0, sizes.cumsum())), "a token is lost"
            for start in np.setdiff1d(starts, offsets):
                at = offsets.searchsorted(start) - 1
                cuts[CUTS[strengths[at][start - offsets[at] - 1]]] += 1
            room, tokens = room + len(rows) * length, tokens + len(ids)
        print(f"{length}: {room / tokens - 1:.3%} padding on {tokens:,} tokens, {seconds:.1f} CPU s; {dict(cuts)}")


if __name__ == "__main__":
    main()
