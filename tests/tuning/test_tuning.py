"""`tune` against real reruns, and `diff` and `review` on the versions that those leave."""

import csv
import io
import json
import random
import shutil

import fasttext
import pytest

import mindsieve
from mindsieve.cli.main import main
from mindsieve.config.loading import load_recipe
from mindsieve.training.quality.corpus_sample import read_labels
from mindsieve.tuning.review import _share
from mindsieve.workspace.checksums import load_json
from tests.support.direct import rerun
from tests.support.inputs import write_jsonl
from tests.support.outputs import byte_tokenizer, word_tokenizer
from tests.support.texts import prose

BASE = {"rules.min_chars": 300, "ppl.sample_mb": 1, "ingest.shard_mb": 0.3}
HOSTILE = "=cmd|' /C calc'!A0 \x1b[2J\x9b\u202e\n@SUM(A1);+1 "


def corpus(seed, count):
    """Texts of many lengths, with exact copies, and near copies that are shorter or from another source."""
    chance, records = random.Random(seed), []
    for number in range(count):
        text = prose("zh" if number % 8 == 0 else "en", seed + number, chance.randint(2, 30))
        records.append({"id": f"{seed}-{number}", "text": text, "source": "a"})
        if number % 10 == 1:
            copy = text if number % 20 == 1 else text[: int(len(text) * chance.uniform(0.82, 0.98))]
            records.append({"id": f"{seed}-{number}-copy", "text": copy, "source": "b"})
    return records


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tuning")
    rerun(folder / "out", BASE, [write_jsonl(folder / "first.jsonl", corpus(0, 520))])
    return folder / "out"


@pytest.fixture
def out(first, tmp_path):
    return shutil.copytree(first, tmp_path / "out", symlinks=True)


@pytest.fixture
def ask(capsysbinary):
    def run(*arguments, status=0):
        capsysbinary.readouterr()
        assert main(list(map(str, arguments))) == status
        printed = capsysbinary.readouterr()
        if "--list" in arguments:
            return {json.loads(line)["id"] for line in printed.out.splitlines()}
        return json.loads(printed.out) if "--json" in arguments else (printed.out + printed.err).decode()

    return run


def outcomes(out):
    table = mindsieve.open(out).to_arrow(columns=["id", "reason"])
    return dict(zip(*table.to_pydict().values(), strict=True))


def kept(out):
    return {name for name, reason in outcomes(out).items() if reason is None}


def predict_and_rerun(ask, out, base, settings):
    """Checks all that the prediction claims, and returns it."""
    words = [f"--set={key}={json.dumps(value)}" for key, value in settings.items()]
    found, before = ask("tune", out, *words, "--json"), kept(out)
    lost, gained, undecided = (
        ask("tune", out, *words, "--list", side) if found[side] else set() for side in ("lost", "gained", "undecided")
    )
    rerun(out, base | settings)
    after, reasons = kept(out), outcomes(out)
    assert before != after
    assert [len(lost), len(gained), len(undecided)] == [found["lost"], found["gained"], found["undecided"]]
    assert not lost & after
    surprises = (((before - lost) | gained) ^ after) - undecided
    assert all(found["caveats"] and (reasons[name] or "").endswith("duplicate") for name in surprises)
    assert found["kept"] == (len(after) if found["exact"] else None)
    return found


def test_stricter_and_laxer_rules_are_predicted(ask, out):
    found = predict_and_rerun(ask, out, BASE, {"rules.min_chars": 700})
    assert found["lost_by"] == {"rules.min_chars": found["lost"]}
    assert [(each["value"] < 700, each["limit"]) for each in found["examples"]["lost"]] == [(True, 700)] * 3
    found = predict_and_rerun(ask, out, BASE, {"rules.min_chars": 100})
    assert found["undecided_by"]["scoring"] and found["caveats"] and not found["lost"]


def test_a_loss_that_frees_no_copy_is_exact(ask, out):
    found = predict_and_rerun(ask, out, BASE, {"rules.overrides": [{"lang": "zh", "min_chars": 600}]})
    assert found["exact"]


def test_the_copies_of_a_lost_document_are_undecided(ask, out):
    found = predict_and_rerun(ask, out, BASE, {"rules.overrides": [{"source": "a", "min_chars": 1500}]})
    assert set(found["undecided_from"]) == {"exact.duplicate", "near.duplicate"}
    assert found["undecided"] < 53


def test_quantiles_are_taken_again_and_replacement_copies_are_followed(ask, out, tmp_path):
    base = BASE | {"ppl.quantile": 0.8}
    found = predict_and_rerun(ask, out, BASE, {"ppl.quantile": 0.8})
    assert found["lost"] > 60 and set(found["undecided_by"]) == {"dedup"}
    assert predict_and_rerun(ask, out, base, {"ppl.quantile": 0.95})["gained"] > 40
    rerun(out, base, [write_jsonl(tmp_path / "second.jsonl", corpus(400, 200))])
    assert predict_and_rerun(ask, out, base, {"rules.min_chars": 150})["undecided_by"]["quantile"]
    predict_and_rerun(ask, out, base | {"rules.min_chars": 150}, {"ppl.quantile": 0.6, "language.keep": ["en"]})


def test_without_dedup_a_cut_is_exact_up_and_down(ask, out):
    base = BASE | {"exact.enabled": False, "near.enabled": False}
    rerun(out, base)
    assert predict_and_rerun(ask, out, base, {"ppl.quantile": 0.5})["exact"]
    assert predict_and_rerun(ask, out, base | {"ppl.quantile": 0.5}, {"ppl.quantile": 0.9})["exact"]


def test_what_export_drops_is_not_gained(ask, tmp_path):
    out, texts = tmp_path / "out", {"long": "w3 " * 90, "short": prose("en", 0, 3), "marked": "w5 </s> " * 40}
    base = {"export.enabled": True, "export.tokenizer": str(word_tokenizer(tmp_path / "t.json", 9))}
    base |= dict.fromkeys(["language.enabled", "clean.enabled", "ppl.enabled"], False)
    base |= {"export.formats": ["megatron"], "rules.overrides": [{"source": "in", "enabled": False}]}
    records = [{"id": name, "text": text, "source": "in" * (name != "short")} for name, text in texts.items()]
    rerun(out, base, [write_jsonl(tmp_path / "a.jsonl", records)])
    assert outcomes(out) == {"long": None, "short": None, "marked": "export.end_token_in_text"}
    found = predict_and_rerun(ask, out, base, {"rules.min_chars": 5000})
    assert (found["kept"], found["gained"]) == (1, 0)


def test_quality_cuts_and_the_band_are_predicted(ask, out, tmp_path):
    lines = [f"__label__{'good' if seed % 2 else 'bad'} {prose('en', seed, 2)}\n" for seed in range(60)]
    (tmp_path / "lines.txt").write_text("".join(lines))
    fasttext.train_supervised(str(tmp_path / "lines.txt"), dim=4, lr=1, thread=1, verbose=0).save_model(
        model := str(tmp_path / "model.bin")
    )
    base = BASE | {"quality.model": model, "exact.enabled": False, "near.enabled": False}
    rerun(out, base)
    cuts = {"quality.top_share": 0.7, "ppl.band_quantile": 0.5, "ppl.band_quality": 0.99}
    found = predict_and_rerun(ask, out, base, cuts)
    assert found["exact"] and set(found["lost_by"]) == {"quality.top_share", "ppl.band"}
    assert predict_and_rerun(ask, out, base | cuts, {"rules.min_chars": 900})["exact"]


@pytest.mark.parametrize(
    ("settings", "cause"), [({"near.threshold": 0.92}, "dedup"), ({"mix.shares": {"zh": 0.5, "en": 0.5}}, "mix")]
)
def test_dedup_and_mix_are_never_exact(ask, out, settings, cause):
    assert set(predict_and_rerun(ask, out, BASE, settings)["undecided_by"]) == {cause}


def test_what_was_held_out_stays_out_while_mix_is_off(ask, tmp_path):
    base = {"export.enabled": True, "export.formats": ["jsonl"], "rules.min_chars": 300, "ppl.enabled": False}
    base |= {"exact.enabled": False, "near.enabled": False}
    split = {"mix.validation_share": 0.2, "export.tokenizer": str(byte_tokenizer(tmp_path / "t.json"))}
    rerun(out := tmp_path / "out", base | split, [write_jsonl(tmp_path / "a.jsonl", corpus(0, 80))])
    assert not predict_and_rerun(ask, out, base, {"mix.enabled": False})["exact"]
    assert "mix.was_validation" in outcomes(out).values()
    found = predict_and_rerun(ask, out, base, {"rules.min_chars": 1500})
    assert found["exact"] and not found["gained"]
    predict_and_rerun(ask, out, base, {"rules.min_chars": 300})
    predict_and_rerun(ask, out, base, {"mix.validation_round": 2})


def test_a_model_that_more_text_would_bring_voids_the_scores(ask, out):
    shutil.rmtree(out / "store/ppl")
    (out / "store/pins.json").unlink()
    rerun(out, BASE | {"rules.min_chars": 2400})
    assert ask("tune", out, "--set", "rules.min_chars=10", "--json")["undecided_by"]["model"] == len(kept(out))


@pytest.mark.parametrize(
    "setting",
    [
        *("clean.nfkc=true", "near.ngram=3", "rules.block_words=[tide]", "templates.min_pages=9", "ppl.sample_mb=2"),
        *("passages.enabled=true", "language.enabled=false", "rules.gopher_min_words=50", "rules.min_char=1"),
    ],
)
def test_a_setting_that_measures_is_refused_by_name(ask, first, setting):
    assert setting.partition("=")[0] in ask("tune", first, "--set", setting, status=2)


def test_a_proposal_is_a_recipe_that_does_what_was_shown(ask, out, tmp_path):
    path = tmp_path / "tuned.yaml"
    found = ask("tune", out, "--propose", "rules.max_chars", "ppl.max_ppl", "--tail", 0.05, "--write", path, "--json")
    recipe = load_recipe(str(path))
    assert (recipe.version, recipe.rules.min_chars, recipe.export.enabled) == (2, 300, False)
    assert [set(entry) for entry in recipe.rules.overrides] == [{"lang", "max_chars"}]  # there is too little Chinese
    assert 0.05 < found["lost"] / found["kept_before"] < 0.12
    rerun(out, recipe=path)
    assert found["kept_range"][0] <= len(kept(out)) <= found["kept_range"][1]
    assert "rules.overrides" in json.loads((out / "latest/manifest.json").read_text())["recipe"]["note"]
    assert "exists" in ask("tune", out, "--propose", "--write", path, status=2)


def test_diff_names_what_changed_sides_and_going_back_computes_nothing(ask, first, out, tmp_path):
    before = kept(out)
    rerun(out, BASE | {"rules.min_chars": 100, "rules.max_chars": 2000, "note": "Shorter texts."})
    after, found = kept(out), ask("diff", out, "--json")
    assert [each["setting"] for each in found["changes"]] == ["rules.min_chars", "rules.max_chars"]
    assert (found["before"]["kept"], found["after"]["kept"]) == (len(before), len(after))
    assert ask("diff", out, 1, 2, "--list", "lost") == before - after != set()
    assert ask("diff", first, out, "--list", "gained") == after - before != set()
    assert "Shorter texts." in ask("diff", out / "versions/00001", out / "latest")

    assert rerun(out, BASE) == []
    assert ask("diff", out, 1, "--json")["documents"]["lost"] == 0
    rerun(out, BASE, [write_jsonl(tmp_path / "second.jsonl", corpus(9000, 5))])
    assert ask("diff", out, "--list", "added") == kept(out) - before != set()

    ask("gc", out, "--yes")
    (out / "store/datasets/00001.json").unlink()
    found = ask("diff", out, 1, 2, "--json")
    assert found["changes"] and found["documents"] is None
    assert "kept no record" in found["caveats"][0] and "gc" in found["caveats"][1]
    assert "1, 2, 3, 4" in ask("diff", out, 9, status=2)


@pytest.mark.parametrize(("encoding", "separator", "bad"), [("gb18030", ";", 3), ("utf-16", "\t", 4)])
def test_a_review_comes_back_from_a_spreadsheet(ask, out, tmp_path, encoding, separator, bad):
    ask("review", out, "--size", 30, "--write", path := tmp_path / "review.csv")
    rows = list(csv.DictReader(io.StringIO(path.read_text("utf-8-sig"))))
    kinds = {each["key"]: each["kind"] for each in load_json(out / "store/review/questions.json")}
    for number, row in enumerate(row for row in rows if kinds[row["item"]] == "kept"):
        row["verdict"] = "否" if number < bad else " Y"
    for row in rows:
        row["verdict"] = row["verdict"] or {"dropped": "TRUE", "pairs": "n"}.get(kinds[row["item"]], "")
    assert all(row["other"][:40] == row["text"][:40] for row in rows if kinds[row["item"]] == "pairs")
    with path.open("w", encoding=encoding, newline="") as file:
        writer = csv.DictWriter(file, list(rows[0])[::-1], delimiter=separator)
        writer.writeheader()
        writer.writerows(rows[::-1])

    found = ask("review", out, "--read", path, "--json", status=int(bad > 3))
    assert found["shares"]["good_text"]["count"] == 30 - bad
    assert found["wrong_drops_by"] == {"rules.min_chars": 30}
    assert "raise near.threshold" in found["advice"][0]
    labels = read_labels([found["labels"]])
    labelled = {row["text"] for row in rows if kinds[row["item"]] in ("kept", "dropped")}
    assert (len(labels), sum(not each.good for each in labels)) == (len(labelled), bad)
    path.write_text("item,verdict\nitem-0,y\n")
    assert "was not drawn" in ask("review", out, "--read", path, status=2)
    path.write_text(f"item,verdict\n{rows[0]['item']},perhaps\n")
    assert "row 2" in ask("review", out, "--read", path, status=2)


def test_a_review_in_the_terminal_resumes_and_text_stays_text(ask, tmp_path, monkeypatch):
    records = [{"id": f"\x1b{number}", "text": f"{HOSTILE}{number}"} for number in range(3)]
    rerun(out := tmp_path / "out", inputs=[write_jsonl(tmp_path / "in.jsonl", records)], recipe="bare")
    monkeypatch.setattr("sys.stdin", io.StringIO("what\nm\ny\ns\nq\n"))
    printed = ask("review", out, status=1)
    assert "1 of 3 questions" in printed and "Not passed yet" in printed
    assert printed.replace("\n", "").isprintable()
    monkeypatch.setattr("sys.stdin", io.StringIO("y\ny\n"))
    assert "3 of 3, 95% interval 43.9% to 100.0%" in ask("review", out)

    ask("review", out, "--write", path := tmp_path / "review.csv")
    rows = list(csv.DictReader(io.StringIO(path.read_text("utf-8-sig"))))
    assert {row["text"][:-1] for row in rows} == {"'=cmd|' /C calc'!A0  [2J  \n'@SUM(A1);'+1 "}


def test_the_interval_is_wilsons():
    assert _share(45, 50)["interval"] == pytest.approx([0.7864, 0.9565], abs=1e-4)
