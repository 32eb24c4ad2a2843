"""A worker's peak memory on one record just under the size limit, for records of many shapes.

    python -m benchmarks.memory [--shapes NAME...] [--mb 31.9] [--recipe NAME] [--set KEY=VALUE]...

Each shape takes the whole DAG through a fresh worker. No filter's decision is applied, so every layer meets the record.
It prints the worker's peak resident memory and the steps in which it grew most. It needs Linux.
"""

import argparse
import base64
import json
import random
import re
import tempfile
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

from mindsieve.config.loading import parse_overrides
from mindsieve.engine.filtering import after_filter, filter_job
from mindsieve.flows import curate
from mindsieve.layer import Filter
from mindsieve.tasks.call import Call
from mindsieve.tasks.pool import Worker
from mindsieve.tasks.run import open_run
from mindsieve.workspace.checkpoints import Checkpoints
from mindsieve.workspace.folder import Workspace
from mindsieve.workspace.jobs import Job, JobResult
from mindsieve.workspace.shard import Shard

Text = Callable[[int], str]  # of at most that many bytes


def _cut(text: str, size: int) -> str:
    return text.encode()[:size].decode(errors="ignore")


def repeated(piece: str) -> Text:
    return lambda size: piece * (size // len(piece.encode()))


def numbered(piece: str) -> Text:
    """With another number for `{0}` each time."""

    def text(size: int) -> str:
        pieces = []
        for number in count():
            pieces.append(piece.format(number))
            if (size := size - len(pieces[-1].encode())) < 0:
                break
        return "".join(pieces[:-1])

    return text


def drawn(pieces: Sequence[str]) -> Text:
    def text(size: int) -> str:
        mean = len("".join(pieces).encode()) / len(pieces)
        return _cut("".join(random.Random(0).choices(pieces, k=int(size / mean))), size)

    return text


_PAGE_LIMIT = 10_000_000  # a larger page is not extracted
_LETTERS, _HANZI = "abcdefghijklmnopqrstuvwxyz", [*map(chr, range(0x4E00, 0x5A00))]
_WORDS = re.findall(r"\w+ ", "the of and to in is that was for with harbour ferry tide office morning boat ")
TEXTS: dict[str, Text] = {
    "prose": drawn([*_WORDS, "again. ", "today.\n"]),
    "one-line": drawn(_WORDS),
    "short-lines": drawn([f"{letter}\n" for letter in _LETTERS]),
    "distinct-lines": numbered("{0:x}\n"),
    "blank-lines": repeated("\n" * 999 + "a"),
    "paragraphs": repeated("a\n\n"),
    "sentences": drawn([f"{letter}. " for letter in _LETTERS]),
    "list": repeated("1. a\n- b\n"),
    "one-word": drawn(_LETTERS),
    "one-letter": repeated("A"),
    "single-letters": drawn([f"{letter} " for letter in _LETTERS]),
    "base64": lambda size: base64.b64encode(random.Random(0).randbytes(size // 4 * 3)).decode(),
    "hanzi": drawn(_HANZI),
    "chinese": drawn([*_HANZI[:300], *"的了是在，。" * 10, "\n"]),
    "ligatures": repeated("㌖ﷺ"),
    "digits": drawn("0123456789"),
    "numbers": drawn([f"{digit} " for digit in range(10)]),
    "phones": numbered("139{0:08d} "),
    "ips": repeated("8.8.4.4 "),
    "urls": repeated("www.a.cn "),
    "emails": repeated("a@b.cn "),
    "secrets": numbered("password=x{0}Zq!\n"),
    "punctuation": drawn("!\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~"),
    "colons": repeated(":"),
    "controls": repeated("\x01"),
    "accents": repeated("e\u0301"),
    "emoji": drawn([*map(chr, range(0x1F600, 0x1F640)), " a"]),
    "mojibake": repeated("cafÃ© "),
    "mojibake-lines": lambda size: "cafÃ© 锛\n" + repeated("é\n")(size - 20),
    "table-rows": numbered("<tr><td>{0}</td><td>a</td></tr>\n"),
    "tags": repeated("<p>a"),
    "brackets": repeated("<a"),
    "entities": repeated("&lt;"),
    "forum": repeated("[b]a[/b]"),
    "forum-unclosed": lambda size: repeated("[b]")(size - 4) + "[/b]",
    "wiki": repeated("[[Ab]] "),
    "links": repeated("[a](/b) "),
    "markdown-table": repeated("|a|b|\n|-|-|\n"),
    "inline-code": repeated("`a` "),
    "fences": repeated("```\na\n```\nb\n"),
    "prose-and-code": lambda size: "```\na\n```\nwww.a.cn\n" + TEXTS["short-lines"](size - 20),
    "code": numbered("x{0} = f(y);\n"),
}


def _records(records: Iterable[dict[str, str]]) -> str:
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)


def _site(text: Text, size: int) -> str:
    """The long page shares a line with some short ones."""
    long = json.dumps(text(size))[1 : size - 100].rstrip("\\")
    pages = [json.loads(f'"{long}"'), *(f"The page of ferry {number} and its tides." for number in range(9))]
    return _records(
        {"url": f"https://example.org/{at}", "text": f"Share this\n{page}"} for at, page in enumerate(pages)
    )


def _field(item: str, size: int) -> str:
    return '{"text":"A word.","field":[' + repeated(item)(size - 40) + "1]}"


def _copies(text: Text, size: int) -> str:
    return _records({"text": text(size - 100) + end} for end in ("one", "two"))


FILES: dict[str, tuple[str, Text]] = {name: ("record.txt", text) for name, text in TEXTS.items()} | {
    "source-file": ("record.js", TEXTS["code"]),
    "page-of-rows": ("record.html", lambda size: "<html><body><table>" + TEXTS["table-rows"](size - 20)),
    "page-of-tags": ("record.html", lambda size: "<html><body>" + TEXTS["tags"](size - 20)),
    "page-of-prose": ("record.html", lambda size: "<html><body><p>" + TEXTS["prose"](min(size, _PAGE_LIMIT) - 20)),
    "page-of-lines": (
        "record.html",
        lambda size: "<html><body><pre>" + TEXTS["short-lines"](min(size, _PAGE_LIMIT) - 20),
    ),
    "page-of-attributes": ("record.html", lambda size: "<html><body><p" + numbered(" a{0:x}")(size - 40) + ">A word."),
    "json-text": ("record.jsonl", lambda size: json.dumps({"text": TEXTS["short-lines"](size * 2 // 3 - 20)})),
    "json-fields": ("record.jsonl", lambda size: "{" + numbered('"{0:x}":1,')(size - 20) + '"text":"A word."}'),
    "json-lists": ("record.jsonl", partial(_field, "[],")),
    "json-nested": ("record.jsonl", partial(_field, '[[[[{"":{"":{}}}]]]],')),
    "json-long-field": ("record.jsonl", partial(_field, '"a@b.cn",')),
    "site-lines": ("records.jsonl", partial(_site, TEXTS["distinct-lines"])),
    "site-blank-lines": ("records.jsonl", partial(_site, TEXTS["blank-lines"])),
    "near-copies": ("records.jsonl", partial(_copies, TEXTS["single-letters"])),
    "several-words": (
        "records.jsonl",
        lambda size: _records({"text": TEXTS["one-word"](size)[n::8]} for n in range(8)),
    ),
}


@dataclass(frozen=True)
class Usage:
    step: str
    before_mb: float
    peak_mb: float
    cpu_seconds: float


def _megabytes(field: str) -> float:
    return int(re.findall(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())[0]) * 1024 / 1e6


def _execute(job: Job, workspace: Workspace) -> Usage:
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before = _megabytes("VmRSS")
    job.execute(workspace)
    return Usage(f"{job.layer} {job.step}".strip(), before, _megabytes("VmHWM"), job.result(workspace).cpu_seconds)


class MeasuringRunner:
    def __init__(self, workspace: Workspace, worker: Worker) -> None:
        self.workspace, self.worker, self.checkpoints = workspace, worker, Checkpoints(workspace)
        self.usages: list[Usage] = []

    def run(self, jobs: Sequence[Job]) -> list[JobResult]:
        for job in jobs:
            self.usages.append(self.worker.submit(partial(_execute, job, self.workspace)).result())
        return [job.result(self.workspace) for job in jobs]

    attempt = run

    def apply(self, layers: Sequence[Filter[Any]], shards: Sequence[Shard], step: str = "") -> list[Shard]:
        for layer in layers:
            results = self.run([filter_job(layer, shard, step) for shard in shards])
            shards = [_spared(layer, *pair) for pair in zip(shards, results, strict=True)]
        return list(shards)

    def mark(self, *_: object) -> None:
        pass

    note = mark


def _spared(layer: Filter[Any], shard: Shard, result: JobResult) -> Shard:
    """The shard with the layer's measurements, and without its decision."""
    after = after_filter(layer, shard, result)
    if layer.name == "export":  # its shuffle holds only the documents that it kept
        return after
    return replace(shard, text_key=after.text_key, measurements=after.measurements, sorted_keys=after.sorted_keys)


def measure(shape: str, size: int, recipe: str, settings: Mapping[str, Any]) -> list[Usage]:
    name, text = FILES[shape]
    with tempfile.TemporaryDirectory() as folder:
        (record := Path(folder, name)).write_text(text(size), "utf-8")
        worker = Worker(Path(folder, "worker.log"))
        try:
            with open_run(Call(f"{folder}/out", [str(record)], recipe, settings, workers=1)) as run:
                runner = MeasuringRunner(run.workspace, worker)
                run.begin()
                curate.make_version(run, runner)
        finally:
            worker.end()
    return runner.usages


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--shapes", nargs="+", choices=FILES, default=list(FILES), metavar="NAME")
    parser.add_argument("--mb", type=float, default=31.9)
    parser.add_argument("--recipe", default="default")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    arguments = parser.parse_args()
    print("| Shape | Peak, MB | CPU s | Most growth, MB |\n|---|--:|--:|---|")
    for shape in arguments.shapes:
        usages = measure(shape, int(arguments.mb * 1e6), arguments.recipe, parse_overrides(arguments.set))
        usages.sort(key=lambda usage: usage.before_mb - usage.peak_mb)
        steps = ", ".join(f"{usage.step} {usage.peak_mb - usage.before_mb:,.0f}" for usage in usages[:4])
        peak, seconds = max(usage.peak_mb for usage in usages), sum(usage.cpu_seconds for usage in usages)
        print(f"| {shape} | {peak:,.0f} | {seconds:.0f} | {steps} |", flush=True)


if __name__ == "__main__":
    main()
