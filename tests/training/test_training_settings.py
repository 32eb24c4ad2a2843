"""`train tokenizer` and `train ngram` use a setting or refuse it."""

import json

import pytest

from mindsieve.config.errors import WrongCall
from mindsieve.flows.train_tokenizer import train_tokenizer
from tests.support.direct import rerun
from tests.support.inputs import write_jsonl
from tests.support.outputs import byte_tokenizer
from tests.support.texts import prose

pytestmark = pytest.mark.usefixtures("without_prefect")


@pytest.fixture
def raw(tmp_path):
    return write_jsonl(tmp_path / "a.jsonl", [prose("en", seed) for seed in range(30)])


@pytest.mark.parametrize("kind", ["jsonl", "named"])
def test_the_size_can_be_a_setting_whatever_the_workspace_exports(cli, raw, tmp_path, kind):
    named = {"export.formats": ["megatron"], "export.tokenizer": str(byte_tokenizer(tmp_path / "t.json"))}
    settings = {"export.enabled": True} | (named if kind == "named" else {"export.formats": ["jsonl"]})
    rerun(tmp_path / "out", settings, [raw], "bare")
    cli("train", "tokenizer", tmp_path / "out", "--out", tmp_path / "bpe", "--set", "export.vocab_size=300")
    assert json.loads((tmp_path / "bpe/training.json").read_text())["entries"] == 300


@pytest.mark.parametrize("model", ["tokenizer", "ngram"])
def test_a_setting_that_training_does_not_read_is_refused(cli, raw, tmp_path, model):
    rerun(out := tmp_path / "out", {}, [raw], "bare")
    for text, setting in ((out, "rules.min_chars"), (raw, "export.seq_length")):
        refused = cli("train", model, text, "--out", tmp_path / "model", "--set", f"{setting}=1000", status=2)
        assert f"{setting} would do nothing" in refused.stderr and "training reads only" in refused.stderr


def test_the_flow_refuses_the_same_and_two_sizes(raw, tmp_path):
    rerun(out := tmp_path / "out", {}, [raw], "bare")
    with pytest.raises(WrongCall, match=r"rules\.min_chars would do nothing"):
        train_tokenizer([str(out)], str(tmp_path / "bpe"), settings=["rules.min_chars=9"])
    with pytest.raises(WrongCall, match="give only one"):
        train_tokenizer([str(out)], str(tmp_path / "bpe"), 400, settings=["export.vocab_size=300"])
