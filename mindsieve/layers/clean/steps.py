"""The steps of cleaning, in order."""

from collections.abc import Iterator
from functools import partial
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mindsieve.config.clean import CleanSettings
from mindsieve.layers.clean.bbcode import fence_forum_code, forum_edits
from mindsieve.layers.clean.character_forms import unify_forms
from mindsieve.layers.clean.html_tags import Outline, may_hold_markup, strip_markup
from mindsieve.layers.clean.links import link_edits, url_edits
from mindsieve.layers.clean.markdown import layout_residue, list_numbers, markdown_marks
from mindsieve.layers.clean.mojibake import repair_mojibake
from mindsieve.layers.clean.whitespace import tidy_spaces
from mindsieve.layers.clean.wikitext import wiki_edits
from mindsieve.privacy.masking import mask_personal_data
from mindsieve.text.code import find_code, mark_code
from mindsieve.text.draft import Draft, Edit
from mindsieve.text.draft_lines import Lines
from mindsieve.text.normalise import compose_accents, normalise_characters
from mindsieve.text.prose import KINDS, MIXED, classify_documents, cut_mixed
from mindsieve.text.sections import by_section
from mindsieve.text.urls import find_urls, url_counts


class Cleaned(NamedTuple):
    text: pa.LargeStringArray
    kind: pa.StringArray
    urls: np.ndarray
    url_chars: np.ndarray
    masked: np.ndarray


def clean_documents(text: pa.LargeStringArray, is_source: np.ndarray, settings: CleanSettings) -> Cleaned:
    """Cleans a batch.

    A long document is cleaned in sections, and masked after they are joined, since a table's heading applies to the
    rows of later sections.
    """
    unmasked = partial(clean_text, settings=settings.model_copy(update={"mask": ()}))

    def mask(joined: bytes) -> dict[str, Any]:
        draft, counts = mask_personal_data(Draft(b"\0%b\0" % joined, normalised=True), settings.mask)
        return {"text": draft.text[1:-1], "masked": counts[0]}

    step = partial(clean_text, settings=settings)
    return by_section(
        step, text, is_source, settings.only, lambda whole: partial(unmasked, outline=Outline.of(whole)), mask
    )


def clean_text(
    text: pa.LargeStringArray, is_source: np.ndarray, settings: CleanSettings, outline: Outline | None = None
) -> Cleaned:
    """Applies every step to whole texts. `outline` describes the document if they are sections of a long one."""
    if settings.mojibake:  # first, as it needs the controls that the character step removes
        text = repair_mojibake(text)
    # HTML hides characters and line breaks from every other step, so its documents are read twice.
    if settings.markup and (chosen := may_hold_markup(text) & ~is_source).any():
        draft = mark_code(normalise_characters(text.filter(chosen), settings.full_width))
        if (fenced := fence_forum_code(draft)) is not draft:
            draft = mark_code(fenced)
        text = pc.replace_with_mask(text, pa.array(chosen), strip_markup(draft, outline).documents())

    code = find_code(normalise_characters(compose_accents(text), settings.full_width), is_source)
    lines, parts = code.lines, classify_documents(code, is_source)
    if settings.only:
        wanted = KINDS.index(settings.only).as_py()
        lines = Lines(cut_mixed(code, parts, wanted))
        parts.kinds[parts.kinds == MIXED] = wanted

    draft = lines.draft
    found = find_urls(draft)
    urls, url_chars = url_counts(draft, found)
    edits = _markup_edits(lines, settings)
    if settings.urls != "keep":
        replacement = b" " if settings.urls == "space" else settings.url_placeholder.encode()
        edits = chain(edits, url_edits(draft, found, replacement))
    draft = unify_forms(draft.edited(edits), settings)
    # Masking comes last, since another step could join the pieces of an address that it had not recognised.
    draft, masked = mask_personal_data(tidy_spaces(draft) if settings.white_space else draft, settings.mask)
    return Cleaned(draft.documents(), KINDS.take(parts.kinds), urls, url_chars, masked)


def _markup_edits(lines: Lines, settings: CleanSettings) -> Iterator[Edit]:
    draft, all_marks = lines.draft, settings.markdown_marks
    yield from link_edits(draft, settings.urls != "keep" or all_marks, settings.markup or all_marks)
    if settings.markup:
        yield from wiki_edits(draft)
        yield from forum_edits(draft)
    if settings.markup or all_marks:
        yield from layout_residue(lines)
    if settings.list_numbers:
        yield from list_numbers(lines)
    if all_marks:
        yield from markdown_marks(lines)
