"""Streams gzip, zstd, bzip2 and xz. A damaged file still yields every byte that comes before the damage.

The exception is the damaged block of a zstd or bzip2 file, which is lost whole.
"""

import bz2
import lzma
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import chain
from typing import IO, Any

from backports import zstd
from isal import igzip_lib

from mindsieve.io.read_errors import Damaged, cause, is_machine_fault

MAGIC_BYTES = 10
_CHUNK = 1 << 16
_DECODING_ERRORS: tuple[Any, ...] = (OSError, igzip_lib.IsalError, lzma.LZMAError, zstd.ZstdError)
_LONG_WINDOWS: dict[int, int] = {zstd.DecompressionParameter.window_log_max: 31}  # as `zstd --long=31` writes
_DECODERS: dict[bytes, Callable[[], Any]] = {
    rb"\x1f\x8b": lambda: igzip_lib.IgzipDecompressor(igzip_lib.DECOMP_GZIP),
    rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18": lambda: zstd.ZstdDecompressor(options=_LONG_WINDOWS),
    rb"BZh[1-9](?:1AY&SY|\x17rE8P\x90)": bz2.BZ2Decompressor,
    rb"\xfd7zXZ\0": lzma.LZMADecompressor,
}
_MAGIC = re.compile(b"|".join(_DECODERS))


def is_compressed(head: bytes) -> bool:
    return _MAGIC.match(head) is not None


def read_chunks(file: IO[bytes]) -> Iterator[bytes]:
    return iter(lambda: file.read(_CHUNK), b"")


def decompress(chunks: Iterator[bytes], file: IO[bytes] | None = None) -> Iterator[bytes]:
    """Raises Damaged after the last good byte.

    `file` is where the chunks come from. Without it, up to 256 KB before a corruption are lost too.
    """
    delivered = 0
    try:
        for chunk in _decode(chunks):
            delivered += len(chunk)
            yield chunk
    except _Corrupt:
        if file:
            yield _salvage(file, delivered)
        raise


class _Corrupt(Damaged):
    """The data is wrong, rather than cut short."""


def _decode(chunks: Iterator[bytes]) -> Iterator[bytes]:
    head = next(chunks, b"")
    new_decoder = next((new for magic, new in _DECODERS.items() if re.match(magic, head)), None)
    if not new_decoder:
        raise Damaged("not compressed in the way that is claimed")
    decoder = None
    for data in chain([head], chunks):
        while decoder or (data := data.lstrip(b"\0")):  # zeros may pad a member
            decoder = decoder or new_decoder()
            try:
                decoded = decoder.decompress(data, 4 * _CHUNK)
            except _DECODING_ERRORS as error:
                if is_machine_fault(error):
                    raise
                raise _Corrupt(f"corrupt compressed data ({cause(error)})") from None
            data = b""
            if decoded:
                yield decoded
            if decoder.eof:
                data, decoder = decoder.unused_data, None
            elif decoder.needs_input and not decoded:
                break
    if decoder:
        raise Damaged("the compressed data is cut short")


def _salvage(file: IO[bytes], delivered: int) -> bytes:
    """Recovers the bytes between the last chunk that was delivered and the corruption.

    A decoder that fails discards the output of that call, so this decodes the file again and feeds the last chunk byte
    by byte.
    """
    slow_from = max(MAGIC_BYTES, file.tell() - _CHUNK)
    file.seek(0)
    saved = bytearray()
    with suppress(Damaged):
        for chunk in _decode(iter(lambda: file.read(min(_CHUNK, max(1, slow_from - file.tell()))), b"")):
            saved += chunk[delivered:]
            delivered = max(0, delivered - len(chunk))
    return bytes(saved)
