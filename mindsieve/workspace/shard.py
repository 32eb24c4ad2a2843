"""Where a shard stands: which files hold its columns, and which of its rows are alive. Tasks pass these around."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

from mindsieve.workspace import old_formats

ROW_BITS = 32  # a reference to a document is shard number << ROW_BITS | row
ROW_MASK = (1 << ROW_BITS) - 1


@dataclass(frozen=True)
class Measurement:
    key: str
    columns: list[str]
    segments: list[str]  # files that each cover some rows


@cache
def _shared(*columns: str) -> list[str]:
    """One list for all shards, since the names would be half of what each takes in memory and in a job."""
    return list(columns)


@dataclass(frozen=True)
class Shard:
    name: str  # crawl drop and place in it, as in "drop-1/shard-0003"
    number: int  # place among the shards of all crawl drops
    rows: int
    records: str  # the file that `ingest` wrote
    text_key: str
    live: list[str]  # files of row numbers; their union is alive
    live_key: str
    live_count: int
    decisions: list[str]  # files of dropped rows; the last one that names a row holds
    dropped: dict[str, int]  # reason → documents
    measurements: dict[str, Measurement] = field(default_factory=dict)  # by LAYER or LAYER.PART, in their order
    sorted_keys: dict[str, str] = field(default_factory=dict)  # layer → folder, for its global step
    evidence: list[str] = field(default_factory=list)  # files of what each decision saw, for the report

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "Shard":
        measurements = {
            layer: Measurement(found["key"], _shared(*found["columns"]), found["segments"])
            for layer, found in stored["measurements"].items()
        }
        return cls(**{**old_formats.shard_fields(stored), "measurements": measurements})

    def measurement_of(self, column: str) -> Measurement | None:
        return next((found for found in self.measurements.values() if column in found.columns), None)

    def columns_of(self, layer: str) -> list[str]:
        own = [found for name, found in self.measurements.items() if name.partition(".")[0] == layer]
        return [column for found in own for column in found.columns]

    def before(self, layer: str | None) -> "Shard":
        """The shard with its text as it was before the last rewriting layer, if that is `layer`."""
        if layer not in self.measurements:
            return self
        others = {name: found for name, found in self.measurements.items() if name != layer}
        keys = [self.records.rpartition("/")[0], *(found.key for found in others.values() if "text" in found.columns)]
        return replace(self, text_key=keys[-1], measurements=others)

    def only(self, layer: str) -> "Shard":
        """With no more than the layer's columns, its keys and the text that it saw, for a job that holds many."""
        names = list(self.measurements)
        earlier = names[: names.index(layer)] if layer in names else []
        needed = [name for name in earlier if "text" in self.measurements[name].columns] + [layer]
        measurements = {name: self.measurements[name] for name in needed if name in names}
        keys = {layer: self.sorted_keys[layer]}
        return replace(self, decisions=[], dropped={}, measurements=measurements, sorted_keys=keys, evidence=[])

    def files(self) -> list[str]:
        """Those that readers need."""
        segments = [name for found in self.measurements.values() for name in found.segments]
        return [self.records, *self.live, *self.decisions, *self.evidence, *segments]


@dataclass(frozen=True)
class Index:
    """Sorted keys of kept documents, by partition."""

    keys: int
    folders: list[str]


@dataclass(frozen=True)
class Curated:
    """A crawl drop that has been through the layers."""

    name: str
    key: str  # of all that it depends on, the earlier crawl drops included
    shards: list[Shard]
    indexes: dict[str, list[Index]] = field(default_factory=dict)  # by layer: of this and all earlier crawl drops
    tokens: int = 0

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "Curated":
        indexes = {layer: [Index(**index) for index in some] for layer, some in stored["indexes"].items()}
        return cls(**{**stored, "shards": [Shard.from_json(shard) for shard in stored["shards"]], "indexes": indexes})


def all_shards(crawl_drops: Iterable[Curated]) -> list[Shard]:
    return [shard for crawl_drop in crawl_drops for shard in crawl_drop.shards]


def crawl_drop_of(shards: Sequence[Shard]) -> str:
    """For the names of tasks."""
    return shards[0].name.partition("/")[0] if shards else ""


def add_counts(*counts: Mapping[str, int]) -> dict[str, int]:
    total: Counter[str] = Counter()
    for some in counts:
        total.update(some)
    return dict(+total)
