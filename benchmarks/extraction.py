"""Scores the fast extractor and trafilatura side by side. A page's model never saw its site."""

import argparse
import json
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import mean
from unittest.mock import patch

from benchmarks.extraction_gold import FOLDS, Reference, f1, references
from mindsieve.config.extract import ExtractSettings
from mindsieve.documents import Documents
from mindsieve.layers.extract import main_text
from mindsieve.layers.extract import trafilatura as fallback
from mindsieve.layers.extract.layer import Extract
from mindsieve.layers.extract.main_text import load

BATCH = 6  # pages; about the megabyte that a run gives a layer at a time


def by_layer(settings: ExtractSettings, pages: list[Reference]) -> list[str]:
    """From the same bytes that trafilatura gets, so decoding and the limits are counted in."""
    batches = (Documents.of([page.html for page in pages[at : at + BATCH]]) for at in range(0, len(pages), BATCH))
    return [text for batch in batches for text in Extract(settings).measure(batch)["text"].to_pylist()]


def snippet_f1(pages: list[Reference], texts: dict[str, str]) -> float:
    """Over snippets that must and must not be in the text."""
    right = wrong = 0
    for page in pages:
        text = " ".join(texts[page.url].split())
        right += sum(" ".join(snippet.split()) in text for snippet in page.wanted)
        wrong += sum(" ".join(snippet.split()) in text for snippet in page.unwanted)
    return 2 * right / (right + wrong + sum(len(page.wanted) for page in pages))


def report(pages: list[Reference], texts: dict[str, dict[str, str]]) -> None:
    def line(title: str, count: int, values: list[float]) -> None:
        print(f"{title:28}{count:6}" + "".join(f"{value:22.3f}" for value in values))

    groups = defaultdict(list)
    for page in pages:
        if page.text:
            scores = [f1(found[page.url], page.text) for found in texts.values()]
            groups["language", page.language if page.language in ("en", "zh") else "other"].append(scores)
            groups["source", page.source].append(scores)
            groups["type", page.page_type or "not given"].append(scores)
    print(f"{'':28} pages" + "".join(f"{name:>22}" for name in texts))
    for group, rows in sorted(groups.items()):
        line(" ".join(group), len(rows), [mean(column) for column in zip(*rows, strict=True)])
    if snippets := [page for page in pages if not page.text]:
        line("snippets only", len(snippets), [snippet_f1(snippets, found) for found in texts.values()])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder with crawl/ and gold/")
    parser.add_argument("folds", type=Path, help="the folder that `fit_extractor.py --folds` wrote")
    parser.add_argument("--texts", type=Path, help="write the fast engine's texts here, as JSON lines")
    arguments = parser.parse_args()
    pages = references(arguments.data)
    extractors: dict[str, Callable[[list[Reference]], list[str]]] = {
        "fast": partial(by_layer, ExtractSettings()),
        "trafilatura": lambda some: [fallback.trafilatura.extract(page.body) or "" for page in some],
        "engine: trafilatura": partial(by_layer, ExtractSettings(engine="trafilatura")),
    }
    texts: dict[str, dict[str, str]] = {name: {} for name in extractors}
    handed = 0
    for fold in range(FOLDS):
        model, unseen = load(arguments.folds / f"{fold}.npz"), [page for page in pages if page.fold == fold]
        for name, extract in extractors.items():
            with (
                patch.object(main_text, "load", lambda model=model: model),
                patch.object(fallback, "trafilatura_text", wraps=fallback.trafilatura_text) as backup,
            ):
                texts[name] |= zip([page.url for page in unseen], extract(unseen), strict=True)
            handed += backup.call_count if name == "fast" else 0
    report(pages, texts)
    print(f"the fast engine handed {handed} pages to trafilatura")
    if arguments.texts:
        lines = (json.dumps({"url": url, "text": text}) + "\n" for url, text in texts["fast"].items())
        arguments.texts.write_text("".join(lines))


if __name__ == "__main__":
    main()
