"""Collects one shard's statistics from its text, stored decisions and columns. It knows no layer's rules."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mindsieve.config.overrides import GROUPS as GROUP_NAMES
from mindsieve.io.readers.record import SHUFFLE_KEY
from mindsieve.layers.extract.pdf_pass import PAGES_WITHOUT_TEXT
from mindsieve.layers.templates.removed_lines import removed_lines
from mindsieve.query.corpus import Corpus, reached_layers, short_labels
from mindsieve.report.sentence_fingerprints import fingerprints
from mindsieve.report.statistics import (
    AFTER,
    BEFORE,
    GROUP_SUMS,
    GROUPS,
    KEPT,
    LENGTH,
    SAMPLES,
    UNREAD,
    Statistics,
    bounded_groups,
    commonest_lines,
    fingerprint_table,
    most_samples,
    sums,
)
from mindsieve.workspace.columns import open_documents, pick_text, read_table
from mindsieve.workspace.folder import Workspace
from mindsieve.workspace.rule_statistics import PASSED, Series, counts_table, histogram
from mindsieve.workspace.shard import ROW_BITS, ROW_MASK, Shard
from mindsieve.workspace.state import Dataset

SAMPLE_CHARACTERS = 4000
_HEAD, _TAIL = 1000, 500  # bytes of a document that health looks at; site names stand at either end
_AHEAD = 1500  # bytes that are masked and not shown, since they may start inside personal data
_LEAST_CHANGE = 4  # bytes; less is mostly white space


class ShardCollector:
    def __init__(self, workspace: Workspace, dataset: Dataset, shard: Shard) -> None:
        """Of `dataset`, only the layers and the recipe are used."""
        self.workspace, self.layers, self.number = workspace, dataset.layers, shard.number
        self.shard, self.rows = replace(shard, number=0), np.arange(shard.rows)
        self.corpus = Corpus(workspace.root, replace(dataset, shards=[self.shard]))
        self.documents = open_documents(workspace, shard, self.rows)
        self.decisions = self.corpus.decisions(0)
        self.reached = reached_layers(self.decisions["reason"], self.layers)
        self.kept = self.reached == len(self.layers)

    def collect(self, health_documents: int) -> Statistics:
        (first, before), after = self.stages[0], self.stages[-1][1]
        sides = {
            BEFORE: (before, np.flatnonzero((self.reached > self.layers.index(first)) & (self.sizes[0] > 0))),
            AFTER: (after, np.flatnonzero(self.kept)),
        }
        lengths = [histogram(LENGTH, side, _sizes(text)[rows]) for side, (text, rows) in sides.items()]
        of_rules = [read_table(self.workspace.store / name) for name in self.shard.evidence]
        health = [
            self._excerpts(side, text, self._sample_rows(rows, health_documents))
            for side, (text, rows) in sides.items()
        ]
        series = [*lengths, *self._measures(), *self._unread_pages()]
        return Statistics(
            self._groups(),
            pa.concat_tables([counts_table(series), *of_rules]),
            _fingerprints(*sides[BEFORE], *sides[AFTER]),
            pa.concat_tables([*health, self._samples()]),
            commonest_lines(removed_lines(self.workspace, [self.shard])),
        )

    def few_texts(self, rows: np.ndarray) -> list[str]:
        """Like `_texts`, but reads only these rows."""
        texts: dict[int, str] = {}
        for stage in np.unique(self._last_stage[rows]):
            own = np.unique(rows[self._last_stage[rows] == stage])
            found = pick_text(self.workspace, self._stage_shards[stage][1], own)
            texts |= {row: _start(text.as_buffer()) for row, text in zip(own, found, strict=True)}
        return [texts[row] for row in rows]

    def shown(self, rows: np.ndarray, columns: list[str]) -> pa.Table:
        """Masked, as `docs` has them. Rows can repeat, and be in any order."""
        distinct, places = np.unique(rows, return_inverse=True)
        return self.corpus.table(self.shard, distinct, columns).take(places)

    @cached_property
    def stages(self) -> list[tuple[str, pa.LargeStringArray]]:
        """The shard's text as each rewriting layer left it, with that layer's name."""
        return [(name, open_documents(self.workspace, shard, self.rows).text) for name, shard in self._stage_shards]

    @cached_property
    def _stage_shards(self) -> list[tuple[str, Shard]]:
        """The shard as each rewriting layer left it. Markup is not text yet, so `extract` stands in for `ingest`."""
        rewriting = [(name, found) for name, found in self.shard.measurements.items() if "text" in found.columns]
        names = ["ingest", *(name.partition(".")[0] for name, _ in rewriting)]
        shards = [replace(self.shard, measurements=dict(rewriting[:count])) for count in range(len(names))]
        return list(zip(names, shards, strict=True))["extract" in names :]

    @cached_property
    def sizes(self) -> np.ndarray:
        """Bytes, by stage and document."""
        return np.stack([_sizes(text) for _, text in self.stages])

    @cached_property
    def _last_stage(self) -> np.ndarray:
        """For each document, the last stage that it passed.

        A later stage can have text for it too, left by a run with other thresholds.
        """
        places = [self.layers.index(name) for name, _ in self._stage_shards]
        return np.maximum(np.searchsorted(places, self.reached) - 1, 0)

    @cached_property
    def _labels(self) -> dict[str, pa.Array]:
        table = self.corpus.table(self.shard, self.rows, GROUP_NAMES)
        return {group: short_labels(table[group]) for group in GROUP_NAMES}

    @cached_property
    def _shuffle_keys(self) -> np.ndarray:
        return self.documents.shuffle_keys

    def _texts(self, rows: np.ndarray) -> list[str]:
        """The start of each, as the last layer that it reached left it."""
        return [_start(self._bytes(self._last_stage[row], row)) for row in rows]

    def _bytes(self, stage: int, row: int) -> np.ndarray:
        return np.frombuffer(self.stages[stage][1][row].as_buffer(), np.uint8)

    def _change(self, stage: int, row: int) -> tuple[str, str]:
        """The text before and after the stage, from well ahead of where they first differ."""
        before, after = self._bytes(stage - 1, row), self._bytes(stage, row)
        shared = min(len(before), len(after))
        start = max(int(np.append(before[:shared] != after[:shared], True).argmax()) - _AHEAD, 0)
        return _start(before[start:]), _start(after[start:])

    def _sample_rows(self, rows: np.ndarray, count: int) -> np.ndarray:
        """A repeatable random sample: the rows with the lowest shuffle keys."""
        shuffle_keys = self._shuffle_keys[rows]
        if len(rows) > count:  # sorting only those is far cheaper
            low = shuffle_keys <= np.partition(shuffle_keys, count)[count]
            rows, shuffle_keys = rows[low], shuffle_keys[low]
        return rows[shuffle_keys.argsort(kind="stable")[:count]]

    def _groups(self) -> pa.Table:
        def part(reason: pa.Array, *amounts: np.ndarray) -> pa.Table:
            columns = self._labels | {"reason": reason.cast(pa.large_string())}
            return pa.table(
                columns | {name: each.astype(np.int64) for name, each in zip(GROUP_SUMS, amounts, strict=True)}
            )

        none = np.zeros(len(self.rows))
        tokens = np.where(self.kept, self.documents.values("tokens"), 0) if self.documents.has("tokens") else none
        parts = [
            part(self.decisions["reason"].fill_null(""), none + 1, self.sizes[self._last_stage, self.rows], tokens)
        ]
        for stage, (layer, _) in enumerate(self.stages[1:], 1):
            cut = (self.sizes[stage - 1] - self.sizes[stage]) * (self._last_stage >= stage)
            parts.append(part(pa.repeat(f"{layer}.", len(cut)), none, cut, none))
        joint = sums(pa.concat_tables(parts), [*GROUP_NAMES, "reason"], GROUP_SUMS)
        rest = joint.select(["lang", "reason", *GROUP_SUMS]).columns
        tables = [pa.table([pa.repeat(name, len(joint)), joint[name], *rest], GROUPS.names) for name in GROUP_NAMES]
        return bounded_groups(pa.concat_tables(tables).cast(GROUPS))

    def _measures(self) -> Iterator[Series]:
        """A histogram of each float column, so that a score has one even while no threshold is set."""
        for name, found in self.shard.measurements.items():
            layer = name.partition(".")[0]
            if not found.segments or found.segments[0].endswith(".arrow") or "text" in found.columns:
                continue
            segments = [read_table(self.workspace.store / path) for path in found.segments]
            table = pa.concat_tables(segments, promote_options="default")
            reached = self.reached[table["row"].to_numpy()] >= self.layers.index(layer)
            for field in table.schema:
                if pa.types.is_floating(field.type):
                    yield histogram(f"{layer}: {field.name}", PASSED, table[field.name].to_numpy()[reached])

    def _unread_pages(self) -> Iterator[Series]:
        """How many PDF files gave text, by the number of their pages that gave none."""
        if self.shard.measurement_of(PAGES_WITHOUT_TEXT):
            pages = self.documents.column(PAGES_WITHOUT_TEXT).fill_null(0).to_numpy()
            yield UNREAD, PASSED, *np.unique(pages[pages > 0].astype(float), return_counts=True)

    def _excerpts(self, side: str, text: pa.LargeStringArray, rows: np.ndarray) -> pa.Table:
        wholes = (text[row].as_buffer() for row in rows.tolist())
        cut = (
            bytes(each) if len(each) <= _HEAD + _TAIL else b"%b\n%b" % (each[:_HEAD], each[-_TAIL:]) for each in wholes
        )
        ends = [each.decode(errors="ignore") for each in cut]
        return _samples_table(
            kind=[side] * len(rows), keys=self._shuffle_keys[rows], text=ends, lang=self._labels["lang"].take(rows)
        )

    def _samples(self) -> pa.Table:
        reasons = self.decisions["reason"].fill_null(KEPT).combine_chunks().dictionary_encode()
        codes = reasons.indices.to_numpy()
        kinds = {kind: codes == code for code, kind in enumerate(reasons.dictionary.to_pylist())}
        # Personal data that `clean` could only find in cleaned text would show in the text before it.
        safe = self.kept & (self.documents.values("masked") == 0) if self.documents.has("masked") else self.kept
        stages = {f"{layer}.": stage for stage, (layer, _) in enumerate(self.stages) if stage}
        kinds |= {
            kind: safe & (abs(self.sizes[at] - self.sizes[at - 1]) >= _LEAST_CHANGE) for kind, at in stages.items()
        }
        chosen = {
            kind: self._sample_rows(np.flatnonzero(members), most_samples(kind)) for kind, members in kinds.items()
        }
        rows = np.concatenate([self.rows[:0], *chosen.values()])
        names = [kind for kind, some in chosen.items() for _ in some]

        references = self.decisions["duplicate_of"].take(rows)
        partners = references.fill_null(-1).to_numpy()
        here = (partners >= 0) & (partners >> ROW_BITS == self.number)
        other, other_id = np.full(len(rows), None), np.full(len(rows), None)
        texts = self._texts(rows)
        for at, kind in enumerate(names):
            if kind in stages:
                texts[at], other[at] = self._change(stages[kind], rows[at])
        other[here] = self._texts(partners[here] & ROW_MASK)
        other_id[here] = self.shown(partners[here] & ROW_MASK, ["id"])["id"].to_pylist()
        shown = self.shown(rows, ["id", "source", "url", "lang", "detail", "value", "limit"])
        return _samples_table(
            **dict(zip(shown.column_names, shown.columns, strict=True)),
            kind=names,
            keys=self._shuffle_keys[rows],
            text=texts,
            duplicate_of=references,
            other=other.tolist(),
            other_id=other_id.tolist(),
        )


def _fingerprints(
    before: pa.LargeStringArray, rows: np.ndarray, after: pa.LargeStringArray, kept: np.ndarray
) -> pa.Table:
    """The fingerprints before and after cleaning. That of an unchanged text is not computed twice."""
    prints, same = np.zeros(len(before), np.uint64), np.zeros(len(before), bool)
    prints[rows] = first = fingerprints(before, rows)
    same[rows] = pc.equal(before, after).to_numpy(zero_copy_only=False)[rows]
    changed = kept[~same[kept]]
    prints[changed] = fingerprints(after, changed)
    return fingerprint_table(first, prints[kept])


def _start(data: np.ndarray | pa.Buffer) -> str:
    return bytes(data[: 4 * SAMPLE_CHARACTERS + 4]).decode(errors="ignore")[:SAMPLE_CHARACTERS]


def _sizes(text: pa.LargeStringArray) -> np.ndarray:
    return pc.binary_length(text).to_numpy()


def _samples_table(keys: np.ndarray, **columns: Any) -> pa.Table:
    columns[SHUFFLE_KEY], none = keys, pa.nulls(len(keys))
    return pa.table({name: columns.get(name, none) for name in SAMPLES.names}).cast(SAMPLES)
