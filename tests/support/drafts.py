"""Random texts, and drafts of them, for comparing kernels with plain Python."""

import random

from mindsieve.text.draft import Draft


def random_texts(alphabet, count=2000, longest=24):
    rng = random.Random(7)
    return ["".join(rng.choices(alphabet, k=rng.randrange(longest))) for _ in range(count)]


def draft_of(texts):
    return Draft("".join(f"\0{text}" for text in texts).encode() + b"\0")
