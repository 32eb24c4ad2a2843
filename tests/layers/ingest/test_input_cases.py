"""Odd and broken input, through the whole flow."""

import json
import math
import zlib

import pyarrow.parquet as pq
import pytest

import mindsieve
from mindsieve.workspace.columns import open_documents
from tests.support import inputs
from tests.support.inputs import good_records, named, write_jsonl, write_warc
from tests.support.outputs import byte_tokenizer, documents, kept, megatron_texts, on, rows, sequences, stream, texts
from tests.support.texts import EN1, EN2, EN3, FR1, ZH1

pytestmark = pytest.mark.usefixtures("without_prefect")


def test_damaged_file_with_broken_lines(curate, tmp_path):
    lines = [EN1, b'{"text": "cut off', EN2, b'{"text":"a\xff\xfeb"}', EN3]
    path = write_jsonl(tmp_path / "five.jsonl", lines)
    stats = curate(path, tmp_path / "out", "bare")
    found = documents(tmp_path / "out")
    assert stats["read"] == 5
    assert [(each["text"], each["kept"]) for each in found[::2]] == [(EN1, True), (EN2, True), (EN3, True)]
    assert (found[1]["reason"], found[1]["file"], found[1]["position"]) == ("ingest.unreadable", str(path), 2)
    assert "line 2" in found[1]["detail"]


def test_damaged_file_cut_in_half(curate, tmp_path):
    cut = write_jsonl(tmp_path / "in/cut.jsonl.gz", good_records("cut", 1000, 4))
    cut.write_bytes(cut.read_bytes()[: cut.stat().st_size // 2])
    write_jsonl(tmp_path / "in/sound.jsonl", named(one=EN1, two=EN2))
    complete = zlib.decompressobj(31).decompress(cut.read_bytes()).count(b"\n")
    for _ in range(2):  # a rerun reads nothing, and must still say so
        stats = curate(tmp_path / "in", tmp_path / "out", "bare")
        assert kept(tmp_path / "out") == [*(f"cut{at}" for at in range(complete)), "one", "two"]
        (note,) = [note for note in stats["notes"] if "damaged" in note]
        assert str(cut) in note


def test_late_field(curate, tmp_path):
    records = [{"text": f"Entry {at}.", "licence": None} for at in range(3000)]
    records.append({"text": "The last entry.", "licence": "cc0", "year": 2021})
    out, expected = tmp_path / "out", [record["text"] for record in records]
    settings = on("export") | {"export.formats": ["mindrecord", "megatron", "jsonl", "parquet"]}
    curate(write_jsonl(tmp_path / "late.jsonl", records), out, "bare", settings)

    assert sorted(texts(out, stream(rows(out)))) == sorted(megatron_texts(out)) == sorted(expected)
    lines = (out / "latest/jsonl/part-00000.jsonl").read_text().splitlines()
    assert [json.loads(line)["text"] for line in lines] == expected
    assert pq.read_table(out / "latest/parquet")["text"].to_pylist() == expected
    corpus = mindsieve.open(out)
    stored = open_documents(corpus.workspace, corpus.dataset.shards[-1]).column("fields")
    assert json.loads(stored[-1].as_py()) == {"licence": "cc0", "year": 2021}


def test_warc_kinds(curate, tmp_path):
    records = [
        inputs.warcinfo(),
        inputs.request("https://a.example/1"),
        inputs.response("https://a.example/1", inputs.page(EN1)),
        inputs.resource("https://b.example/2", inputs.page(EN2)),
        inputs.conversion("https://c.example/3", EN3),
        inputs.response("https://d.example/4.png", inputs.PNG, "image/png"),
    ]
    curate(write_warc(tmp_path / "kinds.warc.gz", records), tmp_path / "out", "bare")
    *pages, image = documents(tmp_path / "out")
    assert [(each["url"], each["text"].split(), each["kept"]) for each in pages] == [
        ("https://a.example/1", EN1.split(), True),
        ("https://b.example/2", EN2.split(), True),
        ("https://c.example/3", EN3.split(), True),
    ]
    assert image["url"] == "https://d.example/4.png"
    assert image["reason"].startswith("ingest.")


def test_emptied(curate, tmp_path):
    records = [EN1, "", " \n\t", "\u200b\ufeff", "<html><body><script>x=1</script></body></html>"]
    out = tmp_path / "out"
    stats = curate(write_jsonl(tmp_path / "in.jsonl", records), out)
    assert (stats["read"], stats["kept"]) == (5, 1)
    assert megatron_texts(out) == [EN1]
    (row,) = rows(out)
    assert texts(out, stream([row])) == [EN1]


def test_an_empty_text_is_not_exported_even_with_cleaning_off(curate, tmp_path):
    settings = on("export") | {"export.tokenizer": byte_tokenizer(tmp_path / "t.json"), "export.formats": ["megatron"]}
    stats = curate(write_jsonl(tmp_path / "in.jsonl", ["", "ox"]), tmp_path / "out", "bare", settings)
    assert sequences(tmp_path / "out") == [[*b"ox", 256]]
    assert stats["dropped"] == {"export.empty": 1}


def test_no_words(curate, tmp_path):
    path, out = write_jsonl(tmp_path / "in.jsonl", ["", "\n\n", "……", "!!! ???", "。"]), tmp_path / "out"
    assert curate(path, out, "bare", on("rules"))["dropped"] == {"rules.min_chars": 5}
    assert "rules.min_chars" not in curate(path, out, "bare", on("rules") | {"rules.min_chars": None})["dropped"]
    found = documents(out, columns=[*mindsieve.open(out).measures, "value", "limit"])
    numbers = [value for each in found for value in each.values() if isinstance(value, float)]
    assert numbers and all(map(math.isfinite, numbers))


def test_language_code(curate, tmp_path):
    path, out = write_jsonl(tmp_path / "in.jsonl", named(en=EN1, zh=ZH1, fr=FR1)), tmp_path / "out"
    assert curate(path, out, "bare", on("language") | {"language.keep": ["en", "zh"]})["dropped"] == {
        "language.keep": 1
    }
    assert kept(out) == kept(out, "lang") == ["en", "zh"]
    curate(path, out, "bare", on("language") | {"language.keep": ["eng"]})
    assert kept(out) == ["en"]
    with pytest.raises(mindsieve.WrongCall, match="'xx'"):
        curate(path, tmp_path / "other", "bare", on("language") | {"language.keep": ["xx"]})
    assert not (tmp_path / "other").exists()


def test_a_crawl_drop_that_keeps_nothing_says_so_and_does_not_hinder_the_next(curate, tmp_path):
    out, settings, records = tmp_path / "out", {"export.formats": ["megatron", "jsonl"]}, [b"{broken", "!!!"]
    stats = curate(write_jsonl(tmp_path / "a.jsonl", records), out, settings=settings)
    assert (stats["read"], stats["kept"]) == (len(records), 0)
    assert any("No document was kept" in note for note in stats["notes"])
    assert not list(out.glob("latest/*/*"))
    assert len(mindsieve.open(out).to_pandas()) == len(records)
    curate(write_jsonl(tmp_path / "b.jsonl", [EN1]), out, settings=settings)
    assert megatron_texts(out) == [EN1]
