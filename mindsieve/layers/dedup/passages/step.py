"""Passages across shards: write each window's key, find its first holder by partition, then cut it from the others."""

from collections.abc import Sequence
from functools import partial
from itertools import groupby
from operator import itemgetter
from pathlib import Path

import numpy as np
import pyarrow as pa

from mindsieve.config.passages import PassagesSettings
from mindsieve.engine.groups import group_keys, thresholds
from mindsieve.engine.history import History, look_up, values_of, write_index
from mindsieve.engine.repeats import SEEN, TEXT_SCHEMA, Repeats, write_rewrite
from mindsieve.engine.runner import Runner
from mindsieve.io.hashing import key_of
from mindsieve.layer import Hit
from mindsieve.layers.dedup.passages.cutting import passages_of, without
from mindsieve.layers.dedup.passages.removed import LAYER, REMOVED, SCHEMA
from mindsieve.layers.dedup.passages.windows import NOBODY, WORD, Windows
from mindsieve.workspace.columns import open_documents, write_table
from mindsieve.workspace.folder import Workspace
from mindsieve.workspace.jobs import JobResult
from mindsieve.workspace.shard import ROW_BITS, ROW_MASK, Shard
from mindsieve.workspace.sorted_keys import KeyRange, read_range, read_sorted, write_sorted

VERSION = 3  # raise it when keys or cuts would differ
_BYTES_A_WORD = 6  # in the part of a text that is not searched


def remove_passages(
    runner: Runner, settings: PassagesSettings, shards: Sequence[Shard], history: History
) -> tuple[list[Shard], History]:
    """Takes the kept documents of one crawl drop, and adds their windows to the history."""
    if not settings.enabled or not shards:
        return list(shards), history
    repeats = Repeats(LAYER, partial(_keys, settings.min_words), _find_holders, partial(_rewrite, settings))
    keys = [key_of(VERSION, settings.min_words, shard.number, shard.text_key, shard.live_key) for shard in shards]
    groups = [group_keys(shard.measurements) for shard in shards] if settings.overrides else None
    return repeats.remove(runner, shards, keys, [settings.model_dump(), groups, *settings.pattern_mark()], history)


def _keys(min_words: int, shard: Shard, workspace: Workspace, folder: Path) -> JobResult:
    live = open_documents(workspace, shard)
    prose = live.where(~live.holds_code)
    keys, rows = [np.empty(0, np.uint64)], [np.empty(0, np.int64)]
    for batch in prose.batches():
        windows = Windows(batch.text, min_words)
        keys.append(windows.keys)
        rows.append(batch.rows[windows.page[windows.starts]])
    write_sorted(folder, np.concatenate(keys), np.concatenate(rows) | shard.number << ROW_BITS)
    return JobResult(len(live), len(live), measured=len(prose), facts={"keys": sum(map(len, keys))})


def _find_holders(
    keyed: list[str], earlier: Sequence[str], part: KeyRange, workspace: Workspace, folder: Path
) -> JobResult:
    """Stores the new keys for later crawl drops, and the first holder of each key that a later document has too."""
    keys, references = read_range(workspace, keyed, part)
    order = keys.argsort(kind="stable")  # merges the sorted runs
    keys, references = keys[order], references[order]
    starts = np.flatnonzero(np.append(True, keys[1:] != keys[:-1])[: len(keys)])
    keys, first, last = keys[starts], np.minimum.reduceat(references, starts), np.maximum.reduceat(references, starts)
    old_keys, old_holders = look_up(workspace, earlier, keys)
    old = keys.searchsorted(old_keys)
    (folder / SEEN).mkdir()
    write_index(folder / SEEN, np.delete(keys, old), np.delete(first, old))
    first[old] = old_holders
    write_index(folder, keys[first != last], first[first != last])
    return JobResult(0, 0)


def _rewrite(
    settings: PassagesSettings, shard: Shard, keyed: str, held: list[str], workspace: Workspace, folder: Path
) -> JobResult:
    keys, references = read_sorted(workspace.store / keyed)
    rows = np.unique(references[values_of(workspace, held, keys, NOBODY) < references] & ROW_MASK)
    live, suspects = open_documents(workspace, shard), open_documents(workspace, shard, rows)
    left, least = np.full((2, shard.rows), np.nan)
    # What is long enough for a passage may be the one copy that stays.
    least[rows] = np.minimum(thresholds(settings, "min_left", suspects), settings.min_words)
    texts, removed = [], []
    for batch in suspects.where(~np.isnan(least[rows])).batches():
        windows = Windows(batch.text, settings.min_words)
        holders = windows.lowest(values_of(workspace, held, windows.keys, NOBODY))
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
        return JobResult(len(live), len(live))
    write_table(_table(removed, SCHEMA), folder / REMOVED)
    left, least = left[live.rows], least[live.rows]
    return write_rewrite(folder, LAYER, live, _table(texts, TEXT_SCHEMA), Hit("empty", left < least, left, least))


def _table(rows: Sequence[tuple[object, ...]], schema: pa.Schema) -> pa.Table:
    return pa.table([[row[place] for row in rows] for place in range(len(schema))], schema=schema)
