"""Builders of input files. A name that ends in .gz, .zst, .bz2 or .xz is compressed."""

import bz2
import gzip
import json
import lzma
import string
import uuid
import zlib
from pathlib import Path

import pyarrow as pa
import pytest

from tests.support.texts import prose

ROOT = Path(__file__).resolve().parents[2]  # of the checkout
_SHARED_DATA = ROOT.parent / "shared" / "data"
PNG = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\x01\0\0\0\x01\x08\0\0\0\0" + bytes(16)


def shared_data(name: str) -> Path:
    """A file or folder of the real test data, which is kept beside the repository. Skips the test without it."""
    if not (_SHARED_DATA / name).exists():
        pytest.skip(f"needs the real test data in ../shared/data/{name}")
    return _SHARED_DATA / name


def write_members(path: Path, members) -> Path:
    """Byte strings, each compressed on its own."""
    compress = {
        ".gz": lambda data: gzip.compress(data, 6, mtime=0),
        ".bz2": bz2.compress,
        ".xz": lzma.compress,
        ".zst": lambda data: pa.compress(data, "zstd", asbytes=True),
    }.get(path.suffix.lower(), bytes)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(b"".join(map(compress, members)))
    return path


def write_jsonl(path: Path, records) -> Path:
    """A record is a dict, a string (its text), or bytes (the line itself, for broken ones)."""
    return write_members(path, [b"".join(_line(record) + b"\n" for record in records)])


def _line(record) -> bytes:
    if isinstance(record, bytes):
        return record
    return json.dumps({"text": record} if isinstance(record, str) else record, ensure_ascii=False).encode()


def write_warc(path: Path, records) -> Path:
    """Records come from `response`, `resource`, `conversion`, `request`, `warcinfo` and `warc_record`."""
    return write_members(path, records)


def page(text: str) -> str:
    """An ordinary web page, with a menu and a footer, whose article has a paragraph for each line of `text`."""
    paragraphs = "".join(f"<p>{line}</p>" for line in text.split("\n"))
    return (
        '<!DOCTYPE html><html><head><title>A page</title></head><body><nav><a href="/">Home</a> '
        f'<a href="/in">Sign in</a></nav><article>{paragraphs}</article><footer>All rights reserved</footer>'
        "</body></html>"
    )


def warc_record(kind: str, url: str | None, block: str | bytes, content_type: str) -> bytes:
    block = _encoded(block)
    headers = {
        "WARC-Type": kind,
        "WARC-Record-ID": f"<{uuid.uuid5(uuid.NAMESPACE_URL, f'{kind} {url} {block[:4096].hex()}').urn}>",
        "WARC-Date": "2024-05-01T08:00:00Z",
        "WARC-Target-URI": url,
        "Content-Type": content_type,
        "Content-Length": len(block),
    }
    return _message("WARC/1.0", headers, block) + b"\r\n\r\n"


def response(url: str, body: str | bytes, content_type="text/html", status=200, headers=None) -> bytes:
    status_line = f"HTTP/1.1 {status} {'OK' if status == 200 else 'Other'}"
    block = _message(status_line, {"Content-Type": content_type, **(headers or {})}, _encoded(body))
    return warc_record("response", url, block, "application/http; msgtype=response")


def resource(url: str, body: str | bytes, content_type="text/html") -> bytes:
    return warc_record("resource", url, body, content_type)


def conversion(url: str, text: str | bytes) -> bytes:
    return warc_record("conversion", url, text, "text/plain")


def request(url: str) -> bytes:
    return warc_record("request", url, f"GET {url} HTTP/1.1\r\n\r\n", "application/http; msgtype=request")


def warcinfo() -> bytes:
    return warc_record("warcinfo", None, "format: WARC File Format 1.0\r\n", "application/warc-fields")


def _message(first_line: str, headers: dict, body: bytes) -> bytes:
    lines = [first_line, *(f"{name}: {value}" for name, value in headers.items() if value is not None)]
    return "\r\n".join(lines).encode() + b"\r\n\r\n" + body


def _encoded(content: str | bytes) -> bytes:
    return content.encode() if isinstance(content, str) else content


def named(**texts: str) -> list[dict]:
    """Records whose ids are the arguments' names."""
    return [{"id": name, "text": text} for name, text in texts.items()]


def random_words(chance, count: int) -> list[str]:
    return ["".join(chance.choices(string.ascii_lowercase, k=8)) for _ in range(count)]


def alike_pair(chance, shared: int, union: int) -> list[str]:
    """Two texts that have `union` word 5-grams between them, and `shared` of those in common."""
    start, own = random_words(chance, shared + 4), union - shared
    return [" ".join(start + random_words(chance, count)) for count in (own // 2, own - own // 2)]


KEEP_GENERATED = {"junk.max_score": None}  # what `prose` writes means nothing, so `junk` takes some of it for salad


def good_records(name: str, count: int, sentences: int = 16) -> list[dict]:
    """Unrelated good texts, English and Chinese in turn, with the ids NAME0, NAME1 and so on."""
    first = zlib.crc32(name.encode()) * 100_000
    return [
        {"id": f"{name}{at}", "text": prose("zh" if at % 2 else "en", first + at, sentences)} for at in range(count)
    ]


def translation_records(passages: int) -> list[dict]:
    """For `--translations`: a person's and two machines' versions of each passage. The machines have a pet word."""
    records = []
    for pair in range(passages):
        lang, old, habits = [("en", " the ", (" said ", " the said ")), ("zh", "。", ("的话。", "的话呢。"))][pair % 2]
        text = prose(lang, 10_000 + pair, 4)
        records.append({"text": text, "label": "human", "pair": pair})
        records += [{"text": text.replace(old, new), "label": "machine", "pair": pair} for new in habits]
    return records
