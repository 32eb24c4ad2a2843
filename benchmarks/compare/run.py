"""The whole run, started in each way, against the peers' pipelines."""

from functools import partial

from benchmarks.compare import theirs
from benchmarks.compare.bench import Bench
from benchmarks.compare.cost import Cost
from benchmarks.compare.ours import WAYS, Ours
from benchmarks.compare.tables import COST_COLUMNS, cost_cells, ratio, spread, table

_NOTES = {
    "datatrove": "datatrove runs FineWeb's recipe for English and FineWeb-2's for Chinese. Its tasks balance badly on "
    "uneven files, so it is counted at its CPU seconds divided by the workers.",
    "data-juicer": "Data-Juicer is counted at its wall time. It gets the corpus uncompressed, and does not tokenise.",
    "first": "The first run, made once, has an empty kernel cache and creates Prefect's database.",
    "deployment": "A deployment is timed from the start of a Python client that calls `run_deployment` to its end.",
}
_CPU = "CPU s is of every process, the Prefect server included. Other CPU s is what else the machine did meanwhile."


def compare(bench: Bench, ours: Ours) -> str:
    call = bench.call
    ways = [way for way in WAYS if way in call.way]  # those without a server come first
    peers = [peer for peer in call.peer if peer == "datatrove" or not bench.has_pages]

    def take(way: str, turn: int) -> Cost:
        return ours.take("run", way, call.corpus, 0 if way == "first" else turn)

    def our_turn(turn: int) -> None:
        with ours.server_scope():
            for way in ways:
                take(way, turn)

    bench.by_turns(our_turn, [partial(theirs.take, bench, peer, call.corpus) for peer in peers])

    rows, counted = [], []
    for peer in peers:
        costs = [theirs.take(bench, peer, call.corpus, turn) for turn in range(call.peer_repeats)]
        counted.append([cost.cpu / call.workers if peer == "datatrove" else cost.wall for cost in costs])
        rows.append([theirs.PEERS[peer], spread(counted[-1]), *[""] * len(peers), *cost_cells(costs)])
    for way in ways:
        costs = [take(way, turn) for turn in range(call.repeats)]
        walls = [cost.wall for cost in costs]
        ratios = [ratio(seconds, walls) for seconds in counted]
        rows.append([f"mindsieve, {WAYS[way]}", spread(walls), *ratios, *cost_cells(costs)])
    columns = ["Run", "Counted s", *(f"Against {theirs.PEERS[peer]}" for peer in peers), *COST_COLUMNS]
    return table(columns, rows, [*(note for name, note in _NOTES.items() if name in peers + ways), _CPU])
