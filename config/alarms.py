"""The `alarms` section of a recipe."""

from collections.abc import Collection
from typing import Any, ClassVar, Literal

from pydantic import field_validator

from mindsieve.config.errors import WrongCall
from mindsieve.config.section import Section, setting

AlarmKind = Literal["layer", "run", "vanishing", "duplicates", "entropy", "drift"]


def _share(default: float, description: str) -> Any:
    return setting(default, description, ge=0, le=1)


class AlarmSettings(Section):
    """Warns when a run has probably removed too much or too little. null turns an alarm off."""

    is_layer: ClassVar[bool] = False

    max_layer_drop: float | None = _share(0.3, "Raises `layer` if one layer drops a larger share of its documents.")
    max_run_drop: float | None = _share(0.8, "Raises `run` if a larger share of all documents is dropped.")
    max_group_drop: float | None = _share(0.9, "Raises `vanishing` if a source or domain loses a larger share.")
    max_duplicates: float | None = _share(
        0.05, "Raises `duplicates` if a larger share of kept documents are still copies."
    )
    max_entropy_fall: float | None = _share(0.1, "Raises `entropy` if a language loses a larger share of its entropy.")
    max_drift: float | None = _share(
        0.15, "Raises `drift` if a crawl drop's kept share is further from that of the previous ten."
    )
    min_documents: int = setting(100, "Smaller groups raise no alarm.", ge=1)
    expected: list[str] = setting(["mix"], "Layers or reasons, such as `language.keep`, whose drops raise no alarm.")
    hold: list[AlarmKind] = setting([], "The alarms that stop publication, such as `[run, drift]`.")

    @field_validator("expected", "hold", mode="before")
    @classmethod
    def _one_is_a_list(cls, given: Any) -> Any:
        return [given] if isinstance(given, str) else given

    def check_expected(self, layers: Collection[str]) -> None:
        if unknown := [name for name in self.expected if name.partition(".")[0] not in layers]:
            raise WrongCall(f"alarms.expected: {unknown[0]} is no layer or reason; the layers are {', '.join(layers)}")
