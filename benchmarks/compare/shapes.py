"""Corpora that nothing was tuned to, against datatrove."""

from functools import partial

from benchmarks import corpora
from benchmarks.compare import theirs
from benchmarks.compare.bench import Bench
from benchmarks.compare.ours import Ours
from benchmarks.compare.tables import COST_COLUMNS, cost_cells, ratio, spread, table

SHAPES = [name for name in corpora.SHAPES if name != "tenfold"]
_COLUMNS = ["Shape", "MB", *COST_COLUMNS, "MB a CPU s", "datatrove's slice, MB", "Its MB a CPU s", "Against datatrove"]
_NOTES = [
    "mindsieve takes the whole shape, from the command line against a running server.",
    "datatrove takes a slice of the same shape, and another of a tenth of that size. Its rate is the slope between the "
    "two, which leaves its start out. The ratio is of wall time, against its CPU seconds divided by the workers, "
    "extrapolated along that line to the whole shape.",
]


def compare(bench: Bench, ours: Ours) -> str:
    call = bench.call
    wholes = {name: bench.shape(name, None if name in corpora.WHOLE else call.shape_mb) for name in call.shape}
    slices = {name: [bench.shape(name, mb) for mb in (call.slice_mb / 10, call.slice_mb)] for name in call.shape}

    def peer_turn(name: str, turn: int) -> list[float]:
        return [theirs.take(bench, "datatrove", folder, turn).cpu for folder in slices[name]]

    def our_turn(turn: int) -> None:
        with ours.server_scope():
            for folder in wholes.values():
                ours.take("shapes", "server", folder, turn)

    bench.by_turns(our_turn, [partial(peer_turn, name) for name in slices])

    rows = []
    for name, folder in wholes.items():
        mb, tenth_mb, slice_mb = map(bench.text_mb, [folder, *slices[name]])
        costs = [ours.take("shapes", "server", folder, turn) for turn in range(call.repeats)]
        own = [name, f"{mb:.1f}", *cost_cells(costs), spread(mb / cost.cpu for cost in costs), f"{slice_mb:.1f}"]
        seconds = [peer_turn(name, turn) for turn in range(call.peer_repeats)]
        if slice_mb <= tenth_mb or any(cpu <= tenth_cpu for tenth_cpu, cpu in seconds):
            rows.append([*own, "too small a slice", ""])
            continue
        rates = [(slice_mb - tenth_mb) / (cpu - tenth_cpu) for tenth_cpu, cpu in seconds]
        counted = [(cpu + (mb - slice_mb) / rate) / call.workers for (_, cpu), rate in zip(seconds, rates, strict=True)]
        rows.append([*own, spread(rates), ratio(counted, (cost.wall for cost in costs))])
    return table(_COLUMNS, rows, _NOTES)
