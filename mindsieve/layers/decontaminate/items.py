"""Takes a benchmark's record apart into items, and each item into the texts to look for.

Every string is looked for, except ids and labels such as the subject, title or URL. The question is the field with a
usual name, or else the longest one.
"""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from decimal import Decimal
from enum import IntEnum
from string import ascii_uppercase
from typing import Any


class Role(IntEnum):
    QUESTION = 0  # matches whole, if it is shorter than an n-gram
    INSTRUCTION = 1  # like a question, but boilerplate whenever many items share it
    PASSAGE = 2  # several items can be about one
    CHOICE = 3
    ANSWER = 4
    OTHER = 5
    WITH_CHOICES = 6  # a question and its choices, as a page would print them


_NAMES = {
    Role.QUESTION: r"(question|stem|query|problem|input|sentence|goal|ctx|text|claim|premise|turn|content)s?"
    r"(_?(\d|text|stem))?|q|问题|题目|题干",
    Role.INSTRUCTION: "instruction|prompt|system|指令",
    Role.PASSAGE: "(context|passage|article|paragraph|document|story)s?|文章|材料",
    Role.CHOICE: r"[a-j]|op[a-j]|sol\d|(choice|option|ending|distractor|candidate|选项)s?([ _]?\w)?"
    r"|mc\d_targets|target_scores",
    Role.ANSWER: r".*(answer|solution|explanation|答案|解析).*|(target|output|label|response)s?",
}
_ROLES = [(role, re.compile(names)) for role, names in _NAMES.items()]
_NUMBERS = (int, float, Decimal)
_ID = re.compile(r"(.*[_ ])?(id|idx|uid|qid|ind)")
_ABOUT = re.compile(r"(.*_)?(url|source|subject|category|title|licen[cs]e|canary|metadata|split|type|role)s?")
_COUNTERPARTS = {"target", "reference", "references", "translation"}  # beside these, `source` is the text to work on
# "Which of the following statements is true?" stands in any quiz, and says nothing without its choices.
_STOCK_WORDS = """
a about above according accurate an answer answers apply applies are author be below best can choose concerning
conclusion correct describe describes following false for from given idea identify in incorrect inferred is it least
likely main most not of one option options passage question questions regarding select sentence sentences statement
statements text that the these this to true what which would wrong
"""
_STOCK_HANZI = (
    "下列以各组项句中的是一个有关于对说法叙述表选正确错误不符合文意原章内容理解分析和最恰当没语病哪些"
    "加点字词全都读音形完同相"
)
_STOCK_QUESTION = re.compile(
    rf"(?:[\W\d_{_STOCK_HANZI}]|(?:{'|'.join(_STOCK_WORDS.split())})(?![a-z]))*+", re.IGNORECASE
)


@dataclass(frozen=True)
class Item:
    place: str
    texts: tuple[tuple[Role, str], ...]


def items_of(place: str, record: Any, skipped: Collection[str], path: str = "") -> Iterator[Item]:
    """The record's own item, then those in its lists, such as the questions on a paragraph."""
    nested: list[tuple[str, Any]] = []
    texts = [(role, text) for role, text in _texts(record, Role.OTHER, path, skipped, nested) if text.strip()]
    asking = [at for at, (role, _) in enumerate(texts) if role in (Role.QUESTION, Role.INSTRUCTION)]
    if not asking and (others := [at for at, (role, _) in enumerate(texts) if role == Role.OTHER]):
        asking = [max(others, key=lambda at: len(texts[at][1]))]
        texts[asking[0]] = (Role.QUESTION, texts[asking[0]][1])
    if asking and (choices := [text for role, text in texts if role == Role.CHOICE]):
        question = min((texts[at] for at in asking), key=lambda each: each[0])[1]
        lettered = [f"{letter} {choice}" for letter, choice in zip(ascii_uppercase, choices, strict=False)]
        texts += [(Role.WITH_CHOICES, " ".join([question, *some])) for some in (choices, lettered)]
    for at in asking:
        if _STOCK_QUESTION.fullmatch(texts[at][1]):
            texts[at] = (texts[at][0], "")
    if texts:
        fields = record.items() if isinstance(record, dict) else ()
        ids = [
            f"id {value}"[:80]
            for name, value in fields
            if _ID.fullmatch(name.lower()) and type(value) in (str, *_NUMBERS)
        ]
        yield Item(", ".join(filter(None, [place, path.lstrip("."), *ids[:1]])), tuple(texts))
    for inner, value in nested:
        yield from items_of(place, value, skipped, inner)


def _texts(
    value: Any, role: Role, path: str, skipped: Collection[str], nested: list[tuple[str, Any]]
) -> Iterator[tuple[Role, str]]:
    """Adds what is an item of its own to `nested`."""
    is_reply = role in (Role.CHOICE, Role.ANSWER)
    if isinstance(value, str) or (role == Role.CHOICE and type(value) in _NUMBERS):
        yield role, str(value)
    elif isinstance(value, list | tuple):
        for at, each in enumerate(value):
            if isinstance(each, dict) and not is_reply:
                nested.append((f"{path}[{at}]", each))
            else:
                yield from _texts(each, role, f"{path}[{at}]", skipped, nested)
    elif isinstance(value, dict):
        is_by_id = len(value) > 1 and not is_reply and all(isinstance(each, dict) for each in value.values())
        for key, each in value.items():
            name = key.lower()
            is_task = name == "source" and not _COUNTERPARTS.isdisjoint(map(str.lower, value))
            if key in skipped or _ID.fullmatch(name) or (_ABOUT.fullmatch(name) and not is_task):
                continue
            if is_by_id:
                nested.append((f"{path}.{key}", each))
            elif role == Role.CHOICE and type(each) in _NUMBERS:  # choices as keys, with their scores
                yield role, key
            elif not (is_reply and name in ("label", "labels")):
                own = role if is_reply else next((found for found, names in _ROLES if names.fullmatch(name)), role)
                yield from _texts(each, own, f"{path}.{key}", skipped, nested)
