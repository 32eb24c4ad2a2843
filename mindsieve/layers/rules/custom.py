"""Users' own rules: a Python function that gives each document a number."""

import ast
import inspect
import math
import sys
import sysconfig
import traceback
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache, partial
from importlib import import_module
from importlib.util import resolve_name
from pathlib import Path
from types import ModuleType
from typing import Any

import cloudpickle
import numpy as np
import xxhash

from mindsieve.config.errors import RunFailed, WrongCall
from mindsieve.config.recipe import Recipe
from mindsieve.config.rules import CustomRule
from mindsieve.documents import Documents
from mindsieve.engine.blame import without_text
from mindsieve.io.hashing import digest_of, key_of

FIELDS = ("id", "url", "source", "lang", "domain")
_SAMPLE = "The harbour office posts the tides each Monday.\n港务处每周一公布潮汐。"
_NOT_THE_USERS = [Path(sysconfig.get_path("stdlib")).resolve(), Path(__file__).resolve().parents[2]]
_loading: set[str] = set()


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
            raise WrongCall(f"{self.place} fails on loading, or on a sample text: {_describe(error)}") from error
        self.files = sorted({*own, *_local_files(function)})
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
                raise RunFailed(f"{self.place} fails on document {document}: {_describe(error, text)}") from None
        return values

    def _function(self) -> Callable[..., Any]:
        return _load(self.rule.origin, self.rule.attribute, self._loaded_from)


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


@cache
def _load(origin: str, attribute: str, digest: str) -> Callable[..., Any]:
    """`digest` makes a process that lives on read an edited file again."""
    if origin.endswith(".pickle"):
        return cloudpickle.loads(Path(origin).read_bytes())
    module = _run_file(origin, digest) if origin.endswith(".py") else import_module(origin)
    if not callable(function := getattr(module, attribute, None)):
        own = [name for name, value in vars(module).items() if getattr(value, "__module__", "") == module.__name__]
        raise WrongCall(f"it has no function {attribute}; it defines: {', '.join(own) or 'nothing'}")
    return function


@cache
def _run_file(path: str, digest: str) -> ModuleType:
    """From its source: a cached .pyc would hide an edit that was made within the same second."""
    if path in _loading:
        raise WrongCall('its file starts a run when imported; put that under `if __name__ == "__main__":`')
    module = ModuleType(f"mindsieve_rules_{digest}")
    module.__file__, sys.modules[module.__name__] = path, module
    root = next(folder for folder in Path(path).parents if not (folder / "__init__.py").exists())
    module.__package__ = ".".join(Path(path).parent.relative_to(root).parts)
    if str(root) not in sys.path:
        sys.path.append(str(root))  # for the modules beside it
    _loading.add(path)
    try:
        exec(compile(Path(path).read_bytes(), path, "exec"), vars(module))
    finally:
        _loading.remove(path)
    return module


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


def _local_files(function: Any) -> Iterator[Path]:
    """The function's own module, and the modules that it reaches which are not installed libraries."""
    function = function.func if isinstance(function, partial) else function
    home = sys.modules.get(getattr(function, "__module__", ""))
    waiting, seen = [home, *getattr(function, "__globals__", {}).values()], {"__main__"}
    while waiting:
        value = waiting.pop()
        is_code = inspect.isroutine(value) or inspect.isclass(value)
        module = value if inspect.ismodule(value) else inspect.getmodule(value if is_code else type(value))
        if module is None or module.__name__ in seen or not getattr(module, "__file__", None):
            continue
        seen.add(module.__name__)
        path = Path(str(module.__file__)).resolve()
        installed = {"site-packages", "dist-packages"} & set(path.parts) or any(
            map(path.is_relative_to, _NOT_THE_USERS)
        )
        if path.is_file() and (module is home or not installed):
            yield path
        if not installed:
            waiting += [*vars(module).values(), *_imported(path, module)]


def _imported(path: Path, module: ModuleType) -> Iterator[ModuleType | None]:
    """The modules of `from words import WORDS`, of which a list or a number leaves no trace."""
    for node in ast.walk(ast.parse(path.read_bytes())) if path.suffix == ".py" else ():
        if isinstance(node, ast.ImportFrom) and (module.__package__ or not node.level):
            yield sys.modules.get(resolve_name("." * node.level + (node.module or ""), module.__package__))


def _describe(error: BaseException, text: str | None = None) -> str:
    """`text` is that of the document on which it failed."""
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename != __file__]
    place = next((f" ({each.filename}, line {each.lineno})" for each in frames if "importlib" not in each.filename), "")
    is_safe = text is None or isinstance(error, ImportError | OSError)
    return f"{type(error).__name__}: {error if is_safe else without_text(str(error), str(text).encode())}{place}"
