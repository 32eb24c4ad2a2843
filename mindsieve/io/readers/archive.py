"""Reads the members of zip and tar archives as if they were files. Nothing is unpacked to disk under its name."""

import copy
import errno
import io
import lzma
import os
import stat
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from functools import partial
from typing import IO, Any, NamedTuple, Self

from mindsieve.config.ingest import IngestSettings
from mindsieve.io.compression import decompress
from mindsieve.io.concatenated import Span, read_at, split, window
from mindsieve.io.content import ChunkStream, Content
from mindsieve.io.encoding import decode_text
from mindsieve.io.read_errors import Damaged, is_machine_fault
from mindsieve.io.readers.dispatch import read_content, reader_of
from mindsieve.io.readers.record import DAMAGED_FILE, Record

_MEMBER_BYTES = 1024  # what a member costs of the allowance, so that countless empty ones use it up
_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, OSError, ValueError, NotImplementedError)
_ENCRYPTED, _UTF8_NAME = 1, 1 << 11
_END_RECORD, _END_BYTES = b"PK\5\6", 22  # its last two bytes are the length of a comment that follows
_STREAMED = (zipfile.ZIP_BZIP2, 93, 95)  # with zstd and xz
_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_LZMA, *_STREAMED)
_NO_FILE = ("unknown_kind", "a link or a special file")


class _Member(NamedTuple):
    name: str  # empty for bytes that belong to no member
    chunks: Iterator[bytes]
    refusal: tuple[str, str] | None  # reason and cause


def read_zip(content: Content, settings: IngestSettings) -> Iterator[Record]:
    return _read_members(content, _zip_members(content), settings)


def read_tar(content: Content, settings: IngestSettings) -> Iterator[Record]:
    return _read_members(content, _tar_members(content), settings)


def _read_members(archive: Content, members: Iterator[_Member], settings: IngestSettings) -> Iterator[Record]:
    """Positions count through the whole archive, while ids and details give the place in the member."""
    position, prefix = 0, decode_text(os.fsencode(archive.name))
    for member in members:
        archive.allowance.spend(_MEMBER_BYTES)
        if member.refusal and not member.name:
            yield Record(position := position + 1, reason=member.refusal[0], detail=member.refusal[1])
            continue
        name = member.name.replace("\\", "/").removeprefix("./")
        content = Content(f"{prefix}/{name}", member.chunks, archive.allowance, archive.depth + 1)
        if refusal := member.refusal or _refusal(name, content.depth, settings):
            records = iter([Record(1, reason=refusal[0], detail=refusal[1])])
        else:
            records = read_content(content, settings)
        for record in records:
            position += 1
            own_id, detail = record.id or f"{content.name}:{record.position}", record.detail
            yield record._replace(position=position, id=own_id, detail=detail and f"{name}: {detail}")


def _refusal(name: str, depth: int, settings: IngestSettings) -> tuple[str, str] | None:
    if any(part == "__MACOSX" or (part.startswith(".") and part.strip(".")) for part in name.split("/")):
        return "unknown_kind", "a hidden file"
    if not (reader := reader_of(name)):
        return "unknown_kind", "no reader takes a file with this ending"
    if reader.startswith("archive.") and depth >= settings.max_archive_depth:
        return "too_deep", f"nested deeper than ingest.max_archive_depth ({settings.max_archive_depth})"
    return None


def _zip_members(content: Content) -> Iterator[_Member]:
    with content.whole_file() as file:
        if not file.read(1):
            return
        archives: dict[Span, zipfile.ZipFile] = {}
        if not (parts := split(file, _END_RECORD, partial(_locate_zip, archives))):
            raise Damaged("no list of members at its end: it is cut short, or not a zip file")
        for part in parts:
            if not part.is_file:
                yield _Member("", iter(()), (DAMAGED_FILE, part.complaint("zip")))
                continue
            archive = archives.pop((part.start, part.end))
            entries = [entry for entry in archive.infolist() if not entry.filename.endswith(("/", "\\"))]
            for entry, name in zip(entries, _zip_names(entries), strict=True):
                yield _Member(name, content.allowance.metered(_zip_chunks(archive, entry)), _zip_refusal(entry))


def _locate_zip(archives: dict[Span, zipfile.ZipFile], file: IO[bytes], mark: int, left: int) -> Span | None:
    """The span of the archive that ends at `mark`, or None. It adds the opened archive to `archives`."""
    end = min(left, mark + _END_BYTES + int.from_bytes(read_at(file, mark + _END_BYTES - 2, 2), "little"))
    try:
        archive = zipfile.ZipFile(window(file, 0, end))
    except _ZIP_ERRORS as error:
        if _is_machine_fault(error):
            raise
        return None
    span = max(0, min([mark, *(entry.header_offset for entry in archive.infolist())])), end
    archives[span] = archive
    return span


def _zip_refusal(entry: zipfile.ZipInfo) -> tuple[str, str] | None:
    if entry.flag_bits & _ENCRYPTED:
        return "unreadable", "encrypted"
    if entry.compress_type not in _METHODS:  # under any installation
        method = zipfile.compressor_names.get(entry.compress_type, entry.compress_type)  # type: ignore[attr-defined]
        return "unreadable", f"compressed by method {method}, which is not read; pack it again with deflate"
    return _NO_FILE if stat.S_ISLNK(entry.external_attr >> 16) else None


def _is_machine_fault(error: Exception) -> bool:
    """EINVAL is not the machine's fault here, because a corrupt offset makes a seek fail with it."""
    return is_machine_fault(error) and getattr(error, "errno", None) != errno.EINVAL


def _zip_names(entries: list[zipfile.ZipInfo]) -> list[str]:
    """Windows writes names in its local code page. They are decoded together, to have enough text to detect it."""
    unmarked = [entry for entry in entries if not entry.flag_bits & _UTF8_NAME]
    stored = (entry.orig_filename.encode("cp437").replace(b"\n", b" ").replace(b"\0", b" ") for entry in unmarked)
    names = dict(zip(unmarked, decode_text(b"\n".join(stored)).split("\n"), strict=False))
    return [names.get(entry, entry.filename) for entry in entries]


def _zip_chunks(archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> Iterator[bytes]:
    is_streamed = entry.compress_type in _STREAMED
    if is_streamed:  # zipfile lacks the method, or would hold all that a read expands to, which can be gigabytes
        entry = copy.copy(entry)
        entry.compress_type, entry.file_size = zipfile.ZIP_STORED, entry.compress_size
        del entry.CRC
    try:
        with archive.open(entry) as file:
            chunks = iter(lambda: file.read(1 << 14), b"")
            yield from decompress(chunks) if is_streamed else chunks
    except _ZIP_ERRORS as error:
        if _is_machine_fault(error):
            raise
        raise Damaged("an unsupported zip feature" if isinstance(error, NotImplementedError) else "corrupt") from None


class _CheckedHeader(tarfile.TarInfo):
    """Raises Damaged for a cut or corrupt header, which tarfile would take for the end of the archive."""

    @classmethod
    def fromtarfile(cls, archive: Any) -> Self:
        try:
            return super().fromtarfile(archive)
        except tarfile.HeaderError as error:
            if str(error) in ("empty header", "end of file header"):
                raise
            raise Damaged(f"byte {archive.offset + 1:,}: a tar header is cut short or corrupt") from None


def _tar_members(content: Content) -> Iterator[_Member]:
    stream = ChunkStream(content.chunks())
    file = io.BufferedReader(stream)
    try:
        if file.peek(1):
            with tarfile.open(fileobj=file, mode="r|", tarinfo=_CheckedHeader, ignore_zeros=True) as archive:
                while entry := archive.next():
                    archive.members.clear()  # type: ignore[attr-defined]  # it would keep them all
                    if not entry.isdir():
                        refusal = None if entry.isfile() and not entry.issparse() else _NO_FILE
                        yield _Member(decode_text(os.fsencode(entry.name)), _tar_chunks(archive, entry), refusal)
                    # tarfile would skip to the size that the header claims, however far beyond the end that is.
                    while (left := archive.offset - archive.fileobj.tell()) > 0:
                        if not archive.fileobj.read(min(left, 1 << 16)):
                            raise Damaged("the archive is cut short")
    except (tarfile.TarError, Damaged, ValueError, RecursionError) as error:
        if not stream.damage:
            raise Damaged(str(error) if isinstance(error, Damaged) else "cut short or corrupt") from None
    if stream.damage:
        raise Damaged(f"byte {stream.tell() + 1:,}: {stream.damage}")


def _tar_chunks(archive: tarfile.TarFile, entry: tarfile.TarInfo) -> Iterator[bytes]:
    """Reads the archive's own stream, because `extractfile` would discard the readable start of a cut member."""
    left = entry.size
    while left > 0 and (chunk := archive.fileobj.read(min(left, 1 << 16))):
        left -= len(chunk)
        yield chunk
    if left:
        raise Damaged("the archive ends inside this member")
