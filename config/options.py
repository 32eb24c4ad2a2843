"""The settings of `train quality`, `ablate` and `sentinel`. A command takes them as options, a deployment as a form."""

from dataclasses import dataclass, fields, replace
from typing import Any, Literal, Self

from pydantic import ValidationError, model_validator

from mindsieve.config.errors import WrongCall
from mindsieve.config.section import Strict, setting


class Options(Strict):
    @classmethod
    def checked(cls, given: dict[str, Any]) -> Self:
        """Validates a command's options. Those that are None keep their defaults."""
        try:
            return cls.model_validate({name: value for name, value in given.items() if value is not None})
        except ValidationError as error:
            problem = error.errors()[0]
            option = "".join(f"--{str(name).replace('_', '-')}: " for name in problem["loc"][:1])
            raise WrongCall(option + problem["msg"].removeprefix("Value error, ").removeprefix("Input ")) from None


HEAD_WIDTH = 32  # every width is a multiple of it


@dataclass(frozen=True)
class Size:
    """The sizes of an experiment's model and training: a preset, with the options applied."""

    layers: int
    width: int
    context: int
    step_windows: int
    pass_windows: int
    learning_rate: float
    vocab_size: int
    tokens: int
    held_out_tokens: int
    steps: int

    @property
    def step_tokens(self) -> int:
        return self.step_windows * self.context


PRESETS = {
    "tiny": Size(2, 64, 128, 8, 8, 6e-3, 2048, tokens=1_000_000, held_out_tokens=32_000, steps=200),
    "0.3b": Size(22, 1024, 1024, 64, 2, 6e-4, 32_000, tokens=500_000_000, held_out_tokens=2_000_000, steps=2000),
}


class ExperimentSettings(Options):
    preset: Literal["tiny", "0.3b"] = setting(
        "tiny", "`tiny` for a CPU, or `0.3b` for an NPU. It sets the other sizes."
    )
    layers: int | None = setting(None, "The model's depth.", ge=1, le=64)
    width: int | None = setting(None, "The model's width.", ge=HEAD_WIDTH, le=4096, multiple_of=HEAD_WIDTH)
    context: int | None = setting(None, "Tokens in a window, which the model sees at once.", ge=16, le=8192)
    step_windows: int | None = setting(None, "Windows in a training step.", ge=1, le=65_536)
    pass_windows: int | None = setting(None, "Windows on the device at once. Fewer need less memory.", ge=1, le=1024)
    learning_rate: float | None = setting(None, "The highest learning rate.", gt=0, le=1)

    @property
    def size(self) -> Size:
        given = {each.name: value for each in fields(Size) if (value := getattr(self, each.name, None)) is not None}
        size = replace(PRESETS[self.preset], **given)
        return replace(size, pass_windows=min(size.pass_windows, size.step_windows))


class AblationSettings(ExperimentSettings):
    tokens: int | None = setting(None, "Tokens that each model trains on. A preset's count is lowered to fit.", ge=1)
    seeds: int = setting(3, "Models for each corpus.", ge=1, le=100)
    held_out: list[str] = setting([], "Files of text to measure perplexity on. If unset, some is held out.")
    held_out_tokens: int | None = setting(None, "The most tokens of held-out text, in all.", ge=100, le=20_000_000)
    tasks: list[str] = setting([], "Files of multiple-choice items, each with `question`, `choices` and `answer`.")
    prompts: list[str] = setting(["The", "我们"], "Texts for the models to continue.", max_length=20)
    tokenizer: str | None = setting(None, "As `export.tokenizer`. If unset, one is trained.", min_length=1)
    vocab_size: int | None = setting(None, "The most entries of a trained tokenizer.", ge=300, le=1 << 20)

    @model_validator(mode="after")
    def _can_be_trained(self) -> Self:
        if self.size.tokens < self.size.step_tokens:
            raise ValueError(f"--tokens: one step already takes {self.size.step_tokens:,}")
        if self.tokenizer and self.vocab_size:
            raise ValueError("--vocab-size is for a tokenizer that is trained here; leave it out, or --tokenizer")
        return self


class SentinelSettings(ExperimentSettings):
    steps: int | None = setting(None, "Training steps. It stops sooner if the rows run out.", ge=1, le=1_000_000)
    seed: int = setting(0, "Decides the rows, their order and the first weights.", ge=0, lt=2**31)


class QualityTraining(Options):
    good: list[str] = setting([], "Sources whose kept documents are good text.")
    labels: list[str] = setting([], "Files of JSON lines, each with `text` or `id`, and `good`: true or false.")
    translations: list[str] = setting(
        [], "Files of human and machine versions of passages. Each record has `text`, `label` and `pair`."
    )
    layers: int = setting(6, "The Transformer's depth.", ge=1, le=16)
    width: int = setting(256, "The Transformer's width.", ge=8, le=1024)
    heads: int = setting(4, "Attention heads, which must divide the width.", ge=1)
    documents: int = setting(100_000, "The most documents to read from the workspace.", ge=100, le=2_000_000)
    pairs: int = setting(100_000, "Pairs of a good and a bad example to train on.", ge=100, le=2_000_000)
    epochs: int = setting(1, "Passes over the pairs.", ge=1)
    batch_units: int = setting(4096, "Units in a training step, padding included.", ge=512)
    learning_rate: float | None = setting(
        None, "The highest learning rate. The default is 0.1 divided by the width.", gt=0, le=1
    )
    seed: int = setting(0, "Decides the examples and the first weights.", ge=0, lt=2**31)

    @model_validator(mode="after")
    def _can_be_trained(self) -> Self:
        if not self.good and not self.labels:
            raise ValueError("name the good sources with --good, or files of labels with --labels")
        if self.width % self.heads:
            raise ValueError(f"{self.heads} heads do not divide a width of {self.width}")
        return self
