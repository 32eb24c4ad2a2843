"""Reads the block list of words and phrases, and finds its entries in documents.

A text file has an entry on each line, and what follows a tab is ignored. If most of its lines hold a comma, `、` or
`|`, those separate entries too.
"""

import re
from functools import lru_cache
from itertools import compress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mindsieve.config.errors import WrongCall
from mindsieve.documents import Documents
from mindsieve.io.entry_lists import ListFile
from mindsieve.text.phrases import Phrases

LONGEST_ENTRY = 200  # characters; it bounds the work for each unit of text
MOST_LITERALS = 2000
_WORDLIKE = r"^[\pL\pN](?:.*[\pL\pN\pM])?$"
_SEPARATORS = re.compile(r"[，、|]|(?<!\d),|,(?!\d)")
_COLUMNS = re.compile(r"\t.*|(?<!\d)[,|]\s*\d+$")  # a weight or a category


class WordList:
    """Entries are matched as units.

    Units hold no symbols, so an entry such as `c++` or an emoji is matched as written.
    """

    def __init__(self, entries: list[str]) -> None:
        wordlike = pc.match_substring_regex(pa.array(entries, pa.string()), _WORDLIKE).to_numpy(zero_copy_only=False)
        self._words, literals = list(compress(entries, wordlike)), list(compress(entries, ~wordlike))
        if len(literals) > MOST_LITERALS:
            raise WrongCall(f"rules.block_words: over {MOST_LITERALS:,} entries start or end with a symbol")
        self._phrases = Phrases.of(self._words)
        self._pattern = "|".join(map(_as_written, literals))

    def find(self, documents: Documents) -> tuple[np.ndarray, pa.Array]:
        """How many matches each document has, and the first."""
        found = self._phrases.longest(documents.units)
        counts, firsts = (
            np.bincount(found.documents, minlength=len(documents)),
            found.firsts(self._words, len(documents)),
        )
        if self._pattern:
            more = pc.count_substring_regex(documents.text, self._pattern, ignore_case=True).to_numpy()
            rows = np.flatnonzero((more > 0) & (counts == 0))
            written = pc.extract_regex(documents.text.take(rows), f"(?i)(?P<entry>{self._pattern})")
            firsts[rows], counts = pc.struct_field(written, "entry").to_pylist(), counts + more
        return counts, pa.array(firsts, pa.string())


@lru_cache(maxsize=1)
def word_list(inline: tuple[str, ...], files: tuple[ListFile, ...]) -> WordList:
    entries = [("rules.block_words", word.strip()) for word in inline]
    for file in files:
        lines = [_COLUMNS.sub("", line) if file.is_plain else line for line in file.lines().to_pylist()]
        # In a list of one entry a line, a comma is part of its phrase.
        is_delimited = file.is_plain and 2 * sum(map(bool, map(_SEPARATORS.search, lines))) > sum(map(bool, lines))
        for number, line in enumerate(lines, 1):
            place = f"{file.setting}: {file.path}, line {number}"
            entries += [(place, word.strip()) for word in (_SEPARATORS.split(line) if is_delimited else [line])]
    for place, entry in entries:
        if len(entry) > LONGEST_ENTRY:
            raise WrongCall(f"{place}: an entry is over {LONGEST_ENTRY} characters long; write one on each line")
    return WordList([entry for _, entry in entries if entry])


def _as_written(entry: str) -> str:
    opening, closing = (r"\b" * (end.isascii() and end.isalnum()) for end in (entry[0], entry[-1]))
    return opening + "".join(f"\\x{{{ord(character):x}}}" for character in entry) + closing
