"""Counts for the report that are stored with each decision: how rules overlap, and histograms of their values.

They are plain counts, so those of any number of shards add up. `Shard.evidence` lists a shard's files of them.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

if TYPE_CHECKING:
    from mindsieve.layer import Hit

EVIDENCE = "evidence.parquet"
COUNTS = pa.schema({"name": pa.string(), "series": pa.string(), "at": pa.float64(), "count": pa.int64()})
PASSED, HIT = "passed", "hit"  # histograms of the values of the documents that passed, and that were hit
LIMIT = "limit"  # documents by the limit that they were held to
LATER = "later"  # documents that the rule hit, and an earlier one dropped
SHARED = "shared"  # documents that the rule dropped, and a later one hit
BINS_A_UNIT = 200
_MOST_LIMITS = 8

Series = tuple[str, str, np.ndarray, np.ndarray]  # the columns of COUNTS


def to_axis(values: np.ndarray) -> np.ndarray:
    """Linear from -1 to 1, and a unit for each power of ten beyond, so that shares and lengths have the same bins."""
    size = np.abs(values)
    return np.sign(values) * (np.minimum(size, 1) + np.log10(np.maximum(size, 1)))


def from_axis(places: np.ndarray) -> np.ndarray:
    size = np.abs(places)
    return np.sign(places) * np.where(size > 1, 10 ** (size - 1), size)


def histogram(name: str, series: str, values: np.ndarray) -> Series:
    values = np.asarray(values, float)
    bins = np.floor(to_axis(values[np.isfinite(values)]) * BINS_A_UNIT + 1e-4)  # a float32 0.7 is just below its edge
    return name, series, *np.unique(bins, return_counts=True)


def counts_table(found: Iterable[Series]) -> pa.Table:
    names, series, places, counts = zip(*found, ("", "", np.empty(0), np.empty(0, int)), strict=True)
    owners = np.arange(len(names)).repeat([len(each) for each in places])
    labels = [pa.array(each).take(owners) for each in (names, series)]
    return pa.table([*labels, np.concatenate(places), np.concatenate(counts)], schema=COUNTS)


def rule_statistics(layer: str, hits: Sequence["Hit"]) -> Iterator[Series]:
    """For each rule: its histograms and limits, and how many of its hits another rule of the layer made too."""
    by_rule: dict[str, np.ndarray] = {}
    for hit in hits:
        by_rule[hit.rule] = by_rule.get(hit.rule, False) | hit.dropped
        yield from _values(f"{layer}.{hit.rule}", hit)
    several, earlier = np.sum(list(by_rule.values()), axis=0) > 1, np.zeros(len(hits[0].dropped), bool)
    for rule, dropped in by_rule.items():
        for series, chosen in ((LATER, earlier), (SHARED, several & ~earlier)):
            yield f"{layer}.{rule}", series, np.zeros(1), np.array([np.count_nonzero(dropped & chosen)])
        earlier = earlier | dropped


def _values(name: str, hit: "Hit") -> Iterator[Series]:
    if hit.value is None:
        return
    values = np.broadcast_to(hit.value, hit.dropped.shape)
    yield histogram(name, HIT, values[hit.dropped])
    if hit.duplicate_of is None:  # a document without a match has no similarity
        yield histogram(name, PASSED, values[~hit.dropped])
    if hit.limit is not None:
        limits = np.broadcast_to(np.asarray(hit.limit, float), values.shape)
        limits, counts = np.unique(limits[np.isfinite(limits)], return_counts=True)
        usual = np.argsort(-counts, kind="stable")[:_MOST_LIMITS]
        yield name, LIMIT, limits[usual], counts[usual]
