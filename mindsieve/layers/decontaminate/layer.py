"""The `decontaminate` layer. Each process reads the evaluation sets once, and the main one does so before any work."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import compress
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from mindsieve.config.decontaminate import DecontaminateSettings
from mindsieve.config.errors import WrongCall
from mindsieve.documents import Documents
from mindsieve.heartbeat import excuse_documents
from mindsieve.io.evaluation_files import MOST_BYTES, find_files, read_records
from mindsieve.io.hashing import remembered_digest
from mindsieve.io.locations import printable
from mindsieve.layer import Columns, Filter, Hit
from mindsieve.layers.decontaminate.item_ngrams import Ngrams, choose_ngrams
from mindsieve.layers.decontaminate.items import Item, items_of
from mindsieve.layers.decontaminate.ngram_index import Index
from mindsieve.text.formatting import list_some


class SetFile(NamedTuple):
    name: str  # in drops and the manifest
    path: Path
    digest: str


@dataclass(frozen=True)
class Sets:
    index: Index
    names: pa.Array  # of the items
    unusable: list[str]  # the items that have no n-gram


class Decontaminate(Filter[DecontaminateSettings]):
    name = "decontaminate"
    version = 3
    schema = pa.schema({"overlaps": pa.large_string(), "shared_ngrams": pa.int64()})

    def __init__(self, settings: DecontaminateSettings) -> None:
        super().__init__(settings)
        try:
            found, self.passed_over = find_files(settings.sets)
            self.files = tuple(SetFile(printable(name), path, remembered_digest(path)) for name, path in found.items())
        except OSError as error:
            raise WrongCall(f"decontaminate.sets: {error}") from None
        self.models = {file.name: file.digest for file in self.files}
        self.model_files = [file.path for file in self.files]
        self.note = self.summary()

    def measure(self, documents: Documents) -> Columns:
        excuse_documents(timed=False)  # a worker's first batch reads the sets
        sets = self._sets()
        excuse_documents(timed=True)
        items, matches = sets.index.search(documents.text)
        return {"overlaps": sets.names.take(pa.array(items, mask=items < 0)), "shared_ngrams": matches}

    def decide(self, documents: Documents) -> Iterator[Hit]:
        matches = documents.values("shared_ngrams")
        yield Hit("overlap", matches > 0, matches, 0, detail=documents.values("overlaps"))

    def summary(self) -> str:
        sets = self._sets()
        count, files = len(sets.names) - len(sets.unusable), list_some(list(self.models), 3)
        summary = f"decontaminate looked for {count:,} items of {files}."
        if sets.unusable:
            summary += f" It cannot tell {len(sets.unusable):,} more from ordinary text, such as {sets.unusable[0]}."
        if self.passed_over:
            summary += f" It does not read files such as {list_some(self.passed_over, 3)}."
        return summary

    def _sets(self) -> Sets:
        return _read_sets(self.files, self.settings.model_dump_json())


@lru_cache(maxsize=1)
def _read_sets(files: tuple[SetFile, ...], settings_json: str) -> Sets:
    ngrams, names = _read_ngrams(files, DecontaminateSettings.model_validate_json(settings_json))
    is_usable = np.zeros(len(names), bool)
    is_usable[ngrams.items] = True
    if not is_usable.any():
        raise WrongCall("decontaminate.sets: every item is too short to look for, or all boilerplate")
    return Sets(Index.of(ngrams), pa.array(names, pa.large_string()), list(compress(names, ~is_usable)))


def _read_ngrams(files: tuple[SetFile, ...], settings: DecontaminateSettings) -> tuple[Ngrams, list[str]]:
    """The n-grams of all files, and the names of their items."""
    names: list[str] = []
    by_file, room = [], MOST_BYTES
    for name, path, digest in files:
        if remembered_digest(path) != digest:
            raise WrongCall(f"decontaminate.sets: {path} changed during the run")
        items: dict[object, Item] = {}
        for place, record in read_records(path):
            for item in items_of(place, record, settings.skip_fields):
                items.setdefault(item.texts, item)
                if (room := room - sum(len(text.encode()) for _, text in item.texts)) < 0:
                    raise WrongCall(f"decontaminate.sets: with {path}, they hold over {MOST_BYTES / 1e6:g} MB of text")
        if not items:
            raise WrongCall(f"decontaminate.sets: {path} holds no text")
        by_file.append(choose_ngrams(list(items.values()), settings))
        by_file[-1].items[:] += len(names)
        names += [f"{name}, {item.place}" for item in items.values()]
    return Ngrams.joined(by_file), names
