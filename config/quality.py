"""The `quality` section of a recipe, and the settings of `mindsieve train quality`."""

from typing import Any

from pydantic import model_validator

from mindsieve.config.on_request import OnRequest
from mindsieve.config.overrides import Grouped
from mindsieve.config.section import ModelSection, measuring, setting


class QualitySettings(OnRequest, Grouped, ModelSection):
    """Scores documents from 0 to 1 with a classifier. It runs once `model` is set, and drops nothing without a cut."""

    requests, idles = ("model",), False

    # The model's content is in the key, through Layer.models, so moving the file measures nothing again.
    model: str | None = setting(
        None,
        "A folder that `mindsieve train quality` wrote, or a fastText classifier: a file, a folder that holds one, or "
        "a hub name (`owner/repository` or `owner/repository/file`).",
    )
    student: bool = measuring(False, "Runs a trained folder's fastText student in place of its Transformer.")
    good_label: str | None = measuring(
        None,
        "The label of a fastText classifier whose probability is the score, with or without `__label__`. Unset, the "
        "model must have just one of `good`, `hq`, `high`, `pos`, `positive` and `1`.",
    )
    space_hanzi: bool = measuring(
        False, "Puts spaces around hanzi, for a fastText classifier that was trained on single characters."
    )
    max_windows: int = measuring(
        4,
        "The most stretches of a document that are scored, spread from its start to its end. Their mean is the score. "
        "A stretch is 256 units, or 2,000 characters for your own fastText classifier.",
        ge=1,
        le=1000,
    )
    min_score: float | None = setting(None, "Drops documents with a lower `quality_score`.", ge=0, le=1)
    top_share: float | None = setting(
        None, "Keeps this share of each language and domain, the best first: 0.7 drops three tenths.", gt=0, le=1
    )

    @model_validator(mode="before")
    @classmethod
    def _label_as_text(cls, given: Any) -> Any:
        if isinstance(given, dict) and type(given.get("good_label")) is int:  # as YAML reads the label 1
            return given | {"good_label": str(given["good_label"])}
        return given
