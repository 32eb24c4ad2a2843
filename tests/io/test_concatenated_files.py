"""What `cat` has joined is read whole, or what is left of it is counted with its place and cause."""

import gzip
import io
import json
import tarfile
import zipfile

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from backports import zstd

from mindsieve.config.ingest import IngestSettings
from mindsieve.io import compression, concatenated
from mindsieve.io.readers.dispatch import read_in_bulk
from mindsieve.io.readers.record import Records
from tests.support.direct import last_notes, rerun
from tests.support.inputs import conversion, response
from tests.support.outputs import documents
from tests.support.pdfs import column, pdf
from tests.support.records import outcomes, read

BOM = "\ufeff".encode()
FIRST, SECOND, THIRD = ([f"The {name} text, number {at}." for at in range(3)] for name in ("first", "other", "third"))


def parquet(texts, **options):
    pq.write_table(pa.table({"text": texts}), file := io.BytesIO(), row_group_size=2, **options)
    return file.getvalue()


def zipped(texts, comment=b""):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.comment = comment
        for at, text in enumerate(texts):
            archive.writestr(f"{at}.txt", text)
    return file.getvalue()


def tarred(texts):
    with tarfile.open(fileobj=(file := io.BytesIO()), mode="w") as archive:
        for at, text in enumerate(texts):
            (entry := tarfile.TarInfo(f"{at}.txt")).size = len(text)
            archive.addfile(entry, io.BytesIO(text.encode()))
    return file.getvalue()


def jsonl(texts):
    return "\n".join(json.dumps({"text": text}) for text in texts).encode()


def array(texts, **options):
    return json.dumps([{"text": text} for text in texts], **options).encode()


def feed(texts):
    items = "".join(f"<item><title>{text}</title></item>" for text in texts)
    return f'<?xml version="1.0"?>\n<rss><channel>{items}</channel></rss>\n'.encode()


def table(texts, header="id,text", row='{at},"{text}"'):
    return "".join([f"{header}\n", *(row.format(at=at, text=text) + "\n" for at, text in enumerate(texts))]).encode()


FORMATS = {
    "a.parquet": parquet,
    "indexed.parquet": lambda texts: parquet(texts, write_page_index=True, compression="none"),
    "a.parquet.gz": lambda texts: gzip.compress(parquet(texts)),
    "a.zip": zipped,
    "commented.zip": lambda texts: zipped(texts, b"Packed on Monday"),
    "a.tar": tarred,
    "a.tgz": lambda texts: gzip.compress(tarred(texts)),
    "a.jsonl": lambda texts: jsonl(texts) + b"\n",
    "unended.jsonl": jsonl,
    "marked.jsonl": lambda texts: BOM + jsonl(texts),
    "unended.jsonl.zst": lambda texts: zstd.compress(jsonl(texts)),
    "a.json": array,
    "indented.json": lambda texts: BOM + array(texts, indent=2),
    "a.csv": table,
    "marked.csv": lambda texts: BOM + table(texts, '"id","text"'),
    "a.xml": feed,
    "marked.xml": lambda texts: BOM + feed(texts),
    "a.wet": lambda texts: b"".join(conversion("http://example.org/", text) for text in texts),
}


def written(path, *pieces):
    path.write_bytes(b"".join(pieces))
    return path


@pytest.mark.parametrize("name", FORMATS)
def test_joined_files_are_read_whole(tmp_path, name):
    path = written(tmp_path / name, *map(FORMATS[name], (FIRST, SECOND, SECOND, THIRD)))
    assert outcomes(path) == FIRST + SECOND + SECOND + THIRD


@pytest.mark.parametrize("name", ["a.parquet", "indexed.parquet", "a.zip", "commented.zip"])
@pytest.mark.parametrize("block", [7, 1 << 16])
def test_bytes_around_files_that_are_read_from_their_end_are_counted(tmp_path, monkeypatch, name, block):
    monkeypatch.setattr(concatenated, "_BLOCK", block)
    first, second, third = map(FORMATS[name], (FIRST, SECOND, THIRD))
    records = read(written(tmp_path / name, b"junk", first, second[:-40], third, b"\n\0\0", first, b"more junk"))
    lost = "damaged_file"
    assert [each.reason or each.text for each in records] == [lost, *FIRST, lost, *THIRD, *FIRST, lost]
    assert records[0].detail.startswith("bytes 1 to 4: not a whole")
    assert records[4].detail.startswith(f"bytes {len(first) + 5:,} to {len(first + second) - 36:,}:")


@pytest.mark.parametrize("name", ["a.tar", "a.tgz", "a.jsonl", "a.json", "a.csv", "a.xml", "a.wet"])
def test_bytes_after_a_stream_are_counted(tmp_path, name):
    *sound, last = read(written(tmp_path / name, FORMATS[name](FIRST), b"junk"))
    assert [each.text for each in sound] == FIRST
    assert last.reason and any(map(str.isdigit, last.detail))


def test_a_file_inside_another_is_not_taken_for_a_joined_one(tmp_path):
    texts = ["PAR1", "The gene PAR1PAR1\x15\x00\x15 and PK\5\6", "PAR1"]
    data = pa.table({"blob": [parquet(SECOND)] * 3, "text": texts})
    pq.write_table(data, path := tmp_path / "a.parquet", compression="none", write_page_index=True)
    assert outcomes(path) == texts
    with zipfile.ZipFile(path := tmp_path / "a.zip", "w") as archive:
        archive.writestr("inner.zip", zipped(FIRST))
    assert outcomes(path) == FIRST


def test_a_run_reads_joined_parquet_files_and_says_what_is_left(tmp_path):
    path = written(tmp_path / "a.parquet", parquet(FIRST), parquet([]), parquet(SECOND), parquet(THIRD)[:50])
    rerun(tmp_path / "out", inputs=[path], recipe="bare")
    assert [each["text"] or each["reason"] for each in documents(tmp_path / "out")][:6] == FIRST + SECOND
    assert f"{path} is damaged: bytes " in last_notes(tmp_path / "out")


@pytest.mark.parametrize(
    "second",
    [
        table(SECOND, "text,id", '"{text}",{at}'),
        table(SECOND, "text,num", '"{text}",d{at}'),
        table(SECOND, "num,text", '{at},"{text}"'),
        table(SECOND, "kind;text", "news;{text}"),
        table(SECOND, "kind,year,text", 'news,then,"{text}"'),
        table(SECOND, "text,num", '"{text}",{at}').decode().encode("utf-16"),
        table(SECOND, "URL;Text;year", "u;{text};{at}"),
        BOM + table(SECOND, "text", "{text}"),
    ],
)
def test_a_joined_table_is_read_under_its_own_header(tmp_path, second):
    third = table(THIRD).decode().encode("utf-16") if b"\0" in second else table(THIRD)
    assert outcomes(written(tmp_path / "a.csv", table(FIRST), second, third)) == FIRST + SECOND + THIRD


def test_looking_below_a_header_loses_nothing_of_long_rows(tmp_path):
    texts = [f"{text}\n{'More of it. ' * 9000}End." for text in SECOND]
    path = written(tmp_path / "a.csv", table(FIRST), table(texts, "text,num", '"{text}",{at}'))
    assert outcomes(path) == FIRST + texts


@pytest.mark.parametrize("count", [1, 9000])
@pytest.mark.parametrize("encodings", ["utf-8 utf-16", "utf-16 utf-8", "utf-8 utf-16-be utf-8", "gbk utf-32"])
def test_lines_joined_from_narrow_and_wide_encodings_are_read_whole(tmp_path, encodings, count):
    texts = [
        f"上午的潮水很高，港口办公室发布了第 {at} 号通告，请各位船主注意安全。{'Tide. ' * 9}" for at in range(count)
    ]
    lines = "".join(json.dumps({"text": text}, ensure_ascii=False) + "\n" for text in texts)
    pieces = [("\ufeff" * name.endswith("be") + lines).encode(name) for name in encodings.split()]
    assert outcomes(written(tmp_path / "a.jsonl", *pieces)) == texts * len(pieces)


def test_a_row_that_only_mentions_a_columns_name_is_a_row(tmp_path):
    path = written(tmp_path / "a.csv", b'word,text\ntext,words\nfont,text\n1,"a;id;text;b"\n2,url,text\nlast,one\n')
    assert outcomes(path) == ["words", "text", "a;id;text;b", "unreadable", "one"]


def test_a_glossary_may_have_the_word_text(tmp_path):
    path = written(tmp_path / "a.csv", "word,text\ntest,测试\ntext,文本\ntextbook,课本\ntextile,纺织品\n".encode())
    assert outcomes(path) == ["测试", "文本", "课本", "纺织品"]


def test_an_array_among_lines_is_read(tmp_path):
    path = written(tmp_path / "a.json", array(FIRST), b"\n", jsonl(SECOND), array(THIRD))
    assert outcomes(path) == FIRST + SECOND + THIRD


def test_joined_lines_have_the_same_positions_when_read_in_bulk(tmp_path):
    texts = [f"Text number {at}, {'of some length ' * 20}" for at in range(6000)]
    path = written(tmp_path / "a.jsonl", *(jsonl(texts[at : at + 1500]) for at in range(0, 6000, 1500)))
    found = []
    with path.open("rb") as file:
        for each in read_in_bulk(path, file, IngestSettings()):
            rows = each.table.to_pylist() if isinstance(each, Records) else [each._asdict()]
            found += [(row["position"], row["text"]) for row in rows]
    assert found == list(enumerate(texts, 1)) == [(each.position, each.text) for each in read(path)]


def test_joined_pdf_files_are_a_document_each(tmp_path):
    first, second = (pdf([column(texts)]) for texts in (FIRST, SECOND))
    assert outcomes(written(tmp_path / "a.pdf", first, second, second)) == [first, second, second]
    assert outcomes(written(tmp_path / "a.pdf", first[:300], second)) == [first[:300], second]
    records = read(written(tmp_path / "a.pdf", b"junk", first, b"junk", second, b"junk"))
    stray = "unreadable"
    assert [each.reason or each.pdf for each in records] == [stray, first.rstrip(), stray, second.rstrip(), stray]
    assert records[0].detail == "bytes 1 to 4: not a whole PDF file"
    attached = first.replace(b"xref", b"9 0 obj <<>> stream\n%b\nendstream endobj\nxref" % second, 1)
    assert outcomes(written(tmp_path / "a.pdf", attached)) == [attached]


def test_a_body_of_several_gzip_members_is_read_whole(tmp_path):
    body = gzip.compress(b"The start") + gzip.compress(b" and the end.")
    record = response("http://example.org/", body, "text/plain", headers={"Content-Encoding": "gzip"})
    assert outcomes(written(tmp_path / "a.warc", record)) == ["The start and the end."]


def test_joined_subtitles_keep_no_times(tmp_path):
    cues = (f"1\n00:00:01,000 --> 00:00:02,000\n{text}\n".encode() for text in FIRST)
    assert outcomes(written(tmp_path / "a.srt", *cues)) == ["\n".join(FIRST)]


def test_a_missing_codec_is_no_damage(tmp_path, monkeypatch):
    def without_codec(*_, **__):
        raise pa.ArrowNotImplementedError("Support for codec 'snappy' not built")

    monkeypatch.setattr(pq.ParquetFile, "iter_batches", without_codec)
    with pytest.raises(pa.ArrowNotImplementedError):
        read(written(tmp_path / "a.parquet", parquet(FIRST)))


def test_a_lack_of_memory_for_a_long_window_is_no_damage(tmp_path, monkeypatch):
    class Starved:
        def decompress(self, *_):
            raise zstd.ZstdError("Unable to decompress Zstandard data: Allocation error : not enough memory")

    path = written(tmp_path / "a.jsonl.zst", zstd.compress(jsonl(FIRST)))
    monkeypatch.setattr(compression.zstd, "ZstdDecompressor", lambda **_: Starved())
    with pytest.raises(zstd.ZstdError):
        read(path)


@pytest.mark.parametrize(("method", "outcome"), [(93, FIRST[0]), (9, "unreadable")])
def test_a_zip_member_is_not_damaged_for_its_method(tmp_path, method, outcome):
    with zipfile.ZipFile(path := tmp_path / "a.zip", "w") as archive:
        archive.writestr("a.txt", zstd.compress(FIRST[0].encode()))
        archive.infolist()[0].compress_type = method
    assert outcomes(path) == [outcome]
