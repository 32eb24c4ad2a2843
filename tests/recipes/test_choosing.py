"""The workspace remembers its recipe, whichever command or deployment runs next."""

import json
import shutil

import pytest
from ruamel.yaml import YAML

import mindsieve
from tests.support.inputs import good_records, write_jsonl
from tests.support.outputs import byte_tokenizer, documents, kept, manifest, on
from tests.support.shell import BARE, run, state, stopped_before_publishing
from tests.support.texts import EN1, EN2, EN3, prose

pytestmark = pytest.mark.usefixtures("without_prefect")


def week(folder, number):
    return write_jsonl(
        folder / f"week{number}/a.jsonl",
        [
            {"id": f"good{number}", "text": prose("en", number), "url": "https://example.org/a"},
            {"id": f"spam{number}", "text": prose("en", -number), "url": "https://spam.example/a"},
            {"id": f"leak{number}", "text": f"{prose('en', 100 + number)}\n{EN1}"},
        ],
    ).parent


@pytest.fixture
def out(cli, tmp_path, monkeypatch):
    """Its first run named its files by relative paths, and later ones start elsewhere."""
    write_jsonl(tmp_path / "exam.jsonl", [EN1])
    byte_tokenizer(tmp_path / "tokenizer.json")
    settings = on("rules", "export") | {"rules.block_hosts": ["spam.example"], "export.formats": ["megatron"]}
    settings |= {"decontaminate.sets": ["exam.jsonl"], "export.tokenizer": "tokenizer.json"}
    with monkeypatch.context() as patch:
        patch.chdir(tmp_path)
        run(cli, week(tmp_path, 1), tmp_path / "out", *BARE, settings=settings)
    return tmp_path / "out"


def recipe(cli, *words):
    return YAML(typ="safe").load(cli("recipe", *words).stdout)


def from_shell(cli, folder, out):
    run(cli, folder, out)


def from_python(cli, folder, out):
    mindsieve.curate(folder, out, workers=1)


def from_a_form(cli, folder, out):
    from mindsieve.flows.curate import curate

    curate([str(folder)], str(out), workers=1)


def from_the_inbox(cli, folder, out):
    from mindsieve.flows.crawl_drop import crawl_drop

    crawl_drop(str(folder), str(out), workers=1)


@pytest.mark.parametrize("deliver", [from_shell, from_python, from_a_form, from_the_inbox])
def test_a_plain_run_keeps_the_block_list_the_evaluation_sets_and_the_tokenizer(cli, out, tmp_path, deliver):
    tokenizer = manifest(out)["models"]["tokenizer"]
    deliver(cli, week(tmp_path, 2), out)
    assert kept(out) == ["good1", "good2"]
    assert manifest(out)["models"]["tokenizer"] == tokenizer


def test_set_changes_the_recipe_for_good_and_recipe_replaces_it(cli, out):
    said = run(cli, out, settings={"rules.min_chars": 60}).stdout
    assert said.splitlines()[0] == "Changes rules.min_chars from 50 to 60."
    assert run(cli, out).stdout.splitlines()[0] == "Keeps the workspace's recipe, bare."
    assert (recipe(cli, out)["rules"]["min_chars"], kept(out)) == (60, ["good1"])

    said = run(cli, out, *BARE).stdout
    assert 'Changes rules.block_hosts from ["spam.example"] to [].' in said
    run(cli, out)
    assert kept(out) == ["good1", "spam1", "leak1"]


def test_the_printed_recipe_of_any_version_makes_that_version_again(cli, out, tmp_path):
    first = manifest(out)["result"]
    run(cli, out, *BARE)
    copy = shutil.copytree(out / "versions/00001", tmp_path / "copy")
    assert recipe(cli, out, "--version", 1) == recipe(cli, out / "versions/00001") != recipe(cli, out)
    assert recipe(cli, copy)["rules"] == recipe(cli, out, "--version", 1)["rules"]
    assert "no version 9" in cli("recipe", out, "--version", 9, status=2).stderr

    (tmp_path / "first.yaml").write_text(cli("recipe", out, "--version", 1).stdout)
    run(cli, out, "--recipe", str(tmp_path / "first.yaml"))
    assert manifest(out)["result"] == first


def test_a_layer_that_gets_its_work_in_the_printed_recipe_is_on(cli, tmp_path):
    out, path = tmp_path / "out", tmp_path / "edited.yaml"
    run(cli, write_jsonl(tmp_path / "a.jsonl", [EN1, EN2]), out, *BARE)
    values = recipe(cli, out)
    values["decontaminate"]["sets"] = [str(write_jsonl(tmp_path / "exam.jsonl", [EN1]))]
    path.write_text(json.dumps(values))
    run(cli, out, "--recipe", str(path))
    assert kept(out, "text") == [EN2]


def test_a_sample_and_tune_start_from_it_and_change_nothing(cli, out, tmp_path):
    cli("export", out, "--workers", 1, "--set", "export.seed=7")
    before = state(out)
    run(cli, week(tmp_path, 2), out, "--sample", 10)
    assert kept(out / "sample") == ["good2"]
    cli("tune", out, "--set", "rules.min_chars=70", "--write", tmp_path / "tuned.yaml")
    tuned = YAML(typ="safe").load(tmp_path / "tuned.yaml")
    assert tuned["rules"]["block_hosts"] == ["spam.example"] and "seed" not in tuned["export"]
    assert state(out) == before and recipe(cli, out)["export"]["seed"] == 0


def test_a_run_that_does_not_publish_leaves_the_recipe_until_it_is_resumed(cli, out):
    with stopped_before_publishing():
        run(cli, out, settings={"rules.block_hosts": []}, status=130)
    assert recipe(cli, out)["rules"]["block_hosts"] == ["spam.example"]
    cli("resume", out, "--workers", 1)
    assert (recipe(cli, out)["rules"]["block_hosts"], kept(out)) == ([], ["good1", "spam1"])


def test_a_rule_that_each_call_from_python_gives_is_there_once(curate, cli, tmp_path):
    out, path = tmp_path / "out", write_jsonl(tmp_path / "a.jsonl", [EN1, EN2, EN3])
    curate(path, out, "bare", on("rules"))
    for most in (len(EN1), 10**6):
        mindsieve.curate(
            path, out, rules=[{"function": lambda text: len(text), "name": "size", "max": most}], workers=1
        )
    assert [rule["max"] for rule in recipe(cli, out)["rules"]["custom"]] == [10**6]
    assert not documents(out, kept=False)


def test_a_deployment_applies_its_own_recipe_once(curate, tmp_path):
    from mindsieve.tasks.call import Call, starting_point
    from mindsieve.workspace.folder import Workspace

    curate(write_jsonl(tmp_path / "a.jsonl", [EN1]), tmp_path / "out", "bare")
    workspace = Workspace.open(tmp_path / "out")

    def triggered(settings):
        call = Call(str(workspace.root), (), "strict", settings, from_inbox=True, deployed=("strict", settings))
        start = starting_point(call, workspace)
        start.ledger.save(workspace)
        return start.choice.recipe.name, start.choice.recipe.rules.min_chars, start.choice.reader

    served = {"rules.min_chars": 70, "ingest.id_field": "key"}
    assert triggered(served) == ("strict", 70, {"id_field": "key"})
    curate([], workspace.root, None, {"rules.min_chars": 90})
    assert triggered(served) == ("strict", 90, {"id_field": "key"})
    assert triggered(served | {"rules.min_chars": 80})[1] == 80


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        ({"quality.top_share": 0.5}, "quality.model"),
        (on("rules") | {"rules.block_hosts": ["spam.example"]}, "no record has a URL"),
        ({"ingest.url_field": "link"}, "no record has it"),
        ({"ingest.source_field": "origin"}, "no record takes its source"),
    ],
)
def test_a_setting_that_would_do_nothing_is_refused_and_not_remembered(cli, tmp_path, settings, named):
    run(cli, write_jsonl(tmp_path / "a.jsonl", [EN1]), out := tmp_path / "out", *BARE)
    before = state(out)
    assert named in run(cli, write_jsonl(tmp_path / "b.jsonl", [EN2]), out, settings=settings, status=2).stderr
    assert state(out) == before


def test_input_is_not_passed_over_because_an_earlier_run_turned_ingest_off(cli, tmp_path):
    run(cli, write_jsonl(tmp_path / "a.jsonl", [EN1]), out := tmp_path / "out", *BARE)
    run(cli, out, settings={"ingest.enabled": False})
    assert "ingest.enabled=true" in run(cli, write_jsonl(tmp_path / "b.jsonl", [EN2]), out, status=2).stderr


def test_an_export_has_its_settings_once_but_its_validation_split_lasts(cli, tmp_path):
    out, settings = tmp_path / "out", on("export") | {"export.formats": ["jsonl"]}
    run(cli, write_jsonl(tmp_path / "a.jsonl", good_records("a", 30)), out, *BARE, settings=settings)
    said = cli("export", out, "--workers", 1, "--set", "mix.budget=2000", "--set", "mix.validation_round=2").stdout
    assert "For this version only" in said and len(kept(out)) < 30
    cli("export", out, "--workers", 1, "--set", "mix.validation_share=0.2", "--set", "mix.validation_round=3")
    held = manifest(out)["counts"]["validation"]["written"]
    run(cli, out)
    assert len(kept(out)) == 30 and manifest(out)["counts"]["validation"]["written"] == held > 0

    run(cli, out, settings={"mix.validation_share": None})
    cli("remove", out, "--workers", 1, "--id", kept(out)[0], "--erase")
    assert mindsieve.open(out).stats()["dropped"] == {"ingest.removed": 1, "mix.was_validation": held}
