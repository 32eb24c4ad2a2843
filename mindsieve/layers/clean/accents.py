"""Joins letters and accents that were saved apart, as macOS and some PDF tools do, so both spellings tokenise alike."""

import re
import unicodedata

import pyarrow as pa
import pyarrow.compute as pc

from mindsieve.text.byte_search import holding, locate
from mindsieve.text.utf8 import buffers

_JOINING = "[\u0300-\u036f\u3099\u309a\u1161-\u11c2]"  # accents, kana's voicing marks, and Hangul's later letters
_SIGNS = "cc, cd 80-af, e3 82 99-9a, e1 85-87"  # how they start in UTF-8
_DECOMPOSED = re.compile(f".{_JOINING}{{1,30}}")  # bounded, since sorting a run of marks takes quadratic time


def compose_accents(text: pa.LargeStringArray) -> pa.LargeStringArray:
    chosen = pa.array(holding(text, locate(buffers(text)[0], _SIGNS)))
    composed = [
        _DECOMPOSED.sub(lambda found: unicodedata.normalize("NFC", found[0]), document)
        for document in text.filter(chosen).to_pylist()
    ]
    return pc.replace_with_mask(text, chosen, pa.array(composed, text.type)) if composed else text
