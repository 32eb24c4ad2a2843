"""`mindsieve train quality` at a tiny size, for real on MindSpore, and the layer with what it writes."""

import json
import shutil
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from mindsieve.cli.main import main
from mindsieve.config.errors import RunFailed, WrongCall
from mindsieve.config.options import QualityTraining
from mindsieve.documents import Documents
from mindsieve.engine.isolation import Attempt, run_attempt
from mindsieve.io.hashing import digest_of
from mindsieve.layers.quality import mindir
from mindsieve.layers.quality.window_features import compute_features
from mindsieve.models.device import start
from mindsieve.query.corpus import Corpus
from mindsieve.training.quality import train
from mindsieve.training.quality.corpus_sample import Role
from mindsieve.training.quality.negatives import CORRUPTIONS
from mindsieve.training.quality.translations import Translations
from tests.layers.quality.test_quality import layer_of, scores
from tests.support.inputs import good_records, translation_records, write_jsonl
from tests.support.outputs import documents, manifest, on
from tests.support.texts import EN1, FR1, ZH1, prose

SIZES = {"layers": 1, "width": 16, "heads": 2, "pairs": 150, "batch_units": 1024}


@pytest.fixture(scope="module")
def workspace(curate, tmp_path_factory):
    folder = tmp_path_factory.mktemp("training")
    digits = [{"text": " ".join(f"the {seed * 7919 + at} {seed + at}," for at in range(30))} for seed in range(20)]
    files = {"books": good_records("book", 400, 4), "web": [*good_records("web", 40, 4), *digits]}
    inputs = [write_jsonl(folder / f"{name}.jsonl", records) for name, records in files.items()]
    curate(inputs, folder / "out", "bare", on("language", "rules"))
    return folder / "out"


@pytest.fixture(scope="module")
def settings(workspace):
    labels = [{"id": "web0", "good": False}, {"id": "web0", "good": True}, {"id": "book2", "good": False}]
    labels += [{"text": "win big " * 30, "good": False}, {"id": "elsewhere", "text": ZH1, "good": True}]
    return QualityTraining(
        good=["books"], labels=[str(write_jsonl(workspace.parent / "labels.jsonl", labels))], **SIZES
    )


@pytest.fixture(scope="module")
def samples(workspace, settings):
    return train.read_samples(Corpus(workspace), settings)


@pytest.fixture(scope="module")
def data(samples, settings):
    return train.prepare(samples, Translations(), settings)


@pytest.fixture(scope="module")
def model(workspace, settings):
    sizes = [word for name, size in SIZES.items() for word in (f"--{name.replace('_', '-')}", str(size))]
    call = ["train", "quality", str(workspace), "--out", str(workspace.parent / "model"), *sizes]
    pairs = write_jsonl(workspace.parent / "pairs.jsonl", translation_records(200))
    assert main([*call, "--good", "books", "--labels", *settings.labels, "--translations", str(pairs)]) == 0
    assert main([*call, "--good", "books"]) == 2  # a finished model is never replaced
    return workspace.parent / "model"


def test_sources_labels_and_rules_give_the_roles(samples):
    roles = Counter((sample.role, sample.source) for sample in samples)
    assert roles == {
        (Role.GOOD, "books"): 399,
        (Role.LABELLED_BAD, "books"): 1,
        (Role.LABELLED_GOOD, "web"): 1,
        (Role.REJECTED, "web"): 19,
        (Role.KEPT, "web"): 24,
        (Role.LABELLED_BAD, "labels"): 1,
        (Role.LABELLED_GOOD, "labels"): 1,
    }


@pytest.mark.parametrize(
    ("good", "line", "message"),
    [
        (["book"], {"id": "web0", "good": True}, "the sources are books, web"),
        ([], {"id": "web0", "good": True}, "too few"),
        ([], {"id": "nobody", "good": True}, "no documents with the id nobody"),
        ([], {"id": "web0", "good": "yes"}, 'line 1 needs "good"'),
        ([], {"good": True}, "needs a `text`"),
        ([], b"{", "line 1 is not JSON"),
    ],
)
def test_wrong_sources_and_labels_are_refused(workspace, tmp_path, good, line, message):
    labels = str(write_jsonl(tmp_path / "labels.jsonl", [line]))
    with pytest.raises(WrongCall, match=message):
        train.read_samples(Corpus(workspace), QualityTraining(good=good, labels=[labels]))


def test_pairs_are_balanced_and_no_document_is_on_both_sides(data):
    examples = data.examples
    assert set(examples.kinds) >= {*CORRUPTIONS, "rejected", "faulted"}
    assert (examples.windows.lengths[::2] == examples.windows.lengths[1::2]).all()
    for pair in examples.pairs:
        better, worse = pair.origins
        assert better.lang == worse.lang and (better.source == worse.source or worse.source == "labels")
    sides = [examples.pairs, data.held_out.pairs]
    seen, unseen = ({origin.text for pair in pairs for origin in pair.origins} for pairs in sides)
    assert unseen and not seen & unseen


def test_the_report_shows_that_both_models_learnt(model):
    report = json.loads((model / "training.json").read_text())
    assert report["mindir_difference"] < 1e-4
    for found in report["held_out"].values():
        assert found["auc"] > 0.75
        assert (
            set(found["by_language"]) == {"en", "zh"}
            and found["by_domain"]
            and set(found["by_kind"]) >= set(CORRUPTIONS)
        )


def test_both_models_learn_from_translations_and_the_report_names_no_path(model):
    report = json.loads((model / "training.json").read_text())
    assert all(found["by_kind"]["machine_translated"]["auc"] > 0.8 for found in report["held_out"].values())
    assert report["pairs"]["machine_translated"] and "pairs.jsonl gave 200 passages" in report["notes"][-1]
    assert str(model.parent) not in json.dumps(report)


@pytest.mark.parametrize("student", [False, True])
def test_a_score_depends_on_its_own_document_only(model, student):
    layer, good = layer_of(model, student=student), prose("en", 1, 4)
    texts = [good, " ".join(sorted(good.split(), key=lambda word: word[::-1])), "", "好", EN1 * 40, prose("zh", 1, 4)]
    together = scores(layer, *texts)
    assert together == pytest.approx([scores(layer, text)[0] for text in texts], abs=1e-6)
    assert together[0] > together[1] and together[2] == 0
    assert layer.wanted(Documents.of([EN1, FR1], lang=["en", "fr"])).tolist() == [True, False]


def test_the_layer_runs_mindir_in_a_worker(curate, workspace, model, tmp_path):
    source = write_jsonl(tmp_path / "in.jsonl", [EN1, ZH1])
    curate(source, tmp_path / "out", "bare", {"quality.model": str(model)})
    found = [each["quality_score"] for each in documents(tmp_path / "out")]
    assert found == pytest.approx(scores(layer_of(model), EN1, ZH1), abs=1e-6)
    assert manifest(tmp_path / "out")["models"]["quality"] != layer_of(model / "student.bin").models


def test_padding_is_masked_and_the_npus_graph_agrees(model, data):
    start("cpu")
    import mindspore

    windows = data.held_out.windows.where(data.held_out.windows.lengths <= 64).where(slice(8))
    odds = []
    for device, width in (("cpu", 64), ("cpu", 256), ("ascend", 64)):
        features = compute_features(data.reference, windows, mindir.BATCH_UNITS[device] // width, width)
        graph = mindir.load_graph(mindir.graph_file(model, device, width), "", "cpu")
        odds.append(graph(*map(mindspore.Tensor, features)).asnumpy()[:8])
    assert len(windows) == 8
    assert odds[1] == pytest.approx(odds[0], abs=1e-4)
    assert odds[2] == pytest.approx(odds[0], abs=0.05)  # in half precision, on the CPU


def test_a_trained_folder_and_its_student_by_their_hub_names(model, monkeypatch, tmp_path):
    shutil.copytree(model, tmp_path / "owner/scorer")
    monkeypatch.setenv("MINDSIEVE_MODELS", str(tmp_path))
    assert layer_of("owner/scorer").models == layer_of(model).models
    assert layer_of("owner/scorer/student.bin").models == layer_of(model, student=True).models
    (tmp_path / "owner/scorer/training.json").unlink()
    with pytest.raises(WrongCall, match="if its training did not finish"):
        layer_of(tmp_path / "owner/scorer")


def test_a_student_without_its_tables_is_refused(model, tmp_path):
    (tmp_path / "copy.bin").write_bytes((model / "student.bin").read_bytes())
    with pytest.raises(WrongCall, match="is a student"):
        layer_of(tmp_path / "copy.bin")


def test_each_batch_of_a_bucket_gives_a_new_sign_of_life(data, tmp_path):
    start("cpu")
    attempt, beats = Attempt(tmp_path / "beat"), []

    def network(ids, *_):
        beats.append(attempt.heartbeat.read_text())
        return ids[:, 0]

    windows = data.examples.windows.where(np.zeros(4 * 32, int))
    run_attempt(attempt, lambda: mindir.probabilities(lambda _: network, "cpu", data.reference, windows))
    assert len(set(beats)) == len(beats) >= 4


def test_a_changed_model_is_refused(model, tmp_path):
    from mindspore.train.mind_ir_pb2 import ModelProto

    copy = shutil.copytree(model, tmp_path / "model")
    path, report = copy / "cpu-64.mindir", json.loads((copy / "training.json").read_text())
    with_python, with_nan = (ModelProto.FromString(path.read_bytes()) for _ in range(2))
    with_python.primitives[0].op_type = "PyExecute"
    (bias,) = (weights for weights in with_nan.graph.parameter if weights.name.endswith("verdict.bias"))
    bias.raw_data = np.float32("nan").tobytes()
    for changed, message in ((with_python, "holds PyExecute"), (with_nan, "not finite")):
        path.write_bytes(changed.SerializeToString())
        with pytest.raises(WrongCall, match="damaged"):
            layer_of(copy)
        (copy / "training.json").write_text(
            json.dumps(report | {"files": report["files"] | {path.name: digest_of(path)}})
        )
        with pytest.raises(RunFailed, match=message):
            scores(layer_of(copy), "A short text.")


def test_an_interrupted_training_ends_with_the_same_weights(data, tmp_path, monkeypatch):
    dtype = start("cpu")
    from mindsieve.training.quality import transformer

    some = data.examples.part(0, 40)
    some = replace(some, windows=replace(some.windows, lengths=some.windows.lengths.clip(0, 64)))
    monkeypatch.setattr(transformer, "CHECKPOINT_SECONDS", 0)

    def keep_the_second(message):
        if message.startswith("Step 2 "):
            shutil.copy(tmp_path / "unbroken", tmp_path / "broken")

    said = []
    transformer.fit(data.settings, dtype, data.reference, some, tmp_path / "unbroken", keep_the_second)
    transformer.fit(data.settings, dtype, data.reference, some, tmp_path / "broken", said.append)
    assert said[0] == "Going on from step 2 of 5."
    assert (tmp_path / "broken").read_bytes() == (tmp_path / "unbroken").read_bytes()
