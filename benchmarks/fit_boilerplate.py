"""Fits the weights of `boilerplate`. It needs LightGBM, from the `fit` dependency group."""

import argparse
import re
import zlib
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from random import Random

import numpy as np
import pyarrow as pa

from benchmarks.crawl_samples import EDITED_BYTES, Sample, crawled, edited, fold_of, gold_pages
from benchmarks.extraction_gold import FOLDS, main_shares
from benchmarks.fitting import as_table, boosted_trees, mean_by_cue, voted_scores
from mindsieve.layers.boilerplate import WEIGHTS
from mindsieve.layers.boilerplate.ends import Ends, Menus
from mindsieve.layers.boilerplate.line_features import CUES, Outline
from mindsieve.layers.boilerplate.model import Model
from mindsieve.models.trees import Trees
from mindsieve.text.lines import TextLines
from mindsieve.text.sentences import split_sentences

SCORE_PARTS = 6  # of the sites
MOST_LINES = 120  # a page with more is sampled
LINE_TREES = {"num_iterations": 80, "max_depth": 6, "num_leaves": 64, "learning_rate": 0.1, "min_data_in_leaf": 60}
LINE_TREES |= {"min_sum_hessian_in_leaf": 10, "lambda_l2": 100, "feature_fraction": 0.3, "max_bin": 63}
PAGE_TREES = {"num_iterations": 80, "max_depth": 4, "learning_rate": 0.1, "min_data_in_leaf": 20, "lambda_l2": 5}
PAGE_TREES |= {"monotone_constraints": [1] * 13 + [0] * 4 + [-1, -1]}
TEXT_WEIGHT = 3  # cutting a book costs more than missing a page
_WHOLE_PAGES = ("hplt-text", "random-pages")
_CLAUSE_END = re.compile(r"[，。！？；,.!?;]\s*")


@dataclass(frozen=True)
class Example:
    site: str
    lines: list[str]
    labels: np.ndarray | None  # the share of each line that is main text, where it is known
    is_page: bool
    weight: float = 1
    language: str = ""
    is_made_up: bool = False

    def part(self, parts: int) -> int:
        return zlib.adler32(self.site.encode()) % parts

    def text_lines(self) -> TextLines:
        return TextLines(pa.array(["\n".join(self.lines)], pa.large_string()))


def examples(gold: list[Sample], crawled: list[Sample], edited: list[Sample]) -> list[Example]:
    random = Random(0)
    gold, crawled, edited = ([one for one in some if one.is_licensed] for some in (gold, crawled, edited))
    whole = gold + [one for one in crawled if one.source in _WHOLE_PAGES and one.label != "other"]
    per_site = Counter(one.group for one in whole)
    pages = [_page(one, min(1, 2 / per_site[one.group])) for one in whole]
    texts = [_text(one, one.text[:30_000]) for one in edited if "\n" in one.text]
    reshaped = [_reshaped(one, random) for one in random.sample(edited, 900)]
    extracted = [replace(_page(one, 0.1), is_page=False) for one in crawled if one.source == "fineweb"]
    mains = [_text(one, one.main) for one in whole if one.main and one.label not in ("listing", "collection")]
    manuals = [_manual(one, pages, random) for one in random.sample(edited, 600)]
    return [*pages, *_planted(pages, texts + reshaped, random), *texts, *reshaped, *manuals, *extracted, *mains]


def _page(sample: Sample, weight: float) -> Example:
    lines, labels = sample.text.split("\n"), None
    if sample.main:
        labels = main_shares(lines, sample.main)
        if labels @ [len(line) for line in lines] < 0.5 * len(sample.main):  # it is of another copy of the page
            labels = None
    elif sample.label == "index":
        labels, weight = np.zeros(len(lines)), weight / 3
    return Example(sample.group, lines, labels, True, weight, sample.language)


def _text(sample: Sample, text: str) -> Example:
    lines = text.split("\n")
    return Example(sample.group, lines, np.ones(len(lines)), False, 0.005, sample.language)


def _reshaped(sample: Sample, random: Random) -> Example:
    """Prose cut into the short lines of verse, a dialogue or a table, which the sources hardly have."""
    clauses = [each for each in _CLAUSE_END.split(" ".join(sample.text[:3000].split())) if each][
        : random.randint(6, 60)
    ]
    names = [random.choice(clauses or ["A"]).split()[0][: 3 if sample.language == "zh" else 9] for _ in range(2)]
    shape = random.choice(["{0}", "{0}", "{1}: {0}.", "{1}：{0}", "{2}. {0}", "- {0}", "| {0} | {3} | {2} |"])
    lines = [shape.format(each, names[at % 2], at + 1, random.randrange(999)) for at, each in enumerate(clauses)]
    return replace(_text(sample, "\n".join(lines)), is_made_up=True)


def _manual(sample: Sample, pages: list[Example], random: Random) -> Example:
    """Prose that lists or explains some items of a real menu."""
    page = random.choice([one for one in pages if one.language == sample.language and one.labels is not None])
    items = [
        line for line, label in zip(page.lines, page.labels, strict=True) if label < 0.2 and len(line.encode()) < 25
    ]
    start, lines = random.randrange(len(items) + 1), [each.strip() for each in split_sentences(sample.text[:4000])][:25]
    at, step = random.randint(2, 4), random.choice([1, 2, 2])
    for item in items[start : start + random.randint(3, 10)]:
        if at < len(lines):
            lines.insert(at, item)
            at += step
    return replace(_text(sample, "\n".join(lines)), labels=None, is_made_up=True)


def _planted(pages: list[Example], texts: list[Example], random: Random) -> Iterator[Example]:
    """Each page with another main text, and half of them without the title, as some corpora have it."""
    by_language = {each: [one for one in texts if one.language == each] for each in ("zh", "en")}
    for page in pages:
        if (
            page.labels is not None
            and page.language in by_language
            and (main := np.flatnonzero(page.labels > 0.5)).any()
        ):
            body = random.choice(by_language[page.language]).lines[: random.randint(4, 60)]
            others = np.flatnonzero(page.labels < 0.2)[random.randrange(2) :]
            above, below = (
                [page.lines[at] for at in others[side]] for side in (others < np.median(main), others > np.median(main))
            )
            labels = np.repeat([0.0, 1, 0], [len(above), len(body), len(below)])
            yield replace(page, lines=above + body + below, labels=labels, weight=page.weight / 8, is_made_up=True)


class _Lines:
    """An example as the line models see it."""

    def __init__(self, example: Example) -> None:
        assert example.labels is not None
        lines = example.text_lines()
        self.example, self.outline = example, Outline(lines.text, lines.offsets)
        self.labels, counts = example.labels[self.outline.worded], np.diff(self.outline.offsets)
        # A line weighs what it does in its page's score, and a little more, so that short ones are worth getting right.
        weights = np.minimum((counts + 3) / (min(self.labels @ counts or counts.sum(), 2500) + 80), 0.25)
        odds = np.minimum(1, weights / (weights.sum() or 1) * MOST_LINES * min(1, 4 * example.weight))
        sampled = np.random.default_rng(len(counts)).random(len(odds)) < odds
        self.weights = 200 * example.weight * sampled * weights / odds
        surprise = self.labels - np.interp(counts, [2, 12, 40], [0.2, 0.45, 0.75])
        self.words = mean_by_cue(self.outline.word_cues, surprise.repeat(counts))
        self.whole = mean_by_cue(np.append(self.outline.line_cues, self.outline.opening_cues), np.tile(surprise, 2))


class _Ends:
    """An example as the model of whole pages sees it."""

    def __init__(self, example: Example) -> None:
        self.example, self.ends = example, Ends(example.text_lines())
        outline = self.ends.outline
        is_main = (
            np.zeros(len(outline.worded))
            if example.labels is None
            else example.labels[self.ends.chosen][outline.worded]
        )
        values = 1 - 2 * is_main if example.is_page else np.full(len(is_main), -1.0)
        self.words = mean_by_cue(outline.word_cues, values.repeat(np.diff(outline.offsets)))
        self.whole = mean_by_cue(outline.line_cues, values)


def _as_bytes(scores: np.ndarray) -> np.ndarray:
    return (scores * 128).clip(-127, 127).astype(np.int8)


def _fit_scores(chosen: list[_Lines]) -> np.ndarray:
    real = [one for one in chosen if one.example.is_page and not one.example.is_made_up]
    words = voted_scores((one.example.site, *one.words) for one in real)
    whole = voted_scores((one.example.site, *one.whole) for one in real)
    return _as_bytes(np.array([as_table(*words, CUES), as_table(*whole, CUES)]))


def _fit_menus(chosen: list[_Ends]) -> Menus:
    real = [one for one in chosen if not one.example.is_made_up]
    lines, scores = voted_scores((one.example.site, *one.whole) for one in real)
    words = voted_scores((one.example.site, *one.words) for one in real)
    return Menus(lines, _as_bytes(scores), _as_bytes(as_table(*words, CUES)))


def _fit_page_trees(chosen: list[_Ends]) -> Trees:
    menus = [_fit_menus([one for one in chosen if one.example.part(SCORE_PARTS) != out]) for out in range(SCORE_PARTS)]
    rows = []
    for one in chosen:
        features = one.ends.features(menus[one.example.part(SCORE_PARTS)])
        weight = one.example.weight if one.example.is_page else TEXT_WEIGHT
        rows.append((features, np.array([one.example.is_page], float), weight * (features[0] > 0)))
    return boosted_trees(rows, PAGE_TREES)


def fit(chosen: list[Example]) -> Model:
    """The trees learn from what the cues' scores say about sites that those have not seen."""
    ends = [one for one in map(_Ends, chosen) if len(one.ends.rows)]
    pages = [_Lines(one) for one in chosen if one.labels is not None]
    pages = [one for one in pages if one.weights.any()]
    scores = [_fit_scores([one for one in pages if one.example.part(SCORE_PARTS) != out]) for out in range(SCORE_PARTS)]
    rows = [(one.outline.features(scores[one.example.part(SCORE_PARTS)]), one.labels, one.weights) for one in pages]
    return Model(_fit_menus(ends), _fit_scores(pages), _fit_page_trees(ends), boosted_trees(rows, LINE_TREES))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that `benchmarks.crawl_samples` describes")
    parser.add_argument("folds", type=Path, help="a folder for a model without each fold of sites")
    call = parser.parse_args()
    everything = examples(gold_pages(call.data), crawled(call.data), edited(call.data, EDITED_BYTES))
    fit(everything).save(WEIGHTS)
    call.folds.mkdir(parents=True, exist_ok=True)
    for fold in range(FOLDS):
        fit([one for one in everything if fold_of(one.site) != fold]).save(call.folds / f"boilerplate-{fold}.npz")


if __name__ == "__main__":
    main()
