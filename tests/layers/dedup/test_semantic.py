"""Semantic dedup with a tiny model: the step without Prefect, then the whole flow."""

import random

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from safetensors.numpy import load_file, save_file

import mindsieve
from mindsieve.config.errors import WrongCall
from mindsieve.config.loading import load_recipe
from mindsieve.config.semantic import SemanticSettings
from mindsieve.engine.history import History
from mindsieve.engine.stream import Stream
from mindsieve.layers.dedup.semantic import chunk_index as index
from mindsieve.layers.dedup.semantic.layer import Semantic
from mindsieve.layers.dedup.semantic.vectors import Embedded
from mindsieve.query.why import traces
from mindsieve.text.sentences import split_evenly
from mindsieve.workspace.columns import live_rows, open_documents, write_table
from mindsieve.workspace.decisions import read_decisions
from mindsieve.workspace.shard import ROW_BITS, ROW_MASK, Shard
from tests.support.direct import DirectRunner
from tests.support.inputs import named, write_jsonl
from tests.support.outputs import copies, documents, kept, manifest, on
from tests.support.texts import EN1, EN2, ZH1
from tests.support.tiny_bert import article, write_bert

pytestmark = pytest.mark.usefixtures("without_prefect")

TEN = range(10)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return str(write_bert(tmp_path_factory.mktemp("model")))


class Bench(DirectRunner):
    """Each call of `add` is a crawl drop, and each argument a shard."""

    def __init__(self, out, model):
        super().__init__(out)
        self.model, self.history, self.notes = model, History(), self.record.notes

    def add(self, *texts, columns=None, **settings):
        """Each document's outcome: None, or "drop" or "flag" with the partner's shard and row."""
        layer = Semantic(SemanticSettings(model=self.model, chunk_bytes=256, **{"similarity": 0.8} | settings))
        shards = [self._shard(number, some, columns) for number, some in enumerate(texts, len(self.history.shards))]
        (stream := Stream(self, shards, self.history)).through([layer])
        shards, self.history = stream.shards, stream.history
        return [outcome for shard in shards for outcome in self._outcomes(shard)]

    def _shard(self, number, texts, columns):
        table = pa.table({"text": pa.array(texts, pa.large_string()), **(columns or {})})
        write_table(table, self.workspace.store / f"{number}.parquet")
        np.save(self.workspace.store / f"{number}.npy", np.arange(len(texts)))
        rows, name = len(texts), str(number)
        return Shard(name, number, rows, f"{name}.parquet", name, [f"{name}.npy"], name, rows, [], {})

    def _outcomes(self, shard):
        dropped = read_decisions(self.workspace, shard, live_rows(self.workspace, shard))["duplicate_of"].to_pylist()
        flagged = open_documents(self.workspace, shard, np.arange(shard.rows)).column("semantic_partner").to_pylist()
        for outcomes in zip(dropped, flagged, strict=True):
            found = [(word, at) for word, at in zip(("drop", "flag"), outcomes, strict=True) if at is not None]
            yield next(((word, at >> ROW_BITS, at & ROW_MASK) for word, at in found), None)


@pytest.fixture
def bench(model, tmp_path):
    return Bench(tmp_path, model)


def test_a_documents_own_share_decides(bench):
    others = [article([*range(shared), *range(100 * shared, 100 * shared + 10 - shared)], 1) for shared in (3, 4, 8)]
    excerpt, holder = article([5, 6], 2), article([*TEN, *range(50, 60)], 3)
    outcomes = bench.add([article(TEN), *others], [], [excerpt, holder])
    assert outcomes == [None, None, ("flag", 0, 0), ("drop", 0, 0), ("drop", 0, 0), ("flag", 0, 0)]


def test_matches_with_several_documents_do_not_add_up(bench):
    parts = [article([at, at + 1]) for at in range(0, 10, 2)]
    assert bench.add([*parts, article(TEN, 1)]) == [None] * 6


def test_a_dropped_document_blocks_none(bench):
    assert bench.add([article(TEN), article(range(2, 12), 1), article([10, 11], 2)]) == [None, ("drop", 0, 0), None]


def test_one_of_very_many_paraphrases_stays(bench):
    assert bench.add([article([1, 2], wording) for wording in range(60)]) == [None] + [("drop", 0, 0)] * 59


@pytest.mark.parametrize(("translations", "outcome"), [(False, None), (True, ("drop", 0, 0))])
def test_translations(bench, translations, outcome):
    texts = [article(TEN), article(TEN, 1, chinese=True), article(TEN, 2)]
    assert bench.add(texts, columns={"lang": ["en", "en", "fr"]}, translations=translations) == [None, outcome, outcome]


def test_texts_that_the_model_cannot_spell_are_not_taken_for_each_other(bench):
    chance = random.Random(0)
    foreign = ["".join(chr(chance.randrange(0x9000, 0x9100)) for _ in range(170)) for _ in range(3)]
    assert bench.add(foreign) == [None] * 3
    assert bench.add([*foreign, article([1, 2]), article([1, 2], 1)]) == [None] * 4 + [("drop", 1, 3)]
    assert ["left out 3" in note for note in bench.notes] == [True, True]


def test_a_model_that_finds_all_texts_alike_gets_a_similarity_to_match(tmp_path):
    weights = load_file(path := write_bert(tmp_path / "model") / "model.safetensors")
    weights["encoder.layer.1.output.LayerNorm.bias"][:] = 1  # any two chunks are then at over 0.98
    save_file(weights, path)
    bench = Bench(tmp_path / "out", str(path.parent))
    texts = [*(article([at, -at - 1000]) for at in range(30)), article([7, -1007], 1)]
    assert bench.add(texts[:9], [], texts[9:], similarity=None) == [None] * 30 + [("drop", 0, 7)]
    assert "0.99" in bench.notes[0]


def test_other_sources_and_sizes_are_left_alone(bench):
    texts = [article([1, 2]), article([1, 2], 1), article([1], 2), article([1, 2] * 3, 3), article([1, 2], 4)]
    outcomes = bench.add(texts, columns={"source": ["wiki", *["news"] * 4]}, sources=["news"], max_bytes=1000)
    assert outcomes == [None, None, None, None, ("drop", 0, 1)]


def test_earlier_crawl_drops_block_later_ones_through_merged_indexes(bench):
    for number in range(9):
        assert bench.add([article([2 * number, 2 * number + 1])]) == [None]
    assert bench.add(["too short"]) == [None]
    assert len(bench.history.indexes["semantic"]) == 2
    assert bench.add([article([0, 1], 1), article([16, 17], 1)]) == [("drop", 0, 0), ("drop", 8, 0)]


def test_an_index_of_many_cells_and_blocks_finds_them_and_is_repeatable(model, tmp_path, monkeypatch):
    monkeypatch.setattr(index, "CELL_CHUNKS", 4)
    monkeypatch.setattr(index, "BLOCK_CHUNKS", 50)
    texts = [[article([at, -at - 1000], wording) for at in range(50)] for wording in range(2)]
    for name in "ab":
        bench = Bench(tmp_path / name, model)
        assert bench.add(*texts) == [None] * 50 + [("drop", 0, row) for row in range(50)]
    a, b = ([path.read_bytes() for path in sorted((tmp_path / name).rglob("*.ivfdata"))] for name in "ab")
    assert a == b != []


def test_a_chunk_matches_a_passage_that_starts_at_any_sentence():
    sentences = 100 * np.eye(13)
    other, shifted = Embedded(sentences[:9], 400), Embedded(sentences[1:], 400)
    assert len(shifted.chunks()) == 3
    assert other.share_of(shifted.chunks(), 0.99) == 2 / 3


def test_sentences_are_the_whole_text_and_of_bounded_size():
    chance = random.Random(0)
    for _ in range(300):
        pieces = chance.sample(["a", "word ", "字", "😀", "。", "”", ". ", "，", "\n", " "], chance.randint(1, 5))
        text = "".join(chance.choices(pieces, k=chance.randint(0, 900)))
        sentences = split_evenly(text)
        assert "".join(sentence.decode() for sentence in sentences) == text.strip()
        assert all(0 < len(sentence) <= 640 for sentence in sentences) or sentences == [b""]
    sentence = "港务处每周一公布潮汐：“船只应当等候涨潮。”"
    assert split_evenly(sentence * 30) == [sentence.encode()] * 30


def test_listing_sources_turns_the_layer_on():
    assert not load_recipe().semantic.enabled
    assert load_recipe("default", {"semantic.sources": ["news"]}).semantic.enabled
    assert load_recipe("default", {"semantic.sources": 2024}).semantic.sources == ["2024"]
    assert not load_recipe("default", {"semantic.sources": ["news"], "semantic.enabled": False}).semantic.enabled
    with pytest.raises(WrongCall, match="min_bytes is above max_bytes"):
        load_recipe("default", {"semantic.max_bytes": 10})


def test_empty_shard_then_a_second_crawl_drop_then_another_threshold(curate, model, tmp_path):
    first, out = tmp_path / "first", tmp_path / "out"
    first.mkdir()
    (first / "empty.jsonl").touch()
    pq.write_table(pa.table({"text": pa.array([], pa.string())}), first / "empty.parquet")
    write_jsonl(first / "texts.jsonl", named(en1=EN1, en2=EN2, zh1=ZH1))
    settings = on("exact", "near", "semantic") | {"semantic.model": model, "semantic.chunk_bytes": 256}
    assert curate(first, out, "bare", settings)["dropped"] == {}
    assert kept(out) == ["en1", "en2", "zh1"]
    assert manifest(out)["models"]["semantic"] == Semantic(SemanticSettings(model=model)).models

    again = named(first=article(TEN), reworded=article(TEN, 1), copy=article(TEN, 1), half=article(range(5, 15), 2))
    again += named(excerpt=b"".join(split_evenly(ZH1)[1:6]).decode())
    curate(write_jsonl(tmp_path / "second.jsonl", again), out, "bare", settings)
    review = documents(out, columns=["id", "semantic_flagged", "semantic_partner"])
    assert [(each["id"], each["semantic_partner"]) for each in review if each["semantic_flagged"]] == [
        ("half", "first")
    ]
    assert copies(out) == {
        "reworded": ("semantic.duplicate", "first"),
        "copy": ("exact.duplicate", "first"),
        "excerpt": ("semantic.duplicate", "zh1"),
    }
    (trace,) = traces(mindsieve.open(out), "half")
    assert (trace.layers["semantic"]["semantic_share"], trace.layers["semantic"]["semantic_partner"]) == (0.5, "first")

    stats = curate([], out, "bare", settings | {"semantic.drop_share": 0.5, "semantic.similarity": 0.85})
    assert copies(out)["half"] == ("semantic.duplicate", "first")
    assert not stats["computed"].get("semantic")
