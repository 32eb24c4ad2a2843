from typing import Any, Literal, Self

from pydantic import field_validator, model_validator

from mindsieve.config.overrides import Grouped
from mindsieve.config.section import ModelSection, Sources, measuring, setting


class PplSettings(Grouped, ModelSection):
    """Scores fluency with a bigram model per language and, if one is named, with a neural language model."""

    min_gain: float | None = setting(
        -0.3,
        "Drops a document that the bigram model predicts this much worse than the unigram model, in nats a unit, "
        "unless `min_order` or `min_units` spares it. null turns the rule off.",
        le=0,
    )
    min_order: float = setting(
        3.0, "Spares a document with this much evidence that its words have an order. Shuffled text scores about 0."
    )
    min_units: int = setting(100, "Spares shorter documents, whose scores are mostly noise.", ge=0)
    quantile: float | None = setting(
        None,
        "Drops the documents whose perplexity is above this quantile of their language and domain: 0.9 drops a tenth. "
        "It takes that share from clean sources too, and their hardest text first.",
        gt=0,
        le=1,
    )
    max_ppl: float | None = setting(None, "Drops the documents whose perplexity is above this value.", gt=1)
    band_quantile: float | None = setting(
        None, "Above this quantile, a document stays only if its `quality_score` reaches `band_quality`.", gt=0, le=1
    )
    band_ppl: float | None = setting(None, "The same, above this perplexity.", gt=1)
    band_quality: float = setting(0.5, "The `quality_score` that a document in that band needs.", ge=0, le=1)
    sample_mb: float = setting(
        8.0, "How much text of each language a model is fitted on. Another value fits new models.", ge=1, le=256
    )
    ngram: str | None = setting(
        None,
        "A folder from `mindsieve train ngram`, whose models of a reference corpus replace those of this corpus.",
        min_length=1,
    )
    model: str | dict[str, str] | None = measuring(
        None,
        "A GPT-2, Llama, Qwen2 or Qwen3 checkpoint, as a hub name or folder, or one for each language, as in "
        "`{en: distilbert/distilgpt2}`. A language without one has the bigram model's `ppl`.",
    )
    window: int = measuring(512, "The tokens that the neural model sees at once.", ge=8, le=2048)
    stride: int = measuring(256, "The tokens by which each window moves on. It must be less than `window`.", ge=4)
    max_windows: int = measuring(32, "A longer document is scored on this many windows, spread evenly.", ge=1)
    precision: Literal["float16", "bfloat16", "float32"] | None = measuring(
        None, "Of the neural model's matrix products. Unset, `float16` on an NPU and `float32` on the CPU."
    )
    sources: Sources = setting(
        None, "The neural model scores only these sources, and what `doubtful` adds.", min_length=1
    )
    doubtful: float | None = setting(
        None,
        "The neural model scores only the documents above this quantile of the bigram model's perplexity, and what "
        "`sources` adds: 0.8 is a fifth of them.",
        gt=0,
        le=1,
    )
    passage_ppl: float | None = setting(
        None, "Removes the passages whose neural perplexity is above this value. The cuts then judge the rest.", gt=1
    )
    passage_quantile: float | None = setting(
        None, "The same, above this quantile of the documents' perplexity.", gt=0, le=1
    )
    max_removed: float = setting(0.5, "Drops a document whose bad passages are more than this share of it.", ge=0, lt=1)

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
