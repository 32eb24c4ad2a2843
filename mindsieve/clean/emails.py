"""Finds e-mail addresses."""

import re
from collections.abc import Iterator

from mindsieve.clean.draft import DIGITS, LETTERS, Draft, Edit, pattern

EMAIL = b"<EMAIL>"

# Read backwards from the @, where a two-byte letter has its bytes swapped.
_REVERSED_NAME = re.compile(rb"(?:[\w%+-]|[\x80-\xbf][\xc3-\xc5]|[.'](?=\w))++")
# A capitalised last label starts the next sentence, and one before a bracket is a method: `a@b.dot(c)`.
_DOMAIN = re.compile(
    rb"@(?:(?:[a-zA-Z0-9-]|[\xc3-\xc5][\x80-\xbf]){1,63}+\.){1,8}"
    rb"(?:(?i:com|org|net|edu|gov|cn)(?![a-z])|(?:[a-z]{2,24}+|[A-Z]{2,24}+)(?![a-z_(]))"
)
_PROVIDER = r"(?:gmail|hotmail|outlook|yahoo|icloud|qq|163|126|sina|sohu|foxmail)"
_DOT = r"(?:\.|\ dot\ |\ ?[\[({]dot[\])}]\ ?)"
# Addresses that were written to escape a program.
_SPELLED = pattern(rf"""
    (?: (?P<plain>\ at\ ) | \ ?[\[({{]at[\])}}]\ ? | \#(?={_PROVIDER}\.c) )
    (?P<provider>(?={_PROVIDER}\b))? (?:[a-z0-9-]{{1,63}}+{_DOT}){{1,4}} (?:com|org|net|edu|gov|info|[a-z]{{2}})\b""")
_SPELLED_SIGNS = (b"[at]", b"(at)", b"{at}", b"[AT]", b"(AT)")
_INVITATION = pattern(
    r"(?:\be-?mail|\bmail|\bcontact|\bwrite\ to|\breach\ me|邮箱)(?:\ (?:me|us|is|at))*(?::|：)?\ ?\Z"
)
_FILE_NAME = re.compile(rb"(.*\.(?:com|org|net|edu|gov|cn|io|uk|de))(?:\.[a-z0-9]{3,8}|\.gz|\.xz|\.md)+")
_LONGEST_NAME = 128
_NOT_NAMES = (b"git", b"this", b"return")  # a remote, and Kotlin's labels
_FILE_TYPES = tuple(b".png .jpg .jpeg .gif .svg .webp .js .css .json .html .htm .shtml .php .aspx .service".split())


def find_emails(draft: Draft) -> Iterator[Edit]:
    text, done = draft.text, 0
    for sign in draft.find(b"@").tolist():
        if sign < done or not (domain := _DOMAIN.match(text, sign)):
            continue
        named_after = _FILE_NAME.fullmatch(domain[0])  # ana@example.org.json
        name = _name_before(text, sign, done)
        start, stop = sign - len(name), sign + len(named_after[1] if named_after else domain[0])
        if not name or name in _NOT_NAMES or text.endswith(_FILE_TYPES, sign, stop):
            continue
        if text[start - 1] == ord("<") and text[stop] == ord(">"):
            start, stop = start - 1, stop + 1
        elif text[start - 1] == ord("\\") and name[0] in b"nt":  # an escape in a string
            start += 1
        yield start, stop, EMAIL
        done = stop
    yield from _spelled_out(draft)


def _spelled_out(draft: Draft) -> Iterator[Edit]:
    text, signs = draft.text, draft.find_any(_SPELLED_SIGNS, rare=b"[({").tolist()
    places = [sign - (text[sign - 1] == ord(" ")) for sign in signs] + draft.find(b"#", after=LETTERS + DIGITS).tolist()
    places += [text.rfind(b" at ", max(dot - 68, 0), dot) for dot in draft.find_word(b" dot ").tolist()]
    for place in places:
        if place > 0 and (rest := _SPELLED.match(text, place)) and (name := _name_before(text, place, 0)):
            start = place - len(name)
            # "available at example dot com" names a site
            invited = rest["provider"] is not None or _INVITATION.search(text, max(start - 32, 0), start)
            if invited or not rest["plain"] or not name.isalpha():
                yield start, rest.end(), EMAIL


def _name_before(text: bytes, sign: int, earliest: int) -> bytes:
    backwards = _REVERSED_NAME.match(text[max(sign - _LONGEST_NAME, earliest) : sign][::-1])
    return backwards[0][::-1].lstrip(b"+-") if backwards else b""
