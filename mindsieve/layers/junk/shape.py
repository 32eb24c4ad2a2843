"""Features of a page's shape: its lines and sentences, its kinds of character, its title and its URL."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mindsieve.layers.junk import UNKNOWN, Features
from mindsieve.text.characters import Kind
from mindsieve.text.kernel import kernel
from mindsieve.text.units import AFTER_MARK, AFTER_NEWLINE, AFTER_STOP, Units
from mindsieve.text.utf8 import buffers

_SENTENCE, _LONG_LINE, _RUN_ON = 8, 30, 26  # the fewest units of each
_URL = r"^[^/]*//(?:www\.)?(?P<host>[^/:?#]*)(?P<port>:\d+)?(?P<path>[^?#]*)(?P<query>.*)"
_SHARES = (Kind.SPACE, Kind.STOP, Kind.PUNCTUATION, Kind.SYMBOL, Kind.BROKEN, Kind.DIGIT, Kind.LATIN, Kind.RARE_HAN)
_BYTE_GROUPS = {"capitals": bytes(range(65, 91)), "bars": b"|_/", "commas": b",", "dashes": b"-:", "dots": b"."}


def line_shape(units: Units) -> Features:
    counts = np.zeros((8, len(units.counts)), np.int64)
    _count_lines(units.gaps, units.offsets, counts)
    lines, longest, in_long_lines, in_ended_lines, sentences, in_sentences, clauses, in_run_ons = counts
    total = units.counts + 1
    return {
        "units": units.counts,
        "line_units": total / lines,
        "longest_line": longest,
        "long_line_share": in_long_lines / total,
        "ended_line_share": in_ended_lines / total,
        "sentences": sentences,
        "sentence_share": in_sentences / total,
        "clause_units": total / clauses,
        "run_on_share": in_run_ons / total,
    }


def character_mix(text: pa.LargeStringArray, units: Units) -> Features:
    counts, total = units.characters.T, units.characters.sum(axis=1) + 1
    found = {f"{kind.name.lower()}_share": counts[kind] / total for kind in _SHARES}
    found |= zip(_BYTE_GROUPS, _count_bytes(text, *_BYTE_GROUPS.values()) / total, strict=True)
    _count_ellipses(*buffers(text), ellipses := np.zeros(len(text), np.int64))
    return found | {"ellipses": ellipses / (units.counts + 50)}


def title_shape(titles: pa.LargeStringArray, units: Units) -> Features:
    counts, (commas, bars, dots) = units.characters.T, _count_bytes(titles, b",", b"|_-", b".<")
    return {
        "title_commas": commas,
        "title_bars": bars,
        "title_dots": dots,
        "title_digits": counts[Kind.DIGIT],
        "title_latin": counts[Kind.LATIN] / (counts.sum(axis=0) + 1),
        "title_marks": counts[Kind.PUNCTUATION] + counts[Kind.SYMBOL] - commas - bars,
    }


def url_shape(urls: pa.LargeStringArray) -> Features:
    parts = pc.extract_regex(pc.utf8_slice_codeunits(urls, 0, 300), _URL)
    host, port, path, query = (pc.struct_field(parts, at).fill_null("") for at in range(4))
    sizes = [pc.binary_length(each).to_numpy() for each in (host, port, path, query)]
    digits, vowels, dots = _count_bytes(host, b"0123456789", b"aeiou", b".")
    values = [*sizes, digits, dots, vowels / (sizes[0] - digits - dots + 1)]
    names = "host_size", "port", "path_size", "query_size", "host_digits", "host_dots", "host_vowels"
    return {name: np.where(sizes[0] > 0, each, UNKNOWN) for name, each in zip(names, values, strict=True)}


def _count_bytes(text: pa.LargeStringArray, *groups: bytes) -> np.ndarray:
    """A row for each group of bytes, and a column for each text."""
    counts = np.zeros((len(text), 256), np.int32)
    _histograms(*buffers(text), counts)
    return np.array([counts[:, list(members)].sum(axis=1) for members in groups])


@kernel
def _histograms(data: np.ndarray, offsets: np.ndarray, counts: np.ndarray) -> None:
    for text in range(len(counts)):
        own = counts[text]
        for at in range(np.uint64(offsets[text]), np.uint64(offsets[text + 1])):
            own[data[at]] += 1


@kernel
def _count_ellipses(data: np.ndarray, offsets: np.ndarray, counts: np.ndarray) -> None:
    """Runs of three or more dots, or of `…`, that something follows."""
    for text in range(len(counts)):
        own, count = data[offsets[text] : offsets[text + 1]], 0
        second, third, fourth = own[1:], own[2:], own[3:]
        for at in range(len(fourth)):
            dots = (own[at] == 46) & (second[at] == 46) & (third[at] == 46)
            sign = (own[at] == 0xE2) & (second[at] == 0x80) & (third[at] == 0xA6)
            count += (dots | sign) & (fourth[at] != own[at])
        counts[text] = count


@kernel
def _count_lines(gaps: np.ndarray, offsets: np.ndarray, out: np.ndarray) -> None:
    """Fills the rows that `line_shape` names. A text's end counts as that of a sentence if any sentence came before."""
    for text in range(len(offsets) - 1):
        start, end = offsets[text], offsets[text + 1]
        line = sentence = clause = start
        for at in range(start + 1, end + 1):
            gap = gaps[np.uint64(at)] if at < end else AFTER_NEWLINE | AFTER_STOP * (out[4, text] > 0)
            if not gap & (AFTER_MARK | AFTER_NEWLINE):
                continue
            out[6, text], out[7, text], clause = (
                out[6, text] + 1,
                out[7, text] + (at - clause) * (at - clause >= _RUN_ON),
                at,
            )
            if gap & (AFTER_STOP | AFTER_NEWLINE):
                if gap & AFTER_STOP and at - sentence >= _SENTENCE:
                    out[4, text], out[5, text] = out[4, text] + 1, out[5, text] + at - sentence
                sentence = at
            if gap & AFTER_NEWLINE:
                size, line = at - line, at
                out[0, text], out[1, text] = out[0, text] + 1, max(out[1, text], size)
                out[2, text] += size * (size >= _LONG_LINE)
                out[3, text] += size * (gap & AFTER_STOP > 0)
        out[0, text], out[6, text] = max(out[0, text], 1), max(out[6, text], 1)
