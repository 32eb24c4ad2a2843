"""Evaluation sets as they ship, and what does and does not count as overlap."""

import gzip
import json
import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from mindsieve import WrongCall
from mindsieve.config.decontaminate import DecontaminateSettings
from mindsieve.documents import Documents
from mindsieve.io.evaluation_files import read_records
from mindsieve.layers.decontaminate import item_ngrams as ngrams
from mindsieve.layers.decontaminate.layer import Decontaminate
from tests.io.test_concatenated_files import FIRST, SECOND, parquet, written
from tests.support.inputs import named, write_jsonl
from tests.support.outputs import documents, manifest, on
from tests.support.texts import EN1, EN2, EN3, ZH1

LONG = "A ferry leaves the north pier at nine, and doesn't stop until it has carried 1,200 crates across the bay."
SHORT = "Which metal did the Harrow foundry cast first?"
CHINESE = "一艘渡轮上午九点从北码头出发，途中不停靠，共运送了1200箱货物，问它返回时还剩多少燃料？"
CHOICES = ["Copper from the hills", "An alloy of tin and lead from the coast", "Iron", "None of the above is correct"]
INSTRUCTION = "Read the following question with care and answer it with one of the letters that are given below."


def overlaps(path, texts, **settings):
    layer = Decontaminate(DecontaminateSettings(sets=[path], **settings))
    return layer.measure(Documents.of(texts))["overlaps"].to_pylist()


def dropped(tmp_path, records, texts, **settings):
    return [bool(name) for name in overlaps(write_jsonl(tmp_path / "set.jsonl", records), texts, **settings)]


def words(seed, count):
    draw = random.Random(seed)
    return ["".join(draw.choices("abcdefghij", k=draw.randint(3, 8))) for _ in range(count)]


@pytest.mark.parametrize(
    ("name", "content", "place"),
    [
        (
            "a.jsonl",
            [{"q": LONG}, {"id": 7, "question": {"stem": SHORT, "choices": [{"text": "Tin"}]}}],
            "line 2, id 7",
        ),
        ("a.json", [LONG, SHORT], "record 2"),
        ("a.json", {"data": [{"context": LONG, "qas": [{"question": SHORT}]}]}, "record 1, data[0].qas[0]"),
        ("a.json", {"31": {"QUESTION": LONG}, "32": {"QUESTION": SHORT}}, "record 1, 32"),
        ("a.json", {"examples": [{"input": SHORT, "target_scores": {"Tin": 1}}]}, "record 1, examples[0]"),
        ("a.parquet", [{"uid": "x", "stem": SHORT, "choices": {"text": CHOICES}}], "row 1, id x"),
        ("a.csv", f"{SHORT},{','.join(CHOICES)},B\n", "row 1"),
        ("a.csv", f'id,题目,A,B\n0,"{CHINESE}",一,二\n1,{SHORT},三,四\n'.encode("gbk"), "row 2, id 1"),
        ("a.csv", f"Well, who, then?;x;y;A\r{SHORT};x;y;B\r".encode("utf-16"), "row 2"),
        ("a.csv", f"sep=;\r\nid;title;question;;\r\n4;Iron, tin;{SHORT};;\r\n", "row 1, id 4"),
        ("a.jsonl", [{"source": LONG, "q": "Why?"}, {"source": SHORT, "target": "Welches Metall?"}], "line 2"),
        ("a.txt", f"who sang of the old mill at the pier\n{SHORT[:-1].lower()}\n", "line 2"),
        ("a.tsv", f'index\tbody\n0\t"{LONG}\n1\t{SHORT}\n', "row 2"),
        ("a.txt.gz", gzip.compress(f"{LONG}\n\n{SHORT[:12]}\n{SHORT[12:]}\n".encode(), mtime=0), "line 3"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 30 else "",
)
def test_the_file_and_item_are_named(tmp_path, name, content, place):
    path = tmp_path / name
    if name.endswith("parquet"):
        pq.write_table(pa.Table.from_pylist(content), path)
    elif name.endswith("jsonl"):
        write_jsonl(path, content)
    else:
        text = json.dumps(content, indent=1) if name.endswith("json") else content
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
    assert overlaps(path, [f"{EN1} {SHORT} {EN2}", f"{EN1} {CHOICES[1]}", ""]) == [f"{name}, {place}", None, None]


def test_case_width_punctuation_and_spacing_do_not_hide_an_item(tmp_path):
    wide = "".join(chr(ord(c) + 0xFEE0) if c.isalnum() else c for c in LONG)
    bare = LONG.replace("'", "").replace(",", "").replace("carried", "car-\nried")
    texts = [LONG.upper(), wide, bare, " ".join(CHINESE), ZH1 + CHINESE.replace("，", ",")[3:36] + ZH1]
    assert dropped(tmp_path, [{"question": LONG}, {"question": CHINESE}], texts) == [True] * 5
    assert dropped(tmp_path, [{"question": CHINESE}], [CHINESE[:20] + ZH1, CHINESE[:20], CHINESE[20:]]) == [False] * 3


@pytest.mark.parametrize("seed", range(5))
def test_exactly_the_texts_with_a_whole_ngram_are_dropped(tmp_path, seed):
    draw, items = random.Random(seed), [words(100 * seed + number, 40) for number in range(20)]
    spans = [(draw.choice(items), draw.randrange(24), draw.randint(9, 16)) for _ in range(200)]
    texts = [f"zz {' '.join(item[start : start + count])} zz" for item, start, count in spans]
    assert dropped(tmp_path, [" ".join(item) for item in items], texts) == [count >= 13 for *_, count in spans]


def test_short_items_match_whole_or_with_their_choices(tmp_path):
    records = [
        {"question": "Who built it?", "choices": CHOICES},
        {"question": "青石镇的图书馆搬进了哪里？", "answer": "旧粮仓"},
    ]
    records += [{"question": " ".join(map(str, range(1990, 2020)))}]
    lettered = "Who built it? " + " ".join(f"({letter}) {each}" for letter, each in zip("ABCD", CHOICES, strict=True))
    assert dropped(tmp_path, records, [lettered, "问：青石镇的图书馆搬进了哪里?"]) == [True, True]
    innocent = ["Who built it? Nobody knows.", *CHOICES, "青石镇的图书馆搬进了旧粮仓", records[2]["question"]]
    assert not any(dropped(tmp_path, records, innocent))


@pytest.mark.parametrize(
    "stock", ["Which of the following statements is NOT true?", "下列各句中，没有语病的一项是（ ）"]
)
def test_a_stock_question_counts_only_with_its_choices(tmp_path, stock):
    texts = [f"{stock} Bees sleep. Cows fly.", " ".join([stock, *CHOICES])]
    assert dropped(tmp_path, [{"question": stock, "choices": CHOICES}], texts) == [False, True]


@pytest.mark.parametrize("given", ["", "*", "**"])
def test_a_folder_or_pattern_leaves_out_what_is_no_set(tmp_path, given):
    write_jsonl(tmp_path / "quiz.jsonl", [{"question": SHORT}])
    (tmp_path / "figures").mkdir()
    for name in ("LICENSE.txt", "more.xlsx"):
        (tmp_path / name).write_text(LONG)
    assert [bool(name) for name in overlaps(tmp_path / given, [SHORT, LONG])] == [True, False]
    assert "more.xlsx" in Decontaminate(DecontaminateSettings(sets=[tmp_path / given])).summary()


@pytest.mark.parametrize("apart", [False, True])
def test_a_shared_instruction_drops_nothing(tmp_path, apart):
    questions = [SHORT, LONG, CHINESE]
    records = [
        {"instruction": INSTRUCTION, "input": each} if apart else {"prompt": f"{INSTRUCTION} {each}"}
        for each in questions
    ]
    texts = [f"{INSTRUCTION} Which metal is this?", *questions]
    assert dropped(tmp_path, records, texts) == [False, True, True, True]


def test_a_shared_passage_and_a_repeated_item_are_no_boilerplate(tmp_path):
    records = [{"context": EN1, "question": " ".join(words(seed, 8))} for seed in range(5)] + [{"question": SHORT}] * 4
    assert dropped(tmp_path, records, [EN1[:300], SHORT]) == [True, True]
    assert dropped(tmp_path, records, [EN1[:300], SHORT], skip_fields=["context"]) == [False, True]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.jsonl", None, "no local file"),
        ("a.jsonl", "", "holds no text"),
        ("a.jsonl", '{"question": "x"}\n{"question', "line 2 is not JSON"),
        ("a.jsonl", '{"question": "Yes?"}', "too short"),
        ("a.parquet", "text", "cannot be read"),
        ("a.xlsx", "text", "not named as"),
    ],
)
def test_an_unusable_set_is_refused(tmp_path, name, content, message):
    if content is not None:
        (tmp_path / name).write_text(content)
    with pytest.raises(WrongCall, match=message):
        overlaps(tmp_path / name, [])


def test_a_run_names_the_item_and_follows_the_files_content(curate, tmp_path):
    inputs = write_jsonl(
        tmp_path / "in.jsonl", named(leak=f"{EN1} {SHORT}", clean=EN1, later=f"{EN2} {LONG}", other=EN3)
    )
    out, questions = tmp_path / "out", write_jsonl(tmp_path / "quiz.jsonl", [{"id": "q1", "question": SHORT}])
    settings = on("near") | {"decontaminate.sets": [str(questions)]}
    curate(inputs, out, "bare", settings)
    assert [(each["id"], each["detail"]) for each in documents(out, kept=False)] == [
        ("leak", "quiz.jsonl, record 1, id q1")
    ]
    before = manifest(out)["models"]["decontaminate"]["quiz.jsonl"]

    write_jsonl(questions, [{"question": LONG}])
    curate([], out, "bare", settings)
    assert [each["id"] for each in documents(out, reason="decontaminate.overlap")] == ["later"]
    assert manifest(out)["models"]["decontaminate"]["quiz.jsonl"] != before


def test_the_size_of_a_batch_changes_no_match(tmp_path, monkeypatch):
    chance = random.Random(0)
    questions = [" ".join(words(seed, chance.randint(3, 40))) for seed in range(150)]
    records = [
        {"question": f"{INSTRUCTION * (chance.random() < 0.3)} {each}", "choices": CHOICES} for each in questions
    ]
    texts, found = [*questions, INSTRUCTION, *CHOICES], []
    for size in (1, 1000, 10**6):
        monkeypatch.setattr(ngrams, "BATCH_CHARACTERS", size)
        (tmp_path / str(size)).mkdir()
        found.append(overlaps(write_jsonl(tmp_path / str(size) / "set.jsonl", records), texts))
    assert found[0] == found[1] == found[2]
    assert all(name for name, text in zip(found[0], questions, strict=False) if text.count(" ") >= 6)
    assert not any(found[0][len(questions) :])


def test_an_item_counts_whatever_the_one_before_it_ends_with(tmp_path):
    question = "Harrow foundry castings 1901 1902 1903 1904"
    assert dropped(tmp_path, [f"{SHORT} Harrow", question], [question]) == [True]


def test_parquet_files_that_were_joined_are_read_whole_or_refused(tmp_path):
    path = written(tmp_path / "set.parquet", parquet(FIRST), parquet(SECOND))
    assert [row["text"] for _, row in read_records(path)] == FIRST + SECOND
    with pytest.raises(WrongCall, match="not a whole Parquet file"):
        list(read_records(written(path, parquet(FIRST)[:60], parquet(SECOND))))
