"""A table of how each HTML element is laid out and parsed, and the kernels that read tag names."""

from typing import Any

import numpy as np

from mindsieve.text.kernel import kernel

# Kernels widen literals and small integers, or numba would compile the callee again for each. mypy may take it for int.
wide: Any = np.int64

LESS, GREATER, SLASH, QUOTE, EQUALS, SPACE, NEWLINE, BANG, DASH = b'<>/"= \n!-'

# Traits, as bits.
BLOCK, VOID, RAW, MUTE, VERBATIM, BOLD, ITALIC, FORMATTING, END_OPTIONAL, CELL = (1 << bit for bit in range(10))
_TRAITS = {
    BLOCK: "address article aside blockquote body br caption center dd details dialog dir div dl dt fieldset "
    "figcaption figure footer form h1 h2 h3 h4 h5 h6 header hgroup hr html legend li listing main menu nav ol p "
    "plaintext pre search section select summary table tbody td tfoot th thead tr ul xmp",
    VOID: "area base basefont bgsound br col embed frame hr img input keygen link meta param source track wbr",
    RAW: "iframe noembed noframes plaintext script style textarea title xmp",  # what they hold is not markup
    MUTE: "annotation audio canvas datalist head iframe noembed noframes rp rt script select style svg template "
    "textarea title video",  # what they hold is not the page's text
    VERBATIM: "listing plaintext pre xmp",
    BOLD: "b strong",
    ITALIC: "cite em i small",
    FORMATTING: "a b big code em font i nobr s small strike strong tt u",  # reopened in each block until closed
    END_OPTIONAL: "body colgroup dd dt head html li optgroup option p rp rt tbody td tfoot th thead tr",
    CELL: "td th",
}
# An element's number is its place here. All others are number 0.
NAMES = ("", *sorted({*" ".join(_TRAITS.values()).split(), "button", "label", "math", "noscript", "span", "time"}))
TRAITS = np.array([sum(bit for bit, names in _TRAITS.items() if name in names.split()) for name in NAMES], np.int64)

_LONGEST_RAW = len("</plaintext>")
_MULTIPLIER, _MASK, _SLOTS = 1_000_003, (1 << 40) - 1, 4_093


def name_hash(name: str) -> int:
    """What `read_name` gives for this name."""
    state = 0
    for byte in name.encode():
        state = (state * _MULTIPLIER + (byte | 32)) & _MASK
    return state


def _slots() -> np.ndarray:
    """Rows of (hash, number). A name whose slot is taken gets the next free one."""
    slots = np.zeros((_SLOTS + len(NAMES), 2), np.int64)
    for number, name in enumerate(NAMES[1:], 1):
        slot = name_hash(name) % _SLOTS
        while slots[slot, 1]:
            slot += 1
        slots[slot] = name_hash(name), number
    return slots


_NUMBERS, _SCRIPT = _slots(), name_hash("script")


@kernel
def read_name(data: np.ndarray, at: int) -> tuple[int, int, int]:
    """For the tag or attribute name at data[at]: its hash in any letter case, its element number, and its end."""
    state = 0
    while at < len(data):
        byte = data[np.uint64(at)]
        if byte <= SPACE or byte == GREATER or byte == SLASH or byte == EQUALS:  # noqa: SIM109 (a tuple is slower)
            break
        state = (state * _MULTIPLIER + (byte | 32)) & _MASK
        at += 1
    slot = state % _SLOTS
    while _NUMBERS[slot, 1] and _NUMBERS[slot, 0] != state:
        slot += 1
    return state, _NUMBERS[slot, 1], at


@kernel
def find(data: np.ndarray, at: int, byte: int) -> int:
    """The first place from `at` on that holds `byte`, or else the end."""
    while at < len(data) and data[np.uint64(at)] != byte:
        at += 1
    return at


@kernel
def find_end_tag(data: np.ndarray, at: int, name: int) -> int:
    """Where the raw text of the element with this hash ends. `<!-- <script></script> -->` does not end a script."""
    commented = nested = False
    while at + 3 < len(data):
        byte = data[np.uint64(at)]
        if byte == LESS:
            closes = data[at + 1] == SLASH
            if (closes or commented) and read_name(data[: at + _LONGEST_RAW], at + 1 + closes)[0] == name:
                if closes and not nested:
                    return at
                nested = not closes
            commented |= name == _SCRIPT and data[at + 1] == BANG and data[at + 2] == DASH and data[at + 3] == DASH
        elif commented and byte == GREATER and data[at - 1] == DASH and data[at - 2] == DASH:
            commented = nested = False
        at = at + 1 if commented else find(data, at + 1, wide(LESS))
    return len(data)
