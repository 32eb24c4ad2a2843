"""Applies a step to a very long document a section at a time, since steps need memory for every line, tag and link.

Each cut is tested first: the step must give the same result for the text around the cut in two halves as in one piece.
So no cut falls inside a tag or a phone number, whatever the step looks for.

Two limits remain. Code without fences is recognised in each section separately. If no safe place is within reach, as in
a script or comment of over 240 KB, the cut is made anyway, and that markup can stay in the text.
"""

import re
from bisect import bisect
from collections.abc import Callable, Iterator
from itertools import chain, islice
from typing import Any, NamedTuple, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mindsieve.heartbeat import still_working
from mindsieve.text.html_patterns import HIDDEN_ELEMENT

SECTION_BYTES = 2 << 20
_CONTEXT_BYTES = 8 << 10  # on each side of a cut that is tried; a private key fits
_REACH_BYTES = 256 << 10  # in which a cut is looked for
_CUTS_TRIED = 8  # of each kind
_CHARACTER = re.compile(rb"(?![\x80-\xbf])")
_CUTS = [*map(re.compile, (rb"\n\r?\n(?=\S)", rb"\n(?=\S)", rb" (?=\S)", rb"(?=[<\[&])|[,;]")), _CHARACTER]
_FENCED = re.compile(rb"^[> ]*+(`{3,}+)[^`\n]*+\n(.*?)(?:^[> ]*+\1`*+\s*?$|\Z)", re.MULTILINE | re.DOTALL)

Result = TypeVar("Result", bound=NamedTuple)  # of arrays with an entry a document: `text`, `kind` and counts
Step = Callable[[pa.LargeStringArray, np.ndarray], Result]  # takes the texts, and which of them are source files


def by_section(
    step: Step[Result],
    text: pa.LargeStringArray,
    is_source: np.ndarray,
    only: str | None = None,
    step_within: Callable[[bytes], Step[Result]] | None = None,
    finish: Callable[[bytes], dict[str, Any]] | None = None,
) -> Result:
    """Applies `step` to the texts, and joins the results of each long text's sections.

    A document whose sections differ in kind is mixed, unless `only` names the kind whose sections are kept.
    `step_within` takes a long document and returns the step for its sections, if they need to know something about the
    whole. `finish` takes the joined text and returns the columns that can be made only from that.
    """
    is_long = pc.binary_length(text).to_numpy() > SECTION_BYTES
    if not is_long.any():
        return step(text, is_source)
    result = step(pc.if_else(is_long, "", text), is_source)
    joined = []
    for row in np.flatnonzero(is_long).tolist():
        whole = text[row].as_buffer().to_pybytes()
        joined.append(_Document(step_within(whole) if step_within else step, whole, is_source[row]).result(only))
        if finish:
            joined[-1] |= finish(joined[-1]["text"])
    columns = (_with(column, is_long, [each[name] for each in joined]) for name, column in result._asdict().items())
    return result._make(columns)


def _with(column: pa.Array | np.ndarray, chosen: np.ndarray, values: list[Any]) -> pa.Array | np.ndarray:
    if isinstance(column, pa.Array):
        return pc.replace_with_mask(column, pa.array(chosen), pa.array(values, column.type))
    column[chosen] = values
    return column


class _Section(NamedTuple):
    text: bytes
    kind: str
    counts: dict[str, int]


class _Document:
    def __init__(self, step: Step[Any], text: bytes, is_source: bool) -> None:
        self.step, self.text, self.is_source = step, text, is_source
        self.fenced = np.fromiter(chain.from_iterable(block.span(2) for block in _FENCED.finditer(text)), np.int64)

    def result(self, only: str | None) -> dict[str, Any]:
        sections, seams, start = list[_Section](), [b""], 0
        while start < len(self.text):
            stop, seam = self._cut(start + SECTION_BYTES - _REACH_BYTES)
            sections.append(self._section(start, stop))
            seams.append(seam)
            start = stop
            still_working()
        kinds = {section.kind for section in sections if section.text} or {sections[0].kind}
        kind = kinds.pop() if len(kinds) == 1 else only or "mixed"
        pairs = zip(seams, sections, strict=False)
        kept = [(seam, section.text) for seam, section in pairs if section.text and kind in (section.kind, "mixed")]
        return {
            "text": b"".join(islice(chain.from_iterable(kept), 1, None)),
            "kind": kind,
            **{name: sum(section.counts[name] for section in sections) for name in sections[0].counts},
        }

    def _section(self, start: int, stop: int) -> _Section:
        """Applies the step to one section. A section that starts inside a fenced block is given an opening fence."""
        fence = b"```\n" * (int(self.fenced.searchsorted(start, "right")) % 2)
        found = self.step(pa.array([fence + self.text[start:stop]], pa.large_string()), np.array([self.is_source]))
        columns = found._asdict()
        text = columns.pop("text")[0].as_buffer().to_pybytes().removeprefix(fence) if "text" in columns else b""
        kind = columns.pop("kind")[0].as_py() if "kind" in columns else ""
        return _Section(text, kind, {name: int(values[0]) for name, values in columns.items()})

    def _cut(self, near: int) -> tuple[int, bytes]:
        """Returns a safe place shortly after `near`, and the white space that must go back between the two sections."""
        if near + _REACH_BYTES >= len(self.text):
            return len(self.text), b""
        for place in self._places(near):
            start, stop = self._edge(place - _CONTEXT_BYTES), self._edge(place + _CONTEXT_BYTES)
            spans = (start, stop), (start, place), (place, stop)
            whole, before, after = (self._section(*span) for span in spans)
            seam = whole.text[len(before.text) : len(whole.text) - len(after.text)]
            adds_up = all(count == before.counts[name] + after.counts[name] for name, count in whole.counts.items())
            if adds_up and not seam.strip() and before.text + seam + after.text == whole.text:
                return place, seam
        place = next(self._places(near))
        return place, b"\n" * self.text.endswith(b"\n", 0, place) or b" " * self.text.endswith(b" ", 0, place)

    def _places(self, near: int) -> Iterator[int]:
        """Places to try, the best first. None is in a script, a style or a comment, whose ends the test may not see."""
        last = near + _REACH_BYTES
        unseen = HIDDEN_ELEMENT.finditer(self.text, max(near - SECTION_BYTES, 0), last - _CONTEXT_BYTES)
        bounds = [bound for found in unseen for bound in (found.start() + 1, found.end())]
        for cut in _CUTS:
            places = (found.end() for found in cut.finditer(self.text, near, last))
            yield from islice((place for place in places if bisect(bounds, place) % 2 == 0), _CUTS_TRIED)

    def _edge(self, near: int) -> int:
        """The first place from `near` on where a character starts."""
        return next(_CHARACTER.finditer(self.text, near)).start()
