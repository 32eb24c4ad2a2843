"""Enters a call's files in the ledger: new ones as one crawl drop, rewritten ones in their old place."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from mindsieve.ingest.inputs import Inputs
from mindsieve.workspace.ledger import Bundle, InputFile, Ledger, stamp_of

_USUAL_COMPRESSION = 3
_PLAIN_SUFFIXES = (".jsonl", ".ndjson", ".json", ".warc", ".wet")


def admit(ledger: Ledger, inputs: Inputs, shard_bytes: int) -> list[str]:
    """Returns notes for the summary."""
    known = {Path(file.path).resolve(): file for file in ledger.files()}
    forgotten = {Path(path).resolve(): file for path, file in ledger.forgotten.items()}
    new, still_forgotten = [], []
    for named in inputs.files:
        real, stamp = named.path.resolve(), stamp_of(named.path)
        if file := known.get(real):
            if not file.is_unchanged():
                file.stamp, file.edition, file.digest = stamp, stamp, None
            continue
        if file := forgotten.get(real):
            if not named.by_name and file.is_unchanged():
                still_forgotten.append(named.path)
                continue
            del ledger.forgotten[file.path]
        new.append(InputFile(str(named.path), named.source, stamp, stamp))
    if new:
        ledger.add(list(_bundles(new, shard_bytes)))

    notes = []
    if inputs.unknown:
        notes.append(f"Not read, being of no known kind: {list_some(inputs.unknown)}.")
    if still_forgotten:
        notes.append(f"Forgotten, and left out until named one by one: {list_some(still_forgotten)}.")
    return notes


def list_some(things: Sequence[object], most: int = 10) -> str:
    more = f" and {len(things) - most:,} more" if len(things) > most else ""
    return ", ".join(map(str, things[:most])) + more


def _bundles(files: Iterable[InputFile], shard_bytes: int) -> Iterator[Bundle]:
    """Neighbouring files, as many as come closest to filling a shard."""
    bundle: list[InputFile] = []
    total = 0
    for file in files:
        path = Path(file.path)
        size = path.stat().st_size * (1 if path.suffix.lower() in _PLAIN_SUFFIXES else _USUAL_COMPRESSION)
        if bundle and total + size / 2 > shard_bytes:
            yield Bundle(bundle)
            bundle, total = [], 0
        bundle.append(file)
        total += size
    yield Bundle(bundle)
