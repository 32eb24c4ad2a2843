"""Trains a quality scorer without and with `--translations`, and measures both on unseen systems and documents.

Training gets the pairs of WMT 2021 and 2022. The test is WMT 2023, whose documents are all new, and only the systems
that did not take part before. It also compares the two scorers on synthetic negatives, on the good text itself and on
excerpts that people labelled, and marks what got worse.
"""

import argparse
import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import lsqr

from benchmarks.quality import by_model, row, train_once
from mindsieve.config.options import QualityTraining
from mindsieve.documents import Documents
from mindsieve.io.evaluation_files import read_records
from mindsieve.query.corpus import Corpus
from mindsieve.training.quality.examples import learn_thesauri
from mindsieve.training.quality.metrics import auc
from mindsieve.training.quality.negatives import CORRUPTIONS
from mindsieve.training.quality.train import draw_held_out, read_samples

LANGUAGES, HUMAN = ("zh", "en"), ("human_translation", "human_original")
TEST_SET = "wmt23"
# Named one by one, since makers rename their systems. Yishu is new too, but often gives exactly Online-B's text.
UNSEEN_SYSTEMS = ("ANVITA", "GPT4-5shot", "IOL_Research", "NLLB_Greedy", "NLLB_MBR_BLEU", "ONLINE-M")
RESAMPLES = 500
RECALL = 0.75
SLOTS = 1 << 18  # of the linear model's hashed n-grams


@dataclass(frozen=True)
class Version:
    text: str
    label: str
    pair: str
    system: str
    lang: str


@dataclass(frozen=True)
class Comparison:
    """One row of the table. `good` and `bad` choose among the scored texts."""

    name: str
    good: np.ndarray
    bad: np.ndarray


def read_versions(folder: Path) -> list[Version]:
    return [
        Version(each["text"], each["label"], each["pair"], each["system"], lang)
        for lang in LANGUAGES
        for _, each in read_records(folder / f"{lang}.jsonl.zst", "data")
    ]


def split(versions: Sequence[Version]) -> tuple[list[Version], list[Version]]:
    """The training and the test versions, which share no passage, text or system."""
    training = [each for each in versions if not each.pair.startswith(TEST_SET)]
    seen = {each.text for each in training}
    later = (each for each in versions if each.pair.startswith(TEST_SET) and each.text not in seen)
    return training, [each for each in later if each.label in HUMAN or each.system in UNSEEN_SYSTEMS]


def comparisons(versions: Sequence[Version], systems: Sequence[str] = ()) -> list[Comparison]:
    langs, labels, names = np.array([(each.lang, each.label, each.system) for each in versions]).T
    sides = [(human, human, labels == "machine") for human in HUMAN]
    sides += [(f"  only {system}", HUMAN[0], names == system) for system in systems]
    return [
        Comparison(f"{lang} {name}", (langs == lang) & (labels == human), (langs == lang) & bad)
        for name, human, bad in sides
        for lang in LANGUAGES
    ]


def by_linear_model(training: Sequence[Version], test: Sequence[Version]) -> np.ndarray:
    """What the pairs can teach a model with no other job: ridge regression on unigrams and bigrams, by language."""
    scores = np.zeros(len(test))
    for lang in LANGUAGES:
        own = [each for each in training if each.lang == lang]
        human = {each.pair: at for at, each in enumerate(own) if each.label == HUMAN[0]}
        better, worse = np.array([(human[each.pair], at) for at, each in enumerate(own) if each.label == "machine"]).T
        features = ngrams(own)
        weights = lsqr(features[better] - features[worse], np.ones(len(worse)), damp=1, iter_lim=100)[0]
        scores = np.where([each.lang == lang for each in test], ngrams(test) @ weights, scores)
    return scores


def ngrams(versions: Sequence[Version]) -> sparse.csr_array:
    units = Documents.of([each.text for each in versions]).units
    hashes, owners = units.hashes.astype(np.int64), np.arange(len(versions)).repeat(units.counts)
    inside = owners[1:] == owners[:-1]
    slots = np.append(hashes, (31 * hashes[:-1] + hashes[1:])[inside]) % SLOTS
    entries = np.ones(len(slots)), (np.append(owners, owners[1:][inside]), slots)
    roots = sparse.csr_array(entries, (len(versions), SLOTS)).sqrt()
    return sparse.diags_array(1 / np.sqrt(2 * units.counts + 1)) @ roots


def change(comparison: Comparison, before: np.ndarray, after: np.ndarray, groups: Sequence[object]) -> str:
    """A 95% bootstrap interval of the change in AUC. The texts of a group are drawn together."""
    random, members = np.random.default_rng(0), np.unique(np.array(groups), return_inverse=True)[1]
    count, changes = members.max() + 1, []
    for _ in range(RESAMPLES):
        drawn = np.arange(len(members)).repeat(np.bincount(random.integers(count, size=count), None, count)[members])
        good, bad = drawn[comparison.good[drawn]], drawn[comparison.bad[drawn]]
        changes.append(auc(after[good], after[bad]) - auc(before[good], before[bad]))
    low, high = np.quantile(changes, [0.025, 0.975])
    return f"{low:+.3f} {high:+.3f}" + " WORSE" * int(high < 0)


def compare(title: str, models: list[Path], texts: list[str], groups: Sequence[object], rows: list[Comparison]) -> None:
    for student in (False, True):
        before, after = (by_model(model, student, texts)[0] for model in models)
        row(f"{title}, {'student' if student else 'Transformer'}", "good, bad", "before", "after", "change, 95%")
        for each in rows:
            areas = (f"{auc(scores[each.good], scores[each.bad]):.3f}" for scores in (before, after))
            row(f"  {each.name}", f"{each.good.sum()}, {each.bad.sum()}", *areas, change(each, before, after, groups))


def show(title: str, versions: Sequence[Version], **scorers: np.ndarray) -> None:
    row(title, "good, bad", *scorers)
    for each in comparisons(versions):
        areas = (f"{auc(scores[each.good], scores[each.bad]):.3f}" for scores in scorers.values())
        row(f"  {each.name}", f"{each.good.sum()}, {each.bad.sum()}", *areas)


def compare_good_text(models: list[Path], texts: list[str], bad: list[str], groups: np.ndarray) -> None:
    """AUC can hold while one kind of good text sinks, so this gives each kind's loss at equal recall."""
    for student in (False, True):
        scores = [np.split(by_model(model, student, texts + bad)[0], [len(texts)]) for model in models]
        lost = [good < np.quantile(worse, RECALL) for good, worse in scores]
        row(f"good text lost, {'student' if student else 'Transformer'}", "texts", "before", "after", "mean score")
        for name, own in {"all": groups != "", **{name: groups == name for name in np.unique(groups)}}.items():
            means = " to ".join(f"{good[own].mean():.3f}" for good, _ in scores)
            row(f"  {name}", f"{own.sum()}", *(f"{each[own].mean():.1%}" for each in lost), means)
    print(f"Each scorer is cut where it drops {RECALL:.0%} of the synthetic negatives.")


def compare_other_abilities(data: Path, workspace: Path, models: list[Path]) -> None:
    settings = QualityTraining(**json.loads((models[0] / "training.json").read_bytes())["settings"])
    samples = read_samples(Corpus(workspace), settings)
    pairs = [
        each for each in draw_held_out(samples, learn_thesauri(samples), settings).pairs if each.kind in CORRUPTIONS
    ]
    texts = [text for pair in pairs for text in (pair.better, pair.worse)]
    kinds, good = np.array([pair.kind for pair in pairs]).repeat(2), np.arange(len(texts)) % 2 == 0
    rows = [Comparison("all", good, ~good)]
    rows += [Comparison(kind, good & (kinds == kind), ~good & (kinds == kind)) for kind in CORRUPTIONS]
    compare("synthetic", models, texts, [pair.origins[0].split_key for pair in pairs for _ in range(2)], rows)
    compare_good_text(models, texts[::2], texts[1::2], np.array([pair.origins[0].source for pair in pairs]))

    labelled = [each for _, each in read_records(data / "labels/hplt2_quality.jsonl", "data")]
    bad = np.array([bool(each["unnatural"]) for each in labelled])
    texts = [each["text"] for each in labelled]
    compare("labelled by people", models, texts, range(len(texts)), [Comparison("all", ~bad, bad)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder with text/, translation/ and labels/hplt2_quality.jsonl")
    parser.add_argument("--out", type=Path, required=True, help="for the workspace and the models; all are reused")
    parser.add_argument("--size", default="--layers 2 --width 32 --heads 2 --pairs 2500", help="options for training")
    call = parser.parse_args()
    versions = read_versions(call.data / "translation")
    training, test = split(versions)
    call.out.mkdir(parents=True, exist_ok=True)
    (pairs := call.out / "pairs.jsonl").write_text("".join(json.dumps(asdict(each)) + "\n" for each in training))
    workspace, models = call.out / "workspace", [call.out / "before", call.out / "after"]
    train_once(call.data, workspace, models[0], *call.size.split())
    train_once(call.data, workspace, models[1], *call.size.split(), "--translations", pairs)

    teacher, student = (by_model(models[0], fast, [each.text for each in versions])[0] for fast in (False, True))
    show("all years and systems, before", versions, Transformer=teacher, student=student)
    texts, passages = [each.text for each in test], [each.pair for each in test]
    compare("unseen", models, texts, passages, comparisons(test, UNSEEN_SYSTEMS))
    show("unseen, a model of its own", test, linear=by_linear_model(training, test))
    compare_other_abilities(call.data, workspace, models)


if __name__ == "__main__":
    main()
