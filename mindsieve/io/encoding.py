"""Turns bytes of an unknown encoding into text. A byte that does not fit the encoding becomes U+FFFD.

chardet does the guessing. Each step around it is kept because one call of chardet (7.8, MODERN_WEB) misreads ordinary
files without it:

1. UTF-16 and UTF-32 are recognised first. chardet misreads 92 of 200 Chinese reviews saved as UTF-16 without a BOM.
2. UTF-8 with a few broken characters stays UTF-8. chardet garbles a whole Japanese page of the HPLT crawl for that.
3. A CJK encoding is tried again without its stray bytes. chardet misreads 50 of 50 GBK texts with one cut character.
4. A declared charset decides, unless the text is clearly CJK. chardet misreads a GBK page of CleanEval that has one.
5. With under four non-ASCII bytes it is cp1252. chardet misreads 1 of 174 short Western texts, from BBC news.

Of 133 real files and crawled pages that are not UTF-8, chardet alone misreads 3 and Resiliparse 4. On the 1,228 pages
of the benchmark crawl, these steps cost about 0.1 s more than chardet, which is under 1% of a run's CPU time.
"""

import codecs
import re
from array import array
from collections.abc import Generator, Iterator
from contextlib import suppress
from itertools import chain

import pyarrow as pa

from mindsieve.io.read_errors import Damaged

_SAMPLE = 1 << 15
_BINARY_SAMPLE = 2048  # characters that are looked at to tell text from binary data
_BLOCK = 1 << 20
_START = 1 << 16
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
# Where `cat` has joined files: a byte-order mark and then wide ASCII, or a wide newline and then narrow JSON.
_WIDE_START = re.compile(rb"\xff\xfe(?:\0\0[ -~]\0\0\0|[ -~]\0[\t-~]\0)|\xfe\xff\0[ -~]\0[\t-~]")
_NARROW_JSON = re.compile(rb'\{"(?:(?<=\n\0..)|(?<=\0\n..))[ -~]{3}')
# Browsers read these labels as their supersets, and pages rely on that. Python's codecs do not.
_SUPERSETS = {"gbk": "gb18030", "big5": "cp950", "big5hkscs": "cp950", "shift_jis": "cp932", "euc_kr": "cp949"}
_SUPERSETS |= {"shift_jis_2004": "cp932", "euc_jp": "euc_jis_2004"}
_CJK = ("gb18030", "cp950", "cp932", "cp949", "euc_jis_2004")
_ENOUGH_TO_GUESS, _OUTWEIGHS_A_LABEL = 4, 60  # bytes beyond ASCII
_ASCII = bytes(range(128))
_BEYOND_ASCII = re.compile(rb"[\x80-\xff]")
_LONG_UTF8 = re.compile(rb"[\xe0-\xf4]")
_DECLARATION = re.compile(
    rb"""<(?:meta\s[^<>]{0,200}?charset|\?xml\s[^<>]{0,200}?encoding)\s*=[\s"']*([\w:.-]+)""", re.I
)
_CONTROL = re.compile("[\0-\x08\x0e-\x1a\x1c-\x1f]")


_MAC_LINE = re.compile(rb'(?:[^\r\n"]++|"(?:[^"\\]++|\\.)*+")*+\r++[^\n]')  # the first line ends in a lone CR


def decode_text(data: bytes, declared: str | None = None) -> str:
    """Decodes a whole document. Valid UTF-8 is read as UTF-8, whatever charset is `declared`."""
    encoding = _wide_encoding(data)
    if not encoding:
        with suppress(UnicodeDecodeError):
            return data.decode().removeprefix("\ufeff")
    return _decode(data.removeprefix(codecs.BOM_UTF8), encoding or _legacy_encoding(data, declared))


def plain_utf8(data: bytes) -> bytes | None:
    """The bytes without a BOM, if they are certainly text in UTF-8 and so need no decoding. Otherwise None."""
    if not _is_utf8(data) or _wide_encoding(data):
        return None
    data = data.removeprefix(codecs.BOM_UTF8)
    return None if is_binary(data[: 4 * _BINARY_SAMPLE].decode(errors="ignore")) else data


def is_binary(text: str) -> bool:
    """Whether decoded bytes are binary data. About a tenth of random bytes are control characters."""
    start = text[:_BINARY_SAMPLE].rstrip("\0")
    return len(_CONTROL.findall(start)) > 2 + len(start) / 25


def _wide_encoding(data: bytes) -> str | None:
    """Step 1. It comes first because text in UTF-16 or UTF-32 can be valid UTF-8 too."""
    if data.startswith(tuple(_MARKS)):
        return next(name for mark, name in _MARKS.items() if data.startswith(mark))
    sample = data[:4096]
    has_zeros, is_utf8 = b"\0" in sample, "\ufffd" not in codecs.utf_8_decode(sample, "replace")[0]
    # chardet goes by the zero bytes, and Chinese has few. Read in the wrong way, bytes give mostly rare characters.
    if not is_utf8:
        for name in ("utf-16-le", "utf-16-be"):
            text = sample.decode(name, "replace")
            if "\0" in text or not any(mark in text for mark in "，。、\n "):
                continue
            common = max(len(text.encode(table, "ignore").decode(table)) for table in ("gb2312", "cp950", "cp932"))
            if common > 0.95 * len(text) > 8:
                return name
    if not has_zeros:
        return None
    import chardet

    found = chardet.detect(sample, compat_names=False)["encoding"] or ""
    return found if found.startswith(("utf-16", "utf-32")) else None


def _legacy_encoding(data: bytes, declared: str | None = None) -> str:
    """Steps 2 to 5, for bytes that are not valid UTF-8."""
    import chardet
    from resiliparse.parse.encoding import map_encoding_to_html5

    def detect(sample: bytes) -> str:
        found = chardet.detect(sample, encoding_era=chardet.EncodingEra.MODERN_WEB, compat_names=False)["encoding"]
        return _superset(found or "cp1252")

    first = _BEYOND_ASCII.search(data)
    start = max(0, first.start() - 200) if first else 0
    sample = data[start : start + _SAMPLE].replace(b"=", b" ")  # or chardet would believe a label in it
    if _nearly_fits(data, "utf-8", 0.2):
        return "utf-8"
    found = detect(sample)
    if found not in _CJK:  # chardet rules out an encoding for a single stray byte
        near = (name for name in _CJK if _nearly_fits(sample, name))
        found = next((name for name in near if detect(sample.decode(name, "ignore").encode(name)) == name), found)
    non_ascii = len(sample.translate(None, _ASCII))
    if found in _CJK and non_ascii >= _OUTWEIGHS_A_LABEL:
        return found
    own = _DECLARATION.search(data, 0, _SAMPLE)
    for label in filter(None, (declared, own and own[1].decode())):
        name = _superset(map_encoding_to_html5(label, fallback_utf8=False) or "utf-8")
        if not name.startswith("utf") and _nearly_fits(sample, name):
            return name
    return found if found in _CJK or non_ascii >= _ENOUGH_TO_GUESS else "cp1252"


def _nearly_fits(data: bytes, encoding: str, share: float = 0.02) -> bool:
    text = data.decode(encoding, "replace")
    beyond_ascii, misfits = len(text) - len(text.encode("ascii", "ignore")), text.count("\ufffd")
    return misfits - text.endswith("\ufffd") <= share * beyond_ascii and beyond_ascii > misfits


def _superset(name: str) -> str:
    name = codecs.lookup(name).name
    return _SUPERSETS.get(name, name)


def _decode(data: bytes, encoding: str) -> str:
    return data.decode(encoding, "mindsieve-gbk" if encoding == "gb18030" else "replace")


def _euro_or_replacement(error: UnicodeError) -> tuple[str, int]:
    """Windows writes the euro sign in GBK as the byte 0x80, which Python's codec lacks."""
    assert isinstance(error, UnicodeDecodeError)
    return "€" if error.object[error.start] == 0x80 else "\ufffd", error.start + 1


codecs.register_error("mindsieve-gbk", _euro_or_replacement)


def _is_utf8(data: bytes) -> bool:
    ends = pa.py_buffer(array("q", [0, len(data)]))
    try:  # several times faster than decoding
        pa.LargeStringArray.from_buffers(1, ends, pa.py_buffer(data)).validate(full=True)
    except pa.ArrowInvalid:
        return False
    return True


def start_and_chunks(stored: Iterator[bytes]) -> tuple[str, Iterator[bytes]]:
    """Returns the start of a file of lines, to detect its layout by, and the whole file as UTF-8."""
    chunks = as_utf8(stored)
    head = next(chunks, b"")
    chunks = chain([head], chunks)
    if _MAC_LINE.match(head):
        head, chunks = head.replace(b"\r", b"\n"), (chunk.replace(b"\r", b"\n") for chunk in chunks)
    start = head[:_START].decode(errors="replace")
    if is_binary(start) and is_binary(start[-_BINARY_SAMPLE:]):
        raise Damaged("binary data, which is not what the name says")
    return start, chunks


def as_utf8(chunks: Iterator[bytes]) -> Iterator[bytes]:
    """Converts a stream of lines to UTF-8. The encoding may show only late, or change where files were joined."""
    blocks = _blocks(chunks)
    head = next(blocks, b"")
    while head:
        joint = _WIDE_START.search(head, 0, _SAMPLE)  # its zero bytes say nothing about what precedes it
        start = head[: joint.start()] if joint and joint.start() else head
        if wide := _wide_encoding(start):
            head = yield from _from_wide(chain([head], blocks), wide)
        else:
            head = yield from _from_narrow(chain([head.removeprefix(codecs.BOM_UTF8)], blocks))


def _from_narrow(blocks: Iterator[bytes]) -> Generator[bytes, None, bytes]:
    """Converts blocks until the BOM of a UTF-16 or UTF-32 file, and returns the rest of that block."""
    known = None
    for block in blocks:
        rest = b""
        if not (is_utf8 := _is_utf8(block)) and (joint := _WIDE_START.search(block)):
            block, rest = block[: joint.start()], block[joint.start() :]
            is_utf8 = _is_utf8(block)
        if not is_utf8:
            block, encoding = _convert_lines(block, known)
            known = encoding if encoding in _CJK else known
        if block:
            yield block
        if rest:
            return rest
    return b""


def _from_wide(blocks: Iterator[bytes], encoding: str) -> Generator[bytes, None, bytes]:
    """Converts UTF-16 or UTF-32 until a line of JSON in UTF-8, and returns the rest of that block."""
    decoder, before, offset = codecs.getincrementaldecoder(encoding)("replace"), b"", 0
    for block in blocks:
        joints = (found.start() - len(before) for found in _NARROW_JSON.finditer(before + block))
        joint = next((at for at in joints if at >= 0 and (offset + at) % 2 == 0), None)
        if text := decoder.decode(block[:joint], final=joint is not None):
            yield text.encode()
        if joint is not None:
            return block[joint:]
        before, offset = block[-2:], offset + len(block)
    if text := decoder.decode(b"", final=True):
        yield text.encode()
    return b""


def _convert_lines(block: bytes, known: str | None) -> tuple[bytes, str]:
    lines = block.splitlines(keepends=True)
    foreign = {line for line in lines if line.decode(errors="replace").encode() != line}
    encoding = _legacy_encoding(b"".join(line for line in lines if line in foreign), known)
    if encoding in _CJK and 2 * len(foreign) > len({line for line in lines if not line.isascii()}):
        foreign.update(line for line in lines if not _LONG_UTF8.search(line))  # 学校 in GBK is valid UTF-8
    return b"".join(_decode(line, encoding).encode() if line in foreign else line for line in lines), encoding


def _blocks(chunks: Iterator[bytes]) -> Iterator[bytes]:
    """Regroups chunks into blocks of about a megabyte that end between characters, if possible at a line end."""
    held = bytearray()
    try:
        for chunk in chunks:
            held += chunk
            if len(held) >= _BLOCK:
                end = _boundary(held)
                yield bytes(memoryview(held)[:end])
                del held[:end]
    except Damaged:
        if held:
            yield bytes(held)
        raise
    if held:
        yield bytes(held)


def _boundary(data: bytearray) -> int:
    for byte in b'\n\r",. ':  # no encoding has these inside a character
        if (place := data.rfind(byte, _BLOCK // 2)) >= 0:
            return place + 1
    if _nearly_fits(bytes(data[:_SAMPLE]), "utf-8"):
        return codecs.utf_8_decode(data, "replace")[1]
    decoder = codecs.getincrementaldecoder("gb18030")("replace")  # pairs bytes as the other double-byte encodings do
    decoder.decode(data)
    return len(data) - len(decoder.getstate()[0])
