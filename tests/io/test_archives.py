"""Loose documents, feeds and subtitles, and archives of any format."""

import gzip
import io
import random
import tarfile
import zipfile

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from mindsieve.io.readers import dispatch
from tests.support.inputs import PNG, conversion, page, write_jsonl, write_members
from tests.support.records import cut, outcomes, peak_and_outcomes, read
from tests.support.texts import EN1, EN2, EN3, ZH1, prose

PDF = b"%PDF-1.4\n\0\xff"
FEED = """<?xml version="1.0" encoding="gb2312"?><rss><channel><title>Site</title>
<item><title>Q&A&nbsp;1</title><link>https://example.com/1?a&b</link><description>水渠 &lt; 河</description></item>
<item><title>Two</title><description><![CDATA[<p>a &amp; b</p>]]></description></item></channel></rss>"""


def parquet(texts):
    file = io.BytesIO()
    pq.write_table(pa.table({"text": texts}), file)
    return file.getvalue()


def packed(name, members, method=zipfile.ZIP_DEFLATED):
    file = io.BytesIO()
    if name.endswith(".zip"):
        with zipfile.ZipFile(file, "w", method) as archive:
            for member, data in members.items():
                archive.writestr(member, data)
    else:
        with tarfile.open(fileobj=file, mode="w:gz" if name.endswith(".tgz") else "w") as archive:
            for member, data in members.items():
                entry = tarfile.TarInfo(member)
                entry.size = len(data)
                archive.addfile(entry, io.BytesIO(data))
    return file.getvalue()


def write_archive(path, members, **options):
    return write_members(path, [packed(path.name, members, **options)])


FILES = {
    "d/a.TXT": (EN1.replace("\n", "\r\n").encode(), [EN1]),
    "d/中文.md": (ZH1.encode("gbk"), [ZH1]),
    "a.htm": (b"<p>a", ["<p>a"]),
    "a.py": (b"if x:\n    y()\n", ["if x:\n    y()\n"]),
    "a.pdf": (PDF, [PDF]),
    "login.pdf": (page(EN1).encode(), [page(EN1)]),
    "picture.txt": (PNG, ["not_text"]),
    "empty.txt": (b"", [""]),
    "a.jsonl.gz": (gzip.compress(b'{"text": "a", "id": "own"}\n{\n'), ["a", "unreadable"]),
    "a.csv": (b"text\nb\n", ["b"]),
    "a.parquet": (parquet([EN2]), [EN2]),
    "a.warc": (conversion("https://example.com/", EN3), [EN3]),
    "a.srt": (
        b"1\r\n00:00:01,000 --> 00:00:02,000\r\n<i>One</i>\r\n2\r\n\r\n2\r\n0:03,0 --> 0:04,0\r\nb",
        ["One\n2\nb"],
    ),
    "a.vtt": (b"WEBVTT\n\nNOTE x\n\n00:01.000 --> 00:02.000 align:start\n<v Ana>a &amp; b\n", ["a & b"]),
    "a.rss": (
        FEED.encode("gbk"),
        ["Q&A\xa01\n水渠 < 河", "<html><body><article><h1>Two</h1><p>a &amp; b</p></article></body></html>"],
    ),
    "a.atom": (b'<feed xmlns="urn:a"><entry><title>T</title><summary>s</summary></entry></feed>', ["T\ns"]),
    "cut.rss": (b"<rss><channel><item><title>T</title></item><ite", ["T", "damaged_file"]),
    "pom.xml": (b"<project/>", ["unknown_kind"]),
    "inner.zip": (packed("a.zip", {"b.tgz": packed("a.tgz", {"c.txt": b"deep"})}), ["deep"]),
}


@pytest.mark.parametrize("compression", ["", ".gz", ".xz"])
@pytest.mark.parametrize("name", FILES)
def test_loose_files(tmp_path, name, compression):
    data, expected = FILES[name]
    path = write_members(tmp_path / (name if name.endswith(".gz") else name + compression), [b""])
    path.write_bytes(data) if name.endswith(".gz") else write_members(path, [data])
    assert outcomes(path) == expected
    assert [record.is_code for record in read(path)] == [name.endswith(".py")] * len(expected)


@pytest.mark.parametrize("name", ["a.zip", "a.tar", "a.tgz", "a.tar.gz", "a.tar.bz2", "a.tar.xz", "a.tar.zst"])
def test_members_are_read_as_loose_files_are(tmp_path, name):
    others = {"logo.png": PNG, "__MACOSX/._a.txt": PNG}
    path = write_archive(tmp_path / name, {member: data for member, (data, _) in FILES.items()} | others)
    assert outcomes(path) == [*(each for _, expected in FILES.values() for each in expected), *["unknown_kind"] * 2]
    details = {record.id: record.detail for record in read(path)}
    assert {"own", f"{name}/d/中文.md:1", f"{name}/inner.zip/b.tgz/c.txt:1"} <= set(details)
    assert details[f"{name}/a.jsonl.gz:2"].startswith("a.jsonl.gz: line 2: not JSON")
    assert details[f"{name}/logo.png:1"].startswith("logo.png: ")


def test_feeds_fetch_no_entities(tmp_path):
    (tmp_path / "other").write_text("private")
    feed = f'<!DOCTYPE rss [<!ENTITY x SYSTEM "{tmp_path}/other">]><rss><item><title>&x;</title></item></rss>'
    assert outcomes(write_members(tmp_path / "a.xml", [feed.encode()])) == ["&x;"]


def test_zip_names_from_chinese_windows(tmp_path):
    name = "新闻报道/图书馆.txt".encode("gbk")
    data = packed("a.zip", {"x" * len(name): b"a"}).replace(b"x" * len(name), name)
    assert read(write_members(tmp_path / "a.zip", [data]))[0].id == "a.zip/新闻报道/图书馆.txt:1"


def test_links_are_not_followed_and_nothing_is_unpacked(tmp_path):
    with tarfile.open(tmp_path / "a.tar", "w") as archive:
        link = tarfile.TarInfo("link.txt")
        link.type, link.linkname = tarfile.SYMTYPE, "a.tar"
        archive.addfile(link)
        archive.addfile(tarfile.TarInfo("../up.txt"))
    assert outcomes(tmp_path / "a.tar") == ["unknown_kind", ""]
    assert not (tmp_path.parent / "up.txt").exists()


def test_a_corrupt_or_encrypted_zip_member_costs_only_itself(tmp_path):
    data = bytearray(packed("a.zip", {"a.txt": b"secret", "b.txt": b"sound", "c.txt": b"c"}, zipfile.ZIP_STORED))
    data[data.index(b"PK\x01\x02") + 8] |= 1
    path = write_members(tmp_path / "a.zip", [data.replace(b"sound", b"wrong")])
    assert outcomes(path) == ["unreadable", "damaged_file", "c"]
    assert outcomes(cut(path, -30)) == ["damaged_file"]


@pytest.mark.parametrize("name", ["a.tar", "a.tar.gz"])
def test_damaged_file_tar_cut_anywhere(tmp_path, name):
    texts = [prose("en", seed) for seed in range(6)]
    data = write_archive(tmp_path / name, {f"{n}.txt": text.encode() for n, text in enumerate(texts)}).read_bytes()
    counts = []
    for size in range(101, len(data) - 1, 101):
        (tmp_path / name).write_bytes(data[:size])
        found = outcomes(tmp_path / name)
        counts.append(found.index("damaged_file"))
        assert found[: counts[-1]] == texts[: counts[-1]]
    assert counts == sorted(counts)
    assert counts[-1] >= 5


def test_the_limit_on_depth(tmp_path):
    path = write_archive(tmp_path / "a.zip", {"inner.zip": FILES["inner.zip"][0], "b.txt": b"b"})
    assert outcomes(path, max_archive_depth=2) == ["too_deep", "b"]


@pytest.mark.parametrize("method", [zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2])
def test_a_huge_member_is_dropped_without_being_held(tmp_path, method):
    path = write_archive(tmp_path / "a.zip", {"a.txt": b"x" * 50_000_000, "b.txt": b"b"}, method=method)
    peak, found = peak_and_outcomes(path, max_record_mb=1)
    assert found == ["too_large", "b"]
    assert peak < 10e6


@pytest.mark.parametrize(("name", "member"), [("a.zip", "b.jsonl"), ("a.tar.xz", "b.bin"), ("a.zip", "b.warc")])
def test_the_limit_on_expansion(tmp_path, monkeypatch, name, member):
    monkeypatch.setattr(dispatch, "_FREE_BYTES", 1e5)
    path = write_archive(tmp_path / name, {"a.txt": b"a", member: conversion("u", "x" * 5_000_000), "c.txt": b"c"})
    assert (outcomes(path)[0], outcomes(path)[-1]) == ("a", "expansion_limit")
    assert outcomes(path, max_expansion=1e6)[-1] == "c"


@pytest.mark.parametrize("name", [*FILES, "a.zip", "a.tar", "a.json", "a.jsonl.bz2", "a.jsonl.xz", "a.jsonl.zst"])
def test_bad_content_never_raises(tmp_path, name):
    path, rng = tmp_path / name.rpartition("/")[2], random.Random(name)
    if name in FILES:
        sound = FILES[name][0]
    elif "jsonl" in name:
        sound = write_jsonl(path, [EN1, ZH1]).read_bytes()
    else:
        members = {"a.txt": b"a", "中.jsonl": b'{"text": "b"}'}
        sound = (
            b'[{"text": "a", "b": [1e5, "\\ud83d"]}]'
            if name == "a.json"
            else packed(name, members).rstrip(b"\0") + bytes(9)
        )
    for _ in range(150):
        data = bytearray(sound)
        for _ in range(rng.randrange(1, 4)):
            place = rng.randrange(len(data) + 1)
            data[place : place + rng.choice([0, 1, 1, 1, 9999])] = rng.randbytes(1)
        path.write_bytes(data)
        assert all(record.detail for record in read(path) if record.reason)
