"""Runs flows and tasks as plain functions. The DAG, the workers and the workspace are the real ones.

Prefect's records of a small run cost four times its work. A file whose tests look at neither those nor at retries or
the cache says: `pytestmark = pytest.mark.usefixtures("without_prefect")`.
"""

from contextlib import contextmanager
from unittest.mock import patch


class Finished:
    """A task's future."""

    def __init__(self, task, *arguments, wait_for=None, **named):
        try:
            self._outcome = task.fn(*arguments, **named)
        except Exception as error:
            self._outcome = error

    def add_done_callback(self, callback):
        callback(self)

    def wait(self):
        pass

    def result(self, raise_on_failure=True):
        if raise_on_failure and isinstance(self._outcome, Exception):
            raise self._outcome
        return self._outcome


@contextmanager
def plain_functions():
    from prefect import Flow, Task
    from prefect.artifacts import Artifact

    with (
        patch.object(Flow, "__call__", lambda flow, *arguments, **named: flow.fn(*arguments, **named)),
        patch.object(Task, "submit", lambda *arguments, **named: Finished(*arguments, **named)),
        patch.object(Artifact, "create"),
    ):
        yield
