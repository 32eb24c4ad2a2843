"""Enters a call's files in the ledger: new ones as one crawl drop, rewritten ones in their old place."""

from collections.abc import Iterator, Sequence

from mindsieve.ingest.inputs import Inputs, NamedFile
from mindsieve.locations import identity, look_at
from mindsieve.workspace.ledger import LEAST_SHARD_MB, Bundle, InputFile, Ledger

_USUAL_COMPRESSION = 3
_MOST_SHARD_MB = 96.0  # a worker then stays under 1.5 GB
_ENOUGH_SHARDS = 32  # beyond that they grow, since each costs Prefect a dozen tasks
_MOST_FILES = 8_000  # in a bundle; opening so many takes about as long as reading a shard
_COMPRESSED = (".gz", ".zst", ".zstd", ".bz2", ".xz", ".zip", ".tgz", ".parquet")


def admit(ledger: Ledger, inputs: Inputs, shard_mb: float | None, rewrites: bool = True) -> list[str]:
    """Returns notes for the summary. Without `rewrites`, a known name with other content is a new file."""
    known = {identity(file.path): file for file in ledger.files() if not file.superseded}
    forgotten = {identity(path): file for path, file in ledger.forgotten.items()}
    new, still_forgotten = [], []
    for named in inputs.files:
        if file := known.get(named.identity):
            if file.is_unchanged(named.stamp):
                continue
            if rewrites or file.digest is None:
                file.rewritten(named.stamp)
                continue
            file.superseded = True
        elif file := forgotten.get(named.identity):
            if not named.by_name and file.is_unchanged(named.stamp):
                still_forgotten.append(named.location)
                continue
            del ledger.forgotten[file.path]
        new.append(named)
    if new:
        ledger.add(_bundles(new, shard_mb))

    notes = []
    if inputs.unknown:
        notes.append(f"Not read, being of no known kind ({len(inputs.unknown):,}): {list_some(inputs.unknown)}.")
    if still_forgotten:
        notes.append(f"Forgotten, and left out until named one by one: {list_some(still_forgotten)}.")
    return notes


def notice_rewrites(ledger: Ledger, locations: Sequence[str]) -> None:
    """Has those of the files that are still there, with other content, read again."""
    named = set(locations)
    for file in ledger.files():
        if (
            file.path in named
            and not file.superseded
            and (now := look_at(file.path))
            and not file.is_unchanged(now.stamp)
        ):
            file.rewritten(now.stamp)


def list_some(things: Sequence[object], most: int = 10) -> str:
    more = f" and {len(things) - most:,} more" if len(things) > most else ""
    return ", ".join(map(str, things[:most])) + more


def _bundles(files: Sequence[NamedFile], shard_mb: float | None) -> list[Bundle]:
    suited_mb = min(max(sum(map(_unpacked_size, files)) / 1e6 / _ENOUGH_SHARDS, LEAST_SHARD_MB), _MOST_SHARD_MB)
    bundles = [Bundle(each) for each in _neighbours(files, (suited_mb if shard_mb is None else shard_mb) * 1e6)]
    for bundle in bundles:
        # Pages shrink to a few percent, after which a small shard's tasks would cost more than its text.
        bundle.shard_mb = _MOST_SHARD_MB if bundle.page_files() == len(bundle.files) else suited_mb
    return bundles


def _unpacked_size(file: NamedFile) -> int:
    return file.size * (_USUAL_COMPRESSION if file.location.lower().endswith(_COMPRESSED) else 1)


def _neighbours(files: Sequence[NamedFile], shard_bytes: float) -> Iterator[list[InputFile]]:
    """Each time as many as come closest to filling a shard."""
    bundle: list[InputFile] = []
    total = 0
    for file in files:
        size = _unpacked_size(file)
        if bundle and (total + size / 2 > shard_bytes or len(bundle) == _MOST_FILES):
            yield bundle
            bundle, total = [], 0
        bundle.append(InputFile(file.location, file.name, file.source, file.stamp, file.stamp))
        total += size
    yield bundle
