import random
import re

import pyarrow as pa
import pytest

from mindsieve.text.phrases import Phrases
from mindsieve.text.units import split_units


@pytest.mark.parametrize("seed", range(3))
def test_phrases_equal_a_regular_expression(seed):
    chance = random.Random(seed)

    def words(count):
        return "".join(chance.choice("abcd") + chance.choice("    ,") for _ in range(count))[:-1]

    phrases = list({words(chance.randint(1, 4)): None for _ in range(25)})
    texts = [words(chance.randrange(30)) for _ in range(100)]
    pattern = re.compile("|".join(sorted(phrases, key=len, reverse=True)))
    expected = [
        (row, match.start() // 2, phrases.index(match[0]))
        for row, text in enumerate(texts)
        for match in pattern.finditer(text)
    ]
    assert (
        list(zip(*Phrases.of(phrases).longest(split_units(pa.array(texts, pa.large_string()))), strict=True))
        == expected
    )
