"""Hosts with no hub, no NPU, or several NPUs."""

import hashlib
import os
import socket
from argparse import ArgumentTypeError, Namespace
from contextlib import closing
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest
from huggingface_hub import HfApi

from mindsieve import WrongCall
from mindsieve.cli.arguments import npus
from mindsieve.cli.run_commands import whole_recipe
from mindsieve.models import hub
from mindsieve.models.device import NPUS_VARIABLE
from mindsieve.tasks.call import Call
from mindsieve.tasks.doctor import compare
from mindsieve.tasks.pool import Pool
from mindsieve.tasks.run import open_run
from mindsieve.workspace.folder import Workspace
from tests.support.decoders import tiny_checkpoint
from tests.support.inputs import write_jsonl
from tests.support.outputs import byte_tokenizer
from tests.support.texts import EN1


@pytest.mark.parametrize(("word", "expected"), [("0-3", [0, 1, 2, 3]), ("5", [5]), ("4-5, 0，4", [0, 4, 5])])
def test_npu_lists(word, expected):
    assert npus(word) == expected


@pytest.mark.parametrize("word", ["", "3-1", "a", "-1", "0-99999999999", "1,,2"])
def test_wrong_npu_lists(word):
    with pytest.raises(ArgumentTypeError, match="such as 0-3"):
        npus(word)


def test_each_npu_has_one_process_whatever_the_cores(monkeypatch, tmp_path):
    monkeypatch.setenv(NPUS_VARIABLE, "2,5")
    with closing(Pool(64, tmp_path / "log")) as pool, pool.on_npus.worker("a") as a, pool.on_npus.worker("b") as b:
        seen = [worker.submit(partial(os.getenv, NPUS_VARIABLE)).result() for worker in (a, b)]
        assert (pool.on_npus.size, seen) == (2, ["2", "5"])


def test_doctor_passes_this_host_and_fails_an_npu_that_it_lacks(cli, tmp_path):
    Workspace.create(tmp_path)
    lines = cli("doctor", tmp_path, "--devices", 3, status=1).stdout.splitlines()
    assert [line.split()[:2] for line in lines] == [
        *(["ok", subject] for subject in ("versions", "server", "workspace", "cpu")),
        ["FAIL", "NPU"],
    ]
    assert "has no Ascend NPU" in lines[-1]
    assert not list((tmp_path / "store").glob("doctor*"))


def test_an_npu_must_score_as_the_cpu_does():
    expected = np.linspace(4, 7, 10, dtype=np.float32)
    results = [expected.astype(np.float16), expected + 0.1, np.append(expected[1:], np.nan), OSError("busy")]
    assert [compare("NPU", result, expected).is_well for result in results] == [True, False, False, False]


def test_a_worker_refuses_npus_that_are_not_there(cli):
    assert "NPU 0 cannot be used" in cli("worker", "--pool", "ascend", "--devices", 0, status=2).stderr


def test_fetched_models_serve_a_host_whose_hub_never_answers(cli, tmp_path, monkeypatch):
    cached = tmp_path / "cache/models--owner--tiny"
    (snapshot := cached / "snapshots" / ("a" * 40)).mkdir(parents=True)
    byte_tokenizer(snapshot / "tokenizer.json")
    (cached / "refs").mkdir()
    (cached / "refs/main").write_text("a" * 40)
    fetch = ["models", "fetch", "--set", "export.tokenizer=owner/tiny", "--out"]
    with socket.create_server(("127.0.0.1", 0)) as silent:
        host = {"HF_ENDPOINT": f"http://127.0.0.1:{silent.getsockname()[1]}", "HF_HUB_OFFLINE": None}
        cli(*fetch, tmp_path / "models", env=host | {"HF_HUB_CACHE": tmp_path / "cache"})
        host |= {"HF_HUB_CACHE": tmp_path / "empty"}
        with monkeypatch.context() as patch:  # the hub's client reads its variables at import
            patch.setattr(hub, "_ANSWER_SECONDS", 0.2)
            patch.setattr(hub, "_client", partial(HfApi, host["HF_ENDPOINT"]))
            patch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", False)
            patch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "empty"))
            message = cli(*fetch, tmp_path / "other", status=2).stderr
        assert all(words in message for words in ("export.tokenizer", "Timeout", "HF_ENDPOINT", "models fetch"))
        cli(*fetch, tmp_path / "other", env=host | {hub.MODELS_VARIABLE: tmp_path / "models"})
    copy = tmp_path / "other/owner/tiny/tokenizer.json"
    assert (copy.is_symlink(), copy.read_bytes()) == (False, (snapshot / "tokenizer.json").read_bytes())


def test_a_mirrors_credentials_stay_out_of_errors(monkeypatch):
    def refuse(*arguments, **options):
        raise OSError("401 for url 'https://bob:hunter2@mirror.test/api' with hf_0123456789")

    monkeypatch.setenv("HF_TOKEN", "hf_0123456789")
    monkeypatch.setattr(hub, "_client", lambda: SimpleNamespace(model_info=refuse, snapshot_download=refuse))
    with pytest.raises(WrongCall, match=r"'https://mirror.test/api' with <HF_TOKEN>"):
        hub.fetch_folder("model", "owner/tiny", ["config.json"])


def test_what_another_library_cached_in_part_is_completed_at_its_revision(monkeypatch, tmp_path):
    (snapshot := tmp_path / "abc").mkdir()
    (snapshot / "config.json").touch()
    listed, downloads = [], []

    def download(name, allow_patterns, local_files_only=False, revision=None):
        if not local_files_only:
            downloads.append(revision)
            listed.append("config.json")
        return snapshot

    client = SimpleNamespace(snapshot_download=download, model_info=lambda *_, **__: None)
    client.get_cached_repo_tree = lambda name, revision: listed
    monkeypatch.setattr(hub, "_client", lambda: client)
    for _ in range(2):
        assert hub.fetch_folder("model", "owner/tiny", ["config.json"], ["modules.json"]) == snapshot
    assert downloads == ["abc"]


def test_a_model_for_each_language_reaches_deployments_with_whole_paths(monkeypatch, tmp_path):
    tiny_checkpoint(tmp_path / "model")
    monkeypatch.chdir(tmp_path)
    given = whole_recipe(Namespace(recipe="default", set=["ppl.model={en: model}"]), None)
    assert given["settings"] == [f'ppl.model={{"en": "{tmp_path}/model"}}']


def test_a_published_file_is_checked_cached_and_gathered(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.delenv("HF_HUB_OFFLINE", raising=False)
    (original := tmp_path / "lid.ftz").write_bytes(b"a model")
    fetch, digest = partial(hub.fetch_published, "model", "lid", original.as_uri()), hashlib.sha256(b"a model")
    with pytest.raises(WrongCall, match="gave another file"):
        fetch("0" * 64)
    assert fetch(digest.hexdigest()).read_bytes() == b"a model"
    original.unlink()
    with hub.gathering(str(tmp_path / "models")) as names:
        fetch(digest.hexdigest())
    assert (names, (tmp_path / "models/lid/lid.ftz").read_bytes()) == (["lid"], b"a model")


def test_asking_for_an_npu_never_gives_a_cpu_run(tmp_path):
    tiny_checkpoint(tmp_path / "model", "gpt2")
    path, model = (
        write_jsonl(tmp_path / "a.jsonl", [EN1]),
        {"ppl.model": str(tmp_path / "model"), "ppl.window": 64, "ppl.stride": 32},
    )
    for settings, ray, message in [
        ({}, None, "runs on a CPU only"),
        (model, None, "has no Ascend NPU"),
        (model, "127.0.0.1:1", "Ray's workers"),
    ]:
        with (
            pytest.raises(WrongCall, match=message),
            open_run(Call(str(tmp_path / "out"), [str(path)], "default", {"ppl.device": "ascend"} | settings, ray=ray)),
        ):
            pass
    assert not (tmp_path / "out").exists()
