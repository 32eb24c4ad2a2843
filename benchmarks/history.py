"""Times one crawl drop after a short and after a long history, against a running server.

The first crawl drop is real, and the timed ones copy some of its documents. The rest of the history is forged, but goes
through the ledger, checkpoints, index merges and part numbering: its shards are hard links to the real shard's files,
its index keys are random, and its part files are empty. A timed run that compacts or merges does so in earnest.
20 million documents need 5 GB of disk. Run it from the repository's root: python -m benchmarks.history
With a small --shard-documents it shows what the flow's own bookkeeping costs as shards grow to thousands.
"""

import argparse
import json
import math
import os
import re
import shutil
import statistics
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import psutil

import mindsieve
from benchmarks.staging import command, copies, originals, stage
from mindsieve.engine.history import _merge, how_many_stay, write_index
from mindsieve.engine.stream import Stream
from mindsieve.io.hashing import key_of
from mindsieve.layers.dedup.duplicates import index_kept
from mindsieve.layers.export.parts import PartResult
from mindsieve.layers.ingest.bundle import bundle_job
from mindsieve.layers.ingest.layer import Ingest
from mindsieve.layers.ingest.stored import BundleResult
from mindsieve.pipeline import Phase
from mindsieve.workspace.checkpoints import CHECKPOINTS, Checkpoints
from mindsieve.workspace.checksums import SUFFIX, checksums_of
from mindsieve.workspace.folder import RESULT_FILE, Workspace
from mindsieve.workspace.jobs import Job, JobResult
from mindsieve.workspace.ledger import Bundle, CrawlDrop, InputFile
from mindsieve.workspace.shard import ROW_BITS, Shard
from mindsieve.workspace.sorted_keys import SPARE, KeyRange, read_sorted, write_sorted
from mindsieve.workspace.state import Dataset
from mindsieve.workspace.versions import read_manifest
from tests.support.inputs import write_jsonl

PLANTED = 500
SETTINGS = {"ppl.sample_mb": 1, "export.sample_mb": 1}  # or a small first shard's models would be replaced later
PART_FILES = ("mindrecord/{}.mindrecord", "mindrecord/{}.mindrecord.db", "index/{}.parquet")
PART_FILES += ("megatron/{}.bin", "megatron/{}.idx")


class Forger:
    """A runner that adds forged crawl drops to a workspace that has one real shard."""

    def __init__(self, workspace: Workspace, crawl_drops: int, shards_each: int) -> None:
        self.workspace, self.checkpoints = workspace, Checkpoints(workspace)
        dataset, self.shards_each = Dataset.load(workspace), shards_each
        (self.real,) = dataset.shards
        behind = [workspace.read_json(f"{CHECKPOINTS}/{key}.json") for key in dataset.checkpoints]
        self.files = {
            name: size for each in behind if "shards" in each["value"] for name, size in each["files"].items()
        }
        self.files |= {f"{name}{SUFFIX}": 0 for name in self.files if checksums_of(workspace.store / name).exists()}
        self.records = BundleResult.load(workspace, self.real.records.rsplit("/", 2)[0])
        self.statistics: dict[str, JobResult] = {}  # by step
        (workspace.store / "no-keys").mkdir()
        write_sorted(workspace.store / "no-keys", np.empty(0, np.uint64), np.empty(0, np.int32))
        # Only the indexes that no later merge replaces are ever searched, so only they get keys.
        shards, self.last_indexes = [1], [1]
        for number in range(2, crawl_drops + 2):
            stay = how_many_stay([*shards, shards_each])
            shards[stay:], self.last_indexes[stay:] = [sum(shards[stay:]) + shards_each], [number]
        self.shards_in_index = {
            f"drop-{number}": count for number, count in zip(self.last_indexes, shards, strict=True)
        }

    def store_records(self, bundle: Bundle, shard_mb: float | None) -> None:
        """Makes it look read, with the real shard's records."""
        (file,), (read,) = bundle.files, self.records.inputs.values()
        folder = self.workspace.store / (job := bundle_job(bundle, shard_mb, "")).folder
        shutil.copytree(self.workspace.store / self.records.folder / "0", folder / "0", copy_function=os.link)
        files = {name.replace(self.records.folder, job.folder): size for name, size in self.records.files.items()}
        inputs = {file.path: replace(read, edition=file.edition)}
        result = replace(self.records, inputs=inputs, files=files, folder=job.folder)
        (folder / RESULT_FILE).write_bytes(result.to_json())

    def clean(self, run: Any, stream: Stream) -> None:
        stream.shards = [self._clone(shard) for shard in stream.shards]

    def select(self, run: Any, stream: Stream, crawl_drop: CrawlDrop) -> None:
        dedup, shards = run.pipeline[Phase.DEDUP], stream.shards
        self.bands = {layer.name: layer.signer.bands for layer in dedup}
        stream.shards = [replace(shard, sorted_keys=dict.fromkeys(self.bands, "no-keys")) for shard in shards]
        index_kept(stream, dedup)
        stream.shards = shards

    def _clone(self, read: Shard) -> Shard:
        own = read.records.split("/")[2]
        rekey = partial(re.sub, "[0-9a-f]{32}", lambda at: own if at[0] in self.real.records else key_of(at[0], own))
        for file, size in self.files.items():
            (link := self.workspace.store / rekey(file)).parent.mkdir(parents=True, exist_ok=True)
            link.hardlink_to(self.workspace.store / file)
            self.checkpoints.files |= {} if file.endswith(SUFFIX) else {rekey(file): size}
        clone = Shard.from_json(json.loads(rekey(json.dumps(asdict(self.real)))))
        return replace(clone, name=read.name, number=read.number)

    def run(self, jobs: Sequence[Job]) -> list[JobResult]:
        results, by_layer = [], Counter(job.layer for job in jobs)
        for job in jobs:
            if job.layer == "report" and job.step in self.statistics:  # clones are alike
                results.append(self.statistics[job.step])
                continue
            crawl_drop, _, name = job.part.partition("/")
            if job.step == "write":
                job = replace(job, work=partial(_empty_part, name))
            elif job.step == "index" and crawl_drop in self.shards_in_index:
                shards = self.shards_in_index[crawl_drop] if job.work.func is _merge else self.shards_each
                keys = shards * self.real.live_count * self.bands[job.layer] // by_layer[job.layer]
                job = replace(
                    job, work=partial(_filled_index, job.work, job.work.args[-1], keys, SPARE * (job.layer == "near"))
                )
            job.execute(self.workspace)
            results.append(job.result(self.workspace))
            self.checkpoints.files |= results[-1].files
            if job.layer == "report":
                self.statistics[job.step] = results[-1]
        return results

    attempt = run

    def apply(self, layers: object, shards: Sequence[Shard], step: str = "") -> list[Shard]:
        return list(shards)  # clones are tokenised already

    def mark(self, *_: object) -> None:
        """Nobody asks for the status of a forged run, or for its notes."""

    note = mark


def _empty_part(name: str, workspace: Workspace, folder: Path) -> PartResult:
    names = [pattern.format(name) for pattern in PART_FILES]
    for each in names:
        (folder / each).parent.mkdir(exist_ok=True)
        (folder / each).touch()
    return PartResult(0, 0, sha256=dict.fromkeys(names, "0" * 64))


def _filled_index(
    work: Callable[[Workspace, Path], JobResult],
    part: KeyRange,
    count: int,
    spare: int,
    workspace: Workspace,
    folder: Path,
) -> JobResult:
    result = work(workspace, folder)
    keys, references = map(np.array, read_sorted(folder))
    chance = np.random.default_rng(int(folder.name, 16))
    random = np.sort(chance.integers(part.first, part.last, max(0, count - len(keys)), np.uint64)) & ~np.uint64(spare)
    write_index(folder, np.append(keys, random), np.append(references, np.full(len(random), 1 << ROW_BITS)))
    return result


def forge_history(out: Path, documents: int, shards_each: int, rows: int) -> Dataset:
    # Only now, since Prefect reads its settings at import.
    from mindsieve.flows.crawl_drop_order import curate_in_order
    from mindsieve.flows.publishing import publish_dataset
    from mindsieve.tasks.call import Call
    from mindsieve.tasks.run import open_run

    with open_run(Call(str(out), settings=SETTINGS)) as run:
        count = math.ceil((documents - rows) / (shards_each * rows))
        for number in range(count):
            paths = [f"/archive/{number}/{at}.jsonl" for at in range(shards_each)]
            run.ledger.add([Bundle([InputFile(path, path, "forged", "0", "0", key_of(path))]) for path in paths])
        forger, pipeline = Forger(run.workspace, count, shards_each), run.pipeline
        for bundle in list(run.ledger.bundles())[1:]:
            forger.store_records(bundle, pipeline.recipe.ingest.shard_mb)
        read = Ingest.from_recipe(pipeline.recipe).read(forger, run.ledger.crawl_drops)
        crawl_drops = curate_in_order(run, forger, read, forger.clean, forger.select)
        tokenized = pipeline.export.tokenize(forger, crawl_drops)
        exported = pipeline.export.write(forger, tokenized, pipeline.mix.sample(forger, tokenized, False), False)
        return publish_dataset(forger, pipeline, run.ledger, run.takedowns, exported)


@dataclass(frozen=True)
class Cost:
    wall: float
    cpu: float
    megabytes_read: float  # from the disk
    megabytes_held: float  # at most, by the flow's process
    parts_rewritten: int


def bookkeeping(out: Path) -> str:
    patterns = ("store/dataset.json", "store/checkpoints/*", "store/ledger.json", "latest/manifest.json")
    return ", ".join(f"{each} {sum(path.stat().st_size for path in out.glob(each)) / 1e6:.1f} MB" for each in patterns)


def set_page_cache(out: Path, warm: bool) -> None:
    os.sync()
    for path in {path.stat().st_ino: path for path in out.rglob("*") if path.is_file()}.values():
        with path.open("rb", buffering=0) as file:
            if not warm:
                os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
            while warm and file.read(1 << 24):
                pass


def run_command(path: Path, out: Path, workers: int) -> list[str]:
    settings = [f"--set={name}={value}" for name, value in SETTINGS.items()]
    return command("run", path, "--out", out, "--workers", workers, *settings)


def time_crawl_drop(path: Path, out: Path, workers: int) -> Cost:
    before, start = read_manifest(out / "latest")["files"], time.perf_counter()
    process = subprocess.Popen(run_command(path, out, workers), stdout=subprocess.DEVNULL)
    flow, held = psutil.Process(process.pid), 0
    while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
        held = max(held, flow.memory_info().rss)  # `usage` would count what this process holds
        time.sleep(0.02)
    _, status, usage = ended
    wall = time.perf_counter() - start
    if status:
        sys.exit("a timed run failed")
    corpus = mindsieve.open(out)
    last = corpus.dataset.shards[-1]
    outcomes = corpus.table(last, np.arange(last.rows), ["id", "duplicate_of"]).drop_null().to_pylist()
    if (found := sum(each["id"] == f"copy of {each['duplicate_of']}" for each in outcomes)) != PLANTED:
        sys.exit(f"only {found} of {PLANTED} planted duplicates were found")
    after = read_manifest(out / "latest")["files"]
    rewritten = sum(name.endswith(".mindrecord") and after.get(name) != listed for name, listed in before.items())
    return Cost(wall, usage.ru_utime + usage.ru_stime, 512 * usage.ru_inblock / 1e6, held / 1e6, rewritten)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--earlier", type=int, nargs=2, default=[2_000_000, 20_000_000], metavar="DOCUMENTS")
    parser.add_argument("--shards-each", type=int, default=5, help="in an earlier crawl drop")
    parser.add_argument("--shard-documents", type=int, default=14_000, help=f"in each of those; {PLANTED} or more")
    parser.add_argument("--documents", type=int, default=10_000, help="in a timed crawl drop, which is one shard")
    parser.add_argument("--repeats", type=int, default=3, help="timed crawl drops with each state of the page cache")
    parser.add_argument("--workers", type=int, default=2)
    call = parser.parse_args()

    with stage() as scratch:
        real, outs = write_jsonl(scratch / "real.jsonl", originals(range(call.shard_documents))), []
        subprocess.run(run_command(real, scratch / "real", call.workers), stdout=subprocess.DEVNULL, check=True)
        for documents in call.earlier:
            outs.append(out := scratch / f"after-{documents}")
            shutil.copytree(scratch / "real", out, symlinks=True)
            dataset = forge_history(out, documents, call.shards_each, call.shard_documents)
            print(
                f"{out.name}: {dataset.counts()['kept']:,} documents, {dataset.tokens:,} tokens, "
                f"{len(dataset.crawl_drops):,} crawl drops, {len(dataset.shards):,} shards, "
                f"{len(list(out.glob('latest/mindrecord/*.mindrecord')))} parts; {bookkeeping(out)}",
                flush=True,
            )
        costs: dict[tuple[str, Path], list[Cost]] = {}
        for number, cache in enumerate(["warm", "dropped"] * call.repeats):
            first = call.shard_documents + number * call.documents
            records = originals(range(first, first + call.documents - PLANTED)) + copies(range(PLANTED))
            path = write_jsonl(scratch / f"timed-{number}.jsonl", records)
            for out in outs:  # in turn, so that a busy machine slows both
                set_page_cache(out, cache == "warm")
                costs.setdefault((cache, out), []).append(cost := time_crawl_drop(path, out, call.workers))
                print(f"{out.name}, {cache}: {cost}", flush=True)

    print("\n| Page cache | Earlier documents | Wall s | Ratio | CPU s | MB read |\n|---|--:|--:|--:|--:|--:|")
    for (cache, out), some in costs.items():
        walls, base = [cost.wall for cost in some], statistics.median(cost.wall for cost in costs[cache, outs[0]])
        cpu, read = (statistics.median(getattr(cost, name) for cost in some) for name in ("cpu", "megabytes_read"))
        print(
            f"| {cache} | {call.earlier[outs.index(out)]:,} | {statistics.median(walls):.1f} "
            f"({min(walls):.1f}-{max(walls):.1f}) | {statistics.median(walls) / base:.2f} | {cpu:.1f} | {read:,.0f} |"
        )


if __name__ == "__main__":
    main()
