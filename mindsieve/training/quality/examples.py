"""Draws the training examples, which are pairs of a better and a worse text.

The two texts of a pair have the same language, source and length, so a model cannot use those to tell them apart. The
worse text is a synthetic negative, a rule's reject, a document that the user labelled bad, or a machine translation.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import accumulate, compress, cycle, islice
from random import Random

import numpy as np
import pyarrow as pa

from mindsieve.layers.quality.unit_windows import WIDTH, Windows
from mindsieve.text.sentences import split_sentences
from mindsieve.text.units import split_units, unit_hashes
from mindsieve.training.quality.corpus_sample import LEAST_UNITS, Role, Sample
from mindsieve.training.quality.negatives import CORRUPTIONS, Corrupter, corruptions_for
from mindsieve.training.quality.thesaurus import Thesaurus
from mindsieve.training.quality.translations import Passage

# For real bad documents: their highest share of the pairs, and how often each may be used.
_REAL = {Role.LABELLED_BAD: (0.3, 16), Role.REJECTED: (0.1, 4)}
_TRANSLATED_SHARE, _PASSAGE_USES = 0.15, 16  # the same for machine translations, by passage
_LABELLED_WEIGHT = 16  # a labelled good document counts as so many from a good source
_THIN_SHARE, _LEAST_THIN_UNITS, _THIN_USES = 0.8, 100, 3
_THESAURUS_BYTES = 5_000_000  # of each language


@dataclass(frozen=True)
class Pair:
    better: str
    worse: str
    kind: str  # the corruption, or the worse text's role
    origins: tuple[Sample, Sample]

    @property
    def is_relative(self) -> bool:
        """Whether the pair only says which of the two should score higher.

        Either the better text is not known to be good, or the worse is a machine translation, which may well be good.
        """
        return not self.origins[0].is_good or self.kind == Role.MACHINE


@dataclass(frozen=True)
class Examples:
    pairs: list[Pair]
    windows: Windows  # two a pair, the better first, and cut to one length

    @property
    def kinds(self) -> np.ndarray:
        return np.array([pair.kind for pair in self.pairs])

    def part(self, start: int, stop: int) -> "Examples":
        return Examples(self.pairs[start:stop], self.windows.where(slice(2 * start, 2 * stop)))


def draw_examples(
    samples: Sequence[Sample],
    thesauri: dict[str, Thesaurus],
    count: int,
    held_out: bool,
    seed: int,
    passages: Sequence[Passage] = (),
) -> Examples:
    """About `count` pairs, from the documents on one side of the split only."""
    side, random = [sample for sample in samples if sample.held_out == held_out], Random(2 * seed + held_out)
    pairs = [pair for role in _REAL for pair in _real_pairs(side, role, count, random)]
    synthetic = list(_synthetic_pairs(side, thesauri, count - len(pairs), random))
    pairs += synthetic if held_out else _with_thin_pairs(synthetic, thesauri, random)
    # On top of the count, so that the other kinds lose no examples.
    pairs += _translated_pairs([each for each in passages if each.held_out == held_out], count, random)
    random.shuffle(pairs)
    units = split_units(pa.array([text for pair in pairs for text in (pair.better, pair.worse)], pa.large_string()))
    lengths = np.minimum(units.counts.reshape(-1, 2).min(1), WIDTH)
    starts = units.offsets[:-1].reshape(-1, 2)
    differ = [
        (units.hashes[a : a + n] != units.hashes[b : b + n]).any() for (a, b), n in zip(starts, lengths, strict=True)
    ]
    usable = np.flatnonzero(np.array(differ, bool) & (lengths >= LEAST_UNITS))
    pairs = [pairs[at] for at in usable]
    folds = np.array([origin.fold for pair in pairs for origin in pair.origins], np.int64)
    windows = Windows(units, np.arange(len(folds)), starts[usable].ravel(), lengths[usable].repeat(2), folds)
    return Examples(pairs, windows)


def learn_thesauri(samples: Sequence[Sample]) -> dict[str, Thesaurus]:
    texts: dict[str, list[str]] = defaultdict(list)
    for sample in samples:
        if sample.is_good:
            texts[sample.lang] += [] if sample.held_out else [sample.text[:2000]]
    sizes = {lang: np.cumsum([len(text.encode()) for text in some]) for lang, some in texts.items()}
    return {lang: Thesaurus.learn(texts[lang][: sizes[lang].searchsorted(_THESAURUS_BYTES)]) for lang in texts}


def _synthetic_pairs(side: list[Sample], thesauri: dict[str, Thesaurus], count: int, random: Random) -> Iterator[Pair]:
    good = [sample for sample in side if sample.is_good]
    sizes, donors = Counter((sample.lang, sample.source) for sample in good), defaultdict(list)
    for sample in good:
        # From the same fold, or the counts would know the borrowed sentences and not the others.
        donors[sample.lang, sample.fold, sample.source].append(sample)
        donors[sample.lang, sample.fold, ""].append(sample)
    # A source's share goes by the square root of its size.
    chances = [
        (_LABELLED_WEIGHT if sample.role == Role.LABELLED_GOOD else 1) / sizes[sample.lang, sample.source] ** 0.5
        for sample in good
    ]
    for sample in random.choices(good, chances, k=count) if good else []:
        others = donors[sample.lang, sample.fold, sample.source]
        others = others if len(others) > 3 else donors[sample.lang, sample.fold, ""]
        parts, kind = _excerpt(sample, random), random.choice(corruptions_for(sample.lang))
        if kind == "stitched" and len(others) < 2:
            continue
        another = partial(_other_sentences, others, sample, random)
        corrupter = Corrupter(sample.lang, thesauri[sample.lang], sample.held_out, sample.fold, random, another)
        yield Pair("".join(parts), CORRUPTIONS[kind](corrupter, parts), kind, (sample, sample))


def _with_thin_pairs(synthetic: list[Pair], thesauri: dict[str, Thesaurus], random: Random) -> Iterator[Pair]:
    """Good sources hold tables, references and listings too, which must not pass for good text.

    An excerpt with far fewer function words than is usual in its source becomes the worse text of other pairs.
    """
    by_source = defaultdict(list)
    for pair in synthetic:
        by_source[pair.origins[0].lang, pair.origins[0].source].append(pair)
    for (lang, _), pairs in by_source.items():
        units = split_units(pa.array([pair.better for pair in pairs], pa.large_string()))
        found = np.append(0, np.isin(units.hashes, unit_hashes(thesauri[lang].common)).cumsum())
        shares = np.diff(found[units.offsets]) / np.maximum(units.counts, 1)
        # The commonest hanzi are no measure of that, and the user's own label stands.
        is_checked = [lang != "zh" and pair.origins[0].role == Role.GOOD for pair in pairs]
        is_thin = is_checked & (units.counts >= _LEAST_THIN_UNITS) & (shares < _THIN_SHARE * np.median(shares))
        yield from (sound := list(compress(pairs, ~is_thin)))
        for thin in compress(pairs, is_thin):
            for other in random.choices(sound, k=_THIN_USES):
                yield Pair(other.better, thin.better, "thin", (other.origins[0], thin.origins[0]))


def _real_pairs(side: list[Sample], role: Role, count: int, random: Random) -> Iterator[Pair]:
    """Pairs whose worse text is a real document. It needs a counterpart of its language and, for a reject, source."""
    good, kept = defaultdict(list), defaultdict(list)
    for sample in side:
        if sample.is_good:
            good[sample.lang, sample.source].append(sample)
            good[sample.lang, ""].append(sample)
        elif sample.role == Role.KEPT:
            kept[sample.lang, sample.source].append(sample)

    def counterparts(bad: Sample) -> list[Sample]:
        others = good[bad.lang, ""] if role == Role.LABELLED_BAD else kept[bad.lang, bad.source]
        return good[bad.lang, bad.source] or others

    share, uses = _REAL[role]
    chosen = [bad for bad in side if bad.role == role and counterparts(bad) for _ in range(1 if bad.held_out else uses)]
    taken = Counter[tuple[str, str]]()
    for bad in random.sample(chosen, min(len(chosen), int(share * count))):
        taken[bad.lang, bad.source] += 1
        if taken[bad.lang, bad.source] > uses * len(counterparts(bad)):
            continue  # or a few documents would be learnt by heart
        better = random.choice(counterparts(bad))
        yield Pair("".join(_excerpt(better, random)), "".join(_excerpt(bad, random)), role.value, (better, bad))


def _translated_pairs(passages: list[Passage], count: int, random: Random) -> Iterator[Pair]:
    """A person's and a machine's version of about the same part of a passage."""
    chosen = []
    for passage in passages:
        systems = random.sample(passage.machine, len(passage.machine))
        uses = min(len(systems), _PASSAGE_USES) if passage.held_out else _PASSAGE_USES
        chosen += [(random.choice(passage.human), machine) for machine in islice(cycle(systems), uses)]
    for both in random.sample(chosen, min(len(chosen), int(_TRANSLATED_SHARE * count))):
        place = random.random()
        better, worse = ("".join(_excerpt_at(each, int(place * _last_start(each)))) for each in both)
        yield Pair(better, worse, Role.MACHINE.value, both)


def _other_sentences(others: list[Sample], own: Sample, random: Random) -> list[str]:
    chosen = next((other for other in random.sample(others, min(len(others), 2)) if other is not own), own)
    parts = _excerpt(chosen, random)
    return parts[random.randrange(max(len(parts) - 2, 1)) :]


def _excerpt(sample: Sample, random: Random) -> list[str]:
    """Sentences that about fill a window, from anywhere in the document."""
    last = _last_start(sample)
    return _excerpt_at(sample, random.randrange(last + 1) if last else 0)


def _last_start(sample: Sample) -> int:
    """The last character from which there is a window's worth of text, and a tenth to spare."""
    return max(len(sample.text) - len(sample.text) * WIDTH * 11 // (sample.units * 10), 0)


def _excerpt_at(sample: Sample, start: int) -> list[str]:
    size = len(sample.text) - _last_start(sample)
    if size == len(sample.text):
        return split_sentences(sample.text)
    parts = split_sentences(sample.text[start : start + 2 * size])
    parts = parts[1:] if len(parts) > 2 else parts
    return parts[: 1 + sum(end < size for end in accumulate(map(len, parts)))]
