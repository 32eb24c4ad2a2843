"""Every record of every format becomes one Record: its text, or a true reason."""

import datetime
import decimal
import errno
import gzip
import io
import json
import random
import subprocess
import sys
import zlib
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from mindsieve.io.readers.dispatch import is_readable
from mindsieve.io.readers.named_fields import TOO_DEEP
from mindsieve.io.readers.record import DAMAGED_FILE
from tests.support.inputs import (
    PNG,
    ROOT,
    conversion,
    page,
    request,
    resource,
    response,
    shared_data,
    warc_record,
    warcinfo,
    write_jsonl,
    write_members,
    write_warc,
)
from tests.support.records import cut, outcomes, peak_and_outcomes, read
from tests.support.texts import EN1, EN2, EN3, FR1, JA1, ZH1, prose

URL = "https://example.com/a"
MANY = [prose("en", seed) for seed in range(1000)]
EXAMPLES = ROOT / "examples"


def write_parquet(path, columns, **options):
    pq.write_table(pa.table(columns), path, **options)
    return path


def compressed(data, codec):
    return pa.compress(data, codec, asbytes=True)


def chunked(data):
    pieces = [data[start : start + 100] for start in range(0, len(data), 100)]
    return b"".join(b"%x\r\n%s\r\n" % (len(piece), piece) for piece in [*pieces, b""])


# Any format


@pytest.mark.parametrize("name", ["a.jsonl", "A.JSONL.GZ", "a.ndjson.zst", "a.json.gz", "a.warc.wet.gz", "a.Parquet"])
def test_known_names_are_readable(name):
    assert is_readable(Path(name))


@pytest.mark.parametrize("name", ["a.warc.wat.gz", "a.gz", "a.docx", "a.jsonl.tmp", "jsonl", "_SUCCESS"])
def test_other_names_are_not(name):
    assert not is_readable(Path(name))
    with pytest.raises(ValueError, match=name):
        read(Path(name))


def test_checking_a_name_loads_no_reader():
    code = "import sys, mindsieve.io.readers.dispatch\n"
    code += "print({'fastwarc', 'resiliparse', 'pyarrow.parquet'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@pytest.mark.parametrize("name", ["a.jsonl", "a.jsonl.gz", "a.jsonl.zst", "a.parquet", "a.warc", "a.warc.gz"])
def test_a_missing_file_raises_and_an_empty_one_has_no_records(tmp_path, name):
    with pytest.raises(FileNotFoundError):
        read(tmp_path / name)
    (tmp_path / name).touch()
    assert read(tmp_path / name) == []


@pytest.mark.parametrize("name", ["a.jsonl", "a.jsonl.gz", "a.jsonl.zst", "a.parquet", "a.warc", "a.warc.gz"])
def test_a_failing_disk_raises(tmp_path, monkeypatch, name):
    path = tmp_path / name
    if "parquet" in name:
        write_parquet(path, {"text": MANY}, row_group_size=100)
    else:
        write_warc(path, [conversion(URL, text) for text in MANY]) if "warc" in name else write_jsonl(path, MANY)
    bad_byte = path.stat().st_size // 2

    class BadSector(io.FileIO):
        def readinto(self, buffer):
            if self.tell() <= bad_byte < self.tell() + len(buffer):
                raise OSError(errno.EIO, "Input/output error")
            return super().readinto(buffer)

    monkeypatch.setattr(Path, "open", lambda self, mode: io.BufferedReader(BadSector(self)))
    with pytest.raises(OSError, match="Input/output error"):
        read(path)


@pytest.mark.parametrize("name", ["a.jsonl", "a.jsonl.gz", "a.jsonl.zst", "a.warc", "a.warc.gz"])
def test_a_huge_record_is_dropped_without_being_held(tmp_path, name):
    texts = [EN1, "x" * 30_000_000, EN2]
    path = tmp_path / name
    write_warc(path, [conversion(URL, text) for text in texts]) if "warc" in name else write_jsonl(path, texts)
    peak, found = peak_and_outcomes(path, max_record_mb=1)
    assert found == [EN1, "too_large", EN2]
    assert peak < 10e6


# JSONL


@pytest.mark.parametrize("name", ["a.jsonl", "a.jsonl.gz", "a.jsonl.zst", "a.jsonl.bz2", "a.jsonl.xz"])
def test_jsonl_of_several_members(tmp_path, name):
    data = write_jsonl(tmp_path / "plain.jsonl", [ZH1, *MANY]).read_bytes()
    assert outcomes(write_members(tmp_path / name, [data[:100], b"", data[100:]])) == [ZH1, *MANY]


@pytest.mark.parametrize(("written", "named"), [("a.jsonl", "b.jsonl.gz"), ("a.jsonl.zst", "b.jsonl")])
def test_content_decides_the_compression(tmp_path, written, named):
    assert outcomes(write_jsonl(tmp_path / written, [EN1]).rename(tmp_path / named)) == [EN1]


def test_damaged_file_with_broken_lines(tmp_path):
    records = read(write_jsonl(tmp_path / "a.jsonl", [EN1, b'{"text": "cut off', EN2, b'{"text":"a\xff\xfeb"}', EN3]))
    assert [record.reason or record.text for record in records] == [EN1, "unreadable", EN2, "aÿþb", EN3]
    assert [record.position for record in records] == [1, 2, 3, 4, 5]
    assert records[1].detail.startswith("line 2: not JSON")


@pytest.mark.parametrize("share", [0.01, 0.5, 0.9999])
def test_damaged_file_cut_gzip(tmp_path, share):
    path = write_jsonl(tmp_path / "a.jsonl.gz", MANY)
    cut(path, int(path.stat().st_size * share))
    sound = zlib.decompressobj(31).decompress(path.read_bytes()).count(b"\n")
    assert outcomes(path) == [*MANY[:sound], DAMAGED_FILE]
    assert read(path)[-1].detail.startswith(f"line {sound + 1}: ")


def test_damaged_file_cut_zstd(tmp_path):
    path = write_jsonl(tmp_path / "a.jsonl.zst", MANY)
    cut(path, path.stat().st_size // 2)
    *texts, last = outcomes(path)
    assert last == DAMAGED_FILE
    assert texts == MANY[: len(texts)]
    assert len(texts) > 400  # a cut block, of up to 128 KB, cannot be decoded


@pytest.mark.parametrize("suffix", ["gz", "zst", "bz2", "xz"])
@pytest.mark.parametrize("count", [1, 700])
@pytest.mark.parametrize("damage", ["cut", "junk"])
def test_damaged_file_keeps_all_of_a_sound_member(tmp_path, suffix, count, damage):
    path = write_jsonl(tmp_path / f"a.jsonl.{suffix}", MANY[:count])
    data = path.read_bytes()
    path.write_bytes(data + (data[:14] if damage == "cut" else b"not compressed at all"))
    assert outcomes(path) == [*MANY[:count], DAMAGED_FILE]


def test_damaged_file_corrupt_in_mid_stream(tmp_path):
    packer = zlib.compressobj(wbits=31)
    start = packer.compress(write_jsonl(tmp_path / "a.jsonl", MANY[:300]).read_bytes())
    (tmp_path / "a.jsonl.gz").write_bytes(start + packer.flush(zlib.Z_FULL_FLUSH) + b"\xff" * 5000)
    assert outcomes(tmp_path / "a.jsonl.gz") == [*MANY[:300], DAMAGED_FILE]


def test_damaged_file_cut_plain(tmp_path):
    assert outcomes(cut(write_jsonl(tmp_path / "a.jsonl", [EN1, EN2]), -20)) == [EN1, DAMAGED_FILE]


def test_late_field(tmp_path):
    rows = [{"text": "early", "licence": None}] * 3000 + [{"text": "late", "licence": "cc0", "year": 2021}]
    records = read(write_jsonl(tmp_path / "a.jsonl", rows))
    assert [json.loads(record.fields) | {"text": record.text} for record in records] == rows


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-16-le", "utf-32"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r", "\n\n \t\n"])
def test_jsonl_as_editors_save_it(tmp_path, encoding, newline):
    texts = [ZH1, "a\u2028b \U0001f600", *MANY[:50]]
    lines = newline.join(json.dumps({"text": text}, ensure_ascii=False) for text in texts)
    assert outcomes(write_members(tmp_path / "a.jsonl", [lines.encode(encoding)])) == texts


def test_blank_lines_count_towards_the_position_and_joined_files_keep_their_marks(tmp_path):
    records = read(write_jsonl(tmp_path / "a.jsonl", [b"", EN1, b"\r", b'\xef\xbb\xbf{"text": "b"}']))
    assert [(record.position, record.text) for record in records] == [(2, EN1), (4, "b")]


def test_a_file_that_is_not_json_is_one_drop(tmp_path):
    for content, cause in [("\n".join(MANY).encode(), "not JSON Lines"), (PNG * 100, "binary data")]:
        (record,) = read(write_members(tmp_path / "a.json", [content]))
        assert record.reason == DAMAGED_FILE
        assert cause in record.detail


@pytest.mark.parametrize("seed", range(20))
def test_json_arrays_and_indented_objects_in_any_layout(tmp_path, seed):
    rng = random.Random(seed)

    def value(depth):
        items = [value(depth - 1) for _ in range(rng.randrange(3))] if depth else []
        word = "".join(rng.choices('a中 ,:"\\[]{}\n', k=rng.randrange(9)))
        return rng.choice([word, rng.random(), rng.getrandbits(90), None, True, items, {word: items}])

    rows = [{"text": f"{value(1)}", "z": value(4), "a": value(2)} for _ in range(rng.choice([1, 30, 20_000]))]
    style = {"indent": rng.choice([None, 0, 2, "\t"]), "ensure_ascii": rng.random() < 0.5}
    content = json.dumps(rows, **style) if seed % 3 else "".join(json.dumps(row, indent=1) for row in rows)
    records = read(write_members(tmp_path / "a.json", [content.encode(rng.choice(["utf-8", "utf-8-sig", "utf-16"]))]))
    assert [json.dumps({"text": record.text} | json.loads(record.fields)) for record in records] == [
        json.dumps(row) for row in rows
    ]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("[]", []),
        ('["a", "b"]', ["a", "b"]),
        ('[{"text": "a"}, 5, null, [1], {"text": "b"},]', ["a", *["unreadable"] * 3, "b"]),
        ('[{"text": "a"}]\n[{"text": "b"}]', ["a", "b"]),
        ('[{"text": "a\nb"}]', ["a\nb"]),
        ('[{"text": "a"}, {"text": "b', ["a", DAMAGED_FILE]),
        ('[{"text": "a"}', ["a", DAMAGED_FILE]),
        (json.dumps([{"text": "x" * 2000}, {"text": "b"}]), ["too_large", "b"]),
    ],
    ids=range(8),
)
def test_json_array_outcomes(tmp_path, content, expected):
    assert outcomes(write_members(tmp_path / "a.json", [content.encode()]), max_record_mb=0.001) == expected


def test_records_wrapped_in_an_object_get_a_way_out(tmp_path):
    (record,) = read(write_members(tmp_path / "a.json", [json.dumps({"data": [{"text": "a"}]}, indent=2).encode()]))
    assert "jq -c '.data[]'" in record.detail


@pytest.mark.parametrize("depth", [253, 254, 1100, 200_000])
def test_the_limit_on_nesting(tmp_path, depth):
    line = b'{"text": "a", "deep": ' + b"[" * depth + b"]" * depth + b"}"
    first, second = read(write_jsonl(tmp_path / "a.jsonl", [line, EN1]))
    assert (first.detail, second.text) == (None if depth < 254 else f"line 1: {TOO_DEEP}", EN1)


def test_other_fields_keep_their_values_and_order(tmp_path):
    others = b'{"z":-9223372036854775809,"m":{"b":[0.1,1.0,-0.0,5e-324],"a":"1"},"a":1E+400,"":true}'
    (record,) = read(write_jsonl(tmp_path / "a.jsonl", [b'{"text":"t",' + others[1:]]))
    assert record.fields == others


def test_field_names_in_another_case(tmp_path):
    first, second = read(write_jsonl(tmp_path / "a.jsonl", [{"TEXT": "a", "Url": URL}, {"Text": "x", "text": "b"}]))
    assert (first.text, first.url, second.text, second.fields) == ("a", URL, "b", b'{"Text":"x"}')


@pytest.mark.parametrize("line", [b'["a"]', b"null", b'"words"', b"{", b"[" * 5000, b'{"text":"a"}{"text":"b', b"\0"])
def test_a_bad_line_costs_only_itself(tmp_path, line):
    assert outcomes(write_jsonl(tmp_path / "a.jsonl", [EN1, line, EN2])) == [EN1, "unreadable", EN2]
    assert outcomes(write_jsonl(tmp_path / "a.jsonl", [line, EN1])) == ["unreadable", EN1]


def test_what_pythons_json_writes_is_read(tmp_path):
    rows = [
        {"text": "half \ud83d pair \U0001f600", "score": float("nan"), "url": float("nan"), "top": float("inf")},
        {"text": "b", "hashes": [2**100, 7]},
    ]
    first, second = read(write_jsonl(tmp_path / "a.jsonl", [json.dumps(row).encode() for row in rows]))
    assert (first.text, first.url) == ("half \ufffd pair \U0001f600", None)
    assert json.loads(first.fields) == {"score": None, "top": None}
    assert json.loads(second.fields) == {"hashes": [2**100, 7]}


@pytest.mark.parametrize(
    ("value", "label"),
    [("a", "a"), (0, "0"), (7.0, "7"), (1.5, "1.5"), (2**64 - 1, str(2**64 - 1)), (2**80 + 1, str(2**80 + 1))],
)
def test_labels_become_strings(tmp_path, value, label):
    (record,) = read(write_jsonl(tmp_path / "a.jsonl", [{"text": "t", "id": value, "source": value}]))
    assert (record.id, record.source, record.fields) == (label, label, None)


def test_odd_labels_are_carried_as_other_fields(tmp_path):
    row = {"text": "t", "id": "", "url": None, "source": {"name": "wiki"}, "domain": ["news"]}
    (record,) = read(write_jsonl(tmp_path / "a.jsonl", [row]))
    assert (record.id, record.url, record.source, record.domain) == (None,) * 4
    assert json.loads(record.fields) == {"source": {"name": "wiki"}, "domain": ["news"]}


def test_a_record_without_text_names_its_fields(tmp_path):
    path = write_jsonl(tmp_path / "a.jsonl", [{"key": "k", "content": EN1}, {"id": 2, "text": None}, {"text": 5}, ""])
    assert outcomes(path) == ["no_text", "no_text", "no_text", ""]
    assert "key, content" in read(path)[0].detail
    assert read(path)[1].id == "2"
    first = read(path, text_field="content", id_field="key")[0]
    assert (first.text, first.id) == (EN1, "k")


def test_whole_html_documents_are_pages(tmp_path):
    pages = [page(EN1), "\n <HTML lang=en>x", '<?xml version="1.0"?>\n<!-- saved -->\n<html>x']
    texts = ["<p>a fragment</p>", "Start with <html> and go on.", "<htmlish>", {"text": "t", "html": "<p>h</p>"}]
    records = read(write_jsonl(tmp_path / "a.jsonl", [*pages, {"html": "<p>h</p>"}, *texts]))
    assert [record.page for record in records] == [*pages, "<p>h</p>", None, None, None, None]


# Parquet


@pytest.mark.parametrize(
    "kind",
    [pa.string(), pa.large_string(), pa.string_view(), pa.binary(), pa.dictionary(pa.int32(), pa.string())],
    ids=str,
)
def test_parquet_text_types(tmp_path, kind):
    texts = pa.array([EN1, None, "", ZH1, *MANY]).cast(kind)
    path = write_parquet(tmp_path / "a.parquet", {"text": texts}, row_group_size=300)
    assert outcomes(path) == [EN1, "no_text", "", ZH1, *MANY]
    assert [record.position for record in read(path)] == list(range(1, 1005))


def test_parquet_fields_become_json(tmp_path):
    columns = {
        "text": ["t"],
        "id": pa.array([2**64 - 1], pa.uint64()),
        "url": [URL.encode()],
        "seen": pa.array([1_700_000_000_000_000_001], pa.timestamp("ns")),
        "day": [datetime.date(2024, 5, 1)],
        "never": pa.array([2**31 - 1], pa.date32()),
        "price": [decimal.Decimal("1.10")],
        "digest": [b"\xff\x00"],
        "meta": [{"tags": ["a"], "score": float("nan")}],
    }
    (record,) = read(write_parquet(tmp_path / "a.parquet", columns))
    assert (record.text, record.id, record.url) == ("t", str(2**64 - 1), URL)
    assert json.loads(record.fields) == {
        "seen": "2023-11-14T22:13:20.000000001",
        "day": "2024-05-01",
        "never": None,
        "price": 1.1,
        "digest": "ff00",
        "meta": {"tags": ["a"], "score": None},
    }


def test_parquet_bad_rows_cost_only_themselves(tmp_path):
    texts = pa.array([b"a", PNG, b"x" * 2000, "café crème".encode("latin-1")]).view(pa.string())
    path = write_parquet(tmp_path / "a.parquet", {"text": texts})
    assert outcomes(path, max_record_mb=0.001) == ["a", "not_text", "too_large", "café crème"]


@pytest.mark.parametrize("layout", [{}, {"store_schema": False}], ids=str)
def test_a_huge_parquet_value_is_neither_copied_nor_multiplied(tmp_path, layout):
    values = pa.DictionaryArray.from_arrays([0, *[1] * 20, 2], [EN1, "x" * 30_000_000, EN2])
    path = write_parquet(tmp_path / "a.parquet", {"text": values}, dictionary_pagesize_limit=1 << 30, **layout)
    code = (
        "import sys, pathlib, pyarrow, tests.support.records as r;"
        "r.read(pathlib.Path(sys.argv[1]), max_record_mb=1); print(pyarrow.default_memory_pool().max_memory())"
    )
    assert int(subprocess.check_output([sys.executable, "-c", code, path], cwd=EXAMPLES.parent)) < 400e6
    assert outcomes(path, max_record_mb=1) == [EN1, *["too_large"] * 20, EN2]


def test_parquet_of_raw_pages(tmp_path):
    (record,) = read(write_parquet(tmp_path / "a.parquet", {"html": [page(ZH1).encode("gbk")]}))
    assert record.page == page(ZH1)


def test_parquet_without_rows(tmp_path):
    assert read(write_parquet(tmp_path / "a.parquet", {"text": pa.array([], pa.string())})) == []


def test_damaged_file_cut_parquet(tmp_path):
    assert outcomes(cut(write_parquet(tmp_path / "a.parquet", {"text": MANY}), -100)) == [DAMAGED_FILE]


def test_damaged_file_corrupt_row_group(tmp_path):
    path = write_parquet(tmp_path / "a.parquet", {"text": MANY}, row_group_size=100, use_dictionary=False)
    start = pq.read_metadata(path).row_group(3).column(0).data_page_offset
    data = path.read_bytes()
    path.write_bytes(data[:start] + b"\xff" * 200 + data[start + 200 :])
    assert outcomes(path) == [*MANY[:300], *MANY[400:], DAMAGED_FILE]
    assert read(path)[-1].detail.startswith("row 301: ")
    assert read(path)[-1].detail.endswith("100 of 1000 rows are lost")


# WARC


@pytest.mark.parametrize("name", ["a.warc", "a.warc.gz", "a.warc.zst"])
def test_warc_kinds(tmp_path, name):
    entries = [
        warcinfo(),
        request(f"{URL}1"),
        response(f"{URL}1", page(EN1)),
        resource(f"<{URL}2>", page(EN2)),
        conversion(f"{URL}3", EN3),
        response(f"{URL}4", PNG, "image/png"),
        warc_record("metadata", URL, "via: x", "application/warc-fields"),
        warc_record("revisit", URL, "HTTP/1.1 200 OK\r\n\r\n", "application/http; msgtype=response"),
    ]
    records = read(write_warc(tmp_path / name, entries))
    assert [(record.position, record.url, record.page, record.text, record.reason) for record in records] == [
        (3, f"{URL}1", page(EN1), None, None),
        (4, f"{URL}2", page(EN2), None, None),
        (5, f"{URL}3", None, EN3, None),
        (6, f"{URL}4", None, None, "not_text"),
    ]
    assert f"WARC-Record-ID: <{records[0].id}>".encode() in entries[2]


@pytest.mark.parametrize(
    ("entry", "outcome"),
    [
        (response(URL, page(EN1), status=404), "http_error"),
        (response(URL, "", status=301), "http_error"),
        (response(URL, "p {}", "text/css"), "not_text"),
        (response(URL, PNG), "not_text"),
        (response(URL, PNG, None), "not_text"),
        (response(URL, b"%PDF-1.4\n"), b"%PDF-1.4\n"),
        (response(URL, b"%PDF-1.4\n", "application/octet-stream"), b"%PDF-1.4\n"),
        (resource(URL, b"\n%PDF-1.4\n", "application/pdf"), b"\n%PDF-1.4\n"),
        (response(URL, PNG * 1000, "video/mp4"), "not_text"),
        (response(URL, "x" * 20_000), "too_large"),
        (response(URL, gzip.compress(bytes(5_000_000)), headers={"Content-Encoding": "gzip"}), "too_large"),
        (response(URL, compressed(bytes(5_000_000), "brotli"), headers={"Content-Encoding": "br"}), "too_large"),
        (response(URL, b"\x1f\x8b" + b"\xff" * 50, headers={"Content-Encoding": "gzip"}), "unreadable"),
        (warc_record("response", URL, "no status line", "application/http"), "unreadable"),
        (response(URL, "<html>a", None), "<html>a"),
        (response(URL, "<p>a", "Text/HTML;charset=no-such"), "<p>a"),
        (warc_record("response", URL, b"HTTP/1.0 200\nX: \xe9\nodd\n\n<html>a", "application/http"), "<html>a"),
        (conversion(URL, ""), ""),
    ],
    ids=lambda value: value if isinstance(value, str) else "record",
)
def test_warc_record_outcomes(tmp_path, entry, outcome):
    path = write_warc(tmp_path / "a.warc", [entry, conversion(URL, EN2)])
    assert outcomes(path, max_record_mb=0.01) == [outcome, EN2]


@pytest.mark.parametrize(
    ("headers", "encode"),
    [
        ({"Transfer-Encoding": "chunked"}, chunked),
        ({"Transfer-Encoding": "chunked"}, lambda data: chunked(data)[:-5]),
        ({"content-encoding": "GZIP"}, gzip.compress),
        ({"Content-Encoding": "gzip"}, lambda data: gzip.compress(data)[:-8]),
        ({"Content-Encoding": "gzip", "Transfer-Encoding": "chunked"}, lambda data: chunked(gzip.compress(data))),
        ({"Content-Encoding": "deflate"}, zlib.compress),
        ({"Content-Encoding": "deflate"}, lambda data: zlib.compress(data, wbits=-15)),
        ({"Content-Encoding": "br"}, lambda data: compressed(data, "brotli")),
        ({"Content-Encoding": "zstd"}, lambda data: compressed(data, "zstd")),
        ({"X-Crawler-Content-Encoding": "gzip", "X-Crawler-Transfer-Encoding": "chunked"}, bytes),
        ({"Content-Encoding": "br", "Transfer-Encoding": "chunked"}, bytes),
        ({"Content-Encoding": "utf-8"}, bytes),
    ],
)
def test_http_bodies_are_decoded(tmp_path, headers, encode):
    entry = response(URL, encode(page(ZH1).encode()), headers=headers)
    assert outcomes(write_warc(tmp_path / "a.warc", [entry])) == [page(ZH1)]


@pytest.mark.parametrize("name", ["a.warc", "a.warc.gz", "a.warc.zst"])
def test_damaged_file_warc_cut_anywhere(tmp_path, name):
    sound = [conversion(URL, EN1), conversion(URL, EN2)]
    start = write_warc(tmp_path / name, sound).stat().st_size
    for last in (response(URL, page(EN3)), request(URL)):
        data = write_warc(tmp_path / name, [*sound, last]).read_bytes()
        for size in range(start + 1, len(data) - 16, 7):
            (tmp_path / name).write_bytes(data[:size])
            assert outcomes(tmp_path / name) == [EN1, EN2, DAMAGED_FILE], size


def test_damaged_file_that_is_not_warc(tmp_path):
    assert outcomes(write_warc(tmp_path / "a.warc", [conversion(URL, EN1), b"junk\r\n" * 50])) == [EN1, DAMAGED_FILE]
    assert outcomes(write_jsonl(tmp_path / "b.warc", MANY)) == [DAMAGED_FILE]


@pytest.mark.parametrize(
    ("html", "encoding", "content_type"),
    [
        (f'<meta charset="gbk">{ZH1}', "utf-8", "text/html; charset=iso-8859-1"),
        (page(ZH1), "gbk", "text/html; charset=utf-8"),
        ("<p>\U00020000€</p>", "gb18030", 'text/html; charset="GB2312"'),
        (page(JA1), "shift_jis", "text/html"),
        (page(FR1), "latin-1", "text/html"),
        (page(ZH1), "utf-16", "text/html"),
    ],
    ids=["utf-8 labelled otherwise", "gbk labelled utf-8", "gb18030", "shift-jis", "latin-1", "utf-16"],
)
def test_page_encodings(tmp_path, html, encoding, content_type):
    assert outcomes(write_warc(tmp_path / "a.warc", [response(URL, html.encode(encoding), content_type)])) == [html]


@pytest.mark.parametrize("encoding", ["utf-8", "gbk"])
def test_a_page_cut_inside_a_character_loses_only_that(tmp_path, encoding):
    path = write_warc(tmp_path / "a.warc", [response(URL, ZH1.encode(encoding)[:-1])])
    assert outcomes(path) == [ZH1[:-1] + "\ufffd"]


def test_real_crawlers_files():
    folder = shared_data("formats/warc")
    for name, pages in {"cc-2020-34.warc.gz": 15, "cc-2024-22-whirlwind.warc.gz": 1, "wget.warc.gz": 15}.items():
        records = [record for record in read(folder / name) if record.reason != "not_text"]
        assert len(records) == pages
        assert all(record.url.startswith("http") and record.reason in (None, "http_error") for record in records)
    (record,) = read(folder / "cc-2024-22-whirlwind.warc.wet.gz")
    assert "Escopete" in record.text


def test_real_gbk_pages():
    records = read(shared_data("crawl/netease.warc.gz"))
    assert len(records) == 74
    assert all("网易" in record.page and "\ufffd" not in record.page for record in records)


def test_the_examples_are_read():
    assert [record.reason for record in read(EXAMPLES / "crawl/sample.warc") if not record.page] == ["not_text"]
    assert [record.reason for record in read(EXAMPLES / "corpus/sample.jsonl") if not record.text] == ["unreadable"]
