"""Removes credentials and personal data from messages, before they go to a terminal, a log, an event or an artifact."""

from mindsieve.config.errors import RunFailed, WrongCall
from mindsieve.io.locations import without_credentials
from mindsieve.privacy.masking import mask_message

_MOST_CHARACTERS = 2000


def safe(message: str) -> str:
    return mask_message(without_credentials(message).encode(errors="backslashreplace").decode())


def describe(error: BaseException) -> str:
    explains_itself = isinstance(error, OSError | RunFailed | WrongCall)
    return safe(str(error) if explains_itself else f"{type(error).__name__}: {error}")[:_MOST_CHARACTERS]


def last_name(location: str) -> str:
    """The last part of a path or URL, for use in a run's name."""
    return safe(location.rstrip("/").rpartition("/")[2])
