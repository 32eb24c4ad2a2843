"""Passages repeated across documents."""

import random
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pytest

from mindsieve.layers.dedup.passages.layer import without
from mindsieve.layers.dedup.passages.sentence_windows import NOBODY, Windows
from mindsieve.workspace import sorted_keys
from tests.support.direct import run_directly
from tests.support.inputs import named, random_words, write_jsonl
from tests.support.outputs import documents, kept, on, sequences, texts
from tests.support.texts import prose

PASSAGES = on("passages")


def pieces(*texts):
    windows = Windows(pa.array(texts, pa.large_string()), 10)
    return [windows.data[start:stop].tobytes().decode() for start, stop in pairwise(windows.bounds)]


def line(language, seed, sentences=8):
    return prose(language, seed, sentences).replace("\n", " " * (language == "en"))


def after(tmp_path, *crawl_drops, settings=None):
    paths = [write_jsonl(tmp_path / f"{number}.jsonl", records) for number, records in enumerate(crawl_drops)]
    run_directly(paths, tmp_path / "out", PASSAGES | (settings or {}))
    return {each["id"]: each["reason"] or each["text"] for each in documents(tmp_path / "out")}


@pytest.mark.parametrize(
    "expected",
    [
        ["It cost 3.5 at example.org, he said. ", '"Why?" ', "(Nobody knew.) ", "The end"],
        ["他说：“好。”", "《书》里有3.5元，不多！", "对.", "行"],
        ["# Title\n\n", "- One line that\nwraps.\r\n", "  - Two\n\n", "last.\n\n", "***\nMore"],
    ],
)
def test_pieces_are_sentences(expected):
    assert pieces("".join(expected)) == expected


def test_only_what_is_too_long_for_a_sentence_is_parted_further():
    assert pieces("好行，" * 100) == ["好行，" * 100]
    assert pieces("好行，" * 200) == ["好行，"] * 200
    assert pieces("ox " * 200, "", "好" * 200) == ["ox "] * 200 + ["好"] * 200


@pytest.mark.parametrize("seed", range(5))
def test_windows_equal_plain_python(seed):
    chance = random.Random(seed)
    pages = [[chance.choices(["ox", "hen"], k=chance.randint(1, 12)) for _ in range(size)] for size in range(12)]
    windows = Windows(pa.array([" ".join(" ".join(s) + "." for s in page) for page in pages], pa.large_string()), 10)
    sentences = [(number, sentence) for number, page in enumerate(pages) for sentence in page]

    def words(start, stop):
        return tuple(word for _, sentence in sentences[start:stop] for word in sentence)

    expected = [
        (start, stop)
        for start in range(len(sentences))
        for stop in range(start + 1, len(sentences) + 1)
        if sentences[start][0] == sentences[stop - 1][0]
        and len(words(start, stop)) >= 10 > min(len(words(start + 1, stop)), len(words(start, stop - 1)))
    ]
    found = list(zip(windows.starts.tolist(), windows.stops.tolist(), strict=True))
    assert sorted(found) == expected
    runs = [words(*window) for window in found]
    assert len(set(runs)) == len(set(windows.keys)) == len(set(zip(runs, windows.keys, strict=True)))
    values = np.random.default_rng(seed).permutation(len(found))
    covering = [
        [values[at] for at, each in enumerate(found) if piece in range(*each)] for piece in range(len(sentences))
    ]
    assert windows.lowest(values).tolist() == [min(each, default=NOBODY) for each in covering]


def test_any_text_is_parted_between_characters_and_loses_nothing():
    chance = random.Random(0)
    alphabet = [*"aZ7好ﷺก。，.!”(`", "e\u0301", "```", *" \n\r\t\u3000\u200b\0"]
    texts = ["".join(chance.choices(alphabet, k=chance.randrange(40))) for _ in range(2000)]
    assert "".join(pieces(*texts)) == "".join(texts)
    assert pieces() == pieces("") == []


def test_paragraphs_stay_apart():
    assert without(b"A. B.\n\nC.", [(3, 7)]) == without(b"A.\n\nB. C.", [(4, 7)]) == b"A.\n\nC."
    assert without(b"A. B. C. D.", [(0, 3), (3, 6), (9, 11)]) == b"C."


@pytest.mark.parametrize("language, space", [("en", " "), ("zh", ""), ("en", "\n\n"), ("zh", "\n")])
def test_a_passage_stays_only_in_the_first_document(tmp_path, monkeypatch, language, space):
    monkeypatch.setattr(sorted_keys, "KEYS_A_PARTITION", 40)
    shared, short = line(language, 0) + {"en": " So.", "zh": "完。"}[language], line(language, 1, 1)
    own = [line(language, seed) for seed in range(2, 9)]
    first = {"a": [own[0], shared, short], "b": [own[1], shared, own[2]], "c": [short, own[3], own[3]]}
    second = {"d": [shared.upper(), own[4]], "e": [own[5], shared], "f": [shared, "Hi."], "g": [own[4], own[6]]}
    crawl_drops = [named(**{name: space.join(parts) for name, parts in each.items()}) for each in (first, second)]
    expected = first | {"b": own[1:3], "d": [own[4]], "e": [own[5]], "f": ["passages.empty"], "g": [own[6]]}
    found = after(tmp_path, *crawl_drops, settings={"ingest.shard_mb": 0.001})
    assert found == {name: space.join(parts) for name, parts in expected.items()}


def test_the_document_in_which_a_passage_stays_is_not_dropped_as_empty(tmp_path):
    one, two, own = (line("en", seed) for seed in range(3))
    records = named(a=one, b=f"{one} {two}", c=f"{two} {own}")
    assert after(tmp_path, records, settings={"passages.min_left": 500}) == {"a": one, "b": two, "c": own}


def test_text_without_any_punctuation(tmp_path):
    chance = random.Random(0)
    a, b, c, shared = (" ".join(random_words(chance, 50)) for _ in range(4))
    found = after(tmp_path, named(a=f"{a} {shared}", b=f"{b} {shared} {c}", c=f"{shared[9:]} {a[9:]}"))
    assert found == {"a": f"{a} {shared}", "b": f"{b} {c}", "c": f"{shared[9:]} {a[9:]}"}


def test_code_and_exempt_documents_stay_whole(tmp_path):
    code, shared = "```\n" + "".join(f"Total{n} = add(left, right, {n});\n" for n in range(30)) + "```", line("en", 0)
    records = named(a=f"{shared}\n\n{code}", b=f"{line('en', 1)}\n\n{shared}\n\n{code}")
    records.append({"id": "law", "domain": "law", "text": shared})
    found = after(tmp_path, records, settings={"passages.overrides": [{"domain": "law", "enabled": False}]})
    assert found == {"a": records[0]["text"], "b": f"{line('en', 1)}\n\n{code}", "law": shared}


def test_the_flow_exports_the_shorter_text_and_why_tells_what_went(curate, cli, tmp_path):
    shared, out = line("en", 0), tmp_path / "out"
    own = [line("en", seed) for seed in (1, 2)]
    records = named(junk=f"{shared} {'#$%& ' * 4000}", a=f"{own[0]} {shared}", b=f"{shared} {own[1]}", c=shared)
    settings = on("rules", "passages", "export") | {"export.formats": ["megatron"], "rules.max_chars": 10_000}
    stats = curate(write_jsonl(tmp_path / "in.jsonl", records), out, "bare", settings)
    assert stats["dropped"]["passages.empty"] == 1
    assert kept(out, "text") == [records[1]["text"], own[1]]
    assert sorted(texts(out, [token for ids in sequences(out) for token in ids])) == sorted(kept(out, "text"))
    for name in "bc":
        assert f"removed {len(shared)} characters that stay in a: {shared[:50]}" in cli("why", out, name).stdout
