"""What a trained model is asked: held-out text, multiple-choice items and prompts to continue."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING

import numpy as np

from mindsieve.config.export import ExportSettings
from mindsieve.experiments.exam_files import Item
from mindsieve.experiments.windows import Windows
from mindsieve.formats.codecs import open_codec
from mindsieve.formats.tokenizer import settle
from mindsieve.io.hashing import key_of
from mindsieve.privacy.masking import mask_message

if TYPE_CHECKING:
    from mindsieve.experiments.model import Model

_CURVE_WINDOWS = 32  # of held-out text, for a point on the curve
_SAMPLE_TOKENS = 60


class Speller:
    """The one tokenizer of an ablation."""

    def __init__(self, content: bytes, name: str | None = None) -> None:
        content, self.vocabulary = settle(content, ExportSettings(tokenizer=name))
        self.codec = open_codec(content, self.vocabulary.spelling)
        self.end = np.array([self.vocabulary.eod_id], np.int32)

    def encode(self, text: str) -> np.ndarray:
        return self.codec.encode([text])[0].astype(np.int32)

    def stream(self, texts: list[str]) -> np.ndarray:
        """An end token comes before each text."""
        pieces = [piece for ids in self.codec.encode(texts) for piece in (self.end, ids)]
        return np.concatenate([self.end[:0], *pieces], dtype=np.int32, casting="unsafe")


class Exam:
    def __init__(
        self,
        speller: Speller,
        context: int,
        held_out: dict[str, list[str]],
        tasks: dict[str, list[Item]],
        prompts: Sequence[str],
    ) -> None:
        self.speller, self.context, self.tasks, self.prompts = speller, context, tasks, prompts
        self.held_out = {name: self._windows(texts) for name, texts in held_out.items()}
        every = Windows.joined(list(self.held_out.values()))
        self._some = Windows(*(column[:: -(-len(column) // _CURVE_WINDOWS)] for column in every))
        items = {name: list(map(asdict, some)) for name, some in tasks.items()}
        self.key = key_of(speller.vocabulary.digest, held_out, items, prompts)

    def _windows(self, texts: list[str]) -> Windows:
        """A document's end is not scored, since most are cut short."""
        ids = self.speller.stream(texts)
        return Windows.cut(ids[:-1], ids[1:], ids[1:] != self.speller.end, self.context)

    def glance(self, model: "Model") -> float:
        return model.losses(self._some).sum() / self._some.scored.sum()

    def losses(self, model: "Model") -> dict[str, float]:
        return {name: model.losses(each).sum() / each.scored.sum() for name, each in self.held_out.items()}

    def accuracies(self, model: "Model") -> dict[str, float]:
        """The model's choice is the one with the lowest loss a byte, after the question."""
        found = {}
        for name, items in self.tasks.items():
            asked = [self._asked(item.question, choice) for item in items for choice in item.choices]
            losses = model.losses(Windows.joined([windows for windows, _ in asked])) / [size for _, size in asked]
            by_item = np.split(losses, np.cumsum([len(item.choices) for item in items]))
            found[name] = float(
                np.mean([own.argmin() == item.answer for own, item in zip(by_item, items, strict=False)])
            )
        return found

    def _asked(self, question: str, choice: str) -> tuple[Windows, int]:
        """One window, and the bytes that it scores. A long question loses its start, and a long choice its end."""
        answer = self.speller.encode(" " * question[-1:].isascii() + choice)[: self.context // 2]
        ids = np.append(self.speller.stream([question]), answer)[-self.context - 1 :]
        scored = np.arange(1, len(ids)) >= len(ids) - len(answer)
        size = len(self.speller.codec.decode(answer.tolist()).encode())
        return Windows.cut(ids[:-1], ids[1:], scored, self.context), max(size, 1)

    def samples(self, model: "Model", seed: int) -> list[str]:
        """Masked, since a model of raw text can give back the personal data in it."""
        count, texts = min(_SAMPLE_TOKENS, self.context // 2), []
        for prompt in self.prompts:
            start = self.speller.stream([prompt])[count - self.context :]
            ids = model.continued(start, count, seed)
            # An added pad token is in the model, and need not be in the tokenizer's file.
            known = ids[ids != self.speller.vocabulary.pad_id].tolist()
            texts.append(mask_message(prompt + self.speller.codec.decode(known)))
        return texts
