"""Runs the peers' whole pipelines."""

import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from benchmarks import corpora
from benchmarks.compare.bench import Bench
from benchmarks.compare.cost import ROOT, Cost, environment, measure
from benchmarks.compare.environments import python_of

PEERS = {"datatrove": "datatrove", "data-juicer": "Data-Juicer"}
_LOOPBACK_ONLY = ["unshare", "--map-root-user", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]


def in_environment(bench: Bench, peer: str, arguments: Sequence[object], **variables: object) -> Cost:
    """Runs the peer's Python."""
    command = [python_of(peer, bench.call.peers), *arguments]
    if peer != "data-juicer":
        return measure(command, environment(**variables))
    # It would fetch the models and install the packages that it misses, and may start Ray, which probes the network.
    with tempfile.TemporaryDirectory(dir=bench.scratch) as home:
        Path(home, "lid.176.bin").symlink_to(bench.call.lid)
        variables |= dict.fromkeys(["HOME", "HF_HOME", "DATA_JUICER_MODELS_CACHE"], home)
        variables |= {"UV_OFFLINE": 1, "PIP_NO_INDEX": 1, "RAY_USAGE_STATS_ENABLED": 0}
        return measure([*_LOOPBACK_ONLY, *command], environment(**variables))


def take(bench: Bench, peer: str, corpus: Path, turn: int) -> Cost:
    def run() -> Cost:
        with tempfile.TemporaryDirectory(dir=bench.scratch) as out:
            return (_datatrove if peer == "datatrove" else _data_juicer)(bench, corpus, Path(out))

    return Cost(**bench.figures.take(peer, f"{corpus}, {bench.call.workers} workers", turn, run))


def _datatrove(bench: Bench, corpus: Path, out: Path) -> Cost:
    arguments = [corpus, out, bench.call.lid, bench.call.tokenizer, bench.call.workers]
    cost = in_environment(bench, "datatrove", ["-m", "benchmarks.peers.datatrove_recipe", *arguments])
    return replace(cost, figures={"kept": sum(map(_lines, out.glob("kept/*/*.jsonl")))})


def _data_juicer(bench: Bench, corpus: Path, out: Path) -> Cost:
    corpora.write(corpora.in_files(corpora.read(corpus), "jsonl"), out / "in")
    recipe, kept = ROOT / "benchmarks/peers/data_juicer.yaml", out / "out/kept.jsonl"
    options = ["--config", recipe, "--dataset_path", out / "in", "--export_path", kept, "--np", bench.call.workers]
    cost = in_environment(bench, "data-juicer", [bench.call.peers / "data-juicer/bin/dj-process", *options])
    return replace(cost, figures={"kept": _lines(kept)})


def _lines(path: Path) -> int:
    return path.read_bytes().count(b"\n")
