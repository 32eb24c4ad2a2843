"""Hosts that have no NPU, or several."""

import os
from argparse import ArgumentTypeError
from contextlib import closing
from functools import partial

import numpy as np
import pytest

from mindsieve import WrongCall
from mindsieve.cli.arguments import npus
from mindsieve.models.device import NPUS_VARIABLE
from mindsieve.tasks.call import Call
from mindsieve.tasks.doctor import compare
from mindsieve.tasks.pool import Pool
from mindsieve.tasks.run import open_run
from mindsieve.workspace.folder import Workspace
from tests.support.decoders import tiny_checkpoint
from tests.support.inputs import write_jsonl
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
