"""Makes synthetic negatives: good text, corrupted in ways that the rules miss.

Machine translation is imitated by rules, and no translator is run. Inserted advertising, imitated translation and
listings exist only for Chinese and English.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from random import Random

from mindsieve.text.sentences import PAUSES
from mindsieve.training.quality import ad_copy
from mindsieve.training.quality.thesaurus import HAN, Thesaurus

_CLAUSE_END = re.compile(rf"([{PAUSES}\n]+\s*)")

_Rewrite = tuple[re.Pattern[str], str]
# The grammar that shows through when each word is looked up alone: Chinese in English, and English in Chinese.
_CALQUES: dict[str, list[_Rewrite]] = {
    language: [(re.compile(pattern), replacement) for pattern, replacement in rewrites]
    for language, rewrites in {
        "en": [
            (r"(?i)\b(?:the|an?) ", ""),
            (r"\b(\w+) of ((?:the )?\w+)", r"\2 of \1"),
            (r"^(\w+ \w+) (.+) ((?:in|on|at|with|for|from) \w+(?: \w+){0,2})$", r"\1 \3 \2"),
            (r"\b(\w+) (?:that|which|who) (\w+ \w+)", r"\2 of \1"),
            (r"\b(?:are|was|were|been)\b", "is"),
            (r"\b(?:has|had)\b", "have"),
            (r"(?<=\w{3}[^sui'’])s\b", ""),
            (r"\b(?:do|does|did) not\b|\b(?:do|does|did)n['’]t\b", "not"),
            (r"\bto (?=\w+ )", ""),
        ],
        "zh": [
            (rf"([{HAN}]{{2,4}})的([{HAN}]{{2}})", r"\2的\1"),
            (rf"([在从從对對向与與为為][{HAN}]{{2,4}}?)[上中里裡下时時]([{HAN}]{{2,}})", r"\2\1"),
            (rf"([{HAN}]{{2,}})([在从從对對向与與][{HAN}]{{2}})([{HAN}]{{2,}})", r"\1\3\2"),
            (r"[了着著吗嗎呢吧]", ""),
            (rf"([是有])(?=[{HAN}]{{2}})", r"\1一个"),
            (rf"^(?=[{HAN}]{{6}})(?=[不没沒也就都还還可要会會能将將])", "它"),
            (r"(?<![但可就还還])([很更最])", r"是\1"),
            (rf"^(?=[{HAN}]{{8}})", "这"),
        ],
    }.items()
}
_FIGURES = "{y}-{n}-{n}|{n}:{n}|({m})|{n}.{m}|{m} x {n}|{n}/{n}/{y}|{n}%"
_BOILERPLATE = {
    language: f"{entries}|{_FIGURES}".split("|")
    for language, entries in {
        "en": "Home|Read more|Log in|Reply|Share|Add to cart|{m} views|{n} comments|Posted on May {n}, {y}|${m}.99|"
        "{n} days ago|Tags: {}|Category: {}|Title: {}|Rating: {n}|Next page|Search|Download|In stock|Size: {n} cm|"
        "Tel: {m} {y}|Contact us|Related posts|View all|Privacy policy|Item no. {y}{m}|Location: {}|by admin|Details",
        "zh": "首页|阅读全文|登录|回复|分享|加入购物车|{m}次浏览|{n}条评论|发布时间:{y}年{n}日|¥{m}元|{n}天前|标签:{}|"
        "分类:{}|名称:{}|评分:{n}|下一篇:{}|搜索|下载|有货|规格:{n}mm|电话:{m}-{y}|联系我们|相关文章|查看更多|"
        "版权所有|编号:{y}{m}|地址:{}|作者:佚名|详情",
    }.items()
}


@dataclass(frozen=True)
class Corrupter:
    """Each public method is one corruption. It takes the sentences of a good text, and returns a bad text."""

    language: str
    thesaurus: Thesaurus
    held_out: bool
    fold: int
    random: Random
    another: Callable[[], list[str]]  # sentences from another document of the same source

    def stitched(self, parts: list[str]) -> str:
        """Runs of one to three sentences, each from another page."""
        size, text = sum(map(len, parts)), ""
        run = parts[: min(self.random.randint(1, 3), max(len(parts) // 2, 1))]
        while len(text := text + self._closed("".join(run))) < size:
            run = self.another()[: self.random.randint(1, 3)]
        return text

    def spun(self, parts: list[str]) -> str:
        """30-70% of the words that the thesaurus knows are replaced."""
        return self._reworded("".join(parts), self.random.uniform(0.3, 0.7))

    def advertised(self, parts: list[str]) -> str:
        """One to three sentences of advertising, between two of the text's own."""
        advert = "".join(map(self._closed, ad_copy.advert(self.language, self.held_out, self.fold, self.random)))
        at = self.random.randint(0, len(parts) * 2 // 3)
        return self._closed("".join(parts[:at])) + advert + "".join(parts[at:])

    def translated(self, parts: list[str]) -> str:
        """The other language's grammar in 50-90% of the places that allow it, and some words in a wrong sense."""
        pieces, share = _CLAUSE_END.split("".join(parts)), self.random.uniform(0.5, 0.9)
        for at in range(0, len(pieces), 2):
            for pattern, replacement in _CALQUES[self.language]:
                if self.random.random() < share:
                    pieces[at] = pattern.sub(replacement, pieces[at])
        return self._reworded("".join(pieces), 0.1)

    def stuffed(self, parts: list[str]) -> str:
        """Search phrases and tags after or in place of the text."""
        phrases = self._phrases(parts, self.random.randint(3, 10))
        separator = self.random.choice([" ", " ", ", ", ", ", " | ", ". ", "" if self.language == "zh" else " "])
        return self._filled(parts, (phrase + separator for phrase in phrases))

    def listed(self, parts: list[str]) -> str:
        """Boilerplate after or in place of the text: titles, fields, dates, counts and buttons."""
        random, phrases = self.random, self._phrases(parts, 8)
        boilerplate = random.sample(_BOILERPLATE[self.language], random.randint(1, 12))
        separator, share = random.choice([" - ", " - ", "\n", "\n", " | ", "... "]), random.uniform(0.1, 0.6)

        def entry(phrase: str) -> str:
            numbers = {"n": random.randint(1, 28), "m": random.randint(10, 999), "y": random.randint(1998, 2024)}
            return random.choice(boilerplate).format(phrase, **numbers) if random.random() < share else phrase

        return self._filled(parts, (entry(phrase) + separator for phrase in phrases))

    def _phrases(self, parts: list[str], longest: int) -> Iterator[str]:
        """Runs of words from the page, or from up to three, with few function words and some repeats."""
        random, said = self.random, list[str]()
        text = "".join(parts + [part for _ in range(random.choice([0, 0, 1, 2])) for part in self.another()])
        spared, repeats = random.uniform(0, 0.8), random.uniform(0, 0.3)
        words = [word for word in self.thesaurus.split(text) if word[0].isalnum()] or [text]
        words = [
            word for word in words if word.lower() not in self.thesaurus.common or random.random() < spared
        ] or words
        while True:
            at = random.randrange(len(words))
            fresh = ("" if self.language == "zh" else " ").join(words[at : at + random.randint(2, longest)])
            said.append(random.choice(said[:4]) if said and random.random() < repeats else fresh)
            yield said[-1]

    def _filled(self, parts: list[str], filling: Iterator[str]) -> str:
        """Keeps up to half of the sentences, and makes up their length from `filling`."""
        size, text = sum(map(len, parts)), "".join(parts[: self.random.randint(0, len(parts) // 2)])
        while len(text) < 1.3 * size:  # the filling has more characters a unit
            text += next(filling)
        return text

    def _reworded(self, text: str, share: float) -> str:
        words = self.thesaurus.split(text)
        for at, word in enumerate(words):
            if (others := self.thesaurus.alternatives.get(word.lower())) and self.random.random() < share:
                other = self.random.choice(others)
                words[at] = other.capitalize() if word[0].isupper() else other
        return "".join(words)

    def _closed(self, text: str) -> str:
        """Ends the text so that another sentence can follow, and the punctuation does not show the join."""
        if text[-1:].isalnum():
            text += "。" if self.language == "zh" else "."
        return text if not text or text[-1].isspace() or self.language == "zh" else text + " "


CORRUPTIONS: dict[str, Callable[[Corrupter, list[str]], str]] = {
    "stitched": Corrupter.stitched,
    "spun": Corrupter.spun,
    "advertised": Corrupter.advertised,
    "translated": Corrupter.translated,
    "stuffed": Corrupter.stuffed,
    "listed": Corrupter.listed,
}


def corruptions_for(language: str) -> list[str]:
    """Some corruptions need word lists, which only Chinese and English have."""
    return [kind for kind in CORRUPTIONS if language in ad_copy.LANGUAGES or kind in ("stitched", "spun", "stuffed")]
