"""The trainer of BPE merges against the textbook's, on seeded random words."""

import random
from collections import Counter
from itertools import pairwise

import pytest

from mindsieve.formats.merges import learn_merges


def plain_merges(words, alphabet, longest):
    tokens, merges = [bytes([byte]) for byte in alphabet], []
    spelled = [([alphabet.index(byte) for byte in word], count) for word, count in words.items()]
    while pairs := sum((Counter(list(pairwise(symbols)) * count) for symbols, count in spelled), Counter()):
        if not (short := [pair for pair in pairs if len(tokens[pair[0]] + tokens[pair[1]]) <= longest]):
            break
        left, right = min(short, key=lambda pair: (-pairs[pair], pair))
        for symbols, _ in spelled:
            for at in range(len(symbols)):
                if symbols[at : at + 2] == [left, right]:
                    symbols[at : at + 2] = [len(tokens)]
        merges.append((tokens[left], tokens[right]))
        tokens.append(tokens[left] + tokens[right])
    return merges


@pytest.mark.parametrize("longest", [3, 100])
@pytest.mark.parametrize("seed", range(20))
def test_merges_are_the_textbooks(seed, longest):
    rng = random.Random(seed)
    alphabet = rng.sample(range(256), 256)
    words = {bytes(rng.choices(b"aaab\xff", k=rng.randint(1, 14))): rng.randint(1, 4) for _ in range(2 * seed)}
    expected = plain_merges(words, alphabet, longest)
    assert learn_merges(words, 1000, alphabet, longest) == expected
    assert learn_merges(words, 5, alphabet, longest) == expected[:5]
