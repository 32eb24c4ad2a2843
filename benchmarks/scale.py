"""Runs the global steps alone on synthetic documents, in one worker and without Prefect.

For each step it prints the tasks, their CPU seconds, the worker's peak memory without mapped files, the largest pickled
job and the disk. Steps called `keys` make the synthetic values, so only their disk counts. 20 million documents need
20 GB of disk. Run it from the repository's root: python -m benchmarks.scale
"""

import argparse
import pickle
import shutil
import tempfile
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor, wait
from dataclasses import dataclass, replace
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np
import psutil

from benchmarks import synthetic
from mindsieve.config.loading import load_recipe
from mindsieve.engine.history import History, values_of
from mindsieve.engine.repeated_text import KeysWritten, Rewritten
from mindsieve.engine.stream import Stream
from mindsieve.io.hashing import key_of
from mindsieve.layers.dedup.duplicates import index_kept
from mindsieve.layers.export.file_layout import FileLayout, plan_groups
from mindsieve.layers.export.token_stream import READ_TOKENS, Stretch, map_stream
from mindsieve.layers.templates.layer import Templates
from mindsieve.workspace.folder import Workspace
from mindsieve.workspace.jobs import Job, JobResult
from mindsieve.workspace.shard import Shard
from mindsieve.workspace.sorted_keys import read_sorted
from tests.support.direct import DirectRunner

RECIPE = load_recipe("default", {})
Step = Callable[["WeighingRunner", list[Shard], History], History]


@dataclass
class Cost:
    tasks: int = 0
    cpu_seconds: float = 0
    longest: float = 0
    memory: int = 0
    pickled: int = 0
    disk: int = 0

    def __str__(self) -> str:
        sizes = f"{self.memory / 1e6:,.0f} | {self.pickled / 1e6:,.2f} | {self.disk / 1e6:,.0f}"
        return f"{self.tasks:,} | {self.cpu_seconds:.1f} | {self.longest:.1f} | {sizes}"


class WeighingRunner(DirectRunner):
    def __init__(self, out: Path, worker: ProcessPoolExecutor) -> None:
        super().__init__(out)
        self.worker, self.process = worker, psutil.Process(worker.submit(_own_id).result())
        self.costs: dict[str, Cost] = defaultdict(Cost)
        self.counted: set[str] = set()

    def do(self, job: Job[Any]) -> JobResult:
        cost = self.costs[f"{job.layer} {job.step or 'decide'}"]
        future = self.worker.submit(job.execute, self.workspace)
        while True:
            memory = self.process.memory_info()
            cost.memory = max(cost.memory, memory.rss - memory.shared)
            if wait([future], 0.01).done:
                break
        future.result()
        result = job.result(self.workspace)
        assert result
        cost.tasks, cost.cpu_seconds = cost.tasks + 1, cost.cpu_seconds + result.cpu_seconds
        cost.longest, cost.pickled = max(cost.longest, result.cpu_seconds), max(cost.pickled, len(pickle.dumps(job)))
        cost.disk += sum(size for name, size in result.files.items() if name not in self.counted)
        self.counted.update(result.files)
        return result


def _own_id() -> int:
    return psutil.Process().pid


def dedup(runner: WeighingRunner, shards: list[Shard], history: History) -> History:
    layers = [synthetic.SyntheticExact(RECIPE.exact), synthetic.SyntheticNear(RECIPE.near)]
    (stream := Stream(runner, shards, history)).through(layers)
    index_kept(stream, layers)
    return stream.history


class SyntheticTemplates(Templates):
    def write_keys(self, shard: Shard, workspace: Workspace, folder: Path) -> KeysWritten:
        return synthetic.write_line_keys(shard, workspace, folder)

    def rewrite(self, shard: Shard, keyed: str, counted: list[str], workspace: Workspace, folder: Path) -> Rewritten:
        counts = values_of(workspace, counted, read_sorted(workspace.store / keyed)[0], 1)
        return Rewritten(len(counts), int((counts == 1).sum()))


def lines(runner: WeighingRunner, shards: list[Shard], history: History) -> History:
    stream, keys = Stream(runner, shards, history), [key_of(shard.name) for shard in shards]
    SyntheticTemplates(RECIPE.templates).remove_repeats(stream, shards, keys, None)
    return stream.history


def shuffle(runner: WeighingRunner, shards: list[Shard], history: History) -> History:
    write = synthetic.write_shuffle_keys
    keyed = runner.run([Job("export", "keys", each.name, key_of(each.name), partial(write, each)) for each in shards])
    shards = [replace(shard, sorted_keys={"export": keys.folder}) for shard, keys in zip(shards, keyed, strict=True)]
    (stream,) = runner.run([Job("export", "shuffle", "", key_of(shards[0].name, 0), partial(map_stream, shards))])
    layout = plan_groups([stream.tokens], RECIPE.export)[0].layout
    work = partial(_read_part, shards, stream.folder, layout)
    runner.run([Job("export", f"read 1 part of {layout.files}", "", key_of(shards[0].name, 1), work)])
    return history


def _read_part(shards: list[Shard], stream: str, layout: FileLayout, workspace: Workspace, folder: Path) -> JobResult:
    """What the shuffle adds to writing a part: its tokens and ids come from all of the shards."""
    first, end = layout.row_offsets(0)[[0, -1]]
    stretch = Stretch.around(workspace, shards, stream, first, end - 1, np.uint16)
    for start in range(first, end, READ_TOKENS):
        stretch.tokens(start, min(start + READ_TOKENS, end))
    documents = len(stretch.column("id"))
    return JobResult(documents, documents)


def measure(step: Step, scratch: Path, documents: int, crawl_drops: int, rows: int) -> dict[str, Cost]:
    with ProcessPoolExecutor(1, get_context("spawn")) as worker:
        for count, each in ((1, 2), (crawl_drops, documents // crawl_drops // rows)):  # first it loads its kernels
            runner, history = WeighingRunner(scratch / "out", worker), History()
            text_bytes = synthetic.write_shard(runner.workspace, rows)
            for number in range(count):
                shards = [synthetic.shard(number + 1, number * each + at, rows) for at in range(each)]
                history = step(runner, shards, history)
            shutil.rmtree(scratch / "out")
    print(f"\n{documents:,} documents, in {crawl_drops} x {each} shards of {text_bytes / 1e6:.0f} MB")
    return runner.costs


def main() -> None:
    steps: dict[str, Step] = {step.__name__: step for step in (dedup, lines, shuffle)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--documents", type=int, nargs="+", default=[2_000_000, 20_000_000])
    parser.add_argument("--crawl-drops", type=int, default=1, help="in which they come")
    parser.add_argument("--shard-documents", type=int, default=50_000)
    parser.add_argument("--steps", nargs="+", choices=steps, default=list(steps))
    call = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="mindsieve-benchmark-") as scratch:
        for documents in call.documents:
            for name in call.steps:
                costs = measure(steps[name], Path(scratch), documents, call.crawl_drops, call.shard_documents)
                print("| Step | Tasks | CPU s | Longest, s | Memory, MB | Job, MB | Disk, MB |\n|---|" + "--:|" * 6)
                print(*(f"| {step} | {cost} |" for step, cost in costs.items()), sep="\n", flush=True)


if __name__ == "__main__":
    main()
