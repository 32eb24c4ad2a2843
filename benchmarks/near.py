"""Checks `near` against brute force, measures its recall just at the threshold, and times copies of one template.

    python -m benchmarks.near truth FILE     a JSONL file of real documents, compressed or not
    python -m benchmarks.near recall
    python -m benchmarks.near template

The layers run in this process, without Prefect. `--set near.method=simhash` and the like apply to all three.
"""

import argparse
import random
import re
import resource
import tempfile
import time
import unicodedata
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

import mindsieve
from mindsieve.config.ingest import IngestSettings
from mindsieve.config.loading import parse_overrides
from mindsieve.io.readers.dispatch import read_records
from tests.support.direct import DirectRunner, run_directly
from tests.support.inputs import alike_pair, random_words, write_jsonl

_HAN_AND_KANA = "\u3041-\u30fa\u3400-\u9fff\U00020000-\U000323af"
_UNIT = re.compile(rf"[{_HAN_AND_KANA}]|[^\W_{_HAN_AND_KANA}]+")


class TimedRunner(DirectRunner):
    def __init__(self, out: Path) -> None:
        super().__init__(out)
        self.seconds = Counter[str]()

    def do(self, job: Any) -> Any:
        start, result = time.process_time(), super().do(job)
        self.seconds[job.step if job.layer == "near" else "others"] += time.process_time() - start
        return result


def deduplicated(texts: Iterable[str], settings: dict[str, Any]) -> tuple[dict[int, int], Counter[str]]:
    """(The survivor of each dropped text, CPU seconds by step)."""
    with tempfile.TemporaryDirectory() as folder:
        path = write_jsonl(Path(folder, "in.jsonl"), ({"id": str(at), "text": text} for at, text in enumerate(texts)))
        runner = run_directly([path], Path(folder, "out"), {"near.enabled": True} | settings, TimedRunner)
        found = mindsieve.open(Path(folder, "out")).duplicates()
    copies, survivors = (found[name].cast("int64").to_pylist() for name in ("id", "duplicate_of"))
    return dict(zip(copies, survivors, strict=True)), runner.seconds


def similarities(texts: list[str]) -> dict[tuple[int, int], float]:
    """Of every pair from 0.3 up, on 5-grams as strings. It shares no code with the layer."""
    numbers: dict[str, int] = {}
    sets = []
    for text in texts:
        units = _UNIT.findall(unicodedata.normalize("NFKC", text).casefold())
        grams = {" ".join(units[at : at + 5]) for at in range(max(len(units) - 4, 1))}
        sets.append(np.array([numbers.setdefault(gram, len(numbers)) for gram in grams]))
    sizes = np.array([len(each) for each in sets])
    members = sparse.csr_array((np.ones(sizes.sum(), np.int32), np.concatenate(sets), np.append(0, sizes.cumsum())))
    shared = sparse.triu(members @ members.T, 1)
    jaccard = shared.data / (sizes[shared.row] + sizes[shared.col] - shared.data)
    near = jaccard >= 0.3
    return dict(zip(zip(shared.row[near].tolist(), shared.col[near].tolist(), strict=True), jaccard[near], strict=True))


def truth(call: argparse.Namespace, settings: dict[str, Any]) -> None:
    texts = [record.text for record in read_records(call.file, IngestSettings()) if record.text]
    texts = random.Random(call.seed).sample(texts, min(len(texts), call.documents))
    pairs, (survivors, _) = similarities(texts), deduplicated(texts, settings)
    print(f"{len(texts):,} documents, {len(survivors):,} dropped")
    for low, high in ((0.9, 1), (0.8, 0.9), (0.7, 0.8)):
        resolved = [not survivors.keys().isdisjoint(pair) for pair, value in pairs.items() if low < value <= high]
        print(f"pairs above {low} up to {high}: {sum(resolved):,} of {len(resolved):,} are not both kept")
    values = [pairs.get((min(pair), max(pair)), 0) for pair in survivors.items()]
    below = sum(value < 0.7 for value in values)
    print(f"dropped for a document below 0.7: {below}; the lowest is {min(values, default=1):.4f}")


def recall(call: argparse.Namespace, settings: dict[str, Any]) -> None:
    chance = random.Random(call.seed)
    for percent in (50, 70, 80, 90, 95):
        rates = []
        for shared in (2 * percent, 2 * percent - 2):
            texts = [text for _ in range(call.pairs) for text in alike_pair(chance, shared, 200)]
            rates.append(len(deduplicated(texts, settings | {"near.threshold": percent / 100})[0]) / call.pairs)
        print(f"threshold {percent / 100}: found {rates[0]:.1%} of the pairs at it, {rates[1]:.1%} of those 0.01 below")


def template(call: argparse.Namespace, settings: dict[str, Any]) -> None:
    chance = random.Random(call.seed)
    form = " ".join(random_words(chance, 64))
    deduplicated([form, form], settings)  # loads the kernels
    # With one word of its own a text is a copy. With ten it shares most buckets and still stays, which costs most.
    for own in (1, 10):
        for count in (call.copies // 10, call.copies):
            texts = (f"{form} {' '.join(f'{at}x{word}' for word in range(own))}" for at in range(count))
            survivors, seconds = deduplicated(texts, settings)
            total, peak = seconds.total() - seconds["others"], resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
            print(
                f"{count:,} texts of similarity {60 / (60 + 2 * own):.2f}: {count - len(survivors):,} kept, "
                f"{total:.1f} CPU s ({seconds['resolve']:.1f} to resolve), peak so far {peak // 1024:,} MB"
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    checks = parser.add_subparsers(required=True)
    for check, size, default in ((truth, "documents", 10_000), (recall, "pairs", 2000), (template, "copies", 10**6)):
        own = checks.add_parser(check.__name__)
        own.set_defaults(check=check)
        own.add_argument(f"--{size}", type=int, default=default)
        own.add_argument("--seed", type=int, default=0)
        own.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    checks.choices["truth"].add_argument("file", type=Path)
    call = parser.parse_args()
    call.check(call, parse_overrides(call.set))


if __name__ == "__main__":
    main()
