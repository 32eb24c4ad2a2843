"""Finding models on hosts that have no hub, a mirror, or a partly filled cache."""

import hashlib
import socket
from argparse import Namespace
from functools import partial
from types import SimpleNamespace

import pytest
from huggingface_hub import HfApi

from mindsieve import WrongCall
from mindsieve.cli.run_commands import whole_recipe
from mindsieve.models import hub
from tests.support.decoders import tiny_checkpoint
from tests.support.outputs import byte_tokenizer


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
