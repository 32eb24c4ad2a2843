"""A very long record is worked on in pieces, and comes out as if it had been worked on in one piece."""

import json
import random
from unittest.mock import patch

import numpy as np
import pyarrow as pa
import pytest

from benchmarks.memory import TEXTS
from mindsieve.config.clean import CleanSettings
from mindsieve.config.export import ExportSettings
from mindsieve.config.loading import load_recipe
from mindsieve.documents import Documents
from mindsieve.formats import long_texts
from mindsieve.formats.bpe import trained_json
from mindsieve.formats.codecs import Spelling, open_codec
from mindsieve.layers.clean.layer import Clean
from mindsieve.layers.decontaminate import ngram_index as index
from mindsieve.layers.decontaminate.layer import Decontaminate
from mindsieve.layers.dedup.passages import sentence_windows as windows
from mindsieve.layers.rules.published import measures as published
from mindsieve.layers.templates import layer as templates
from mindsieve.text import sections
from mindsieve.text.prose import find_prose
from mindsieve.text.units import split_units
from mindsieve.text.urls import count_urls
from mindsieve.text.utf8 import split_long
from mindsieve.workspace.patches import patched
from tests.support.direct import rerun
from tests.support.inputs import named, write_jsonl
from tests.support.outputs import kept
from tests.support.records import read
from tests.support.texts import EN1, EN2, ZH1, prose

KEY = "-----BEGIN RSA PRIVATE KEY-----\n" + "MIIEowIBAAKCAQEAx7Vq3ZkP9sLmT2uYw8RbN4cHd6JfGa1oXe5iKt0vBnQy\n" * 20
PARTS = [
    *(EN1, ZH1, "Call 139 1234 5678 or write to ana@mail.cn today.", "See [the tides](https://example.org/a).\n\n"),
    *('<a href="/b" title="a long title">bold &amp; plain</a>', "<script>\nvar a = 1;\n\nvar b;\n</script>"),
    *(f"\n{KEY}-----END RSA PRIVATE KEY-----\n", "\n```\nif a:\n\n    b  =  '<b>'\n```\n", "\n\n", "\n", "   "),
]
LONG = {
    "mixture": " ".join(random.Random(0).choices(PARTS, k=400)),
    "spaced phones": "Tel: 139 1234 5678 " * 4000,
    "long fence": f"{EN1}\n\n" * 30 + "```\n" + "a  =  '<b>x</b>'\n" * 5000 + f"```\n\n{EN2}  <b>Bold.</b>",
    "page": "<html><body>" + f"<p>{EN1}\n\n{EN2}</p>" * 60 + "</body></html>",
    "table": f"{EN1}\n<table>\n{TEXTS['table-rows'](60_000)}</table>",
} | {shape: TEXTS[shape](60_000) for shape in ("table-rows", "entities", "hanzi", "emails", "forum", "code")}


def texts(*strings):
    return pa.array(strings, pa.large_string())


def as_lists(columns):
    return [column.tolist() for column in columns]


def whole_and_in_sections(work):
    whole = work()
    with patch.multiple(sections, SECTION_BYTES=20_000, _REACH_BYTES=8_000):
        return whole, work()


def cleaned(batch, **settings):
    columns = Clean(CleanSettings(**settings)).measure(Documents.of(batch))
    columns |= {"text": patched(texts(*batch), columns["text"])}
    return {name: column.tolist() for name, column in columns.items()}


@pytest.mark.parametrize("name", LONG)
def test_sections_give_what_the_whole_gives(name):
    batch = ["A  <b>word</b> in a <table>.", LONG[name], ""]

    def work():
        kinds, left = find_prose(texts(*batch), np.zeros(3, bool))
        return cleaned(batch), as_lists(count_urls(texts(*batch))), kinds.tolist(), left[1].as_py().split()

    whole, found = whole_and_in_sections(work)
    assert found == whole


@pytest.mark.parametrize("only", ["prose", "code"])
def test_only_one_kind_of_a_long_mixed_document_stays(only):
    batch = [f"{EN1}\n\n" * 100 + "```\n" + "call(a);\n" * 8000 + "```\n\n" + f"{EN2}\n\n" * 100]
    whole, found = whole_and_in_sections(lambda: cleaned(batch, only=only))
    assert (found["kind"], found["text"][0].split()) == ([only], whole["text"][0].split())


@pytest.mark.parametrize("prefix_space", [False, True])
def test_pieces_give_the_ids_of_the_whole(monkeypatch, prefix_space):
    monkeypatch.setattr(long_texts, "PIECE_CHARACTERS", 5000)
    monkeypatch.setattr(long_texts, "_REACH", 2000)
    definition = json.loads(trained_json(ExportSettings(), [LONG["mixture"], "A" * 9000]))
    definition["pre_tokenizer"]["add_prefix_space"] = prefix_space
    codec = open_codec(json.dumps(definition).encode(), Spelling())
    batch = ["Short.", LONG["mixture"], "", ZH1 * 100, LONG["code"]]
    assert as_lists(long_texts.encode(codec, batch)) == as_lists(codec.encode(batch))
    for word in ("A" * 30_001, LONG["hanzi"], TEXTS["one-word"](30_000)):
        assert codec.decode(long_texts.encode(codec, [word])[0].tolist()) == " " * prefix_space + word


def test_pieces_are_short_whole_characters_and_join_to_their_texts():
    batch = ["", *LONG.values(), "a", "😀" * 999]
    pieces, owners = split_long(texts("left out", *batch)[1:], 1000)
    pieces.validate(full=True)
    assert max(len(piece.encode()) for piece in pieces.to_pylist()) <= 1000
    assert ["".join(pieces.filter(owners == row).to_pylist()) for row in range(len(batch))] == batch


def test_ligatures_cannot_multiply_the_units_of_a_long_text():
    assert split_units(texts("㌖" * 1000, "㌖" * 1_000_000)).counts.tolist() == [6000, pytest.approx(1_762_144, abs=9)]


def test_the_published_rules_add_up_the_pieces_of_a_long_text(monkeypatch):
    long = "\n".join(f"{prose('en', seed, 2)}\nMenu\nA brace {{ in a line." for seed in range(300))
    documents, settings = Documents.of([EN1, long, EN2]), load_recipe("fineweb", {}).rules
    whole = published.measure_values(documents, settings)
    monkeypatch.setattr(published, "PIECE_BYTES", 10_000)
    found = published.measure_values(documents, settings)
    assert found["text"].to_pylist() == whole["text"].to_pylist()
    for name in ("gopher_words", "gopher_stop_words", "c4_sentences", "c4_curly_brackets"):
        assert found[name].tolist() == whole[name].tolist()
    for name in ("gopher_word_length", "fineweb_short_lines"):
        assert found[name] == pytest.approx(whole[name], rel=0.02)


def test_an_evaluation_item_is_found_across_any_cut(monkeypatch, tmp_path):
    monkeypatch.setattr(index, "PIECE_BYTES", 1000)
    question = "Which ferry leaves the northern quay first when the spring tide has flooded the old ticket office?"
    sets = [str(write_jsonl(tmp_path / "set.jsonl", [{"question": question}]))]
    layer = Decontaminate(load_recipe("default", {"decontaminate.sets": sets}).decontaminate)
    batch = [f"{'word ' * words}{question}{' word' * 300}" for words in range(0, 700, 7)]
    counts = layer.measure(Documents.of([question, "word " * 900, *batch]))["shared_ngrams"].tolist()
    assert counts == [counts[0], 0] + [counts[0]] * len(batch) != [0] * len(counts)


@pytest.mark.usefixtures("without_prefect")
def test_passages_are_cut_from_the_start_of_a_long_text_and_its_rest_stays(monkeypatch, tmp_path):
    monkeypatch.setattr(windows, "SEARCHED_BYTES", len(EN1) + 5)
    rest = prose("en", 1, 60)
    source = write_jsonl(tmp_path / "in.jsonl", named(first=EN1, long=f"{EN1}\n\n{rest}"))
    rerun(tmp_path / "out", {"passages.enabled": True}, [source], "bare")
    assert kept(tmp_path / "out", "text") == [EN1, rest]


@pytest.mark.usefixtures("without_prefect")
@pytest.mark.parametrize("short_pages", [0, 9])
def test_too_long_a_page_keeps_its_template(monkeypatch, tmp_path, short_pages):
    monkeypatch.setattr(templates, "LONGEST_PAGE", 5000)
    pages = [prose("en", 99, 200), *(prose("en", seed, 8) for seed in range(short_pages))]
    records = [{"url": f"https://example.org/{at}", "text": f"{page}\nShare this"} for at, page in enumerate(pages)]
    rerun(tmp_path / "out", {"templates.enabled": True}, [write_jsonl(tmp_path / "in.jsonl", records)], "bare")
    assert kept(tmp_path / "out", "text") == [records[0]["text"], *pages[1:]]


def test_a_record_of_millions_of_values_is_too_large_and_one_of_as_many_commas_is_not(tmp_path):
    lines = ['{"text":"a","lists":[' + "[]," * 1_400_000 + "1]}", json.dumps({"text": '",[' * 2_100_000})]
    (path := tmp_path / "in.jsonl").write_text("\n".join(lines))
    assert [record.reason for record in read(path)] == ["too_large", None]
    assert [record.reason for record in read(path, max_record_mb=64)] == [None, None]
