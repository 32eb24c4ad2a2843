"""Corrects what OCR commonly confuses. An English word changes only if one swap makes it a far likelier one.

In Chinese, it removes the spaces between characters and corrects a few look-alikes in fixed contexts.
"""

import re
from functools import lru_cache

from mindsieve.layers.extract.repair.hyphenation import english
from mindsieve.layers.extract.repair.printed_line import HAN

_SWAPS = [
    *[("0", "o"), ("1", "l"), ("1", "i"), ("5", "s"), ("|", "l"), ("I", "l")],
    *[("rn", "m"), ("vv", "w"), ("cl", "d"), ("li", "h"), ("ii", "u"), ("tb", "th"), ("wb", "wh")],
    *[("Tb", "Th"), ("Wb", "Wh")],
]
_COMMON = 500  # uses in the dictionary's corpus; a rarer word is no likelier than a name or a term
_EVERYDAY = 500_000  # some 300 words have as many
# Words that stand free, as those in addresses, paths and code do not.
_SUSPECT = re.compile(r"(?<![^\s\"“‘(])[A-Za-z015|]{3,24}+(?=(?:['’]s)?[.,;:!?\"”’)]*(?:\s|$))")
_CODE = re.compile(r"(```.*?```|`[^`\n]*`)", re.S)
_NUMBER = re.compile(r"(?<![A-Za-z\d_/.-])(?:\d+[,.]?[Ol]+\d[\dOl]*|l\d{3}|\d+OO+)(?![A-Za-z\d_/-])")
_SPACED = re.compile(f"(?<![{HAN}])[{HAN}](?: [{HAN}，。、；：！？](?![{HAN}])){{3,}}")
_CHINESE = {
    r"(?<![自知利克异異律舍捨])[己巳](?=[经經])": "已",
    r"(?<=自)(?<![来來出源选選]自)[已巳](?=[的，。])": "己",
    r"(?<=\d)曰|(?<![子诗詩书書])曰(?=期|本)": "日",
    r"(?<![周週年月期岁歲季世纪紀朝代本始粉明清唐宋元汉漢])末(?=[来來]的)": "未",
    r"(?<=[周週])未(?=[，。的])": "末",
    r"(?<=我)门(?=[的都也要在是])": "们",
}


def correct_ocr(text: str) -> str:
    parts = _CODE.split(text)
    parts[::2] = map(_corrected, parts[::2])
    return "".join(parts)


def _corrected(text: str) -> str:
    text = _NUMBER.sub(lambda found: found[0].replace("O", "0").replace("l", "1"), text)
    text = _SUSPECT.sub(lambda found: _word(found[0]), text)
    if not text.isascii():
        text = _SPACED.sub(lambda found: found[0].replace(" ", ""), text)
        for pattern, right in _CHINESE.items():
            text = re.sub(pattern, right, text)
    return text


@lru_cache(maxsize=100_000)
def _word(word: str) -> str:
    known = english()
    if known.get(word.lower(), 0) >= _COMMON or sum(map(str.isalpha, word)) <= len(word) / 2 or word.isupper():
        return word
    if word[-1].isdigit() and word[:-1].lower() in known:  # a footnote's mark, or a name such as "file1"
        return word
    guesses = {word.replace(seen, meant) for seen, meant in _SWAPS}
    guesses |= {
        word[: found.start()] + meant + word[found.end() :]
        for seen, meant in _SWAPS
        for found in re.finditer(re.escape(seen), word)
    }
    best = max(sorted(guesses), key=lambda guess: known.get(guess.lower(), 0))
    if not (best.islower() or best.istitle()):
        return word
    may_be_right = word.lower() in known or (word.isalpha() and word[0].isupper()) or word[-1].isdigit()
    return best if known.get(best.lower(), 0) >= (_EVERYDAY if may_be_right else _COMMON) else word
