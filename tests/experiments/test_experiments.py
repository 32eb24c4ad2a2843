"""`ablate` and `sentinel`. One workspace, with one planted document, serves every test."""

import json
import random
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest

from mindsieve.cli.main import main
from mindsieve.config.errors import WrongCall
from mindsieve.config.options import PRESETS, AblationSettings
from mindsieve.documents import Documents
from mindsieve.experiments.ablation import Ablation, _contrast, batches, token_folder
from mindsieve.experiments.ablation_data import Overlap, TokenFile, prepare
from mindsieve.experiments.corpora import Variant, open_variants
from mindsieve.experiments.evaluation import Item, read_held_out, read_tasks
from mindsieve.experiments.model_shapes import Windows, count_parameters
from mindsieve.experiments.sentinel import Version, _responsible_rows, gradient_limit, loss_excess
from mindsieve.formats.codecs import load_codec
from mindsieve.models.device import start
from mindsieve.query.mindrecord_row import read_row
from mindsieve.query.version_files import vocabulary_of
from tests.support.inputs import random_words, write_jsonl
from tests.support.texts import prose

SMALL = {"layers": 1, "width": 32, "context": 32, "step_windows": 8, "pass_windows": 4}
OPTIONS = [word for name, value in SMALL.items() for word in (f"--{name.replace('_', '-')}", str(value))]
GOOD = [prose("en", seed, 4) for seed in range(120)]
JUNK = [" ".join(f"{seed * 7919 + at}-{at}" for at in range(40)) for seed in range(120)]
PLANTED = " ".join("".join(random.Random(at).choices("QXZJKVW", k=3)) for at in range(12))
EMAIL = "li.wei@163.com"


@pytest.fixture(scope="module")
def workspace(curate, tmp_path_factory):
    """Its versions hold the same documents: 1 as rows of a stream, and 2 as legacy rows of one document each."""
    folder = tmp_path_factory.mktemp("checks")
    records = [{"source": "corpus", "text": text} for text in (*GOOD, f"{GOOD[0][:200]} Write to {EMAIL}.", *GOOD[:5])]
    records += [{"source": "junk", "text": text} for text in JUNK] + [
        {"id": "planted", "source": "corpus", "text": PLANTED}
    ]
    settings = {f"{layer}.enabled": True for layer in ("clean", "rules", "exact", "export")}
    settings |= {"rules.overrides": [{"source": "corpus", "enabled": False}], "report.enabled": False}
    settings |= {"export.vocab_size": 500, "export.seq_length": 64, "export.part_tokens": 10_000}
    corpus = write_jsonl(folder / "corpus.jsonl", records)
    assert curate([corpus], folder / "out", "bare", settings)["kept"] == len(GOOD) + 2
    settings |= {"export.layout": "legacy", "export.packing": "documents", "export.formats": ["mindrecord", "jsonl"]}
    curate([corpus], folder / "out", "bare", settings)
    return folder / "out"


@pytest.fixture(scope="module")
def model():
    """Both commands get this one, since compiling costs more than their training."""
    kind = start("cpu")
    from mindsieve.experiments.language_model import Model

    made = Model(replace(PRESETS["tiny"], **SMALL), 500, kind)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(
            "mindsieve.experiments.language_model.Model", lambda size, vocabulary, kind: {500: made}[vocabulary]
        )
        yield made


def texts_of(variant, documents=1e9):
    return sorted(text for sample in variant.samples(documents) for piece in sample for text in piece.to_pylist())


def variant_of(name, texts):
    return Variant(name, len(texts), [lambda choose: pa.array(texts, pa.large_string()).take(choose(len(texts)))])


def prepared_from(folder, first, second, held_out=None, tasks=None, **given):
    settings = AblationSettings(**SMALL | {"vocab_size": 400, "held_out_tokens": 1000} | given)
    return prepare(
        [variant_of("a", first), variant_of("b", second)], held_out or {}, tasks or {}, None, settings, folder
    )


def test_raw_has_the_junk_copies_and_personal_data_and_versions_give_back_the_kept_text(workspace):
    raw, cleaned = map(texts_of, open_variants([str(workspace)]))
    assert (raw.count(GOOD[1]), cleaned.count(GOOD[1])) == (2, 1)
    assert set(JUNK) <= set(raw) - set(cleaned)
    assert EMAIL in "".join(raw)
    assert EMAIL not in "".join(cleaned)
    megatron, jsonl = open_variants([str(workspace / "versions/00001"), str(workspace)])
    assert texts_of(megatron) == texts_of(jsonl) == texts_of(jsonl, 10) == cleaned
    with pytest.raises(WrongCall, match="both corpora are"):
        open_variants([str(workspace / "versions/00002"), str(workspace)])


def test_an_ablation_prefers_clean_text_and_after_a_crash_trains_only_what_is_left(
    workspace, model, tmp_path, capsys, monkeypatch
):
    held_out = write_jsonl(tmp_path / "held.jsonl", [{"text": prose("en", 1000 + at, 4)} for at in range(9)])
    items = [{"question": "Well.", "choices": [prose("en", 2000 + at, 1), PLANTED], "answer": "A"} for at in range(4)]
    call = ["ablate", workspace, "--out", tmp_path / "out", *OPTIONS, "--tokens", 7000, "--vocab-size", 500]
    call += ["--seeds", 2, "--held-out", held_out, "--tasks", write_jsonl(tmp_path / "task.jsonl", items)]
    call = [*map(str, call), "--prompts", f"<script>\x1b[2J {EMAIL} "]
    trained, train = [], Ablation._train

    def crashing_once(self, token_file, seed):
        trained.append((token_file.variant, seed))
        if len(trained) == 2:
            raise OSError("the NPU is gone")
        return train(self, token_file, seed)

    monkeypatch.setattr(Ablation, "_train", crashing_once)
    assert (main(call), main(call)) == (1, 0)
    assert trained == [("raw", 0), ("cleaned", 0), ("cleaned", 0), ("raw", 1), ("cleaned", 1)]
    report = json.loads((tmp_path / "out/ablation.json").read_text())
    assert {each["curve"][-1]["tokens"] for each in report["trainings"]} == {report["tokens"]} == {27 * 256}
    assert max(report["perplexity"]["held.jsonl"]["change"]["seeds"]) < -0.05
    assert report["tasks"]["task.jsonl"]["arms"]["cleaned"]["mean"] == 1
    shown, page = capsys.readouterr().out, (tmp_path / "out/ablation.html").read_text()
    assert "cleaned: <script>\\x1b[2J <EMAIL>" in shown
    assert "<svg" in page
    assert "<script" not in page
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == ["ablation.html", "ablation.json", "trainings"]


def test_a_model_forgets_survives_an_overflow_and_traces_a_gradient_to_its_row(model):
    windows = Windows.cut(np.arange(256), np.arange(1, 257), np.ones(256), 32)
    after = []
    for _ in range(2):  # nothing of one training reaches the next
        model.reset(0)
        model.update(gradient := model.gradient(windows), 0.01)
        after.append(model.losses(windows))
    assert after[0] == pytest.approx(after[1])
    model.reset(0)
    model._scale = 1e30  # the norm overflows, as half precision does sooner
    assert model.gradient(windows).norm == pytest.approx(gradient.norm, rel=1e-4)

    rows = {row: Windows(*(column[row : row + 1] for column in windows)) for row in range(4)}
    rows[2] = Windows.cut(np.full(32, 7), np.full(32, 9), np.ones(32), 32)  # every token pulls the same way
    assert _responsible_rows(model, rows, 128) == [2]


def test_the_sentinel_names_a_planted_row(workspace, model, tmp_path, capsys):
    version = workspace / "versions/00001"
    assert main(["sentinel", str(version), "--out", str(tmp_path), *OPTIONS]) == 0
    report = json.loads((tmp_path / "sentinel.json").read_text())
    read = [row for step in report["steps"] for row in step["rows"]]
    assert len(read) == len(set(read)) > 0.95 * report["rows"]
    assert "none is trained on twice" in report["notes"][0]
    (spike,) = [spike for spike in report["spikes"] if spike["kind"] == "loss"]
    assert "planted" in [piece.id for piece in read_row(version, spike["row"], "train").pieces]
    assert spike["documents"][0]["id"] == "planted"
    assert f"mindsieve why {version} --row {report['spikes'][0]['row']}" in capsys.readouterr().out


@pytest.mark.parametrize("number", ["00001", "00002"])
def test_rows_of_either_layout_come_in_the_order_asked_with_the_next_token_as_target(workspace, number):
    version = Version.open(str(workspace / "versions" / number))
    vocabulary = vocabulary_of(version.manifest)
    codec = load_codec(version.folder / vocabulary.file, vocabulary.spelling)
    assert len(version.files) > 1
    for row, windows in version.rows([250, 2, 200], 16):
        ids, targets, scored = (column.ravel() for column in windows)
        last = np.flatnonzero(scored)[-1]
        assert (targets[:last] == ids[1 : last + 1])[scored[:last]].all()
        pieces = read_row(version.folder, row, "train").pieces
        assert scored.sum() == sum(piece.tokens - piece.ends for piece in pieces)
        assert codec.decode(ids.tolist()).startswith(pieces[0].text[:40])


def test_no_token_is_trained_on_twice_and_too_few_are_refused_or_said(tmp_path):
    np.arange(3000, dtype=np.int32).tofile(tmp_path / "ids")
    token_file, size = TokenFile("a", tmp_path / "ids", 3000, 1, 0), replace(PRESETS["tiny"], **SMALL)
    first, second = (Windows.joined(list(batches(token_file, size, 11, seed))) for seed in (0, 1))
    assert len(np.unique(first.targets)) == first.targets.size == 11 * 256
    assert (first.targets == first.ids + 1).all()
    assert (first.ids != second.ids).any()

    data = prepared_from(tmp_path, GOOD, GOOD[:60])
    assert 0 <= data.token_files[1].tokens - 1 - data.steps * 256 < 256
    assert any("train on fewer than the preset's" in note for note in data.notes)
    with pytest.raises(WrongCall, match=f"lower --tokens to {data.steps * 256}$"):
        prepared_from(tmp_path, GOOD, GOOD[:60], tokens=1_000_000)
    with pytest.raises(WrongCall, match="too little text"):
        prepared_from(tmp_path, GOOD, GOOD[:5])


def test_evaluation_text_is_in_neither_corpus(tmp_path):
    chance = random.Random(0)
    words = [random_words(chance, 60) for _ in range(60)]
    texts, edited = [" ".join(each) for each in words], " ".join([*words[0][:30], "changed", *words[0][31:]])
    quoting = " ".join([*words[1], *random_words(chance, 600)])
    tasks = {"task": [Item(texts[9], ["x", "y"], 0), Item(texts[2], ["x", "y"], 0)]}
    data = prepared_from(tmp_path, [edited, *texts[3:]], [quoting, *texts[3:]], {"own": texts[:3]}, tasks, context=128)
    assert [token_file.left_out for token_file in data.token_files] == [1, 0]
    decode = data.evaluation.tokenizer.codec.decode
    held_out = decode(data.evaluation.held_out["own"].targets.ravel().tolist())
    assert [text[:30] in held_out for text in texts[:3]] == [True, False, True]
    assert data.evaluation.tasks["task"] == tasks["task"][1:]

    data = prepared_from(tmp_path, texts, texts[::-1])
    assert list(data.evaluation.held_out) == ["from a", "from b"]
    trained = "".join(decode(np.fromfile(token_file.path, np.int32).tolist()) for token_file in data.token_files)
    held_out = "".join(decode(each.targets.ravel().tolist()) for each in data.evaluation.held_out.values())
    assert not any(text[:30] in held_out and text[:30] in trained for text in texts)


def test_overlap_agrees_with_sets_of_words():
    chance = random.Random(1)
    held = random_words(chance, 100)
    texts = [held[: chance.randrange(13, 100)] + random_words(chance, chance.randrange(1, 300)) for _ in range(50)]
    runs = [[tuple(words[at : at + 13]) for at in range(len(words) - 11)] for words in (held, *texts)]
    expected = [np.mean([run in runs[0] for run in own]) <= 0.2 for own in runs[1:]]
    admitted = Overlap([" ".join(held)], []).admit(Documents.of([" ".join(words) for words in texts]))
    assert admitted.tolist() == expected
    assert 0 < sum(expected) < len(expected)


def test_spikes_stand_out_from_a_falling_noisy_loss():
    chance, steps = np.random.default_rng(0), np.arange(1, 201).repeat(8)
    losses = 4 + 6 * np.exp(-steps / 15) + chance.normal(0, 0.3, len(steps))
    losses[[100, 900]] += 3
    assert np.flatnonzero(loss_excess(steps, losses, np.ones(len(steps)))[1] > 1).tolist() == [100, 900]
    assert gradient_limit([1, 1.1, 0.9, 50, 1]) == (1, 2)
    assert gradient_limit([1])[1] == np.inf


def test_a_variant_is_better_only_beyond_the_spread_of_seeds():
    def better(*changes):
        return _contrast(["a", "b"], np.ones((len(changes), 2)), np.array(changes), lower_is_better=True)["better"]

    assert [better(-0.1, -0.11, -0.12), better(0.1, 0.11, 0.12)] == ["b", "a"]
    assert [better(-0.1, -0.01, -0.2), better(-0.5)] == [None, None]


def test_task_files_are_read_in_their_usual_shapes(tmp_path):
    shapes = [{"choices": ["3", "1"], "answer": answer} for answer in (1, "B", "1")] + [{"A": 3, "B": 1, "answer": "B"}]
    path = write_jsonl(tmp_path / "t.jsonl", [{"question": "Odd?", **shape} for shape in shapes])
    assert read_tasks([str(path)]) == {"t.jsonl": [Item("Odd?", ["3", "1"], 1)] * 4}


@pytest.mark.parametrize(
    ("read", "record", "message"),
    [
        (read_tasks, {"question": "q", "choices": ["a", "b"], "answer": 2}, "record 1: its `answer`"),
        (read_tasks, {"question": "q", "choices": ["a"], "answer": 0}, "two or more"),
        (read_tasks, {"question": "q", "choices": ["a", None], "answer": 0}, "a choice is empty"),
        (read_tasks, ["q"], "no `question`"),
        (read_held_out, {"content": "a"}, "no `text`"),
        (read_held_out, {"text": " "}, "is empty"),
    ],
)
def test_a_record_that_cannot_be_used_is_refused(read, record, message, tmp_path):
    with pytest.raises(WrongCall, match=message):
        read([str(write_jsonl(tmp_path / "t.jsonl", [record]))])


def test_the_tokens_are_private_and_one_ablation_has_a_folder_at_a_time(tmp_path):
    with token_folder(tmp_path) as folder:
        assert folder.stat().st_mode & 0o077 == 0
        with pytest.raises(WrongCall, match="another ablation"), token_folder(tmp_path):
            pass
        assert folder.exists()


def test_the_npu_preset_is_of_the_size_that_it_is_named_for():
    size = AblationSettings(preset="0.3b").size
    assert round(count_parameters(size, size.vocab_size) / 1e9, 1) == 0.3
    assert (size.tokens, size.steps) == (500_000_000, 2000)
