"""A real Ray cluster on this machine. Its tests share it, and go from its best state to its worst."""

import json
import re
import shutil
import socket
import sqlite3
import sys
from contextlib import closing
from functools import cache
from pathlib import Path

import pytest

import mindsieve
from mindsieve.workspace import journal
from mindsieve.workspace.folder import Workspace
from tests.conftest import COMMAND, wait_until
from tests.layers.language.test_language import train
from tests.support.cluster import ADDRESS, isolated_cluster
from tests.support.inputs import ROOT, write_jsonl
from tests.support.texts import EN1, FR1, prose

API = {"PREFECT_API_URL": "http://127.0.0.1:4200/api"}
PASSWORD = "team:a password"
CLIENT = API | {"PREFECT_API_AUTH_STRING": PASSWORD}
SETTINGS = [f"--set={each}" for each in ("ingest.shard_mb=0.3", "export.part_tokens=50000", "export.seq_length=256")]
SETTINGS += [
    f"--set={name.lower()}.layer={ROOT}/examples/layers/{name.lower()}.py:{name}" for name in ("Bylines", "Shouting")
]
# The driver cuts partitions and subflows, and it would take millions of documents to get two of either.
IN_SMALL_PIECES = """
import sys, mindsieve.cli.main, mindsieve.tasks.task_runner, mindsieve.workspace.sorted_keys
mindsieve.workspace.sorted_keys.KEYS_A_PARTITION = 2500
mindsieve.tasks.task_runner.SHARDS_A_SUBFLOW = 2
sys.exit(mindsieve.cli.main.main())
"""


@pytest.fixture(scope="module")
def cluster():
    with isolated_cluster() as cluster:
        cluster.nodes = [cluster.add_node("head")]
        served = cluster.start(COMMAND, "serve", "--ray", ADDRESS, PREFECT_SERVER_API_AUTH_STRING=PASSWORD)
        cluster.nodes.append(cluster.add_node("second"))
        served.wait_for("Ready.")
        yield cluster


@pytest.fixture(scope="module")
def crawl(tmp_path_factory):
    texts = [prose(language, seed) for seed in range(150) for language in ("en", "zh")]
    texts += texts[:40:2] + [f"{text} Reprinted." for text in texts[40:80:2]] + ["Too short.", EN1 + " Yes!" * 30]
    return write_jsonl(tmp_path_factory.mktemp("crawl") / "a.jsonl", texts)


@pytest.fixture(scope="module")
def local(cluster, crawl):
    cluster.start(COMMAND, "run", crawl, "--out", out := cluster.folder / "local", *SETTINGS, **CLIENT).output()
    assert {"exact.duplicate", "near.duplicate", "shouting.max_exclamations"} <= set(
        mindsieve.open(out).stats()["dropped"]
    )
    return out


def published(out):
    version = (out / "latest").resolve()
    files = [path for path in version.rglob("*") if path.is_file() and path.name != "report.html"]  # it has times
    return {str(path.relative_to(version)): path.read_bytes() for path in files}


def recorded(cluster, query, *parameters):
    with closing(sqlite3.connect(cluster.folder / "prefect/prefect.db", timeout=60)) as database:
        return database.execute(query, parameters).fetchall()


def left_behind(cluster):
    """Workers, Ray's and ours. A node's agents have such titles too."""
    return [line for line in cluster.processes().values() if re.search(r"^ray::(?!\w+Agent)|loky", line)]


def test_an_address_where_nothing_listens_is_a_wrong_call(cli, crawl, tmp_path):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        for address in (f"127.0.0.1:{closed.getsockname()[1]}", "127.0.0.1"):
            done = cli("run", crawl, "--out", tmp_path / "out", "--ray", address, status=2)
            assert f"no Ray cluster answers at {address}" in done.stderr
    assert not (tmp_path / "out").exists()


def test_a_deployment_on_two_nodes_gives_the_local_files_and_prefect_has_every_task(cluster, crawl, local):
    out = cluster.folder / "deployed"
    settings = [each.removeprefix("--set=") for each in SETTINGS]
    parameters = json.dumps({"inputs": [str(crawl)], "out": str(out), "settings": settings})
    start = [sys.executable, "-m", "prefect", "deployment", "run", "curate/curate", "--params", parameters]
    cluster.start(*start, **CLIENT).output()
    idle = set(cluster.nodes)

    def ended():
        idle.difference_update([node for node in idle if node.is_at_work()])
        query = """select type, message from flow_run join flow_run_state on flow_run_state.id = state_id
            where deployment_id is not null and end_time is not null"""
        return recorded(cluster, query)

    assert wait_until(ended, "the run's end", 600) == [("COMPLETED", None)]
    assert not idle
    assert published(out) == published(local)

    def tasks(workspace):
        query = """select task_run.name, task_run.state_type, artifact.key from task_run
            join flow_run on flow_run.id = task_run.flow_run_id join artifact on artifact.task_run_id = task_run.id
            where json_extract(flow_run.parameters, '$.out') = ?"""
        return sorted(recorded(cluster, query, str(workspace)))

    wait_until(lambda: tasks(out) == tasks(local), "the task runs' records", 30)
    assert ("rules drop-1/shard-0001", "COMPLETED", "retention-rules") in tasks(out)
    assert ("shouting drop-1/shard-0001", "COMPLETED", "retention-shouting") in tasks(out)
    wait_until(lambda: not left_behind(cluster), "the workers' end", 30)


@pytest.fixture(scope="module")
def stranger(cluster):
    """Adds, once, a node that lacks the folder `unshared`, and has another mindsieve."""
    other = shutil.copytree(Path(mindsieve.__file__).parent, cluster.folder / "other/mindsieve")
    (other / "later.py").touch()
    (hidden := cluster.folder / "unshared").mkdir()
    return cache(lambda: cluster.add_node("stranger", hidden, PYTHONPATH=other.parent))


@pytest.mark.slow
def test_losing_a_node_at_work_changes_no_byte_and_a_late_node_gets_no_work(cluster, crawl, local, stranger):
    out = cluster.folder / "unshared/broken"
    arguments = ["run", crawl, "--out", out, "--ray", ADDRESS, *SETTINGS]
    run = cluster.start(sys.executable, "-c", IN_SMALL_PIECES, *arguments, **CLIENT)

    def done(layer, step=""):
        entries = [entry for entry in journal.read(Workspace(out)) if entry.state == "done"]
        return {part for entry in entries if (entry.layer, entry.step) == (layer, step) for part in entry.parts}

    wait_until(lambda: done("ingest") or run.popen.poll() is not None, "the first task")
    wait_until(lambda: cluster.nodes[1].kill_if_at_work() or run.popen.poll() is not None, "a task on the second node")
    assert run.popen.poll() is None, run.log.read_text()
    stranger()
    run.output()
    assert published(out) == published(local)
    assert len(done("near", "collide")) > 1
    wait_until(lambda: recorded(cluster, "select distinct state_type from task_run") == [("COMPLETED",)], "records", 30)
    wait_until(lambda: not left_behind(cluster), "the workers' end", 30)


def test_a_node_without_the_workspace_the_model_or_the_version_is_refused_before_any_work(cluster, crawl, stranger):
    stranger()
    out, model = cluster.folder / "unshared/refused", cluster.folder / "unshared/model.bin"
    train(model, {"en": EN1, "fr": FR1})
    settings = ["--set", f"language.model={model}", "--set", "language.keep=[en]"]
    said = cluster.start(COMMAND, "run", crawl, "--out", out, "--ray", ADDRESS, *settings, **CLIENT).output(status=1)
    for problem in ("runs mindsieve 0.", f"cannot see or write the workspace {out}", f"not have the same {model}"):
        assert problem in said
    assert "Traceback" not in said
    assert not (out / "store/ingest").exists()
