"""What Prefect shows of a run."""

import json
import socket
import sqlite3
from collections import Counter
from contextlib import closing
from types import SimpleNamespace

import httpx
import pytest

from mindsieve.tasks import task_runner as runner
from tests.conftest import wait_until
from tests.support.inputs import good_records, write_jsonl
from tests.support.outputs import documents, on
from tests.support.texts import EN1, EN2, ZH1

LAYERS = {"ingest", "extract", "clean", "boilerplate", "templates", "language", "rules", "junk"}
LAYERS |= {"exact", "near", "ppl", "export"}
RECORDS = [EN1, EN1, EN2, ZH1, "It is far too short."]


@pytest.fixture(scope="module")
def watch(server, curate):
    """Runs the flow, and gives the server's records of it and of its subflows."""

    def ask(kind, **query):
        found = []
        while (
            page := httpx.post(f"{server}/{kind}/filter", json=query | {"offset": len(found)}).raise_for_status().json()
        ):
            found += page
        return list({each["id"]: each for each in found}.values())  # pages overlap while records still arrive

    def run(*arguments):
        submitted, real = [], runner.Assignment
        before = [each["id"] for each in ask("flow_runs")]
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(runner, "Assignment", lambda *given: submitted.append(given) or real(*given))
            curate(*arguments)
        flows = [each for each in ask("flow_runs") if each["id"] not in before]
        names = {each["id"]: each["name"] for each in ask("flows")}
        own = {"flow_runs": {"id": {"any_": [each["id"] for each in flows]}}}
        stand_ins = {each["parent_task_run_id"] for each in flows}

        def ended_tasks():  # the server records them in batches
            tasks = [each for each in ask("task_runs", **own) if each["id"] not in stand_ins and each["end_time"]]
            return [tasks] if len(tasks) == len(submitted) else None

        return SimpleNamespace(
            flows=[each | {"flow": names[each["flow_id"]]} for each in flows],
            tasks=wait_until(ended_tasks, "the records of all task runs")[0],
            artifacts=ask("artifacts", **own),
        )

    return run


@pytest.fixture(scope="module")
def runs(watch, tmp_path_factory):
    """A first run, one with another threshold for `near`, and the first again."""
    folder = tmp_path_factory.mktemp("prefect")
    call = write_jsonl(folder / "in.jsonl", RECORDS), folder / "out", "default", {"export.formats": ["megatron"]}
    return watch(*call), watch(*call[:3], call[3] | {"near.threshold": 0.9}), watch(*call)


def test_every_layer_runs_as_retried_tasks(runs):
    tasks = runs[0].tasks
    assert {task["name"].split()[0] for task in tasks} == LAYERS | {"report"}
    assert {task["state_name"] for task in tasks} == {"Completed"}
    assert all(task["empirical_policy"]["retries"] for task in tasks)


def test_every_task_has_a_retention_artifact(runs):
    tables = {each["task_run_id"]: json.loads(each["data"]) for each in runs[0].artifacts if each["task_run_id"]}
    assert set(tables) == {task["id"] for task in runs[0].tasks}
    total, *rules = next(tables[task["id"]] for task in runs[0].tasks if task["name"] == "rules drop-1/shard-0000")
    assert (total["in"], total["out"], total["rate"]) == (5, 4, 0.8) and "seconds" in total
    assert {rule["step"]: rule["hits"] for rule in rules if rule["hits"]} == {"min_chars": 1}
    assert {each["type"] for each in runs[0].artifacts} == {"table"}  # Markdown could fetch what a name links to


def test_every_run_has_the_funnel(runs):
    for run in runs:
        (funnel,) = [json.loads(each["data"]) for each in run.artifacts if each["key"] == "funnel"]
        assert [row["out"] for row in funnel] == [5, 5, 5, 5, 5, 5, 4, 4, 3, 3, 3, 3]


def test_tasks_that_are_done_are_cached_and_an_unchanged_result_needs_none(runs):
    states = {(task["name"].split()[0], task["state_name"]) for task in runs[1].tasks}
    assert {layer for layer, state in states if state == "Completed"} == {"near", "report"}
    assert {layer for layer, state in states if state == "Cached"} >= LAYERS - {"ingest", "near"}
    assert runs[2].tasks == []


def test_perplexity_is_a_flow_of_its_own(runs):
    flows = {each["flow"]: each for each in runs[0].flows}
    assert {name: each["state_name"] for name, each in flows.items()} == {
        "curate": "Completed",
        "score-ppl": "Completed",
    }
    assert [task["name"] for task in runs[0].tasks if task["flow_run_id"] == flows["score-ppl"]["id"]] == [
        "ppl drop-1/shard-0000"
    ]


def test_many_shards_go_into_subflows_with_the_same_result(watch, curate, tmp_path, monkeypatch):
    path = write_jsonl(tmp_path / "in.jsonl", good_records("a", 3) + good_records("a", 2))
    settings = on("exact") | {"ingest.shard_mb": 0.001}
    assert curate(path, tmp_path / "plain", "bare", settings)["shards"] == 5
    monkeypatch.setattr(runner, "SHARDS_A_SUBFLOW", 2)
    run = watch(path, tmp_path / "split", "bare", settings)
    sizes = Counter(task["flow_run_id"] for task in run.tasks if task["name"].startswith("extract"))
    assert sorted(sizes.values()) == [1, 2, 2]
    assert documents(tmp_path / "split") == documents(tmp_path / "plain")


def test_the_embedded_server_keeps_every_task_run_and_artifact(cli, tmp_path):
    path, out = write_jsonl(tmp_path / "in.jsonl", good_records("a", 12)), tmp_path / "out"
    embedded = {"PREFECT_API_URL": None, "PREFECT_HOME": tmp_path / "prefect"}
    settings = ["--set", "ingest.shard_mb=0.001", "--set", "export.formats=[megatron]"]
    assert cli("run", path, "--out", out, *settings, env=embedded).stderr == ""
    assert (tmp_path / "prefect/prefect.db").stat().st_mode & 0o077 == 0
    jobs = len(list(out.glob("store/*/results/*")))
    assert jobs > 100  # more than one of the server's batches
    with closing(sqlite3.connect(tmp_path / "prefect/prefect.db")) as database:
        assert database.execute("select state_name from flow_run").fetchall() == [("Completed",)] * 2
        recorded = """select count(*) from task_run join artifact on artifact.task_run_id = task_run.id
                      where task_run.state_name = 'Completed'"""
        assert database.execute(recorded).fetchone() == (jobs,)
        assert database.execute("select count(*) from artifact where key = 'funnel'").fetchone() == (1,)


def test_a_server_that_does_not_answer_is_a_wrong_call(cli, tmp_path):
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))  # held, so that nothing else listens there
        url = f"http://127.0.0.1:{silent.getsockname()[1]}/api"
        path = write_jsonl(tmp_path / "in.jsonl", [EN1])
        assert url in cli("run", path, "--out", tmp_path / "out", status=2, env={"PREFECT_API_URL": url}).stderr
    assert not (tmp_path / "out").exists()
