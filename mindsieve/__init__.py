"""Turns raw crawls and corpora into clean, deduplicated, tokenised pre-training data for MindSpore."""

import os
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from mindsieve.config.errors import HeldBack, RunFailed, WrongCall

if TYPE_CHECKING:
    from mindsieve.reading.corpus import Corpus

__all__ = ["HeldBack", "RunFailed", "WrongCall", "curate", "load_dataset", "open"]

_PathLike = str | os.PathLike[str]


def curate(
    inputs: _PathLike | Iterable[_PathLike],
    out: _PathLike,
    recipe: _PathLike = "default",
    settings: Mapping[str, Any] | None = None,
    workers: int | None = None,
    ray: str | None = None,
    rules: Iterable[Mapping[str, Any]] = (),
    sample: int | None = None,
) -> dict[str, Any]:
    """Runs the flow, as `mindsieve run` does, and returns what `mindsieve stats --json` prints.

    `settings` has the keys of `--set`: {"rules.min_chars": 200}. `rules` adds your own to the recipe's:
    [{"function": shouting, "max": 0.3}]. With `sample`, it tries about so many documents in OUT/sample, and adds a
    `projection` of the full run. Raises WrongCall before any work, or RunFailed.
    """
    from mindsieve.flows.launch import launch

    names = [os.fspath(name) for name in ([inputs] if isinstance(inputs, str | os.PathLike) else inputs)]
    plain = {
        key: os.fspath(value) if isinstance(value, os.PathLike) else value for key, value in (settings or {}).items()
    }
    if rules:
        from mindsieve.rules.custom import with_rules

        plain = with_rules(plain, rules, os.fspath(recipe), os.fspath(out))
    if sample is not None:
        from mindsieve.flows.sample import launch_sample

        return launch_sample(sample, names, os.fspath(out), os.fspath(recipe), plain, ray)
    return launch(
        "curate", out=os.fspath(out), inputs=names, recipe=os.fspath(recipe), settings=plain, workers=workers, ray=ray
    )


def open(folder: _PathLike) -> "Corpus":
    """A workspace's documents and scores: `.to_pandas()`, `.to_arrow()`, or `.tables()` for a shard at a time."""
    from mindsieve.reading.corpus import Corpus

    return Corpus(os.fspath(folder))


def load_dataset(
    folder: _PathLike, num_shards: int = 1, shard_id: int = 0, split: str = "train", **options: Any
) -> Any:
    """One rank's rows of a version, or of a workspace's newest one. `split` is `train` or `validation`.

    `columns` chooses and orders columns, and `batch_size` and `drop_remainder` batch the rows. `max_ppl` and
    `min_quality` choose rows in advance, as many for each rank. Other `options` go to MindSpore's MindDataset.
    """
    from mindsieve.reading import loader

    return loader.load_dataset(os.fspath(folder), num_shards, shard_id, split, **options)
