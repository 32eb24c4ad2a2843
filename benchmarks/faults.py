"""Kills a worker or the whole run at seeded random moments, resumes, and compares with an unbroken run.

A moment is a random step of the run's journal plus a random part of that step's time, so that a busy machine does not
move the moments towards the start. Run it from the repository's root: python -m benchmarks.faults
"""

import argparse
import random
import shutil
import subprocess
import sys
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

import psutil

import mindsieve
from benchmarks.staging import command, copies, originals, stage
from mindsieve.workspace.journal import JOURNAL
from tests.support.inputs import page, write_jsonl
from tests.support.outputs import checksums
from tests.support.texts import FR1

FOR_MADE_UP_TEXT = ["ingest.shard_mb=0.5", "export.part_tokens=200000", "export.vocab_size=1000"]


def make_corpus(folder: Path) -> Path:
    """Four shards, with work for every layer and enough text to fit the n-gram models."""
    for file in range(4):
        texts = originals(range(200 * file, 200 * file + 200))
        pages = [{"id": each["id"], "html": page(each["text"])} for each in texts[:10]]
        others = [FR1, "Too short.", f"{texts[0]['text'][:900]} Write to ana@example.org."]
        write_jsonl(folder / f"{file}.jsonl", pages + texts[10:] + others + copies(range(file, 800, 41)))
    return folder


def steps_taken(out: Path) -> int:
    with suppress(FileNotFoundError):
        return (out / "store" / JOURNAL).read_bytes().count(b"\n")
    return 0


def run_unbroken(run: list[str], out: Path) -> list[float]:
    """How long each step of its journal lasted."""
    times: list[float] = []
    with subprocess.Popen(run, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None and not (out / "latest").exists():
            times += [time.monotonic()] * (steps_taken(out) - len(times))
            time.sleep(0.01)
        end = time.monotonic()
    if process.returncode:
        sys.exit("the unbroken run failed")
    return [later - earlier for earlier, later in zip(times, [*times[1:], end], strict=True)]


def kill(process: subprocess.Popen[bytes], whole: bool, chance: random.Random) -> bool:
    """Whether there was anything to kill."""
    with suppress(psutil.NoSuchProcess):
        run = psutil.Process(process.pid)
        workers = [child for child in run.children() if "popen_loky" in " ".join(child.cmdline())]
        if process.poll() is None and (whole or workers):
            (run if whole else chance.choice(workers)).kill()
            return True
    return False


def outcome(out: Path) -> tuple[object, dict[str, str]]:
    files = checksums(out / "latest")
    del files["manifest.json"], files["report.html"]  # they have the version's number, and times
    return mindsieve.open(out).to_arrow(), files


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", nargs="?", type=Path, help="input files (default: made-up text, in small shards)")
    parser.add_argument("--kills", type=int, default=50)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    call = parser.parse_args()

    with stage() as scratch:
        out, workers = scratch / "out", ["--workers", call.workers]
        settings = [f"--set={each}" for each in FOR_MADE_UP_TEXT * (not call.corpus) + call.set]
        run = command("run", call.corpus or make_corpus(scratch / "in"), "--out", out, *workers, *settings)
        durations = run_unbroken(run, out)
        expected, layer_of = outcome(out), {path.name: path.parents[1].name for path in out.glob("store/*/results/*")}
        lasting = [step for step, seconds in enumerate(durations) if seconds]
        landed, places, different = Counter[str](), Counter[str](), 0
        for trial in range(call.kills):
            shutil.rmtree(out)
            chance = random.Random(f"{call.seed} {trial}")
            victim, step = chance.choice(["run", "worker"]), lasting[int(chance.random() * len(lasting))]
            with subprocess.Popen(run, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
                while process.poll() is None and steps_taken(out) <= step:
                    time.sleep(0.01)
                time.sleep(chance.random() * durations[step])
                under_way = {layer_of[path.name] for path in out.glob("store/tmp/*/*") if path.name in layer_of}
                has_landed = not (out / "latest").exists() and kill(process, victim == "run", chance)
            if process.returncode:
                subprocess.run(command("resume", out, *workers), stdout=subprocess.DEVNULL, check=True)
            is_same = outcome(out) == expected
            different += not is_same
            where = sorted(under_way) or ["between jobs"]
            if has_landed:
                landed[victim] += 1
                places.update(where)
            told = f"killed the {victim} at step {step} ({', '.join(where)})" if has_landed else "too late to kill"
            print(f"{trial}: {told}, status {process.returncode}, {'same' if is_same else 'DIFFERENT'}", flush=True)
    print(f"{landed.total()} of {call.kills} kills landed: {dict(landed)}\nUnder way: {dict(places.most_common())}")
    print(f"{call.kills - different} of {call.kills} results have the same documents and {len(expected[1])} files.")
    sys.exit(bool(different))


if __name__ == "__main__":
    main()
