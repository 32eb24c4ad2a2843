"""Users' own rules: a Python function that gives each document a number."""

import inspect
import math
import sys
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

import cloudpickle
import numpy as np
import xxhash

from mindsieve.config.errors import RunFailed, WrongCall
from mindsieve.config.recipe import Recipe
from mindsieve.config.rules import CustomRule
from mindsieve.documents import Documents
from mindsieve.engine.user_code import describe_user_error, load, local_files
from mindsieve.io.hashing import digest_of, key_of

FIELDS = ("id", "url", "source", "lang", "domain")
_SAMPLE = "The harbour office posts the tides each Monday.\n港务处每周一公布潮汐。"


class Custom:
    """Holds the function's address and not the function, since a layer is pickled to workers."""

    def __init__(self, rule: CustomRule) -> None:
        self.rule, self.column = rule, f"custom_{rule.label}"
        self.place = f"rules.custom: {rule.function}"
        origin = Path(rule.origin)
        own = [origin] if origin.suffix in (".py", ".pickle") else []
        if own and not origin.is_file():
            raise WrongCall(f"{self.place}: there is no file {origin}")
        self._loaded_from = "".join(map(digest_of, own))
        try:
            function = self._function()
            self.fields = _fields(function)
            _number(function(_SAMPLE, **{name: "en" if name == "lang" else "" for name in self.fields}))
        except WrongCall as error:
            raise WrongCall(f"{self.place}: {str(error).removeprefix(f'{self.place}: ')}") from None
        except (Exception, SystemExit) as error:
            raise WrongCall(
                f"{self.place} fails on loading, or on a sample text: {describe_user_error(error)}"
            ) from error
        self.files = sorted({*own, *local_files(function)})
        self.digest = key_of(rule.attribute, rule.version, sorted(map(digest_of, self.files)))

    def measure(self, documents: Documents) -> list[float | None]:
        function, values = self._function(), []
        columns = {name: documents.values(name) if documents.has(name) else None for name in self.fields}
        for at, text in enumerate(documents.text.to_pylist()):
            try:
                fields = {name: "" if column is None else column[at] or "" for name, column in columns.items()}
                values.append(_number(function(text, **fields)))
            except (Exception, SystemExit) as error:  # a fault of the rule, for which no document should be dropped
                document = documents.values("id")[at] if documents.has("id") else at
                raise RunFailed(
                    f"{self.place} fails on document {document}: {describe_user_error(error, text)}"
                ) from None
        return values

    def _function(self) -> Callable[..., Any]:
        return load(self.rule.origin, self.rule.attribute, self._loaded_from)


def with_rules(settings: dict[str, Any], rules: Iterable[Any], recipe: Recipe, out: str) -> dict[str, Any]:
    """The settings with `rules` after the recipe's own, as plain values that a run can save and be resumed from.

    A rule takes the place of the recipe's one of its name, which an earlier call has left there.
    """
    entries = [rules] if isinstance(rules, Mapping) or callable(rules) else rules
    new = [_with_address(entry, Path(out).expanduser().absolute() / "rules") for entry in entries]
    names = {entry.get("name") or str(entry.get("function")).rpartition(":")[2] for entry in new}
    earlier = [rule.model_dump(mode="json") for rule in recipe.rules.custom if rule.label not in names]
    return settings | {"rules.custom": earlier + new}


def _with_address(entry: Any, folder: Path) -> dict[str, Any]:
    """A function that workers cannot import, such as a script's or a notebook's, is saved in `folder`."""
    if not isinstance(entry, Mapping):
        raise WrongCall(f'rules: write each as {{"function": shouting, "max": 0.3}}, and not as {entry!r}')
    if not callable(function := entry.get("function")):
        return dict(entry)
    name, module = getattr(function, "__name__", ""), sys.modules.get(getattr(function, "__module__", ""))
    file = getattr(module, "__file__", None)
    if module and file and module.__name__ != "__main__" and getattr(module, name, None) is function:
        origin = module.__name__ if module.__package__ or not file.endswith(".py") else file
        return {**entry, "function": f"{origin}:{name}"}
    name = entry.get("name") or name
    if not isinstance(name, str) or not name.isidentifier():
        raise WrongCall(f'rules: {function!r} needs a name for its reason, as in {{"name": "shouting", ...}}')
    try:
        saved = cloudpickle.dumps(function)
    except Exception as error:
        raise WrongCall(f"rules: {name} cannot be sent to workers ({error}); define it in a module") from error
    path = folder / f"{name}-{xxhash.xxh3_64_hexdigest(saved)}.pickle"
    if not path.exists() or path.read_bytes() != saved:
        folder.mkdir(parents=True, exist_ok=True)
        path.touch(0o600)  # it holds whatever the function refers to
        path.write_bytes(saved)
    return {**entry, "function": f"{path}:{name}"}


def _fields(function: Callable[..., Any]) -> list[str]:
    """Those of a document that the function asks for, besides the text."""
    try:
        others = list(inspect.signature(function).parameters.values())[1:]
    except ValueError:  # some built-in functions have no signature
        return []
    for each in others:
        if each.name not in FIELDS and each.default is each.empty and each.kind < each.VAR_POSITIONAL:
            raise WrongCall(f"it asks for {each.name}, but after the text there are only {', '.join(FIELDS)}")
    return [each.name for each in others if each.name in FIELDS]


def _number(value: object) -> float | None:
    if value is None:
        return None
    if not isinstance(value, int | float | np.integer | np.floating | np.bool_):
        raise TypeError(f"it gave a {type(value).__name__}, and not a number, a bool or None")
    return None if math.isnan(value) else min(max(float(value), -sys.float_info.max), sys.float_info.max)
