"""Finds obvious secrets: private keys, tokens of well-known formats, and passwords in URLs and assignments."""

import re
from collections.abc import Iterator

import numpy as np

from mindsieve.clean.draft import Draft, Edit, among, pattern

SECRET = b"<SECRET>"

# Line breaks may be escaped, as in JSON. A key that was cut short has no last line.
_KEY = re.compile(
    rb"""-----BEGIN[A-Z0-9 ]{0,20}\ PRIVATE\ KEY(?:\ BLOCK)?-----
         (?: (?:%(gap)b) (?:Proc-Type|DEK-Info|Version|Comment):[ -\[\]-~]{0,200}+ )*+
         (?: (?:%(gap)b) (?:[A-Za-z0-9+/=]|\\/){16,}+ )++
         (?: (?: (?:%(gap)b) [A-Za-z0-9+/=.]++ ){0,3} (?:%(gap)b) -----END[A-Z0-9 ]{1,40}----- )?"""
    % {b"gap": rb"""(?:[\s"'>#,]|\\{1,2}[nr]|<br\ ?/?>){0,80}+"""},
    re.VERBOSE,
)
_TOKENS = {  # what follows each prefix
    (b"AKIA",): rb"[A-Z0-9]{16}",  # AWS
    (b"AKID", b"LTAI"): rb"[A-Za-z0-9]{12,32}",  # Tencent Cloud, Alibaba Cloud
    (b"AIza",): rb"[\w-]{35}",  # Google
    (b"ghp_", b"gho_", b"ghu_", b"ghs_", b"ghr_", b"hf_", b"npm_"): rb"[A-Za-z0-9]{30,}+",
    (b"github_pat_", b"sk_live_", b"rk_live_", b"sk_test_", b"glpat-", b"pypi-AgE"): rb"[\w-]{20,}+",
    (b"xoxb-", b"xoxp-", b"xoxa-", b"xoxs-"): rb"\d[\w-]{16,}+",  # Slack
    (b"sk-",): rb"(?:(?:proj|ant|svcacct)-[\w-]{20,}+|[A-Za-z0-9]{20,}+)",
    (b"eyJ",): rb"[\w-]{8,2000}+\.eyJ[\w-]{8,}+\.[\w-]*+",  # a JSON web token
}
_TOKEN = re.compile(
    rb"(?:(?<![A-Za-z0-9])|(?<=\\n))(?:%b)(?![A-Za-z0-9])"
    % b"|".join(b"(?:%b)%b" % (b"|".join(prefixes), rest) for prefixes, rest in _TOKENS.items())
)
_STARTS = (b"PRIVATE KEY", *(prefix for prefixes in _TOKENS for prefix in prefixes))
_IN_URL = re.compile(rb"://[\w.%+@-]{0,64}+:(?!\d{1,5}[,;?#])([!$-.0-;=@-Z^-z~]{1,128})@[\w\[]")
_PLACEHOLDER = pattern(r"pass(?:word|wd)?|pwd|secret|token|x+|\*+|\.+|\$\w+|%s|your[\w-]*")
_NAME = pattern(r"""(?: (?P<password>passw(?:or)?d) | (?:api|access|secret|private|app)[_\ -]?key | secret | token
                      | authorization ) ["']?\ ?\Z""")
_NAME_ENDS = np.array([int.from_bytes(end) for end in b"ord swd key ret ken ion".split()], np.uint32)
_VALUE = re.compile(rb"""[:=] ?["']?(?:(?:Bearer|Basic|token) )?([\w+/=!@#%^*~-]{6,512}+)(?![(\[<]|\.\w)""")
_LETTER_MEETS_DIGIT = re.compile(rb"[a-zA-Z](?=\d)|\d(?=[a-zA-Z])")
_PARAMETER = re.compile(
    rb"([?&;](?:[\w.-]{0,20}(?:signature|token|sess(?:ion)?_?id)|sig|sign|sid|auth(?:_key)?)=)[\w%+/=.~-]{16,}+", re.I
)


def without_url_secrets(text: bytes) -> bytes:
    """Signatures and session ids, in URLs beside the text. The text's own URLs are replaced whole."""
    return _PARAMETER.sub(rb"\1" + SECRET, text) if b"=" in text else text


def find_secrets(draft: Draft) -> Iterator[Edit]:
    text, done = draft.text, 0
    for start in draft.find_any(_STARTS, rare=b"KLzJ_-").tolist():
        if start < done:
            continue
        if text[start] == ord("P"):
            found = _KEY.match(text, max(text.rfind(b"-----BEGIN", max(start - 32, 0), start), 0))
        else:
            found = _TOKEN.match(text, start)
        if found:
            yield *found.span(), SECRET
            done = found.end()
    signs = draft.find_bytes(b":=")
    for place in signs[draft.at(signs + 1) == ord("/")].tolist():
        if (found := _IN_URL.match(text, place)) and not _PLACEHOLDER.fullmatch(found[1]):
            yield *found.span(1), SECRET
    yield from _assigned(draft, signs)


def _assigned(draft: Draft, signs: np.ndarray) -> Iterator[Edit]:
    """A value under a name that says what it is. It must look made up of chance, and so not like a variable."""
    ends = signs - (draft.at(signs - 1) == ord(" "))
    ends -= among(draft.at(ends - 1), b"\"'")
    last_three = sum((draft.at(ends - 1 - back) | np.uint32(0x20)) << 8 * back for back in range(3))
    for sign in signs[np.isin(last_three, _NAME_ENDS)].tolist():
        if (value := _VALUE.match(draft.text, sign)) and (name := _NAME.search(draft.text, max(sign - 16, 0), sign)):
            changes = len(_LETTER_MEETS_DIGIT.findall(value[1]))
            if changes >= 1 if name["password"] else (changes >= 2 and len(value[1]) >= 16):
                yield *value.span(1), SECRET
