"""The documents of a workspace, with their scores and decisions, as the last finished run left them.

Everything that leaves this module has its personal data masked, and a document that was taken down has no text.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mindsieve.config.errors import WrongCall
from mindsieve.documents import Documents
from mindsieve.layers.templates.removed_lines import removed_lines
from mindsieve.privacy.outputs import mask_column, mask_ids
from mindsieve.query.stats import finished_dataset, stats
from mindsieve.workspace.columns import live_rows, open_documents
from mindsieve.workspace.decisions import read_decisions
from mindsieve.workspace.folder import Workspace
from mindsieve.workspace.output_columns import shown_column
from mindsieve.workspace.shard import ROW_BITS, ROW_MASK, Shard, crawl_drop_of
from mindsieve.workspace.state import Dataset
from mindsieve.workspace.takedowns import REASON, Takedown, Takedowns

if TYPE_CHECKING:
    import pandas as pd

COLUMNS = (
    *("id", "source", "url", "text", "lang", "kept", "reason", "duplicate_of", "ppl", "quality_score"),
    *("value", "limit", "file", "position", "detail", "domain"),
)
_RECORD_COLUMNS = ("fields", "file", "position", "detail")
_INTERNAL_COLUMNS = (
    *("page_title", "page_rest"),  # cut short before masking, so they can end in half an address
    *("text", "text_hash", "signature", "unit_hashes", "embedding", "token_ids", "scored_windows"),
)
_QUOTING_COLUMNS = ("text", "fields", "boilerplate_title", "boilerplate_removed")
_DUPLICATES = pa.schema(
    {
        "id": pa.large_string(),
        "duplicate_of": pa.large_string(),
        "similarity": pa.float64(),
        "compared_with": pa.large_string(),
        "reason": pa.string(),
        "source": pa.large_string(),
        "file": pa.string(),
        "position": pa.int64(),
    }
)
_AS_IN_DOCS = [name for name in _DUPLICATES.names if name not in ("similarity", "compared_with")]
_LABEL_CHARACTERS = 80


class Corpus:
    """What `mindsieve.open` returns. It reads a shard at a time, and only the columns that are asked for."""

    def __init__(self, folder: str | Path, dataset: Dataset | None = None) -> None:
        self.workspace = Workspace.open(folder)
        self.dataset = dataset or finished_dataset(self.workspace)
        self.decisions = lru_cache(maxsize=64)(self._read_decisions)

    def __repr__(self) -> str:
        counts = self.dataset.counts()
        return f"<Corpus {self.workspace.root}: {counts['kept']:,} of {counts['read']:,} documents kept>"

    def stats(self) -> dict[str, Any]:
        return stats(self.workspace)

    def templates(self) -> pa.Table:
        """The lines that `templates` removed: `site`, `line`, and from how many `pages`."""
        lines = removed_lines(self.workspace, self.dataset.shards)
        return lines.set_column(0, "site", mask_column(lines["site"].combine_chunks(), self.dataset.mask))

    def duplicates(self) -> pa.Table:
        """The documents dropped as copies, each with the `id` that it is a `duplicate_of` and a `similarity`."""
        return pa.concat_tables([_DUPLICATES.empty_table(), *duplicate_tables(self)])

    @property
    def measures(self) -> list[str]:
        """The columns that the layers stored, which can be asked for besides the usual ones."""
        measurements = self.dataset.shards[0].measurements.values() if self.dataset.shards else []
        return [name for found in measurements for name in found.columns if name not in _INTERNAL_COLUMNS]

    @property
    def columns(self) -> list[str]:
        """The columns that are returned by default."""
        return [*COLUMNS, *(name for name in ("split", "copies") if name in self.measures)]

    def to_arrow(self, **choice: Any) -> pa.Table:
        """Takes the arguments of `tables`."""
        if tables := list(self.tables(**choice)):
            return pa.concat_tables(tables)
        columns = choice.get("columns") or self.columns
        if self.dataset.shards:  # an empty choice has the types of any other
            return self.table(self.dataset.shards[0], np.empty(0, int), columns)
        return pa.table({name: [] for name in columns})

    def to_pandas(self, **choice: Any) -> "pd.DataFrame":
        """Takes the arguments of `tables`."""
        return self.to_arrow(**choice).to_pandas()

    def tables(
        self,
        *,
        kept: bool | None = None,
        reason: str | None = None,
        source: str | None = None,
        domain: str | None = None,
        lang: str | None = None,
        crawl_drop: int | None = None,
        sample: int | None = None,
        columns: Sequence[str] | None = None,
    ) -> Iterator[pa.Table]:
        """The chosen documents in input order, as one table for each shard.

        `reason` is `layer.rule` or a layer's name. `sample` takes a random few, which are the same every time.
        """
        columns = self.columns if columns is None else columns
        known = list(dict.fromkeys([*COLUMNS, *_RECORD_COLUMNS, *self.measures]))
        if unknown := [name for name in columns if name not in known]:
            raise WrongCall(f"there is no column {unknown[0]}; the columns are {', '.join(known)}")
        reasons = None if reason is None else self._reasons(reason)
        groups, shards = {"source": source, "domain": domain, "lang": lang}, self._shards_of(crawl_drop)
        chosen = ((shard, self._members(shard, self._rows(shard, kept, reasons), groups)) for shard in shards)
        for shard, rows in chosen if sample is None else self._sample(chosen, sample):
            if len(rows):
                yield self.table(shard, rows, columns)

    def table(self, shard: Shard, rows: np.ndarray, columns: Sequence[str]) -> pa.Table:
        """These rows of the shard, which must be sorted, as users may see them."""
        return self.shown(shard, open_documents(self.workspace, shard, rows), columns)

    def shown(self, shard: Shard, documents: Documents, columns: Sequence[str]) -> pa.Table:
        """Like `table`, for documents that are open already."""
        decisions = self.decisions(shard.number).take(documents.rows).combine_chunks()
        layers = self.dataset.layers
        reached = reached_layers(decisions["reason"], layers)
        owners = {name: layer for layer in layers for name in shard.columns_of(layer) if name != "domain"}

        def column(name: str) -> pa.Array:
            if name == "kept":
                return decisions["reason"].is_null()
            if name == "duplicate_of":
                return self.ids(self._survivors(decisions[name].fill_null(-1).to_numpy()))
            if name == "detail":
                found = mask_column(decisions[name].combine_chunks(), self.dataset.mask)
                return pc.coalesce(found, shown_column(documents, shard, name, self.dataset.mask))
            if name in decisions.column_names:
                return decisions[name]
            values = shown_column(documents, shard, name, self.dataset.mask)
            if name == "semantic_partner":
                values = self.ids(values.fill_null(-1).to_numpy())
            if name in _QUOTING_COLUMNS:
                values = pc.if_else(self._is_taken_down(shard, documents, decisions["reason"]), None, values)
            if name == "text":
                return self._masked_text(pc.if_else(reached > 0, values, None), reached)
            # A run with other thresholds may have measured more, which a fresh run would not show.
            return pc.if_else(reached >= layers.index(owners[name]), values, None) if name in owners else values

        return pa.table({name: column(name) for name in columns})

    def _is_taken_down(self, shard: Shard, documents: Documents, reasons: pa.ChunkedArray) -> np.ndarray:
        """A takedown holds from the moment that it is recorded, and for the documents of earlier versions too."""
        found = pc.equal(reasons, REASON).fill_null(False).to_numpy()
        if self._newer_takedowns and len(documents):
            from mindsieve.layers.takedown.matching import named_by

            found = found | named_by(self.workspace, shard, documents.rows, self._newer_takedowns)
        return found

    @cached_property
    def _newer_takedowns(self) -> list[Takedown]:
        return [each for each in Takedowns.load(self.workspace).entries if each.number not in self.dataset.takedowns]

    def _masked_text(self, text: pa.Array, reached: np.ndarray) -> pa.Array:
        """Masks the text of documents that were dropped before `clean`, which masks all other text."""
        if "clean" not in self.dataset.layers:
            return text
        raw = pa.array(reached < self.dataset.layers.index("clean"))
        return pc.replace_with_mask(text, raw, mask_column(text.filter(raw), self.dataset.mask))

    def _read_decisions(self, shard_number: int) -> pa.Table:
        shard = self.dataset.shards[shard_number]
        return read_decisions(self.workspace, shard, live_rows(self.workspace, shard))

    def _reasons(self, asked: str) -> list[str]:
        present = list(self.dataset.counts()["dropped"])
        if asked.partition(".")[0] not in self.dataset.layers:
            raise WrongCall(
                f"{asked} is no layer or reason of this run; its reasons are {', '.join(present) or 'none'}"
            )
        return [reason for reason in present if asked in (reason, reason.partition(".")[0])]

    def _rows(self, shard: Shard, kept: bool | None, reasons: list[str] | None) -> np.ndarray:
        column = self.decisions(shard.number)["reason"]
        chosen = np.ones(shard.rows, bool) if kept is None else column.is_null().to_numpy() == kept
        if reasons is not None:
            chosen &= pc.is_in(column, pa.array(reasons, pa.string())).to_numpy()
        return np.flatnonzero(chosen)

    def _shards_of(self, crawl_drop: int | None) -> list[Shard]:
        if crawl_drop not in (None, *self.dataset.crawl_drops):
            numbers = ", ".join(map(str, self.dataset.crawl_drops)) or "none"
            raise WrongCall(f"there is no crawl drop {crawl_drop} (crawl drops: {numbers})")
        return [each for each in self.dataset.shards if not crawl_drop or crawl_drop_of([each]) == f"drop-{crawl_drop}"]

    def _members(self, shard: Shard, rows: np.ndarray, groups: dict[str, str | None]) -> np.ndarray:
        """The rows with these labels. A label can be given in full, or shortened as an alarm prints it."""
        for group, label in groups.items():
            if label is not None and len(rows):
                shown, label = self.table(shard, rows, [group])[group], label.encode(errors="backslashreplace").decode()
                rows = rows[
                    pc.or_(pc.equal(shown.fill_null(""), label), pc.equal(short_labels(shown), label)).to_numpy()
                ]
        return rows

    def _sample(self, chosen: Iterator[tuple[Shard, np.ndarray]], size: int) -> Iterator[tuple[Shard, np.ndarray]]:
        shuffle_keys, references = np.empty(0, np.uint64), np.empty(0, np.int64)
        for shard, rows in chosen:
            shuffle_keys = np.append(shuffle_keys, open_documents(self.workspace, shard, rows).shuffle_keys)
            lowest = shuffle_keys.argsort(kind="stable")[:size]
            shuffle_keys, references = (
                shuffle_keys[lowest],
                np.append(references, rows | shard.number << ROW_BITS)[lowest],
            )
        return ((shard, np.sort(references[at] & ROW_MASK)) for shard, at in self.by_shard(references))

    def ids(self, references: np.ndarray) -> pa.Array:
        """The masked id of each referenced document, and null for a negative reference."""
        ids = np.full(len(references), None)
        for shard, at in self.by_shard(references):
            rows = references[at] & ROW_MASK
            own = open_documents(self.workspace, shard, np.arange(shard.rows)).column("id").take(rows)
            ids[at] = mask_ids(own, shard.name, rows, self.dataset.mask).to_pylist()
        return pa.array(ids, pa.large_string())

    def _survivors(self, references: np.ndarray) -> np.ndarray:
        """Follows each reference to a kept document: the first of some exact copies can itself be a near copy."""
        onward = np.full(len(references), -1)
        for shard, at in self.by_shard(references):
            named = self.decisions(shard.number)["duplicate_of"].take(references[at] & ROW_MASK)
            onward[at] = named.fill_null(-1).to_numpy()
        return np.where(onward >= 0, self._survivors(onward), references) if (onward >= 0).any() else references

    def by_shard(self, references: np.ndarray) -> Iterator[tuple[Shard, np.ndarray]]:
        """Each shard that the references point into, with the indexes of those references."""
        numbers = references >> ROW_BITS
        for number in np.unique(numbers[references >= 0]):
            yield self.dataset.shards[number], np.flatnonzero(numbers == number)


def reached_layers(reasons: pa.ChunkedArray, layers: list[str]) -> np.ndarray:
    """For each document, the index of the layer that dropped it, or the number of layers if it was kept."""
    dropping_layer = pc.list_element(pc.split_pattern(reasons, "."), 0)
    return pc.index_in(dropping_layer, pa.array(layers)).fill_null(len(layers)).to_numpy()


def duplicate_tables(corpus: Corpus) -> Iterator[pa.Table]:
    """The documents that were dropped as duplicates, each with the one that it matched, a shard at a time."""
    for shard in corpus.dataset.shards:
        decisions = corpus.decisions(shard.number)
        # A Bloom filter names no document.
        is_copy = pc.or_kleene(decisions["duplicate_of"].is_valid(), pc.ends_with(decisions["reason"], "duplicate"))
        rows = np.flatnonzero(is_copy.fill_null(False).to_numpy())
        if len(rows):
            others, similarities = _comparisons(corpus, decisions.take(rows))
            table = corpus.table(shard, rows, _AS_IN_DOCS).append_column("compared_with", corpus.ids(others))
            table = table.append_column("similarity", pa.array(similarities, from_pandas=True))
            yield table.select(_DUPLICATES.names).cast(_DUPLICATES)


def _comparisons(corpus: Corpus, decisions: pa.Table) -> tuple[np.ndarray, np.ndarray]:
    """The document that each duplicate was compared with, and their similarity.

    An exact copy of a document that was itself dropped as a duplicate takes over that document's comparison.
    """
    others, similarities = (
        decisions["duplicate_of"].fill_null(-1).to_numpy().copy(),
        decisions["value"].to_numpy().copy(),
    )
    is_exact = pc.equal(decisions["reason"], "exact.duplicate").to_numpy()
    for shard, at in corpus.by_shard(np.where(is_exact, others, -1)):
        onward = corpus.decisions(shard.number).take(others[at] & ROW_MASK)
        at, onward = at[onward["duplicate_of"].is_valid().to_numpy()], onward.filter(onward["duplicate_of"].is_valid())
        others[at], similarities[at] = onward["duplicate_of"].to_numpy(), onward["value"].to_numpy()
    return others, similarities


def short_labels(labels: pa.ChunkedArray) -> pa.LargeStringArray:
    """Sources, domains or languages as the report and alarms name them: short, printable, and empty for null.

    The labels must be masked already.
    """
    distinct = labels.combine_chunks().dictionary_encode("encode")
    short = [(label or "")[:_LABEL_CHARACTERS] for label in distinct.dictionary.to_pylist()]
    plain = [each if each.isprintable() else "".join(c if c.isprintable() else "?" for c in each) for each in short]
    return pa.array(plain, pa.large_string()).take(distinct.indices)
