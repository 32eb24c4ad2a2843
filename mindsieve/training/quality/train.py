"""The steps of `mindsieve train quality`. Each gives the same result every time, so a second attempt can go on."""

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
from mindsieve.layers.quality import mindir as graphs
from mindsieve.layers.quality import ngram_table as counts
from mindsieve.layers.quality import student, tells, topics
from mindsieve.layers.quality.fasttext_scorer import FastText
from mindsieve.layers.quality.trained import FORMAT, MODEL_FILES, REFERENCE, STUDENT, Trained
from mindsieve.layers.quality.unit_windows import Windows
from mindsieve.layers.quality.window_features import Reference, traits_of
from mindsieve.models.device import start
from mindsieve.models.trained_folder import SCRATCH
from mindsieve.query.corpus import Corpus
from mindsieve.text.units import Units
from mindsieve.training.quality.corpus_sample import LEAST_UNITS, Role, Sample, read_labels, read_material
from mindsieve.training.quality.examples import Examples, draw_examples, learn_thesauri
from mindsieve.training.quality.metrics import appraise
from mindsieve.training.quality.negatives import WAYS
from mindsieve.training.quality.thesaurus import Thesaurus

Say = Callable[[str], None]

_LEAST_GOOD = 50  # documents, of which a tenth is held out
_MOST_COUNTED_UNITS = (1 << 25) - 1  # for a table of 128 MB
_FEW_COUNTED_UNITS = 1_000_000
_LEAST_PAIRS, _MOST_HELD_OUT, _MOST_FOR_STUDENT, _MOST_EXTRA = 10, 5000, 20_000, 30_000  # pairs


@dataclass(frozen=True)
class Course:
    """All that is learnt from, and tested on."""

    settings: QualityTraining
    key: str
    languages: list[str]
    reference: Reference
    examples: Examples
    held_out: Examples
    notes: list[str]


def read_samples(corpus: Corpus, settings: QualityTraining) -> list[Sample]:
    material = read_material(corpus, settings, read_labels(settings.labels))
    sides = Counter(sample.held_out for sample in material if sample.is_good)
    if sides.total() < _LEAST_GOOD or min(sides[False], sides[True]) < 2:
        raise WrongCall(
            f"{sides.total()} good documents of {LEAST_UNITS} words or hanzi are too few to train on and hold some "
            f"out; it takes {_LEAST_GOOD} or more, and thousands do far better"
        )
    return material


def prepare(material: list[Sample], settings: QualityTraining) -> Course:
    # Drawing a pair costs a hundredth of training the Transformer on it, and the tells and the glance gain from all.
    thesauri, extra = learn_thesauri(material), min(12 * settings.pairs, _MOST_EXTRA)
    examples = draw_examples(material, thesauri, settings.pairs + extra, False, settings.seed)
    held_out = draw_held_out(material, thesauri, settings)
    if min(len(examples.pairs), np.isin(held_out.kinds, list(WAYS)).sum()) < _LEAST_PAIRS:
        raise WrongCall("the good documents are too short or too alike to make examples from")

    roles = {Role.GOOD, Role.PRAISED} if settings.good else {Role.KEPT, Role.PRAISED}  # labels are too little text
    counted = [each for each in material if each.role in roles and not each.held_out]
    counted = counted[: np.cumsum([each.units for each in counted]).searchsorted(_MOST_COUNTED_UNITS)]
    table = counts.count(_units(counted), sum(each.units for each in counted))
    vectors = topics.blank_topics(table)
    languages = sorted({pair.origins[0].lang for pair in examples.pairs if not pair.is_relative})
    for language in languages:
        if own := [each for each in counted if each.lang == language]:
            topics.learn_topics(vectors, table, _units(own))
    reference = Reference(table, vectors, tells.learn_tells(examples.windows, examples.kinds))
    texts = xxhash.xxh3_128_hexdigest(examples.windows.units.hashes.data), xxhash.xxh3_128_hexdigest(table.data)
    key = key_of(FORMAT, settings.model_dump(exclude={"labels"}), texts)
    notes = _notes(material, counted, examples, languages)
    return Course(settings, key, languages, reference, examples, held_out, notes)


def draw_held_out(material: list[Sample], thesauri: dict[str, Thesaurus], settings: QualityTraining) -> Examples:
    return draw_examples(material, thesauri, min(settings.pairs, _MOST_HELD_OUT), True, settings.seed)


def train_teacher(course: Course, folder: Path, device: Device, say: Say) -> Any:
    """Returns the training network, once its graphs are in the folder."""
    dtype = start(device)
    import mindspore

    from mindsieve.training.quality.transformer import fit

    checkpoint = folder / SCRATCH / f"{course.key}.safetensors"
    for stale in set(checkpoint.parent.glob("*.safetensors")) - {checkpoint}:
        say("The text or the settings have changed since the checkpoint, so training starts afresh.")
        stale.unlink()
    network = fit(course.settings, dtype, course.reference, course.examples, checkpoint, say)
    graphs.export_graphs(network.in_precision(mindspore.float32), folder, "cpu")
    graphs.export_graphs(network.in_precision(mindspore.float16), folder, "ascend")
    return network


def train_student(course: Course, network: Any, folder: Path, device: Device) -> None:
    # From the end, which is new to the teacher: its scores there are like those of any other text.
    lessons = course.examples.part(-min(2 * course.settings.pairs, _MOST_FOR_STUDENT), len(course.examples.pairs))
    windows = lessons.windows
    scores, traits = _network_scores(network, device, course.reference, windows), traits_of(course.reference, windows)
    edges = student.bin_edges(traits)
    student.distil(traits, edges, scores, lessons.kinds.repeat(2), folder / STUDENT, course.settings.seed)
    (folder / REFERENCE).write_bytes(save({**course.reference._asdict(), "edges": edges}))


def examine(course: Course, network: Any, folder: Path, device: Device) -> dict[str, Any]:
    """The report. Both models are read back from their files, as the layer reads them."""
    digests = {path.name: digest_of(path) for pattern in MODEL_FILES for path in sorted(folder.glob(pattern))}
    trained, windows = partial(Trained, folder, digests, course.languages, device), course.held_out.windows
    scores = {
        "transformer": trained().probabilities(windows),
        "student": trained(FastText.open(folder / STUDENT, student.GOOD)).probabilities(windows),
    }
    some = slice(256)
    difference = scores["transformer"][some] - _network_scores(network, device, course.reference, windows.where(some))
    return {
        "use": "quality.model",
        "format": FORMAT,
        "settings": course.settings.model_dump(exclude={"labels"}),
        "device": device,
        "languages": course.languages,
        "pairs": dict(Counter(pair.kind for pair in course.examples.pairs).most_common()),
        "held_out": {name: appraise(course.held_out.pairs, found) for name, found in scores.items()},
        "mindir_difference": float(np.abs(difference).max()),
        "notes": course.notes,
        "files": digests,
    }


def _network_scores(network: Any, device: Device, reference: Reference, windows: Windows) -> np.ndarray:
    scores = graphs.probabilities(lambda _: network.compile_and_run, device, reference, windows)
    if not np.isfinite(scores).all():
        raise RunFailed("the trained network gives scores that are not finite; train with a lower --learning-rate")
    return scores


def _units(samples: Sequence[Sample]) -> Iterator[Units]:
    return (batch.units for batch in Documents.of([sample.text for sample in samples]).batches())


def _notes(material: list[Sample], counted: list[Sample], examples: Examples, languages: list[str]) -> list[str]:
    notes = []
    for language in languages:
        if (units := sum(each.units for each in counted if each.lang == language)) < _FEW_COUNTED_UNITS:
            notes.append(f"Only {units:,} units of {language} were counted; from a million, scores are far better.")
    if others := sorted({sample.lang for sample in material if sample.role == Role.KEPT} - set(languages)):
        notes.append(f"There is no good text in {', '.join(others)}, so the layer will not score it.")
    if not {Role.REJECTED.value, Role.FAULTED.value} & set(examples.kinds):
        notes.append("There were no usable rule rejects or bad labels, so all the bad examples are spoiled text.")
    return notes
