"""SentencePiece and tiktoken files give the ids of their own libraries."""

import io
from base64 import b64encode

import numpy as np
import pytest
import sentencepiece
import tiktoken
from tiktoken_ext import openai_public

import mindsieve
from mindsieve.cli.main import main
from mindsieve.config.export import ExportSettings
from mindsieve.documents import Documents
from mindsieve.formats.codecs import FAMILIES
from mindsieve.formats.tokenizer_files import read_tokenizer, resolve_tokenizer
from mindsieve.layers.export.tokenizing import Tokenize
from tests.support.inputs import write_jsonl
from tests.support.outputs import manifest, on, sequences
from tests.support.texts import EN1, ZH1, prose

TEXTS = [EN1, ZH1, "Quoted </s>, <s> and <|endoftext|>.\n\n  It's 12345 😀"]
RANKS = {
    token: at for at, token in enumerate([*(bytes([b]) for b in range(256)), b"th", b"the", b" the", b"34", b"12"])
}
RANKS_FILE = b"".join(b"%b %d\n" % (b64encode(token), rank) for token, rank in RANKS.items())


def encoded(path, **settings):
    settings = ExportSettings(tokenizer=str(path), **settings)
    content, vocabulary = resolve_tokenizer(read_tokenizer(str(path)), settings)
    (stored := path.with_name("stored")).write_bytes(content)
    layer = Tokenize(settings, stored, vocabulary)
    return [
        np.frombuffer(ids, layer.dtype).tolist() for ids in layer.measure(Documents.of(TEXTS))["token_ids"].to_pylist()
    ]


def test_a_sentencepiece_folder_with_a_start_token(curate, tmp_path, capsys):
    model, lines = io.BytesIO(), [prose(language, seed) for language in ("en", "zh") for seed in range(5)]
    options = {"vocab_size": 2000, "hard_vocab_limit": False, "model_type": "bpe", "minloglevel": 2}
    sentencepiece.SentencePieceTrainer.train(sentence_iterator=iter(lines), model_writer=model, **options)
    (tmp_path / "tokenizer.model").write_bytes(model.getvalue())
    settings, out = on("export") | {"export.tokenizer": tmp_path, "export.bos_token": "<s>"}, tmp_path / "out"
    curate(write_jsonl(tmp_path / "in.jsonl", TEXTS), out, "bare", settings | {"report.enabled": False})
    library = sentencepiece.SentencePieceProcessor(model_file=str(out / "latest/tokenizer.model"))
    assert sorted(sequences(out)) == sorted(library.encode(TEXTS, add_bos=True, add_eos=True))
    assert manifest(out)["models"]["tokenizer"]["pad_id"] == library.get_piece_size()  # it has no id to spare
    assert main(["why", str(out), "--row", "0"]) == 0
    assert library.decode(library.encode(EN1))[:40] in capsys.readouterr().out


def test_a_sentencepiece_file_on_the_hub(tmp_path):
    try:
        (path := tmp_path / "spiece.model").write_bytes(read_tokenizer("google-t5/t5-small/spiece.model"))
    except mindsieve.WrongCall:
        pytest.skip("needs google-t5/t5-small from the Hugging Face hub")
    assert encoded(path) == sentencepiece.SentencePieceProcessor(model_file=str(path)).encode(TEXTS, add_eos=True)
    assert read_tokenizer("google-t5/t5-small").startswith(b"{")


@pytest.mark.parametrize(
    ("family", "name"), [("gpt2", "r50k"), ("p50k", "p50k"), ("cl100k", "cl100k"), ("o200k", "o200k")]
)
def test_tiktoken_families(tmp_path, monkeypatch, family, name):
    monkeypatch.setattr(openai_public, "load_tiktoken_bpe", lambda *_, **__: RANKS)  # or it would download the ranks
    theirs = getattr(openai_public, f"{name}_base")()
    assert FAMILIES[family].pattern == theirs["pat_str"]
    assert FAMILIES[family].special.items() <= theirs["special_tokens"].items()
    library = tiktoken.Encoding("", pat_str=theirs["pat_str"], mergeable_ranks=RANKS, special_tokens={})
    (path := tmp_path / "tokenizer.model").write_bytes(RANKS_FILE)
    assert encoded(path, tiktoken_pattern=family) == [[*library.encode(text), len(RANKS)] for text in TEXTS]
    markers = {"tiktoken_special_tokens": {"<s>": 70_000, "</s>": 300}, "bos_token": "<s>"}
    found = encoded(path, tiktoken_pattern=theirs["pat_str"], **markers)
    assert found == [[70_000, *library.encode(text), 300] for text in TEXTS]


@pytest.mark.parametrize(
    ("content", "settings", "words"),
    [
        (RANKS_FILE, {}, "set export.tiktoken_pattern"),
        (RANKS_FILE, {"tiktoken_pattern": "qwen2"}, "skips text"),
        (RANKS_FILE[7:], {"tiktoken_pattern": "qwen"}, "256 bytes"),
        (RANKS_FILE, {"tiktoken_pattern": "qwen", "tiktoken_special_tokens": {"</s>": 5}}, "taken"),
        (RANKS_FILE, {"tiktoken_pattern": "qwen", "bos_token": "<s>"}, "export.bos_token"),
        (RANKS_FILE, {"tiktoken_pattern": "qwen", "bos_token": "<|endoftext|>"}, "is the end or pad token"),
        (b"", {}, "not a usable"),
        (b"\x00\x01 noise", {}, "not a usable"),
    ],
    ids=range(8),
)
def test_a_file_that_would_give_wrong_ids_is_refused(content, settings, words):
    with pytest.raises(mindsieve.WrongCall, match=words):
        resolve_tokenizer(content, ExportSettings(tokenizer="file", **settings))
