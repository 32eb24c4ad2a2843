"""The `ingest` layer: stores the files of each crawl drop as shards, and refuses input in which it finds no text."""

from collections.abc import Sequence

from mindsieve.config.errors import WrongCall
from mindsieve.config.ingest import IngestSettings
from mindsieve.engine.runner import Runner
from mindsieve.layer import Layer
from mindsieve.layers.ingest.bundle import bundle_job
from mindsieve.layers.ingest.stored import RECORDS, BundleResult, StoredBundle
from mindsieve.text.formatting import list_some
from mindsieve.workspace.columns import read_table
from mindsieve.workspace.folder import Workspace
from mindsieve.workspace.ledger import CrawlDrop, Ledger
from mindsieve.workspace.shard import Shard

_MOST_NOTES = 20


class Ingest(Layer[IngestSettings]):
    name = "ingest"

    def read(self, runner: Runner, crawl_drops: Sequence[CrawlDrop]) -> list[list[Shard]]:
        """Returns the shards of each crawl drop, and records in its ledger entries where they are stored.

        Each bundle of files is one job. A bundle that is already stored costs no task, and one whose job fails has
        no shards.
        """
        jobs = {
            id(bundle): bundle_job(bundle, self.settings.shard_mb, f"{crawl_drop.name}/bundle-{index}")
            for crawl_drop in crawl_drops
            for index, bundle in enumerate(crawl_drop.bundles)
        }
        results = {bundle: job.result(runner.workspace) for bundle, job in jobs.items()}
        due = [bundle for bundle, result in results.items() if result is None]
        runner.attempt([jobs[bundle] for bundle in due])
        results |= {bundle: jobs[bundle].result(runner.workspace) for bundle in due}

        found: list[list[Shard]] = []
        number, notes = 0, []
        for crawl_drop in crawl_drops:
            found.append(shards := list[Shard]())
            for bundle in crawl_drop.bundles:
                if (result := results[id(bundle)]) is None:
                    continue
                if bundle.stored != result.folder or crawl_drop is crawl_drops[-1]:  # a rerun repeats the warnings
                    notes += result.notes
                bundle.stored = result.folder
                for file in bundle.files:
                    file.digest, file.read_again = result.inputs[file.path].digest, False
                for index in range(len(result.shards)):
                    shards.append(_shard(result, index, f"{crawl_drop.name}/shard-{len(shards):04d}", number))
                    number += 1
        if len(notes) > _MOST_NOTES:
            notes[_MOST_NOTES:] = [f"{len(notes) - _MOST_NOTES:,} more files have faults: see `docs --reason ingest`."]
        for note in notes:
            runner.note(note)
        return found


def refuse_without_text(workspace: Workspace, published: Ledger, ledger: Ledger, shards: list[list[Shard]]) -> None:
    """Raises WrongCall if a new crawl drop has no text, or if new reader settings leave a known file without any."""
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


def _shard(result: BundleResult, index: int, name: str, number: int) -> Shard:
    folder, stored = f"{result.folder}/{index}", result.shards[index]
    undecided = Shard(name, number, stored.rows, f"{folder}/{RECORDS}", folder, [], "", 0, [], {})
    return stored.decision.apply(undecided, folder)
