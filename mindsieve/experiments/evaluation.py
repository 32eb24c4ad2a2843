"""Evaluates a trained model by held-out loss, multiple-choice accuracy and sample continuations.

It also reads the user's held-out text and task files. A record that cannot be used is an error that names its place.

A task item lists its `choices`, or has them in the fields `A`, `B` and so on. Its `answer` is an index from 0, a letter
or the choice's text. The model's answer is the choice with the lowest loss per byte.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from decimal import Decimal
from pathlib import Path
from string import ascii_uppercase
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from mindsieve.config.errors import WrongCall
from mindsieve.config.export import ExportSettings
from mindsieve.experiments.model_shapes import Windows
from mindsieve.formats.codecs import open_codec
from mindsieve.formats.tokenizer_files import resolve_tokenizer
from mindsieve.io.evaluation_files import read_records
from mindsieve.io.hashing import key_of
from mindsieve.privacy.masking import mask_message

if TYPE_CHECKING:
    from mindsieve.experiments.language_model import Model

Read = TypeVar("Read")
_MOST_ITEMS = 5000  # of a task

_CURVE_WINDOWS = 32  # of held-out text, for a point on the curve
_SAMPLE_TOKENS = 60


@dataclass(frozen=True)
class Item:
    """A multiple-choice question."""

    question: str
    choices: list[str]
    answer: int

    @property
    def text(self) -> str:
        return f"{self.question} {self.choices[self.answer]}"


class SharedTokenizer:
    """The tokenizer that both variants and the evaluation use."""

    def __init__(self, content: bytes, name: str | None = None) -> None:
        content, self.vocabulary = resolve_tokenizer(content, ExportSettings(tokenizer=name))
        self.codec = open_codec(content, self.vocabulary.spelling)
        self.end = np.array([self.vocabulary.eod_id], np.int32)

    def encode(self, text: str) -> np.ndarray:
        return self.codec.encode([text])[0].astype(np.int32)

    def stream(self, texts: list[str]) -> np.ndarray:
        """The ids of all the texts in one array, with an end token before each."""
        pieces = [piece for ids in self.codec.encode(texts) for piece in (self.end, ids)]
        return np.concatenate([self.end[:0], *pieces], dtype=np.int32, casting="unsafe")


class Evaluation:
    def __init__(
        self,
        tokenizer: SharedTokenizer,
        context: int,
        held_out: dict[str, list[str]],
        tasks: dict[str, list[Item]],
        prompts: Sequence[str],
    ) -> None:
        self.tokenizer, self.context, self.tasks, self.prompts = tokenizer, context, tasks, prompts
        self.held_out = {name: self._windows(texts) for name, texts in held_out.items()}
        every = Windows.joined(list(self.held_out.values()))
        self._some = Windows(*(column[:: -(-len(column) // _CURVE_WINDOWS)] for column in every))
        items = {name: list(map(asdict, some)) for name, some in tasks.items()}
        self.key = key_of(tokenizer.vocabulary.digest, held_out, items, prompts)

    def _windows(self, texts: list[str]) -> Windows:
        """The end token is not scored, since most of the documents are cut short."""
        ids = self.tokenizer.stream(texts)
        return Windows.cut(ids[:-1], ids[1:], ids[1:] != self.tokenizer.end, self.context)

    def curve_loss(self, model: "Model") -> float:
        """The loss on a few held-out windows, which is cheap enough to plot during training."""
        return model.losses(self._some).sum() / self._some.scored.sum()

    def losses(self, model: "Model") -> dict[str, float]:
        return {name: model.losses(each).sum() / each.scored.sum() for name, each in self.held_out.items()}

    def accuracies(self, model: "Model") -> dict[str, float]:
        """The model's answer is the choice that has the lowest loss per byte after the question."""
        found = {}
        for name, items in self.tasks.items():
            asked = [self._choice_window(item.question, choice) for item in items for choice in item.choices]
            losses = model.losses(Windows.joined([windows for windows, _ in asked])) / [size for _, size in asked]
            by_item = np.split(losses, np.cumsum([len(item.choices) for item in items]))
            found[name] = float(
                np.mean([own.argmin() == item.answer for own, item in zip(by_item, items, strict=False)])
            )
        return found

    def _choice_window(self, question: str, choice: str) -> tuple[Windows, int]:
        """One window, and the bytes that it scores. A long question loses its start, and a long choice its end."""
        answer = self.tokenizer.encode(" " * question[-1:].isascii() + choice)[: self.context // 2]
        ids = np.append(self.tokenizer.stream([question]), answer)[-self.context - 1 :]
        scored = np.arange(1, len(ids)) >= len(ids) - len(answer)
        size = len(self.tokenizer.codec.decode(answer.tolist()).encode())
        return Windows.cut(ids[:-1], ids[1:], scored, self.context), max(size, 1)

    def samples(self, model: "Model", seed: int) -> list[str]:
        """The prompts' continuations. They are masked, since a model of raw text can repeat its personal data."""
        count, texts = min(_SAMPLE_TOKENS, self.context // 2), []
        for prompt in self.prompts:
            start = self.tokenizer.stream([prompt])[count - self.context :]
            ids = model.continued(start, count, seed)
            # An added pad token is in the model, and need not be in the tokenizer's file.
            known = ids[ids != self.tokenizer.vocabulary.pad_id].tolist()
            texts.append(mask_message(prompt + self.tokenizer.codec.decode(known)))
        return texts


def read_held_out(names: Sequence[str]) -> dict[str, list[str]]:
    """Each file's texts, in a random order."""
    return _read("--held-out", names, _text)


def read_tasks(names: Sequence[str]) -> dict[str, list[Item]]:
    return {name: items[:_MOST_ITEMS] for name, items in _read("--tasks", names, _item).items()}


def _read(option: str, names: Sequence[str], parse: Callable[[Any], Read | None]) -> dict[str, list[Read]]:
    found: dict[str, list[Read]] = {}
    for path in (Path(name).expanduser() for name in dict.fromkeys(names)):
        if not path.is_file():
            raise WrongCall(f"{option}: {path} is no local file")
        parsed: list[Read] = []
        for place, record in read_records(path, option):
            try:
                parsed += filter(None, [parse(record)])
            except ValueError as error:
                raise WrongCall(f"{option}: {path}, {place}: {error}") from None
        if not parsed:
            raise WrongCall(f"{option}: {path} is empty")
        order = np.random.default_rng(0).permutation(len(parsed))
        found[str(path) if path.name in found else path.name] = [parsed[at] for at in order]
    return found


def _text(record: Any) -> str | None:
    text = record.get("text") if isinstance(record, dict) else record
    if not isinstance(text, str):
        raise ValueError("it has no `text`")
    return text if text.strip() else None


def _item(record: Any) -> Item:
    if not isinstance(record, dict) or not isinstance(question := record.get("question"), str):
        raise ValueError("it has no `question`")
    given = record.get("choices") or [record[letter] for letter in ascii_uppercase if record.get(letter) is not None]
    if not isinstance(given, list) or len(given) < 2:
        raise ValueError("it needs two or more `choices`, as a list or in the fields A, B and so on")
    choices = [str(each).strip() if isinstance(each, str | int | float | Decimal) else "" for each in given]
    if not all(choices):
        raise ValueError("a choice is empty, or is no text")
    answer = record.get("answer")
    places = [str(at) for at in range(len(choices))]
    for spellings in (list(ascii_uppercase[: len(choices)]), choices, places) if isinstance(answer, str) else (places,):
        with suppress(ValueError):
            return Item(question.strip(), choices, spellings.index(str(answer).strip()))
    raise ValueError("its `answer` is not a choice's letter, text or place from 0")
