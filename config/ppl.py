"""The `ppl` section of a recipe."""

from typing import Any, Literal, Self

from pydantic import field_validator, model_validator

from mindsieve.config.overrides import Grouped
from mindsieve.config.section import ModelSection, Sources, measuring, setting


class PplSettings(Grouped, ModelSection):
    """Scores perplexity with a bigram model for each language, and optionally with a neural language model."""

    min_gain: float | None = setting(
        -0.3,
        "Drops a document if the bigram model's gain over a unigram model is lower, in nats per unit.",
        le=0,
    )
    min_order: float = setting(
        3.0, "Exempts a document from `min_gain` if its word order scores this high. Shuffled text scores about 0."
    )
    min_units: int = setting(100, "Exempts shorter documents from `min_gain`.", ge=0)
    quantile: float | None = setting(
        None,
        "Drops documents above this quantile of perplexity in their language and domain. 0.9 drops a tenth, even of "
        "clean text.",
        gt=0,
        le=1,
    )
    max_ppl: float | None = setting(None, "Drops documents with a higher perplexity.", gt=1)
    band_quantile: float | None = setting(
        None, "Above this quantile, a document is kept only if its `quality_score` reaches `band_quality`.", gt=0, le=1
    )
    band_ppl: float | None = setting(None, "Starts that band at a perplexity instead of a quantile.", gt=1)
    band_quality: float = setting(0.5, "The `quality_score` that a document in that band needs.", ge=0, le=1)
    sample_mb: float = setting(
        8.0, "The megabytes of each language that the bigram model is fitted on. Changing it fits again.", ge=1, le=256
    )
    ngram: str | None = setting(
        None,
        "A folder from `mindsieve train ngram`, used instead of fitting on this corpus.",
        min_length=1,
    )
    model: str | dict[str, str] | None = measuring(
        None,
        "A GPT-2, Llama, Qwen2 or Qwen3 model's hub name or folder, or one for each language, as in `{en: "
        "distilbert/distilgpt2}`.",
    )
    window: int = measuring(512, "The tokens that the neural model sees at once.", ge=8, le=2048)
    stride: int = measuring(256, "The tokens from one window's start to the next. It must be less than `window`.", ge=4)
    max_windows: int = measuring(32, "The most windows to score in a document.", ge=1)
    precision: Literal["float16", "bfloat16", "float32"] | None = measuring(
        None, "The neural model's precision. If unset, it is `float16` on an NPU and `float32` on the CPU."
    )
    sources: Sources = setting(
        None, "Limits the neural model to these sources, plus what `doubtful` selects.", min_length=1
    )
    doubtful: float | None = setting(
        None,
        "Limits the neural model to documents above this quantile of bigram perplexity, plus those of `sources`.",
        gt=0,
        le=1,
    )
    passage_ppl: float | None = setting(None, "Removes passages with a higher neural perplexity.", gt=1)
    passage_quantile: float | None = setting(
        None, "Removes passages above this quantile of the documents' perplexity.", gt=0, le=1
    )
    max_removed: float = setting(0.5, "Drops a document that would lose more than this share.", ge=0, lt=1)

    @field_validator("model", mode="before")
    @classmethod
    def _names_models(cls, model: Any) -> Any:
        names = [*model, *model.values()] if isinstance(model, dict) else [model]
        if model is not None and not (names and all(name and isinstance(name, str) for name in names)):
            raise ValueError("should be a hub name, a folder, or a mapping from languages to those")
        return model

    @model_validator(mode="after")
    def _fit_together(self) -> Self:
        if self.stride >= self.window:
            raise ValueError(f"stride must be less than window, which is {self.window}")
        if self.precision == "bfloat16" and self.target == "cpu":
            raise ValueError("precision bfloat16 needs an NPU: MindSpore has no such matrix product on the CPU")
        for name in ("sources", "doubtful", "passage_ppl", "passage_quantile"):
            if self.model is None and getattr(self, name) is not None:
                raise ValueError(f"{name} needs a neural model; set ppl.model")
        return self
