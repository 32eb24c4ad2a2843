"""The labelled documents as `junk` meets them: after `extract` or `boilerplate`, or as they came."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from random import Random

import pyarrow as pa

from benchmarks.crawl_samples import JUNK, LICENSED, Sample, clean, fold_of
from mindsieve.config.boilerplate import BoilerplateSettings
from mindsieve.config.extract import ExtractSettings
from mindsieve.documents import Documents
from mindsieve.layers.boilerplate.model import Model
from mindsieve.layers.boilerplate.removal import split_pages
from mindsieve.layers.extract.main_text import main_text
from mindsieve.layers.extract.prescan import prescan
from mindsieve.layers.junk.pages import Pages

EDITED_WEIGHT = 0.4
_BY_PAGE_TYPE = {"listing": "index", "collection": "index", "list": "index", "product": "borderline"}
_ENDS_A_SENTENCE = re.compile(r"[。！？.!?”\"]$")


@dataclass(frozen=True)
class Example:
    source: str
    group: str
    label: str
    text: str
    title: str | None = None
    rest: str | None = None
    url: str | None = None
    link_share: float | None = None
    weight: float = 1
    origin: str = "real"  # or `variant` of a real one, or how it was made up
    is_scored: bool = True

    @property
    def fold(self) -> int:
        return fold_of(self.group)

    @property
    def is_fitted_on(self) -> bool:
        return self.source in LICENSED and self.label in ("good", "borderline", "thin", *JUNK)

    @property
    def is_made_up(self) -> bool:
        return self.origin not in ("real", "variant")

    @property
    def language(self) -> str:
        start = self.text[:500]
        return "zh" if len(start.encode()) > 1.5 * len(start) else "en"


def as_documents(examples: Sequence[Example]) -> Documents:
    columns = {"page_title": "title", "page_rest": "rest", "url": "url"}
    values = {
        name: pa.array([getattr(one, own) for one in examples], pa.large_string()) for name, own in columns.items()
    }
    links = pa.array([one.link_share for one in examples], pa.float32())
    return Documents.of([one.text for one in examples], **values, link_share=links)


def as_pages(examples: Sequence[Example]) -> Pages:
    return Pages.of(as_documents(examples))


def real_examples(
    gold: list[Sample], crawled: list[Sample], edited: list[Sample], models: list[Model]
) -> list[Example]:
    """`models` has one of `boilerplate` for each fold, which has not seen that fold."""
    gold = [replace(one, label=_BY_PAGE_TYPE.get(one.label, "good")) for one in gold if one.language in ("zh", "en")]
    sizes, found = Counter(one.group for one in gold + crawled), []
    for fold, model in enumerate(models):
        for samples, is_crawl in (gold, False), (crawled, True), (edited, False):
            own = [one for one in samples if one.fold == fold]
            split = split_pages(pa.array([one.text for one in own], pa.large_string()), model, BoilerplateSettings())
            for one, main, rest, title in zip(own, *(part.to_pylist() for part in split), strict=True):
                weight = EDITED_WEIGHT if samples is edited else sizes[one.group] ** -0.6
                whole = Example(one.source, one.group, one.label, one.text, url=one.url, weight=weight)
                cut = replace(whole, text=main or one.text, title=title, rest=rest, is_scored=one.is_scored)
                found += _forms(whole, cut, one.html, is_crawl)
    return found


def _forms(whole: Example, cut: Example, html: str | None, is_crawl: bool) -> Iterator[Example]:
    """The document as it was found, and then as other corpora would have it."""
    others = [_extracted(whole, html), cut] if html else [cut]
    yield others.pop(0)
    if cut.rest:
        random = Random(whole.text[:200])
        sentences = [line for line in whole.text.split("\n")[1:] if _ENDS_A_SENTENCE.search(line)]
        # Some corpora keep only the lines that end a sentence. Without its menus, a doorway may be no junk.
        others += [whole, replace(cut, text="\n".join([cut.title or "", cut.text]), title=None, rest=None)]
        if sentences and whole.label in ("good", "salad"):
            others.append(replace(whole, text="\n".join([cut.title or "", *sentences])))
        others = [replace(one, url=None) if random.random() < 0.5 else one for one in others]
    elif whole.url and is_crawl:
        others.append(replace(cut, url=None))
    yield from (replace(one, origin="variant", weight=one.weight / 3) for one in others)


def _extracted(example: Example, html: str) -> Example:
    page = pa.scalar(html, pa.large_string())
    main = main_text(page, prescan(page).markup, ExtractSettings())
    rest = None if main.rest is None else main.rest.decode()
    return replace(example, text=clean([main.text])[0], title=main.title, rest=rest, link_share=main.link_share)
