"""Each kernel of the clean layer against a few lines of Python, on seeded random text."""

import random
import re

import numpy as np
import pyarrow as pa

from mindsieve.clean import characters
from mindsieve.clean.code import mark_code
from mindsieve.clean.draft import Draft
from mindsieve.clean.lines import Lines
from mindsieve.clean.spaces import tidy_spaces


def random_texts(alphabet, count=2000, longest=24):
    rng = random.Random(7)
    return ["".join(rng.choices(alphabet, k=rng.randrange(longest))) for _ in range(count)]


def draft_of(texts):
    return Draft("".join(f"\0{text}" for text in texts).encode() + b"\0")


def test_characters():
    table = characters.replacements(True)

    def plain(text):
        out, before = "", "\0"
        text = text.replace("\r\n", "\n")
        for character, after in zip(text, text[1:] + "\0", strict=False):
            entry, left, right = (table[ord(each)] for each in (character, before, after))
            if entry > characters.GOES:
                before = "\0" if entry > 0 else character
                out += chr(entry) if entry > 0 else character
            elif {
                characters.JOINER: left == characters.JOINING_LETTER or left == right == characters.EMOJI,
                characters.SELECTOR: not before.isascii() or after == "\u20e3",
                characters.FLAG_TAG: before == "🏴",
            }.get(entry):
                out += character
        return out

    texts = random_texts("a1 é中م👩🏴Ａ\0\t\r\n\x7f\x97\xa0\u200b\u200d\ufe0f\u20e3\U000e0067")
    draft = characters.normalise_characters(pa.array(["sliced off", *texts], pa.large_string())[1:])
    assert draft.documents().to_pylist() == [plain(text) for text in texts]


def test_lines():
    draft = draft_of(random_texts("ab中  \t\n"))
    expected = [
        (line.start(), *line.span(2), len(line[1].replace(b"\t", b"    ")))
        for line in re.finditer(rb"(?<=[\0\n])([ \t]*)([^\0\s](?:[^\0\n]*[^\0\s])?)", draft.text)
    ]
    lines = Lines(draft)
    assert list(zip(lines.start, lines.first, lines.stop, lines.indent, strict=True)) == expected


def test_searches():
    text = draft_of(random_texts("ab[{K_-'中，", count=300)).text
    literals = (b"[a", b"ab_", b"{{", b"a-K", b"\0[")
    expected = sorted(at for literal in literals for at in range(len(text)) if text.startswith(literal, at))
    for draft in (Draft(text), Draft(text, normalised=True)):  # the second has a kernel list its punctuation
        assert draft.find_any(literals, rare=b"[{_-").tolist() == expected
        assert draft.find(b"\xef", after=b"ab").tolist() == [at.start() for at in re.finditer(rb"(?<=[ab])\xef", text)]


def test_inline_code():
    draft = draft_of(["x " + text for text in random_texts("a. _```")])
    pairs = re.finditer(rb"(?<![a`])(`++)[^\0]+?(?<!`)\1(?!`)(?=(_)?)", draft.text)
    assert mark_code(draft).code.tolist() == [bound for pair in pairs if not pair[2] for bound in pair.span()]


def test_spaces_in_prose():
    def plain(text):
        text = re.sub(r"[ \t]+\n", "\n", text.strip())
        text = re.sub(r"\n[ \t]+(?=\d*中)", "\n", re.sub(r"\n{3,}", "\n\n", text))
        return re.sub(r"(?<=\S)\t* [ \t]*", " ", text)

    texts = random_texts("a1中   \t\n\n")
    assert tidy_spaces(draft_of(texts)).to_pylist() == [plain(text) for text in texts]


def test_spaces_in_code():
    texts = random_texts("a1中   \t\n\n")
    draft = draft_of(texts)
    tidied = tidy_spaces(Draft(draft.text, np.array([0, len(draft.text)])))
    assert tidied.to_pylist() == [re.sub(r"[ \t]+\n", "\n", text).rstrip().lstrip("\n") for text in texts]


def test_code_moves_with_edits():
    draft = Draft(b"\0ab `cd` ef `gh`\0", np.array([4, 8, 12, 16]))
    edited = draft.edited([(9, 11, b""), (1, 3, b"longer"), (5, 7, b"X")])
    assert [edited.text[start:stop] for start, stop in edited.code.reshape(-1, 2)] == [b"`X`", b"`gh`"]
