"""Times mindsieve and datatrove on one corpus, one after the other, and prints the ratios."""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

DATATROVE = ["datatrove[io,processing]==0.10.1", "spacy", "jieba", "tokenizers<1", "lxml_html_clean"]
FROM_PYTHON = """
import sys, mindsieve
mindsieve.curate(sys.argv[1], sys.argv[2], settings={"export.tokenizer": sys.argv[3]}, workers=int(sys.argv[4]))
"""


@dataclass(frozen=True)
class Cost:
    wall: float
    cpu: float
    peak_mb: float  # of the largest process


def measure(command: list[object], log: Path, **environment: object) -> Cost:
    os.sync()
    variables = {name: value for name, value in os.environ.items() if not name.startswith("PREFECT_")}
    variables |= {name: str(value) for name, value in environment.items()}
    start = time.perf_counter()
    with log.open("wb") as file:
        process = subprocess.Popen([str(word) for word in command], stdout=file, stderr=file, env=variables)
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{command[0]} failed:\n{log.read_text()[-3000:]}")
    return Cost(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def run_datatrove(call: argparse.Namespace, scratch: Path) -> tuple[Cost, int]:
    python, out = scratch / "venv/bin/python", scratch / "datatrove"
    subprocess.run(["uv", "venv", "--quiet", "--no-project", "--python", sys.executable, scratch / "venv"], check=True)
    subprocess.run(["uv", "pip", "install", "--quiet", "--compile-bytecode", "-p", python, *DATATROVE], check=True)
    recipe = Path(__file__).with_name("datatrove_recipe.py")
    cost = measure([python, recipe, call.corpus, out, call.lid, call.tokenizer, call.workers], scratch / "log")
    return cost, sum(path.read_bytes().count(b"\n") for path in out.glob("kept/*/*.jsonl"))


def run_mindsieve(call: argparse.Namespace, scratch: Path, from_python: bool) -> tuple[Cost, int]:
    with tempfile.TemporaryDirectory(dir=scratch) as out:
        options = ["--out", out, "--set", f"export.tokenizer={call.tokenizer}", "--workers", call.workers]
        arguments = ["-m", "mindsieve", "run", call.corpus, *options]
        if from_python:
            arguments = ["-c", FROM_PYTHON, call.corpus, out, call.tokenizer, call.workers]
        homes = {"PREFECT_HOME": scratch / "prefect", "NUMBA_CACHE_DIR": scratch / "kernels"}
        cost = measure([sys.executable, *arguments], scratch / "log", **homes)
        return cost, json.loads(Path(out, "latest/manifest.json").read_bytes())["counts"]["kept"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="a folder of JSONL files, or of WARC files")
    parser.add_argument("--lid", type=Path, required=True, help="lid.176.ftz, for datatrove")
    parser.add_argument("--tokenizer", type=Path, required=True, help="a tokenizer.json with <|endoftext|>, for both")
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--repeats", type=int, default=3)
    call = parser.parse_args()

    with tempfile.TemporaryDirectory() as folder:
        peer, peer_kept = run_datatrove(call, Path(folder))
        counted = peer.cpu / call.workers  # its tasks balance badly on uneven files, which is not held against it
        print("| Run | Wall s | Speed-up | CPU s | Largest process, MB | Kept |\n|---|--:|--:|--:|--:|--:|")
        print(f"| datatrove | {counted:.0f} counted ({peer.wall:.0f}) | 1x | {peer.cpu:.0f} ", end="")
        print(f"| {peer.peak_mb:.0f} | {peer_kept:,} |", flush=True)
        for name, from_python, repeats in [
            ("first run after install", False, 1),
            ("command line", False, call.repeats),
            ("Python", True, call.repeats),
        ]:
            costs, kept = zip(*(run_mindsieve(call, Path(folder), from_python) for _ in range(repeats)), strict=True)
            walls = [cost.wall for cost in costs]
            wall, cpu = statistics.median(walls), statistics.median(cost.cpu for cost in costs)
            spread = f" ({min(walls):.1f}-{max(walls):.1f})" * (repeats > 1)
            print(f"| mindsieve, {name} | {wall:.1f}{spread} | {counted / wall:.1f}x | {cpu:.0f} ", end="")
            print(f"| {max(cost.peak_mb for cost in costs):.0f} | {kept[0]:,} |", flush=True)


if __name__ == "__main__":
    main()
