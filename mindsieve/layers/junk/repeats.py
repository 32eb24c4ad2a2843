"""Features of repeated phrases. A doorway page pastes its title's phrase all through a text on another subject."""

import numpy as np

from mindsieve.layers.junk import Features
from mindsieve.text.characters import Kind
from mindsieve.text.kernel import kernel
from mindsieve.text.units import AFTER_MARK, AFTER_NEWLINE, Units, mixed

_SLOTS = 1 << 13
_HAN, _DIGIT = int(Kind.COMMON_HAN), int(Kind.DIGIT)
_PASTED = 6  # phrases of the title in a row


def repeats(text: Units, title: Units, rest: Units) -> Features:
    counts = np.zeros((9, len(text.counts)), np.int64)
    runs = [(each.hashes, each.kinds, each.gaps, each.offsets) for each in (text, title, rest)]
    _count_phrases(*runs, np.full((_SLOTS, 2), -1), np.full((_SLOTS, 2), -1), counts)
    repeated, top, spliced, spliced_anywhere, title_top, in_rest, in_title, rest_top, pasted = counts
    total = text.counts + 20
    return {
        "repeated_share": repeated / total,
        "top_phrase": top,
        "top_phrase_rate": top / (text.counts + 200),
        "title_units": title.counts,
        "title_repeats": in_title,
        "title_at_breaks": spliced / total,
        "title_share": spliced_anywhere / total,
        "title_phrase": title_top,
        "title_pasted": pasted,
        "title_in_rest": in_rest / (rest.counts + 20),
        "rest_title_phrase": rest_top,
    }


@kernel
def _phrase(units: np.ndarray, kinds: np.ndarray, at: int) -> int:
    """A hash of the four hanzi or two words that end here."""
    here, one = np.uint64(at), np.uint64(1)
    key = np.int64(units[here]) + 3 * np.int64(units[here - one])
    longer = 5 * np.int64(units[here - one - one]) + 7 * np.int64(units[here - one - one - one])
    return mixed(key + longer * (kinds[here] >= _HAN))


@kernel
def _count_phrases(
    text: tuple, title: tuple, rest: tuple, seen: np.ndarray, titled: np.ndarray, out: np.ndarray
) -> None:
    """Fills the rows that `repeats` names. The tables hold a phrase with its page's number, and a count."""
    for page in range(out.shape[1]):
        stamp = page << 32
        units, kinds, gaps, offsets = title
        for at in range(offsets[page] + 3, offsets[page + 1]):
            key = stamp | _phrase(units, kinds, at)
            slot = np.uint64(key & (_SLOTS - 1))
            out[6, page] += titled[slot, 0] == key
            titled[slot, 0], titled[slot, 1] = key, 0
        units, kinds, gaps, offsets = text
        repeated = top = run = 0
        for at in range(offsets[page] + 3, offsets[page + 1]):
            key = stamp | _phrase(units, kinds, at)
            slot = np.uint64(key & (_SLOTS - 1))
            count = seen[slot, 1] * (seen[slot, 0] == key) + 1
            seen[slot, 0], seen[slot, 1] = key, count
            repeated, top = repeated + (count > 1), max(top, count * (kinds[np.uint64(at)] != _DIGIT))
            if titled[slot, 0] == key:
                titled[slot, 1] += 1
                out[2, page] += gaps[at - 3] & (AFTER_MARK | AFTER_NEWLINE) > 0 and not run
                out[3, page], out[4, page] = out[3, page] + 1, max(out[4, page], titled[slot, 1])
            run = (run + 1) * (titled[slot, 0] == key)
            out[8, page] += run == _PASTED and not gaps[at - _PASTED - 2] & AFTER_NEWLINE and at > offsets[page] + 12
        out[0, page], out[1, page] = repeated, top
        units, kinds, gaps, offsets = rest
        for at in range(offsets[page] + 3, offsets[page + 1]):
            key = stamp | _phrase(units, kinds, at)
            slot = np.uint64(key & (_SLOTS - 1))
            if titled[slot, 0] == key:
                titled[slot, 1] += 1 << 16
                out[5, page], out[7, page] = out[5, page] + 1, max(out[7, page], titled[slot, 1] >> 16)
