"""The `quality` section of a recipe."""

from typing import Any

from pydantic import model_validator

from mindsieve.config.on_request import OnRequest
from mindsieve.config.overrides import Grouped
from mindsieve.config.section import ModelSection, measuring, setting


class QualitySettings(OnRequest, Grouped, ModelSection):
    """Scores documents from 0 to 1 with a classifier. It runs once `model` is set."""

    requests, needs_request = ("model",), False

    # The model's content is in the key, through Layer.models, so moving the file measures nothing again.
    model: str | None = setting(
        None,
        "A folder from `mindsieve train quality`, or a fastText classifier's file, folder or hub name.",
    )
    student: bool = measuring(False, "Runs a trained folder's fastText student instead of its Transformer.")
    good_label: str | None = measuring(
        None,
        "Your fastText classifier's label for good text. If unset, it must have exactly one of `good`, `hq`, `high`, "
        "`pos`, `positive` and `1`.",
    )
    space_hanzi: bool = measuring(False, "Puts spaces around hanzi, for a classifier that was trained that way.")
    max_windows: int = measuring(
        4,
        "The score is the mean over at most this many windows, spread across the document. A window is 256 units, or "
        "2,000 characters for your own classifier.",
        ge=1,
        le=1000,
    )
    min_score: float | None = setting(None, "Drops documents with a lower `quality_score`.", ge=0, le=1)
    top_share: float | None = setting(None, "Keeps this share of each language and domain, the best first.", gt=0, le=1)

    @model_validator(mode="before")
    @classmethod
    def _label_as_text(cls, given: Any) -> Any:
        if isinstance(given, dict) and type(given.get("good_label")) is int:  # as YAML reads the label 1
            return given | {"good_label": str(given["good_label"])}
        return given
