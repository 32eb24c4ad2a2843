"""The commands that only read a workspace, against the import that they cannot do without."""

import sys
from functools import partial

import mindsieve
from benchmarks.compare.bench import Bench
from benchmarks.compare.cost import environment, measure
from benchmarks.compare.figures import OURS
from benchmarks.compare.ours import MINDSIEVE, Ours
from benchmarks.compare.tables import ratio, spread, table

_IMPORT = 'python -c "import pyarrow.parquet"'
_TURNS = 7


def compare(bench: Bench, ours: Ours) -> str:
    walls = bench.figures.take(OURS, f"commands, {bench.call.corpus}", 0, partial(_time, bench, ours))
    rows = [[f"`{name}`", spread(own), ratio(own, walls[_IMPORT]) * (name != _IMPORT)] for name, own in walls.items()]
    return table(["Command", "Wall s", "Against the import"], rows, ["`why` is asked about the last document."])


def _time(bench: Bench, ours: Ours) -> dict[str, list[float]]:
    if ours.holds != bench.call.corpus:
        ours.run("command", bench.call.corpus)
    last = mindsieve.open(ours.workspace).to_arrow(columns=["id"])["id"][-1].as_py()
    commands = {
        _IMPORT: [sys.executable, "-c", "import pyarrow.parquet"],
        "mindsieve --help": [*MINDSIEVE, "--help"],
        "mindsieve stats": [*MINDSIEVE, "stats", ours.workspace],
        "mindsieve why": [*MINDSIEVE, "why", ours.workspace, last],
        "mindsieve status": [*MINDSIEVE, "status", ours.workspace],
    }
    turns = [[measure(command, environment()).wall for command in commands.values()] for _ in range(1 + _TURNS)]
    return {name: [turn[at] for turn in turns[1:]] for at, name in enumerate(commands)}  # the first fills the caches
