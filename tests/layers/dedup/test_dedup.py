"""Exact and near duplicates, through the whole flow."""

import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from mindsieve.workspace import sorted_keys
from tests.support.inputs import good_records, named, random_words, write_jsonl
from tests.support.outputs import copies, documents, kept, on
from tests.support.texts import EN1, EN2, EN3, ZH1

pytestmark = pytest.mark.usefixtures("without_prefect")

DEDUP = on("exact", "near")
LIBRARY = (
    "青石镇的图书馆去年秋天搬进了旧粮仓，馆员把两万册书按年代重新上架，又在二楼留出一间给孩子做手工的屋子。"
    "每逢周六，附近村里的老人会来讲从前修水渠的故事，听的人常常坐到楼梯口。"
    "入冬以后馆里添了炉子，闭馆时间也推迟到晚上九点。"
)


def last_word_changed(text):
    return text.rpartition(" ")[0] + " otherwise."


def test_tiny_texts(curate, tmp_path):
    path = write_jsonl(tmp_path / "in.jsonl", named(a="ox", b="hen", c="好", d="行", e="ox"))
    curate(path, tmp_path / "out", "bare", DEDUP)
    assert kept(tmp_path / "out") == ["a", "b", "c", "d"]
    assert copies(tmp_path / "out") == {"e": ("exact.duplicate", "a")}


def test_texts_without_words_are_not_near_copies_of_each_other(curate, tmp_path):
    path = write_jsonl(tmp_path / "in.jsonl", named(a="……", b="!!! ???", c="", d="……"))
    curate(path, tmp_path / "out", "bare", on("near"))
    assert copies(tmp_path / "out") == {"d": ("near.duplicate", "a")}


def test_chinese_near_copy(curate, tmp_path):
    path = write_jsonl(tmp_path / "in.jsonl", named(a=LIBRARY, b=LIBRARY + "（转载）", other=ZH1))
    curate(path, tmp_path / "out", "bare", DEDUP)
    assert kept(tmp_path / "out") == ["b", "other"]
    assert copies(tmp_path / "out") == {"a": ("near.duplicate", "b")}


def test_half_alike(curate, tmp_path):
    chance, records = random.Random(0), []
    for kind, shared in (("half", 137), ("close", 201)):
        for pair in range(300):
            start = random_words(chance, shared)
            for side in "ab":
                text = " ".join(start + random_words(chance, 204 - shared))
                records.append({"id": f"{kind}{pair}{side}", "text": text})
    path, out = write_jsonl(tmp_path / "in.jsonl", records), tmp_path / "out"
    curate(path, out, "bare", DEDUP | {"near.threshold": 0.8})
    assert copies(out) == {f"close{pair}b": ("near.duplicate", f"close{pair}a") for pair in range(300)}

    lowered = curate(path, out, "bare", DEDUP | {"near.threshold": 0.3})
    assert lowered["dropped"]["near.duplicate"] > 590  # a pair at 0.5 can still miss every band
    assert lowered["measured"]["near"] == 0


def test_one_survivor(curate, tmp_path):
    for name in "abc":
        write_jsonl(tmp_path / f"in/{name}.jsonl", [{"id": name, "text": EN1}])
    write_jsonl(tmp_path / "in/d.jsonl", named(other=EN2))
    stats = curate(tmp_path / "in", tmp_path / "out", "bare", DEDUP | {"ingest.shard_mb": 0.001})
    assert stats["shards"] == 4
    assert kept(tmp_path / "out") == ["a", "other"]
    assert copies(tmp_path / "out") == {"b": ("exact.duplicate", "a"), "c": ("exact.duplicate", "a")}


def test_an_exact_copy_of_a_near_copy_names_the_kept_document(curate, tmp_path):
    near = last_word_changed(EN1)
    path = write_jsonl(tmp_path / "in.jsonl", named(a=EN1, b=near, c=near.upper().replace(" ", "  ")))
    curate(path, tmp_path / "out", "bare", DEDUP)
    assert copies(tmp_path / "out") == {"b": ("near.duplicate", "a"), "c": ("exact.duplicate", "a")}


def test_second_drop(curate, tmp_path):
    out = tmp_path / "out"
    first = write_jsonl(tmp_path / "z.jsonl", named(one=EN1, two=EN2))  # its name sorts last, and it still wins
    curate(first, out, "bare", DEDUP)
    first.unlink()
    second = write_jsonl(tmp_path / "a.jsonl", named(same=EN1, near=last_word_changed(EN2), three=EN3))
    stats = curate(second, out, "bare", DEDUP)
    assert kept(out, "text") == [EN1, EN2, EN3]
    assert copies(out) == {"same": ("exact.duplicate", "one"), "near": ("near.duplicate", "two")}
    assert stats["crawl_drops"] == [1, 2]
    assert (stats["measured"]["exact"], stats["measured"]["near"]) == (3, 2)


def test_empty_shard(curate, tmp_path):
    write_jsonl(tmp_path / "in/a.jsonl", [])
    pq.write_table(pa.table({"text": pa.array([], pa.string())}), tmp_path / "in/b.parquet")
    write_jsonl(tmp_path / "in/c.jsonl", [EN1, EN2, ZH1])
    write_jsonl(tmp_path / "in/d.jsonl", [])
    stats = curate(tmp_path / "in", tmp_path / "out", "bare", DEDUP | {"ingest.shard_mb": 0.001})
    assert (stats["kept"], stats["dropped"]) == (3, {})


def test_several_partitions_give_the_result_of_one(curate, tmp_path, monkeypatch):
    originals = [each | {"text": each["text"] + " Reposted."} for each in good_records("a", 60)]
    again = [{"id": f"same{at}", "text": each["text"]} for at, each in enumerate(originals[:30])]
    near = [{"id": f"near{at}", "text": each["text"][:-10]} for at, each in enumerate(originals[20:50])]
    first = write_jsonl(tmp_path / "a.jsonl", originals + again[::2] + near[::2])
    second = write_jsonl(tmp_path / "b.jsonl", again[1::2] + near[1::2])
    curate(first, tmp_path / "one", "bare", DEDUP)
    curate(second, tmp_path / "one", "bare", DEDUP)
    assert kept(tmp_path / "one") == [each["id"] for each in originals]

    # Near has 18 keys a document and exact one, so no single size splits both into a few.
    for keys, layers in ((300, DEDUP), (25, on("exact"))):
        out = tmp_path / str(keys)
        curate([], tmp_path / "one", "bare", layers)
        with monkeypatch.context() as patch:
            patch.setattr(sorted_keys, "KEYS_A_PARTITION", keys)
            curate(first, out, "bare", layers)
            curate(second, out, "bare", layers)
        assert documents(out) == documents(tmp_path / "one")
