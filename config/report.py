"""The `report` section of a recipe."""

from typing import ClassVar, Literal

from mindsieve.config.section import Section, setting


class ReportSettings(Section):
    """Writes `report.html` into each version."""

    is_layer: ClassVar[bool] = False

    language: Literal["en", "zh"] = setting("en", "The language that the report opens in, `en` or `zh`.")
    samples: int = setting(
        3,
        "The sample texts shown for each reason. With 0, the report quotes no text.",
        ge=0,
        le=5,
    )
