"""The corpus and ten times it, against a running server."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from benchmarks.compare import theirs
from benchmarks.compare.bench import Bench
from benchmarks.compare.cost import Cost
from benchmarks.compare.figures import OURS
from benchmarks.compare.ours import Ours
from benchmarks.compare.tables import COST_COLUMNS, cost_cells, ratio, spread, table

_NOTES = [
    "`python -m benchmarks.corpora --help` says how the tenfold corpus is made.",
    "datatrove's rate is that of its whole run on the corpus, as in `run`.",
    "Memory is resident memory, which counts the pages of mapped files too.",
]


def compare(bench: Bench, ours: Ours) -> str:
    call, tenfold = bench.call, bench.shape("tenfold")
    mb, large_mb = bench.text_mb(call.corpus), bench.text_mb(tenfold)
    peer = [theirs.take(bench, "datatrove", call.corpus, turn) for turn in range(call.peer_repeats)]

    def first_run() -> Cost:
        cost = ours.run("server", tenfold)
        sizes = _workspace_mb(ours.workspace)
        return replace(cost, figures=cost.figures | sizes | {"rerun": ours.rerun("server", tenfold).wall})

    def take_large(workers: int, turn: int) -> Cost:
        run = first_run if workers == call.workers else lambda: ours.run("server", tenfold, workers)
        return Cost(
            **bench.figures.take(OURS, f"scale, server, {tenfold}, {workers} of {call.workers} workers", turn, run)
        )

    large, alone = [], []
    with ours.server_scope():
        small = [ours.take("scale", "server", call.corpus, 0)]
        for turn in range(call.large_repeats):
            large.append(take_large(call.workers, turn))
            alone.append(take_large(1, turn))
        small += [ours.take("scale", "server", call.corpus, turn) for turn in range(1, call.repeats)]

    def of(name: str, costs: list[Cost]) -> list[float]:
        return [(vars(cost) | cost.figures)[name] for cost in costs]

    runs = [("The corpus", mb, small), ("Tenfold", large_mb, large), ("Tenfold, one worker", large_mb, alone)]
    rows = [[name, f"{size:,.0f}", *cost_cells(costs)] for name, size, costs in runs]
    rates = [large_mb / cost.cpu for cost in large], [mb / cost.cpu for cost in peer]
    ratios = {
        "Tenfold against the corpus: time": (of("wall", large), of("wall", small)),
        "... the largest worker's memory": (of("worker_mb", large), of("worker_mb", small)),
        "... the flow's memory": (of("flow_mb", large), of("flow_mb", small)),
        "MB a CPU second on tenfold, against datatrove's": rates,
        f"One worker's time against that of {call.workers}": (of("wall", alone), of("wall", large)),
        "An unchanged rerun's time against the first run's": (of("rerun", large), of("wall", large)),
        "MB of workspace without published files, against the text's": (of("unpublished_mb", large), [large_mb]),
        "... and without the stored token ids": (of("untokenised_mb", large), [large_mb]),
    }
    compared = [[name, *map(spread, pair), ratio(*pair)] for name, pair in ratios.items()]
    costs = table(["Run", "MB", *COST_COLUMNS], rows)
    return f"{costs}\n\n{table(['Of tenfold', 'This', 'Against', 'Ratio'], compared, _NOTES)}"


def _workspace_mb(workspace: Path) -> dict[str, float]:
    """A published file is a hard link to one in the store, so files are told apart by inode."""
    sizes, published = _files(workspace.rglob("*")), _files(workspace.glob("versions/**/*"))
    token_ids = _files(workspace.glob("store/export/measurements/**/*"))
    unpublished = sum(sizes.values()) - sum(published.values())
    return {"unpublished_mb": unpublished / 1e6, "untokenised_mb": (unpublished - sum(token_ids.values())) / 1e6}


def _files(paths: Iterable[Path]) -> dict[int, int]:
    return {path.stat().st_ino: path.stat().st_size for path in paths if path.is_file()}
