"""Makes sure that every crawl drop in the ledger is stored as shards."""

from itertools import count

from mindsieve.config.ingest import IngestSettings
from mindsieve.ingest.bundle import RECORDS, bundle_job
from mindsieve.runner import Runner
from mindsieve.workspace.jobs import Receipt
from mindsieve.workspace.ledger import Ledger
from mindsieve.workspace.shard import Shard
from mindsieve.workspace.verdicts import Decision


def ingest(runner: Runner, ledger: Ledger, settings: IngestSettings) -> list[list[Shard]]:
    """The shards of each crawl drop, less those of a bundle that failed."""
    ledger.save(runner.workspace)
    jobs = [
        bundle_job(bundle, settings, f"{crawl_drop.number}.bundle-{index}")
        for crawl_drop in ledger.crawl_drops
        for index, bundle in enumerate(crawl_drop.bundles)
    ]
    receipts, numbers = iter(runner.attempt(jobs)), count()
    crawl_drops = []
    for crawl_drop in ledger.crawl_drops:
        shards: list[Shard] = []
        for bundle in crawl_drop.bundles:
            if (receipt := next(receipts)) is None:
                continue
            bundle.stored = receipt.folder
            for file in bundle.files:
                file.digest = receipt.facts["files"][file.path]["digest"]
            for damage in receipt.facts["damage"]:
                runner.note(f"{damage}. Its sound records were read.")
            for index in range(len(receipt.facts["shards"])):
                shards.append(_shard(receipt, index, f"{crawl_drop.number}.{len(shards):04d}", next(numbers)))
        crawl_drops.append(shards)
    ledger.save(runner.workspace)
    return crawl_drops


def _shard(receipt: Receipt, index: int, name: str, number: int) -> Shard:
    folder, facts = f"{receipt.folder}/{index}", receipt.facts["shards"][index]
    unjudged = Shard(name, number, facts["rows"], f"{folder}/{RECORDS}", folder, [], "", 0, [], {})
    return Decision(**facts["decision"]).apply(unjudged, folder)
