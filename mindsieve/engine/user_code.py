"""Loads a user's own function or class, and finds the source files that its results depend on."""

import ast
import inspect
import sys
import sysconfig
import traceback
from collections.abc import Callable, Iterator
from functools import cache, partial
from importlib import import_module
from importlib.util import resolve_name
from pathlib import Path
from types import ModuleType
from typing import Any

import cloudpickle

from mindsieve.config.errors import WrongCall
from mindsieve.engine.faults import without_text

_NOT_THE_USERS = [Path(sysconfig.get_path("stdlib")).resolve(), Path(__file__).resolve().parents[1]]

_loading: set[str] = set()


@cache
def load(origin: str, attribute: str, digest: str) -> Callable[..., Any]:
    """`digest` makes a process that lives on read an edited file again."""
    if origin.endswith(".pickle"):
        return cloudpickle.loads(Path(origin).read_bytes())
    module = _run_file(origin, digest) if origin.endswith(".py") else import_module(origin)
    if not callable(function := getattr(module, attribute, None)):
        own = [name for name, value in vars(module).items() if getattr(value, "__module__", "") == module.__name__]
        raise WrongCall(f"it has no function or class {attribute}; it defines: {', '.join(own) or 'nothing'}")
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


def local_files(function: Any) -> Iterator[Path]:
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


def describe_user_error(error: BaseException, text: str | None = None) -> str:
    """`text` is that of the document on which it failed."""
    frames = [
        frame
        for frame in traceback.extract_tb(error.__traceback__)
        if not frame.filename.startswith(str(_NOT_THE_USERS[1]))
    ]
    place = next((f" ({each.filename}, line {each.lineno})" for each in frames if "importlib" not in each.filename), "")
    is_safe = text is None or isinstance(error, ImportError | OSError)
    return f"{type(error).__name__}: {error if is_safe else without_text(str(error), str(text).encode())}{place}"
