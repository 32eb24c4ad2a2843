"""All that the report knows about some shards. Statistics can be merged, and their size is bounded for any corpus.

Beyond MOST_LABELS sources or domains, the smallest are counted together and raise no alarm. One that was among them in
earlier crawl drops is undercounted.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mindsieve.io.readers.record import SHUFFLE_KEY
from mindsieve.layers.templates import removed_lines as removed
from mindsieve.workspace.columns import read_table, write_table
from mindsieve.workspace.rule_statistics import COUNTS

BEFORE, AFTER, KEPT = "before", "after", "kept"
LENGTH, UNREAD = "length", "unread pages"  # names in `counts`, beside the rules and columns
HEALTH_DOCUMENTS = 1500
SHOWN_SAMPLES = 5  # of a kind, at most
MOST_LABELS = 2000  # of a group; the others count together, under a null label
MOST_FINGERPRINTS = 1 << 16
_MOST_LINES = 2000

_TEXT = pa.large_string()
# `reason` is empty for kept documents, and "LAYER." for the bytes that a layer cut from documents that it let pass.
GROUP_KEYS, GROUP_SUMS = ["group", "label", "lang", "reason"], ["documents", "bytes", "tokens"]
GROUPS = pa.schema(dict.fromkeys(GROUP_KEYS, _TEXT) | dict.fromkeys(GROUP_SUMS, pa.int64()))
_FINGERPRINTS = pa.schema({"print": pa.uint64(), "kept": pa.bool_()})
# `kind` is BEFORE or AFTER for health, and else KEPT or a `reason`. Nothing is masked yet.
SAMPLES = pa.schema(
    {"kind": _TEXT, SHUFFLE_KEY: pa.uint64(), "text": _TEXT, "lang": _TEXT, "id": _TEXT, "source": _TEXT, "url": _TEXT}
    | {"detail": _TEXT, "value": pa.float64(), "limit": pa.float64()}
    | {"duplicate_of": pa.int64(), "other": _TEXT, "other_id": _TEXT}
)


@dataclass(frozen=True)
class Statistics:
    """Five tables, each stored in a Parquet file of its name."""

    groups: pa.Table  # documents, bytes and tokens by source, domain, language and reason
    counts: pa.Table  # histograms and overlaps, as in `workspace.rule_statistics`
    prints: pa.Table  # the lowest distinct fingerprints, before cleaning and of the kept documents
    samples: pa.Table  # of each kind, those with the lowest shuffle_keys
    lines: pa.Table  # that `templates` removed

    @classmethod
    def empty(cls) -> "Statistics":
        return cls(*(schema.empty_table() for schema in (GROUPS, COUNTS, _FINGERPRINTS, SAMPLES, removed.SCHEMA)))

    @classmethod
    def load(cls, folder: Path) -> "Statistics":
        return cls(*(read_table(folder / f"{field.name}.parquet") for field in fields(cls)))

    def save(self, folder: Path) -> None:
        """Sorts first, because a document's entries before and after cleaning are mostly equal and then compress as
        one.
        """
        ordered = replace(self, prints=self.prints.sort_by("print"), samples=self.samples.sort_by(SHUFFLE_KEY))
        for name, table in vars(ordered).items():
            write_table(table, folder / f"{name}.parquet")

    @classmethod
    def merge(cls, parts: Sequence["Statistics"]) -> "Statistics":
        whole = cls(*(pa.concat_tables(getattr(each, field.name) for each in parts) for field in fields(cls)))
        kept, prints = whole.prints["kept"].to_numpy(), whole.prints["print"].to_numpy()
        return cls(
            bounded_groups(whole.groups),
            sums(whole.counts, ["name", "series", "at"], ["count"]),
            fingerprint_table(prints[~kept], prints[kept]),
            _first_by_shuffle_key(whole.samples),
            commonest_lines(removed.totals([whole.lines])),
        )

    def distinct_fingerprints(self, kept: bool) -> float:
        """Exact up to MOST_FINGERPRINTS, and beyond that a k-minimum-values estimate, good to about 0.4%."""
        prints = self.prints["print"].to_numpy()[self.prints["kept"].to_numpy() == kept]
        return (
            len(prints) if len(prints) < MOST_FINGERPRINTS else (MOST_FINGERPRINTS - 1) * 2.0**64 / float(prints.max())
        )


def most_samples(kind: str) -> int:
    """More kept documents are shown, and duplicates need spares, since the text of an original may not be fetched."""
    if kind in (BEFORE, AFTER):
        return HEALTH_DOCUMENTS
    return SHOWN_SAMPLES * (3 if kind == KEPT or kind.endswith(".duplicate") else 1)


def sums(table: pa.Table, keys: list[str], columns: list[str]) -> pa.Table:
    summed = table.group_by(keys, use_threads=False).aggregate([(name, "sum") for name in columns])
    return summed.rename_columns([*keys, *columns])


def fingerprint_table(before: np.ndarray, after: np.ndarray) -> pa.Table:
    lowest = [_distinct(prints)[:MOST_FINGERPRINTS] for prints in (before, after)]
    return pa.table({"print": np.concatenate(lowest), "kept": np.repeat([False, True], [len(each) for each in lowest])})


def bounded_groups(groups: pa.Table) -> pa.Table:
    """Adds up the rows. The labels beyond the MOST_LABELS largest count together, under a null label."""
    parts = [GROUPS.empty_table()]
    for name in groups["group"].unique():
        own = groups.filter(pc.equal(groups["group"], name))
        sizes = (
            sums(own, ["label"], ["documents"])
            .drop_null()
            .sort_by([("documents", "descending"), ("label", "ascending")])
        )
        named = pc.is_in(own["label"], sizes["label"][:MOST_LABELS].combine_chunks())
        parts.append(sums(own.set_column(1, "label", pc.if_else(named, own["label"], None)), GROUP_KEYS, GROUP_SUMS))
    return pa.concat_tables(parts)


def commonest_lines(lines: pa.Table) -> pa.Table:
    return lines.sort_by([("pages", "descending")])[:_MOST_LINES]


def _distinct(prints: np.ndarray) -> np.ndarray:
    """The distinct values, sorted. `np.unique` would hash them first, at many times the cost."""
    ordered = np.sort(prints)
    return np.delete(ordered, np.flatnonzero(ordered[1:] == ordered[:-1]))


def _first_by_shuffle_key(samples: pa.Table) -> pa.Table:
    order = pc.sort_indices(samples, [("kind", "ascending"), (SHUFFLE_KEY, "ascending")]).to_numpy()
    chosen, start = [order[:0]], 0
    for run in samples["kind"].take(order).value_counts().to_pylist():
        chosen.append(order[start : start + min(run["counts"], most_samples(run["values"]))])
        start += run["counts"]
    return samples.take(np.concatenate(chosen))
