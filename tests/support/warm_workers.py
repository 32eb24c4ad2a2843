"""Keeps a worker process from one test's run for the next. Starting one costs more than most of those runs."""

import os
import sys
from pathlib import Path

from mindsieve.tasks.pool import Pool

_MOST_SPARE = 3  # so that the usual one outlasts a test or two with variables of their own
_spare = {}


class WarmPool(Pool):
    def __init__(self, size, log):
        super().__init__(size, log)
        environment = {name: value for name, value in os.environ.items() if name != "PYTEST_CURRENT_TEST"}
        self._inherited = (Path.cwd(), *sorted(environment.items()), *sys.path)
        self._workers[0]._executor = _spare.pop(self._inherited, None)

    def close(self):
        if not sys.exc_info()[0]:  # after an error, it may still be at work
            executor, self._workers[0]._executor = self._workers[0]._executor, None
            if executor:
                end_spare(but=_MOST_SPARE - 1)
                _spare[self._inherited] = executor
        super().close()


def end_spare(but=0):
    while len(_spare) > but:
        _spare.pop(next(iter(_spare))).shutdown(kill_workers=True)
