"""Makes sure that a crawl drop is stored as shards."""

from mindsieve.config.ingest import IngestSettings
from mindsieve.ingest.bundle import RECORDS, bundle_job
from mindsieve.runner import Runner
from mindsieve.workspace.jobs import Job, Receipt, read_receipt
from mindsieve.workspace.ledger import CrawlDrop
from mindsieve.workspace.shard import Shard
from mindsieve.workspace.verdicts import Decision

_MOST_NOTES = 20


def ingest_jobs(crawl_drop: CrawlDrop, settings: IngestSettings) -> list[Job]:
    bundles = enumerate(crawl_drop.bundles)
    return [bundle_job(bundle, settings, f"{crawl_drop.name}/bundle-{index}") for index, bundle in bundles]


def ingest(runner: Runner, crawl_drop: CrawlDrop, settings: IngestSettings, first_number: int) -> list[Shard]:
    """The shards, less those of a bundle that failed. It enters in `crawl_drop` what was read."""
    shards: list[Shard] = []
    for bundle, receipt in zip(crawl_drop.bundles, runner.attempt(ingest_jobs(crawl_drop, settings)), strict=True):
        if receipt is None:
            continue
        bundle.stored = receipt.folder
        for file in bundle.files:
            file.digest = receipt.facts["files"][file.path]["digest"]
        for index in range(len(receipt.facts["shards"])):
            name = f"{crawl_drop.name}/shard-{len(shards):04d}"
            shards.append(_shard(receipt, index, name, first_number + len(shards)))
    note_faults(runner, crawl_drop)
    return shards


def note_faults(runner: Runner, crawl_drop: CrawlDrop) -> None:
    receipts = [read_receipt(runner.workspace, bundle.stored) for bundle in crawl_drop.bundles if bundle.stored]
    notes = [note for receipt in receipts if receipt for note in receipt.facts["notes"]]
    if len(notes) > _MOST_NOTES:
        notes[_MOST_NOTES:] = [f"{len(notes) - _MOST_NOTES:,} more files have faults: see `docs --reason ingest`."]
    for note in notes:
        runner.note(note)


def _shard(receipt: Receipt, index: int, name: str, number: int) -> Shard:
    folder, facts = f"{receipt.folder}/{index}", receipt.facts["shards"][index]
    unjudged = Shard(name, number, facts["rows"], f"{folder}/{RECORDS}", folder, [], "", 0, [], {})
    return Decision(**facts["decision"]).apply(unjudged, folder)
