"""Finds a document's bad passages from its stored window scores, and cuts them out between sentences."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mindsieve.text.sentences import nearest_break

# A stride's worth of tokens, which are the characters from `start` up to `end`.
PASSAGE_TYPE = pa.struct({"start": pa.int32(), "end": pa.int32(), "tokens": pa.int32(), "ppl": pa.float32()})
LEAST_TOKENS = 64  # the score of fewer is mostly noise


class Passages:
    """Those of some documents, in one list."""

    def __init__(self, windows: pa.ListArray, limits: np.ndarray) -> None:
        self._count, flat = len(windows), windows.flatten()
        self.owners = np.arange(len(windows)).repeat(pc.list_value_length(windows).fill_null(0).to_numpy())
        self.starts, self.ends, self._tokens, self._ppl = (flat.field(each.name).to_numpy() for each in PASSAGE_TYPE)
        self.bad = (self._ppl > limits[self.owners]) & (self._tokens >= LEAST_TOKENS)
        # A document's last few tokens go if they are bad too, and follow a bad passage.
        follows = (self.owners[1:] == self.owners[:-1]) & (self.starts[1:] == self.ends[:-1])
        self.bad[1:] |= follows & self.bad[:-1] & (self._ppl > limits[self.owners])[1:]

    def bad_share(self) -> np.ndarray:
        """Of each document's scored characters."""
        lengths = self.ends - self.starts
        return self._sums(lengths * self.bad) / np.maximum(self._sums(lengths), 1)

    def rest(self, whole: np.ndarray) -> np.ndarray:
        """Each document's perplexity without its bad passages."""
        tokens = self._tokens * ~self.bad
        left = self._sums(tokens)
        rest = np.exp(self._sums(tokens * np.log(self._ppl)) / np.maximum(left, 1))
        return np.where((self._sums(self.bad) > 0) & (left > 0), rest, whole)

    def _sums(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self.owners, values, self._count)


def without(text: str, starts: np.ndarray, ends: np.ndarray) -> str:
    """The text less those stretches, whose edges move to the nearest break. A line break stands in each gap."""
    alone = starts[1:] != ends[:-1]
    reach = int((ends - starts).max()) // 4
    edges = np.column_stack([starts[np.append(True, alone)], ends[np.append(alone, True)]]).ravel().tolist()
    cuts = [0, *(nearest_break(text, edge, reach) for edge in edges), len(text)]
    pieces = (text[start:end].rstrip().lstrip("\n") for start, end in zip(cuts[::2], cuts[1::2], strict=True))
    return "\n".join(filter(None, pieces)) or text
