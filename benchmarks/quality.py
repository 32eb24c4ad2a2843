"""Trains a small quality scorer, and measures it, its student and n-gram perplexity on text that they never saw."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow as pa

from mindsieve.config.options import QualityTraining
from mindsieve.config.quality import QualitySettings
from mindsieve.documents import Documents
from mindsieve.layers.ppl import bigrams
from mindsieve.layers.quality.layer import SCORE, Classifier
from mindsieve.query.corpus import Corpus
from mindsieve.training.quality.corpus_sample import Sample
from mindsieve.training.quality.examples import learn_thesauri
from mindsieve.training.quality.metrics import GOOD_LOST, auc
from mindsieve.training.quality.negatives import CORRUPTIONS
from mindsieve.training.quality.train import draw_held_out, read_samples

NOT_GOOD = ("hplt", "code", "logs")  # sources with these in their names are unfiltered crawls, or not prose
NGRAM_BYTES = 8_000_000  # as in the default recipe


def mindsieve(*arguments: object) -> None:
    started, before = time.monotonic(), os.times()
    subprocess.run([sys.executable, "-m", "mindsieve", *map(str, arguments)], check=True)
    cpu = sum(os.times()[2:4]) - sum(before[2:4])
    print(f"mindsieve {arguments[0]}: {time.monotonic() - started:.0f} s, {cpu:.0f} CPU s\n", flush=True)


def train_once(data: Path, workspace: Path, model: Path, *options: object) -> None:
    """Makes the workspace and the model, unless they are there."""
    if not (workspace / "latest").exists():
        mindsieve("run", data / "text", "--out", workspace, "--set", "export.enabled=false")
    if not (model / "training.json").exists():
        sources = set(Corpus(workspace).to_arrow(kept=True, columns=["source"])["source"].to_pylist())
        good = sorted(source for source in sources if not any(word in source for word in NOT_GOOD))
        mindsieve("train", "quality", workspace, "--out", model, "--good", *good, *options)


def by_model(model: Path, student: bool, texts: list[str]) -> tuple[np.ndarray, float]:
    """The layer's scores, and the CPU seconds from text to score once the model is loaded and compiled."""
    layer = Classifier(QualitySettings(model=str(model), student=student))
    layer.measure(Documents.of(["word " * count for count in (50, 100, 200)]))
    started = time.process_time()
    scores = [layer.measure(batch)[SCORE] for batch in Documents.of(texts).batches()]
    return np.concatenate(scores), time.process_time() - started


def by_perplexity(samples: list[Sample], texts: list[str], languages: np.ndarray) -> np.ndarray:
    """Ranks within each language, the lowest perplexity highest, under models of the scorer's own good text."""
    ranks = np.zeros(len(texts))
    for language in np.unique(languages):
        good = [each.text for each in samples if each.is_good and not each.held_out and each.lang == language]
        enough = np.cumsum([len(text.encode()) for text in good]).searchsorted(NGRAM_BYTES)
        with tempfile.TemporaryDirectory() as folder:
            bigrams.fit(pa.array(good[:enough], pa.large_string()), Path(folder, "model"))
            model = bigrams.load(Path(folder, "model"))
        (own,) = np.nonzero(languages == language)
        perplexity = bigrams.score(model, Documents.of([texts[at] for at in own]).units).perplexity
        ranks[own] = (-perplexity).argsort().argsort() / len(own)
    return ranks


def row(name: str, *cells: str) -> None:
    print(f"{name:<34}{''.join(f'{cell:>20}' for cell in cells)}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder with text/ and labels/hplt2_quality.jsonl")
    parser.add_argument("--out", type=Path, required=True, help="for the workspace and the model; both are reused")
    parser.add_argument("--size", default="--layers 4 --width 64 --heads 2 --pairs 2500", help="options for training")
    call = parser.parse_args()
    workspace, model = call.out / "workspace", call.out / "model"
    train_once(call.data, workspace, model, *call.size.split())
    report = json.loads((model / "training.json").read_bytes())
    print(f"MindIR against the training network: {report['mindir_difference']:.1e}\n")

    settings = QualityTraining(**report["settings"])
    samples = read_samples(Corpus(workspace), settings)
    pairs = draw_held_out(samples, learn_thesauri(samples), settings).pairs
    pairs = [pair for pair in pairs if pair.kind in CORRUPTIONS]
    lines = (call.data / "labels/hplt2_quality.jsonl").read_bytes().splitlines()
    labelled = [json.loads(line) for line in lines]
    texts = [text for pair in pairs for text in (pair.better, pair.worse)] + [each["text"] for each in labelled]
    languages = np.array(
        [pair.origins[0].lang for pair in pairs for _ in range(2)] + [each["lang"] for each in labelled]
    )
    (teacher, slow), (student, fast) = (by_model(model, as_student, texts) for as_student in (False, True))
    found = [teacher, student, by_perplexity(samples, texts, languages)]

    row("AUC (recall)", "Transformer", "student", "n-gram perplexity")
    kinds, synthetic = (
        np.array([pair.kind for pair in pairs]),
        [each[: 2 * len(pairs)].reshape(-1, 2) for each in found],
    )
    groups = {"all synthetic": kinds != "", "the first four": np.isin(kinds, list(CORRUPTIONS)[:4])}
    for name, own in (groups | {kind: kinds == kind for kind in CORRUPTIONS}).items():
        figures = (
            (auc(*each[own].T), (each[own, 1] < np.quantile(each[:, 0], GOOD_LOST)).mean()) for each in synthetic
        )
        row(f"{name}, {own.sum():,} pairs", *(f"{area:.3f} ({recall:.2f})" for area, recall in figures))
    unnatural, spoken = np.array([bool(each["unnatural"]) for each in labelled]), languages[2 * len(pairs) :]
    for name, own in ({"all": spoken != ""} | {str(code): spoken == code for code in np.unique(spoken)}).items():
        areas = (
            auc(each[2 * len(pairs) :][own & ~unnatural], each[2 * len(pairs) :][own & unnatural]) for each in found
        )
        row(f"labelled by people, {name}, {own.sum()}", *(f"{area:.3f}" for area in areas))
    megabytes = sum(len(text.encode()) for text in texts) / 1e6
    row("MB a CPU second", f"{megabytes / slow:.2f}", f"{megabytes / fast:.1f} ({slow / fast:.0f}x)")
    print(f"Recall is at the cut that loses {GOOD_LOST:.0%} of the good texts.")


if __name__ == "__main__":
    main()
