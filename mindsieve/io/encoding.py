"""The one place where bytes of an unknown encoding become text. A byte that fits no encoding becomes U+FFFD."""

import codecs
import re
from array import array
from collections.abc import Generator, Iterator
from contextlib import suppress
from itertools import chain

import pyarrow as pa

from mindsieve.io.damage import Damaged

_SAMPLE = 1 << 15
_JUDGED = 2048  # characters, by which text is told from binary data
_BLOCK = 1 << 20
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


def decode_text(data: bytes, declared: str | None = None) -> str:
    """Valid UTF-8 is UTF-8 whatever it is labelled."""
    encoding = _wide_encoding(data)
    if not encoding:
        with suppress(UnicodeDecodeError):
            return data.decode().removeprefix("\ufeff")
    return _decode(data.removeprefix(codecs.BOM_UTF8), encoding or encoding_of(data, declared))


def plain_utf8(data: bytes) -> bytes | None:
    """What `decode_text` would give, as UTF-8, if the bytes are that already and surely text."""
    if not _is_utf8(data) or _wide_encoding(data):
        return None
    data = data.removeprefix(codecs.BOM_UTF8)
    return None if is_binary(data[: 4 * _JUDGED].decode(errors="ignore")) else data


def is_binary(text: str) -> bool:
    """Whether what was decoded is no text at all. Random bytes are a tenth control characters."""
    start = text[:_JUDGED].rstrip("\0")
    return len(_CONTROL.findall(start)) > 2 + len(start) / 25


def as_utf8(chunks: Iterator[bytes]) -> Iterator[bytes]:
    """A file of lines as valid UTF-8. It may turn out late not to be ASCII, or be joined from several encodings."""
    blocks = _blocks(chunks)
    head = next(blocks, b"")
    while head:
        joint = _WIDE_START.search(head, 0, _SAMPLE)  # whose zero bytes must not speak for what precedes it
        start = head[: joint.start()] if joint and joint.start() else head
        if wide := _wide_encoding(start):
            head = yield from _from_wide(chain([head], blocks), wide)
        else:
            head = yield from _from_narrow(chain([head.removeprefix(codecs.BOM_UTF8)], blocks))


def _from_narrow(blocks: Iterator[bytes]) -> Generator[bytes, None, bytes]:
    """Up to the byte-order mark of a file in UTF-16 or UTF-32. Returns the rest of that block."""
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
    """Up to a line of JSON in UTF-8. Returns the rest of that block."""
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


def encoding_of(data: bytes, declared: str | None = None) -> str:
    """For bytes that are not valid UTF-8. Labels are often wrong, so plain evidence outweighs them."""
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
    evidence = len(sample.translate(None, _ASCII))
    if found in _CJK and evidence >= _OUTWEIGHS_A_LABEL:
        return found
    own = _DECLARATION.search(data, 0, _SAMPLE)
    for label in filter(None, (declared, own and own[1].decode())):
        name = _superset(map_encoding_to_html5(label, fallback_utf8=False) or "utf-8")
        if not name.startswith("utf") and _nearly_fits(sample, name):
            return name
    return found if found in _CJK or evidence >= _ENOUGH_TO_GUESS else "cp1252"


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


def _wide_encoding(data: bytes) -> str | None:
    """UTF-16 or UTF-32, which may well be valid UTF-8 too."""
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


def _nearly_fits(data: bytes, encoding: str, share: float = 0.02) -> bool:
    text = data.decode(encoding, "replace")
    beyond_ascii, misfits = len(text) - len(text.encode("ascii", "ignore")), text.count("\ufffd")
    return misfits - text.endswith("\ufffd") <= share * beyond_ascii and beyond_ascii > misfits


def _is_utf8(data: bytes) -> bool:
    ends = pa.py_buffer(array("q", [0, len(data)]))
    try:  # several times faster than decoding
        pa.LargeStringArray.from_buffers(1, ends, pa.py_buffer(data)).validate(full=True)
    except pa.ArrowInvalid:
        return False
    return True


def _convert_lines(block: bytes, known: str | None) -> tuple[bytes, str]:
    lines = block.splitlines(keepends=True)
    foreign = {line for line in lines if line.decode(errors="replace").encode() != line}
    encoding = encoding_of(b"".join(line for line in lines if line in foreign), known)
    if encoding in _CJK and 2 * len(foreign) > len({line for line in lines if not line.isascii()}):
        foreign.update(line for line in lines if not _LONG_UTF8.search(line))  # 学校 in GBK is valid UTF-8
    return b"".join(_decode(line, encoding).encode() if line in foreign else line for line in lines), encoding


def _blocks(chunks: Iterator[bytes]) -> Iterator[bytes]:
    """Larger pieces that end between two characters, if possible with a line."""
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
