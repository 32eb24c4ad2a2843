"""Each kernel of the clean layer against a few lines of Python, on seeded random text."""

import random
import re

import numpy as np
import pyarrow as pa
import pytest

from mindsieve.layers.clean.diff import patches_between
from mindsieve.layers.clean.whitespace import tidy_spaces
from mindsieve.text.draft import Draft
from mindsieve.workspace.patches import patched
from tests.support.drafts import draft_of, random_texts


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
