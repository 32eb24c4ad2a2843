"""What faults.py and history.py both start with: a private Prefect server, and made-up text."""

import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from mindsieve.tasks.server import ServerProcess
from tests.support.texts import prose


@contextmanager
def stage() -> Iterator[Path]:
    """A scratch folder. Until it goes, runs use a server of their own that keeps its records there."""
    with tempfile.TemporaryDirectory(prefix="mindsieve-benchmark-") as folder:
        for name in [name for name in os.environ if name.startswith("PREFECT_")]:
            del os.environ[name]
        os.environ.update(PREFECT_HOME=f"{folder}/prefect", DO_NOT_TRACK="1", PREFECT_SERVER_ANALYTICS_ENABLED="false")
        with closing(ServerProcess.with_ui("127.0.0.1", 0)) as server:
            os.environ["PREFECT_API_URL"] = server.url
            server.proceed()
            with server.connected():
                yield Path(folder)


def command(*arguments: object) -> list[str]:
    return [sys.executable, "-m", "mindsieve", *map(str, arguments)]


def originals(numbers: range) -> list[dict[str, str]]:
    """Good English and Chinese texts of about 2 KB, each decided by its number."""
    return [{"id": str(number), "text": prose("zh" if number % 2 else "en", number, 24)} for number in numbers]


def copies(numbers: range) -> list[dict[str, str]]:
    """Of those originals: exact ones and near ones."""
    return [
        {"id": f"copy of {each['id']}", "text": each["text"] + " Reposted." * (at % 4 > 1)}
        for at, each in enumerate(originals(numbers))
    ]
