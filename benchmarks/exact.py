"""The memory, index size and false drops of `exact`'s two methods, on two crawl drops of different short texts.

Usage: python -m benchmarks.exact [DOCUMENTS_A_CRAWL_DROP]
"""

import sys
import tempfile
import tracemalloc
from pathlib import Path
from typing import Any

import mindsieve
from tests.support.direct import DirectRunner, run_directly
from tests.support.inputs import write_jsonl

_GLOBAL_STEPS = ("resolve", "bloom", "index")


class WeighedRunner(DirectRunner):
    peak = 0  # bytes that one task of the global step has allocated at once

    def do(self, job: Any) -> Any:
        if job.step in _GLOBAL_STEPS:
            tracemalloc.start()
        result = super().do(job)
        self.peak = max(self.peak, tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
        return result


def main() -> None:
    count = int(sys.argv[1]) if sys.argv[1:] else 1_000_000
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        small = write_jsonl(folder / "small.jsonl", ["ox"])
        paths = [write_jsonl(folder / f"{side}.jsonl", (f"{side} {at}" for at in range(count))) for side in "ab"]
        for method in ("hash", "bloom"):
            settings = {"exact.enabled": True, "exact.method": method, "ingest.shard_mb": 0.25}
            run_directly([small], folder / "warm", settings)  # loads the kernels
            runner = run_directly(paths, folder / "out", settings, WeighedRunner)
            index = sum(sum(result.files.values()) for job, result in runner.done if job.step == "index")
            dropped = sum(mindsieve.open(folder / "out").dataset.counts()["dropped"].values())
            print(
                f"{method}: largest task {runner.peak / 1e6:.1f} MB, "
                f"index {index / (2 * count):.1f} bytes a document, {dropped:,} of {2 * count:,} dropped"
            )


if __name__ == "__main__":
    main()
