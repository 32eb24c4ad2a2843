"""Removes what is left of wiki markup: templates, categories, link brackets, bold marks and heading marks."""

import re
from collections.abc import Iterator

from mindsieve.text.draft import Draft, Edit, pattern

_HIDDEN = pattern(r"""
    \[\[ (?:category|file|image|分类|分類|文件|檔案) : (?:[^\[\]\0\n]|\[\[[^\[\]\0\n]{1,200}+\]\]){1,600}+ \]\]
  | \{\{ (?: (?:cite|infobox)\ [^{}|\0]{1,40}+ | citation(?:\ needed)? | reflist | refimprove | sfn | short\ description
           | use\ [dmy]{3}\ dates | authority\ control | defaultsort:[^{}|\0]{1,80}+ | [\w-]{1,30}-stub | 来源请求 )
         (?: \| (?:[^{}\0]|\{\{[^{}\0]{1,400}+\}\}){0,4000}+ )? \}\}
  | \[ (?:citation\ needed|来源请求|來源請求) \]""")
_EDIT = pattern(r"\[(?:edit|编辑|編輯)\](?=[\s\0])")
_BEFORE_BUTTON = pattern(r"(?:点击|點擊|单击|选择|選擇|点|按|\]|[>→-]|\b(?:the|click|press|select|on))\ ?\Z")
# Not a nested list, a subscript, a shell test, a C++ attribute or a slot of JavaScript's specification.
_LINK = re.compile(
    rb"""(?<![\w\[="'(]) \[\[
         (?! (?:nodiscard|noreturn|fallthrough|deprecated|likely|unlikely|Prototype|Get|Set|Call|Construct|Scopes?
               |Class|Value|Writable|Enumerable|Configurable|Environment)\] )
         (?: [^\[\]|\0\n]{1,200}+\| (?=[^\s\]])
           | (?= [A-Z\x80-\xff][^\[\]\0\n] | [a-z][a-z -]{2,}+\] | \d{4}\] ) (?![^\]\0\n]{0,200}[_:="]) )
         ([^\[\]|\0\n]{1,200}+) \]\] (?!\])""",
    re.VERBOSE,
)
_BOLD = re.compile(rb"(?<![\w'=(])(?<!= )('''(?:'')?+)(?=[^\s'])(?:[^'\0\n]|'(?!'')){1,200}+(?<! )(\1)(?!')")
_HEADING = re.compile(rb"(?<=[\0\n])(={2,6}+ ?+)[^=\s\0][^=\0\n]{0,120}?( ?={2,6}) *(?=[\0\n])")
_STARTS = (b"[[", b"{{", b"[cit", b"[edit]", *(f"[{word}".encode() for word in ("编辑", "編輯", "来源请", "來源請")))


def wiki_edits(draft: Draft) -> Iterator[Edit]:
    text, places = draft.text, draft.find_any((*_STARTS, b"'''", b"\n==", b"\0=="), rare=b"[{'=")
    for place in places[draft.in_prose(places + 1)].tolist():
        if text[place] in b"\0\n":
            if (heading := _HEADING.match(text, place + 1)) and heading[1].strip() == heading[2].strip():
                yield from ((*heading.span(group), b"") for group in (1, 2))
        elif text[place] == ord("'"):
            if (bold := _BOLD.match(text, place)) and not _fills_line(bold):  # that is a docstring
                yield from ((*bold.span(group), b"") for group in (1, 2))
        elif (hidden := _HIDDEN.match(text, place)) or (
            (hidden := _EDIT.match(text, place)) and not _BEFORE_BUTTON.search(text, max(place - 12, 0), place)
        ):
            yield draft.removal(*hidden.span())
        elif (link := _LINK.match(text, place)) and not (link[0].islower() and _fills_line(link)):  # that is TOML
            yield from ((place, link.start(1), b""), (link.end(1), link.end(), b""))


def _fills_line(found: re.Match[bytes]) -> bool:
    lead = found.string[max(found.start() - 40, 0) : found.start()].rstrip(b" \t")
    return lead[-1:] in b"\0\n" and found.string[found.end()] in b"\0\n"
