"""Adapts `junk` to a workspace's crawl, from the verdicts of `mindsieve review`.

The shipped model stays as it is, and a linear model over terms learns what to add to its log-odds. A few hundred labels
can teach that much, and the result still holds when a release ships other trees.
"""

import zlib
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_array, vstack

from mindsieve.config.errors import WrongCall
from mindsieve.config.junk import JunkSettings
from mindsieve.documents import Documents
from mindsieve.layers.junk import OWN_WEIGHTS
from mindsieve.layers.junk.features import Description
from mindsieve.layers.junk.layer import Junk
from mindsieve.layers.junk.model import load
from mindsieve.layers.junk.pages import Pages
from mindsieve.layers.junk.terms import SCALE
from mindsieve.models.trees import probabilities
from mindsieve.query.corpus import Corpus
from mindsieve.text.hosts import sites_of
from mindsieve.training.term_models import fit_term_weights, term_matrix
from mindsieve.tuning.review import GOOD_TEXT, MOST_CHARACTERS, ReviewStore
from mindsieve.workspace.columns import open_documents

LEAST_OF_EACH = 10  # good and bad verdicts
_FOLDS, _PENALTY, _LEAST_COUNT = 5, 0.1, 2


class Labelled(NamedTuple):
    """Each has a row for every reviewed document."""

    terms: csr_array
    shipped: np.ndarray  # log-odds
    is_bad: np.ndarray
    folds: np.ndarray  # a site is in one


def read_verdicts(corpus: Corpus) -> Labelled:
    """The reviewed documents that the newest version still has, and that `junk` would judge."""
    asked = ReviewStore(corpus.workspace).questions.values()
    verdicts = {(one.id, one.text): one.answer for one in asked if one.wording == GOOD_TEXT and one.answer is not None}
    ids, parts = pa.array([name for name, _ in verdicts], pa.large_string()), []
    layer = Junk(JunkSettings())
    for shard in corpus.dataset.shards:
        named = pc.is_in(corpus.table(shard, np.arange(shard.rows), ["id"])["id"], ids)
        documents = open_documents(corpus.workspace, shard, np.flatnonzero(named.to_numpy()))
        documents = documents.where(layer.wanted(documents))
        lines = corpus.shown(shard, documents, ["id", "text"]).to_pylist() if len(documents) else []
        answers = np.array([verdicts.get((line["id"], (line["text"] or "")[:MOST_CHARACTERS])) for line in lines])
        if (is_known := np.array([each is not None for each in answers], bool)).any():
            parts.append(_labelled(documents.where(is_known), ~answers[is_known].astype(bool)))
    bad, total = sum(each.is_bad.sum() for each in parts), sum(len(each.is_bad) for each in parts)
    if min(bad, total - bad) < LEAST_OF_EACH:
        raise WrongCall(
            f"{corpus.workspace.root} has verdicts on {total - bad} good and {bad} bad Chinese or English documents, "
            f"and training needs {LEAST_OF_EACH} of each; give more with `mindsieve review`"
        )
    matrices, *others = zip(*parts, strict=True)
    return Labelled(vstack(matrices, "csr"), *map(np.concatenate, others))


def _labelled(documents: Documents, is_bad: np.ndarray) -> Labelled:
    pages = Pages.of(documents)
    description = Description(pages)
    text, title, rest = map(term_matrix, description.parts)
    sites = pc.coalesce(sites_of(pages.url), pages.text).to_pylist()
    folds = np.array([zlib.crc32(each.encode()) % _FOLDS for each in sites])
    return Labelled(text + title + rest, load().score(description).shipped, is_bad, folds)


def train_junk(labelled: Labelled, max_score: float, folder: Path) -> dict[str, Any]:
    """Writes the weights. The report compares both models on sites that the new weights have not seen."""
    adapted = labelled.shipped.copy()
    for fold in np.unique(labelled.folds):
        if not (is_held_out := labelled.folds == fold).all():
            terms, intercept = _fit(labelled, ~is_held_out)
            adapted[is_held_out] += labelled.terms[is_held_out] @ (terms / SCALE) + intercept
    terms, intercept = _fit(labelled, np.ones(len(adapted), bool))
    np.savez_compressed(folder / OWN_WEIGHTS, terms=terms, intercept=intercept)
    is_bad = labelled.is_bad
    before, after = (probabilities(odds) > max_score for odds in (labelled.shipped, adapted))
    notes = [f"The figures are at junk.max_score={max_score:g}, each from sites that its fit had not seen."]
    if (after != is_bad).sum() >= (before != is_bad).sum():
        notes.append("The new weights make no fewer mistakes on unseen sites, so expect little until you review more.")
    return {
        "verdicts": {"good": int((~is_bad).sum()), "bad": int(is_bad.sum())},
        "good_kept": {"before": int((~before & ~is_bad).sum()), "after": int((~after & ~is_bad).sum())},
        "bad_dropped": {"before": int((before & is_bad).sum()), "after": int((after & is_bad).sum())},
        "notes": notes,
        "use": "junk.model",
    }


def _fit(labelled: Labelled, chosen: np.ndarray) -> tuple[np.ndarray, float]:
    labels = labelled.is_bad[chosen, None].astype(float)
    offsets = labelled.shipped[chosen, None]
    terms, intercepts = fit_term_weights(
        labelled.terms[chosen], labels, np.ones(labels.shape), _PENALTY, _LEAST_COUNT, offsets
    )
    return terms[:, 0], float(intercepts[0])
