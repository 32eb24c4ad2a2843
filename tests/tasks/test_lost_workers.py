"""Drills with a real server and real workers. A lost worker takes most of a minute to notice."""

import re
import subprocess
from contextlib import ExitStack, contextmanager, suppress
from urllib.parse import urlsplit

import psutil
import pytest

import mindsieve
from tests.conftest import COMMAND, wait_until
from tests.support.inputs import write_jsonl
from tests.support.serving import environment, serving
from tests.support.texts import prose

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def crawl(tmp_path_factory):
    texts = [prose(language, seed, sentences=30) for language in ("en", "zh") for seed in range(400)]
    return write_jsonl(tmp_path_factory.mktemp("crawl") / "a.jsonl", texts)


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("serve")) as running:
        yield running


@contextmanager
def workers(served, pool, count):
    """Their processes, by the names that the server knows them by."""
    with ExitStack() as stack:
        found = {}
        for name in [f"{pool}-{number}" for number in range(count)]:
            process = stack.enter_context(served.worker(pool, name))
            log = (served.folder / f"{name}.log").read_text()
            found[re.search(r"Worker '(.*)' started", log)[1]] = psutil.Process(process.pid)
        yield found


@contextmanager
def run_on_ascend(served, crawl, out):
    settings = ["ppl.pool=ascend", "ingest.shard_mb=0.5", "export.enabled=false"]
    command = [COMMAND, "run", crawl, "--out", out, "--workers", "1", *(f"--set={each}" for each in settings)]
    env = environment(served.folder / "shell-home", PREFECT_API_URL=served.api)
    with subprocess.Popen(command, env=env) as process:
        try:
            yield
            assert process.wait(300) == 0
        finally:
            process.kill()
    assert mindsieve.open(out).to_arrow()["ppl"].null_count == 0


def runs_for(served, name, out):
    return [run for run in served.runs(name) if run["parameters"]["out"] == str(out)]


def taken(served, name, out, state="RUNNING"):
    def found():
        runs = runs_for(served, name, out)
        return [run for run in runs if run["state_type"] == state and "prefect.worker.name" in run["labels"]]

    return wait_until(found, f"a worker to take {name}")[0]


def kill(processes):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()


def is_gone(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


@pytest.mark.parametrize(
    ("victim", "state"), [("both", "RUNNING"), ("both", "PENDING"), ("worker", "RUNNING"), ("flow run", "RUNNING")]
)
def test_a_run_goes_on_after_a_kill(served, crawl, tmp_path, victim, state):
    with workers(served, "ascend", 2) as pool, run_on_ascend(served, crawl, tmp_path):
        lost = taken(served, "ppl drop-1", tmp_path, state)
        worker = pool[lost["labels"]["prefect.worker.name"]]
        family = worker.children(recursive=True)
        if victim == "flow run":
            kill([psutil.Process(int(lost["infrastructure_pid"]))])
        else:
            kill([worker, *family] if victim == "both" else [worker])
        wait_until(lambda: len(runs_for(served, "ppl drop-1", tmp_path)) > 1, "the second handover", seconds=120)
        wait_until(lambda: all(map(is_gone, family)), "the end of the lost run's processes")
    assert [run["state_type"] for run in runs_for(served, "ppl drop-1", tmp_path)] == ["CRASHED", "COMPLETED"]


def test_a_run_from_the_ui_is_marked_crashed_and_can_be_resumed(served, crawl, tmp_path):
    settings = ["ingest.shard_mb=0.1", "export.enabled=false"]
    with workers(served, "spare", 2) as pool:
        deployment = served.deployment("curate/curate")["id"]
        served.request("PATCH", f"/deployments/{deployment}", json={"work_pool_name": "spare"})
        run_id = served.start("curate/curate", inputs=[str(crawl)], out=str(tmp_path), settings=settings)
        wait_until((tmp_path / "store/extract").exists, "the run's first results")
        kill([pool[taken(served, "curate", tmp_path)["labels"]["prefect.worker.name"]]])
        assert served.ended(run_id)["state_type"] == "CRASHED"
    assert served.ended(served.start("resume/resume", out=str(tmp_path)))["state_type"] == "COMPLETED"


def test_a_run_and_its_worker_outlast_a_restart_of_serve(crawl, tmp_path):
    out = tmp_path / "out"
    with ExitStack() as first, ExitStack() as second:
        served = first.enter_context(serving(tmp_path))
        with workers(served, "ascend", 1), run_on_ascend(served, crawl, out):
            taken(served, "ppl drop-1", out)
            first.close()
            assert second.enter_context(serving(tmp_path, port=urlsplit(served.api).port)).password == served.password
        assert [run["state_type"] for run in runs_for(served, "ppl drop-1", out)] == ["COMPLETED"]
