"""Fits the weights of `junk`. It needs LightGBM, from the `fit` dependency group, and `fit_boilerplate`'s folds."""

import argparse
from collections.abc import Collection
from functools import cache
from pathlib import Path

import numpy as np
from scipy.sparse import vstack

from benchmarks.crawl_samples import EDITED_BYTES, EXCERPTS, crawled, edited, gold_pages
from benchmarks.extraction_gold import FOLDS
from benchmarks.fitting import boosted_trees
from benchmarks.junk_examples import Example, as_pages, real_examples
from benchmarks.made_up_junk import made_up
from mindsieve.layers.boilerplate import model as boilerplate
from mindsieve.layers.junk import KINDS, WEIGHTS
from mindsieve.layers.junk.features import Description
from mindsieve.layers.junk.model import Model, as_matrix
from mindsieve.layers.junk.terms import ANY_JUNK, FREQUENCY, INDEX, SPAM, TERMS, WIDTH
from mindsieve.training.term_models import fit_term_weights, term_matrix

MADE_UP = 6000  # examples for each language
MADE_UP_WEIGHTS = {"stitched": 0.14, "abridged": 2, "itemised": 5}  # 0.7 for the other ways
PENALTY, LEAST_COUNT = 0.1, 6
JUNK_TREES = {"num_iterations": 400, "max_depth": 6, "num_leaves": 48, "learning_rate": 0.06, "min_data_in_leaf": 20}
JUNK_TREES |= {"lambda_l2": 20, "feature_fraction": 0.3, "max_bin": 63, "extra_trees": True}
KIND_TREES = JUNK_TREES | {"num_iterations": 40, "max_depth": 4, "learning_rate": 0.2, "feature_fraction": 0.5}
PLAIN_JUNK_WEIGHTS = {"zh": 0.15, "en": 0.4}
_SAME_WORDS = ("stitched", "teasers", "headlines", "chained")  # junk whose terms are those of good text


def target(one: Example) -> float:
    """How much of a reason to drop the example, from 0 to 1."""
    if one.source == "dclm":
        return (0.75 if one.label == "thin" else 0.25) if not one.is_scored else float(one.label == "thin")
    if one.label in ("thin", "borderline") and one.source not in EXCERPTS:
        return 0.7 if one.label == "thin" else 0.25
    return float(one.label in KINDS)


def tree_weight(one: Example) -> float:
    """The weights set the prior. A text without a URL or menus most often comes from a corpus that is already clean."""
    is_junk, is_web = target(one) > 0.5, bool(one.url or one.rest)
    if one.is_made_up:
        weight = MADE_UP_WEIGHTS.get(one.origin, 0.7) * (1 if is_junk or is_web else 0.5)
    elif one.source in ("dclm", "fineweb"):
        return one.weight * (4 if is_junk and one.source == "dclm" else 2)
    elif one.source in ("hplt-text", "random-pages"):
        weight = 4 if one.label == "good" else 3
    else:
        weight = 1 if one.source[2] == "-" else 2  # edited sources and excerpts are many, and gold pages few
    if is_junk:
        return one.weight * weight * (1 if is_web else PLAIN_JUNK_WEIGHTS[one.language])
    return one.weight * weight * (1.5 if is_web else 1)


class Fitting:
    def __init__(self, real: list[Example]) -> None:
        self.examples = examples = [one for one in real + made_up(real, MADE_UP) if one.is_fitted_on]
        self.description = Description(as_pages(examples))
        self.folds, self.targets = np.array([[one.fold, target(one)] for one in examples]).T
        self.kinds = np.array([[one.label == kind for kind in KINDS] for one in examples])
        self.text, self.title, self.rest = map(term_matrix, self.description.parts)
        self.table = cache(self._table)

    def model(self, folds: frozenset[int]) -> Model:
        """The trees learn from what the terms' weights say about a fold that those have not seen."""
        features, weights = self.features(folds), np.array(list(map(tree_weight, self.examples)))
        weights *= np.isin(self.folds, list(folds))
        is_usual = (weights > 0) & [bool(one.label == "good" and one.rest and one.url) for one in self.examples]
        of_junk = weights * self.kinds.any(axis=1)
        is_kind = [boosted_trees([(features, labels.astype(float), of_junk)], KIND_TREES) for labels in self.kinds.T]
        is_junk = boosted_trees([(features, self.targets, weights)], JUNK_TREES)
        return Model(self.table(folds), np.median(features[:, is_usual], axis=1), is_junk, is_kind)

    def features(self, folds: frozenset[int]) -> np.ndarray:
        each = (
            (self.folds == out) * as_matrix(self.description.features(self.table(folds - {out}))[0]) for out in folds
        )
        return np.sum(list(each), axis=0)

    def _table(self, folds: Collection[int]) -> np.ndarray:
        examples, chosen = self.examples, np.isin(self.folds, list(folds))
        rows = np.flatnonzero(chosen & [one.origin not in _SAME_WORDS for one in examples])
        labels = np.column_stack([self.targets, self.kinds])[rows]
        weights = np.array([[examples[row].weight] * labels.shape[1] for row in rows])
        # A title, or a page's menus, teach only the model of spam.
        of_parts = weights * (np.arange(labels.shape[1]) == SPAM) / 2
        parts = [(self.text[rows], labels, weights)]
        for matrix in self.title[rows], self.rest[rows]:
            has = np.diff(matrix.indptr) > 0
            parts.append((matrix[has], labels[has], of_parts[has]))
        matrices, *others = zip(*parts, strict=True)
        table = np.zeros((TERMS, WIDTH), np.int8)
        fitted = fit_term_weights(vstack(matrices, "csr"), *map(np.vstack, others), PENALTY, LEAST_COUNT)
        table[:, ANY_JUNK : INDEX + 1] = fitted[0]
        good = self.text[chosen & [one.label == "good" and one.origin == "real" for one in examples]]
        table[:, FREQUENCY] = np.log2(2 * np.bincount(good.indices, minlength=TERMS) + 1e-9).clip(0)
        return table


def read_examples(data: Path, folds: Path) -> list[Example]:
    models = [boilerplate.load(folds / f"boilerplate-{fold}.npz") for fold in range(FOLDS)]
    return real_examples(gold_pages(data), crawled(data), edited(data, EDITED_BYTES), models)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that `benchmarks.crawl_samples` describes")
    parser.add_argument("folds", type=Path, help="the folder of `fit_boilerplate`; a model without each fold is added")
    call = parser.parse_args()
    fitting, everything = Fitting(read_examples(call.data, call.folds)), frozenset(range(FOLDS))
    fitting.model(everything).save(WEIGHTS)
    for fold in everything:
        fitting.model(everything - {fold}).save(call.folds / f"junk-{fold}.npz")


if __name__ == "__main__":
    main()
