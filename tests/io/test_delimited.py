"""CSV and TSV, as programs write them and as spreadsheets save them."""

import csv
import io
import json
import random

import pytest

from tests.support.inputs import write_members
from tests.support.records import cut, outcomes, peak_and_outcomes, read
from tests.support.texts import EN1, EN2, ZH1, prose


def written(rows, **dialect):
    file = io.StringIO()
    csv.writer(file, **dialect).writerows(rows)
    return file.getvalue()


@pytest.mark.parametrize("seed", range(40))
def test_whatever_csv_writes_is_read_back(tmp_path, seed):
    rng = random.Random(seed)
    names = ["text", "a", "b;c"][: 1 + seed % 3]
    rng.shuffle(names)
    rows = [["".join(rng.choices('x中 ,;\t|"\n', k=rng.randrange(12))) + "." for _ in names] for _ in range(200)]
    dialect = {"delimiter": rng.choice(",;\t|"), "quoting": rng.choice([csv.QUOTE_ALL, csv.QUOTE_MINIMAL])}
    if dialect["delimiter"] == "\t":  # lines that each have the header's width are read as rows
        tabs = [[line.count("\t") for line in "\t".join(row).split("\n")] for row in rows]
        rows = [row for row, found in zip(rows, tabs, strict=True) if len(found) == 1 or {*found} != {len(names) - 1}]
    content = written([names, *rows], lineterminator=rng.choice(["\n", "\r\n"]), **dialect)
    records = read(write_members(tmp_path / "a.csv", [content.encode(rng.choice(["utf-8", "utf-8-sig", "utf-16"]))]))
    found = [{"text": record.text} | json.loads(record.fields or "{}") for record in records]
    assert found == [dict(zip(names, row, strict=True)) for row in rows]


@pytest.mark.parametrize(
    "content",
    [
        "ID,Text\n1,a\n2,b",
        'id, text\n1, a\n2, "b"\n',
        "sep=;\r\nid;text\r\n1;a\r\n2;b\r\n",
        "Reviews,,\n\nid,text,\n1,a,\n,,\n\n2,b,\n",
        'id,text,note\r1,a,"x\ny\nz"\r2,b,\r',
        "id,text\r\r\n1,a\r\r\n2,b\r\r\n",
        "id,text\n1,a\nid,text\n2,b\n",
        ",id,text,x,x\n0,1,a\n1,2,b,y,z\n",
    ],
)
def test_spreadsheet_habits(tmp_path, content):
    records = read(write_members(tmp_path / "A.CSV", [content.encode()]))
    assert [(record.id, record.text) for record in records] == [("1", "a"), ("2", "b")]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ('id\ttext\n1\t"Hi," he said\n2\t"open\n3\tc\n4\t5" disk\n', ['"Hi," he said', '"open', "c", '5" disk']),
        ('id,text\n1,"open\n2,b\n3,"c\nd"\n', ["unreadable", "b", "c\nd"]),
        ("id,text\n1,one, two\n2,b\n", ["unreadable", "b"]),
        ('id,text\n1,a\n2,"cut', ["a", "unreadable"]),
        ("id,text\n1\n2,b\n", ["no_text", "b"]),
        ("text\none, two\n", ["one, two"]),
        ("id,text\n", []),
    ],
)
def test_a_bad_row_costs_only_itself(tmp_path, content, expected):
    assert outcomes(write_members(tmp_path / "a.csv", [content.encode()])) == expected


def test_a_table_without_text_names_its_columns(tmp_path):
    path = write_members(tmp_path / "a.csv", [b"kind;review\ntext;good, very\n"])
    assert "it has kind, review; set ingest.text_field" in read(path)[0].detail
    assert outcomes(path, text_field="review") == ["good, very"]


@pytest.mark.parametrize("piece", ["x" * 100, 'x "y", ' * 14 + "\n"], ids=["one line", "many lines"])
def test_a_huge_field_is_dropped_without_being_held(tmp_path, piece):
    content = written([["id", "text"], [1, EN1], [2, piece * 300_000], [3, EN2]])
    peak, found = peak_and_outcomes(write_members(tmp_path / "a.csv", [content.encode()]), max_record_mb=1)
    assert found == [EN1, "too_large", EN2]
    assert peak < 15e6


def test_a_long_field_within_the_limit_is_whole(tmp_path):
    content = written([["text"], [ZH1 * 2000]])
    assert outcomes(write_members(tmp_path / "a.csv", [content.encode("gbk")])) == [ZH1 * 2000]


def test_damaged_file_cut_csv(tmp_path):
    texts = [prose("en", seed).replace("\n", " ") for seed in range(300)]
    path = write_members(tmp_path / "a.csv.gz", [written([["id", "text"], *enumerate(texts)]).encode()])
    *sound, last = outcomes(cut(path, path.stat().st_size // 2))
    assert (sound, last) == (texts[: len(sound)], "damaged_file")
    assert len(sound) > 100


def test_quotes_that_pair_up_by_chance_merge_no_rows_of_tsv(tmp_path):
    content = 'id\ttext\n1\t"Hello there\n2\tsecond row\n3\tHe is 6 feet 2"\n4\tok\n5\t"two\nlines"\n'
    records = read(write_members(tmp_path / "a.tsv", [content.encode()]))
    assert [record.text for record in records] == ['"Hello there', "second row", 'He is 6 feet 2"', "ok", "two\nlines"]
