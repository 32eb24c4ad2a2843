"""What the parts share: the call, the corpus and its samples, and the order in which the tools take their turns."""

import gzip
import io
from argparse import Namespace
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import pyarrow as pa
from fastwarc import ArchiveIterator, WarcRecordType

from benchmarks import corpora
from benchmarks.compare.figures import Figures

Turn = Callable[[int], object]


@dataclass
class Bench:
    call: Namespace
    scratch: Path
    figures: Figures

    @cached_property
    def has_pages(self) -> bool:
        return any(self.call.corpus.glob("*.warc*"))

    @cached_property
    def documents(self) -> pa.Table:
        return corpora.read(self.call.corpus)

    def by_turns(self, ours: Turn, peers: Sequence[Turn]) -> None:
        """A machine's speed drifts, so the peers' runs are spread over the gaps between ours."""
        waiting = [(peer, turn) for turn in range(self.call.peer_repeats) for peer in peers]
        gaps = max(self.call.repeats - 1, 1)
        for turn in range(self.call.repeats):
            ours(turn)
            for peer, peer_turn in waiting[turn::gaps] if turn < gaps else []:
                peer(peer_turn)

    def shape(self, name: str, mb: float | None = None) -> Path:
        is_usual = mb == (None if name in corpora.WHOLE else corpora.SAMPLE_MB)
        folder = (self.call.corpora or self.scratch / "corpora") / (name if is_usual else f"{name}-{mb:g}mb")
        if not folder.exists():
            corpora.derive(self.documents, folder, name, mb)
        return folder

    def text_mb(self, corpus: Path) -> float:
        def count() -> float:
            return sum(len(row["text"].encode()) for row in corpora.rows(corpus)) / 1e6

        return self.figures.take("corpus", f"MB of text in {corpus}", 0, count)

    def sample(self, mb: float, seed: int = 0) -> Path:
        """A folder with `files/` in the corpus's format, and their `documents.jsonl`: texts, or decoded pages."""
        folder = self.scratch / f"sample-{mb:g}-{seed}"
        if folder.exists():
            return folder
        table = corpora.sample(self.documents, mb, seed)
        if self.has_pages:
            _copy_pages(self.call.corpus, set(table["url"].to_pylist()), folder / "files")
            table = corpora.read(folder / "files")
        else:
            corpora.write(corpora.in_files(table), folder / "files")
        languages = ["zh" if chinese else "en" for chinese in corpora.is_chinese(table)]
        corpora.write_lines(table.select(["id", "text"]).append_column("lang", [languages]), folder / "documents.jsonl")
        return folder


def _copy_pages(corpus: Path, urls: set[str], folder: Path) -> None:
    folder.mkdir(parents=True)
    with (folder / "sample.warc.gz").open("wb") as file:
        for path in sorted(corpus.glob("*.warc*")):
            with path.open("rb") as stream:
                for record in ArchiveIterator(stream, WarcRecordType.response, parse_http=False):
                    if record.headers["WARC-Target-URI"].strip("<>") in urls:
                        record.write(plain := io.BytesIO())
                        file.write(gzip.compress(plain.getvalue(), 6))
