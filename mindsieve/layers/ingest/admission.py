"""Adds a run's input files to the ledger. New files and appended records become one new crawl drop.

A known file that has changed in any other way is refused, unless `--changed` says whether it is a correction or a new
delivery. So stored documents are never lost by accident.
"""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from enum import Enum
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, Literal

from mindsieve.config.errors import WrongCall
from mindsieve.config.ingest import SOURCE, IngestSettings
from mindsieve.io.hashing import digest_of
from mindsieve.io.locations import identity, is_url, look_at
from mindsieve.layers.ingest.growth import Growth, find_growth
from mindsieve.layers.ingest.inputs import Inputs, NamedFile
from mindsieve.layers.ingest.stored import StoredBundle
from mindsieve.text.formatting import counted, list_some
from mindsieve.workspace.folder import Workspace
from mindsieve.workspace.ledger import LEAST_SHARD_MB, Bundle, InputFile, Ledger

Changed = Literal["replace", "add"]

_USUAL_COMPRESSION = 3
_MOST_SHARD_MB = 96.0  # a worker then stays under 1.5 GB
_ENOUGH_SHARDS = 32  # beyond that they grow, since each costs Prefect a dozen tasks
_MOST_FILES = 8_000  # in a bundle; opening so many takes about as long as reading a shard
_COMPRESSED = (".gz", ".zst", ".zstd", ".bz2", ".xz", ".zip", ".tgz", ".parquet")


Outcome = Enum("Outcome", "SAME NEW GROWN COMPLETED REPLACED REREAD FORGOTTEN PARTLY REFUSED")


class Admission:
    def __init__(
        self,
        workspace: Workspace,
        ledger: Ledger,
        reader: Mapping[str, Any] | None = None,
        changed: Changed | None = None,
    ) -> None:
        """`reader` holds the reader settings given for these files, and `changed` is the value of `--changed`."""
        self.workspace, self.ledger, self.reader, self.changed = workspace, ledger, reader or {}, changed
        self.changes: list[str] = []  # for the start of the run
        self.notes: list[str] = []  # for its summary
        self._known = defaultdict[str, list[InputFile]](list)
        for file in (file for file in ledger.files() if not file.superseded):
            self._known[identity(file.path)].append(file)
        self._forgotten = {identity(path): file for path, file in ledger.forgotten.items()}
        self._readers = {
            _origin(file.path, file.name, file.source, file.reader): file.reader for file in ledger.files()
        }
        self._usual_reader = IngestSettings.unusual(ledger.recipe.get("ingest", {}))
        self._folders = {id(file): bundle.stored for bundle in ledger.bundles() for file in bundle.files}
        self._stored = lru_cache(maxsize=8)(partial(StoredBundle, workspace))

    def admit(self, inputs: Inputs, shard_mb: float | None = None) -> None:
        """Raises WrongCall for a changed file unless `changed` is set. The caller must then not save the ledger."""
        done, new = defaultdict[Outcome, list[str]](list), []
        for named in inputs.files:
            known = self._known.get(named.identity, [])
            fresh, outcome = self._admit_known(named, known) if known else self._admit_new(named)
            done[outcome].append(named.location)
            if self._set_readers([file for file in known if not file.superseded]):
                done[Outcome.REREAD].append(named.location)
            self._set_readers(fresh)
            new += [(named, file) for file in fresh]
        if refused := done[Outcome.REFUSED]:
            raise WrongCall(
                f"{list_some(refused)}: changed since it was read, and not just by records at its end. "
                "Nothing was added. Give `--changed replace` for a correction, which takes the stored documents' "
                "place, or `--changed add` for a new delivery under an old name, which leaves them."
            )
        if new:
            self.ledger.add(_bundles(new, shard_mb))
        self._describe(done, [file for _, file in new], inputs.unknown)

    def _set_readers(self, files: list[InputFile]) -> bool:
        """Applies the run's reader settings to the files, and returns whether any of them changed."""
        changed = False
        for file in files if self.reader else []:
            if (reader := IngestSettings.unusual({**file.reader, **self.reader})) != file.reader:
                if reader.get("max_archive_depth") != file.reader.get("max_archive_depth"):
                    file.erased = []  # positions move, and the takedown finds the records again
                file.reader, file.read_again, changed = reader, True, True
        return changed

    def _admit_new(self, named: NamedFile) -> tuple[list[InputFile], Outcome]:
        """For a file that is not in the ledger: the entries that it adds to the new crawl drop, and the outcome."""
        if (forgotten := self._forgotten.get(named.identity)) is None:
            origin = _origin(named.location, named.name, named.source, self.reader)
            return [_entry(named, self._readers.get(origin, self._usual_reader))], Outcome.NEW
        if not named.by_name and _begins_as_before(forgotten, named):
            return [], Outcome.FORGOTTEN
        if not named.by_name and not self.changed:  # it can still hold the forgotten records
            return [], Outcome.REFUSED
        return [_entry(named, self.ledger.forgotten.pop(forgotten.path).reader)], Outcome.NEW

    def _admit_known(self, named: NamedFile, entries: list[InputFile]) -> tuple[list[InputFile], Outcome]:
        """The same for a file that already has `entries` in the ledger."""
        entries.sort(key=lambda file: file.start)
        first, last = entries[0], entries[-1]
        if last.is_unchanged(named.stamp):
            for file in entries:
                file.stamp = named.stamp
            return [], Outcome.PARTLY if named.by_name and named.identity in self._forgotten else Outcome.SAME
        if last.digest and (growth := find_growth([(file, self._stored(self._folders[id(file)])) for file in entries])):
            return _grow(named, entries, last, growth)
        if self.changed == "replace" or first.digest is None:
            self.ledger.take_out([file for file in entries if file is not first])
            first.rewritten(named.stamp)
            first.start, first.erased = 0, []
            return [], Outcome.REPLACED
        if self.changed == "add":
            for file in entries:
                file.superseded = True
            return [_entry(named, first.reader)], Outcome.NEW
        return [], Outcome.REFUSED

    def _describe(self, done: dict[Outcome, list[str]], new: list[InputFile], unknown: list[str]) -> None:
        if new:
            self.changes.append(f"Adds crawl drop {self.ledger.last_number}, from {counted(len(new), 'file')}.")
        for reader in dict.fromkeys(tuple(file.reader.items()) for file in new if file.reader):
            own = [file.name for file in new if tuple(file.reader.items()) == reader]
            self.changes.append(f"Reads {list_some(own, 3)} with {_as_settings(dict(reader))}.")
        messages = {
            Outcome.GROWN: "Takes only the new records of {}.",
            Outcome.COMPLETED: "Reads {} again, which had been cut short.",
            Outcome.REPLACED: "Replaces the documents of {}.",
            Outcome.REREAD: "Reads {} again, with {reader}.",
        }
        for outcome, message in messages.items():
            if done[outcome]:
                self.changes.append(message.format(list_some(done[outcome], 3), reader=_as_settings(self.reader)))
        if unknown:
            self.notes.append(f"Not read, being of no known kind ({len(unknown):,}): {list_some(unknown)}.")
        if partly := done[Outcome.PARTLY]:
            self.notes.append(
                f"Partly forgotten: {list_some(partly)}. To have all of one, `forget` it and name it again."
            )
        if done[Outcome.FORGOTTEN]:
            self.notes.append(f"Forgotten, and left out until named one by one: {list_some(done[Outcome.FORGOTTEN])}.")


def notice_rewrites(unpublished: Sequence[InputFile]) -> None:
    """Marks the files of an unfinished run to be read again if they have changed. None is published yet."""
    for file in (file for file in unpublished if not file.grown_digest and not file.superseded):
        if (now := look_at(file.path)) and not file.is_unchanged(now.stamp):
            file.rewritten(now.stamp)
            file.erased = []


def _entry(named: NamedFile, reader: dict[str, Any]) -> InputFile:
    return InputFile(named.location, named.name, named.source, named.stamp, named.stamp, reader=reader)


def _origin(path: str, name: str, source: str, reader: Mapping[str, Any]) -> tuple[str, ...]:
    """Files with the same origin share reader settings. It is the named source, or else the input folder."""
    return (reader[SOURCE],) if SOURCE in reader else (path.removesuffix(name), source)


def _grow(
    named: NamedFile, entries: list[InputFile], last: InputFile, growth: Growth
) -> tuple[list[InputFile], Outcome]:
    fresh = []
    if growth.records > growth.known and not growth.was_cut_short:
        fresh = [replace(last, edition=named.stamp, digest=None, erased=[], start=growth.known, stop=None)]
        last.stop = growth.known if last.stop is None else last.stop
    for file in entries + fresh:
        file.stamp, file.grown_digest, file.grown_records = named.stamp, growth.digest, growth.records
    if growth.was_cut_short:
        last.rewritten(named.stamp)
        last.grown_digest = growth.digest  # only this content may take the stored records' place
    return fresh, Outcome.GROWN if fresh else Outcome.COMPLETED if growth.was_cut_short else Outcome.SAME


def _begins_as_before(file: InputFile, named: NamedFile) -> bool:
    """Compares bytes, because `gc` deletes a forgotten file's records. A stamp starts with the file's size."""
    size = int(file.stamp.partition("-")[0])
    has_grown = named.size > size > 0 and not is_url(file.path)
    return file.is_unchanged(named.stamp) or (has_grown and digest_of(Path(file.path), size) == file.newest_digest)


def _as_settings(reader: Mapping[str, Any]) -> str:
    settings = ((name if name == SOURCE else f"ingest.{name}", value) for name, value in reader.items())
    return ", ".join(f"{name}={json.dumps(value, ensure_ascii=False)}" for name, value in settings)


def _bundles(files: Sequence[tuple[NamedFile, InputFile]], shard_mb: float | None) -> list[Bundle]:
    total = sum(_unpacked_size(named) for named, _ in files)
    default_mb = min(max(total / 1e6 / _ENOUGH_SHARDS, LEAST_SHARD_MB), _MOST_SHARD_MB)
    bundles = [Bundle(each) for each in _group_files(files, (default_mb if shard_mb is None else shard_mb) * 1e6)]
    for bundle in bundles:
        # Pages shrink to a few percent, after which a small shard's tasks would cost more than its text.
        bundle.shard_mb = _MOST_SHARD_MB if bundle.page_files() == len(bundle.files) else default_mb
    return bundles


def _unpacked_size(file: NamedFile) -> int:
    return file.size * (_USUAL_COMPRESSION if file.location.lower().endswith(_COMPRESSED) else 1)


def _group_files(files: Sequence[tuple[NamedFile, InputFile]], shard_bytes: float) -> Iterator[list[InputFile]]:
    """Groups consecutive files, so that each group comes as close as it can to the size of a shard."""
    bundle: list[InputFile] = []
    total = 0
    for named, file in files:
        size = _unpacked_size(named)
        if bundle and (total + size / 2 > shard_bytes or len(bundle) == _MOST_FILES):
            yield bundle
            bundle, total = [], 0
        bundle.append(file)
        total += size
    yield bundle
