"""Turns both arms into tokens of one tokenizer, and sets an exam that neither has seen.

Keeps the text that models are judged on apart from the text that they train on, by runs of 13 units.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, compress
from pathlib import Path
from typing import TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mindsieve.config.errors import WrongCall
from mindsieve.config.export import ExportSettings
from mindsieve.config.options import AblationSettings, Size
from mindsieve.documents import Documents
from mindsieve.engine.sampling import size_of
from mindsieve.experiments.corpora import Arm
from mindsieve.experiments.evaluation import Exam, Item, Speller
from mindsieve.formats.bpe import trained_json
from mindsieve.io.hashing import digest_of, key_of
from mindsieve.text.ngrams import shingles

Entry = TypeVar("Entry", str, Item)

_SPARE = 1.25  # more is drawn than is needed, since sizes are estimates
_SAMPLE_BYTES_AN_ENTRY, _MOST_SAMPLE_BYTES = 500, 32_000_000  # of each arm, for the tokenizer
_FIRST_DOCUMENTS, _LONGEST = 20_000, 50_000  # of the first look at an arm; characters
_HELD_OUT_EVERY = 20
_EXCERPT_WINDOWS = 2  # of a held-out document, so that a few long ones do not decide
_MOST_CHARACTERS_A_TOKEN = 8

_RUN_UNITS = 13
_MOST_SHARED = 0.2  # of a text's runs; a copy with one word in twelve changed still shares a third


@dataclass(frozen=True)
class Supply:
    """An arm's tokens, in a file."""

    arm: str
    path: Path
    tokens: int
    documents: int
    left_out: int  # documents that resemble held-out text


@dataclass(frozen=True)
class Prepared:
    supplies: list[Supply]
    steps: int
    exam: Exam
    notes: list[str]
    key: str  # of all that a training reads


def prepare(
    arms: Sequence[Arm],
    held_out: dict[str, list[str]],
    tasks: dict[str, list[Item]],
    speller: Speller | None,
    settings: AblationSettings,
    folder: Path,
) -> Prepared:
    size, notes = settings.size, []
    looks = [_first_look(arm, size) for arm in arms]
    if not held_out:
        counts = [len(look) // _HELD_OUT_EVERY for look in looks]
        held_out = {f"from {arm.name}": look[:n] for arm, look, n in zip(arms, looks, counts, strict=True)}
        looks = [look[count:] for look, count in zip(looks, counts, strict=True)]
        notes.append(
            "Text held out from an arm favours that arm, whose model has learnt its sites, its junk and its marks. "
            "Give --held-out text from elsewhere for a fair figure."
        )
    looks = [_first_bytes(look, min(size.vocab_size * _SAMPLE_BYTES_AN_ENTRY, _MOST_SAMPLE_BYTES)) for look in looks]
    speller = speller or _train_tokenizer(looks, size)
    budget = size.held_out_tokens // len(held_out)
    chosen = {name: dict(_excerpts(texts, speller, size, budget)) for name, texts in held_out.items()}
    if empty := [name for name, some in chosen.items() if not some]:
        raise WrongCall(f"the held-out set `{empty[0]}` has too little text; give --held-out a larger file")

    overlap = Overlap([*chain(*chosen.values())], [item.text for item in chain(*tasks.values())])
    supplies = [
        _write(arm, size.tokens * len(look) / len(speller.stream(look)), overlap, speller, size, folder / arm.name)
        for arm, look in zip(arms, looks, strict=True)
    ]
    steps = _steps(supplies, settings, notes)

    excerpts = {name: _unseen(name, list(some.values()), overlap, notes) for name, some in chosen.items()}
    tasks = {name: _unseen(name, items, overlap, notes) for name, items in tasks.items()}
    exam = Exam(speller, size.context, excerpts, tasks, settings.prompts)
    key = key_of([digest_of(supply.path) for supply in supplies], steps, exam.key)
    return Prepared(supplies, steps, exam, notes, key)


class Overlap:
    def __init__(self, held_out: Sequence[str], asked: Sequence[str]) -> None:
        """Training text that resembles `held_out` is barred. `asked` is only watched for."""
        barred = _runs(Documents.of(held_out))[0]
        self._keys = np.unique(np.concatenate([barred, _runs(Documents.of(asked))[0]]))
        self._is_barred = np.isin(self._keys, barred)
        self._is_seen = np.zeros(len(self._keys), bool)

    def admit(self, documents: Documents) -> np.ndarray:
        """Which of them may be trained on. What those hold counts as seen from now on."""
        places, found, offsets = self._find(documents)
        admitted = _shares(found & self._is_barred[places], offsets) <= _MOST_SHARED
        self._is_seen[places[found & admitted.repeat(np.diff(offsets))]] = True
        return admitted

    def unseen(self, texts: Sequence[str]) -> np.ndarray:
        """Which of the held-out or asked texts, or of their beginnings, the admitted documents hold little of."""
        places, found, offsets = self._find(Documents.of(texts))
        return _shares(found & self._is_seen[places], offsets) <= _MOST_SHARED

    def _find(self, documents: Documents) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        keys, offsets = _runs(documents)
        places = self._keys.searchsorted(keys).clip(max=len(self._keys) - 1)
        return places, self._keys[places] == keys, offsets


def _runs(documents: Documents) -> tuple[np.ndarray, np.ndarray]:
    """Keys and their offsets. A key is two neighbouring hashes, since 500M tokens would hit a ninth of 32-bit ones."""
    hashes, offsets = shingles(documents.units, _RUN_UNITS - 1)
    following = np.roll(hashes, -1)
    following[offsets[1:] - 1] = hashes[offsets[1:] - 1]
    return hashes.astype(np.uint64) << np.uint64(32) | following, offsets


def _shares(hits: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    return np.diff(np.append(0, hits.cumsum())[offsets]) / np.diff(offsets)


def _first_look(arm: Arm, size: Size) -> list[str]:
    """Some of its documents, in a random order."""
    wanted = max(_FIRST_DOCUMENTS, _HELD_OUT_EVERY * size.held_out_tokens // size.context // _EXCERPT_WINDOWS)
    pieces = [pc.utf8_slice_codeunits(texts, 0, _LONGEST) for texts in next(arm.samples(wanted))]
    texts = pa.concat_arrays(pieces)
    if not size_of(texts):
        raise WrongCall(f"the arm {arm.name} has no text to train on")
    texts = texts.filter(pc.greater(pc.binary_length(texts), 0))
    return texts.take(np.random.default_rng(0).permutation(len(texts))).to_pylist()


def _first_bytes(texts: list[str], budget: int) -> list[str]:
    return texts[: np.cumsum([len(text.encode()) for text in texts]).searchsorted(budget) + 1]


def _train_tokenizer(looks: list[list[str]], size: Size) -> Speller:
    """On as many bytes of one arm as of the other."""
    budget = min(sum(len(text.encode()) for text in look) for look in looks)
    texts = [text for look in looks for text in _first_bytes(look, budget)]
    return Speller(trained_json(ExportSettings(vocab_size=size.vocab_size), texts).encode())


def _excerpts(texts: list[str], speller: Speller, size: Size, budget: int) -> Iterator[tuple[str, str]]:
    """Documents with their beginnings, until those fill a budget of tokens."""
    for text in texts:
        most = min(_EXCERPT_WINDOWS * size.context, budget)
        ids = speller.encode(text[: most * _MOST_CHARACTERS_A_TOKEN])[:most]
        if excerpt := text[: len(speller.codec.decode(ids.tolist()).rstrip("\ufffd"))]:
            yield text[:_LONGEST], excerpt
        if (budget := budget - len(ids)) <= 0:
            return


def _unseen(name: str, entries: list[Entry], overlap: Overlap, notes: list[str]) -> list[Entry]:
    unseen = overlap.unseen([each if isinstance(each, str) else each.text for each in entries])
    if not unseen.any():
        raise WrongCall(f"all of the set `{name}` overlaps an arm; use text from elsewhere")
    if not unseen.all():
        notes.append(f"{name}: {(~unseen).sum():,} of {len(entries):,} entries overlap an arm, and are left out.")
    return list(compress(entries, unseen))


def _write(arm: Arm, needed: float, overlap: Overlap, speller: Speller, size: Size, path: Path) -> Supply:
    """Draws about the `needed` documents, and more while tokens are lacking."""
    tokens = documents = left_out = 0
    with path.open("wb") as file:
        for sample in arm.samples(needed * _SPARE):
            for texts in sample:
                for batch in Documents({"text": texts}.get, np.arange(len(texts))).batches():
                    admitted = batch.text.filter(overlap.admit(batch)).to_pylist()
                    file.write((ids := speller.stream(admitted)).data)
                    tokens, documents = tokens + len(ids), documents + len(admitted)
                    left_out += len(batch) - len(admitted)
            if tokens > size.tokens:
                break
    return Supply(arm.name, path, tokens, documents, left_out)


def _steps(supplies: list[Supply], settings: AblationSettings, notes: list[str]) -> int:
    """As many as the smaller arm fills without any token coming twice."""
    size, least = settings.size, min(supplies, key=lambda supply: supply.tokens)
    steps = min(size.tokens, least.tokens - 1) // size.step_tokens
    if steps < size.tokens // size.step_tokens:
        lack = f"arm {least.arm} has only {least.tokens:,} tokens"
        if steps < 1:
            raise WrongCall(f"the {lack}, and one step takes {size.step_tokens:,}")
        if settings.tokens:
            raise WrongCall(f"the {lack}, and none is repeated; lower --tokens to {steps * size.step_tokens}")
        notes.append(f"The {lack} and none is repeated, so both train on fewer than the preset's {size.tokens:,}.")
    return steps
