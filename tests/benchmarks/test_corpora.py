import random

import pytest

from benchmarks import corpora
from tests.support.inputs import random_words, write_jsonl


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    chance = random.Random(0)
    words, hanzi = ["the"] * 200 + random_words(chance, 800), [chr(0x4E00 + at) for at in range(1500)]

    def english(count):
        return " ".join(" ".join(chance.choices(words, k=12)) + ", of the two." for _ in range(count))

    def chinese(count):
        return "".join("".join(chance.choices(hanzi, k=60)) + "。" for _ in range(count))

    texts = [make(count) for make in (english, chinese) for count in [3] * 20 + [50] * 4]
    return write_jsonl(tmp_path_factory.mktemp("corpus") / "a.jsonl", [*texts, texts[0]]).parent


def derived(corpus, folder, shape):
    corpora.derive(corpora.read(corpus), folder / shape, shape)
    return corpora.read(folder / shape)["text"].to_pylist()


def test_tenfold_has_ten_different_parts_with_the_same_lengths_and_copies(corpus, tmp_path):
    original, texts = corpora.read(corpus)["text"].to_pylist(), derived(corpus, tmp_path, "tenfold")
    assert texts[: len(original)] == original
    assert [len(text.encode()) for text in texts] == [len(text.encode()) for text in original] * 10
    assert len(set(texts)) == 10 * len(set(original))


def test_each_shape_is_what_its_name_says(corpus, tmp_path):
    texts = {shape: derived(corpus, tmp_path, shape) for shape in corpora.SHAPES if shape != "tenfold"}
    assert [text.isascii() for text in texts["chinese"]] == [False] * 24
    assert [text.isascii() for text in texts["english"]] == [True] * 25
    assert len(set(texts["short"])) == len(texts["short"]) > 4000
    assert all(50 <= len(text) <= 200 for text in texts["short"])
    assert len(texts["books"]) == 4
    assert len(list((tmp_path / "tiny-files").iterdir())) == len(texts["tiny-files"]) == 41
    assert (len(list((tmp_path / "huge-file").iterdir())), len(texts["huge-file"])) == (1, 49)
    assert 100 < len(set(texts["duplicates"])) < 400 < len(texts["duplicates"])
