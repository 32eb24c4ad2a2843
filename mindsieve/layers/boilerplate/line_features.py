"""Describes each line of a page by its own text and by the lines around it.

A matrix here has a row for each feature and a column for each line. A cue is a hashed word, pair of hanzi, opening or
whole line, and has a trained score. After any change here, the model must be fitted again with
benchmarks/fit_boilerplate.py.
"""

import numpy as np
import pyarrow as pa

from mindsieve.text.characters import KIND_MASK, KIND_SHIFT, Kind, character_table
from mindsieve.text.kernel import kernel
from mindsieve.text.units import mixed, split_units
from mindsieve.text.utf8 import buffers, decode

CUES = 1 << 18
SHORT = 14  # units; a word means something else in a label than in a sentence
ELLIPSIS_ENDING, COLON_ENDING = -1, -2  # the other values of ENDING are the last character's Kind
_SLOTS = 1 << 14  # for the terms and lines of one page
_DIGIT, _HAN, _STOP, _SPACE, _NEWLINE = map(int, (Kind.DIGIT, Kind.COMMON_HAN, Kind.STOP, Kind.SPACE, Kind.NEWLINE))
_PUNCTUATION, _SYMBOL, _RARE_HAN = map(int, (Kind.PUNCTUATION, Kind.SYMBOL, Kind.RARE_HAN))
_ELLIPSIS, _DOT, _COLON, _WIDE_COLON, _SMALL_A, _SMALL_Z = map(ord, "….:：az")

# The rows that the two `_describe` kernels write, which are followed by those about the lines around.
(
    WORDS, STOPS, STOP_SHARE, MARK_SHARE, DIGIT_SHARE, SPACE_SHARE, HAN_SHARE, ENDING, SMALL_START,
    MEAN_CUE, LEAST_CUE, LINE_CUE, OPENING_CUE, REPEATS, IN_TITLE, OF_TITLE, COHESION, FROM_TOP, FROM_BOTTOM,
    FROM_HEADLINE, WORDS_BEFORE, WORDS_AFTER, CUE_BEFORE, CUE_AFTER, OWN,
) = range(25)  # fmt: skip
_SURROUNDINGS = 14  # rows
_DECAYS = np.array([0.7, 0.93, 0.8, 0.85, 0.85, 0.8], np.float32)  # for each signal whose means are taken


class Outline:
    """The lines of some pages that have words, with all that does not depend on the trained weights."""

    def __init__(self, lines: pa.LargeStringArray, page_offsets: np.ndarray) -> None:
        self._lines, self._units = lines, split_units(lines)
        self.worded = np.flatnonzero(self._units.counts)  # the lines that the other arrays are about
        self.pages = self.worded.searchsorted(page_offsets)
        self.offsets = np.append(self._units.offsets[self.worded], len(self._units.hashes))
        self.word_cues = np.empty(len(self._units.hashes), np.uint32)
        self.line_cues, self.opening_cues = np.empty((2, len(self.worded)), np.uint32)
        _find_cues(
            self._units.hashes, self._units.kinds, self.offsets, self.word_cues, self.line_cues, self.opening_cues
        )

    def features(self, scores: np.ndarray) -> np.ndarray:
        out = np.empty((OWN + _SURROUNDINGS + 2 * len(_DECAYS), len(self.worded)), np.float32)
        _describe_characters(
            *buffers(self._lines), self._units.characters, character_table(), self.worded, self.offsets, out
        )
        cues = self.word_cues, self.line_cues, self.opening_cues
        _describe_words(*cues, self.offsets, self.pages, scores, np.full((4, _SLOTS), -1, np.int32), out)
        guesses = 0.15 + np.minimum(out[WORDS], 30) / 60 + 0.2 * (out[ENDING] == _STOP) + out[MEAN_CUE] + out[LINE_CUE]
        _surround(guesses.clip(0, 1).astype(np.float32), self.pages, out, out[OWN:])
        cue = out[MEAN_CUE] + out[LINE_CUE] + out[OPENING_CUE]
        is_cut_off = out[ENDING] == ELLIPSIS_ENDING
        signals = cue, cue, np.minimum(out[WORDS], 30), out[REPEATS] > 0, is_cut_off, out[COHESION]
        _running_means(np.array(signals, np.float32), _DECAYS, self.pages, out[OWN + _SURROUNDINGS :])
        return out


@kernel
def _find_cues(
    units: np.ndarray,
    kinds: np.ndarray,
    offsets: np.ndarray,
    words: np.ndarray,
    lines: np.ndarray,
    openings: np.ndarray,
) -> None:
    """A word is a cue by itself, and a hanzi with the unit before it. All numbers are one word.

    A word's cue is odd in a short line, and even in a long one. Those of lines and openings have all 32 bits.
    """
    for line in range(len(lines)):
        start, end = np.uint64(offsets[line]), np.uint64(offsets[line + 1])
        before, state, is_short = 0, 0, end - start <= SHORT
        for at in range(start, end):
            unit = np.int64(units[at]) * (kinds[at] != _DIGIT)
            words[at] = mixed(unit + 3 * before * (kinds[at] >= _HAN)) & (CUES - 2) | is_short
            before, state = unit, mixed((state << 20) + unit + 1)
            if at - start < 2:
                openings[line] = mixed(state)
        lines[line] = state


@kernel
def _describe_characters(
    data: np.ndarray,
    bounds: np.ndarray,
    characters: np.ndarray,
    table: np.ndarray,
    worded: np.ndarray,
    offsets: np.ndarray,
    out: np.ndarray,
) -> None:
    """Fills the rows up to SMALL_START."""
    for line in range(len(worded)):
        start, end, counts = bounds[worded[line]], bounds[worded[line] + 1], characters[worded[line]]
        units = offsets[line + 1] - offsets[line]
        han, share = counts[_HAN] + counts[_RARE_HAN], np.float32(1) / np.float32(units)
        out[WORDS, line], out[HAN_SHARE, line] = units - 0.4 * min(han, units), han * share
        out[STOPS, line], out[STOP_SHARE, line] = counts[_STOP], counts[_STOP] * share
        out[MARK_SHARE, line] = (counts[_PUNCTUATION] + counts[_SYMBOL]) * share
        out[DIGIT_SHARE, line], out[SPACE_SHARE, line] = counts[_DIGIT] * share, counts[_SPACE] * share
        out[SMALL_START, line] = (data[start] >= _SMALL_A) & (data[start] <= _SMALL_Z)
        last = end - 1
        while data[last] <= 32 or data[last] & 0xC0 == 0x80:
            last -= 1
        code = decode(data, last)[0]
        ending = table[code] >> KIND_SHIFT & KIND_MASK
        if code == _ELLIPSIS or (code == _DOT and data[last - 1] == _DOT):
            ending = ELLIPSIS_ENDING
        out[ENDING, line] = COLON_ENDING if code in (_COLON, _WIDE_COLON) else ending


@kernel
def _describe_words(
    words: np.ndarray,
    lines: np.ndarray,
    openings: np.ndarray,
    offsets: np.ndarray,
    pages: np.ndarray,
    scores: np.ndarray,
    seen: np.ndarray,
    out: np.ndarray,
) -> None:
    """Fills the rows from MEAN_CUE. The title is a page's first line, and the headline the line that is most like it.

    COHESION is the share of a line's terms that another long line has too. `seen` holds line numbers, so what earlier
    pages left in it is told by being too low.
    """
    in_title, first_holder, last_holder, last_copy = seen[0], seen[1], seen[2], seen[3]
    word_scores, line_scores = scores[0], scores[1]
    for page in range(len(pages) - 1):
        top, bottom = pages[page], pages[page + 1]
        for line in range(top, bottom):
            start, end = np.uint64(offsets[line]), np.uint64(offsets[line + 1])
            copy = last_copy[lines[line] & (_SLOTS - 1)]
            out[REPEATS, line], last_copy[lines[line] & (_SLOTS - 1)] = 0, line
            if copy >= top and lines[copy] == lines[line]:
                out[REPEATS, line], out[REPEATS, copy] = 2, max(out[REPEATS, copy], 1)
            elif line == top:
                for at in range(start, end):
                    in_title[words[at] >> 1 & (_SLOTS - 1)] = top
            elif end - start > 2 * SHORT:
                for at in range(start, end):
                    slot = np.uint64(words[at] >> 1 & (_SLOTS - 1))
                    held = first_holder[slot]
                    first_holder[slot], last_holder[slot] = held if held >= top else line, line
        headline, likeness = top, 0.3
        for line in range(top, bottom):
            start, end = np.uint64(offsets[line]), np.uint64(offsets[line + 1])
            total, least, titled, shared = 0, 127, 0, 0
            for at in range(start, end):
                score, slot = int(word_scores[words[at]]), np.uint64(words[at] >> 1 & (_SLOTS - 1))
                total, least, titled = total + score, min(least, score), titled + (in_title[slot] == top)
                shared += (first_holder[slot] >= top) & ((first_holder[slot] != line) | (last_holder[slot] != line))
            units, title_units = np.int64(end - start), offsets[top + 1] - offsets[top]
            out[MEAN_CUE, line], out[LEAST_CUE, line] = total / (128 * units), least / 128
            out[LINE_CUE, line], out[OPENING_CUE, line] = (
                line_scores[lines[line] & (CUES - 1)] / 128,
                line_scores[openings[line] & (CUES - 1)] / 128,
            )
            out[IN_TITLE, line], out[OF_TITLE, line] = titled / units, min(titled / title_units, 1)
            out[COHESION, line], out[FROM_TOP, line], out[FROM_BOTTOM, line] = shared / units, line - top, bottom - line
            own = 2 * min(titled, title_units) / (units + title_units)
            if line > top and own > likeness:
                headline, likeness = line, own
        for line in range(top, bottom):
            before, after = max(line - 1, top), min(line + 1, bottom - 1)
            out[FROM_HEADLINE, line] = line - headline if headline > top else 1e4
            out[WORDS_BEFORE, line], out[WORDS_AFTER, line] = out[WORDS, before], out[WORDS, after]
            out[CUE_BEFORE, line], out[CUE_AFTER, line] = out[MEAN_CUE, before], out[MEAN_CUE, after]


@kernel
def _surround(chances: np.ndarray, pages: np.ndarray, own: np.ndarray, out: np.ndarray) -> None:
    """Summarises how likely the lines around each one are to be main text, from a rough guess for each.

    Rows 0 to 4 look up the page, and 5 to 9 down it. They hold the next line's chance, the mean chance nearby, the
    likely words nearby and further off, and the best sum of a run of lines that ends here, where a likely line adds and
    an unlikely one takes away. Then come the line's own chance, the share of likely words above it, how its best run
    compares with the page's best, and the worst cue between it and the middle of that one.
    """
    words = own[WORDS]
    for page in range(len(pages) - 1):
        top, bottom = pages[page], pages[page + 1]
        total = np.float32(1e-3)
        for side in range(2):
            last, mean, near, far, run = np.float32(0), np.float32(0), np.float32(0), np.float32(0), np.float32(0)
            rows = out[5 * side :]
            for step in range(bottom - top):
                line = np.uint64(bottom - 1 - step if side else top + step)
                rows[0, line], rows[1, line], rows[2, line], rows[3, line], rows[4, line] = last, mean, near, far, run
                last = chances[line]
                likely, weight = last * words[line], min(words[line], np.float32(100)) + np.float32(4)
                mean = np.float32(0.75) * mean + np.float32(0.25) * last + np.float32(1e-9)  # never subnormal
                near = np.float32(0.6) * near + likely + np.float32(1e-9)
                far = np.float32(0.93) * far + likely + np.float32(1e-9)
                run = max(run + (last - np.float32(0.45)) * weight, np.float32(0))
                if not side:
                    out[10, line], out[11, line], out[12, line] = last, total, (last - np.float32(0.45)) * weight
                    total += likely
        best, peak, height = np.float32(1), top, np.float32(0)
        for at in range(top, bottom):
            out[11, at] /= total
            out[12, at] += out[4, at] + out[9, at]
            best = max(best, out[12, at])
            own_height = out[12, at] + min(out[4, at], out[9, at])
            if own_height > height:
                peak, height = at, own_height
        for side in range(2):
            worst = np.float32(0)
            for step in range(bottom - peak if side else peak - top):
                line = np.uint64(peak + step if side else peak - 1 - step)
                out[12, line] /= best
                out[13, line] = worst
                worst = min(worst, own[MEAN_CUE, line] + own[LINE_CUE, line])


@kernel
def _running_means(signals: np.ndarray, decays: np.ndarray, pages: np.ndarray, out: np.ndarray) -> None:
    """Two rows for each signal: its exponentially weighted mean over the lines above, and over those below."""
    for signal in range(len(signals)):
        values, decay, above, below = signals[signal], decays[signal], out[2 * signal], out[2 * signal + 1]
        gain, tiny = np.float32(1) - decay, np.float32(1e-9)  # never subnormal
        for page in range(len(pages) - 1):
            upper = lower = np.float32(0)
            for step in range(pages[page + 1] - pages[page]):
                down, up = np.uint64(pages[page] + step), np.uint64(pages[page + 1] - 1 - step)
                above[down], below[up] = upper, lower
                upper, lower = decay * upper + (gain * values[down] + tiny), decay * lower + (gain * values[up] + tiny)
