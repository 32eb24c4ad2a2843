"""Prepares an ablation: tokenises both variants with one tokenizer, and chooses evaluation text that neither holds.

No token is trained on twice. If a variant has too few, the preset's number of tokens is lowered for both, while a
number that the user gave is refused.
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
from mindsieve.engine.text_samples import size_of
from mindsieve.experiments.corpora import Variant
from mindsieve.experiments.evaluation import Evaluation, Item, SharedTokenizer
from mindsieve.formats.bpe import trained_json
from mindsieve.io.hashing import digest_of, key_of
from mindsieve.text.ngrams import shingles

Entry = TypeVar("Entry", str, Item)

_SPARE = 1.25  # more is drawn than is needed, since sizes are estimates
_SAMPLE_BYTES_AN_ENTRY, _MOST_SAMPLE_BYTES = 500, 32_000_000  # of each variant, for the tokenizer
_FIRST_DOCUMENTS, _LONGEST = 20_000, 50_000  # of a variant's first sample; characters in each
_HELD_OUT_EVERY = 20
_EXCERPT_WINDOWS = 2  # of a held-out document, so that a few long ones do not decide
_MOST_CHARACTERS_A_TOKEN = 8

_NGRAM_UNITS = 13
_MOST_SHARED = 0.2  # of a text's n-grams; a copy with one word in twelve changed still shares a third


@dataclass(frozen=True)
class TokenFile:
    """One variant's training tokens."""

    variant: str
    path: Path
    tokens: int
    documents: int
    left_out: int  # documents that resemble held-out text


@dataclass(frozen=True)
class AblationData:
    token_files: list[TokenFile]
    steps: int
    evaluation: Evaluation
    notes: list[str]
    key: str  # of all that a training reads


def prepare(
    variants: Sequence[Variant],
    held_out: dict[str, list[str]],
    tasks: dict[str, list[Item]],
    tokenizer: SharedTokenizer | None,
    settings: AblationSettings,
    folder: Path,
) -> AblationData:
    """Writes the token files into `folder`. Without `held_out` text, some of each variant is held out."""
    size, notes = settings.size, []
    samples = [_first_sample(variant, size) for variant in variants]
    if not held_out:
        counts = [len(sample) // _HELD_OUT_EVERY for sample in samples]
        held_out = {
            f"from {variant.name}": sample[:n] for variant, sample, n in zip(variants, samples, counts, strict=True)
        }
        samples = [sample[count:] for sample, count in zip(samples, counts, strict=True)]
        notes.append(
            "Text held out from a corpus favours that corpus, whose model has learnt its sites and its junk. "
            "Give --held-out text from elsewhere for a fair figure."
        )
    samples = [
        _first_bytes(sample, min(size.vocab_size * _SAMPLE_BYTES_AN_ENTRY, _MOST_SAMPLE_BYTES)) for sample in samples
    ]
    tokenizer = tokenizer or _train_tokenizer(samples, size)
    budget = size.held_out_tokens // len(held_out)
    chosen = {name: dict(_excerpts(texts, tokenizer, size, budget)) for name, texts in held_out.items()}
    if empty := [name for name, some in chosen.items() if not some]:
        raise WrongCall(f"the held-out set `{empty[0]}` has too little text; give --held-out a larger file")

    overlap = Overlap([*chain(*chosen.values())], [item.text for item in chain(*tasks.values())])
    token_files = [
        _write(
            variant,
            size.tokens * len(sample) / len(tokenizer.stream(sample)),
            overlap,
            tokenizer,
            size,
            folder / variant.name,
        )
        for variant, sample in zip(variants, samples, strict=True)
    ]
    steps = _steps(token_files, settings, notes)

    excerpts = {name: _without_overlap(name, list(some.values()), overlap, notes) for name, some in chosen.items()}
    tasks = {name: _without_overlap(name, items, overlap, notes) for name, items in tasks.items()}
    evaluation = Evaluation(tokenizer, size.context, excerpts, tasks, settings.prompts)
    key = key_of([digest_of(token_file.path) for token_file in token_files], steps, evaluation.key)
    return AblationData(token_files, steps, evaluation, notes, key)


def _first_sample(variant: Variant, size: Size) -> list[str]:
    """Some of the variant's documents, in random order."""
    wanted = max(_FIRST_DOCUMENTS, _HELD_OUT_EVERY * size.held_out_tokens // size.context // _EXCERPT_WINDOWS)
    pieces = [pc.utf8_slice_codeunits(texts, 0, _LONGEST) for texts in next(variant.samples(wanted))]
    texts = pa.concat_arrays(pieces)
    if not size_of(texts):
        raise WrongCall(f"the {variant.name} corpus has no text to train on")
    texts = texts.filter(pc.greater(pc.binary_length(texts), 0))
    return texts.take(np.random.default_rng(0).permutation(len(texts))).to_pylist()


def _first_bytes(texts: list[str], budget: int) -> list[str]:
    return texts[: np.cumsum([len(text.encode()) for text in texts]).searchsorted(budget) + 1]


def _train_tokenizer(samples: list[list[str]], size: Size) -> SharedTokenizer:
    """Trains on the same number of bytes from each variant."""
    budget = min(sum(len(text.encode()) for text in sample) for sample in samples)
    texts = [text for sample in samples for text in _first_bytes(sample, budget)]
    return SharedTokenizer(trained_json(ExportSettings(vocab_size=size.vocab_size), texts).encode())


def _excerpts(texts: list[str], tokenizer: SharedTokenizer, size: Size, budget: int) -> Iterator[tuple[str, str]]:
    """Yields documents and their opening excerpts, until the excerpts fill a budget of tokens."""
    for text in texts:
        most = min(_EXCERPT_WINDOWS * size.context, budget)
        ids = tokenizer.encode(text[: most * _MOST_CHARACTERS_A_TOKEN])[:most]
        if excerpt := text[: len(tokenizer.codec.decode(ids.tolist()).rstrip("\ufffd"))]:
            yield text[:_LONGEST], excerpt
        if (budget := budget - len(ids)) <= 0:
            return


def _write(
    variant: Variant, needed: float, overlap: "Overlap", tokenizer: SharedTokenizer, size: Size, path: Path
) -> TokenFile:
    """Tokenises about the `needed` number of documents, and more if those give too few tokens."""
    tokens = documents = left_out = 0
    with path.open("wb") as file:
        for sample in variant.samples(needed * _SPARE):
            for texts in sample:
                for batch in Documents({"text": texts}.get, np.arange(len(texts))).batches():
                    admitted = batch.text.filter(overlap.admit(batch)).to_pylist()
                    file.write((ids := tokenizer.stream(admitted)).data)
                    tokens, documents = tokens + len(ids), documents + len(admitted)
                    left_out += len(batch) - len(admitted)
            if tokens > size.tokens:
                break
    return TokenFile(variant.name, path, tokens, documents, left_out)


def _steps(token_files: list[TokenFile], settings: AblationSettings, notes: list[str]) -> int:
    """The number of training steps: as many as the smaller variant fills without repeating a token."""
    size, least = settings.size, min(token_files, key=lambda token_file: token_file.tokens)
    steps = min(size.tokens, least.tokens - 1) // size.step_tokens
    if steps < size.tokens // size.step_tokens:
        lack = f"{least.variant} corpus has only {least.tokens:,} tokens"
        if steps < 1:
            raise WrongCall(f"the {lack}, and one step takes {size.step_tokens:,}")
        if settings.tokens:
            raise WrongCall(f"the {lack}, and none is repeated; lower --tokens to {steps * size.step_tokens}")
        notes.append(f"The {lack} and none is repeated, so both train on fewer than the preset's {size.tokens:,}.")
    return steps


def _without_overlap(name: str, entries: list[Entry], overlap: "Overlap", notes: list[str]) -> list[Entry]:
    unseen = overlap.unseen([each if isinstance(each, str) else each.text for each in entries])
    if not unseen.any():
        raise WrongCall(f"all of the set `{name}` overlaps the training text; use text from elsewhere")
    if not unseen.all():
        notes.append(
            f"{name}: {(~unseen).sum():,} of {len(entries):,} entries overlap the training text, and are left out."
        )
    return list(compress(entries, unseen))


class Overlap:
    """Keeps evaluation text and training text apart, by the 13-grams of units that they share."""

    def __init__(self, held_out: Sequence[str], task_items: Sequence[str]) -> None:
        """Training text that resembles `held_out` is left out. Text that resembles `task_items` is only noted."""
        held_out_keys = _ngrams(Documents.of(held_out))[0]
        self._keys = np.unique(np.concatenate([held_out_keys, _ngrams(Documents.of(task_items))[0]]))
        self._is_held_out = np.isin(self._keys, held_out_keys)
        self._is_seen = np.zeros(len(self._keys), bool)

    def admit(self, documents: Documents) -> np.ndarray:
        """Which documents may be trained on. Their n-grams count as seen from now on."""
        places, found, offsets = self._find(documents)
        admitted = _shares(found & self._is_held_out[places], offsets) <= _MOST_SHARED
        self._is_seen[places[found & admitted.repeat(np.diff(offsets))]] = True
        return admitted

    def unseen(self, texts: Sequence[str]) -> np.ndarray:
        """Which of the evaluation texts share few n-grams with the documents that were admitted."""
        places, found, offsets = self._find(Documents.of(texts))
        return _shares(found & self._is_seen[places], offsets) <= _MOST_SHARED

    def _find(self, documents: Documents) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        keys, offsets = _ngrams(documents)
        places = self._keys.searchsorted(keys).clip(max=len(self._keys) - 1)
        return places, self._keys[places] == keys, offsets


def _ngrams(documents: Documents) -> tuple[np.ndarray, np.ndarray]:
    """The n-grams' keys and offsets. A key joins two 32-bit hashes, since 500M tokens would hit a ninth of those."""
    hashes, offsets = shingles(documents.units, _NGRAM_UNITS - 1)
    following = np.roll(hashes, -1)
    following[offsets[1:] - 1] = hashes[offsets[1:] - 1]
    return hashes.astype(np.uint64) << np.uint64(32) | following, offsets


def _shares(hits: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    return np.diff(np.append(0, hits.cumsum())[offsets]) / np.diff(offsets)
