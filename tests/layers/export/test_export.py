"""Tokens, rows and files, read back with MindSpore's reader and an independent Megatron parser."""

import random
from itertools import pairwise
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from tokenizers import Tokenizer

import mindsieve
from mindsieve.config.export import ExportSettings
from mindsieve.layers.export.file_layout import FileLayout
from mindsieve.layers.export.packing import Pieces, row_summaries
from tests.support.inputs import good_records, named, write_jsonl
from tests.support.outputs import (
    byte_tokenizer,
    checksums,
    kept,
    manifest,
    megatron_file,
    megatron_texts,
    on,
    rows,
    rows_of,
    sequences,
    stream,
    texts,
    word_tokenizer,
)
from tests.support.texts import EN1, EN2, ZH1, prose

pytestmark = pytest.mark.usefixtures("without_prefect")

END, PAD, LENGTH = 256, 257, 64
MEGATRON = {"export.formats": ["megatron"]}
RECORDS = [
    *good_records("short", 40, 1),
    *named(long=prose("en", 0, 120), one_row="x" * (LENGTH - 1), two_rows="y" * (2 * LENGTH - 1), tiny="z"),
]


@pytest.fixture(scope="module")
def export(curate, tmp_path_factory):
    """Exports with a tokenizer whose ids are the text's bytes, so that the right tokens are plain to see."""
    tokenizer = byte_tokenizer(tmp_path_factory.mktemp("tokenizer") / "tokenizer.json")

    def run(inputs, out, settings=None):
        chosen = {"export.tokenizer": tokenizer, "export.seq_length": LENGTH} | (settings or {})
        return curate(inputs, out, "bare", on("export") | chosen)

    return run


@pytest.fixture(scope="module", params=[1, 3, 8], ids="{} ranks".format)
def packed(request, export, tmp_path_factory):
    """(workspace, ranks): several shards, in several files, with one document that is longer than a file."""
    folder = tmp_path_factory.mktemp("packed")
    settings = {"export.ranks": request.param, "export.part_tokens": 4000, "ingest.shard_mb": 0.005}
    assert export(write_jsonl(folder / "in.jsonl", RECORDS), folder / "out", settings)["shards"] > 1
    return folder / "out", request.param


def test_no_token_is_lost_or_repeated(packed):
    out, _ = packed
    expected = [[*record["text"].encode(), END] for record in RECORDS]
    assert sorted(sequences(out)) == sorted(expected)
    assert stream(rows(out)) == [token for ids in sequences(out) for token in ids]
    assert manifest(out)["counts"]["tokens"] == sum(map(len, expected))


def test_labels_masks_and_positions_hold_across_rows_documents_and_files(packed):
    out, _ = packed
    tokens, at = [*stream(rows(out)), PAD], 0
    for row in rows(out):
        size = int(row["attention_mask"].sum())
        ids, room = tokens[at : at + size], LENGTH - size
        positions = [0]
        for token in ids[:-1]:
            positions.append(0 if token == END else positions[-1] + 1)
        expected = {
            "input_ids": ids + [PAD] * room,
            "labels": tokens[at + 1 : at + size + 1] + [PAD] * room,
            "loss_mask": [int(token != END) for token in ids] + [0] * room,
            "position_ids": positions + [0] * room,
            "attention_mask": [1] * size + [0] * room,
        }
        assert {name: row[name].tolist() for name in expected} == expected
        assert {row[name].dtype for name in expected} == {np.dtype("int32")}
        at += size


def test_ranks_get_equal_shares_with_no_empty_or_repeated_row(packed):
    out, ranks = packed
    everything, files = rows(out), list(out.glob("latest/mindrecord/*.mindrecord"))
    assert len(files) > 1 and len(files) % ranks == 0
    assert len(everything) == manifest(out)["counts"]["rows"]
    assert all(row["attention_mask"].any() for row in everything)
    shares = [rows_of(mindsieve.load_dataset(out, ranks, rank)) for rank in range(ranks)]
    assert {len(share) * ranks for share in shares} == {len(everything)}
    dealt = [row["input_ids"].tolist() for share in shares for row in share]
    assert sorted(dealt) == sorted(row["input_ids"].tolist() for row in everything)


def test_the_index_leads_from_rows_back_to_documents(packed):
    out, _ = packed
    tokens = {record["id"]: [*record["text"].encode(), END] for record in RECORDS}
    files_of_the_long_one = set()
    for path in out.glob("latest/mindrecord/*.mindrecord"):
        found = [stream([row]) for row in rows(out, path.name)]
        rebuilt = [[] for _ in found]
        for piece in pq.read_table(out / f"latest/index/{path.stem}.parquet").to_pylist():
            assert (piece["start"], piece["source"]) == (len(rebuilt[piece["row"]]), "in")
            rebuilt[piece["row"]] += tokens[piece["id"]][piece["document_start"] :][: piece["tokens"]]
            files_of_the_long_one |= {path} if piece["id"] == "long" else set()
        assert rebuilt == found
    assert len(files_of_the_long_one) > 2


def test_the_manifest_describes_the_files(packed):
    out, ranks = packed
    found, files = manifest(out), checksums(out / "latest")
    del files["manifest.json"], files["report.html"]
    assert {name: listed["sha256"] for name, listed in found["files"].items()} == files
    assert (found["schema_version"], found["recipe"]["name"], found["recipe"]["version"]) == (1, "bare", 1)
    assert (found["recipe"]["export"]["ranks"], found["counts"]["kept"]) == (ranks, len(RECORDS))
    assert (found["models"]["tokenizer"]["eod_id"], found["models"]["tokenizer"]["pad_id"]) == (END, PAD)
    row = rows(out)[0]
    for name in ("ppl", "quality_score", "lang"):  # no layer measured these
        assert row[name] == found["mindrecord"][name]["none"]


def test_layouts_fill_every_row_and_suit_the_ranks():
    rng = random.Random(0)
    for _ in range(2000):
        ranks, length = rng.choice([1, 2, 3, 8, 64, 300]), rng.choice([2, 3, 64, 4096])
        tokens = rng.choice([ranks + rng.randrange(10 ** rng.randrange(6)), ranks * length, ranks * length + 1])
        settings = ExportSettings(ranks=ranks, seq_length=length, part_tokens=rng.choice([1000, 30_000, 10**7]))
        layout = FileLayout.plan(tokens, settings, 256)
        files = [layout.row_offsets(file) for file in range(layout.files)]
        sizes = np.concatenate([np.diff(offsets) for offsets in files])
        assert (files[0][0], files[-1][-1]) == (0, tokens)
        assert all(before[-1] == after[0] for before, after in pairwise(files))
        assert layout.files % ranks == 0 and len(sizes) == layout.rows and layout.rows % layout.files == 0
        assert sizes.min() >= 1 and sizes.max() <= length
        assert layout.rows * length - tokens < layout.files * length  # under a row of padding a file


def test_a_rows_scores_are_weighted_by_tokens_and_its_language_is_the_majority():
    class Stretch:
        offsets = np.array([0, 2, 4, 14, 16, 24])
        table = pa.table({"ppl": [10.0, 20.0, 100.0, None, None], "lang": ["en", "en", "zh", "en", "en"]})

        def has(self, name):
            return name in self.table.column_names

        def column(self, name):
            return self.table[name].combine_chunks()

    assert row_summaries(Stretch(), Pieces.cut(np.array([0, 10, 20, 24]), Stretch.offsets)).to_pylist() == [
        {"ppl": (2 * 10 + 2 * 20 + 6 * 100) / 10, "lang": "zh", "quality_score": -1},
        {"ppl": 100, "lang": "en", "quality_score": -1},
        {"ppl": -1, "lang": "en", "quality_score": -1},
    ]


def test_the_shuffle_mixes_shards_and_follows_the_seed(export, tmp_path):
    written = [f"{name} {at}" for name in "ab" for at in range(100)]
    write_jsonl(tmp_path / "in/a.jsonl", written[:100])
    write_jsonl(tmp_path / "in/b.jsonl", written[100:])
    orders = []
    for seed in (0, 1, 0):
        export(tmp_path / "in", tmp_path / "out", MEGATRON | {"export.seed": seed, "ingest.shard_mb": 0.02})
        orders.append(megatron_texts(tmp_path / "out"))
        assert sorted(orders[-1]) == sorted(written)
        assert 30 < sum(text.startswith("a") for text in orders[-1][:100]) < 70
    assert orders[0] == orders[2] != orders[1]


def test_a_second_crawl_drop_adds_parts_that_load_with_the_hard_linked_first(export, tmp_path):
    out, settings = tmp_path / "out", {"export.ranks": 2, "export.formats": ["mindrecord", "megatron", "jsonl"]}
    export(write_jsonl(tmp_path / "a.jsonl", [EN1, ZH1]), out, settings)
    first = (out / "latest").resolve()
    before = checksums(first)
    export(write_jsonl(tmp_path / "b.jsonl", [EN2]), out, settings)
    assert (out / "latest").resolve() != first and checksums(first) == before
    shared = [name for name in before if "part-" in name or name == "tokenizer.json"]
    assert all((first / name).samefile(out / "latest" / name) for name in shared)
    *earlier, last = texts(out, stream(rows_of(mindsieve.load_dataset(out))))
    assert (sorted(earlier), last) == ([EN1, ZH1], EN2)
    assert sorted(texts(out, stream(rows_of(mindsieve.load_dataset(first))))) == [EN1, ZH1]


@pytest.mark.parametrize("length", [2, 1 << 20])
def test_the_shortest_and_the_longest_rows(export, tmp_path, length):
    export(write_jsonl(tmp_path / "in.jsonl", [ZH1]), tmp_path / "out", {"export.seq_length": length})
    assert stream(rows(tmp_path / "out")) == [*ZH1.encode(), END]


def test_wide_ids(export, tmp_path):
    path, out = write_jsonl(tmp_path / "in.jsonl", ["w5 w65535 w65536 w69999"]), tmp_path / "out"
    settings = {"export.tokenizer": word_tokenizer(tmp_path / "words.json", 70_000)}
    with pytest.raises(mindsieve.WrongCall, match="16 bits"):
        export(path, out, settings | {"export.token_bits": 16})
    assert not out.exists()
    export(path, out, settings)
    assert megatron_file(out / "latest/megatron/part-00000.idx") == (4, [[5, 65535, 65536, 69999, 1]])
    assert stream(rows(out)) == [5, 65535, 65536, 69999, 1]


def test_end_token(export, tmp_path):
    path, out = write_jsonl(tmp_path / "in.jsonl", ["ox", "好"]), tmp_path / "out"
    with pytest.raises(mindsieve.WrongCall, match="<eod>"):
        export(path, out, {"export.eod_token": "<eod>"})
    assert not out.exists()
    export(path, out, MEGATRON | {"export.eod_token": "</s>"})
    code, found = megatron_file(out / "latest/megatron/part-00000.idx")
    assert (code, sorted(found)) == (8, [[*b"ox", END], [*"好".encode(), END]])


def test_marker_in_text(export, tmp_path):
    text = "Close it with </s> and carry on."
    export(write_jsonl(tmp_path / "in.jsonl", [text]), tmp_path / "out", MEGATRON)
    assert sequences(tmp_path / "out") == [[*text.encode(), END]]


def test_a_tokenizers_own_truncation_and_padding_are_ignored(export, tmp_path):
    truncation = {"direction": "Right", "max_length": 8, "strategy": "LongestFirst", "stride": 0}
    padding = {"strategy": {"Fixed": 8}, "direction": "Right", "pad_id": PAD, "pad_type_id": 0, "pad_token": "<pad>"}
    tokenizer = byte_tokenizer(tmp_path / "t.json", truncation=truncation, padding=padding)
    export(
        write_jsonl(tmp_path / "in.jsonl", [EN1, "ox"]), tmp_path / "out", MEGATRON | {"export.tokenizer": tokenizer}
    )
    assert sorted(sequences(tmp_path / "out")) == sorted([[*EN1.encode(), END], [*b"ox", END]])


def test_a_hub_tokenizer_without_a_pad_token(export, tmp_path):
    from huggingface_hub import hf_hub_download

    try:
        file = hf_hub_download("distilbert/distilgpt2", "tokenizer.json")
    except Exception as error:
        pytest.skip(f"needs distilbert/distilgpt2 from the Hugging Face hub ({type(error).__name__})")
    out = tmp_path / "out"
    export(write_jsonl(tmp_path / "in.jsonl", ["Hello world"]), out, {"export.tokenizer": "distilbert/distilgpt2"})
    assert sequences(out) == [[15496, 995, 50256]]
    (padding,) = set(rows(out)[0]["input_ids"][3:])
    assert padding < 50256  # it is not the end token, and the model has an embedding for it
    assert (out / "latest/tokenizer.json").read_bytes() == Path(file).read_bytes()


def test_a_provisional_tokenizer_is_replaced_once_and_then_pinned(curate, tmp_path):
    out, settings = tmp_path / "out", on("export") | MEGATRON | {"export.sample_mb": 1.0, "export.vocab_size": 1000}
    tokenizers, notes = [], []
    for name, count in (("a", 2), ("b", 2), ("c", 300), ("d", 300)):
        stats = curate(write_jsonl(tmp_path / f"{name}.jsonl", good_records(name, count)), out, "bare", settings)
        tokenizers.append((out / "latest/tokenizer.json").read_text())
        notes.append(" ".join(stats["notes"]))
        assert sorted(megatron_texts(out)) == sorted(kept(out, "text"))
    assert tokenizers[0] == tokenizers[1] != tokenizers[2] == tokenizers[3]
    assert ["replaced" in note for note in notes] == [False, False, True, False]
    assert all("only a model trained with it" in note for note in notes)
    vocabulary, ids = manifest(out)["models"]["tokenizer"], Tokenizer.from_str(tokenizers[3]).compile().get_vocab()
    assert ids["<|endoftext|>"] == vocabulary["eod_id"] != vocabulary["pad_id"]
    assert len(Tokenizer.from_str(tokenizers[0]).compile().get_vocab()) < 400  # two texts earn few merges
