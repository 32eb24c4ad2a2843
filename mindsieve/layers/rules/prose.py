"""What the rules ask `clean` about a text, within bounded memory however long the text is."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mindsieve.layers.clean import kinds, urls
from mindsieve.layers.clean.sections import by_section


class _Prose(NamedTuple):
    text: pa.LargeStringArray
    kind: pa.StringArray  # "prose" for a mixed document too, since its code is gone
    had_code: np.ndarray


class _Urls(NamedTuple):
    urls: np.ndarray
    characters: np.ndarray


def find_prose(text: pa.LargeStringArray, is_source: np.ndarray) -> tuple[np.ndarray, pa.LargeStringArray]:
    """Each document's kind, and its text without the code if it is mixed."""
    prose = by_section(_prose, text, is_source, only="prose")
    is_code = pc.equal(prose.kind, "code").to_numpy(zero_copy_only=False)
    return np.select([is_code, prose.had_code], [kinds.CODE, kinds.MIXED], kinds.PROSE), prose.text


def count_urls(text: pa.LargeStringArray) -> _Urls:
    return by_section(lambda some, _: _Urls(*urls.count_urls(some)), text, np.zeros(len(text), bool))


def _prose(text: pa.LargeStringArray, is_source: np.ndarray) -> _Prose:
    found, prose = kinds.find_prose(text, is_source)
    left = kinds.KINDS.take(np.where(found == kinds.CODE, kinds.CODE, kinds.PROSE))
    return _Prose(prose, left, found != kinds.PROSE)
