"""Samples the documents of a workspace to train on, and gives each a role from its source, the rules and the labels."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.compute as pc

from mindsieve.config.errors import WrongCall
from mindsieve.config.options import QualityTraining
from mindsieve.documents import Documents
from mindsieve.engine import groups
from mindsieve.layers.quality.unit_windows import FOLDS, split_keys
from mindsieve.query.corpus import Corpus
from mindsieve.text.characters import Kind
from mindsieve.workspace.columns import open_documents
from mindsieve.workspace.output_columns import shown_column
from mindsieve.workspace.shard import Shard

LEAST_UNITS = 24  # a shorter text cannot be corrupted, or told from a corrupted one
_LONGEST = 8000  # characters; a book must not be the whole sample
_HELD_OUT_ONE_IN = 10
_LABELS_SOURCE = "labels"  # of a labelled text that is not in the workspace
_MOST_SOURCES_SHOWN = 30


class Role(StrEnum):
    GOOD = "good"  # kept, and from a good source
    LABELLED_GOOD = "labelled_good"
    LABELLED_BAD = "faulted"  # the name that training.json and the student use
    REJECTED = "rejected"  # by a rule
    KEPT = "kept"  # only known to be better than its source's rejects
    HUMAN = "human"  # a person's version of a passage in `--translations`
    MACHINE = "machine_translated"  # a machine's version of it


@dataclass(frozen=True)
class Sample:
    text: str
    role: Role
    lang: str
    domain: str
    source: str
    units: int
    split_key: int  # copies share it, so they are in one fold, and all held out or none

    @property
    def is_good(self) -> bool:
        return self.role in (Role.GOOD, Role.LABELLED_GOOD, Role.HUMAN)

    @property
    def fold(self) -> int:
        return self.split_key % FOLDS

    @property
    def held_out(self) -> bool:
        return self.split_key // FOLDS % _HELD_OUT_ONE_IN == 0


class Label(NamedTuple):
    id: str | None
    text: str | None
    good: bool


def sample_corpus(corpus: Corpus, settings: QualityTraining, labels: Sequence[Label]) -> list[Sample]:
    """The sample, in random order. Small sources get more than their share. Only the text that is needed is read."""
    sizes: Counter[tuple[str, str, str]] = Counter()
    for shard in corpus.dataset.shards:
        sizes.update({group: len(rows) for group, rows in _grouped(corpus, shard, settings.good)[1]})
    _check_sources(settings.good, {source for role, _, source in sizes if role in (Role.GOOD, Role.KEPT)})
    for role, lang, source in [group for group in sizes if group[0] == Role.KEPT and settings.good]:
        sizes[role, lang, source] = min(sizes[role, lang, source], 4 * sizes[Role.REJECTED, lang, source] + 4)
    random = np.random.default_rng(settings.seed)
    room = dict(zip(sizes, _quotas(np.array(list(sizes.values())), settings.documents, random), strict=True))

    samples = _labelled(corpus, labels)
    labelled = {sample.text for sample in samples}
    for number in random.permutation(len(corpus.dataset.shards)):
        documents, found = _grouped(corpus, corpus.dataset.shards[number], settings.good)
        roles = np.full(len(documents), "", object)
        for group, rows in found:
            chosen = random.permutation(rows)[: room[group]]
            roles[chosen], room[group] = group[0], room[group] - len(chosen)
        taken = samples_of(documents.where(roles != ""), roles[roles != ""])
        samples += [sample for sample in taken if sample.text not in labelled]
    return [samples[at] for at in random.permutation(len(samples)) if samples[at].units >= LEAST_UNITS]


def _grouped(
    corpus: Corpus, shard: Shard, good: list[str]
) -> tuple[Documents, list[tuple[tuple[str, str, str], np.ndarray]]]:
    """All of the shard's documents, and the rows of each role, language and source."""
    documents = open_documents(corpus.workspace, shard, np.arange(shard.rows))
    reasons = corpus.decisions(shard.number)["reason"]
    table = pa.table({group: groups.labels(documents, group) for group in ("lang", "source")}).to_pandas()
    # What the last quality model dropped counts as kept, or each model would inherit the bias of the one before.
    kept, rejected = (pc.starts_with(reasons, f"{layer}.") for layer in ("quality", "rules"))
    kept, rejected = kept.fill_null(True).to_numpy(), rejected.fill_null(False).to_numpy()
    roles = np.select([kept & table["source"].isin(good), kept, rejected], [Role.GOOD, Role.KEPT, Role.REJECTED], "")
    found = table.assign(role=roles).groupby(["role", "lang", "source"]).indices
    return documents, [(group, rows) for group, rows in found.items() if group[0]]


def _check_sources(good: list[str], present: set[str]) -> None:
    if missing := [source for source in good if source not in present]:
        some = ", ".join(sorted(present)[:_MOST_SOURCES_SHOWN]) + ", ..." * (len(present) > _MOST_SOURCES_SHOWN)
        raise WrongCall(f"no kept document has the source {missing[0]}; the sources are {some or 'none'}")


def _quotas(sizes: np.ndarray, total: int, random: np.random.Generator) -> np.ndarray:
    """Shares out `total` in proportion to the square roots of the sizes, giving no group more than its size."""
    low, high = 0.0, float(total)
    for _ in range(50):
        middle = (low + high) / 2
        low, high = (middle, high) if np.minimum(sizes, middle * np.sqrt(sizes)).sum() <= total else (low, middle)
    return (np.minimum(sizes, low * np.sqrt(sizes)) + random.random(len(sizes))).astype(int)


def _labelled(corpus: Corpus, labels: Sequence[Label]) -> list[Sample]:
    """The labelled documents. Unless a label's id names exactly one document, the label's own text is used."""
    by_id = {label.id: label for label in labels if label.id}
    found: dict[str | None, list[Sample]] = defaultdict(list)
    for shard in corpus.dataset.shards if by_id else []:
        documents = open_documents(corpus.workspace, shard, np.arange(shard.rows))
        ids = shown_column(documents, shard, "id", corpus.dataset.mask)
        named = pc.is_in(ids, pa.array(list(by_id), ids.type)).to_numpy(zero_copy_only=False)
        names = ids.filter(named).to_pylist()
        for name, sample in zip(
            names, samples_of(documents.where(named), [_role(by_id[n]) for n in names]), strict=True
        ):
            found[name].append(sample)
    rest = [label for label in labels if len(found[label.id]) != 1]
    if lost := [label.id for label in rest if not label.text]:
        count = len(found[lost[0]]) or "no"
        raise WrongCall(f"{corpus.workspace.root} has {count} documents with the id {lost[0]}; give its label a `text`")
    texts = Documents.of([label.text or "" for label in rest], source=[_LABELS_SOURCE] * len(rest))
    return [*(some[0] for some in found.values() if len(some) == 1), *samples_of(texts, list(map(_role, rest)))]


def _role(label: Label) -> Role:
    return Role.LABELLED_GOOD if label.good else Role.LABELLED_BAD


def samples_of(documents: Documents, roles: Sequence[str] | np.ndarray) -> Iterator[Sample]:
    remaining = iter(roles)
    for batch in documents.batches():
        cut = Documents.of(pc.utf8_slice_codeunits(batch.text, 0, _LONGEST).to_pylist())
        units = cut.units
        han = units.characters[:, Kind.COMMON_HAN] + units.characters[:, Kind.RARE_HAN]
        guesses = np.where(2 * han > units.counts, "zh", "en").tolist()  # where no layer has named the language
        columns = (groups.labels(batch, group).to_pylist() for group in ("lang", "domain", "source"))
        numbers = units.counts.tolist(), split_keys(units).tolist()
        for text, guess, lang, *others in zip(cut.text.to_pylist(), guesses, *columns, *numbers, strict=True):
            yield Sample(text, Role(next(remaining)), lang or guess, *others)


def read_labels(files: Sequence[str]) -> list[Label]:
    """Reads JSON lines that have `good`, and `text` or `id`. A later line about a document replaces an earlier one."""
    labels: dict[str | None, Label] = {}
    for name in files:
        try:
            lines = Path(name).expanduser().read_bytes().removeprefix(b"\xef\xbb\xbf").splitlines()
        except OSError as error:
            raise WrongCall(f"cannot read the labels in {name}: {error.strerror}") from None
        for number, line in enumerate(lines, 1):
            if line.strip():
                label = _parse(line, f"{name}, line {number}")
                labels[label.id or label.text] = label
    return list(labels.values())


def _parse(line: bytes, place: str) -> Label:
    try:
        fields = orjson.loads(line)
    except orjson.JSONDecodeError as error:
        raise WrongCall(f"{place} is not JSON ({error.msg})") from None
    if not isinstance(fields, dict) or not isinstance(fields.get("good"), bool):
        raise WrongCall(f'{place} needs "good": true or false')
    name, text = fields.get("id"), fields.get("text")
    label = Label(str(name) if type(name) in (str, int) else None, text if type(text) is str else None, fields["good"])
    if not label.id and not label.text:
        raise WrongCall(f"{place} needs a `text`, or an `id` as `mindsieve docs` shows it")
    return label
