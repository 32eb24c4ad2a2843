"""A filter or a rewriter from the user's own file is a layer like any other."""

import json
import os
import shutil
import subprocess
import sys
import textwrap

import pytest

import mindsieve
from mindsieve import RunFailed, WrongCall
from mindsieve.config.loading import load_recipe
from mindsieve.config.recipe import Recipe
from mindsieve.engine.user_layer import STORE_FOLDERS
from mindsieve.layers.extract.self_test import PDF
from mindsieve.pipeline import Pipeline, layer_order
from tests.support.direct import rerun
from tests.support.inputs import ROOT, named, write_jsonl
from tests.support.outputs import kept
from tests.support.requirements import missing
from tests.support.shell import run
from tests.support.texts import EN1, EN2, ZH1

pytestmark = pytest.mark.usefixtures("without_prefect")

EXAMPLES = ROOT / "examples/layers"
SHOUTING = {"shouting.layer": f"{EXAMPLES}/shouting.py:Shouting"}
BYLINES = {"bylines.layer": f"{EXAMPLES}/bylines.py:Bylines", "bylines.after": "clean"}
HEAD = """
import pyarrow as pa, pyarrow.compute as pc
from mindsieve.layer import Filter, Hit, Layer, Rewriter, Section, measuring, setting

class Settings(Section):
    word: str = setting("the", "")
    most: int = setting(100, "")

class Mine(Filter[Settings]):
    schema = pa.schema({"found": pa.int64()})

    def measure(self, documents):
        return {"found": pc.count_substring(documents.text, "the")}

    def decide(self, documents):
        yield Hit("most", documents.values("found") > self.settings.most)
"""


@pytest.fixture
def crawl(tmp_path):
    texts = named(calm=EN1, lively=EN2 + " Yes!" * 3, loud=ZH1 + "好！" * 6, credit="Photo: the harbour office")
    return write_jsonl(tmp_path / "a.jsonl", texts)


def mine(folder, body="", **settings):
    """The settings for a layer whose class has these methods in place of the usual ones."""
    (folder / "mine.py").write_text(HEAD + textwrap.indent(textwrap.dedent(body), "    "))
    return {"mine.layer": f"{folder}/mine.py:Mine"} | {f"mine.{name}": value for name, value in settings.items()}


def measured(out):
    return {layer: count for layer, count in mindsieve.open(out).stats()["measured"].items() if count}


def test_the_examples_are_short_and_run_from_an_installed_wheel(server, crawl, tmp_path):
    if not (uv := os.environ.get("UV") or shutil.which("uv")):
        missing("uv")
    site, out = tmp_path / "site", tmp_path / "out"
    subprocess.run([uv, "build", "--quiet", "--wheel", "--out-dir", tmp_path, ROOT], check=True)
    install = [uv, "pip", "install", "--quiet", "--python", sys.executable, "--no-deps", "--target", site]
    subprocess.run([*install, *tmp_path.glob("*.whl")], check=True)
    shutil.copytree(EXAMPLES, tmp_path / "examples/layers")
    assert all(len(path.read_text().splitlines()) < 25 for path in EXAMPLES.glob("*.py"))

    options = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(site)}, "text": True}
    where = subprocess.check_output([sys.executable, "-c", "import mindsieve; print(mindsieve.__file__)"], **options)
    assert where.startswith(str(site))
    # With the other layers off, few kernels are compiled for the new installation.
    off = [f"--set={name}.enabled=false" for name in Recipe().sections() if name != "ingest"]
    arguments = ["run", crawl, "--out", out, "--workers", "1", "--recipe", "examples/layers/recipe.yaml", *off]
    subprocess.run([site / "bin/mindsieve", *arguments], check=True, **options)
    assert mindsieve.open(out).stats()["dropped"] == {"bylines.empty": 1, "shouting.max_exclamations": 1}


def test_a_filter_is_remembered_cached_tuned_explained_and_reported(cli, crawl, tmp_path):
    out = tmp_path / "out"
    run(cli, crawl, out, settings=SHOUTING | {"shouting.max_exclamations": 5, "export.enabled": False})
    assert set(kept(out)) == {"calm", "lively"}
    assert (
        "exclamations" in cli("why", out, "loud").stdout
        and "shouting.max_exclamations" in cli("why", out, "loud").stdout
    )
    assert "max_exclamations" in (out / "latest/report.html").read_text()
    folders = {path.name for path in (out / "store").iterdir() if path.is_dir()}
    assert folders <= {*STORE_FOLDERS.split(), *Recipe().sections(), "extract.pdf", "shouting"}

    predicted = json.loads(cli("tune", out, "--json", "--set", "shouting.max_exclamations=2").stdout)
    assert (predicted["exact"], predicted["kept"], predicted["lost_by"]) == (True, 1, {"shouting.max_exclamations": 1})
    run(cli, out, settings={"shouting.max_exclamations": 2})
    assert (set(kept(out)), measured(out)) == ({"calm"}, {})

    assert json.loads(cli("tune", out, "--json", "--set", "shouting.enabled=false").stdout)["kept_range"] == [1, 3]
    assert "shouting.enabled=false" in cli("tune", out, "--set", "shouting=null", status=2).stderr
    (printed := tmp_path / "printed.yaml").write_text(cli("recipe", out).stdout)
    assert load_recipe(str(printed)).user_layers()["shouting"].own_settings() == {"max_exclamations": 2}
    run(cli, out, settings={"shouting": None})
    assert set(kept(out)) == {"calm", "lively", "loud"} and "shouting" not in cli("recipe", out).stdout


def test_later_layers_see_what_a_rewriter_leaves(cli, tmp_path):
    texts = named(first=f"{EN1}\nPhoto: Ann Lee", second=f"Photo: a reader\n{EN1}", credit="Photo: Ann Lee")
    path, out = write_jsonl(tmp_path / "a.jsonl", texts), tmp_path / "out"
    rerun(out, BYLINES | {"exact.enabled": True}, [path], "bare")
    found = mindsieve.open(out).to_arrow(columns=["text", "reason"]).to_pydict()
    assert found == {"text": [EN1, EN1, "Photo: Ann Lee"], "reason": [None, "exact.duplicate", "bylines.empty"]}
    assert "changes what is measured" in cli("tune", out, "--set", "bylines.openings=[By]", status=2).stderr
    rerun(out, BYLINES | {"bylines.openings": ["By"]}, recipe="bare")
    assert len(kept(out)) == 3


def test_a_rewriter_before_extract_does_not_take_a_pdf_for_emptied(tmp_path):
    (path := tmp_path / "a.pdf").write_bytes(PDF)
    rerun(tmp_path / "out", BYLINES | {"bylines.after": "ingest"}, [path], "bare")
    assert len(kept(tmp_path / "out")) == 1


def test_a_filter_after_dedup_does_not_lose_every_copy(tmp_path):
    body = """
    def decide(self, documents):
        yield Hit("first", documents.values("id") == "first")
    """
    path = write_jsonl(tmp_path / "a.jsonl", named(first=EN1, second=EN1, third=EN1))
    rerun(out := tmp_path / "out", mine(tmp_path, body, after="near") | {"exact.enabled": True}, [path], "bare")
    assert mindsieve.open(out).to_arrow()["reason"].to_pylist() == ["mine.first", None, "exact.duplicate"]


def test_a_layer_as_earlier_manuals_wrote_it_runs_from_a_package(crawl, tmp_path, monkeypatch):
    (package := tmp_path / "lab_filters").mkdir()
    (package / "__init__.py").write_text(HEAD.replace("(Filter[Settings]):", "(Layer[Settings]):\n    name = 'other'"))
    monkeypatch.syspath_prepend(tmp_path)
    rerun(out := tmp_path / "out", {"mine": {"layer": "lab_filters:Mine", "most": 1}}, [crawl], "bare")
    assert mindsieve.open(out).stats()["dropped"] == {"mine.most": 2}


def test_an_edit_of_the_layer_or_of_a_setting_that_it_measures_with_measures_again(crawl, tmp_path):
    body = """
    def __init__(self, settings):
        super().__init__(settings)
        self.word = settings.word

    def measure(self, documents):
        return {"found": pc.count_substring(documents.text, self.word)}
    """
    out, counts = tmp_path / "out", []
    for code, settings in (("", {}), ("", {"most": 5}), (body, {}), (body, {"most": 5}), (body, {"word": "Yes"})):
        rerun(out, mine(tmp_path, code, **settings), [crawl], "bare")
        counts.append(measured(out).get("mine", 0))
    assert counts == [4, 0, 4, 0, 4]
    assert mindsieve.open(out).to_arrow(columns=["found"])["found"].to_pylist() == [0, 3, 0, 0]


@pytest.mark.parametrize(
    ("method", "line", "message"),
    [
        ("measure", "return {'found': pc.count_substring(documents.text, self.settings.word)}", "with `measuring`"),
        ("measure", "return {'found': pc.utf8_length(documents.column('lang'))}", r'reads = \("lang",\)'),
        ("measure", "return {'found': [1]}", "a value of found for each document"),
        ("decide", "return [Hit('most', [True])]", "needs an entry for each document"),
        ("decide", "return 1 / 0", r"ZeroDivisionError.*mine.py, line"),
    ],
)
def test_a_layer_that_would_give_stale_or_wrong_results_fails_the_run(crawl, tmp_path, method, line, message):
    with pytest.raises(RunFailed, match=message):
        rerun(tmp_path / "out", mine(tmp_path, f"def {method}(self, documents):\n    {line}"), [crawl], "bare")


def test_a_document_that_crashes_the_layer_is_dropped_with_that_reason(curate, crawl, tmp_path):
    body = """
    def measure(self, documents):
        return {"found": [1 // ("Yes!" not in text) for text in documents.text.to_pylist()]}
    """
    assert curate(crawl, tmp_path / "out", "bare", mine(tmp_path, body))["dropped"] == {"mine.crashed": 1}


def test_a_rewriter_that_leaves_a_document_out_fails_the_run(crawl, tmp_path):
    source = "from mindsieve.layer import Rewriter, Section\nclass Mine(Rewriter[Section]):\n"
    (tmp_path / "mine.py").write_text(source + "    def rewrite(self, documents): return documents.text[1:]\n")
    with pytest.raises(RunFailed, match="mine must return a text for each document"):
        rerun(tmp_path / "out", {"mine.layer": f"{tmp_path}/mine.py:Mine"}, [crawl], "bare")


def test_a_layer_cannot_read_the_column_of_a_later_one(tmp_path):
    settings = mine(tmp_path, 'reads = ("lang",)', after="clean")
    with pytest.raises(WrongCall, match="it reads lang, so it must come after language"):
        Pipeline.build(load_recipe(overrides=settings))


def test_a_misspelt_name_of_a_users_layer_gets_it_as_the_hint():
    with pytest.raises(WrongCall, match=r"did you mean shouting\?"):
        load_recipe(overrides=SHOUTING | {"shoutin.max_exclamations": 1})


def test_a_column_of_another_layer_is_refused(crawl, tmp_path):
    twice = SHOUTING | {"again.layer": SHOUTING["shouting.layer"]}
    with pytest.raises(WrongCall, match="shouting and again both store a column exclamations"):
        rerun(tmp_path / "out", twice, [crawl], "bare")


def test_layers_stand_where_the_recipe_puts_them():
    places = {"a": "rules", "b": "clean", "c": "rules", "d": "a", "e": "quality"}
    recipe = load_recipe("default", {name: {"layer": "x.py:X", "after": after} for name, after in places.items()})
    assert " ".join(layer_order(recipe)).startswith(
        "ingest extract clean b boilerplate templates language rules a c d junk exact near ppl quality e decontaminate"
    )


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (SHOUTING | {"shouting.max_exclamation": 1}, "max_exclamation is not a setting; did you mean max_exclamations"),
        (SHOUTING | {"shouting.max_exclamations": -1}, "shouting.max_exclamations: should be greater than or equal"),
        (SHOUTING | {"shouting.max_exclamations": "many"}, "shouting.max_exclamations: should be a valid integer"),
        (SHOUTING | {"shouting.after": "exact"}, "exact is none of the layers that it can follow"),
        (SHOUTING | {"shouting.after": "passages"}, "a filter cannot follow passages"),
        (BYLINES | {"bylines.after": "near"}, "a rewriter cannot follow near"),
        ({"shouting.layer": "nowhere.py:Shouting"}, "there is no file .*nowhere.py"),
        ({"shouting.layer": "nowhere:Shouting"}, "No module named 'nowhere'"),
        ({"shouting.layer": "shouting.py"}, "FILE.py:NAME or MODULE:NAME"),
        ({"shouting.layer": f"{EXAMPLES}/shouting.py:Shout"}, "it defines: ShoutingSettings, Shouting"),
        ({"shouting.layer": f"{EXAMPLES}/shouting.py:ShoutingSettings"}, "is no subclass of"),
        ({"tmp.layer": SHOUTING["shouting.layer"]}, "uses this name itself"),
        ({"My Layer.layer": SHOUTING["shouting.layer"]}, "small letters"),
        ({"rulez.min_chars": 1}, "is not a setting; did you mean rules"),
        ({"rulez": {"min_chars": 1}}, "rulez is not a setting; did you mean rules"),
    ],
)
def test_a_wrong_layer_is_refused_before_any_work(settings, message):
    with pytest.raises(WrongCall, match=message):
        Pipeline.build(load_recipe("bare", settings))
