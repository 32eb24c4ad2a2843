"""Finds obvious secrets: private keys, tokens of well-known formats, and passwords in URLs and assignments."""

import re
from collections.abc import Iterator

import numpy as np

from mindsieve.privacy.false_positives import preceded_by
from mindsieve.text.draft import Draft, Edit, among, pattern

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
_CURL, _CURL_LOGIN = re.compile(rb"\bcurl [^\0]*\Z"), re.compile(rb"""-u ["']?[\w.@-]{1,64}+:""")
_PLACEHOLDER = pattern(r"pass(?:word|wd)?|pwd|secret|token|x+|\*+|\.+|\$\w+|%s|your[\w-]*")
_NAME = pattern(r"""(?: (?P<password> passw(?:or)?d | (?<![a-z])pwd | passphrase | passcode | _pass )
                      | (?:api|access|secret|private|app)[_\ -]?key | secret | token | authorization )\Z""")
_SIGN = pattern(r"""[:=](?:==?|>)? (?:\*\*(?=\ ))? \ {0,16}""")
# Names that need no sign after them.
_WORDS = tuple(word.encode() for word in ("密码", "密碼", "密 码", "密 碼", "密钥", "密鑰", "口令", "ssword"))
_IN_WORDS = pattern(r"""(?: (?: (?P<password>密\ ?(?:码|碼)|口令) | 密钥|密鑰 ) (?:\*\*|\\?["']|】)?\ ?
                            (?:(?:(?:改|设置|设|重置|默认)?(?:为|是)|為|[:=]|：)(?:\*\*)?\ {0,4}){0,2}
                          | (?<=--pa)ssword\ | ssword\ ?：\ ? | ssword\ (?:is|was):?\  )""")
_QUOTED = pattern(r"""(?: (\\?["'`]) | “|「|【 ) (?:(?:Bearer|Basic|token)\ )?
                      (?P<value> (?:(?!\1)[\ -\[\]-~]){4,512}+ ) (?(1)\1|(?:”|」|】))""")
# It ends before the next parameter, and before a mark that closes a sentence or a bracket.
_PLAIN = r"(?: [\w+/=!@\#$%^*~-] | [&;,?](?![\w.-]{1,40}[=:]|amp;)(?=[\w!@\#$%^*]) | \.(?=[\w!@\#$%^*]) )"
_BARE = pattern(rf"""(?:\\?["'])? (?:(?:Bearer|Basic|token)\ )? (?P<value> {_PLAIN}{{4,512}}+ )
    (?![(\[{{]|<(?!/|br)|\ ?(?:位|个|個|次))""")
# A bracket is part of a password unless it opens arguments, an index or a tag, which close or go on after a comma.
_BRACKET = r"[(\[{<] (?: (?=\d+[a-z]) | (?![^\0\n]{0,200}?(?:[)\]}](?![a-z0-9])|[\w/\"']>|[,(]\ ?[\n\0])) )"
_WITH_MARKS = pattern(rf"""(?P<value> {_PLAIN}{{1,64}}+
    (?: (?: {_BRACKET} | [)\]}}>:'] ) (?=[\w!@\#$%^*]) {_PLAIN}{{1,64}}+ ){{1,8}}+ ) (?![(\[{{])""")
_ELEMENT = pattern(
    r"ssword> \s{0,40} (?:<!\[CDATA\[)? (?P<value>[^<\0\n]{4,512}?) (?:\]\]>)? \s{0,40} </[\w:.-]*ssword>"
)
_MYSQL = re.compile(rb"(?<![\w-])(?:mysql|mariadb)[a-z-]*(?:\.exe)? [^\0\n|;]*\Z")
_MYSQL_PASSWORD = re.compile(rb"-p(?!\s|\d+:\d|assword|ort\b)")
_COOKIE = pattern(r"""[\ "';]{0,4} (?P<name>[\w.-]{1,64}) = (?P<value>[\w%+/=.:|~*!@$-]*+)""")
_SESSION = pattern(r"sess|sid\Z|token|auth|login|remember")
# Variables, paths, templates, and what describes a password.
_NO_SECRET = pattern(r"""\$\w*(?:pass|pwd)[a-z_]*\d? | .*(?:\$\{.*\}|\$\(.*\)|\{\{.*\}\}|%\(\w+\)s).*
    | [./~]*/[\w./-]*
    | (?:sha|md|aes|rsa|utf|base|argon|pbkdf|u?int|bytes)-?\d{1,4}(?:-[a-z]+)? | \d+-(?:\d+|[a-z]{4,}) | [x*.]+""")
# Passwords take these shapes too, and then have several digits, or a digit among letters of both cases.
_LIKE_PLACEHOLDER = pattern(r"""\$[a-z_]\w* | .*(?:\$[{(]|\{\{|%[s(]).* | \{.*\} | <.*> | \[.*\] | %\w+% | your.*
    | (?:\w+_)?(?:pass(?:word|wd)?|pwd)_\w+ | \w+_(?:pass(?:word|wd)?|pwd)\d?""")
_LIKE_PASSWORD = re.compile(rb"(?=.*[a-z])(?=.*[A-Z]).*\d|(?=.*[a-zA-Z]).*\d{3}")
_VARIABLE = pattern(r"""(?:[a-z]+_|user|new|old)?
    (?:input|arg|param|value|val|var|text|txt|str|string|field|entry|edit|box|line|data|temp|tmp|result)
    _?\d (?=[\s\0;,)])""")
_ATTRIBUTE = re.compile(rb"[a-z_][A-Za-z_]*\d?(?:\.[A-Za-z_]+\d{0,2})+(?:@\w+)?")
_ABOUT_PASSWORDS = pattern(r""".*(?:pass|pwd|secret$|contrase|wachtwoord|kennwort|senha).* | (?-i:[A-Z_]+|[A-Z][a-z]+)
    | required | optional | string | hidden | redacted | example | change_?me | default | invalid""")
_LETTER_MEETS_DIGIT = re.compile(rb"[a-zA-Z](?=\d)|\d(?=[a-zA-Z])")
_DIGIT_OR_SYMBOL = re.compile(rb"\d|[a-zA-Z][!@#$%^&*]+[a-zA-Z]")
_PARAMETER = pattern(r"""[?&;] (?: [\w.-]{0,20}(?:signature|token|sess(?:ion)?_?id|credential|secret|[_-]key|apikey)
                                 | sig | sign | sid | auth | key )\Z""")
# How the names and the parameters end, in lower case.
_ENDS = tuple(
    b"word sswd pwd rase scode pass key cret oken zation ature onid on_id ss_id sid ntial sig sign auth okie".split()
)
_END_PAIRS = np.zeros((256, 256), bool)
_END_PAIRS[[end[-2] | 0x20 for end in _ENDS], [end[-1] for end in _ENDS]] = True
_LONGEST_LOGIN = 200  # bytes from `://` to `@`
_LONGEST_PADDING = 16  # bytes between a name and its sign
_PARAMETER_VALUE = re.compile(rb"=((?:[\w%+/=.~-]|\\/){16,}+)(?!\()")
_IN_QUERY = re.compile(rb"(?:://|\?)[!-~]*\Z")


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
    schemes, hosts = signs[draft.at(signs + 1) == ord("/")], np.append(draft.find(b"@"), len(text) + _LONGEST_LOGIN)
    for place in schemes[hosts[np.searchsorted(hosts, schemes)] - schemes < _LONGEST_LOGIN].tolist():
        if (found := _IN_URL.match(text, place)) and not _PLACEHOLDER.fullmatch(found[1]):
            yield *found.span(1), SECRET
    dashes = draft.find(b"-", after=b" ")
    for place in dashes[among(draft.at(dashes + 1), b"up")].tolist():
        if (found := _CURL_LOGIN.match(text, place)) and preceded_by(_CURL, text, place, _LONGEST_LOGIN):
            yield from _value_at(text, found.end(), is_password=True)
        elif (found := _MYSQL_PASSWORD.match(text, place)) and preceded_by(_MYSQL, text, place, _LONGEST_LOGIN):
            yield from _value_at(text, found.end(), is_password=True, is_literal=True)
    yield from _assigned(draft, signs)
    yield from _after_words(draft)


def _assigned(draft: Draft, signs: np.ndarray) -> Iterator[Edit]:
    """Values under a name that says what they are, and the signatures and session ids in URLs."""
    text, ends = draft.text, signs.copy()
    padded = np.arange(len(signs))
    for _ in range(_LONGEST_PADDING):
        padded = padded[among(draft.at(ends[padded] - 1), b" \"'\\*]")]
        if not len(padded):
            break
        ends[padded] -= 1
    chosen = _END_PAIRS[draft.at(ends - 2) | 0x20, draft.at(ends - 1) | 0x20]
    for sign, end in zip(signs[chosen].tolist(), ends[chosen].tolist(), strict=True):
        if not text[max(end - 6, 0) : end].lower().endswith(_ENDS):
            continue
        value = _PARAMETER_VALUE.match(text, sign) if sign == end and _is_parameter(text, sign) else None
        if value and _is_parameter_secret(value):
            yield *value.span(1), SECRET
        elif text[max(end - 6, 0) : end].lower() == b"cookie":
            yield from _cookies(text, sign + 1)
        elif (name := _NAME.search(text, max(end - 16, 0), end)) and (after := _SIGN.match(text, sign)):
            yield from _value_at(text, after.end(), bool(name["password"]))


def _cookies(text: bytes, at: int) -> Iterator[Edit]:
    while found := _COOKIE.match(text, at):
        value, at = found["value"], found.end()
        names_session = len(value) >= 6 and _SESSION.search(found["name"]) and _DIGIT_OR_SYMBOL.search(value)
        if names_session or _is_random(value):
            yield *found.span("value"), SECRET


def _is_random(value: bytes) -> bool:
    return len(value) >= 16 and len(_LETTER_MEETS_DIGIT.findall(value)) >= 2 and b"://" not in value


def _is_parameter(text: bytes, sign: int) -> bool:
    return text[sign] == ord("=") and preceded_by(_PARAMETER, text, sign, 40)


def _is_parameter_secret(value: re.Match[bytes]) -> bool:
    """`;token=next_token_in_line` is code, and `?key=annual-report-2024` names a page."""
    if value.string.endswith(b"key", 0, value.start()):
        return len(_LETTER_MEETS_DIGIT.findall(value[1])) >= 2
    return preceded_by(_IN_QUERY, value.string, value.start(), 1000) or bool(_LETTER_MEETS_DIGIT.search(value[1]))


def _after_words(draft: Draft) -> Iterator[Edit]:
    text = draft.text
    for place in draft.find_word(*_WORDS).tolist():
        if element := _ELEMENT.match(text, place):
            if _is_secret(element["value"], is_password=True, is_literal=True):
                yield *element.span("value"), SECRET
        elif name := _IN_WORDS.match(text, place):
            yield from _value_at(text, name.end(), bool(name["password"]) or name[0].startswith(b"ssword"))


def _value_at(text: bytes, at: int, is_password: bool, is_literal: bool = False) -> Iterator[Edit]:
    if text.endswith((b"=", b"= "), 0, at) and _VARIABLE.match(text, at):
        return
    quoted = _QUOTED.match(text, at)
    marked = _WITH_MARKS.match(text, at) if is_password and not quoted else None
    if not (found := marked if marked and _LIKE_PASSWORD.match(marked["value"]) else quoted or _BARE.match(text, at)):
        return
    value = found["value"]
    if not quoted and (_ATTRIBUTE.fullmatch(value) or (len(value) < 6 and not value.isdigit())):
        return
    if _is_secret(value, is_password, is_literal or bool(quoted) or text.endswith("：".encode(), 0, at)):
        yield *found.span("value"), SECRET


def _is_secret(value: bytes, is_password: bool, is_literal: bool) -> bool:
    """A key must look random. A password need only look unlike a variable or a word about passwords."""
    if _NO_SECRET.fullmatch(value) or (_LIKE_PLACEHOLDER.fullmatch(value) and not _LIKE_PASSWORD.match(value)):
        return False
    if b" " in value:
        return is_password and bool(_LETTER_MEETS_DIGIT.search(value))
    if not is_password:
        return _is_random(value)
    if _DIGIT_OR_SYMBOL.search(value):
        return True
    return is_literal and len(value) >= 6 and value.isalpha() and not _ABOUT_PASSWORDS.fullmatch(value)
