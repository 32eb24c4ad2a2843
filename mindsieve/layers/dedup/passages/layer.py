"""`passages` removes long passages that are repeated across documents from all but the first that holds them.

Each window of whole sentences gets a key. Each key's first holder is found, in this and all earlier crawl drops, and
the later holders lose the sentences that such windows cover.

A repeat inside one document stays. The layer runs after all filters so that the first holder is a kept document, unless
`mix` leaves it out. Stored scores therefore describe the text before the removal.
"""

from collections.abc import Iterator, Sequence
from itertools import groupby
from operator import itemgetter
from pathlib import Path

import numpy as np
import pyarrow as pa

from mindsieve.config.passages import PassagesSettings
from mindsieve.engine.groups import group_keys, thresholds
from mindsieve.engine.history import look_up, values_of, write_index
from mindsieve.engine.repeated_text import SEEN, TEXT_SCHEMA, KeysWritten, RepeatedText, Rewritten
from mindsieve.engine.stream import Stream
from mindsieve.io.hashing import key_of
from mindsieve.layer import Hit
from mindsieve.layers.dedup.passages.removed_passages import LAYER, REMOVED, SCHEMA
from mindsieve.layers.dedup.passages.sentence_windows import NOBODY, WORD, Windows
from mindsieve.workspace.columns import open_documents, write_table
from mindsieve.workspace.folder import Workspace
from mindsieve.workspace.jobs import JobResult
from mindsieve.workspace.shard import ROW_BITS, ROW_MASK, Shard
from mindsieve.workspace.sorted_keys import KeyRange, read_range, read_sorted, write_sorted

_BYTES_A_WORD = 6  # in the part of a text that is not searched


class Passages(RepeatedText[PassagesSettings]):
    name, version = LAYER, 3

    def run(self, stream: Stream) -> None:
        settings, shards = self.settings, stream.shards
        keys = [key_of(self.version, settings.min_words, each.number, each.text_key, each.live_key) for each in shards]
        groups = [group_keys(shard.measurements) for shard in shards] if settings.overrides else None
        self.remove_repeats(stream, shards, keys, [settings.model_dump(), groups, *settings.pattern_mark()])

    def write_keys(self, shard: Shard, workspace: Workspace, folder: Path) -> KeysWritten:
        live = open_documents(workspace, shard)
        prose = live.where(~live.holds_code)
        keys, rows = [np.empty(0, np.uint64)], [np.empty(0, np.int64)]
        for batch in prose.batches():
            windows = Windows(batch.text, self.settings.min_words)
            keys.append(windows.keys)
            rows.append(batch.rows[windows.page[windows.starts]])
        write_sorted(folder, np.concatenate(keys), np.concatenate(rows) | shard.number << ROW_BITS)
        return KeysWritten(len(live), len(live), measured=len(prose), keys=sum(map(len, keys)))

    def count(
        self, keyed: list[str], earlier: Sequence[str], part: KeyRange, workspace: Workspace, folder: Path
    ) -> JobResult:
        """Stores the new keys for later crawl drops, and the first holder of each key that a later document has too."""
        keys, references = read_range(workspace, keyed, part)
        order = keys.argsort(kind="stable")  # merges the sorted runs
        keys, references = keys[order], references[order]
        starts = np.flatnonzero(np.append(True, keys[1:] != keys[:-1])[: len(keys)])
        keys, first, last = (
            keys[starts],
            np.minimum.reduceat(references, starts),
            np.maximum.reduceat(references, starts),
        )
        old_keys, old_holders = look_up(workspace, earlier, keys)
        old = keys.searchsorted(old_keys)
        (folder / SEEN).mkdir()
        write_index(folder / SEEN, np.delete(keys, old), np.delete(first, old))
        first[old] = old_holders
        write_index(folder, keys[first != last], first[first != last])
        return JobResult(0, 0)

    def rewrite(self, shard: Shard, keyed: str, counted: list[str], workspace: Workspace, folder: Path) -> Rewritten:
        keys, references = read_sorted(workspace.store / keyed)
        rows = np.unique(references[values_of(workspace, counted, keys, NOBODY) < references] & ROW_MASK)
        live, suspects = open_documents(workspace, shard), open_documents(workspace, shard, rows)
        left, least = np.full((2, shard.rows), np.nan)
        # What is long enough for a passage may be the one copy that stays.
        least[rows] = np.minimum(thresholds(self.settings, "min_left", suspects), self.settings.min_words)
        texts, removed = [], []
        for batch in suspects.where(~np.isnan(least[rows])).batches():
            windows = Windows(batch.text, self.settings.min_words)
            holders = windows.lowest(values_of(workspace, counted, windows.keys, NOBODY))
            holders[holders >= batch.rows[windows.page] | shard.number << ROW_BITS] = NOBODY
            left[batch.rows] = np.bincount(windows.page, windows.weights * (holders == NOBODY)) / WORD
            left[batch.rows] += (batch.sizes - np.diff(windows.borders)) / _BYTES_A_WORD
            for page, passages in groupby(passages_of(windows, holders), itemgetter(0)):
                row, offset, text = int(batch.rows[page]), int(windows.borders[page]), batch.text[page].as_py().encode()
                spans = {(start - offset, stop - offset): holder for _, start, stop, holder in passages}
                removed += [(row, text[start:stop].strip(), holder) for (start, stop), holder in spans.items()]
                if left[row] >= least[row]:  # a dropped document keeps its text, for `mindsieve docs` to show
                    texts.append((row, without(text, list(spans))))
        if not removed:
            return Rewritten(len(live), len(live))
        write_table(_table(removed, SCHEMA), folder / REMOVED)
        left, least = left[live.rows], least[live.rows]
        return self.write_rewrite(folder, live, _table(texts, TEXT_SCHEMA), Hit("empty", left < least, left, least))


def passages_of(windows: Windows, holders: np.ndarray) -> Iterator[tuple[int, int, int, int]]:
    """(document, first byte, end, holder) for each run of pieces that have the same holder."""
    opens = np.flatnonzero((np.diff(holders, prepend=-1) != 0) | (np.diff(windows.page, prepend=-1) != 0))
    ends, gone = np.append(opens, len(holders))[1:], holders[opens] != NOBODY
    opens, ends = opens[gone], ends[gone]
    columns = windows.page[opens], windows.bounds[opens], windows.bounds[ends], holders[opens]
    return zip(*(column.tolist() for column in columns), strict=True)


def without(text: bytes, spans: list[tuple[int, int]]) -> bytes:
    """The text less the rising spans. Of the white space before a span and at its end, that with more lines stays."""
    parts, gap, done = list[bytes](), b"", 0
    for start, stop in [*spans, (len(text), len(text))]:
        if words := text[done:start].rstrip():
            parts += [gap, words] if parts else [words]
            gap = text[done + len(words) : start]
        gap = max(gap, text[start + len(text[start:stop].rstrip()) : stop], key=lambda blank: blank.count(b"\n"))
        done = stop
    return b"".join(parts)


def _table(rows: Sequence[tuple[object, ...]], schema: pa.Schema) -> pa.Table:
    return pa.table([[row[place] for row in rows] for place in range(len(schema))], schema=schema)
