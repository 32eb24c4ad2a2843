"""Takes one shard through one layer: measures the live rows that no earlier run has, then decides."""

import uuid
from collections.abc import Mapping
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import xxhash

from mindsieve.config.errors import RunFailed
from mindsieve.documents import Documents
from mindsieve.engine.isolation import CRASHED, MOST_DROPPED, Fault, collecting_blame, convictions, measure_watched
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

    step = ""  # names its tasks, unless this pass over a shard is the layer's last

    def keyed(self, documents: Documents) -> Documents:
        """Those of the kept documents that take part in the global step."""
        return documents

    def sort_keys(self, documents: Documents) -> np.ndarray | None:
        """Their 64-bit keys, as a matrix with a row for each document."""
        raise NotImplementedError


def filter_job(layer: Filter[Any], shard: Shard, step: str = "") -> Job:
    columns = {name: found.key for name, found in _with_measurement(layer, shard, []).measurements.items()}
    deciding, mark = layer.settings.deciding_settings(), layer.settings.pattern_mark()
    key = key_of(layer.name, columns, deciding, layer.decision_inputs, shard.live_key, *mark)
    return Job(
        layer.name,
        step or getattr(layer, "step", ""),
        shard.name,
        key,
        partial(_filter_shard, layer, shard),
        layer.on_npu,
    )


def after_filter(layer: Filter[Any], shard: Shard, result: JobResult) -> Shard:
    shard = _with_measurement(layer, shard, result.facts["segments"])
    if derived := result.facts.get("derived"):
        found = Measurement(derived["key"], derived["columns"], [f"{result.folder}/{_DERIVED}"])
        if earlier := shard.measurements.get(slot := f"{layer.name}.derived"):  # heirs add their rows
            found = Measurement(key_of(earlier.key, found.key), found.columns, earlier.segments + found.segments)
        shard = replace(shard, measurements=shard.measurements | {slot: found})
    if result.facts["has_keys"]:
        shard = replace(shard, sorted_keys=shard.sorted_keys | {layer.name: result.folder})
    return Decision(**result.facts["decision"]).apply(shard, result.folder)


def is_measured(workspace: Workspace, layer: Filter[Any], shard: Shard) -> bool:
    """Whether its job would only decide."""
    if filter_job(layer, shard).result(workspace):
        return True
    live = open_documents(workspace, shard.before(layer.ignores))
    live = live.where(~np.isin(live.rows, [row for row, _ in workspace.read_json(_crashed_file(layer, shard)) or []]))
    return not any(len(_missing(each, live, _segments(workspace, each, shard))) for each in layer.passes())


def _filter_shard(layer: Filter[Any], shard: Shard, workspace: Workspace, folder: Path) -> JobResult:
    live = open_documents(workspace, shard.before(layer.ignores))
    crashed_file = _crashed_file(layer, shard)
    crashed, faults = dict(workspace.read_json(crashed_file) or []), dict(convictions())
    measured, paths = 0, []
    for one_pass in layer.passes():
        segments = _segments(workspace, one_pass, shard)
        count, blamed = _measure_missing(workspace, one_pass, live.where(_without(live, crashed | faults)), segments)
        measured, faults = measured + count, faults | blamed
        paths += _stored(segments)
    _log(workspace, layer, shard, faults)
    crashed |= {row: fault.rule for row, fault in faults.items()}
    sound = _without(live, crashed)
    sizes = {str(path.relative_to(workspace.store)): path.stat().st_size for path in paths}

    documents = open_documents(workspace, _with_measurement(layer, shard, list(sizes)), live.rows[sound])
    hits = [_widen(hit, sound) for hit in layer.decide(documents)] if len(documents) else []
    for cause in sorted(set(crashed.values())):
        hits.append(Hit(cause, np.isin(live.rows, [row for row in crashed if crashed[row] == cause])))
    decision = write_decision(folder, layer.name, live.rows, hits)

    keys = None
    if isinstance(layer, KeyedFilter):
        survivors = layer.keyed(documents.where(~np.any([~sound, *(hit.dropped for hit in hits)], axis=0)[sound]))
        keys = layer.sort_keys(survivors)
    if keys is not None:
        write_sorted(folder, keys.ravel(), survivors.rows.astype(np.int32).repeat(keys.shape[1]))
    facts = {"segments": list(sizes), "decision": asdict(decision), "has_keys": keys is not None}
    if (derived := layer.derive(documents)) is not None:
        write_table(derived.add_column(0, "row", pa.array(documents.rows.astype(np.int32))), folder / _DERIVED)
        facts["derived"] = {"key": digest_of(folder / _DERIVED), "columns": derived.column_names}
    if crashed:  # the result lasts as long as these files, which `resume --retry-dropped` removes
        own = f"{CRASHED}/{uuid.uuid4().hex}"  # a retry that ends alike writes the other one again
        workspace.write_json(crashed_file, sorted(crashed.items()))
        (workspace.store / own).touch()
        sizes = sizes | {crashed_file: (workspace.store / crashed_file).stat().st_size, own: 0}
    return JobResult(len(live), decision.live_count, decision.hits, measured, facts, sizes)


def _widen(hit: Hit, judged: np.ndarray) -> Hit:
    """The hit with an entry for every live document, of which the layer saw only the `judged` ones."""

    def widen(values: Any) -> Any:
        if not isinstance(values, np.ndarray) or judged.all():
            return values
        wide = np.zeros(len(judged), values.dtype)
        wide[judged] = values
        return wide

    return Hit(**{name: widen(values) for name, values in vars(hit).items()})


def _measure_missing(
    workspace: Workspace, layer: Filter[Any], live: Documents, segments: Path
) -> tuple[int, dict[int, Fault]]:
    """How many rows it measured, and those that the layer blamed. They stay missing."""
    missing = _missing(layer, live, segments)
    if _stored(segments) and not len(missing):
        return 0, {}
    tables = [layer.schema.empty_table()]  # even with no rows, a segment tells readers the columns' types
    with collecting_blame() as blamed:
        tables += [pa.table(dict(columns), layer.schema) for columns in measure_watched(layer.measure, missing)]
    table, rows = pa.concat_tables(tables[1:] or tables), missing.rows.astype(np.int32)
    if blamed:
        _check_that_few_failed(blamed, int(layer.wanted(live).sum()))
        table, rows = table.filter(sound := _without(missing, blamed)), rows[sound]
    name = xxhash.xxh3_64_hexdigest(rows.tobytes()) + (".arrow" if layer.mapped else ".parquet")
    with workspace.writing(segments / name) as path:
        write_table(table.add_column(0, "row", pa.array(rows)), path)
    return len(missing), blamed


def _without(documents: Documents, rows: Mapping[int, object]) -> np.ndarray:
    return ~np.isin(documents.rows, list(rows))


def _check_that_few_failed(blamed: dict[int, Fault], tried: int) -> None:
    """A library can be broken for most real documents, and still work on the harmless one."""
    errors = [fault.error.partition("\n")[0] for fault in blamed.values() if fault.rule != "timeout"]
    if len(errors) > max(MOST_DROPPED, tried / 2):
        raise RunFailed(f"{len(errors):,} of its {tried:,} documents fail, so none was dropped: {errors[0]}")


def _log(workspace: Workspace, layer: Filter[Any], shard: Shard, faults: dict[int, Fault]) -> None:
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


def _missing(layer: Filter[Any], live: Documents, segments: Path) -> Documents:
    covered = [read_table(path, ["row"])["row"].to_numpy() for path in _stored(segments)]
    return live.where(layer.wanted(live) & ~np.isin(live.rows, np.concatenate([np.empty(0, int), *covered])))


def _segments(workspace: Workspace, layer: Filter[Any], shard: Shard) -> Path:
    return workspace.store / layer.name / "measurements" / _measurement_key(layer, shard)


def _stored(segments: Path) -> list[Path]:
    return sorted(path for path in segments.glob("*") if path.suffix in (".parquet", ".arrow"))


def _crashed_file(layer: Filter[Any], shard: Shard) -> str:
    return f"{CRASHED}/{_with_measurement(layer, shard, []).measurements[layer.full_name].key}.json"


def _measurement_key(layer: Filter[Any], shard: Shard) -> str:
    inputs = [found.key for name in layer.reads if (found := shard.measurement_of(name))]
    text_key = shard.before(layer.ignores).text_key
    return key_of(layer.name, layer.version, layer.measurement_inputs, layer.models, text_key, inputs)


def _with_measurement(layer: Filter[Any], shard: Shard, segments: list[str]) -> Shard:
    key = key_of([_measurement_key(one_pass, shard) for one_pass in layer.passes()])
    known = shard.measurements[layer.full_name].segments if layer.full_name in shard.measurements else []
    measurement = Measurement(key, layer.schema.names, sorted({*known, *segments}))
    text_key = key if "text" in layer.schema.names else shard.text_key
    return replace(shard, text_key=text_key, measurements=shard.measurements | {layer.full_name: measurement})
