"""The job that takes one shard through one filter: it measures the live rows that no earlier run has, then decides.

A measurement's key covers the text, the layer's version, its models and its measuring settings. The job's key adds the
thresholds and the live rows. So a new threshold makes a new job, which finds its measurements already stored.
"""

import uuid
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import xxhash

from mindsieve.config.errors import RunFailed, WrongCall
from mindsieve.documents import Documents
from mindsieve.engine.isolation import CRASHED, MOST_DROPPED, Fault, collecting_faults, isolated_faults, measure_watched
from mindsieve.io.hashing import digest_of, key_of
from mindsieve.layer import Filter, Hit, Settings
from mindsieve.workspace.columns import open_documents, read_table, write_table
from mindsieve.workspace.decisions import Decision, write_decision
from mindsieve.workspace.folder import Workspace
from mindsieve.workspace.jobs import Job, JobResult
from mindsieve.workspace.shard import Measurement, Shard
from mindsieve.workspace.sorted_keys import write_sorted

_DERIVED = "derived.parquet"


class KeyedFilter(Filter[Settings]):
    """A filter that also writes sorted keys of the documents that it keeps, for a global step to read by partition."""

    def keyed(self, documents: Documents) -> Documents:
        """Those of the kept documents that take part in the global step."""
        return documents

    def sort_keys(self, documents: Documents) -> np.ndarray:
        """Their 64-bit keys, as a matrix with a row for each document."""
        raise NotImplementedError


class SecondPass(Filter[Any]):
    """Decides from the columns that `first` stored, once a global step has found what the decision needs."""

    def __init__(
        self, first: Filter[Any], decide: Callable[[Documents], Iterable[Hit]], inputs: object, step: str = ""
    ) -> None:
        """`inputs` identify what the global step found, for the job's key."""
        self.settings, self.name, self.schema, self.ignores = first.settings, first.name, first.schema, first.ignores
        self.on_npu, self.decision_inputs, self.step = False, inputs, step
        self._first, self._decide = first, decide

    def passes(self) -> Sequence[Filter[Any]]:
        return self._first.passes()

    def decide(self, documents: Documents) -> Iterable[Hit]:
        return self._decide(documents)


@dataclass(frozen=True)
class Derived:
    key: str
    columns: list[str]


@dataclass(frozen=True, kw_only=True)
class FilterResult(JobResult):
    segments: list[str]  # the measurement's files
    decision: Decision
    has_keys: bool
    derived: Derived | None = None


def filter_job(layer: Filter[Any], shard: Shard, step: str = "") -> Job[FilterResult]:
    columns = {name: found.key for name, found in _with_measurement(layer, shard, []).measurements.items()}
    deciding, mark = layer.settings.deciding_settings(), layer.settings.pattern_mark()
    key = key_of(layer.name, columns, deciding, layer.decision_inputs, shard.live_key, *mark)
    return Job(layer.name, step or layer.step, shard.name, key, partial(_filter_shard, layer, shard), layer.on_npu)


def after_filter(layer: Filter[Any], shard: Shard, result: FilterResult) -> Shard:
    """The shard as its job left it."""
    shard = _with_measurement(layer, shard, result.segments)
    if result.derived:
        found = Measurement(result.derived.key, result.derived.columns, [f"{result.folder}/{_DERIVED}"])
        if earlier := shard.measurements.get(name := f"{layer.name}.derived"):  # replacement copies add their rows
            found = Measurement(key_of(earlier.key, found.key), found.columns, earlier.segments + found.segments)
        shard = replace(shard, measurements=shard.measurements | {name: found})
    if result.has_keys:
        shard = replace(shard, sorted_keys=shard.sorted_keys | {layer.name: result.folder})
    return result.decision.apply(shard, result.folder)


def is_measured(workspace: Workspace, layer: Filter[Any], shard: Shard) -> bool:
    """Whether its job would only decide."""
    if filter_job(layer, shard).is_done(workspace):
        return True
    live = open_documents(workspace, shard.before(layer.ignores))
    live = live.where(_not_in(live, dict(workspace.read_json(_crashed_file(layer, shard)) or [])))
    return not any(len(_unmeasured(each, live, _segment_folder(workspace, each, shard))) for each in layer.passes())


def _filter_shard(layer: Filter[Any], shard: Shard, workspace: Workspace, folder: Path) -> FilterResult:
    live = open_documents(workspace, shard.before(layer.ignores))
    crashed_file = _crashed_file(layer, shard)
    crashed, faults = dict(workspace.read_json(crashed_file) or []), dict(isolated_faults())
    measured, paths = 0, []
    for one_pass in layer.passes():
        segments = _segment_folder(workspace, one_pass, shard)
        count, reported = _measure(workspace, one_pass, live.where(_not_in(live, crashed | faults)), segments)
        measured, faults = measured + count, faults | reported
        paths += _segments_in(segments)
    _log_faults(workspace, layer, shard, faults)
    crashed |= {row: fault.rule for row, fault in faults.items()}
    sound = _not_in(live, crashed)
    segment_sizes = {str(path.relative_to(workspace.store)): path.stat().st_size for path in paths}

    documents = open_documents(workspace, _with_measurement(layer, shard, list(segment_sizes)), live.rows[sound])
    hits = [_widened(hit, sound) for hit in layer.decide(documents)] if len(documents) else []
    for cause in sorted(set(crashed.values())):
        hits.append(Hit(cause, np.isin(live.rows, [row for row in crashed if crashed[row] == cause])))
    decision = write_decision(folder, layer.name, live.rows, hits)

    if isinstance(layer, KeyedFilter):
        kept = layer.keyed(documents.where(~np.any([~sound, *(hit.dropped for hit in hits)], axis=0)[sound]))
        keys = layer.sort_keys(kept)
        write_sorted(folder, keys.ravel(), kept.rows.astype(np.int32).repeat(keys.shape[1]))
    return FilterResult(
        len(live),
        decision.live_count,
        decision.hits,
        measured,
        files=segment_sizes | _record_crashed(workspace, crashed_file, crashed),
        segments=list(segment_sizes),
        decision=decision,
        has_keys=isinstance(layer, KeyedFilter),
        derived=_write_derived(layer, documents, folder),
    )


def _measure(workspace: Workspace, layer: Filter[Any], live: Documents, segments: Path) -> tuple[int, dict[int, Fault]]:
    """Stores a segment for the rows that have none. Returns their number, and the faults that the layer reported."""
    missing = _unmeasured(layer, live, segments)
    if _segments_in(segments) and not len(missing):
        return 0, {}
    with collecting_faults() as faults:
        tables = [pa.table(dict(columns), layer.schema) for columns in measure_watched(layer.measure, missing)]
    # Even with no rows, a segment tells readers the columns' types.
    table, rows = pa.concat_tables(tables or [layer.schema.empty_table()]), missing.rows.astype(np.int32)
    if faults:
        _check_that_few_failed(faults, int(layer.wanted(live).sum()))
        table, rows = table.filter(sound := _not_in(missing, faults)), rows[sound]
    name = xxhash.xxh3_64_hexdigest(rows.tobytes()) + (".arrow" if layer.mapped else ".parquet")
    with workspace.writing(segments / name) as path:
        write_table(table.add_column(0, "row", pa.array(rows)), path)
    return len(missing), faults


def _unmeasured(layer: Filter[Any], live: Documents, segments: Path) -> Documents:
    covered = [read_table(path, ["row"])["row"].to_numpy() for path in _segments_in(segments)]
    return live.where(layer.wanted(live) & ~np.isin(live.rows, np.concatenate([np.empty(0, int), *covered])))


def _write_derived(layer: Filter[Any], documents: Documents, folder: Path) -> Derived | None:
    if (table := layer.derive(documents)) is None:
        return None
    write_table(table.add_column(0, "row", pa.array(documents.rows.astype(np.int32))), folder / _DERIVED)
    return Derived(digest_of(folder / _DERIVED), table.column_names)


# Keys


def _measurement_key(layer: Filter[Any], shard: Shard) -> str:
    inputs = [found.key for name in layer.reads if (found := shard.measurement_of(name))]
    text_key = shard.before(layer.ignores).text_key
    return key_of(layer.name, layer.version, layer.measurement_inputs, layer.models, text_key, inputs)


def _with_measurement(layer: Filter[Any], shard: Shard, segments: list[str]) -> Shard:
    for name, found in shard.measurements.items():
        if name.partition(".")[0] != layer.name and (taken := set(found.columns) & set(layer.schema.names) - {"text"}):
            raise WrongCall(f"the layers {name} and {layer.name} both store a column {min(taken)}; rename yours")
    key = key_of([_measurement_key(one_pass, shard) for one_pass in layer.passes()])
    known = shard.measurements[layer.full_name].segments if layer.full_name in shard.measurements else []
    measurement = Measurement(key, layer.schema.names, sorted({*known, *segments}))
    text_key = key if "text" in layer.schema.names else shard.text_key
    return replace(shard, text_key=text_key, measurements=shard.measurements | {layer.full_name: measurement})


def _segment_folder(workspace: Workspace, layer: Filter[Any], shard: Shard) -> Path:
    return workspace.store / layer.name / "measurements" / _measurement_key(layer, shard)


def _segments_in(folder: Path) -> list[Path]:
    return sorted(path for path in folder.glob("*") if path.suffix in (".parquet", ".arrow"))


# Documents that could not be measured


def _crashed_file(layer: Filter[Any], shard: Shard) -> str:
    return f"{CRASHED}/{_with_measurement(layer, shard, []).measurements[layer.full_name].key}.json"


def _record_crashed(workspace: Workspace, crashed_file: str, crashed: Mapping[int, str]) -> dict[str, int]:
    """Returns files with their sizes. The job is done only while they exist, and `--retry-dropped` removes them."""
    if not crashed:
        return {}
    own = f"{CRASHED}/{uuid.uuid4().hex}"  # a retry that ends alike writes the other file again
    workspace.write_json(crashed_file, sorted(crashed.items()))
    (workspace.store / own).touch()
    return {crashed_file: (workspace.store / crashed_file).stat().st_size, own: 0}


def _not_in(documents: Documents, rows: Mapping[int, object]) -> np.ndarray:
    return ~np.isin(documents.rows, list(rows))


def _widened(hit: Hit, sound: np.ndarray) -> Hit:
    """The hit with an entry for every live document, of which the layer saw only the `sound` ones."""

    def widened(values: Any) -> Any:
        if not isinstance(values, np.ndarray) or sound.all():
            return values
        wide = np.zeros(len(sound), values.dtype)
        wide[sound] = values
        return wide

    return Hit(**{name: widened(values) for name, values in vars(hit).items()})


def _check_that_few_failed(faults: dict[int, Fault], tried: int) -> None:
    """A library can be broken for most real documents, and still work on the control text."""
    errors = [fault.error.partition("\n")[0] for fault in faults.values() if fault.rule != "timeout"]
    if len(errors) > max(MOST_DROPPED, tried / 2):
        raise RunFailed(f"{len(errors):,} of its {tried:,} documents fail, so none was dropped: {errors[0]}")


def _log_faults(workspace: Workspace, layer: Filter[Any], shard: Shard, faults: dict[int, Fault]) -> None:
    if not faults:
        return
    rows = sorted(faults)
    names = read_table(workspace.store / shard.records, ["id", "file", "position"]).take(rows).to_pylist()
    entries = [
        "Document {id} ({file}, record {position})".format(**name)
        + f" is dropped as {layer.name}.{faults[row].rule}: {faults[row].error}\n"
        for row, name in zip(rows, names, strict=True)
    ]
    with workspace.log.open("ab") as log:
        log.write("".join(entries).encode(errors="replace"))
