"""The steps of cleaning, in order."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mindsieve.clean.characters import normalise_characters
from mindsieve.clean.code import mark_code
from mindsieve.clean.markup import may_hold_markup, strip_markup
from mindsieve.clean.personal import mask_personal_data
from mindsieve.clean.spaces import tidy_spaces
from mindsieve.clean.urls import find_urls, replace_urls, tally
from mindsieve.config.clean import CleanSettings


class Cleaned(NamedTuple):
    text: pa.LargeStringArray
    urls: np.ndarray
    url_chars: np.ndarray
    masked: np.ndarray


def clean_text(text: pa.LargeStringArray, settings: CleanSettings) -> Cleaned:
    # Markup hides characters and line breaks from every other step, so its documents are read twice.
    if settings.markup and (chosen := may_hold_markup(text)).any():
        stripped = strip_markup(mark_code(normalise_characters(text.filter(chosen), settings.full_width)))
        text = pc.replace_with_mask(text, pa.array(chosen), stripped.documents())
    draft = mark_code(normalise_characters(text, settings.full_width))
    found = find_urls(draft)
    urls, url_chars = tally(draft, found)
    if settings.urls != "keep":
        draft = replace_urls(draft, found, b" " if settings.urls == "space" else settings.url_placeholder.encode())
    draft, masked = mask_personal_data(draft, settings.mask)
    return Cleaned(tidy_spaces(draft) if settings.white_space else draft.documents(), urls, url_chars, masked)
