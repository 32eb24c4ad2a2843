"""Tells an error of the installation or the machine from one that a document may have caused.

The second kind is described without any of the document's text, since logs and messages leave the workspace.
"""

import re
import traceback
from collections.abc import Iterator
from types import ModuleType

from mindsieve.config.errors import RunFailed, WrongCall

_MOST_BYTES = 300  # of a message
_COPIED_BYTES = 12  # two or three words, or four Chinese characters
_QUOTED = re.compile(r"""(?<!\w)b?(['"])(.*?)(?:\1(?!\w)|$)""")
_LEFT_OUT = "…"


class MachineFault(RunFailed):
    """No document is at fault, so the task fails and nothing is stored."""

    def __str__(self) -> str:
        return f"{self.args[0]}. No document was dropped for it: repair the installation or the machine"


def raise_unless_a_document_may_be_at_fault(error: BaseException) -> None:
    """Also looks at the errors behind this one, since libraries wrap them."""
    if isinstance(error, OSError | RunFailed | WrongCall):  # they explain themselves
        raise error
    for each in _chain(error):
        if _is_the_machines(each):
            raise MachineFault(f"{type(each).__name__}: {each}".removesuffix(": ")) from each


def _chain(error: BaseException | None) -> Iterator[BaseException]:
    seen = set()
    while error is not None and id(error) not in seen:
        seen.add(id(error))
        yield error
        error = error.__cause__ or error.__context__


def _is_the_machines(error: BaseException) -> bool:
    frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)][1:]  # the first one caught it
    return (
        isinstance(error, ImportError | MemoryError | OSError)
        or type(error) is LookupError  # a missing codec
        or (isinstance(error, AttributeError) and isinstance(error.obj, ModuleType))  # a library's wrong version
        or any(frame.f_code.co_name == "<module>" for frame in frames)  # a module that does not load
        or any(frame.f_globals.get("__name__", "").startswith("numba.core.") for frame in frames)  # nor a kernel
    )


def without_text(message: str, text: bytes) -> str:
    """The start of an error's message, less what it quotes or copies from the `text` that was being measured."""

    def unquoted(found: re.Match[str]) -> str:
        is_a_name = found[2].isidentifier() and found[2].encode() not in text
        return found[0] if is_a_name else _LEFT_OUT

    line = message.partition("\n")[0].encode(errors="replace")[:_MOST_BYTES].decode(errors="ignore")
    data = _QUOTED.sub(unquoted, line).encode()
    shown = bytearray(data)
    for at in range(len(data) - _COPIED_BYTES + 1):
        if data[at : at + _COPIED_BYTES] in text:
            shown[at : at + _COPIED_BYTES] = bytes(_COPIED_BYTES)
    return re.sub("\0+", _LEFT_OUT, shown.decode(errors="ignore"))


def describe_error(error: BaseException, text: bytes) -> str:
    """A line that names the error, and then where it was raised. It holds nothing of the `text`."""
    line = f"{type(error).__name__}: {without_text(str(error), text)}".removesuffix(": ")
    return "\n".join([line, "".join(traceback.format_tb(error.__traceback__, -8)).rstrip()]).rstrip()
