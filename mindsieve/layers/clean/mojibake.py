"""Repairs text that was decoded with the wrong encoding. Only the few documents that show a sign of it reach Python.

It handles UTF-8 that was read as Latin-1 or Windows-1252, GBK that was read as Latin-1, and UTF-8 that was read as GBK.
Text that has lost bytes, such as `锟斤拷`, cannot be repaired and is left for the rules to drop.
"""

import re
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mindsieve.text.byte_search import holding, locate
from mindsieve.text.utf8 import buffers

_CONTINUATION = f"[\x80-\xbf{bytes(range(0x80, 0xA0)).decode('cp1252', 'ignore')}]"
# UTF-8 read as Latin-1 or Windows-1252, and its punctuation read as Windows-1251 or Mac Roman.
_UTF8_AS_WESTERN = re.compile(
    f"[Â-ÖØ-ß]{_CONTINUATION}|[à-ô]{_CONTINUATION}{{2}}|â€|[a-z]Ã |вЂ|‚Ä",
)
_GBK_AS_WESTERN = re.compile("[\xa1-\xfe]{8}")
_GBK_SIGNS = "锛銆鐨"  # how ，and 。and 的 begin when UTF-8 is read as GBK
_ANY_SIGN = f"{_UTF8_AS_WESTERN.pattern}|{_GBK_AS_WESTERN.pattern}|[{_GBK_SIGNS}]"
_FIRST_BYTES = ", ".join(["c3", "d0 82", *(sign.encode().hex(" ") for sign in _GBK_SIGNS)])
_FREQUENT = re.compile("[，。、：的一是不了在人有我他这中大来上国个到说们为和你地出也时年好]")
_SHOWN = re.compile("(`[^`]{1,400}`)")  # an article about mojibake quotes some


def repair_mojibake(text: pa.LargeStringArray) -> pa.LargeStringArray:
    chosen = _candidates(text)
    chosen[chosen] = pc.match_substring_regex(text.filter(chosen), _ANY_SIGN).to_numpy(zero_copy_only=False)
    if not chosen.any():
        return text
    repaired = pa.array([_repair(document) for document in text.filter(chosen).to_pylist()], text.type)
    return pc.replace_with_mask(text, pa.array(chosen), repaired)


def _candidates(text: pa.LargeStringArray) -> np.ndarray:
    """The documents in whose bytes one of the patterns above could start."""
    data, _ = buffers(text)
    at = partial(data.take, mode="clip")
    places = locate(data, _FIRST_BYTES)
    first, second, third = (at(places + offset) for offset in range(3))
    # An accented letter and one more character beyond ASCII, unless that is the quote in `café’s`.
    paired = (
        (third >= 0xC2)
        & (third <= 0xE2)
        & ((second < 0xA0) | (third < 0xE2) | (second == 0xA2) | (at(places + 5) > 0x7F))
    )
    western = paired | ((second == 0x83) & (third == ord(" "))) | ((second == 0x84) & (at(places - 1) == 0x9A))
    return holding(text, places[western | (first != 0xC3)])


def _repair(document: str) -> str:
    if any(sign in document for sign in _GBK_SIGNS):
        document = _undo_gbk(document)
    lines = document.split("\n")
    fenced = np.cumsum([line.lstrip().startswith("```") for line in lines]) % 2
    return "\n".join(line if shown else _undo_western(line) for line, shown in zip(lines, fenced, strict=True))


def _undo_western(line: str) -> str:
    if _GBK_AS_WESTERN.search(line) and (chinese := _recoded(line, "latin-1", "gbk")):
        # Any eight such letters are GBK. Real Chinese has its frequent characters too.
        frequent = len(_FREQUENT.findall(chinese))
        if frequent >= max(2, (len(line) - len(chinese)) / 12):
            return chinese
    if not _UTF8_AS_WESTERN.search(line):
        return line
    from ftfy import fix_encoding

    pieces = _SHOWN.split(line)
    pieces[::2] = [fix_encoding(piece) if _UTF8_AS_WESTERN.search(piece) else piece for piece in pieces[::2]]
    return "".join(pieces)


def _undo_gbk(document: str) -> str:
    """Repairs all lines or none.

    This misreading often loses bytes, and a half-repaired document would pass the rules.
    """
    lines = document.split("\n")
    repaired = [_recoded(line, "gb18030", "utf-8") for line in lines]
    marked = [any(sign in line for sign in _GBK_SIGNS) for line in lines]
    if any(sign and not new for sign, new in zip(marked, repaired, strict=True)):
        return document
    # By chance, a short line of sound Chinese is UTF-8 too, but of two-byte letters.
    return "\n".join(new if new and max(new) >= "\u3000" else old for old, new in zip(lines, repaired, strict=True))


def _recoded(line: str, wrong: str, right: str) -> str | None:
    try:
        return line.encode(wrong).decode(right)
    except UnicodeError:
        return None
