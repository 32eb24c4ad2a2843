"""The arithmetic of a mix: how many tokens each group gives, and which documents make them up."""

import numpy as np

_MOST_TOP_UPS = 64


def quotas(shares: np.ndarray, had: np.ndarray, supply: np.ndarray, budget: int | None, max_copies: int) -> np.ndarray:
    """The tokens to take from each group's `supply`, so that with what earlier crawl drops `had` they meet `shares`.

    The shares come before the budget. A group with no text at all is passed over, or nothing could be kept.
    """
    present = (shares > 0) & (had + supply > 0)
    if not present.any():
        return np.zeros(len(shares), np.int64)
    most = ((had + max_copies * supply)[present] / shares[present]).min()
    # Without a budget to fill, repeats only go as far as it takes to leave nothing out.
    total = min(most, budget or ((had + supply)[present] / shares[present]).max())
    return np.clip(np.floor(shares * total + 1e-3).astype(np.int64) - had, 0, max_copies * supply)


def draw(sizes: np.ndarray, quota: int) -> np.ndarray:
    """How often to take each document, preferring earlier ones, to come close to `quota` without passing it."""
    rounds, room = divmod(quota, max(int(sizes.sum()), 1))
    copies = np.full(len(sizes), rounds, np.int8)
    first = 0
    for _ in range(_MOST_TOP_UPS):  # a book that does not fit must not leave its room empty
        fitting = first + np.flatnonzero(sizes[first:] <= room)
        if not len(fitting):
            break
        taken = fitting[: sizes[fitting].cumsum().searchsorted(room, "right")]
        copies[taken] += 1
        room, first = room - int(sizes[taken].sum()), taken[-1] + 1
    return copies
