"""Scores `boilerplate` and `junk`. Each document meets the models that never saw its site or template."""

import argparse
from collections import defaultdict
from pathlib import Path
from statistics import mean

import numpy as np
import pyarrow as pa

from benchmarks.crawl_samples import JUNK, Sample, crawled, edited, gold_pages
from benchmarks.extraction_gold import FOLDS, f1
from benchmarks.junk_examples import Example, as_pages, real_examples
from mindsieve.config.boilerplate import BoilerplateSettings
from mindsieve.config.junk import MAX_SCORE
from mindsieve.config.recipe import Recipe
from mindsieve.documents import Documents
from mindsieve.layers.boilerplate import model as boilerplate
from mindsieve.layers.boilerplate.removal import split_pages
from mindsieve.layers.junk import KINDS
from mindsieve.layers.junk import model as junk
from mindsieve.layers.junk.features import Description
from mindsieve.layers.language.layer import Language
from mindsieve.layers.rules.layer import Rules
from mindsieve.models.trees import probabilities

WILD = ("hplt-text", "commoncrawl-text", "random-pages")
CUTS = (0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1)


def main_text_scores(gold: list[Sample], models: list[boilerplate.Model]) -> None:
    scores = defaultdict(list)
    for fold, model in enumerate(models):
        pages = [one for one in gold if one.fold == fold and one.language in ("zh", "en")]
        split = split_pages(pa.array([one.text for one in pages], pa.large_string()), model, BoilerplateSettings())
        for one, main in zip(pages, split.main.to_pylist(), strict=True):
            for group in one.language, f"type {one.label or 'not given'}":
                scores[group].append([f1(text, one.main or "") for text in (one.text, main or one.text)])
    print(f"{'F1 against the main text':34}{'pages':>7}{'before':>8}{'after':>8}")
    for group, rows in sorted(scores.items()):
        print(f"{group:34}{len(rows):7}" + "".join(f"{mean(column):8.3f}" for column in zip(*rows, strict=True)))


def junk_scores(examples: list[Example], folds: Path) -> tuple[np.ndarray, np.ndarray]:
    """Each example's score, and its kind."""
    scores, kinds = np.zeros(len(examples)), np.zeros(len(examples), int)
    for fold in range(FOLDS):
        rows, model = [at for at, one in enumerate(examples) if one.fold == fold], junk.read(folds / f"junk-{fold}.npz")
        scored = model.score(Description(as_pages([examples[at] for at in rows])))
        scores[rows], kinds[rows] = probabilities(scored.shipped), model.kinds(scored.features)
    return scores, np.array(KINDS)[kinds]


def dropped_earlier(examples: list[Example]) -> np.ndarray:
    """By the defaults of `language` and `rules`."""
    columns = {name: pa.array([getattr(one, name) for one in examples], pa.large_string()) for name in ("text", "url")}
    columns |= dict.fromkeys(["source", "domain"], pa.nulls(len(examples), pa.large_string()))
    documents, hits = Documents(columns.get, np.arange(len(examples))), []
    for layer in Language.from_recipe(Recipe()), Rules.from_recipe(Recipe()):
        table = pa.concat_tables(pa.table(dict(layer.measure(batch)), layer.schema) for batch in documents.batches())
        columns |= {name: table[name].combine_chunks() for name in table.column_names}
        hits += [hit.dropped for hit in layer.decide(documents)]
    return np.any(hits, axis=0)


def curves(examples: list[Example], folds: Path) -> None:
    (scores, kinds), earlier = junk_scores(examples, folds), dropped_earlier(examples)
    sources, labels = np.array([[one.source, one.label] for one in examples]).T
    wild, good, bad = np.isin(sources, WILD), labels == "good", np.isin(labels, JUNK)
    groups = {"crawls: good kept": wild & good, "crawls: junk dropped": wild & bad}
    groups |= {f"  {kind} dropped": wild & (labels == kind) for kind in JUNK}
    for source in (*WILD, "dclm", "hplt2-quality"):
        own = sources == source
        is_bad = labels == {"dclm": "thin", "hplt2-quality": "index"}[source] if source not in WILD else bad
        groups |= {f"{source}: good kept": own & good, f"{source}: bad dropped": own & is_bad}
    groups["extracted gold pages: good kept"] = good & ~wild & [one.link_share is not None for one in examples]
    print(f"\n{'With junk.max_score at':34}{'cases':>7}" + "".join(f"{cut:8g}" for cut in CUTS))
    for name, members in groups.items():
        shares = ((((scores > cut) | earlier) != name.endswith("kept"))[members].mean() for cut in CUTS)
        print(f"{name:34}{members.sum():7}" + "".join(f"{share:8.1%}" for share in shares))
    print(f"Dropped junk that gets its label's kind: {(kinds == labels)[wild & bad & (scores > MAX_SCORE)].mean():.1%}")


def edited_losses(samples: list[Sample], models: list[boilerplate.Model], folds: Path) -> None:
    """A text that an earlier layer would drop counts as kept, since `junk` never sees it."""
    examples = [one for one in real_examples([], [], samples, models) if one.origin == "real"]
    is_lost = (junk_scores(examples, folds)[0] > MAX_SCORE) & ~dropped_earlier(examples)
    print(f"\n{'Characters that both layers keep':34}{'texts':>7}{'share':>8}")
    for source in sorted({one.source for one in samples}):
        sizes = [len(one.text) for one in samples if one.source == source]
        kept = sum(
            len(one.text) for one, lost in zip(examples, is_lost, strict=True) if one.source == source and not lost
        )
        print(f"{source:34}{len(sizes):7}{kept / sum(sizes):8.2%}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that `benchmarks.crawl_samples` describes")
    parser.add_argument("folds", type=Path, help="the folder that `fit_boilerplate` and `fit_junk` wrote")
    call = parser.parse_args()
    models = [boilerplate.load(call.folds / f"boilerplate-{fold}.npz") for fold in range(FOLDS)]
    main_text_scores(gold := gold_pages(call.data), models)
    examples = real_examples(gold, crawled(call.data), [], models)
    curves([one for one in examples if one.origin == "real" and one.is_scored], call.folds)
    edited_losses(edited(call.data), models, call.folds)


if __name__ == "__main__":
    main()
