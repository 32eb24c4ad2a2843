"""The summary of a dataset, from which the page and the alarms are made. All text in it is masked."""

from pydantic import BaseModel

SUMMARY = "summary.json"
# A report travels with its version, so it has no samples of what the user's own lists keep out of one.
WITHHELD = ("ingest.removed", "rules.block_hosts", "rules.block_words", "decontaminate.overlap")
Pair = tuple[float | None, float | None]  # before and after; None where there is too little text to tell


class Group(BaseModel):
    """A source, domain or language. Sizes are in tokens if the text was tokenised, and else in bytes."""

    label: str | None  # None for all the small ones together
    kept: int = 0
    kept_size: float = 0
    dropped: dict[str, int] = {}  # reason → documents
    lost: dict[str, float] = {}  # layer → size, of documents that it dropped and of text that it cut

    @property
    def documents(self) -> int:
        return self.kept + sum(self.dropped.values())

    @property
    def size(self) -> float:
        return self.kept_size + sum(self.lost.values())

    def dropped_by(self, layer: str) -> int:
        return sum(count for reason, count in self.dropped.items() if reason.startswith(f"{layer}."))


class Rule(BaseModel):
    reason: str
    dropped: int
    hits: int  # also the documents that an earlier rule dropped
    sole: int  # the documents that no other rule of the layer hit


class Histogram(BaseModel):
    name: str
    series: dict[str, dict[int, int]]  # bin → documents
    limits: list[float] = []


class Health(BaseModel):
    sampled: tuple[int, int]
    duplicates: Pair
    entropy: dict[str, tuple[float, float]]  # by language; the key is empty if `language` is off
    distinct_trigrams: Pair
    coverage: Pair
    tags: Pair
    site_names: dict[str, Pair]


class Sample(BaseModel):
    """`other` is the text after a rewriting layer, or that of the document which this one copies."""

    id: str
    source: str | None
    url: str | None
    lang: str | None
    detail: str | None
    value: float | None
    limit: float | None
    text: str
    other: str | None
    other_id: str | None


class Line(BaseModel):
    site: str
    line: str
    pages: int


class Summary(BaseModel):
    in_tokens: bool
    groups: dict[str, list[Group]]  # by "source", "domain" and "lang", the largest first
    rules: list[Rule]
    histograms: list[Histogram]
    lengths: Histogram
    health: Health
    samples: dict[str, list[Sample]]  # by "kept", by reason, and by "LAYER." for text that a layer rewrote
    lines: list[Line]
    unread_pages: int = 0  # pictures, in PDF files whose other pages gave text
    partly_read_files: int = 0


def combined(groups: list[Group]) -> Group:
    whole = Group(label=None, kept=sum(each.kept for each in groups), kept_size=sum(each.kept_size for each in groups))
    for group in groups:
        for reason, count in group.dropped.items():
            whole.dropped[reason] = whole.dropped.get(reason, 0) + count
        for layer, size in group.lost.items():
            whole.lost[layer] = whole.lost.get(layer, 0) + size
    return whole
