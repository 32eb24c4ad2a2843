"""Our MindRecord files against those of MindSpore's own writer, through MindSpore's own readers."""

import json
import sqlite3
from contextlib import closing

import numpy as np
import pyarrow as pa
import pytest
from mindspore.mindrecord import FileReader, FileWriter, MindPage

from mindsieve.formats.mindrecord import open_mindrecord
from mindsieve.formats.mindrecord_writer import Column, write_mindrecord

HEADER_BYTES, PAGE_BYTES = 1 << 21, 1 << 15
EDGES = [0, 1, -1, -100, 127, 128, -128, -129, 32767, 32768, -32768, -32769, 2**31 - 1, -(2**31)]
SCHEMA = {
    "mask": {"type": "int32", "shape": [-1]},
    "ids": {"type": "int32", "shape": [-1]},
    "score": {"type": "float32"},
    "lang": {"type": "string"},
}


def random_rows(seed, longest, languages):
    draw = np.random.default_rng(seed)
    return [
        {
            "ids": draw.choice(EDGES, length).astype(np.int32),
            "mask": draw.integers(0, 2, length + 1, np.int32),
            "score": float(draw.integers(-4, 4000) / 4),
            "lang": str(draw.choice(languages)),
        }
        for length in draw.integers(1, longest, 1500)
    ]


def write_ours(path, rows):
    def column(some, name):
        return Column(np.concatenate([row[name] for row in some]), np.cumsum([0] + [len(row[name]) for row in some]))

    batches = [{name: column(rows[at : at + 97], name) for name in ("mask", "ids")} for at in range(0, len(rows), 97)]
    fields = pa.table({name: [row[name] for row in rows] for name in ("score", "lang")})
    write_mindrecord(path, SCHEMA, PAGE_BYTES, batches, fields)
    return path


def write_theirs(path, rows):
    writer = FileWriter(str(path), shard_num=1)
    writer.set_header_size(HEADER_BYTES)
    writer.set_page_size(PAGE_BYTES)
    writer.add_schema(SCHEMA)
    writer.write_raw_data(list(rows))
    writer.commit()
    return path


def plain(rows):
    return [{name: np.asarray(value).tolist() for name, value in row.items()} for row in rows]


def read(paths):
    return plain(open_mindrecord(paths, shuffle=False).create_dict_iterator(1, output_numpy=True))


def header(path):
    content = path.read_bytes()
    return json.loads(content[8 : 8 + int.from_bytes(content[:8], "little")])


def index_columns(path):
    with closing(sqlite3.connect(f"{path}.db")) as index:
        return index.execute("PRAGMA table_info(INDEXES)").fetchall()


def test_token_pages_header_and_index_are_those_of_mindspores_writer(tmp_path):
    rows = random_rows(0, 300, ["zh", "en"])
    ours, theirs = write_ours(tmp_path / "a.mindrecord", rows), write_theirs(tmp_path / "b.mindrecord", rows)
    our_header, their_header = header(ours), header(theirs)
    for each in (our_header, their_header):  # it stores some floats narrower, so the raw pages differ
        each.update(shard_addresses=None, page=[page for page in each["page"] if page["page_type"] == "BLOB_DATA"])

    assert our_header == their_header
    pages = slice(HEADER_BYTES, HEADER_BYTES + PAGE_BYTES * len(our_header["page"]))
    assert ours.read_bytes()[pages] == theirs.read_bytes()[pages]
    assert index_columns(ours) == index_columns(theirs)
    assert read([ours, theirs]) == plain(rows + rows)  # as in a version whose older parts an earlier release wrote


def test_rows_that_grow_when_encoded_count_as_saving_nothing(tmp_path):
    rows = random_rows(3, 2, ["zh"])[:50]
    ours, theirs = write_ours(tmp_path / "a.mindrecord", rows), write_theirs(tmp_path / "b.mindrecord", rows)

    assert header(ours)["compression_size"] == header(theirs)["compression_size"] == 0


@pytest.mark.parametrize(("seed", "longest", "languages"), [(1, 2000, ["zh", "en"]), (2, 3, ["zh", "粤" * 40])])
def test_every_reader_gives_back_the_rows(tmp_path, seed, longest, languages):
    rows = random_rows(seed, longest, languages)
    path = write_ours(tmp_path / "a.mindrecord", rows)

    assert read([path]) == plain(rows)
    with closing(FileReader(str(path), num_consumer=1)) as reader:
        assert plain(reader.get_next()) == plain(rows)
    by_language = MindPage(str(path))
    by_language.category_field = "lang"
    chinese = [row["score"] for row in rows if row["lang"] == "zh"]
    assert [row["score"] for row in by_language.read_at_page_by_name("zh", 0, len(chinese))] == chinese
