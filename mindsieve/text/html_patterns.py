"""Patterns for the HTML that is left in plain text: entities, and the elements that a browser does not show."""

import html
import re
from html.entities import html5

# The semicolon is required, so `?a=1&copy=2` stays. `amp;` repeats where text was escaped more than once.
ENTITY = re.compile(rb"&(?:amp;){0,4}(?:\#\d{1,7}|\#[xX][0-9a-fA-F]{1,6}|[a-zA-Z]\w{1,31});")
# Comments, scripts and styles. Each stops at the next opener, so that a text full of unclosed ones is read only once.
HIDDEN_ELEMENT = re.compile(
    rb"""<!--(?:[^\0<-]++|(?!<!--|-->)[<-])*+--> | <!doctype\ html[^<>\0]*+>
       | <(script|style)\b[^<>\0]*+>(?:[^\0<]++|(?!</?\1)<)*+</\1>""",
    re.VERBOSE | re.IGNORECASE,
)


def decode_entity(entity: re.Match[bytes]) -> bytes:
    """What the entity stands for. `&name;` stays when HTML has no such name."""
    name = entity[0][1:].rsplit(b";", 2)[-2].decode() + ";"
    if name.startswith("#"):
        return html.unescape(f"&{name}").encode()
    return html5.get(name, f"&{name}").encode()
