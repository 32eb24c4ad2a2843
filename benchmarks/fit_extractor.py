"""Fits the fast extractor's weights. It needs LightGBM, from the `fit` dependency group."""

import argparse
import zlib
from collections import Counter
from dataclasses import dataclass
from html import escape
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.extraction_gold import FOLDS, Reference, main_shares, references, units
from benchmarks.fitting import as_table, boosted_trees, mean_by_cue, voted_scores
from mindsieve.layers.extract import WEIGHTS
from mindsieve.layers.extract.blocks import BOX, FIRST, NAMES_START, PARENT, STOP, TAG, parse
from mindsieve.layers.extract.features import CUES, Outline
from mindsieve.layers.extract.main_text import MIN_PROBABILITY, Model
from mindsieve.layers.extract.tags import NAMES
from mindsieve.models.trees import Trees

# Those under MIT, Apache-2.0 or CC BY 4.0 that have whole reference texts.
SOURCES = ("cleaneval", "magichtml", "netease", "readability", "scrapinghub", "wcxb")
RARE_TYPES = ("collection", "listing", "product")
PARTS, SCORE_PARTS = 3, 11  # of the sites, for the first trees and for the cues' scores
MOST_BLOCKS = 250  # a page with more is sampled
BOOSTING = {
    "min_data_in_leaf": 60,
    "min_sum_hessian_in_leaf": 15,
    "lambda_l2": 100,
    "feature_fraction": 0.15,
    "max_bin": 63,
}
FIRST_TREES = {"num_iterations": 150, "max_depth": 6, "num_leaves": 40, "learning_rate": 0.1}
SECOND_TREES = {"num_iterations": 250, "max_depth": 6, "num_leaves": 32, "learning_rate": 0.04}


@dataclass(frozen=True)
class Example:
    site: str
    outline: Outline
    labels: np.ndarray  # the share of each block that is main text
    weights: np.ndarray  # 0 for a block that is not sampled
    cues: np.ndarray  # each cue of the page, once
    surprises: np.ndarray  # its mean label, less the usual one for blocks of that length

    def part(self, parts: int) -> int:
        return zlib.adler32(self.site.encode()) % parts


def cue_surprises(outline: Outline, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    length, elements = outline.length, outline.page.elements
    surprise = labels - np.interp(length, [2, 10, 30], [0.2, 0.45, 0.75])
    sums = np.append(0, np.cumsum(length * (labels - 0.5))), np.append(0, np.cumsum(length))
    mass, size = (row[elements[:, STOP]] - row[elements[:, FIRST]] for row in sums)
    owner = np.repeat(np.arange(len(elements)), np.diff(elements[:, NAMES_START], append=len(outline.name_cues)))
    filled = size[owner] > 0
    cues = np.concatenate([outline.word_cues, outline.line_cues, outline.name_cues[filled]])
    values = [np.repeat(surprise, outline.units.counts), surprise, mass[owner[filled]] / size[owner[filled]]]
    return mean_by_cue(cues, np.concatenate(values))


def example(site: str, html: str, text: str, weight: float) -> Example | None:
    page = parse(html)
    if not len(page.blocks):
        return None
    outline = Outline(page)
    labels = main_shares(page.text.to_pylist(), text) if len(outline.word_cues) else np.zeros(len(page.blocks))
    main = (labels * outline.length).sum()
    if main < 0.5 * (len(units(text)) / 2 + len(text.encode()) / 12):  # the reference is of another copy of the page
        return None
    # A block weighs what it does in its page's score, and a little more, so that short lines are worth getting right.
    weights = np.minimum((outline.length + 2) / (main + 50), 0.25)
    odds = np.minimum(1, weights / weights.sum() * MOST_BLOCKS)
    sampled = np.random.default_rng(len(html)).random(len(odds)) < odds
    return Example(site, outline, labels, 200 * weight * sampled * weights / odds, *cue_surprises(outline, labels))


def miniature(whole: Example) -> Example | None:
    """A few of a page's blocks under their bare tags. The sources have hardly any small, plain pages."""
    page, main = whole.outline.page, whole.labels > 0.5
    random = np.random.default_rng(len(page.data))
    chosen = np.zeros(len(main), bool)
    chosen[np.flatnonzero(main)[: random.choice([0, 1, 2, 3, 4, 8, 16])]] = True
    others = np.flatnonzero(~main & ((whole.outline.linked > 0.5) | (whole.outline.inside("footer") > 0)))
    for start in random.integers(0, len(others) + 1, random.integers(0, 3)):
        chosen[others[start : start + random.integers(1, 5)]] = True
    chosen[others[-1:]] = random.random() < 0.5
    html, above = "", []
    for block in np.flatnonzero(chosen):
        path = [page.blocks[block, BOX]]
        while parent := page.elements[path[0], PARENT]:
            path.insert(0, parent)
        path = [node for node in path if NAMES[page.elements[node, TAG]] not in ("", "a", "div") or node in path[-2:]]
        html += "".join(f"</{NAMES[page.elements[node, TAG]]}>" for node in reversed(above) if node not in path)
        html += "".join(f"<{NAMES[page.elements[node, TAG]]}>" for node in path if node not in above)
        text, above = escape(page.text[block].as_py()), path
        html += f"<a href=/>{text}</a><br>" if whole.outline.linked[block] > 0.5 else f"{text}<br>"
    reference = "\n".join(page.text.filter(chosen & main).to_pylist())
    return example(whole.site, html.replace("<br></", "</"), reference, 0.25)


def examples(pages: list[Reference]) -> list[Example]:
    pages = [page for page in pages if page.text and page.source in SOURCES]
    per_site = Counter(page.site for page in pages)
    # No site counts for more than two pages. Shops and indexes count double: the sources have fewer than a crawl does.
    weights = [min(1, 2 / per_site[page.site]) * (2 if page.page_type in RARE_TYPES else 1) for page in pages]
    found = [
        example(page.site, page.html, page.text or "", weight) for page, weight in zip(pages, weights, strict=True)
    ]
    wholes = [one for one in found if one]
    return wholes + [small for small in map(miniature, {one.site: one for one in wholes}.values()) if small]


def fit_scores(chosen: list[Example]) -> np.ndarray:
    return as_table(*voted_scores([(one.site, one.cues, one.surprises) for one in chosen]), CUES)


def fit_trees(rows: list[tuple[np.ndarray, np.ndarray, np.ndarray]], size: dict[str, Any]) -> Trees:
    return boosted_trees(rows, BOOSTING | size)


def fit(chosen: list[Example]) -> Model:
    """Each stage learns from what the stage before it says about sites that it has not seen."""
    scores = [fit_scores([one for one in chosen if one.part(SCORE_PARTS) != out]) for out in range(SCORE_PARTS)]
    rows = [(one.outline.features(scores[one.part(SCORE_PARTS)]), one.labels, one.weights) for one in chosen]
    firsts = [
        fit_trees([row for row, one in zip(rows, chosen, strict=True) if one.part(PARTS) != out], FIRST_TREES)
        for out in range(PARTS)
    ]
    later = []
    for one, (features, labels, weights) in zip(chosen, rows, strict=True):
        chances = firsts[one.part(PARTS)].probabilities(features)
        is_candidate = chances >= MIN_PROBABILITY
        later.append((np.vstack([features, one.outline.context(chances)]), labels, weights * is_candidate))
    return Model(fit_scores(chosen), fit_trees(rows, FIRST_TREES), fit_trees(later, SECOND_TREES))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder with crawl/ and gold/")
    parser.add_argument("--folds", type=Path, help="write a model without each fold of sites here, not the shipped one")
    arguments = parser.parse_args()
    pages = references(arguments.data)
    fold_of, everything = {page.site: page.fold for page in pages}, examples(pages)
    print(f"{len(everything)} pages and miniatures of {len({one.site for one in everything})} sites")
    if not arguments.folds:
        fit(everything).save(WEIGHTS)
        return
    arguments.folds.mkdir(parents=True, exist_ok=True)
    for fold in range(FOLDS):
        fit([one for one in everything if fold_of[one.site] != fold]).save(arguments.folds / f"{fold}.npz")


if __name__ == "__main__":
    main()
