"""How much of a document is in its language's script, and whether Chinese is Simplified or Traditional."""

from functools import cache

import numpy as np
import pyarrow as pa

from mindsieve.layers.language.weights import Weights
from mindsieve.text.characters import Kind
from mindsieve.text.language_codes import NOT_LATIN, UNKNOWN
from mindsieve.text.units import Units

_EXCERPTS, _EXCERPT_UNITS = 8, 50
_SCRIPTS = dict.fromkeys(NOT_LATIN, 5) | {"zh": 1, "ja": 2, "ko": 3, UNKNOWN: 4}  # places in `scripts` below


def script_shares(characters: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Of the letters. Scripts other than Latin, hanzi, kana and Hangul count as one."""
    han = characters[:, Kind.COMMON_HAN] + characters[:, Kind.RARE_HAN]
    latin, other = characters[:, Kind.LATIN] + characters[:, Kind.ACCENTED_LATIN], characters[:, Kind.OTHER_LETTER]
    scripts = [latin, han, han + characters[:, Kind.KANA], characters[:, Kind.HANGUL], np.maximum(latin, other), other]
    distinct = pa.array(labels, pa.string()).dictionary_encode()
    written_in = np.array([_SCRIPTS.get(label, 0) for label in distinct.dictionary.to_pylist()], int)
    own = np.choose(written_in[distinct.indices.to_numpy()], scripts)
    return own / np.maximum(characters[:, Kind.LATIN :].sum(axis=1), 1)


def traditional_shares(units: Units, chinese: np.ndarray) -> np.ndarray:
    """Of the sampled characters that only one of the two scripts has. NaN where there are none, or no Chinese."""
    simplified, traditional = _telling_characters().weigh(units, chinese, _EXCERPTS, _EXCERPT_UNITS).T
    return traditional / np.where(simplified + traditional > 0, simplified + traditional, np.nan)


@cache
def _telling_characters() -> Weights:
    """The common characters of GB 2312 and of Big5 that the other standard lacks."""
    hanzi = "".join(map(chr, range(0x4E00, 0xA000)))
    gb, big5 = (hanzi.encode(name, "ignore").decode(name) for name in ("gb2312", "big5"))
    traditional = [each for each in sorted(set(big5) - set(gb)) if each.encode("big5") < b"\xc7"]
    simplified = sorted(set(gb) - set(big5))
    return Weights([*((each, 0, 1) for each in simplified), *((each, 1, 1) for each in traditional)], 2)
