"""Times `mindsieve tune` on a million documents: `python -m benchmarks.tune DIR`, where DIR is a finished workspace.

The large workspace repeats DIR's shards under other paths, with their real columns and decisions. Every shard is read
and decided on its own, as distinct ones would be, but from the page cache.
"""

import json
import resource
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import pyarrow.compute as pc

from mindsieve.query.stats import finished_dataset
from mindsieve.workspace.columns import read_table, write_table
from mindsieve.workspace.folder import Workspace
from mindsieve.workspace.shard import ROW_BITS, Shard
from mindsieve.workspace.state import PINS

DOCUMENTS = 1_000_000
TRIALS = ["rules.min_chars=200", "rules.min_chars=1", "ppl.quantile=0.9", "language.min_score=0.9"]


def repeated(small: Workspace, large: Workspace, shard: Shard, copy: int, first: int) -> Shard:
    def linked(names: list[str]) -> list[str]:
        return [f"copy-{copy}/{name}" for name in names]

    number = first + shard.number
    decisions = [f"{number}-{at}.parquet" for at in range(len(shard.decisions))]
    for old, new in zip(shard.decisions, decisions, strict=True):
        table = read_table(small.store / old)
        moved = pc.add(table["duplicate_of"], first << ROW_BITS)
        write_table(table.drop_columns("duplicate_of").append_column("duplicate_of", moved), large.store / new)
    columns = {name: replace(each, segments=linked(each.segments)) for name, each in shard.measurements.items()}
    shard = replace(shard, name=f"drop-1/shard-{number:04d}", number=number, measurements=columns, decisions=decisions)
    return replace(shard, records=linked([shard.records])[0], live=linked(shard.live))


def build(small: Workspace, large: Workspace) -> None:
    dataset, shards = finished_dataset(small), list[Shard]()
    for copy in range(-(-DOCUMENTS // dataset.counts()["read"])):
        (large.store / f"copy-{copy}").symlink_to(small.store)
        shards += [repeated(small, large, shard, copy, len(shards)) for shard in dataset.shards]
    pins = (small.read_json(PINS) or {}).items()
    large.write_json(PINS, {name: pin | {"file": f"copy-0/{pin['file']}"} for name, pin in pins})
    replace(dataset, shards=shards).save(large)


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        build(Workspace.open(sys.argv[1]), Workspace.create(Path(scratch)))
        for setting in sys.argv[2:] or TRIALS:
            command = [sys.executable, "-m", "mindsieve", "tune", scratch, "--json", "--set", setting]
            start, before = time.perf_counter(), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
            found = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
            wall, cpu = time.perf_counter() - start, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
            counts = ", ".join(f"{found[name]:,} {name}" for name in ("read", "lost", "gained", "undecided"))
            print(f"{setting}: {cpu:.1f} CPU s, {wall:.1f} s; {counts}", flush=True)


if __name__ == "__main__":
    main()
