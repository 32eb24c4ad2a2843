"""Checks the settings given to `train tokenizer` and `train ngram`, and refuses those that would have no effect."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from mindsieve.config.errors import WrongCall
from mindsieve.config.ineffective import dotted_keys
from mindsieve.config.loading import PATH_SETTINGS, parse_overrides, written_keys
from mindsieve.workspace.folder import MARKER

SKIPPED_LAYERS = ("ppl", "export", "report", "alarms")  # while raw files are cleaned
_USED = {  # by the layer that the model is for
    "export": ("vocab_size", "sample_mb", "eod_token", "pad_token", "bos_token"),
    "ppl": ("sample_mb",),
}


def workspaces_among(inputs: Sequence[str]) -> list[str]:
    return [name for name in inputs if Path(name, MARKER).expanduser().exists()]


def refuse_unused(layer: str, inputs: Sequence[str], recipe: str | None, settings: list[str]) -> None:
    """Paths that the recipe file sets are let through, since the command line repeats them as absolute paths."""
    values, used = parse_overrides(settings), [f"{layer}.{name}" for name in _USED[layer]]
    repeated = {f"{section}.{name}" for section, name in PATH_SETTINGS} & written_keys(recipe)
    for key in sorted(dotted_keys(values) - {*used, *repeated}):
        section, _, name = key.partition(".")
        start = f"{key} would do nothing: "
        if workspaces_among(inputs):
            raise WrongCall(
                f"{start}a workspace's kept text is used as it is, and training reads only {', '.join(used)}. "
                "Leave it out, or give it to `mindsieve run` first."
            )
        if section in SKIPPED_LAYERS and (name, values.get(key)) != ("enabled", False):
            raise WrongCall(
                f"{start}raw files are cleaned without {section}, and training reads only {', '.join(used)}. "
                "Leave it out."
            )


def with_options(settings: Mapping[str, Any], options: Mapping[str, Any]) -> dict[str, Any]:
    """Adds options such as `--vocab-size` to the settings. `options` has them by setting, with None if not given."""
    given = {key: value for key, value in options.items() if value is not None}
    for key, value in given.items():
        if settings.get(key, value) != value:
            option = "--" + key.partition(".")[2].replace("_", "-")
            raise WrongCall(f"{option} is {value:g}, but {key} is {settings[key]}; give only one of them")
    return {**settings, **given}
