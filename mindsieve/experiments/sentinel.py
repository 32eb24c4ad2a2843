"""Trains briefly on a version's MindRecord, and finds the rows that cause loss and gradient spikes.

A spike is measured against the median of nearby steps, so neither the falling loss nor other spikes hide it.

An untrained model finds all text equally unlikely, so the rows of the first steps are scored again at the end.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass, field
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from mindsieve.config.errors import RunFailed
from mindsieve.config.options import SentinelSettings, Size
from mindsieve.experiments.model_shapes import Windows, count_parameters
from mindsieve.formats.mindrecord import NO_LABEL, open_mindrecord, row_sampler
from mindsieve.query.mindrecord_row import read_row
from mindsieve.query.version_files import find_version, mindrecord_files, vocabulary_of
from mindsieve.training.learning_rates import learning_rates
from mindsieve.workspace.versions import TRAIN, counts_of, read_manifest

if TYPE_CHECKING:
    from mindsieve.experiments.language_model import Model

Rows = dict[int, Windows]  # by their numbers
_LEAST_FILL = 0.9  # of a step's tokens; padding and end tokens are not scored
_MOST_EARLY_STEPS = 200
_MOST_TRACED, _MOST_DOCUMENTS = 20, 5

NEARBY_STEPS = 20  # steps
_DEVIATIONS = 5
_LEAST_NORM_RATIO, _LEAST_LOSS_EXCESS = 2.0, 1.0  # so that a very even run has no spikes of no consequence
_NORMAL = 1.4826  # a standard deviation, in median absolute deviations


@dataclass(frozen=True)
class Version:
    """A published version, as a source of training rows."""

    folder: Path
    manifest: dict[str, Any]
    files: list[Path]

    @classmethod
    def open(cls, name: str) -> "Version":
        manifest = read_manifest(folder := find_version(name))
        return cls(folder, manifest, [folder / file for file in mindrecord_files(folder, manifest, TRAIN)])

    def rows(self, numbers: list[int], context: int) -> Iterator[tuple[int, Windows]]:
        """Reads those rows in order with MindSpore's reader, and cuts each into windows. Padding is left out."""
        is_shifted, entries = "loss_mask" in self.manifest["mindrecord"], vocabulary_of(self.manifest).size
        columns = ["input_ids", "labels", *["loss_mask"] * is_shifted]
        for number, row in zip(numbers, self._read(numbers, columns), strict=True):
            ids, labels = row["input_ids"], row["labels"]
            ids, labels = (ids, labels) if is_shifted else (ids[:-1], labels[1:])
            scored = row["loss_mask"] > 0 if is_shifted else labels != NO_LABEL
            labels = np.where(scored, labels, 0)
            if min(ids.min(), labels.min()) < 0 or max(ids.max(), labels.max()) >= entries:
                raise RunFailed(f"row {number} has an id that the tokenizer lacks; run `mindsieve verify`")
            windows = Windows.cut(ids, labels, scored, context)
            yield number, Windows(*(column[windows.scored.any(axis=1)] for column in windows))

    def _read(self, numbers: list[int], columns: list[str]) -> Iterator[dict[str, np.ndarray]]:
        try:
            dataset = open_mindrecord(self.files, columns_list=columns, sampler=row_sampler(numbers))
            yield from dataset.create_dict_iterator(1, output_numpy=True)
        except (RuntimeError, ValueError) as error:
            cause = next((line for line in str(error).splitlines() if line[:1].isalpha()), "")
            raise RunFailed(f"MindSpore cannot read {self.folder}; run `mindsieve verify`. {cause}") from None


@dataclass
class Spike:
    kind: str  # "loss" or "gradient"
    step: int
    row: int
    start: int  # the tokens of the row that it lies in
    end: int
    value: float
    usual: float
    documents: list[dict[str, str]] = field(default_factory=list)


def find_spikes(version: Version, settings: SentinelSettings, dtype: Any, say: Callable[[str], None]) -> dict[str, Any]:
    """Trains on rows in random order, and returns the report."""
    from mindsieve.experiments.language_model import Diverged, Model

    size, counts = settings.size, counts_of(version.manifest)
    # Twice the rows that it should take, since their lengths can vary.
    most = min(counts["rows"], 2 * size.steps * (size.step_tokens * counts["rows"] // counts["tokens"] + 1))
    order = np.random.default_rng(settings.seed).choice(counts["rows"], most, replace=False).tolist()
    planned = min(size.steps, counts["rows"], -(-counts["tokens"] // size.step_tokens))
    model, rates = Model(size, vocabulary_of(version.manifest).size, dtype), learning_rates(size.learning_rate, planned)
    model.reset(settings.seed)
    steps: list[dict[str, Any]] = []
    seen, early, spikes = [], [], list[Spike]()
    for step, rows in enumerate(islice(_in_steps(version.rows(order, size.context), size), planned), 1):
        windows = Windows.joined(list(rows.values()))
        tokens = int(windows.scored.sum())
        try:
            gradient = model.gradient(windows)
            usual, limit = gradient_limit([each["gradient_norm"] for each in steps[-NEARBY_STEPS:]])
            if gradient.norm > limit:  # before the update, so that the weights are those that gave it
                responsible = _responsible_rows(model, rows, tokens)
                spikes += [
                    Spike("gradient", step, row, 0, rows[row].ids.size, gradient.norm, usual) for row in responsible
                ]
        except Diverged as error:
            raise Diverged(f"at step {step}, with the rows {', '.join(map(str, rows))}, {error}") from None
        model.update(gradient, rates[step - 1])
        loss = gradient.losses.sum(dtype=float) / tokens
        steps.append({"loss": loss, "gradient_norm": gradient.norm, "rows": list(rows)})
        seen.append(_by_window(step, rows, gradient.losses))
        early += [rows] * (step <= min(-(-planned // 3), _MOST_EARLY_STEPS))
        if step % -(-planned // 10) == 0:
            say(f"Step {step:,} of {planned:,}: loss {loss:.3f}, gradient norm {gradient.norm:.2f}.")
    if not steps:
        raise RunFailed(f"no token in {version.folder} is scored, so there is nothing to train on")

    # An untrained model has a high loss on all text, so the first rows are scored again by the trained one.
    again = [
        _by_window(at, rows, model.losses(Windows.joined(list(rows.values())))) for at, rows in enumerate(early, 1)
    ]
    spikes += (_loss_spikes(np.concatenate(again), size) | _loss_spikes(np.concatenate(seen), size)).values()
    spikes.sort(key=lambda spike: -spike.value / spike.usual)
    for spike in spikes[:_MOST_TRACED]:
        spike.documents = _documents(version, spike)
    ran_out = f"The rows ran out after {len(steps):,} of {size.steps:,} steps; none is trained on twice."
    notes = [ran_out] * (len(steps) < size.steps)
    notes += [f"With under {NEARBY_STEPS} steps, there is too little to compare with for spikes to stand out."] * (
        len(steps) < NEARBY_STEPS
    )
    return {
        "version": str(version.folder),
        "parameters": count_parameters(size, model.config.vocabulary),
        "rows": counts["rows"],
        "rows_read": sum(len(each["rows"]) for each in steps),
        "spikes": list(map(asdict, spikes)),
        "steps": steps,
        "notes": notes,
    }


def _in_steps(rows: Iterator[tuple[int, Windows]], size: Size) -> Iterator[Rows]:
    """Groups whole rows into steps. A short last step is dropped, unless it is the only one: its norm would differ."""
    step: Rows = {}
    tokens, is_first = 0, True
    for number, windows in rows:
        step[number], tokens = windows, tokens + int(windows.scored.sum())
        if tokens >= _LEAST_FILL * size.step_tokens:
            yield step
            step, tokens, is_first = {}, 0, False
    if is_first and tokens:
        yield step


def _responsible_rows(model: "Model", rows: Rows, tokens: int) -> list[int]:
    """The rows whose share of the gradient is over twice the median share, or else the row with the largest."""
    norms = {row: model.gradient(windows, tokens).norm for row, windows in rows.items() if len(windows.ids)}
    least = min(2 * float(np.median(list(norms.values()))), max(norms.values()))
    return [row for row, norm in norms.items() if norm >= least]


def _by_window(step: int, rows: Rows, losses: np.ndarray) -> np.ndarray:
    """The step, row, place in the row, scored tokens and summed loss of each window."""
    places = [(step, row, at, scored.sum()) for row, own in rows.items() for at, scored in enumerate(own.scored)]
    return np.column_stack([places, losses])


def _loss_spikes(windows: np.ndarray, size: Size) -> dict[int, Spike]:
    """The loss spikes by row. A row's spike is its worst window."""
    steps, rows, places, tokens = windows[:, :4].T.astype(int)
    losses, starts = windows[:, 4] / tokens, (places * size.context).tolist()
    usual, excess = loss_excess(steps, losses, tokens / size.context)
    worst = {int(rows[at]): at for at in excess.argsort() if excess[at] > 1}
    return {
        row: Spike("loss", int(steps[at]), row, starts[at], starts[at] + size.context, losses[at], usual[at])
        for row, at in worst.items()
    }


def _documents(version: Version, spike: Spike) -> list[dict[str, str]]:
    """The documents that have the most tokens in the spike."""
    pieces = read_row(version.folder, spike.row, TRAIN).pieces
    shared = [min(piece.start + piece.tokens, spike.end) - max(piece.start, spike.start) for piece in pieces]
    largest = [at for at in np.argsort(shared)[::-1][:_MOST_DOCUMENTS] if shared[at] > 0]
    return [{"id": pieces[at].id, "source": pieces[at].source} for at in largest]


def gradient_limit(earlier: Sequence[float]) -> tuple[float, float]:
    """The usual norm, and the one above which a step is a spike."""
    if len(earlier) < NEARBY_STEPS // 4:
        return np.nan, np.inf
    usual = float(np.median(earlier))
    deviation = _NORMAL * float(np.median(np.abs(np.subtract(earlier, usual))))
    return usual, max(_LEAST_NORM_RATIO * usual, usual + _DEVIATIONS * deviation)


def loss_excess(steps: np.ndarray, losses: np.ndarray, fills: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each window's usual loss, and its excess over that, scaled so that above 1 is a spike.

    `steps` rise from 1. A window that is only partly filled has a noisier loss, and so needs a larger excess.
    """
    last, usual = steps[-1], np.empty(len(steps))
    for step in range(1, last + 1):
        reach = min(NEARBY_STEPS // 2, max(step - 1, 1))  # as many before as after, while the loss falls fast
        first, own, after, end = steps.searchsorted([step - reach, step, step + 1, step + reach + 1])
        usual[own:after] = np.median(losses[first:end])
    above = (losses - usual) * np.sqrt(fills)
    return usual, above / max(_DEVIATIONS * _NORMAL * float(np.median(np.abs(above))), _LEAST_LOSS_EXCESS)
