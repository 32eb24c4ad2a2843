"""Tries the cards out, each in a process of its own, since a process keeps the card that it has opened."""

import os
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

from loky import BrokenProcessPool

from mindsieve.config.errors import WrongCall
from mindsieve.models.device import visible_cards
from mindsieve.models.trial import trial_scores
from mindsieve.tasks.pool import Worker

_MOST_SECONDS = 600  # a first graph takes minutes to compile on some CANN versions


def on_each(work: Callable[[], Any], cards: Sequence[str | None]) -> list[Any]:
    """Each card's result, or the error that it gave. None stands for no card."""
    with ExitStack() as stack:
        workers = [Worker(Path(os.devnull), card) for card in cards]
        for worker in workers:
            stack.callback(worker.end)
        futures = [worker.submit(work) for worker in workers]
        results = []
        for future in futures:
            try:
                results.append(future.result(_MOST_SECONDS))
            except BrokenProcessPool:
                results.append(WrongCall("its process crashed"))
            except Exception as error:
                results.append(error)
        return results


def check_cards() -> None:
    """Raises WrongCall unless each card that this process may use computes."""
    cards = visible_cards()
    for card, result in zip(cards, on_each(partial(trial_scores, "ascend"), cards), strict=True):
        if isinstance(result, Exception):
            raise WrongCall(f"Ascend card {card} cannot be used: {result or type(result).__name__}")
