"""Takes the Japanese titles and names out of Chinese sentences, so that they do not count towards the language.

Counting kana cannot tell such a sentence from a Japanese one, since a few titles outweigh the words between them. What
stands outside the brackets can: Chinese has words that Japanese never uses, and Japanese ends its sentences in kana.
"""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mindsieve.text.characters import Kind

_ONLY_CHINESE = (
    "[们們这這你她吗嗎呢吧啊很还让讓给从说說觉覺过对为个么麼欢歡听乐剧爱时现经应实该样虽较难买读书开无两"
    "嘅咗哋啲佢唔睇]|[我他]的|[也就都但不還的算真]是|[没沒]有|可以|真的|好[看聽玩]|[看聽玩讀買][了完過]|了一"
)
_KANA = "ぁ-ゖァ-ヺーｦ-ﾟ"
_LONGEST_TITLE = 60  # characters
_TITLE = "|".join(
    f"{left}[^{right}。\n]{{1,{_LONGEST_TITLE}}}{right}"
    for left, right in ("《》", "〈〉", "「」", "『』", "【】", "“”", "（）", '""', (r"\(", r"\)"))
)
_SENTENCE = re.compile(f"(?:{_TITLE}|[^。！？!?\n])+")
_PREDICATE = re.compile("(?:[でま]す|した|[ていあすな]る|ない|[いしっれ]た|[だねよか]|さい|せん)[\\s.]*$")
_LEAST_FRAME = 0.25  # hanzi outside the brackets, for each kana of the sentence
_titles, _chinese_words, _kana, _hanzi = map(re.compile, (_TITLE, _ONLY_CHINESE, f"[{_KANA}]", "[一-鿿]"))


def without_quoted_japanese(text: pa.LargeStringArray, characters: np.ndarray) -> tuple[np.ndarray, pa.Array]:
    """The rows that may be Chinese with enough kana to pass for Japanese, and their text without the quoted kana."""
    han = characters[:, Kind.COMMON_HAN] + characters[:, Kind.RARE_HAN]
    rows = np.flatnonzero(10 * characters[:, Kind.KANA] > han)
    if len(rows):
        rows = rows[pc.match_substring_regex(text.take(rows), _ONLY_CHINESE).to_numpy(zero_copy_only=False)]
    return rows, pa.array(map(_unquoted, text.take(rows).to_pylist()), pa.large_string())


def _unquoted(text: str) -> str:
    return _SENTENCE.sub(_unquoted_sentence, text) if _chinese_words.search(_titles.sub("", text)) else text


def _unquoted_sentence(match: re.Match[str]) -> str:
    sentence = match[0]
    frame = _titles.sub("", sentence)
    if _kana.search(frame) and (not _chinese_words.search(frame) or _PREDICATE.search(frame)):
        return sentence
    rest, kana = _kana.subn("", sentence)
    return rest if len(_hanzi.findall(frame)) >= _LEAST_FRAME * kana else sentence
