"""The lines or paragraphs of many texts as one Arrow array, with sums by text."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc


@dataclass(frozen=True)
class Lines:
    text: pa.Array
    owners: np.ndarray  # rising
    texts: int

    @classmethod
    def of(cls, texts: pa.Array, separator: str = "\n") -> "Lines":
        lists = pc.split_pattern(texts, separator)
        return cls(lists.flatten(), pc.list_parent_indices(lists).to_numpy(), len(texts))

    def where(self, chosen: np.ndarray) -> "Lines":
        return Lines(self.text.filter(chosen), self.owners[chosen], self.texts)

    @cached_property
    def chars(self) -> np.ndarray:
        return pc.utf8_length(self.text).to_numpy()

    @cached_property
    def repeated(self) -> np.ndarray:
        """Whether an earlier line of the same text is equal."""
        _, first = np.unique(self.owners << 32 | self.text.dictionary_encode().indices.to_numpy(), return_index=True)
        return np.bincount(first, minlength=len(self.owners)) == 0

    def match(self, pattern: str) -> np.ndarray:
        return pc.match_substring_regex(self.text, pattern).to_numpy(zero_copy_only=False)

    def end_in(self, pattern: str) -> np.ndarray:
        """For patterns of up to three characters. It reads no more than those."""
        return Lines(pc.utf8_slice_codeunits(self.text, -3), self.owners, self.texts).match(f"({pattern})$")

    def total(self, values: np.ndarray | None = None) -> np.ndarray:
        return np.bincount(self.owners, values, self.texts)

    def share(self, chosen: np.ndarray) -> np.ndarray:
        return ratio(self.total(chosen), self.total())

    def joined(self) -> pa.Array:
        lists = pa.LargeListArray.from_arrays(np.append(0, self.total().cumsum()), self.text)
        return pc.binary_join(lists, pa.scalar("\n", pa.large_string()))


def ratio(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    return part / np.maximum(whole, 1)
