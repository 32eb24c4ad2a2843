"""Turns both arms into tokens of one tokenizer, and sets an exam that neither has seen."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, compress
from pathlib import Path
from typing import TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mindsieve.config.checks import AblationSettings, Size
from mindsieve.config.errors import WrongCall
from mindsieve.config.export import ExportSettings
from mindsieve.documents import Documents
from mindsieve.engine.sampling import size_of
from mindsieve.experiments.arms import Arm
from mindsieve.experiments.exam import Exam, Speller
from mindsieve.experiments.exam_files import Item
from mindsieve.experiments.overlap import Overlap
from mindsieve.formats.bpe import trained_json
from mindsieve.io.hashing import digest_of, key_of

Entry = TypeVar("Entry", str, Item)

_SPARE = 1.25  # more is drawn than is needed, since sizes are estimates
_SAMPLE_BYTES_AN_ENTRY, _MOST_SAMPLE_BYTES = 500, 32_000_000  # of each arm, for the tokenizer
_FIRST_DOCUMENTS, _LONGEST = 20_000, 50_000  # of the first look at an arm; characters
_HELD_OUT_EVERY = 20
_EXCERPT_WINDOWS = 2  # of a held-out document, so that a few long ones do not decide
_MOST_CHARACTERS_A_TOKEN = 8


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
