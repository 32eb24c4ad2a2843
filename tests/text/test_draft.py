import random
import re

import numpy as np
import pytest

from mindsieve.text.byte_search import locate
from mindsieve.text.code import mark_code
from mindsieve.text.draft import Draft, without_overlaps
from mindsieve.text.draft_lines import Lines
from tests.support.drafts import draft_of, random_texts


@pytest.mark.parametrize("size", [0, 1, 63, 4095, 4096, 4097, 4098, 20_000])
def test_locate_equals_plain_python(size):
    text = bytes(random.Random(size).choices(b"\0ab\xe3\x80\x85", k=size))
    found = re.finditer(rb"(?=\0\0|a|\xe3[\x80-\x84][a-b])", text + b"\0")
    assert locate(np.frombuffer(text, np.uint8), "00 00, 61, e3 80-84 61-62").tolist() == [at.start() for at in found]


def test_lines():
    draft = draft_of(random_texts("ab中  \t\n"))
    expected = [
        (line.start(), *line.span(2), len(line[1].replace(b"\t", b"    ")))
        for line in re.finditer(rb"(?<=[\0\n])([ \t]*)([^\0\s](?:[^\0\n]*[^\0\s])?)", draft.text)
    ]
    lines = Lines(draft)
    assert list(zip(lines.start, lines.first, lines.stop, lines.indent, strict=True)) == expected
    bare = [draft.text[first:stop] for _, first, stop, _ in expected]
    literals = (b"ab", "中 a".encode(), b"b\tb")
    assert lines.start_with(*literals).tolist() == [line.startswith(literals) for line in bare]
    assert lines.end_with(*literals).tolist() == [line.endswith(literals) for line in bare]
    assert lines.document.tolist() == [draft.text.count(0, 0, first) - 1 for _, first, _, _ in expected]
    set_off = [bool(re.search(rb"(\0|\n[ \t]*\n)\Z", draft.text[max(at - 30, 0) : at])) for at, *_ in expected]
    assert lines.after_blank.tolist() == (set_off | lines.opens_document).tolist()


def test_searches():
    text = draft_of(random_texts("ab[{K_-'中，", count=300)).text
    literals = (b"[a", b"ab_", b"{{", b"a-K", b"\0[")
    expected = sorted(at for literal in literals for at in range(len(text)) if text.startswith(literal, at))
    for draft in (Draft(text), Draft(text, normalised=True)):  # the second has a kernel list its punctuation
        assert draft.find_any(literals, rare=b"[{_-").tolist() == expected
        assert draft.find_word(b"ab[a").tolist() == [at.start() for at in re.finditer(rb"(?=ab\[a)", text)]
        assert draft.find(b"\xef", after=b"ab").tolist() == [at.start() for at in re.finditer(rb"(?<=[ab])\xef", text)]


def test_inline_code():
    draft = draft_of(["x " + text for text in random_texts("a. _```")])
    pairs = re.finditer(rb"(?<![a`])(`++)[^\0]+?(?<!`)\1(?!`)(?=(_)?)", draft.text)
    assert mark_code(draft).code.tolist() == [bound for pair in pairs if not pair[2] for bound in pair.span()]


def test_edits_in_any_order_and_number():
    rng = random.Random(2)
    text = bytes(rng.choices(b"abc", k=400_000))
    edits = [(at, at + rng.randrange(1, 5), b"X" * rng.randrange(3)) for at in rng.choices(range(399_000), k=100_000)]
    expected = bytearray(text)
    for start, stop, replacement in reversed(without_overlaps(edits)):
        expected[start:stop] = replacement
    assert Draft(text).edited(iter(edits)).text == expected


def test_code_moves_with_edits():
    draft = Draft(b"\0ab `cd` ef `gh`\0", np.array([4, 8, 12, 16]))
    edited = draft.edited([(9, 11, b""), (1, 3, b"longer"), (5, 7, b"X")])
    assert [edited.text[start:stop] for start, stop in edited.code.reshape(-1, 2)] == [b"`X`", b"`gh`"]
