"""Each layer alone on one thread, against the peers that have it, on the same sample."""

import json
import sys
import tempfile
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

from benchmarks import corpora
from benchmarks.compare import matches, theirs
from benchmarks.compare.bench import Bench
from benchmarks.compare.cost import environment, measure
from benchmarks.compare.figures import OURS
from benchmarks.compare.ours import Ours
from benchmarks.compare.tables import ratio, spread, table
from mindsieve.tasks.pool import WORKER_ENVIRONMENT

_WARM_UP_MB, _WARM_UP_PAGES_MB = 1, 10
_NOTES = [
    "Each case has a process of its own, and runs on another sample first, so no time holds imports, compiling or the "
    "loading of models. Peers run without their executors, and mindsieve without Prefect. All get the "
    "thread and malloc settings of mindsieve's workers.",
    "Texts are in memory, except that mindsieve's `exact`, `near` and `export` read them from the workspace and store "
    "their results there, inside their time.",
    "No peer has `templates` or the report. Layers that the default recipe leaves off are not compared.",
]


def compare(bench: Bench, ours: Ours) -> str:
    call = bench.call
    mb = corpora.sizes(corpora.read(bench.sample(call.mb) / "files")).sum() / 1e6
    left_out = theirs.PEERS.keys() - set(call.peer)
    rows, notes = [], []
    for layer, match in (matches.OF_PAGES if bench.has_pages else matches.OF_TEXT).items():
        peers = {name: case for name, case in match.peers.items() if case.partition(".")[0] not in left_out}
        if not peers or layer not in call.layer:
            continue
        bench.by_turns(partial(_take_all, bench, match.ours), [partial(_take_all, bench, peers)])
        results = {
            name: [_take(bench, case, turn) for turn in range(call.repeats)] for name, case in match.ours.items()
        }
        results |= {
            name: [_take(bench, case, turn) for turn in range(call.peer_repeats)] for name, case in peers.items()
        }
        seconds = {name: [each["cpu"] for each in own] for name, own in results.items()}
        for name in [*match.ours, *sorted(peers, key=lambda name: median(seconds[name]))]:
            ratios = "; ".join(ratio(seconds[name], seconds[own]) for own in match.ours) * (name in peers)
            rate, left = spread(mb / each for each in seconds[name]), f"{results[name][0]['left']:,}"
            rows.append([layer, name, spread(seconds[name]), rate, ratios, left])
        notes.append(f"{layer}: {match.note}")
    columns = ["Layer", "Tool", "CPU s", "MB a CPU s", "mindsieve's speed-up", "Documents out"]
    about = f"On {mb:.1f} MB. The fastest peer comes first, with a speed-up for each of mindsieve's rows."
    return f"{about}\n\n{table(columns, rows, _NOTES + notes, labels=2)}"


def _take_all(bench: Bench, cases: dict[str, str], turn: int) -> None:
    for case in cases.values():
        _take(bench, case, turn)


def _take(bench: Bench, case: str, turn: int) -> dict[str, Any]:
    call, (who, name) = bench.call, case.split(".")

    def run() -> dict[str, Any]:
        with tempfile.TemporaryDirectory(dir=bench.scratch) as folder:
            warm_up = bench.sample(_WARM_UP_PAGES_MB if bench.has_pages else _WARM_UP_MB, seed=1)
            arguments = [name, warm_up, bench.sample(call.mb), folder, call.lid, call.tokenizer]
            if who == OURS:
                measure(
                    [sys.executable, "-m", "benchmarks.compare.our_layers", *arguments],
                    environment(**WORKER_ENVIRONMENT),
                )
            else:
                driver = f"benchmarks.peers.{who.replace('-', '_')}_layers"
                theirs.in_environment(bench, who, ["-m", driver, *arguments], **WORKER_ENVIRONMENT)
            return json.loads(Path(folder, "result.json").read_text())

    return bench.figures.take(who, f"layers, {name}, {call.mb:g} MB of {call.corpus}", turn, run)
