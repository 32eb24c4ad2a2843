"""A worker keeps the last few shards' text, and is given those shards again."""

import os
from contextlib import closing

import numpy as np
import pyarrow as pa

from mindsieve.tasks.pool import Pool
from mindsieve.workspace import columns
from mindsieve.workspace.columns import write_table


def stored(path, texts):
    write_table(pa.table({"row": range(len(texts)), "text": pa.array(texts, pa.large_string())}), path)
    return path


def test_a_kept_text_never_stands_in_for_that_of_other_rewrites(tmp_path):
    records = stored(tmp_path / "records.parquet", ["a", "b", "c"])
    changes = [["1", None, None], ["2", "2", None], [None, "3", "3"]]
    segments = [(stored(tmp_path / f"{at}.parquet", texts),) for at, texts in enumerate(changes)]
    random = np.random.default_rng(0)
    for _ in range(200):
        chosen, expected = random.permutation(3)[: random.integers(4)], ["a", "b", "c"]
        for at in chosen:
            expected = [new or old for new, old in zip(changes[at], expected, strict=True)]
        assert columns._text(records, tuple(segments[at] for at in chosen)).to_pylist() == expected


def test_only_as_many_are_kept_as_fit_and_always_the_last(tmp_path, monkeypatch):
    monkeypatch.setattr(columns, "_RECENT_BYTES", 2500)
    monkeypatch.setattr(columns, "_recent_texts", kept := {})
    a, b, c = (stored(tmp_path / f"{name}.parquet", [name * 1000]) for name in "abc")
    for path in (a, b, a, c):
        columns._text(path, ())
    assert list(kept) == [a, c]
    columns._text(large := stored(tmp_path / "large.parquet", ["x" * 3000]), ())
    assert list(kept) == [large]


def test_the_next_shard_is_one_that_the_idle_worker_has_had():
    with closing(Pool(2, os.devnull)) as pool:
        with pool.worker("a"), pool.worker("b"):
            pass
        with pool.worker("a"):
            assert (pool.nearest(["new", "a", "b"]), pool.nearest(["new", "a"])) == (2, 0)
