"""Cuts a crawl drop's stream of tokens into rows, and its rows into files of equal length."""

from dataclasses import dataclass

import numpy as np

from mindsieve.config.errors import RunFailed
from mindsieve.config.export import ExportSettings

_MOST_TOKENS_A_FILE = 1_000_000_000  # what a MindRecord header has room for


@dataclass(frozen=True)
class Layout:
    tokens: int
    seq_length: int
    files: int

    @classmethod
    def plan(cls, tokens: int, settings: ExportSettings, most_files: int) -> "Layout":
        if tokens < settings.ranks:
            raise RunFailed(
                f"the {tokens} tokens that were kept cannot fill {settings.ranks} ranks; lower export.ranks"
            )
        part_tokens = max(settings.part_tokens, settings.seq_length)
        per_rank = 1 << (_ceil(tokens, part_tokens * settings.ranks) - 1).bit_length()  # shares out evenly to workers
        per_rank = max(min(per_rank, most_files // settings.ranks), _ceil(tokens, _MOST_TOKENS_A_FILE * settings.ranks))
        return cls(tokens, settings.seq_length, per_rank * settings.ranks)

    @property
    def rows_a_file(self) -> int:
        return _ceil(self.tokens, self.seq_length * self.files)

    @property
    def rows(self) -> int:
        return self.rows_a_file * self.files

    def row_offsets(self, file: int) -> np.ndarray:
        """Where each of the file's rows starts in the stream, and where the last one ends.

        Rows are full but for the stream's last few, which share what is left evenly: at least half a row each, if
        there is that much.
        """
        room = self.rows * self.seq_length - self.tokens
        short = min(self.rows, max(1, _ceil(2 * room, self.seq_length)))
        full = self.rows - short
        rows = np.arange(file * self.rows_a_file, (file + 1) * self.rows_a_file + 1)
        shared = np.maximum(rows - full, 0) * (short * self.seq_length - room) // short
        return np.minimum(rows, full) * self.seq_length + shared


def rows_to_add(rows: list[int], tokens: list[int], ranks: int) -> list[int]:
    """How many rows each file must gain for the total to suit the ranks. The last files gain them."""
    lacking, more = -sum(rows) % ranks, [0] * len(rows)
    # First at most one for each row that a file has, so that few documents are split.
    for limits in ([2 * count for count in rows], tokens):
        for file in reversed(range(len(rows))):
            added = min(lacking, min(limits[file], tokens[file]) - rows[file] - more[file])
            more[file], lacking = more[file] + added, lacking - added
    if lacking:
        raise RunFailed(f"the {sum(tokens)} tokens cannot be shared evenly by {ranks} ranks; lower export.ranks")
    return more


def _ceil(dividend: int, divisor: int) -> int:
    return -(-dividend // divisor)
