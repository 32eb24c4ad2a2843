"""One real Prefect server for the whole session, and the ways of calling mindsieve against it."""

import gc
import io
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
from contextlib import redirect_stderr, redirect_stdout, suppress
from pathlib import Path
from unittest import mock

import pytest

import mindsieve
from mindsieve.cli.main import main
from tests.startup import sitecustomize
from tests.support.warm_workers import WarmPool, end_spare
from tests.support.without_prefect import plain_functions

COMMAND = str(Path(sys.executable).with_name("mindsieve"))
_LONGEST = [
    "serve",
    "ray",
    "resume",
    "object_store",
    "reruns",
    "quality_training",
    "experiments",
    "workspace",
    "training",
]
_direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def pytest_configure(config):
    """Prefect reads its settings at import, so the developer's own server and database are put out of reach first."""
    for name in [name for name in os.environ if name.startswith("PREFECT_")]:
        del os.environ[name]
    home = tempfile.mkdtemp(prefix="mindsieve-tests-")
    config.add_cleanup(lambda: shutil.rmtree(home, ignore_errors=True))
    paths = [Path(sitecustomize.__file__).parent, os.environ.get("PYTHONPATH")]
    os.environ.update(
        PYTHONPATH=os.pathsep.join(map(str, filter(None, paths))),
        PREFECT_HOME=home,
        PREFECT_PROFILES_PATH=f"{home}/profiles.toml",
        PREFECT_SERVER_ANALYTICS_ENABLED="false",
        DO_NOT_TRACK="1",
        no_proxy=f"127.0.0.1,{os.environ.get('no_proxy') or os.environ.get('NO_PROXY', '')}".rstrip(","),
    )


def pytest_collection_modifyitems(items):
    """The longest files go first, so that no core idles at the end."""
    items.sort(key=lambda item: item.path.stem.removeprefix("test_") not in _LONGEST)


@pytest.fixture(scope="session")
def server():
    """The API address of a server that starts when a test first needs it."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    url, log = f"http://127.0.0.1:{port}/api", Path(os.environ["PREFECT_HOME"], "server.log")
    settings = {
        "PREFECT_SERVER_REGISTER_BLOCKS_ON_START": "false",
        "PREFECT_SERVER_SERVICES_TASK_RUN_RECORDER_BATCH_SIZE": "100",
        "PREFECT_SERVER_SERVICES_TASK_RUN_RECORDER_FLUSH_INTERVAL": "1",
    }
    with log.open("wb") as file:
        process = subprocess.Popen(
            [sys.executable, "-m", "prefect", "server", "start", "--host", "127.0.0.1", "--port", str(port), "--no-ui"],
            env=os.environ | settings,
            stdin=subprocess.DEVNULL,
            stdout=file,
            stderr=file,
            start_new_session=True,
        )
    try:
        from prefect.events.worker import EventsWorker
        from prefect.logging.handlers import APILogWorker
        from prefect.settings import PREFECT_API_URL, temporary_settings

        wait_until(lambda: process.poll() is not None or _answers(url), "the Prefect server's start")
        assert process.poll() is None, log.read_text()
        with pytest.MonkeyPatch.context() as patch, temporary_settings({PREFECT_API_URL: url}):
            patch.setenv("PREFECT_API_URL", url)
            yield url
            EventsWorker.drain_all(timeout=30)
            APILogWorker.drain_all(timeout=30)
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)  # its database goes too, so there is nothing to save
        process.wait()


@pytest.fixture(scope="session")
def warm_workers():
    with mock.patch("mindsieve.tasks.run.Pool", WarmPool):
        yield
    end_spare()


@pytest.fixture(scope="module")
def without_prefect():
    with plain_functions():
        yield


@pytest.fixture(scope="session")
def curate(server, warm_workers):
    """Runs the flow in this process and returns its stats, once it has checked that no record went missing."""

    def run(inputs, out, recipe="default", settings=None, workers=1, **options):
        stats = mindsieve.curate(inputs, out, recipe, settings, workers, **options)
        assert stats["read"] == stats["kept"] + sum(stats["dropped"].values())
        fates = mindsieve.open(out).to_arrow(columns=["reason"])["reason"]
        assert (len(fates), fates.null_count) == (stats["read"], stats["kept"])
        return stats

    return run


@pytest.fixture(scope="session")
def cli(server, warm_workers):
    """Runs a command in this process, and checks its exit status.

    With `cwd` or `env`, even an empty one, it starts the installed program. In `env`, None unsets a variable.
    """

    def run(*arguments, status=0, env=None, cwd=None):
        words = [*map(str, arguments)]
        done = _call_main(words) if env is None and cwd is None else _start_program(words, env or {}, cwd)
        assert status is None or done.returncode == status, done.stdout + done.stderr
        return done

    return run


def _call_main(words):
    streams = [io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True) for _ in range(2)]
    with mock.patch.dict(os.environ), redirect_stdout(streams[0]), redirect_stderr(streams[1]):
        try:
            status = main(words)
        except SystemExit as end:  # argparse's
            status = end.code
    gc.unfreeze()  # a command expects its process to end
    return subprocess.CompletedProcess(words, status, *(stream.buffer.getvalue().decode() for stream in streams))


def _start_program(words, env, cwd):
    environment = {name: str(value) for name, value in (os.environ | env).items() if value is not None}
    return subprocess.run([COMMAND, *words], env=environment, cwd=cwd, capture_output=True, text=True, timeout=600)


def wait_until(condition, what, seconds=180):
    """The condition's first true value. The limit only keeps a broken test from hanging."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.05)
    return value


def _answers(url):
    with suppress(OSError), _direct.open(f"{url}/health", timeout=5):
        return True
    return False
