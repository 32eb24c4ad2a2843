"""Short ways to say what a test does to a workspace from the command line."""

import json
import os
from contextlib import contextmanager
from unittest.mock import patch

from tests.support.outputs import checksums

BARE = ("--recipe", "bare")


def sets(settings):
    return [f"--set={key}={json.dumps(value, default=str)}" for key, value in settings.items()]


def run(cli, *words, status=0, settings=None):
    """The last of the paths among `words` is the workspace."""
    out = [word for word in words if not isinstance(word, str | int)][-1]
    rest = [word for word in words if word is not out]
    return cli("run", *rest, "--out", out, "--workers", 1, *sets(settings or {}), status=status)


def state(out):
    """All that a refused or cancelled run must leave as it was."""
    kept = [f"store/{name}.json" for name in ("ledger", "last_run", "dataset", "pins", "pending")]
    return [checksums(out, pattern) for pattern in ("versions/**/*", *kept)], (out / "latest").resolve()


@contextmanager
def stopped_before_publishing(error=KeyboardInterrupt):
    def stop(*_, **__):
        raise error()

    with patch("mindsieve.flows.curate.publish_dataset", stop):
        yield


def flip(path, place, bit=7):
    """As a failing disk does it: in place, and without a trace in the file's times."""
    before = path.stat()
    path.chmod(0o644)
    with path.open("r+b") as file:
        file.seek(place)
        (byte,) = file.read(1)
        file.seek(place)
        file.write(bytes([byte ^ 1 << bit]))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
