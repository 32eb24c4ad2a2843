"""The steps of `mindsieve train quality`, in the order in which `flows/train_quality.py` takes them.

Every step is deterministic, so an interrupted training can repeat the early ones and continue from its checkpoint.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import xxhash
from safetensors.numpy import save

from mindsieve.config.errors import RunFailed, WrongCall
from mindsieve.config.options import QualityTraining
from mindsieve.config.section import Device
from mindsieve.documents import Documents
from mindsieve.io.hashing import digest_of, key_of
from mindsieve.layers.quality import mindir
from mindsieve.layers.quality.fasttext_scorer import FastText
from mindsieve.layers.quality.trained import FORMAT, GOOD_LABEL, MODEL_FILES, REFERENCE, STUDENT, TABLE_NAMES, Trained
from mindsieve.layers.quality.unit_windows import Windows
from mindsieve.layers.quality.window_features import Reference, window_features
from mindsieve.models.device import start
from mindsieve.models.trained_folder import SCRATCH
from mindsieve.query.corpus import Corpus
from mindsieve.text.units import Units
from mindsieve.training.quality.corpus_sample import LEAST_UNITS, Role, Sample, read_labels, sample_corpus
from mindsieve.training.quality.distillation import bin_edges, distil
from mindsieve.training.quality.examples import Examples, draw_examples, learn_thesauri
from mindsieve.training.quality.metrics import held_out_metrics
from mindsieve.training.quality.negatives import CORRUPTIONS
from mindsieve.training.quality.reference_tables import blank_topics, count_ngrams, learn_log_odds, learn_topics
from mindsieve.training.quality.thesaurus import Thesaurus
from mindsieve.training.quality.translations import Passage, Translations

Progress = Callable[[str], None]

_LEAST_GOOD = 50  # documents, of which a tenth is held out
_MOST_COUNTED_UNITS = (1 << 25) - 1  # for a table of 128 MB
_FEW_COUNTED_UNITS = 1_000_000
_LEAST_PAIRS, _MOST_HELD_OUT, _MOST_FOR_STUDENT, _MOST_EXTRA = 10, 5000, 20_000, 30_000  # pairs
_FILES = {"labels", "translations"}  # settings that hold paths, which are no part of a model


@dataclass(frozen=True)
class TrainingData:
    """Everything that the models are trained and evaluated on."""

    settings: QualityTraining
    key: str
    languages: list[str]
    reference: Reference
    examples: Examples
    held_out: Examples
    notes: list[str]


def read_samples(corpus: Corpus, settings: QualityTraining) -> list[Sample]:
    """Samples the workspace, and refuses it if it has too few good documents."""
    samples = sample_corpus(corpus, settings, read_labels(settings.labels))
    sides = Counter(sample.held_out for sample in samples if sample.is_good)
    if sides.total() < _LEAST_GOOD or min(sides[False], sides[True]) < 2:
        raise WrongCall(
            f"{sides.total()} good documents of {LEAST_UNITS} words or hanzi are too few to train on and hold some "
            f"out; it takes {_LEAST_GOOD} or more, and thousands do far better"
        )
    return samples


def prepare(samples: list[Sample], translations: Translations, settings: QualityTraining) -> TrainingData:
    """Draws the training and held-out pairs, and builds the reference tables."""
    # Extra pairs are cheap to draw. The log-odds and the MLP learn from them, though the Transformer does not.
    thesauri, extra = learn_thesauri(samples), min(12 * settings.pairs, _MOST_EXTRA)
    examples = draw_examples(samples, thesauri, settings.pairs + extra, False, settings.seed, translations.passages)
    held_out = draw_held_out(samples, thesauri, settings, translations.passages)
    if min(len(examples.pairs), np.isin(held_out.kinds, list(CORRUPTIONS)).sum()) < _LEAST_PAIRS:
        raise WrongCall("the good documents are too short or too alike to make examples from")

    roles = (
        {Role.GOOD, Role.LABELLED_GOOD} if settings.good else {Role.KEPT, Role.LABELLED_GOOD}
    )  # labels are too little text
    counted = [each for each in samples if each.role in roles and not each.held_out]
    counted = counted[: np.cumsum([each.units for each in counted]).searchsorted(_MOST_COUNTED_UNITS)]
    table = count_ngrams(_units(counted), sum(each.units for each in counted))
    vectors = blank_topics(table)
    languages = sorted({pair.origins[0].lang for pair in examples.pairs if not pair.is_relative})
    for language in languages:
        if own := [each for each in counted if each.lang == language]:
            learn_topics(vectors, table, _units(own))
    reference = Reference(table, vectors, learn_log_odds(examples.windows, examples.kinds))
    texts = xxhash.xxh3_128_hexdigest(examples.windows.units.hashes.data), xxhash.xxh3_128_hexdigest(table.data)
    key = key_of(FORMAT, settings.model_dump(exclude=_FILES), texts)
    notes = [*_notes(samples, counted, examples, languages), *translations.notes]
    return TrainingData(settings, key, languages, reference, examples, held_out, notes)


def draw_held_out(
    samples: list[Sample], thesauri: dict[str, Thesaurus], settings: QualityTraining, passages: Sequence[Passage] = ()
) -> Examples:
    return draw_examples(samples, thesauri, min(settings.pairs, _MOST_HELD_OUT), True, settings.seed, passages)


def train_teacher(data: TrainingData, folder: Path, device: Device, say: Progress) -> Any:
    """Trains the Transformer, exports its graphs to the folder, and returns the network."""
    dtype = start(device)
    import mindspore

    from mindsieve.training.quality.transformer import export_graphs, fit

    checkpoint = folder / SCRATCH / f"{data.key}.safetensors"
    for stale in set(checkpoint.parent.glob("*.safetensors")) - {checkpoint}:
        say("The text or the settings have changed since the checkpoint, so training starts afresh.")
        stale.unlink()
    network = fit(data.settings, dtype, data.reference, data.examples, checkpoint, say)
    export_graphs(network.in_precision(mindspore.float32), folder, "cpu")
    export_graphs(network.in_precision(mindspore.float16), folder, "ascend")
    return network


def train_student(data: TrainingData, network: Any, folder: Path, device: Device) -> None:
    """Distils the Transformer into the student, and writes it and the reference tables."""
    # The teacher was not trained on the last pairs, so its scores there are like those of any new text.
    examples = data.examples.part(-min(2 * data.settings.pairs, _MOST_FOR_STUDENT), len(data.examples.pairs))
    windows = examples.windows
    scores, per_window = (
        _network_scores(network, device, data.reference, windows),
        window_features(data.reference, windows),
    )
    edges = bin_edges(per_window)
    distil(per_window, edges, scores, examples.kinds.repeat(2), folder / STUDENT, data.settings.seed)
    (folder / REFERENCE).write_bytes(save({**dict(zip(TABLE_NAMES, data.reference, strict=True)), "edges": edges}))


def evaluate(data: TrainingData, network: Any, folder: Path, device: Device) -> dict[str, Any]:
    """Returns the report. Both models are read back from their files, as the layer will read them."""
    digests = {path.name: digest_of(path) for pattern in MODEL_FILES for path in sorted(folder.glob(pattern))}
    trained, windows = partial(Trained, folder, digests, data.languages, device), data.held_out.windows
    scores = {
        "transformer": trained().probabilities(windows),
        "student": trained(FastText.open(folder / STUDENT, GOOD_LABEL)).probabilities(windows),
    }
    some = slice(256)
    difference = scores["transformer"][some] - _network_scores(network, device, data.reference, windows.where(some))
    return {
        "use": "quality.model",
        "format": FORMAT,
        "settings": data.settings.model_dump(exclude=_FILES),
        "device": device,
        "languages": data.languages,
        "pairs": dict(Counter(pair.kind for pair in data.examples.pairs).most_common()),
        "held_out": {name: held_out_metrics(data.held_out.pairs, found) for name, found in scores.items()},
        "mindir_difference": float(np.abs(difference).max()),
        "notes": data.notes,
        "files": digests,
    }


def _network_scores(network: Any, device: Device, reference: Reference, windows: Windows) -> np.ndarray:
    scores = mindir.probabilities(lambda _: network.compile_and_run, device, reference, windows)
    if not np.isfinite(scores).all():
        raise RunFailed("the trained network gives scores that are not finite; train with a lower --learning-rate")
    return scores


def _units(samples: Sequence[Sample]) -> Iterator[Units]:
    return (batch.units for batch in Documents.of([sample.text for sample in samples]).batches())


def _notes(samples: list[Sample], counted: list[Sample], examples: Examples, languages: list[str]) -> list[str]:
    notes = []
    for language in languages:
        if (units := sum(each.units for each in counted if each.lang == language)) < _FEW_COUNTED_UNITS:
            notes.append(f"Only {units:,} units of {language} were counted; from a million, scores are far better.")
    if others := sorted({sample.lang for sample in samples if sample.role == Role.KEPT} - set(languages)):
        notes.append(f"There is no good text in {', '.join(others)}, so the layer will not score it.")
    if not {Role.REJECTED.value, Role.LABELLED_BAD.value, Role.MACHINE.value} & set(examples.kinds):
        notes.append("There were no usable rule rejects or bad labels, so all the bad examples are synthetic.")
    return notes
