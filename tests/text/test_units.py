import random
import unicodedata

import numpy as np
import pyarrow as pa
import pytest

from mindsieve.text.characters import KIND_MASK, KIND_SHIFT, Kind, character_table, fold
from mindsieve.text.units import AFTER_NEWLINE, AFTER_PUNCTUATION, AFTER_SPACE, AFTER_STOP, split_units, unit_hashes

# Characters of every kind and UTF-8 length, with some that fold to several.
ALPHABET = {
    Kind.SPACE: " \t\u3000\xa0",
    Kind.NEWLINE: "\n\r\u2028",
    Kind.STOP: ".?。！…",
    Kind.PUNCTUATION: ",-，《“",
    Kind.SYMBOL: "+$□😀",
    Kind.BROKEN: "\x00\ufffd\ue000",
    Kind.DIGIT: "07７²½",
    Kind.MARK: "\u0301\u200b\ufe0f",
    Kind.LATIN: "abABＡßﬁ",
    Kind.ACCENTED_LATIN: "éÉøệ",
    Kind.COMMON_HAN: "的国國",
    Kind.RARE_HAN: "堃𠀀",
    Kind.KANA: "のガｶ",
    Kind.HANGUL: "한글",
    Kind.OTHER_LETTER: "жЖλ",
}
KIND = {character: kind for kind, characters in ALPHABET.items() for character in characters}


def split(texts):
    return split_units(pa.array(texts, pa.large_string()))


def plain_units(text):
    """[folded unit, kind, gap] for each unit."""
    units, gap, last = [], 0, None
    for written in text:
        for part in written if KIND[written] == Kind.HANGUL else fold(written):
            category = unicodedata.category(part)
            if part in "\u200b\ufe0f":
                continue
            if category[0] == "M":
                if last:
                    units[-1][0] += part
            elif category[0] in "LN":
                this = "alone" if KIND[written] in (Kind.COMMON_HAN, Kind.RARE_HAN, Kind.KANA) else "word"
                if this == last == "word":
                    units[-1][0] += part
                else:
                    units.append([part, KIND[written], gap])
                gap, last = 0, this
            else:
                gap, last = gap | 1 << KIND[written] & 0x3F, None
    return units


@pytest.mark.parametrize("seed", range(5))
def test_units_equal_plain_python(seed):
    chance = random.Random(seed)
    texts = ["".join(chance.choices(list(KIND), k=chance.randrange(40))) for _ in range(300)]
    units, expected = split(texts), [plain_units(text) for text in texts]
    words, kinds, gaps = zip(*(unit for document in expected for unit in document), strict=True)

    assert units.counts.tolist() == [len(document) for document in expected]
    assert units.kinds.tolist() == list(kinds)
    assert units.gaps.tolist() == list(gaps)
    hashes = units.hashes.tolist()
    assert len(set(zip(words, hashes, strict=True))) == len(set(words)) == len(set(hashes))
    assert units.characters.tolist() == [[sum(KIND[c] == kind for c in text) for kind in Kind] for text in texts]


def test_a_slice_splits_like_a_whole_array():
    texts = ["one two", "", "三四 five", "six"]
    part = split_units(pa.array(texts, pa.large_string()).slice(1, 2))
    assert all(np.array_equal(a, b) for a, b in zip(part, split(texts[1:3]), strict=True))


def test_case_width_and_composition_do_not_change_a_hash():
    assert unit_hashes(["ＣＡＦÉ Straße ﬁne ｶﾞ"]).tolist() == unit_hashes(["cafe\u0301 STRASSE fine ガ"]).tolist()
    assert unit_hashes(["café"]) != unit_hashes(["cafe"])


def test_gaps_say_what_stands_before_a_unit():
    gaps = split(["one, two.\n三四"]).gaps.tolist()
    assert gaps == [0, AFTER_PUNCTUATION | AFTER_SPACE, AFTER_STOP | AFTER_NEWLINE, 0]


def test_no_character_makes_more_units_than_there_is_room_for():
    characters = [chr(code) for code in range(0x20000) if not 0xD800 <= code < 0xE000]
    units = split(characters)
    assert (units.counts <= [2 * len(character.encode()) for character in characters]).all()
    kinds = character_table()[[ord(character) for character in characters]] >> KIND_SHIFT & KIND_MASK
    assert np.array_equal(units.characters, np.eye(len(Kind))[kinds])


@pytest.mark.parametrize("texts", [[], [""], ["", "…", ""]])
def test_texts_without_units(texts):
    units = split(texts)
    assert len(units.hashes) == 0
    assert units.offsets.tolist() == [0] * (len(texts) + 1)
