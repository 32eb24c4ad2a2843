"""The `quality` layer, with a fastText classifier of the user's own."""

import struct

import fasttext
import numpy as np
import pytest

from mindsieve.config.errors import RunFailed, WrongCall
from mindsieve.config.loading import load_recipe
from mindsieve.documents import Documents
from mindsieve.layers.quality.layer import Classifier
from mindsieve.layers.quality.unit_windows import spread
from mindsieve.pipeline import Pipeline
from tests.support.inputs import good_records, named, write_jsonl
from tests.support.outputs import documents, manifest, on
from tests.support.texts import EN1, EN2, ZH1, prose

pytestmark = pytest.mark.usefixtures("without_prefect")

SPAM = "casino bonus jackpot pills cheap loans winner "


def train_classifier(path, good="hq", bad="cc"):
    lines = [
        f"__label__{good} {' '.join(prose('en', seed, 4).split())}\n__label__{bad} {SPAM} 赌 场" for seed in range(50)
    ]
    path.with_suffix(".txt").write_text("\n".join(lines) + "\n")
    fasttext.train_supervised(str(path.with_suffix(".txt")), dim=4, lr=1, epoch=20, thread=1, verbose=0).save_model(
        str(path)
    )
    return path


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return train_classifier(tmp_path_factory.mktemp("classifier") / "model.bin")


def layer_of(model, **settings):
    return Classifier(load_recipe("bare", {"quality": {"model": str(model), **settings}}).quality)


def scores(layer, *texts):
    return layer.measure(Documents.of(texts))["quality_score"]


def test_the_layer_is_on_once_it_has_a_model(model):
    assert not load_recipe().quality.enabled
    assert layer_of(model).settings.enabled and not layer_of(model, enabled=False).settings.enabled
    with pytest.raises(WrongCall, match=r"quality\.model is not set"):
        Classifier(load_recipe("bare", on("quality")).quality)


def test_a_classifier_of_ones_own_has_no_student(model):
    with pytest.raises(WrongCall, match=r"quality\.student would do nothing"):
        Pipeline.build(load_recipe("bare", {"quality.model": str(model), "quality.student": True}))


def test_the_score_is_the_good_labels_probability(model):
    labels, chances = fasttext.load_model(str(model)).predict([EN1.replace("\n", " ")], k=2)
    good, spam, empty = scores(layer_of(model.parent), EN1, SPAM, "")
    assert good == pytest.approx(chances[0][labels[0].index("__label__hq")], abs=2e-5)
    assert 0 == empty <= spam < 0.1 < 0.9 < good <= 1
    assert scores(layer_of(model, good_label="cc"), SPAM) > 0.9
    assert scores(layer_of(model, space_hanzi=True), "赌场赌场") < scores(layer_of(model), "赌场赌场")


def test_a_long_document_is_scored_on_more_than_its_start(model):
    (score,) = scores(layer_of(model), EN1 * 3 + SPAM * 2000)
    assert score == pytest.approx(0.25, abs=0.05)


def test_stretches_cover_a_document_or_lie_evenly_apart():
    counts = np.random.default_rng(1).integers(0, 100, 300)
    owners, starts = spread(counts, 10, 4)
    for document, count in enumerate(counts):
        own = starts[owners == document]
        assert len(own) == min(-(-count // 10), 4)
        assert not count or (own[0], own[-1]) == (0, max(count - 10, 0))
        assert len(own) < 2 or np.ptp(np.diff(own)) <= 1


def test_unusable_models_are_refused(model, tmp_path):
    (tmp_path / "cut.bin").write_bytes(model.read_bytes()[:-10])
    train_classifier(tmp_path / "odd.bin", "wiki", "web")
    for name, message in {
        "cut.bin": "cut short",
        "odd.bin": "one of: web, wiki",
        "": "several",
        "x": "no file",
    }.items():
        with pytest.raises(WrongCall, match=message):
            layer_of(tmp_path / name)


def test_hub_names(model, monkeypatch, tmp_path):
    (tmp_path / "owner/good").mkdir(parents=True)
    (tmp_path / "owner/good/model.bin").symlink_to(model)
    (tmp_path / "owner/good/model_v1.bin").touch()
    monkeypatch.setenv("MINDSIEVE_MODELS", str(tmp_path))
    for name in ("owner/good", "owner/good/model.bin"):
        assert scores(layer_of(name), EN1) == scores(layer_of(model), EN1)


def test_a_score_that_is_not_finite_fails_the_shard(model, tmp_path):
    (tmp_path / "nan.bin").write_bytes(model.read_bytes())
    layer = layer_of(tmp_path / "nan.bin")
    (tmp_path / "nan.bin").write_bytes(model.read_bytes()[:-4] + struct.pack("f", np.nan))
    with pytest.raises(WrongCall, match="not a usable"):
        layer_of(tmp_path / "nan.bin")
    layer.scorer = type("Broken", (), {"score": lambda *_: np.array([np.nan])})()
    with pytest.raises(RunFailed, match="not finite"):
        scores(layer, EN1)


def test_thresholds_differ_by_domain(model):
    overrides = [{"domain": "law", "enabled": False}, {"domain": "news", "min_score": 0.9}]
    batch = Documents.of([""] * 4, quality_score=np.float32([0.7, 0.1, 0.1, 0.8]), domain=["", "", "law", "news"])
    assert not list(layer_of(model).decide(batch))
    (hit,) = layer_of(model, min_score=0.7, overrides=overrides).decide(batch)
    assert hit.dropped.tolist() == [False, True, False, True]


def test_cuts_measure_nothing_again_and_replacement_copies_pass_them(curate, model, tmp_path):
    # Spam in capitals is unknown to the classifier, and the same text to `exact`.
    spammy = {"first": f"{EN2} {SPAM * 60}", "copy": f"{EN2} {SPAM.upper() * 60}", "spam": SPAM, "again": SPAM}
    source = write_jsonl(tmp_path / "in.jsonl", [*named(**spammy, zh=ZH1), *good_records("good", 20)[::2]])
    settings = on("exact") | {"quality.model": str(model)}
    assert curate(source, tmp_path / "out", "bare", settings)["dropped"] == {"exact.duplicate": 2}
    assert manifest(tmp_path / "out")["models"]["quality"] == layer_of(model).models

    stats = curate([], tmp_path / "out", "bare", settings | {"quality.min_score": 0.05, "quality.top_share": 0.85})
    found = {each["id"]: each for each in documents(tmp_path / "out")}
    assert stats["measured"]["quality"] == 2  # the replacement copies
    assert [found[name]["reason"] for name in ("copy", "spam", "again")] == [None, *["quality.min_score"] * 2]
    assert found["first"]["reason"].startswith("quality.")
    assert all(0 <= each["quality_score"] <= 1 for each in found.values())
