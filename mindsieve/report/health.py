"""The report's health checks, which compare a sample of the text before cleaning with a sample of the kept text."""

from collections import Counter
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mindsieve.io.readers.record import SHUFFLE_KEY
from mindsieve.privacy.outputs import Kinds, mask_column
from mindsieve.report.statistics import AFTER, BEFORE, Statistics
from mindsieve.report.summary import Health, Pair
from mindsieve.text.ngrams import shingles
from mindsieve.text.units import split_units

_LEAST_UNITS = 2000  # fewer tell nothing
_MOST_LANGUAGES, _MOST_NAMES, _LEAST_NAMED = 8, 12, 3
_TAG = (
    r"(?i)</?(?:a|b|i|p|br|div|span|img|font|strong|em|li|ul|td|tr|table|h[1-6]|script|style)(?:\s[^<>]{0,200})?/?>"
    r"|&(?:nbsp|amp|lt|gt|quot|#\d{2,5});|\[/(?:url|img|quote|b|size|color)\]"
)
_SITE_NAMES = (
    r"(?:^|[^@\w.-])(?:www\.)?(?P<name>(?:[A-Za-z0-9-]{1,30}\.){1,3}(?:com|net|org|cn|tw|hk))\b",
    r"(?:来源|來源|转载自|轉載自|首发于)[:：] ?(?P<name>[一-鿿]{2,8})(?:[^一-鿿]|$)",
    r"(?:^|[\s【（(])(?P<name>[一-鿿]{2,5}(?:网|網|论坛|論壇|社区|日报|晚报))(?:讯|訊|[^一-鿿]|$)",
    r"© ?(?:[\d -]{4,12})?(?P<name>[A-Za-z][A-Za-z.]{2,24}|[一-鿿]{2,8})",
)


class _Side(NamedTuple):
    text: pa.LargeStringArray
    shuffle_keys: np.ndarray
    langs: np.ndarray

    @classmethod
    def of(cls, samples: pa.Table, kind: str) -> "_Side":
        own = samples.filter(pc.equal(samples["kind"], kind))
        return cls(own["text"].combine_chunks(), own[SHUFFLE_KEY].to_numpy(), own["lang"].to_numpy())


def health_of(statistics: Statistics, documents: list[int], mask: Kinds) -> Health:
    """`documents` are the numbers of documents before and after cleaning."""
    sides = [_Side.of(statistics.samples, kind) for kind in (BEFORE, AFTER)]
    units = [split_units(side.text) for side in sides]
    entropy = {}
    for lang, _ in Counter(sides[1].langs).most_common(_MOST_LANGUAGES):
        own = [each.hashes[(side.langs == lang).repeat(each.counts)] for side, each in zip(sides, units, strict=True)]
        if equal := _equally_many(own):
            entropy[lang] = _entropy(equal[0]), _entropy(equal[1])

    # Half of the documents before cleaning are the reference. Coverage is measured on the other half of each side.
    halves: list[list[np.ndarray]] = []
    for side, each in zip(sides, units, strict=True):
        bigrams, offsets = shingles(each, 2)
        odd = (side.shuffle_keys % 2 == 1).repeat(np.diff(offsets))
        halves.append([bigrams[odd], bigrams[~odd]])
    reference = np.sort(halves[0][0])
    others = _equally_many([half[1] for half in halves]) if len(reference) else []
    return Health(
        sampled=(len(sides[0].text), len(sides[1].text)),
        duplicates=_pair(
            [_copies(statistics, kept, count) for kept, count in zip((False, True), documents, strict=True)]
        ),
        entropy=entropy,
        distinct_trigrams=_pair(
            [len(_runs(each)) / len(each) for each in _equally_many([shingles(u, 3)[0] for u in units])]
        ),
        coverage=_pair([_covered(reference, each) for each in others]),
        tags=_pair([pc.mean(pc.match_substring_regex(side.text, _TAG)).as_py() for side in sides]),
        site_names=_site_names(sides, mask),
    )


def _pair(values: list[float | None]) -> Pair:
    return (values[0], values[1]) if values else (None, None)


def _copies(statistics: Statistics, kept: bool, documents: int) -> float | None:
    return max(1 - statistics.distinct_fingerprints(kept) / documents, 0) if documents else None


def _equally_many(sides: list[np.ndarray]) -> list[np.ndarray]:
    """Cuts both sides to one size, since these figures depend on it. Empty if there is too little text."""
    size = min(map(len, sides))
    return [side[:size] for side in sides] if size >= _LEAST_UNITS else []


def _runs(hashes: np.ndarray) -> np.ndarray:
    """How often each distinct hash occurs."""
    ordered = np.sort(hashes)
    return np.diff(np.flatnonzero(ordered[1:] != ordered[:-1]), prepend=-1, append=len(ordered) - 1)


def _entropy(units: np.ndarray) -> float:
    shares = _runs(units) / len(units)
    return float(-(shares * np.log2(shares)).sum())


def _covered(reference: np.ndarray, bigrams: np.ndarray) -> float:
    known = np.sort(bigrams)
    return float((known[np.minimum(known.searchsorted(reference), len(known) - 1)] == reference).mean())


def _site_names(sides: list[_Side], mask: Kinds) -> dict[str, Pair]:
    """For each recurring site name, the share of documents in which it is the first match of its pattern."""
    found: list[Counter[str]] = [Counter(), Counter()]
    for side, counter in zip(sides, found, strict=True):
        for pattern in _SITE_NAMES:
            counter.update(pc.struct_field(pc.extract_regex(side.text, pattern), "name").drop_null().to_pylist())
    names = [name for name, count in (found[0] | found[1]).most_common(_MOST_NAMES) if count >= _LEAST_NAMED]
    shown = mask_column(pa.array(names, pa.large_string()), mask).to_pylist()
    return {
        label: _pair([counter[name] / max(len(side.text), 1) for side, counter in zip(sides, found, strict=True)])
        for name, label in zip(names, shown, strict=True)
    }
