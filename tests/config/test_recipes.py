"""Recipes and calls: what is refused before any work, and layers that are off."""

import pytest

from mindsieve.cli.main import main
from mindsieve.config.loading import load_recipe, parse_overrides
from tests.support.inputs import named, page, write_jsonl
from tests.support.outputs import kept, manifest, megatron_texts
from tests.support.texts import EN1, EN2, EN3, FR1, ZH1

pytestmark = pytest.mark.usefixtures("without_prefect")

LAYERS = ["ingest", "extract", "clean", "boilerplate", "templates", "language", "rules", "junk"]
LAYERS += ["exact", "near", "ppl", "export"]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("in.jsonl --set rules.min_char=5", "rules.min_char is not a setting; did you mean min_chars?"),
        ("in.jsonl --set rule.min_chars=5", "did you mean rules"),
        ("in.jsonl --set min_chars=5", "did you mean rules.min_chars?"),
        ("in.jsonl --set rules.min_chars=many", "rules.min_chars"),
        ("in.jsonl --set rules.min_chars", "KEY=VALUE"),
        ("in.jsonl --set rules=false", "rules.enabled"),
        ("in.jsonl --set near.threshold=1.5", "near.threshold"),
        ("in.jsonl --set near.threshold=.nan", "near.threshold"),
        ("in.jsonl --set language.keep=[zh,", "not valid YAML"),
        ("in.jsonl --set language.keep=[xx]", "xx"),
        ("in.jsonl --set language.model=./missing.ftz", "missing.ftz"),
        ("in.jsonl --set language.model=in.jsonl", "language.model"),
        ("in.jsonl --set export.tokenizer=missing.json", "missing.json"),
        ("in.jsonl --set export.tokenizer=in.jsonl", "export.tokenizer"),
        ("in.jsonl --set export.tokenizer=empty", "tokenizer.json"),
        ("in.jsonl --set export.formats=[csv]", "export.formats"),
        ("in.jsonl --set export.pad_token=<|endoftext|>", "pad_token"),
        ("in.jsonl --set export.eod_token=e", "eod_token"),
        ("in.jsonl --set export.vocab_size=70000 --set export.token_bits=16", "16 bits"),
        ("in.jsonl --set ingest.enabled=false", "ingest is off"),
        ("in.jsonl --recipe lenient", "default"),
        ("in.jsonl --recipe wrong.yaml", "wrong.yaml: rules.min_char is not a setting"),
        ("in.jsonl missing.jsonl", "missing.jsonl does not exist"),
        ("*.parquet", "*.parquet does not exist"),
        ("empty", "empty holds no input files"),
        ("wrong.yaml", "no known kind"),
        ("", "nothing to read"),
    ],
)
def test_a_wrong_call_exits_2_and_leaves_no_folder(server, tmp_path, monkeypatch, capsys, words, message):
    monkeypatch.chdir(tmp_path)
    write_jsonl(tmp_path / "in.jsonl", [EN1])
    (tmp_path / "empty").mkdir()
    (tmp_path / "wrong.yaml").write_text("rules: {min_char: 5}")
    assert main(["run", *words.split(), "--out", "new/out"]) == 2
    assert message in capsys.readouterr().err
    assert not (tmp_path / "new").exists()


def test_a_wrong_call_starts_no_embedded_server(cli, tmp_path):
    embedded = {"PREFECT_API_URL": None, "PREFECT_HOME": tmp_path / "prefect"}
    done = cli("run", tmp_path / "missing.jsonl", "--out", tmp_path / "out", status=2, env=embedded)
    assert done.stderr.count("\n") == 1
    assert not (tmp_path / "out").exists() and not (tmp_path / "prefect/prefect.db").exists()


def test_set_overrides_a_recipe_file_and_leaves_its_other_settings(tmp_path):
    (tmp_path / "mine.yaml").write_text("version: 3\nrules: {min_chars: 10, max_chars: 900}\nnear.enabled: false")
    words = ["rules.min_chars=200", "language.keep=[zh]", "export.eod_token=[SEP]", "ingest.shard_mb=8"]
    recipe = load_recipe(str(tmp_path / "mine.yaml"), parse_overrides(words))
    assert (recipe.name, recipe.version, recipe.near.enabled) == ("mine", 3, False)
    assert (recipe.rules.min_chars, recipe.rules.max_chars, recipe.ingest.shard_mb) == (200, 900, 8)
    assert (recipe.language.keep, recipe.export.eod_token) == (["zh"], "[SEP]")


def test_the_shipped_recipes():
    def enabled(name):
        return [layer for layer, section in load_recipe(name).layers().items() if section.enabled]

    assert enabled("default") == LAYERS
    assert enabled("bare") == ["ingest", "extract"]


@pytest.fixture(scope="module")
def workspace(curate, tmp_path_factory):
    folder = tmp_path_factory.mktemp("layers")
    records = named(a=EN1, zh=ZH1, same=EN1, near=EN1.rpartition(" ")[0], fr=FR1, short="It is far too short.")
    records += named(hidden=EN2.replace(" ", " \u200b", 1), blank="<html><body><script>x=1</script></body></html>")
    records += named(page=page(EN3))
    curate(write_jsonl(folder / "in.jsonl", records), folder / "out", settings={"export.enabled": False})
    return folder / "out"


@pytest.mark.parametrize("layer", LAYERS)
def test_with_any_one_layer_off_the_others_still_run(curate, workspace, layer):
    stats = curate([], workspace, settings={f"{layer}.enabled": False, "export.formats": ["megatron"]})
    revived = {"language": {"fr"}, "rules": {"short"}, "near": {"near"}}.get(layer, set())
    assert set(kept(workspace)) == {"a", "zh", "hidden", "page"} | revived
    assert not [reason for reason in stats["dropped"] if reason.startswith(layer)]
    assert ("\u200b" in "".join(kept(workspace, "text"))) == (layer == "clean")
    if layer == "export":
        assert list(manifest(workspace)["files"]) == ["README.md"]
    else:
        assert sorted(megatron_texts(workspace)) == sorted(kept(workspace, "text"))
