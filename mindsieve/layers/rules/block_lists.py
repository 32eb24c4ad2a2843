"""Applies a recipe's block lists of hosts and words. Workers get only the files' paths, and read each file once."""

from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mindsieve.config.rules import RulesSettings
from mindsieve.documents import Documents
from mindsieve.engine.groups import labels, thresholds
from mindsieve.io.entry_lists import ListFile
from mindsieve.io.hashing import key_of
from mindsieve.layer import Hit
from mindsieve.text.hosts import HostList

_WHOLE_HOST = r"^(?:\|\|\w[\w.-]*\w\^?|(?:[\d.]+\s+)?(?:\w[\w-]*\.)+[a-z]+)$"


class BlockLists:
    def __init__(self, settings: RulesSettings) -> None:
        """Reads the lists, so that a wrong entry is refused before any work."""
        self.settings = settings
        self.columns: dict[str, pa.DataType] = {}
        self.hosts = tuple(settings.block_hosts), _files("rules.block_hosts_files", settings.block_hosts_files)
        self.words = tuple(settings.block_words), _files("rules.block_words_files", settings.block_words_files)
        if any(self.hosts):
            _host_list(*self.hosts)
            self.columns |= {"blocked_host": pa.string()}
        if any(self.words):
            self._word_list()
            self.columns |= {"blocked_words": pa.int64(), "blocked_word": pa.string()}

    def digests(self) -> dict[str, str]:
        lists = {"block_hosts": self.hosts, "block_words": self.words}
        return {
            name: key_of(inline, [(file.digest, file.path.suffixes) for file in files])
            for name, (inline, files) in lists.items()
            if inline or files
        }

    def paths(self) -> list[Path]:
        return [file.path for file in (*self.hosts[1], *self.words[1])]

    def blocked_hosts(self, urls: pa.Array) -> pa.Array:
        """For each URL, the entry that blocks it, or null."""
        return _host_list(*self.hosts).match(urls)

    def measure(self, documents: Documents) -> dict[str, Any]:
        values: dict[str, Any] = {}
        if any(self.hosts):
            values["blocked_host"] = self.blocked_hosts(labels(documents, "url"))
        if any(self.words):
            values["blocked_words"], values["blocked_word"] = self._word_list().find(documents)
        return values

    def decide(self, documents: Documents) -> Iterator[Hit]:
        if any(self.hosts):
            listed = documents.column("blocked_host").is_valid().to_numpy(zero_copy_only=False)
            yield Hit(
                "block_hosts", listed & ~exempt(self.settings, documents), detail=documents.values("blocked_host")
            )
        if any(self.words):
            count, most = documents.values("blocked_words"), thresholds(self.settings, "max_blocked_words", documents)
            yield Hit("block_words", count > most, count, most, detail=documents.values("blocked_word"))

    def _word_list(self) -> Any:
        from mindsieve.layers.rules.blocked_words import word_list  # a run without the list starts without numba

        return word_list(*self.words)


def exempt(settings: RulesSettings, documents: Documents) -> np.ndarray:
    """The documents for which an override switches the whole layer off."""
    return np.isnan(thresholds(settings, "enabled", documents))


@lru_cache(maxsize=1)
def _host_list(inline: tuple[str, ...], files: tuple[ListFile, ...]) -> HostList:
    def lists() -> Iterator[tuple[pa.Array, str]]:
        yield pa.array(inline, pa.large_string()), "rules.block_hosts: entry"
        for file in files:
            lines = file.lines()
            if pc.any(pc.starts_with(lines, "||")).as_py():  # an ad blocker's list, whose other rules are ignored
                lines = pc.if_else(pc.match_substring_regex(lines, _WHOLE_HOST), lines, "")
            yield lines, f"{file.setting}: {file.path}, line"

    return HostList(lists())


def _files(setting: str, names: list[str]) -> tuple[ListFile, ...]:
    return tuple(ListFile.named(setting, name) for name in names)
