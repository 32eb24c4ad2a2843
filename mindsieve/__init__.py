"""Turns raw crawls and corpora into clean, deduplicated, tokenised pre-training data for MindSpore."""

import os
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, Literal

from mindsieve.config.errors import HeldBack, RunFailed, WrongCall

if TYPE_CHECKING:
    from mindsieve.query.corpus import Corpus

__all__ = ["HeldBack", "RunFailed", "WrongCall", "curate", "load_dataset", "open"]

_PathLike = str | os.PathLike[str]


def curate(
    inputs: _PathLike | Iterable[_PathLike],
    out: _PathLike,
    recipe: _PathLike | None = None,
    settings: Mapping[str, Any] | None = None,
    workers: int | None = None,
    ray: str | None = None,
    rules: Iterable[Mapping[str, Any]] = (),
    sample: int | None = None,
    source: str | None = None,
    changed: Literal["replace", "add"] | None = None,
) -> dict[str, Any]:
    """Runs the flow, as `mindsieve run` does, and returns what `mindsieve stats --json` prints.

    Without `recipe` it uses the workspace's, which `settings` change: {"rules.min_chars": 200}. `rules` adds your own
    to the recipe's: [{"function": shouting, "max": 0.3}]. With `sample`, it tries about so many documents in
    OUT/sample, and adds a `projection` of the full run. `source` and `changed` are the options of those names. Raises
    WrongCall, which changes nothing, or RunFailed.
    """
    from mindsieve.flows.launch import launch

    names = [os.fspath(name) for name in ([inputs] if isinstance(inputs, str | os.PathLike) else inputs)]
    plain = {
        key: os.fspath(value) if isinstance(value, os.PathLike) else value for key, value in (settings or {}).items()
    }
    out, recipe = os.fspath(out), None if recipe is None else os.fspath(recipe)
    if rules:
        from mindsieve.layers.rules.custom import with_rules
        from mindsieve.recipes.choosing import choose_recipe, remembered_recipe

        plain = with_rules(plain, rules, choose_recipe(remembered_recipe(out), recipe, plain).recipe, out)
    if sample is not None:
        from mindsieve.flows.sample import launch_sample

        return launch_sample(sample, names, out, recipe, plain, source, ray)
    files: dict[str, Any] = {"inputs": names, "source": source, "changed": changed}
    return launch("curate", out=out, recipe=recipe, settings=plain, workers=workers, ray=ray, **files)


def open(folder: _PathLike) -> "Corpus":
    """A workspace's documents and scores: `.to_pandas()`, `.to_arrow()`, or `.tables()` for a shard at a time."""
    from mindsieve.query.corpus import Corpus

    return Corpus(os.fspath(folder))


def load_dataset(
    folder: _PathLike, num_shards: int = 1, shard_id: int = 0, split: str = "train", **options: Any
) -> Any:
    """One rank's rows of a version, or of a workspace's newest one. `split` is `train` or `validation`.

    `columns` chooses and orders columns, and `batch_size` and `drop_remainder` batch the rows. `max_ppl` and
    `min_quality` choose rows in advance, as many for each rank. Other `options` go to MindSpore's MindDataset.
    """
    from mindsieve.query import loader

    return loader.load_dataset(os.fspath(folder), num_shards, shard_id, split, **options)
