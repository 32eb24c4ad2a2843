"""Runs a filter or a rewriter from the user's own file or package like a built-in one.

Results are cached, so a layer that depends on something undeclared would give stale ones without a sign. Therefore the
layer's source is part of its cache key, and `measure` is refused any column or setting that is not.
"""

import difflib
import json
import re
from collections.abc import Callable, Iterator
from copy import copy
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple, get_args

import numpy as np
import pyarrow as pa
from pydantic import ValidationError

from mindsieve.config.errors import RunFailed, WrongCall
from mindsieve.config.section import Section
from mindsieve.config.user_layers import UserSection
from mindsieve.documents import Documents
from mindsieve.engine.user_code import describe_user_error, load, local_files
from mindsieve.io.hashing import key_of, remembered_digest
from mindsieve.io.readers.record import SCHEMA as RECORD_SCHEMA
from mindsieve.layer import Columns, Filter, Hit, Layer

# A layer's name is that of its folder in the store, which has these too.
STORE_FOLDERS = "checkpoints crashed datasets deliveries pins prefect review splits takedown takedowns tmp"
_RECORD_COLUMNS = set(RECORD_SCHEMA.names) - {"domain"}  # which `language` can fill in
_DECISION_COLUMNS = {"row", "kept", "reason", "value", "limit", "duplicate_of"}


class UserLayer(Filter[UserSection]):
    """Holds only the layer's address and settings, since it is pickled. Each process builds the layer once."""

    def __init__(self, name: str, section: UserSection) -> None:
        self.name, self.settings = name, section
        if not re.fullmatch(r"[a-z][a-z0-9_]*", name):
            raise WrongCall(f"{name}: name a layer with small letters, digits and _, starting with a letter")
        if name in STORE_FOLDERS.split():
            raise WrongCall(f"{name}: mindsieve uses this name itself; give the layer another")
        origin = Path(section.layer.rpartition(":")[0])
        if origin.suffix == ".py" and not origin.is_file():
            raise WrongCall(f"{name}.layer: there is no file {origin}. To go on without the layer, --set {name}=null")
        self._source = remembered_digest(origin) if origin.suffix == ".py" else ""
        own, _, self.measurement_inputs = self._built()
        self.schema, self.reads, self.version, self.note = own.schema, tuple(own.reads), own.version, own.note
        self.decision_inputs, self.rewrites = own.decision_inputs, "text" in own.schema.names
        self.model_files = sorted({*local_files(type(own)), *map(Path, own.model_files)})
        self.models = {**own.models, "files": self._digest()}
        if taken := set(self.schema.names) & ({*RECORD_SCHEMA.names, *_DECISION_COLUMNS} - {"text"}):
            raise WrongCall(f"{name}.layer: every document has a column {min(taken)} already; rename yours")

    @property
    def typed_settings(self) -> Section:
        return self._built().deciding.settings

    def wanted(self, documents: Documents) -> np.ndarray:
        return np.asarray(self._built().deciding.wanted(documents), bool)

    def measure(self, documents: Documents) -> Columns:
        if self._digest() != self.models["files"]:
            raise RunFailed(f"{self.name}.layer: its files changed during the run, or differ on this host")

        def read(column: str) -> pa.Array | None:
            if column not in _RECORD_COLUMNS and column not in self.reads:
                raise RunFailed(f'{self.name} uses the column {column}, so its class must say: reads = ("{column}",)')
            return documents.column(column) if documents.has(column) else None

        columns = self._built().measuring.measure(Documents(read, np.arange(len(documents))))
        for column in self.schema.names:
            if column not in columns or len(columns[column]) != len(documents):
                raise RunFailed(f"{self.name} must return a value of {column} for each document that it is given")
        return columns

    def decide(self, documents: Documents) -> Iterator[Hit]:
        try:
            for hit in self._built().deciding.decide(documents):
                arrays: dict[str, Any] = {name: np.asarray(each) for name, each in vars(hit).items() if np.ndim(each)}
                if "dropped" not in arrays or any(len(each) != len(documents) for each in arrays.values()):
                    raise ValueError(f"the hit {hit.rule} needs an entry for each document")
                yield replace(hit, **arrays | {"dropped": np.equal(arrays["dropped"], True)})  # a null drops nothing
        except (RunFailed, OSError):
            raise
        except Exception as error:
            raise RunFailed(f"{self.name} fails in `decide`: {describe_user_error(error)}") from None

    def derive(self, documents: Documents) -> pa.Table | None:
        return self._built().deciding.derive(documents)

    def _digest(self) -> str:
        try:
            return key_of(self.settings.layer.rpartition(":")[2], sorted(map(remembered_digest, self.model_files)))
        except OSError as error:
            raise WrongCall(f"{self.name}.layer: {error}") from None

    def _built(self) -> "_Built":
        return _build(self.name, self.settings.layer, self._source, json.dumps(self.settings.own_settings()))


class _Built(NamedTuple):
    deciding: Filter[Any]
    measuring: Filter[Any]  # the same layer, kept from the settings that are not among the inputs
    measurement_inputs: dict[str, Any]


class _WatchedSettings:
    def __init__(self, settings: Section, on_read: Callable[[str], None]) -> None:
        self._settings, self._on_read = settings, on_read

    def __getattr__(self, name: str) -> Any:
        if name in type(self._settings).model_fields:
            self._on_read(name)
        return getattr(self._settings, name)


@cache
def _build(name: str, address: str, source: str, values: str) -> _Built:
    """A setting that `__init__` reads counts as measuring, since `measure` may use what was made of it."""
    origin, _, attribute = address.rpartition(":")
    read_early: set[str] = set()
    try:
        kind = _as_filter(load(origin, attribute, source))
        settings = _typed_settings(name, kind, json.loads(values))
        layer = kind.__new__(kind)
        layer.name = name
        layer.__init__(_WatchedSettings(settings, read_early.add))  # type: ignore[misc]
        if not isinstance(getattr(layer, "schema", None), pa.Schema):
            raise WrongCall(f"{attribute} needs a `schema`, which is a pyarrow.schema of the columns that it stores")
    except WrongCall as error:
        raise WrongCall(str(error) if str(error).startswith(f"{name}.") else f"{name}.layer: {error}") from None
    except (Exception, SystemExit) as error:
        raise WrongCall(f"{name}.layer: {address} fails on loading: {describe_user_error(error)}") from error
    inputs = layer.measurement_inputs | settings.model_dump(mode="json", include=read_early)

    def refuse_threshold(setting: str) -> None:
        if setting not in inputs:
            raise RunFailed(f"{name} uses {setting} in `measure`, so declare it with `measuring` in place of `setting`")

    measuring = copy(layer)
    layer.settings, measuring.settings = settings, _WatchedSettings(settings, refuse_threshold)
    return _Built(layer, measuring, inputs)


def _as_filter(kind: Any) -> type[Filter[Any]]:
    if not (isinstance(kind, type) and issubclass(kind, Layer) and hasattr(kind, "measure")):
        raise WrongCall(f"{getattr(kind, '__name__', kind)} is no subclass of mindsieve.layer.Filter or Rewriter")
    # A plain Layer that measures is a filter too.
    return kind if issubclass(kind, Filter) else type(kind.__name__, (kind, Filter), {"__module__": kind.__module__})


def _typed_settings(name: str, kind: type, values: dict[str, Any]) -> Section:
    """Of the class in the layer's square brackets. A null for a setting that it no longer has takes that back."""
    named = (each for base in kind.__mro__ for alias in getattr(base, "__orig_bases__", ()) for each in get_args(alias))
    model = next((each for each in named if isinstance(each, type) and issubclass(each, Section)), Section)
    if taken := model.model_fields.keys() & {"layer", "after"}:
        raise WrongCall(f"{model.__name__} cannot have a setting called {min(taken)}")
    values = {key: value for key, value in values.items() if value is not None or key in model.model_fields}
    for key in sorted(values.keys() - model.model_fields.keys()):
        close = difflib.get_close_matches(key, model.model_fields, 1)
        advice = f"did you mean {close[0]}?" if close else f"the choices are {', '.join(model.model_fields)}."
        raise WrongCall(f"{name}.{key} is not a setting; {advice} --set {name}.{key}=null takes back a remembered one")
    try:
        return model.model_validate_json(json.dumps(values))  # from JSON, a string can be a path and a list a tuple
    except ValidationError as error:
        problems = [f"{name}.{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors()]
        raise WrongCall("\n".join(problems).replace("Input should", "should")) from None
