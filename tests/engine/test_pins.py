"""A workspace pins only models that load, and never swaps a pinned one unasked."""

import json
import shutil

import pytest

from mindsieve.config.errors import RunFailed, WrongCall
from mindsieve.config.export import ExportSettings
from mindsieve.engine.pins import Trainee, pin_models
from mindsieve.formats import bpe as training
from mindsieve.formats.tokenizer_files import resolve_tokenizer
from mindsieve.io.hashing import digest_of
from mindsieve.workspace.checksums import load_json
from mindsieve.workspace.state import Dataset
from tests.support.direct import rerun, run_directly
from tests.support.inputs import good_records, write_jsonl
from tests.support.outputs import kept, megatron_texts

pytestmark = pytest.mark.usefixtures("without_prefect")

TOKENS = {"export.enabled": True, "export.formats": ["megatron"], "export.sample_mb": 1.0, "export.vocab_size": 500}
BOTH = TOKENS | {"ppl.enabled": True, "ppl.sample_mb": 1.0}


def deliver(out, name, count, settings=BOTH):
    rerun(out, settings, [write_jsonl(out.with_name(f"{name}.jsonl"), good_records(name, count))], "bare")


def pins(out):
    return load_json(out / "store/pins.json")


def digests(out):
    return {name: pin["digest"] for name, pin in pins(out).items()}


def flip(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.chmod(0o644)
    path.write_bytes(content)


def doubling_tokenizer(letter, doublings):
    """As release 0.3.0 trained it on a long run of one letter."""
    tokenizer = json.loads(training.trained_json(ExportSettings(), []))
    for token in (letter * 2**power for power in range(doublings)):
        tokenizer["model"]["merges"].append(f"{token} {token}")
        tokenizer["model"]["vocab"][token * 2] = len(tokenizer["model"]["vocab"])
    return json.dumps(tokenizer).encode()


@pytest.fixture(scope="module")
def pinned(tmp_path_factory):
    deliver(out := tmp_path_factory.mktemp("pinned") / "out", "first", 500)
    assert [pin["provisional"] for pin in pins(out).values()] == [False, False]
    return out


@pytest.fixture
def out(pinned, tmp_path):
    return shutil.copytree(pinned, tmp_path / "out", symlinks=True)


@pytest.mark.parametrize("piece", ["A", "0", "=", " ", "ab", "哈"])
def test_a_long_run_of_one_piece_gives_a_tokenizer_that_loads(tmp_path, piece):
    (source := tmp_path / "font.js").write_text(f'var data = "{piece * 500_000}";')
    rerun(tmp_path / "out", TOKENS, [source], "bare")
    assert megatron_texts(tmp_path / "out") == kept(tmp_path / "out", "text") != []
    assert max(map(len, json.loads((tmp_path / "out/latest/tokenizer.json").read_text())["model"]["vocab"])) <= 256


@pytest.mark.parametrize("letter", ["A", "Ġ"])
def test_a_given_tokenizer_with_too_long_a_token_is_a_wrong_call(letter, capfd):
    with pytest.raises(WrongCall, match=r"65,?535 bytes"):
        resolve_tokenizer(doubling_tokenizer(letter, 16), ExportSettings())
    assert not capfd.readouterr().err


@pytest.mark.parametrize(("doublings", "stays"), [(15, True), (16, False)])
def test_a_tokenizer_pinned_without_a_spare_stays_if_it_loads(out, doublings, stays):
    listed, content = pins(out), doubling_tokenizer("A", doublings)
    (pin,) = (pin for pin in listed.values() if pin["file"].startswith("export"))
    pin["file"] = "export/results/older/model"
    (model := out / "store" / pin["file"]).parent.mkdir()
    model.write_bytes(content)
    pin["digest"] = digest_of(model)
    (out / "store/pins.json").write_text(json.dumps(listed))
    shutil.rmtree(out / "store/pins", ignore_errors=True)
    rerun(out, BOTH, recipe="bare")
    assert ((out / "latest/tokenizer.json").read_bytes() == content) == stays
    assert sorted(megatron_texts(out)) == sorted(kept(out, "text"))
    assert {path.name for path in (out / "store/pins").iterdir()} == set(digests(out).values())


def test_a_model_that_does_not_load_is_not_pinned(tmp_path):
    runner = run_directly([write_jsonl(tmp_path / "in.jsonl", good_records("a", 2))], tmp_path / "out", {})
    train, load = lambda _, path: path.write_text("{"), lambda path: json.loads(path.read_text())
    with pytest.raises(json.JSONDecodeError):
        pin_models(
            runner, [Trainee("ppl", "list", 1, None, 1, 100, train, load)], Dataset.load(runner.workspace).shards
        )
    assert not list(runner.workspace.store.glob("pins*"))


@pytest.mark.parametrize("harm", [flip, lambda path: path.unlink()], ids=["flipped", "deleted"])
def test_a_model_and_its_spare_restore_each_other(pinned, out, harm):
    for name, pattern in (("second", "store/*/results/*/model"), ("third", "store/pins/*")):
        for path in [*out.glob(pattern), *out.glob("store/export/tokenizers/*")]:
            harm(path)
        deliver(out, name, 5)
        assert pins(out) == pins(pinned)
        for pin in pins(out).values():
            model, spare = out / "store" / pin["file"], out / "store/pins" / pin["digest"]
            assert digest_of(model) == digest_of(spare) == pin["digest"]
            assert not model.samefile(spare)
        assert (out / "latest/tokenizer.json").read_bytes() == (pinned / "latest/tokenizer.json").read_bytes()


def test_the_copy_that_export_keeps_restores_a_tokenizer_too(pinned, out):
    shutil.rmtree(out / "store/pins", ignore_errors=True)
    flip(next(out.glob("store/export/results/*/model")))
    deliver(out, "second", 50)
    assert pins(out) == pins(pinned)


def lose_all_copies(out):
    for pattern in ("store/*/results/*/model", "store/pins/*", "store/export/tokenizers/*"):
        for path in out.glob(pattern):
            flip(path)


def test_lost_models_are_trained_again_from_the_same_text(pinned, out):
    lose_all_copies(out)
    rerun(out, BOTH, recipe="bare")
    assert pins(out) == pins(pinned)
    assert all(digest_of(out / "store" / pin["file"]) == pin["digest"] for pin in pins(out).values())


def test_a_lost_model_that_other_text_would_change_stops_the_run(pinned, out):
    lose_all_copies(out)
    with pytest.raises(RunFailed, match=r"pinned tokenizer .* export\.sample_mb") as failure:
        deliver(out, "second", 200)
    assert digests(out) == digests(pinned)
    (spare,) = (path for path in out.glob("store/pins/*") if str(path) in str(failure.value))
    shutil.copyfile(pinned / "latest/tokenizer.json", spare)
    rerun(out, BOTH, recipe="bare")
    assert digests(out) == digests(pinned)
    assert len(megatron_texts(out)) > len(megatron_texts(pinned))


def test_a_lost_provisional_model_still_gives_way_to_enough_text(tmp_path):
    deliver(out := tmp_path / "out", "first", 2, TOKENS)
    lose_all_copies(out)
    deliver(out, "second", 300, TOKENS)
    assert [pin["provisional"] for pin in pins(out).values()] == [False]
    assert [path.name for path in out.glob("store/pins/*")] == list(digests(out).values())
