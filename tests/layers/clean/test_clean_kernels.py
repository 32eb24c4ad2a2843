"""Each kernel of the clean layer against a few lines of Python, on seeded random text."""

import random
import re

import numpy as np
import pyarrow as pa
import pytest

from mindsieve.layers.clean import characters
from mindsieve.layers.clean.changes import patches_between
from mindsieve.layers.clean.spaces import tidy_spaces
from mindsieve.text.byte_search import locate
from mindsieve.text.code import mark_code
from mindsieve.text.draft import Draft, apart
from mindsieve.text.draft_lines import Lines
from mindsieve.workspace.patches import patched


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


def test_no_character_that_changes_is_copied_unseen():
    changing = [chr(code) for code in np.flatnonzero(characters.replacements(True))]
    data = np.frombuffer("".join(changing).encode(), np.uint8)
    assert len(locate(data, characters._SIGNS)) == len(changing)


@pytest.mark.parametrize("size", [0, 1, 63, 4095, 4096, 4097, 4098, 20_000])
def test_signs(size):
    text = bytes(random.Random(size).choices(b"\0ab\xe3\x80\x85", k=size))
    found = re.finditer(rb"(?=\0\0|a|\xe3[\x80-\x84][a-b])", text + b"\0")
    assert locate(np.frombuffer(text, np.uint8), "00 00, 61, e3 80-84 61-62").tolist() == [at.start() for at in found]


def test_patches_give_the_new_text():
    rng = random.Random(3)
    old = [*random_texts("ab 中é", longest=200), "", "", "a", "same"]

    def edit(_):
        return "".join(rng.choices("ab 丰", k=rng.choice([0, 1, 9, 300])))

    new = [re.sub(rng.choice(["中é", "a b.*", "^.{,30}b", "x", ".+"]), edit, text) for text in old[:-4]]
    new += ["", "new", "", "same"]
    before, after = (pa.array(["sliced off", *texts], pa.large_string())[1:] for texts in (old, new))
    patches = patches_between(before, after)
    assert patched(before, patches).to_pylist() == new
    assert patched(before[5:], patches[5:]).to_pylist() == new[5:]
    assert patches.is_null().to_pylist() == [a == b for a, b in zip(old, new, strict=True)]
    with pytest.raises(ValueError, match="do not fit"):
        patched(after, patches)


def test_a_patch_holds_little_but_what_is_new():
    words = [f"word{number}" for number in range(500)]
    old, new = (" ".join(words[:100] + middle + words[400:]) for middle in (words[100:400], ["<MARK>"]))
    texts = pa.array([old, new], pa.large_string())
    shorter, _ = patches_between(texts, texts.take([1, 0])).to_pylist()
    assert sum(len(step["put"]) for step in shorter) < 16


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


def test_spaces_in_prose():
    def plain(text):
        text = re.sub(r"[ \t]+\n", "\n", text.strip())
        text = re.sub(r"\n[ \t]+(?=\d*中)", "\n", re.sub(r"\n{3,}", "\n\n", text))
        return re.sub(r"(?<=\S)\t* [ \t]*", " ", text)

    texts = random_texts("a1中   \t\n\n")
    assert tidy_spaces(draft_of(texts)).documents().to_pylist() == [plain(text) for text in texts]


def test_spaces_in_code():
    texts = random_texts("a1中   \t\n\n")
    draft = draft_of(texts)
    tidied = tidy_spaces(Draft(draft.text, np.array([0, len(draft.text)])))
    assert tidied.documents().to_pylist() == [re.sub(r"[ \t]+\n", "\n", text).rstrip().lstrip("\n") for text in texts]


def test_edits_in_any_order_and_number():
    rng = random.Random(2)
    text = bytes(rng.choices(b"abc", k=400_000))
    edits = [(at, at + rng.randrange(1, 5), b"X" * rng.randrange(3)) for at in rng.choices(range(399_000), k=100_000)]
    expected = bytearray(text)
    for start, stop, replacement in reversed(apart(edits)):
        expected[start:stop] = replacement
    assert Draft(text).edited(iter(edits)).text == expected


def test_code_moves_with_edits():
    draft = Draft(b"\0ab `cd` ef `gh`\0", np.array([4, 8, 12, 16]))
    edited = draft.edited([(9, 11, b""), (1, 3, b"longer"), (5, 7, b"X")])
    assert [edited.text[start:stop] for start, stop in edited.code.reshape(-1, 2)] == [b"`X`", b"`gh`"]
