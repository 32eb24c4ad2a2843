"""Makes sure that crawl drops are stored as shards, and refuses input in which no text was found."""

from collections.abc import Sequence

from mindsieve.config.errors import WrongCall
from mindsieve.engine.runner import Runner
from mindsieve.layers.ingest.bundle import bundle_job
from mindsieve.layers.ingest.stored import RECORDS, StoredBundle
from mindsieve.text.listing import list_some
from mindsieve.workspace.columns import read_table
from mindsieve.workspace.decisions import Decision
from mindsieve.workspace.folder import Workspace
from mindsieve.workspace.jobs import JobResult
from mindsieve.workspace.ledger import CrawlDrop, Ledger
from mindsieve.workspace.shard import Shard

_MOST_NOTES = 20


def ingest(runner: Runner, crawl_drops: Sequence[CrawlDrop], shard_mb: float | None) -> list[list[Shard]]:
    """Each one's shards, less those of a bundle that failed. It enters in the crawl drops what was read.

    A bundle that is stored already costs no task.
    """
    jobs = {
        id(bundle): bundle_job(bundle, shard_mb, f"{crawl_drop.name}/bundle-{index}")
        for crawl_drop in crawl_drops
        for index, bundle in enumerate(crawl_drop.bundles)
    }
    results = {place: job.result(runner.workspace) for place, job in jobs.items()}
    due = [place for place, result in results.items() if result is None]
    results |= zip(due, runner.attempt([jobs[place] for place in due]), strict=True)

    found: list[list[Shard]] = []
    number, notes = 0, []
    for crawl_drop in crawl_drops:
        found.append(shards := list[Shard]())
        for bundle in crawl_drop.bundles:
            if (result := results[id(bundle)]) is None:
                continue
            if bundle.stored != result.folder or crawl_drop is crawl_drops[-1]:  # a rerun still says what was wrong
                notes += result.facts["notes"]
            bundle.stored = result.folder
            for file in bundle.files:
                file.digest, file.read_again = result.facts["files"][file.path]["digest"], False
            for index in range(len(result.facts["shards"])):
                shards.append(_shard(result, index, f"{crawl_drop.name}/shard-{len(shards):04d}", number))
                number += 1
    if len(notes) > _MOST_NOTES:
        notes[_MOST_NOTES:] = [f"{len(notes) - _MOST_NOTES:,} more files have faults: see `docs --reason ingest`."]
    for note in notes:
        runner.note(note)
    return found


def refuse_without_text(workspace: Workspace, published: Ledger, ledger: Ledger, shards: list[list[Shard]]) -> None:
    """A new crawl drop must have some text, and other reader settings must not cost a known file all of its own."""
    before = {(file.path, file.edition): (file, bundle) for bundle in published.bundles() for file in bundle.files}
    folders = {bundle.stored for bundle in published.bundles()}
    for crawl_drop, own in zip(ledger.crawl_drops, shards, strict=True):
        changed = [bundle for bundle in crawl_drop.bundles if bundle.stored not in folders]
        without = {path for bundle in changed for path in StoredBundle(workspace, bundle.stored).without_text}
        files = [file for file in crawl_drop.files() if file.path in without and not file.erased]
        if crawl_drop.number > published.last_number and len(files) == len(list(crawl_drop.files())):
            names = list_some([file.path for file in files], 3)
            raise WrongCall(f"no record of {names} has text{_first_fault(workspace, own)}. Nothing was added.")
        for file in files:
            old, bundle = before.get((file.path, file.edition), (file, None))
            is_reread = bundle and old.reader != file.reader
            if bundle and is_reread and file.path not in StoredBundle(workspace, bundle.stored).without_text:
                raise WrongCall(
                    f"with these reader settings, no record of {file.path} has text any more, so nothing was changed. "
                    "They hold for every file that a run names: name only the files that they are meant for."
                )


def _first_fault(workspace: Workspace, shards: list[Shard]) -> str:
    details = read_table(workspace.store / shards[0].records, ["detail"])["detail"].drop_null() if shards else []
    return f" ({details[0].as_py()})" if len(details) else ""


def _shard(result: JobResult, index: int, name: str, number: int) -> Shard:
    folder, facts = f"{result.folder}/{index}", result.facts["shards"][index]
    unjudged = Shard(name, number, facts["rows"], f"{folder}/{RECORDS}", folder, [], "", 0, [], {})
    return Decision(**facts["decision"]).apply(unjudged, folder)
