"""Tells bad content in a file from a failing disk or installation.

Bad content is counted as a dropped record and the run goes on. A fault of the machine fails the task.
"""

import re

_NOT_THE_DATA = re.compile(r"Support for codec '\w+' not built|not enough memory|Unable to allocate|Out of memory")


class Damaged(Exception):
    """The rest of a file cannot be read. The message is the cause."""


def is_io_error(error: BaseException) -> bool:
    """Decoders raise OSError too, but only the operating system's errors have a number."""
    return isinstance(error, OSError) and error.errno is not None


def is_machine_fault(error: BaseException) -> bool:
    """Arrow and zstd report a missing codec and a failed allocation with the errors that they use for bad data."""
    return is_io_error(error) or isinstance(error, MemoryError) or _NOT_THE_DATA.search(str(error)) is not None


def cause(error: BaseException) -> str:
    """A library's error message without the bytes that it quotes, which could be corpus text."""
    first_line = str(error).partition("\n")[0].partition(" (b")[0]
    return ": ".join(first_line.split(": ")[:2]).encode("ascii", "replace").decode()[:120] or type(error).__name__
