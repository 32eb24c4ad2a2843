"""Describes each page by named features. After any change to them, run benchmarks/fit_junk.py again."""

import numpy as np

from mindsieve.layers.junk import Features
from mindsieve.layers.junk.cohesion import cohesion
from mindsieve.layers.junk.pages import Pages
from mindsieve.layers.junk.repeats import repeats
from mindsieve.layers.junk.shape import character_mix, line_shape, title_shape, url_shape
from mindsieve.layers.junk.terms import OWN, RUN, SPAM, Terms
from mindsieve.text import spam_scores
from mindsieve.text.language_id import CHINESE, ENGLISH, count_words, identify, look_up_words

_LISTED = spam_scores.Terms


class Description:
    """What is known of some pages before any weights are applied."""

    def __init__(self, pages: Pages) -> None:
        self.parts = text, title, rest = Terms(pages.text), Terms(pages.title), Terms(pages.rest)
        self._fixed = (
            {"size": pages.sizes, "rest_units": rest.units.counts, "link_share": pages.link_share}
            | _listed_terms(text, title, rest)
            | line_shape(text.units)
            | character_mix(pages.text, text.units)
            | repeats(text.units, title.units, rest.units)
            | title_shape(pages.title, title.units)
            | url_shape(pages.url)
        )

    def features(self, table: np.ndarray) -> tuple[Features, np.ndarray]:
        """The features by a table of terms, and the log-odds that the user's own weights in it add."""
        rows = [terms.rows(table) for terms in self.parts]
        text, title, rest = map(Terms.scores, self.parts, rows)
        wording = dict(
            zip(("junk_words", "spam_words", "salad_words", "empty_words", "index_words"), text, strict=False)
        )
        wording |= {"title_spam_words": title[SPAM], "rest_spam_words": rest[SPAM]}
        wording |= {"spam_run": text[RUN], "title_spam_run": title[RUN], "rest_spam_run": rest[RUN]}
        return wording | cohesion(self.parts[:2], rows[:2]) | self._fixed, text[OWN] + title[OWN] + rest[OWN]

    def is_chinese_or_english(self) -> np.ndarray:
        """For recipes in which `language` is off."""
        units = self.parts[0].units
        labels, _ = identify(units.characters, count_words(units, look_up_words(units)))
        return np.isin(labels, [CHINESE, ENGLISH])


def _listed_terms(*parts: Terms) -> Features:
    listed = [spam_scores.FoundTerms(terms.units) for terms in parts]
    pitches = [each.units_in(_LISTED.GAMBLING_PITCH) + each.units_in(_LISTED.ADULT_PITCH) for each in listed]
    menu_terms = listed[0].units_in(_LISTED.BOILERPLATE) / (parts[0].units.counts + 20)
    return dict(zip(("pitches", "title_pitches", "rest_pitches"), pitches, strict=True), menu_terms=menu_terms)
