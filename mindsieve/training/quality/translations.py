"""Reads `--translations`: passages that exist both as a person wrote them and as machines translated them.

The two sides of a pair say the same thing in the same language, so a model cannot tell them apart by their subject.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from pathlib import Path
from typing import Any

import numpy as np

from mindsieve.config.errors import WrongCall
from mindsieve.documents import Documents
from mindsieve.io.evaluation_files import read_records
from mindsieve.layers.language.detection import language_values
from mindsieve.text.language_codes import checked_code
from mindsieve.training.quality.corpus_sample import LEAST_UNITS, Role, Sample, samples_of

_OPTION = "--translations"
_SOURCE = "translations"
_ROLES = {"machine": Role.MACHINE, "human": Role.HUMAN, "human_translation": Role.HUMAN, "human_original": Role.HUMAN}


@dataclass(frozen=True)
class Passage:
    """The versions of one text in one language. They share a split key, and so a fold and a side of the split."""

    human: list[Sample]
    machine: list[Sample]

    @property
    def lang(self) -> str:
        return self.human[0].lang

    @property
    def held_out(self) -> bool:
        return self.human[0].held_out


@dataclass(frozen=True)
class Translations:
    passages: Sequence[Passage] = ()
    notes: Sequence[str] = ()


@dataclass(frozen=True)
class _Record:
    text: str
    role: Role
    pair: str
    document: str | None
    lang: str | None


def read_translations(files: Sequence[str], samples: Sequence[Sample]) -> Translations:
    """The passages in the languages of the good `samples`. A file that has none to train on is refused."""
    languages = {sample.lang for sample in samples if sample.is_good}
    passages, notes = [], []
    for path in dict.fromkeys(Path(name).expanduser() for name in files):
        records = _read(path)
        found = _usable(path, list(_passages(records)), languages)
        used = sum(len(passage.human) + len(passage.machine) for passage in found)
        held_out = sum(passage.held_out for passage in found)
        note = f"{path.name} gave {len(found):,} passages, of which {held_out:,} were held out."
        if unused := len(records) - used:
            note += (
                f" {unused:,} of its {len(records):,} texts were not used: they are copies, are too short, have no "
                "counterpart in their language, or are in a language without good text."
            )
        passages += found
        notes.append(note)
    return Translations(passages, notes)


def _usable(path: Path, passages: list[Passage], languages: Collection[str]) -> list[Passage]:
    if not passages:
        raise WrongCall(
            f"{_OPTION}: {path} has no `pair` with a human text and a different machine text in one language, each of "
            f"{LEAST_UNITS} words or hanzi or more"
        )
    if not (usable := [passage for passage in passages if passage.lang in languages]):
        own = ", ".join(sorted({passage.lang for passage in passages}))
        raise WrongCall(
            f"{_OPTION}: the pairs in {path} are in {own}, but the good text is in {', '.join(sorted(languages))}; "
            "add good text in their language, or name it in each record's `lang`"
        )
    if all(passage.held_out for passage in usable):
        raise WrongCall(f"{_OPTION}: all the pairs in {path} fell into the held-out tenth; give it more documents")
    return usable


def _read(path: Path) -> list[_Record]:
    if not path.is_file():
        raise WrongCall(f"{_OPTION}: {path} is no local file")
    records, documents = [], dict[str, str | None]()
    for place, fields in read_records(path, _OPTION):
        where = f"{_OPTION}: {path}, {place}"
        records.append(record := _parse(fields, where))
        if documents.setdefault(record.pair, record.document) != record.document:
            raise WrongCall(f"{where}: its `document` is not that of the earlier records of the pair {record.pair}")
    if not records:
        raise WrongCall(f"{_OPTION}: {path} is empty")
    return records


def _parse(fields: Any, where: str) -> _Record:
    if not isinstance(fields, dict) or not isinstance(text := fields.get("text"), str):
        raise WrongCall(f"{where}: it has no `text`; each record needs `text`, `label` and `pair`")
    if not isinstance(label := fields.get("label"), str) or label not in _ROLES:
        problem = "it has no `label`" if label is None else f"its `label` is {str(label)[:40]!r}"
        raise WrongCall(f"{where}: {problem}; use one of {', '.join(_ROLES)}")
    pair, document, lang = (_name(fields, key, where) for key in ("pair", "document", "lang"))
    if pair is None:
        raise WrongCall(f"{where}: it has no `pair`, the name that the versions of one passage share")
    return _Record(text, _ROLES[label], pair, document, lang and checked_code(f"{where}: `lang`", lang))


def _name(fields: dict[str, Any], key: str, where: str) -> str | None:
    if (value := fields.get(key)) is None or value == "":  # an empty cell of a table
        return None
    if type(value) not in (str, int, float, Decimal):  # the JSON reader may give any number as a Decimal
        raise WrongCall(f"{where}: its `{key}` is neither a string nor a number")
    return str(value)


def _passages(records: list[_Record]) -> Iterator[Passage]:
    texts = [record.text for record in records]
    languages = [record.lang or found for record, found in zip(records, _detect_languages(texts), strict=True)]
    documents = Documents.of(texts, lang=languages, source=[_SOURCE] * len(texts))
    groups: dict[tuple[str | None, str, str], dict[str, Sample]] = defaultdict(dict)
    samples = samples_of(documents, [record.role for record in records])
    for record, sample in zip(records, samples, strict=True):
        versions = groups[record.document, record.pair, sample.lang]
        # What a person wrote is not a bad example, even if a machine wrote it too.
        if sample.units >= LEAST_UNITS and (sample.role == Role.HUMAN or sample.text not in versions):
            versions[sample.text] = sample
    split_keys: dict[tuple[str | None, str | None], int] = {}
    for (document, pair, _), versions in groups.items():
        human, machine = (
            [each for each in versions.values() if each.role == role] for role in (Role.HUMAN, Role.MACHINE)
        )
        if human and machine:
            # A human text's own key, so that its copy in the corpus or in another file is on the same side.
            key = split_keys.setdefault((document, None if document else pair), min(each.split_key for each in human))
            yield Passage(*([replace(each, split_key=key) for each in side] for side in (human, machine)))


def _detect_languages(texts: list[str]) -> Iterator[str]:
    for batch in Documents.of(texts).batches():
        no_code = np.zeros(len(batch), bool)
        yield from language_values(batch, None, no_code, no_code)["lang"].tolist()
