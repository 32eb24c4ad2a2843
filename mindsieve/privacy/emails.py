"""Finds e-mail addresses."""

import re
from collections.abc import Iterator

from mindsieve.privacy.false_positives import HANZI
from mindsieve.text.draft import DIGITS, LETTERS, Draft, Edit, pattern

EMAIL = b"<EMAIL>"

_LETTER = r"[\xc3-\xd5][\x80-\xbf]"  # Latin with accents, Greek and Cyrillic
# Read backwards from the @, where a two-byte letter has its bytes swapped. Markdown and Perl escape `_` and `@`.
_REVERSED_NAME = re.compile(rb"\\?(?:_\\|[\w%+-]|[\x80-\xbf][\xc3-\xd5]|[.'](?=\w|[\x80-\xbf][\xc3-\xd5]))++")
# Several people at one host, as in papers.
_NAMES = pattern(r"\\?[{\[(]\ ?[a-z][\w.+-]*+(?:\ ?[,|;]\s{0,2}[\w.+-]++)*+\ ?\\?[}\])]\ ?\Z")
# Chinese has no spaces, so a name is the few hanzi after a mark or a word such as 给. `后缀是@qq.com` has none.
_LEADS_IN = "给|給|到|至|箱|是|为|為|系|用|以|加|的|如|和|或|缀|綴|发|發"
_CHINESE_NAME = pattern(rf"(?:(?!{_LEADS_IN}){HANZI}){{2,6}}\Z")
_COMMON = "com|org|net|edu|gov|cn"
_CHINESE_TOP = "中国|中國|公司|网络|網絡|香港|台湾|台灣"
# A capitalised last label starts the next sentence, and one before a bracket is a method: `a@b.dot(c)`.
_DOMAIN = pattern(rf"""@
    (?: (?:[a-z0-9-]|{_LETTER}){{1,63}}+
        (?:\.|(?:。|．)(?=cn\b|(?<!(?:com|org|net|edu|gov)...)(?:{_COMMON})\b)) ){{1,8}}
    (?: (?:{_COMMON})(?![a-z]) | xn--[a-z0-9-]++ | рф | (?:{_CHINESE_TOP})(?!{HANZI})
      | (?: (?<=\.co\.|\.ac\.|\.ne\.|\.or\.) | (?<=\.(?:com|org|net|edu|gov)\.) )
        (?:uk|jp|kr|nz|za|au|tw|hk|sg|br|mx)\b
      | (?P<rare>(?-i:[a-z]{{2,24}}+|[A-Z]{{2,24}}+)) (?![a-z_(])
      | (?:de|fr|uk|ru|jp|io|ca|info)\b )
  | @ (?:[a-z0-9-]|{HANZI}){{1,20}}+ \.
    (?: (?:{_COMMON})(?:\.(?:cn|tw|hk))?(?![a-z]) | (?:{_CHINESE_TOP})(?!{HANZI}) )""")
# `@` also multiplies matrices.
_PRODUCT = pattern(r"""(?: [\w.+-]*@(?:\w|self|np|torch) | \w@\w+ ) \.(?:\w+\.)*
        (?!(?:dev|app|xyz|top|biz|info)\Z)[a-z]{3,}
    | .*\.(?:mean|sum|shape|transpose|weights?|bias|values|data|grad|real|imag|numpy|flatten|reshape|max|min|norm)""")
_PROVIDER = r"(?:gmail|hotmail|outlook|yahoo|icloud|qq|163|126|sina|sohu|foxmail)"
_DOT = r"(?:\.|。|点|點|\ dot\ |\ ?[\[({]dot[\])}]\ ?|\ ?\.\ ?(?=com\b))"
# Addresses that were written to escape a program, or split into words by one.
_SPELLED = pattern(rf"""
    (?: (?P<plain>\ at\ |\ @\ ?|@\ ) | \ ?[\[({{]at[\])}}]\ ? | [\#@](?={_PROVIDER}{_DOT}c) )
    (?P<provider>(?={_PROVIDER}\b))? (?:[a-z0-9-]{{1,63}}+{_DOT}){{1,4}} (?:com|org|net|edu|gov|info|[a-z]{{2}})\b""")
_SPELLED_SIGNS = (b"[at]", b"(at)", b"{at}", b"[AT]", b"(AT)")
_INVITATION = pattern(
    r"(?:\be-?mail|\bmail|\bcontact|\bwrite\ to|\breach\ me|邮箱)(?:\ (?:me|us|is|at))*(?::|：)?\ ?\Z"
)
_FILE_NAME = re.compile(rb"(.*\.(?:com|org|net|edu|gov|cn|io|uk|de))(?:\.[a-z0-9]{3,8}|\.gz|\.xz|\.md)+")
_ENDS_LIKE_HOST = pattern(rf"dot|\.(?:{_COMMON})\b")
_LONGEST_NAME = 128
_NOT_NAMES = (b"git", b"this", b"return")  # a remote, and Kotlin's labels
_FILE_TYPES = tuple(b".png .jpg .jpeg .gif .svg .webp .js .css .json .html .htm .shtml .php .aspx .service".split())


def find_emails(draft: Draft) -> Iterator[Edit]:
    text, done = draft.text, 0
    broken = []
    for sign in draft.find(b"@").tolist():
        if sign < done:
            continue
        domain = _DOMAIN.match(text, sign)
        if not domain or text[sign - 1] == ord(" "):
            broken.append(sign)
        if not domain:
            continue
        named_after = _FILE_NAME.fullmatch(domain[0])  # ana@example.org.json
        name = _name_before(text, sign, done) or _other_name_before(text, sign, done)
        start, stop = sign - len(name), sign + len(named_after[1] if named_after else domain[0])
        if not name or name.rstrip(b"\\") in _NOT_NAMES or text.endswith(_FILE_TYPES, sign, stop):
            continue
        if domain["rare"] and _PRODUCT.fullmatch(text, start, stop):
            continue
        if text[start - 1] == ord("<") and text[stop] == ord(">"):
            start, stop = start - 1, stop + 1
        elif text[start - 1] == ord("\\") and name[0] in b"nrtbf":  # an escape in a string
            start += 1
        yield start, stop, EMAIL
        done = stop
    yield from _spelled_out(draft, broken)


def _spelled_out(draft: Draft, broken: list[int]) -> Iterator[Edit]:
    """The addresses written as `name [at] host` and the like. `broken` has the `@` signs of no plain address."""
    text, signs = draft.text, broken + draft.find_any(_SPELLED_SIGNS, rare=b"[({").tolist()
    places = [sign - (text[sign - 1] == ord(" ")) for sign in signs] + draft.find(b"#", after=LETTERS + DIGITS).tolist()
    places += [text.rfind(b" at ", max(dot - 68, 0), dot) for dot in draft.find_word(b" dot ").tolist()]
    for place in places:
        if place > 0 and (rest := _SPELLED.match(text, place)) and (name := _spelled_name_before(text, place)):
            start = place - len(name)
            # "available at example dot com" names a site
            invited = rest["provider"] is not None or _INVITATION.search(text, max(start - 32, 0), start)
            if invited or not rest["plain"] or (not name.isalpha() and _ENDS_LIKE_HOST.search(rest[0])):
                yield start, rest.end(), EMAIL


def _spelled_name_before(text: bytes, place: int) -> bytes:
    several = _other_name_before(text, place, 0) if text[place - 1] == ord("}") else b""
    return several or _name_before(text, place, 0)


def _name_before(text: bytes, sign: int, earliest: int) -> bytes:
    backwards = _REVERSED_NAME.match(text[max(sign - _LONGEST_NAME, earliest) : sign][::-1])
    return backwards[0][::-1].lstrip(b"+-") if backwards else b""


def _other_name_before(text: bytes, sign: int, earliest: int) -> bytes:
    names, reach = (_CHINESE_NAME, 18) if text[sign - 1] > 0x7F else (_NAMES, 4 * _LONGEST_NAME)
    found = names.search(text, max(sign - reach, earliest), sign)
    return found[0] if found else b""
