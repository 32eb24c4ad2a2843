"""Where a shard stands: which files hold its columns, and which of its rows are alive. Tasks pass these around."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

ROW_BITS = 32  # a reference to a document is shard number << ROW_BITS | row
ROW_MASK = (1 << ROW_BITS) - 1


@dataclass(frozen=True)
class Measurement:
    key: str
    columns: list[str]
    segments: list[str]  # files that each cover some rows


@dataclass(frozen=True)
class Shard:
    name: str  # crawl drop and place in it, as in "1.0003"
    number: int  # place among the shards of all crawl drops
    rows: int
    records: str  # the file that `ingest` wrote
    text_key: str
    live: list[str]  # files of row numbers; their union is alive
    live_key: str
    live_count: int
    verdicts: list[str]  # files of dropped rows; the last one that names a row holds
    dropped: dict[str, int]  # reason → documents
    measurements: dict[str, Measurement] = field(default_factory=dict)  # by layer, in the layers' order
    sorted_keys: dict[str, str] = field(default_factory=dict)  # layer → folder, for its global step

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "Shard":
        measurements = {layer: Measurement(**values) for layer, values in stored["measurements"].items()}
        return cls(**{**stored, "measurements": measurements})

    def measurement_of(self, column: str) -> Measurement | None:
        return next((found for found in self.measurements.values() if column in found.columns), None)


def all_shards(crawl_drops: Iterable[Sequence[Shard]]) -> list[Shard]:
    return [shard for crawl_drop in crawl_drops for shard in crawl_drop]


def regroup(shards: Iterable[Shard], like: Iterable[Sequence[Shard]]) -> list[list[Shard]]:
    """Undoes `all_shards`, after a step that took the shards of all crawl drops side by side."""
    remaining = iter(shards)
    return [[next(remaining) for _ in crawl_drop] for crawl_drop in like]


def add_counts(*counts: Mapping[str, int]) -> dict[str, int]:
    total: Counter[str] = Counter()
    for some in counts:
        total.update(some)
    return dict(+total)
