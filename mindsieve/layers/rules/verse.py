"""Tells verse from a list. Both have short lines and little punctuation, so only their words differ.

Menus and headlines are made of names, numbers and the nouns of business. Verse has pronouns, particles and a small
stock of images. A text is verse if enough of its units are such words, and next to none are numbers.
"""

from functools import cache

import numpy as np
import opencc

from mindsieve.text.characters import Kind
from mindsieve.text.kernel import kernel
from mindsieve.text.units import Units, unit_flags

# Characters that are at least four times as common in Tang and Song verse as in the link lists of web pages.
_CLASSICAL = """
不风无花山春来云水何长是夜相江如雨去处秋归愁今千楼君见寒事此烟落梦谁得尽青未飞酒泪头玉草声断几欲黄柳古思深旧恨还
似醉已残望远过雪故边斜暮又难孤叶只轻吹离朝独翠莫晚尘树却向燕也犹倚衣宫苦半舟惊听依雁霜帘照悠两碧枝窗庭芳冷垂凉然
阑从萧桥觉暗沉露且眉溪随须悲晓细乡竹余住灯松散幽亭临寂而鼓堪但坐凄肠寻静怜待诗逢忆卷把涯绝桃渐薄飘寄池亦船颜啼往
渡早鬓昏遥凭岂征横枕晴隐吾浮忽淡惟隔塞弦兮尊莺夕眠昨茫叹殿帆疏绣卧鸣吟昔烛惜怕顾至低荒锦便潮絮畔洞呼塘渔妆荷臣陵
罢鸿锁盈忘弄岸迟掩睡扇怨衰著阁怅娇阙摇凝寞遍悄尺痕鸥催醒浅匆拂宵蓬愿邻乘荡鹤纷雾径壮梧急袖瑟辞否迢蝶倦映苔诸桑皆
潇丘奈娥昼裙甚逐敛柔阔笛沾钗郎洒沧堤棹稀缕枫鸳漠踏劝穷嘶瑶懒乍桂栖黯敢梨哀涛趁泥阶渺纵坠蝉鸦鹭歇绪泛矣剪遮倾帐裳
绕笙扉仰冥琼徒檐扶衾偏绵菊惆泊篱萋羞袅泣妾惨咽黛暝鬟傍箫
"""
_CHINESE = """
我你他她它们的了着在那这就都像没把被让里么吗吧啊呀再很说走等想给曾仍
之其于以者彼乎哉焉曰予汝尔矣既维匪
月星影灵魂眼唇歌哭笑燃鸟翅血土河麦夏冬
"""
# Without the words that fill headlines too, such as `of`, `for`, `how` and `your`.
_ENGLISH = """
i me my mine we us our you thou thee thy thine he him his she her it its they them their the a an and but or nor that
this these those there here when where while till until if as like so than then though yet still not no never ever all
am is are was were be been had have has did shall will would could ll ve m d t o oh upon into through over under beneath
beyond against down away again once only now
love heart soul eyes hands face lips hair breath blood bones tears voice dream dreams sleep night day morning evening
dawn dusk light dark shadow sun moon stars sky wind rain snow sea river water waves stone earth dust fire grass leaves
tree trees flower flowers rose bird birds wings song sing cold sweet old gone come go know see hear feel fall die death
silence alone
"""
_LEAST_SHARE = 0.25  # of such words among the units
_SURE_CHINESE, _SURE_ENGLISH = 0.42, 0.55  # from these shares on, shorter lines are verse too
_SHORTEST_LINE, _LONGEST_LINE = 3.5, 30  # units on average; in Chinese, any space or mark ends a line of verse
_MOST_DIGITS = 0.05  # of the characters that are digits or letters


def is_verse(units: Units, values: dict[str, np.ndarray]) -> np.ndarray:
    """`values` are the other values of the documents. Only those that look like a list are read."""
    chinese, size = values["chinese"], np.maximum(units.counts, 1)
    # Chinese verse is also written in long lines, with spaces, and classical verse can lack stop words altogether.
    is_bare = chinese & (np.minimum(values["stop_word_share"], values["punctuation_share"]) < 0.02)
    digits, letters = units.characters[:, Kind.DIGIT], units.characters[:, Kind.LATIN :].sum(axis=1)
    asked = ((values["list_line_share"] > 0.5) | is_bare) & (digits <= _MOST_DIGITS * (digits + letters))
    words, pauses = np.zeros((2, len(size)), np.int64)
    _count(units.hashes, units.gaps, units.offsets, np.flatnonzero(asked), _verse_words(), words, pauses)
    line = size / np.maximum(np.where(chinese, pauses + 1, values["lines"]), 1)
    least = np.where(line >= _SHORTEST_LINE, _LEAST_SHARE, np.where(chinese, _SURE_CHINESE, _SURE_ENGLISH))
    return (words / size >= least) & (line <= _LONGEST_LINE)


@cache
def _verse_words() -> np.ndarray:
    return unit_flags(_ENGLISH, _CLASSICAL, _CHINESE, opencc.OpenCC("s2tw").convert(" ".join(_CLASSICAL + _CHINESE)))


@kernel
def _count(
    units: np.ndarray,
    gaps: np.ndarray,
    offsets: np.ndarray,
    documents: np.ndarray,
    flags: np.ndarray,
    words: np.ndarray,
    pauses: np.ndarray,
) -> None:
    """Counts, in each of these documents, the flagged units and the gaps between units."""
    for document in documents:
        for at in range(offsets[document], offsets[document + 1]):
            words[document] += flags[np.uint16(units[at])]
            pauses[document] += (gaps[at] != 0) & (at > offsets[document])
