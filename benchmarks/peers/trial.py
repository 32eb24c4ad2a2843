"""Times one case of a layer, the same way in every environment. It needs only the standard library.

usage: python -m DRIVER CASE WARM_UP_SAMPLE SAMPLE SCRATCH LID_MODEL TOKENIZER

A case is a function of a Trial that works inside `timed` and returns how many documents came out. It runs on another
sample first, so that imports, compiling and whatever it keeps with `cache` are left out.
"""

import json
import shutil
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path


class Trial:
    def __init__(self, sample: Path, folder: Path, lid: str, tokenizer: str) -> None:
        self.files, self.folder, self.lid, self.tokenizer = sample / "files", folder, lid, tokenizer
        self.lines = sample / "documents.jsonl"
        rows = [json.loads(line) for line in self.lines.read_bytes().splitlines()]
        self.texts: list[str] = [row["text"] for row in rows]
        self.languages: list[str] = [row["lang"] for row in rows]  # zh, or else en
        self.cpu = 0.0

    @contextmanager
    def timed(self) -> Iterator[None]:
        start = time.process_time()
        yield
        self.cpu += time.process_time() - start


def main(cases: Mapping[str, Callable[[Trial], int]]) -> None:
    case, warm_up, sample, scratch, lid, tokenizer = sys.argv[1:]
    for each in (warm_up, sample):
        (folder := Path(scratch, "work")).mkdir()
        trial = Trial(Path(each), folder, lid, tokenizer)
        left = cases[case](trial)
        shutil.rmtree(folder)
    Path(scratch, "result.json").write_text(json.dumps({"cpu": trial.cpu, "left": int(left)}))
