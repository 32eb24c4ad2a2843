"""`ingest` reads JSON Lines and WARC in bulk. It must find what the reader of single records finds."""

import io
import random
import zipfile

import pyarrow as pa
import pytest

from benchmarks.readers import count_sound
from mindsieve.config.ingest import IngestSettings
from mindsieve.io.hashing import DigestingFile, digest_of
from mindsieve.io.readers import jsonl
from mindsieve.io.readers.dispatch import read_in_bulk, read_records
from mindsieve.io.readers.record import Records, tabulate
from tests.support.inputs import write_jsonl

KEYS = ["text", "id", "url", "source", "domain", "html", "Text", "tex", "meta", "", "\\u0069d"]
PIECES = [
    *"ab ,:{}[]<é中😀\u3000",
    "<html>",
    *[r"\n", r"\"", r"\\", r"\/", r"\b", r"\u0000", r"\u00E9", r"\u4e2d", r"\ud83d\ude00"],
]
FAULTS = [*'"\\\t\0,}] \n', r"\ud83d", r"\ude00", r"\u12", r"\x", "", "", ""]
OTHERS = [
    "null",
    "nul",
    "true",
    "0",
    "-0",
    "7",
    "-12",
    "012",
    "1.0",
    "1e3",
    "NaN",
    "[]",
    "{}",
    '[1,"]",{"a":null}]',
    "123456789012345678901234",
]


def random_line(rng):
    def string():
        return '"' + "".join(rng.choices(PIECES, k=rng.randrange(8))) + '"'

    def space():
        return rng.choice(["", "", " ", "\t\r"])

    members = [(key, rng.choice([string(), rng.choice(OTHERS)])) for key in rng.choices(KEYS, k=rng.randrange(4))]
    members.insert(rng.randrange(4), ("text", string()))
    line = "{" + ",".join(f'{space()}"{key}"{space()}:{space()}{value}{space()}' for key, value in members) + "}"
    at = rng.randrange(5 * len(line))
    return space() + (line if at > len(line) else line[:at] + rng.choice(FAULTS) + line[at + 1 :]) + space()


def in_bulk(path, settings):
    """The pieces that were read, and the file's digest."""
    with io.BufferedReader(raw := DigestingFile(path)) as file:
        return list(read_in_bulk(path, file, settings)), raw.digest()


def as_table(pieces):
    table = pa.concat_tables(piece.table if isinstance(piece, Records) else tabulate([piece]) for piece in pieces)
    table.validate(full=True)
    return table


@pytest.mark.parametrize(
    "settings", [{}, {"max_record_mb": 60e-6}, {"text_field": "id", "id_field": "text"}, {"domain_field": "source"}]
)
def test_any_lines_are_read_alike(tmp_path, monkeypatch, settings):
    """The files are tiny, because one odd line takes its whole block away from Arrow."""
    monkeypatch.setattr(jsonl, "_LEAST_BULK", 0)
    rng, path, settings = random.Random(5), tmp_path / "a.jsonl", IngestSettings(**settings)
    lines = [random_line(rng) for _ in range(3_000)]
    lines += ['{"text":\n"a"}\n{"text":"b"}{"text":"c"}', '{"text":"a"}{"text":"b"}\n', "{}", '{"id":null,"id":"a"}']
    tables = 0
    for line in lines:
        path.write_text(f'{{"text":"first"}}\n{line}\n{{"text":"last"}}\n')
        pieces, _ = in_bulk(path, settings)
        tables += isinstance(pieces[0], Records)
        assert as_table(pieces).equals(tabulate(list(read_records(path, settings)))), line
    assert tables > 100 or settings.domain_field == "source"


def test_records_joined_on_a_line_move_the_positions_in_later_tables(tmp_path):
    (path := tmp_path / "a.jsonl").write_text('{"text":"a"}{"text":"b"}\n' + f'{{"text":"{"c" * 500}"}}\r\n' * 5000)
    pieces, digest = in_bulk(path, IngestSettings())
    assert isinstance(pieces[-1], Records)
    assert as_table(pieces)["position"].to_pylist() == list(range(1, 5003))
    assert digest == digest_of(path)


def test_pages_of_a_crawl_are_read_alike(tmp_path):
    page = "<html><p>港务处 café</p></html>"
    bodies = [page.encode(name) for name in ("utf-8", "utf-8-sig", "gbk", "utf-16", "utf-16-le")]
    bodies += [b"", b"%PDF-1.4", b"\1\2" * 50, b"<html>" + b"\1\2" * 50]
    head = b"WARC/1.0\r\nWARC-Type: resource\r\nContent-Type: text/html\r\nContent-Length: %d\r\n\r\n%b\r\n\r\n"
    (path := tmp_path / "a.warc").write_bytes(b"".join(head % (len(body), body) for body in bodies))
    pieces, _ = in_bulk(path, IngestSettings())
    assert pieces[0].utf8_page == page.encode()
    assert tabulate(pieces).equals(tabulate(list(read_records(path, IngestSettings()))))


def test_the_benchmarks_count_what_is_read_in_bulk_and_one_by_one(tmp_path):
    for count in (3, 3000):
        path = write_jsonl(tmp_path / f"{count}.jsonl", [{"text": "a few words"}] * count + [{"text": None}])
        assert count_sound(path, IngestSettings()) == count


def test_a_file_that_is_read_out_of_order_has_the_same_digest(tmp_path):
    with zipfile.ZipFile(path := tmp_path / "a.zip", "w") as archive:
        for name in ("a.txt", "b.png", "c.txt"):
            archive.writestr(name, random.Random(name).randbytes(100_000).hex())
    assert in_bulk(path, IngestSettings())[1] == digest_of(path)
