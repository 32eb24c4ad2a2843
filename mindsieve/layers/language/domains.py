"""Labels a document's domain, such as news or law, from the keywords in its text and its URL.

The keywords are Chinese and English, so text in other languages is labelled only by its URL.
"""

from collections.abc import Iterator
from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mindsieve.documents import Documents
from mindsieve.layers.language import domain_keywords as keywords
from mindsieve.layers.language.domain_mapping import by_host, matching
from mindsieve.layers.language.phrase_weights import Weights, numbers_alike
from mindsieve.text.characters import Kind
from mindsieve.text.hosts import sites_of

DOMAINS = np.array([*keywords.BY_DOMAIN, "code", "other"], object)
_NEWS, _ENCYCLOPEDIA, _FORUM, _TECHNICAL, _MEDICAL, _LAW, _CLASSICAL, _CODE, _OTHER = range(len(DOMAINS))
_MODERN = len(keywords.BY_DOMAIN)
_EXCERPTS, _EXCERPT_UNITS, _OPENING_UNITS = 4, 250, 30
_STRONG = 3
# Scores are in multiples of the evidence that a label needs.
_NEEDED = np.array([0.33, 0.36, 0.38, 0.6, 0.55, 0.6, 0.55])
_DEFINITION, _URL_WORD, _SITE, _CODE_BLOCKS = 0.8, 0.8, 4.0, 0.8


def label_domains(documents: Documents, is_code: np.ndarray) -> np.ndarray:
    scores = domain_scores(documents)
    labels = np.where(scores.max(axis=1) >= 1, scores.argmax(axis=1), _OTHER)
    return DOMAINS[np.where(is_code, _CODE, labels)]


def domain_scores(documents: Documents) -> np.ndarray:
    """A [document, domain] matrix for the domains that have keywords. A score of 1 is enough for a label."""
    units, everyone = numbers_alike(documents.units), np.ones(len(documents), bool)
    everywhere, opening = _weights()
    sampled = np.minimum(units.counts, _EXCERPTS * _EXCERPT_UNITS)
    sums = everywhere.weigh(units, everyone, _EXCERPTS, _EXCERPT_UNITS) / np.sqrt(sampled + 20)[:, None]
    sums[:, _CLASSICAL] -= 1.5 * sums[:, _MODERN] + sums[:, _LAW]  # statutes are written in a classical manner
    scores = sums[:, :_MODERN] / _NEEDED
    scores[:, _FORUM] -= 0.5 * scores[:, [_NEWS, _TECHNICAL]].max(axis=1)  # quotations and tutorials say "I" too
    scores[:, _CLASSICAL] *= units.characters[:, Kind.KANA] * 20 <= units.counts
    scores[:, _ENCYCLOPEDIA] += _DEFINITION * (opening.weigh(units, everyone, 1, _OPENING_UNITS)[:, 0] > 0)
    if documents.has("kind"):
        scores[:, _TECHNICAL] += _CODE_BLOCKS * (documents.values("kind") == "mixed")
    if documents.has("url") and (urls := documents.column("url")).null_count < len(urls):
        scores += _url_scores(urls)
    return scores


def _url_scores(urls: pa.Array) -> np.ndarray:
    listed = {site: domain for domain, sites in keywords.SITES.items() for site in sites.split()}
    of_site, addresses = by_host(sites_of(urls), listed).to_numpy(zero_copy_only=False), pc.utf8_lower(urls)
    scores = np.zeros((len(urls), len(keywords.BY_DOMAIN)))
    for column, domain in enumerate(keywords.BY_DOMAIN):
        # A whole label of the host or a whole folder: a word in an article's title says little.
        words = "|".join(keywords.URL_WORDS[domain].split())
        scores[:, column] += _URL_WORD * matching(addresses, rf"^[^?#]*[/.](?:{words})(?:[/.?]|-\d|$)")
        scores[:, column] += _SITE * (of_site == domain)
    return scores


@cache
def _weights() -> tuple[Weights, Weights]:
    entries = list(_entries(keywords.MODERN, _MODERN, 1))
    for column, (strong, weak) in enumerate(keywords.BY_DOMAIN.values()):
        entries += [*_entries(weak, column, 1), *_entries(strong, column, _STRONG)]
    return Weights(entries, _MODERN + 1), Weights(_entries(keywords.DEFINITIONS, 0, 1), 1)


def _entries(listed: str, column: int, weight: float) -> Iterator[tuple[str, int, float]]:
    for phrase in dict.fromkeys(f"{listed} {listed.translate(keywords.TRADITIONAL)}".split()):
        yield phrase, column, weight
