import json

import pytest
from tokenizers import Tokenizer

import mindsieve
from mindsieve.config.loading import load_recipe
from tests.support.inputs import write_jsonl
from tests.support.outputs import manifest, on
from tests.support.texts import EN1, ZH1, prose


@pytest.fixture(scope="module")
def reference(curate, tmp_path_factory):
    folder = tmp_path_factory.mktemp("reference")
    texts = [prose("en", seed, sentences=30) for seed in range(400)] + [prose("zh", seed) for seed in range(100)]
    curate(write_jsonl(folder / "a.jsonl", texts), folder / "out", "bare", on("language"))
    return folder


def test_a_tokenizer_from_raw_files_reports_bytes_per_token(reference, cli, tmp_path):
    arguments = ["train", "tokenizer", reference / "a.jsonl", "--out", tmp_path / "bpe", "--vocab-size", 2000]
    recipe = load_recipe("bare", {"export.copy_to": str(tmp_path / "copies")})
    (tmp_path / "recipe.yaml").write_text(recipe.model_dump_json())
    printed = cli(
        *arguments, "--recipe", tmp_path / "recipe.yaml", "--set=language.enabled=true", "--workers", 1
    ).stdout
    assert not (tmp_path / "copies").exists()
    assert sorted(path.name for path in (tmp_path / "bpe").iterdir()) == ["tokenizer.json", "training.json"]
    tokenizer = Tokenizer.from_str((tmp_path / "bpe/tokenizer.json").read_text()).compile()
    report = json.loads((tmp_path / "bpe/training.json").read_text())
    assert report["entries"] == len(tokenizer.get_vocab()) <= 2000
    for language in ("en", "zh"):
        unseen = prose(language, 9999, sentences=200)
        measured = len(unseen.encode()) / len(tokenizer.encode(unseen).ids)
        assert report["bytes_per_token"][language] == pytest.approx(measured, rel=0.15)
        assert f"{language} {report['bytes_per_token'][language]}" in printed
    assert "already holds a model" in cli(*arguments, status=2).stderr


def test_a_reference_ngram_model_scores_a_corpus_too_small_for_its_own(reference, curate, tmp_path):
    from mindsieve.flows.train_ngram import train_ngram

    report = train_ngram([str(reference / "out")], str(tmp_path / "ngram"))
    assert list(report["hash"]) == ["en"]
    assert "No model for zh" in report["notes"][0]

    path = write_jsonl(tmp_path / "a.jsonl", [prose("en", 9999), EN1, ZH1])
    settings = on("language", "ppl") | {"ppl.ngram": tmp_path / "ngram", "ppl.min_gain": None}
    stats = curate(path, tmp_path / "out", "bare", settings)
    alike, unlike, chinese = mindsieve.open(tmp_path / "out").to_arrow()["ppl"].to_pylist()
    assert (alike < unlike, chinese) == (True, None)
    assert any("no model for zh" in note for note in stats["notes"])
    assert report["hash"]["en"] in json.dumps(manifest(tmp_path / "out"))

    with pytest.raises(mindsieve.WrongCall, match=r"ppl\.ngram would do nothing"):
        curate(path, tmp_path / "out", "bare", settings | {"language.keep": ["zh"]})

    (tmp_path / "ngram/ngram-en.bin").write_bytes(b"cut")
    with pytest.raises(mindsieve.WrongCall, match=r"ngram-en\.bin is missing or damaged"):
        curate(path, tmp_path / "out", "bare", settings)
