"""Prepares text samples for the report. Text is masked before it is cut, since a cut can disguise personal data."""

import re
from dataclasses import replace
from typing import TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mindsieve.io.readers.record import SHUFFLE_KEY
from mindsieve.privacy.outputs import Kinds, mask_column
from mindsieve.report.shard_statistics import SAMPLE_CHARACTERS, ShardCollector
from mindsieve.report.statistics import AFTER, BEFORE, KEPT, SHOWN_SAMPLES, Statistics
from mindsieve.report.summary import WITHHELD, Line, Sample
from mindsieve.workspace.folder import Workspace
from mindsieve.workspace.shard import ROW_BITS, ROW_MASK
from mindsieve.workspace.state import Dataset

Text = TypeVar("Text", str, None)

_SHOWN, _SHOWN_LABEL, _LEAD = 500, 160, 60  # characters
_MARGIN = 1000  # characters at the end of a stored sample, which may stop inside personal data
_MOST_LINES = 50
_MOST_SHARDS_READ = 2
_LABELS = ("id", "source", "url", "detail", "other_id")
_URL = re.compile(r"://[!-~]+")
_CREDENTIAL = re.compile(r"(?<=://)[^/?#]{1,300}(?=@)|(?<==)[\w%.~+/=:@-]{12,}")  # a user, or a parameter's long value


def with_originals(statistics: Statistics, workspace: Workspace, dataset: Dataset) -> Statistics:
    """Adds the original's text to sampled duplicates whose original is in another shard. It opens only a few shards."""
    samples = statistics.samples
    wanting = pc.and_(samples["duplicate_of"].is_valid(), samples["other"].is_null()).to_numpy()
    partners = np.where(wanting, samples["duplicate_of"].fill_null(-1).to_numpy(), -1)
    columns = {name: np.array(samples[name].to_pylist(), object) for name in ("other", "other_id")}
    has_pairs = pc.is_in(samples["kind"], samples["kind"].filter(samples["other"].is_valid())).to_numpy()
    numbers = (partners >> ROW_BITS)[np.lexsort((samples[SHUFFLE_KEY].to_numpy(), has_pairs))]
    shards = {shard.number: shard for shard in dataset.shards}
    for number in [number for number in dict.fromkeys(numbers.tolist()) if number in shards][:_MOST_SHARDS_READ]:
        shard, at = ShardCollector(workspace, dataset, shards[number]), partners >> ROW_BITS == number
        columns["other"][at] = shard.few_texts(partners[at] & ROW_MASK)
        columns["other_id"][at] = shard.shown(partners[at] & ROW_MASK, ["id"])["id"].to_pylist()
    for name, values in columns.items():
        samples = samples.set_column(samples.column_names.index(name), name, pa.array(values, pa.large_string()))
    return replace(statistics, samples=samples)


def shown_samples(samples: pa.Table, mask: Kinds) -> dict[str, list[Sample]]:
    rows = samples.filter(pc.invert(pc.is_in(samples["kind"], pa.array([BEFORE, AFTER])))).to_pylist()
    by_kind: dict[str, list[dict]] = {}
    rows = [row for row in rows if row["kind"] not in WITHHELD]
    for row in sorted(rows, key=lambda row: row["other"] is None):  # whole pairs first
        some = by_kind.setdefault(row["kind"], [])
        some += [row] * (len(some) < SHOWN_SAMPLES * (3 if row["kind"] == KEPT else 1))
    rows = [row for some in by_kind.values() for row in some]
    for name in ("text", "other", *_LABELS):
        for row, value in zip(rows, _masked([row[name] for row in rows], mask), strict=True):
            row[name] = value
    for row in rows:
        start = _first_change(row["text"], row["other"]) if row["kind"].endswith(".") else 0
        row |= {name: _cut(row[name], _SHOWN_LABEL) for name in _LABELS}
        row |= {name: _cut(row[name], _SHOWN, start) for name in ("text", "other")}
        row |= {name: None for name in ("value", "limit") if not np.isfinite(row[name] or 0)}
    return {kind: [Sample(**row) for row in some] for kind, some in by_kind.items()}


def shown_lines(lines: pa.Table, mask: Kinds) -> list[Line]:
    columns = lines[:_MOST_LINES].to_pydict()
    sites, texts = (_masked([each[:SAMPLE_CHARACTERS] for each in columns[name]], mask) for name in ("site", "line"))
    return [
        Line(site=_cut(site, _SHOWN_LABEL), line=_cut(line, _SHOWN_LABEL), pages=pages)
        for site, line, pages in zip(sites, texts, columns["pages"], strict=True)
    ]


def _masked(texts: list[str | None], mask: Kinds) -> list:
    bare = [text and _without_credentials(text) for text in texts] if "secret" in mask else texts
    masked = mask_column(pa.array(bare, pa.large_string()), mask).to_pylist()
    return [
        new[:-_MARGIN] if old and len(old) == SAMPLE_CHARACTERS else new for old, new in zip(texts, masked, strict=True)
    ]


def _without_credentials(text: str) -> str:
    """Blanks out what may be a signature or a session id in a URL. No pattern for secrets can recognise those."""
    return _URL.sub(lambda url: _CREDENTIAL.sub("…", url[0]), text)


def _first_change(before: str, after: str) -> int:
    shared = min(len(before), len(after))
    return max(next((at for at in range(shared) if before[at] != after[at]), shared) - _LEAD, 0)


def _cut(text: Text, size: int, start: int = 0) -> Text:
    if text is None:
        return None
    return "…" * (start > 0) + text[start : start + size] + "…" * (len(text) > start + size)
