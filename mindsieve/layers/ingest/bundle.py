"""The ingest job: it reads a bundle of files into shards, and holds about three shards in memory."""

from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from itertools import groupby
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mindsieve.io.hashing import key_of
from mindsieve.io.locations import look_at, printable
from mindsieve.io.readers.record import DAMAGED_FILE, EXPANSION_LIMIT, Record, Records
from mindsieve.layer import Hit
from mindsieve.layers.ingest.raw_file import RECORD_BYTES, RawFile, reader_key, to_tables
from mindsieve.layers.ingest.stored import RECORDS, BundleResult, StoredBundle, StoredInput, StoredShard
from mindsieve.text.formatting import list_some
from mindsieve.workspace.columns import write_table
from mindsieve.workspace.decisions import write_decision
from mindsieve.workspace.folder import Workspace
from mindsieve.workspace.jobs import Job, are_whole
from mindsieve.workspace.ledger import Bundle, InputFile
from mindsieve.workspace.shard import add_counts
from mindsieve.workspace.takedowns import ERASED, REMOVED

_NOTES = {
    DAMAGED_FILE: "{} is damaged: {}. Its sound records were read.",
    EXPANSION_LIMIT: "{} was not read to its end: {}.",
    "no_text": "{} has records without text, such as {}.",
}


class BundleJob(Job[BundleResult]):
    def result(self, workspace: Workspace) -> BundleResult | None:
        result = BundleResult.load(workspace, self.folder)
        return result if result and are_whole(workspace, result.files) else None


def bundle_job(bundle: Bundle, shard_mb: float | None, part: str) -> BundleJob:
    files = [(file.path, file.name, file.source, file.edition) for file in bundle.files]
    shard_mb, usual = shard_mb or bundle.shard_mb, bundle.files[0].reader
    unusual = [
        (place, file.reader, file.start, file.erased)
        for place, file in enumerate(bundle.files)
        if file.reader != usual or file.start or file.erased
    ]
    key = key_of("ingest", reader_key(usual), shard_mb, files, *unusual)
    return BundleJob("ingest", "", part, key, partial(_read_bundle, bundle, shard_mb))


def _read_bundle(bundle: Bundle, shard_mb: float, workspace: Workspace, folder: Path) -> BundleResult:
    inputs: dict[str, StoredInput] = {}
    with_text: set[str] = set()
    written: list[Future[tuple[StoredShard, dict[str, str]]]] = []
    earlier = StoredBundle(workspace, bundle.stored)
    tables = (_erased(table, bundle.files) for table in _tables(bundle, earlier, inputs))
    # One task reads a file, however large. Compressing is half of that work, and can use a core that would idle.
    with ThreadPoolExecutor(1) as writer:
        for number, table in enumerate(_cut_evenly(tables, shard_mb * 1e6)):
            if written:
                written[-1].result()
            written.append(writer.submit(_write_shard, table, folder / str(number)))
            has_text = pc.or_(pc.greater(pc.binary_length(table["text"]), 0), table["pdf"].is_valid())
            with_text.update(table["file"].filter(has_text).unique().to_pylist())
    shards = [each.result()[0] for each in written]
    earlier.check_same_rows(folder.name, [shard.rows for shard in shards])
    problems = dict(problem for each in reversed(written) for problem in each.result()[1].items())
    entered = sum(shard.rows for shard in shards)
    hits_by_rule = add_counts(*(shard.decision.hits for shard in shards))
    return BundleResult(
        entered=entered,
        left=entered - sum(hits_by_rule.values()),
        hits=hits_by_rule,
        measured=entered,
        shards=shards,
        inputs=inputs,
        notes=sorted(problems.values()),
        without_text=[file.path for file in bundle.files if printable(file.path) not in with_text],
    )


def _write_shard(table: pa.Table, place: Path) -> tuple[StoredShard, dict[str, str]]:
    """Also returns the shard's warnings, by file and fault."""
    place.mkdir()
    write_table(table, place / RECORDS)
    faults = table["fault"]
    hits = [Hit(fault, faults.to_numpy() == fault) for fault in pc.unique(faults.drop_null()).to_pylist()]
    decision = write_decision(place, "ingest", np.arange(len(table)), hits)
    return StoredShard(len(table), decision), dict(_problems(table)) if hits else {}


def _problems(table: pa.Table) -> Iterator[tuple[str, str]]:
    """Warnings about files that were not read to their end, or whose records lack the text field."""
    faulty = table.select(["file", "fault", "detail"]).filter(pc.is_in(table["fault"], pa.array(list(_NOTES))))
    firsts = faulty.group_by(["file", "fault"], use_threads=False).aggregate([("detail", "first")])
    for found in firsts.to_pylist():
        yield found["file"] + found["fault"], _NOTES[found["fault"]].format(found["file"], found["detail_first"])


def _tables(bundle: Bundle, earlier: StoredBundle, inputs: dict[str, StoredInput]) -> Iterator[pa.Table]:
    """The files' records. They are copied from the bundle's last result where possible, so raw files may be gone.

    It records in `inputs` what was read of each file.
    """

    def read(file: InputFile) -> Iterator[tuple[InputFile, Record | Records]]:
        before, reader = earlier.inputs.get(file.path), reader_key(file.reader)
        if before and before.edition == file.edition and before.reader != reader and not file.read_again:
            raise OSError(f"{file.path} was read with settings that the workspace does not have; name it with them")
        raw = RawFile(file, earlier.workspace.store / "tmp")
        yield from ((file, record) for record in raw.records(file.start, file.stop))
        if file.newest_digest not in (None, raw.digest):
            raise OSError(f"{file.path} has changed since it was added; put it back, or name it with --changed replace")
        end = raw.count if file.stop is None else min(raw.count, file.stop)
        inputs[file.path] = StoredInput(file.edition, reader, file.digest or raw.digest, end - file.start)

    copied = {file.path for file in bundle.files if earlier.holds(file) and not file.read_again}
    _require([file for file in bundle.files if file.path not in copied])
    for is_stored, neighbours in groupby(bundle.files, lambda file: file.path in copied):
        if is_stored:
            paths = [file.path for file in neighbours]
            inputs |= {path: earlier.inputs[path] for path in paths}
            yield from earlier.tables(paths)
        else:
            yield from to_tables(found for file in neighbours for found in read(file))


def _require(files: list[InputFile]) -> None:
    if gone := [file for file in files if file.superseded or look_at(file.path) is None]:
        what = "its stored records are damaged or lost" if gone[0].digest else "was not read"
        others = f" The same holds for {list_some([file.path for file in gone[1:]])}." if gone[1:] else ""
        raise FileNotFoundError(f"{gone[0].path} is gone and {what}; put it back, or `mindsieve forget` it.{others}")


def _erased(table: pa.Table, files: list[InputFile]) -> pa.Table:
    """Blanks the records that a takedown erased. They keep their position, id, source and URL, for `why`."""
    for file in (file for file in files if file.erased):
        gone = pc.and_(
            pc.equal(table["file"], printable(file.path)), pc.is_in(table["position"], pa.array(file.erased))
        )
        blank = {"text": "", "pdf": None, "fields": None, "is_page": False, "fault": REMOVED, "detail": ERASED}
        for name, value in blank.items() if pc.any(gone).as_py() else ():
            values = pc.if_else(gone, pa.scalar(value, table[name].type), table[name])
            table = table.set_column(table.column_names.index(name), name, values)
    return table


def _cut_evenly(tables: Iterable[pa.Table], shard_bytes: float) -> Iterator[pa.Table]:
    """Cuts a shard off only once half a shard more has arrived, so that the last shard is not tiny."""
    held, sizes, total = [], [], 0
    for table in tables:
        text, pdf, fields = [
            pc.binary_length(table[name]).fill_null(0).to_numpy() for name in ("text", "pdf", "fields")
        ]
        held.append(table)
        sizes.append(text + pdf + fields + RECORD_BYTES)
        total += sizes[-1].sum()
        while total > 1.5 * shard_bytes:
            whole, all_sizes = pa.concat_tables(held), np.concatenate(sizes)
            rows = int(all_sizes.cumsum().searchsorted(shard_bytes)) + 1
            yield whole.slice(0, rows)
            held, sizes, total = [whole.slice(rows)], [all_sizes[rows:]], all_sizes[rows:].sum()
    if total:
        yield pa.concat_tables(held)
