"""Says in words what raised a page's score.

A piece of evidence is a group of features. Its weight is how far the log-odds fall once they take the values of a usual
good page. The words never quote the page, so they are safe to show anywhere.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mindsieve.layers.junk import UNKNOWN
from mindsieve.layers.junk.model import Model, Scored

# `+` marks a feature that supports the words only where it is higher than usual, and `-` one that does where lower.
FEATURES = {
    "its words are common on junk pages": "+junk_words",
    "its wording resembles spam": "+spam_words +spam_run +pitches",
    "its title resembles those of spam": "+title_spam_words +title_spam_run +title_pitches",
    "its menus or footer resemble those of spam": "+rest_spam_words +rest_spam_run +rest_pitches",
    "its title is unlike an article's": "title_units title_repeats title_commas title_bars title_dots title_digits "
    "title_latin title_marks",
    "its title's phrase is pasted through the page": "+title_at_breaks +title_share +title_phrase +title_pasted "
    "+title_in_rest +rest_title_phrase",
    "its text has little to do with its title": "-title_found",
    "it repeats words and phrases": "+repeated_share +top_phrase +top_phrase_rate -distinct_share",
    "its paragraphs have little in common": "+adrift_share +longest_adrift -near_links +far_links",
    "its words come in odd combinations": "+salad_words rare_share +unknown_pairs -pair_frequency break_frequency",
    "it reads like an error or a notice": "+empty_words",
    "it reads like a list of links or teasers": "+index_words +menu_terms +ellipses +link_share",
    "it has little running text": "-size -units -sentences -passages -line_units -longest_line -long_line_share "
    "-ended_line_share -sentence_share clause_units +run_on_share +rest_units",
    "its mix of marks, digits and letters is unusual": "space_share stop_share punctuation_share symbol_share "
    "broken_share digit_share latin_share rare_han_share capitals bars commas dashes dots",
    "its URL is shaped like a doorway page's": "+host_size +port path_size +query_size +host_digits +host_dots "
    "-host_vowels",
}
_OWN = "it resembles documents that your review marked as bad"
_LEAST_WEIGHT, _MOST_PIECES = 0.3, 3


def evidence(model: Model, scored: Scored, explained: np.ndarray) -> pa.StringArray:
    """The strongest pieces for each of the `explained` pages, and null for the others."""
    features = scored.features[:, explained]
    weights = [scored.shipped[explained] - _without(model, features, scored.names, each) for each in FEATURES.values()]
    weights.append(scored.own[explained])
    order = np.argsort(np.negative(weights), axis=0, kind="stable")[:_MOST_PIECES]
    is_weak = np.take_along_axis(np.array(weights), order, axis=0) < _LEAST_WEIGHT
    is_weak[0] = False
    words = pa.array([*FEATURES, _OWN])
    pieces = [words.take(pa.array(places, mask=weak)) for places, weak in zip(order, is_weak, strict=True)]
    joined = pc.binary_join_element_wise(*pieces, "; ", null_handling="skip")
    return joined.take(pa.array(explained.cumsum() - 1, mask=~explained))


def _without(model: Model, features: np.ndarray, names: list[str], group: str) -> np.ndarray:
    changed = features.copy()
    for name in group.split():
        row = names.index(name.lstrip("+-"))
        usual, values = model.usual[row], features[row]
        towards_usual = {"+": np.minimum(values, usual), "-": np.maximum(values, usual)}.get(name[0], usual)
        changed[row] = np.where(values == UNKNOWN, values, towards_usual)
    return model.is_junk.log_odds(changed)
