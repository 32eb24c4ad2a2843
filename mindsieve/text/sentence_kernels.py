"""The compiled sentence splitters, for the layers that split every document. `sentences` says what a stop is.

`sentence_bounds` finds places in the text's bytes, where a passage can be cut out. `starts_sentence` looks only at
units, which is cheaper and is enough for counting.
"""

import numpy as np

from mindsieve.text.characters import KIND_MASK, KIND_SHIFT, ROLE_SHIFT, STANDS_ALONE, Kind, character_table
from mindsieve.text.kernel import kernel
from mindsieve.text.sentences import CLOSERS
from mindsieve.text.units import AFTER_NEWLINE, AFTER_SPACE, AFTER_STOP
from mindsieve.text.utf8 import decode

_UNIT, _CLAUSE, _SENTENCE = 1, 2, 3
_LONGEST = {_SENTENCE: 1000, _CLAUSE: 400}  # bytes; a longer one is split at the next weaker breaks
_SPACE, _NEWLINE, _STOP, _PUNCTUATION, _DIGIT, _MARK = map(
    int, (Kind.SPACE, Kind.NEWLINE, Kind.STOP, Kind.PUNCTUATION, Kind.DIGIT, Kind.MARK)
)
_RETURN = ord("\r")
_CLOSERS = tuple(map(ord, CLOSERS + "]*_】》»"))  # Markdown's emphasis too, or a cut would leave half of it
_FIRST_UNSPACED = int(Kind.COMMON_HAN)


def sentence_bounds(data: np.ndarray, borders: np.ndarray) -> np.ndarray:
    """The places in `data` where a sentence or a document starts, in rising order.

    A sentence ends with the white space after it. One that is too long is also split at clauses, or else at units.
    """
    strengths = np.zeros(len(data) + 1, np.uint8)
    _find_breaks(data, borders, character_table(), strengths)
    strengths[borders] = _SENTENCE
    places = np.flatnonzero(strengths)
    strengths = strengths[places]
    chosen = strengths == _SENTENCE
    for strength, longest in _LONGEST.items():
        strong = strengths >= strength
        sizes = np.append(np.diff(places[strong]), 0)[strong.cumsum() - 1]
        chosen |= (sizes > longest) & (strengths == strength - 1)
    return places[chosen]


@kernel
def starts_sentence(gap: int, kind: int) -> bool:
    """Whether a unit follows a line break, or a stop and a space. Scripts without spaces need only the stop."""
    return bool(gap & AFTER_NEWLINE or (gap & AFTER_STOP and (gap & AFTER_SPACE or kind >= _FIRST_UNSPACED)))


@kernel
def _find_breaks(data: np.ndarray, borders: np.ndarray, table: np.ndarray, strengths: np.ndarray) -> None:
    """Marks one place in each gap between two units with how strongly the gap separates them."""
    for document in range(len(borders) - 1):
        at, end = borders[document], borders[document + 1]
        begun = closing = stop = wide_stop = pause = after_digit = blank = parted = False
        newlines, spaces, cut = 0, 0, at
        while at < end:
            start = at
            code, at = decode(data, at)
            entry = table[code]
            kind = entry >> KIND_SHIFT & KIND_MASK
            blank = blank and kind <= _NEWLINE  # the line so far
            if kind == _NEWLINE:
                if blank or not parted:  # a fence or rule after a blank line belongs to what follows
                    cut, parted = at, blank
                if code != _RETURN:
                    newlines, blank = newlines + 1, True
                closing = False
            elif kind == _SPACE:
                spaces += 1
                if not newlines and (closing or not stop):
                    cut = at
            elif kind == _STOP and not newlines:
                stop, wide_stop, closing, spaces, cut = True, wide_stop or code > 127, True, 0, at
            elif kind < _DIGIT:
                pause, closing = pause or kind == _PUNCTUATION, closing and not spaces and code in _CLOSERS
                if closing:
                    cut = at
            elif kind != _MARK:
                alone = entry >> ROLE_SHIFT == STANDS_ALONE
                stop = stop and (wide_stop or spaces + newlines > 0 or (alone and not after_digit))
                wrapped = newlines == 1 and 97 <= code <= 122  # a line that goes on with a small letter
                if begun and (stop or (newlines and not wrapped)):
                    strengths[cut] = _SENTENCE
                elif begun and (spaces or newlines or alone):
                    strengths[cut if spaces or newlines else start] = _CLAUSE if pause or newlines else _UNIT
                begun, after_digit, newlines, spaces = True, kind == _DIGIT, 0, 0
                closing = stop = wide_stop = pause = parted = False
