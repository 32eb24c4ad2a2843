"""What all sections of a recipe have in common."""

from typing import Annotated, Any, ClassVar, Literal, NamedTuple

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from mindsieve.config.sources import pattern_mark

Device = Literal["cpu", "ascend"]
_SOURCE_LISTS = ("sources", "source_priority", "repair_sources")


def _as_names(names: Any) -> Any:
    """YAML reads a lone name as a string, and a source called 2024 as a number."""
    return names if names is None else [str(name) for name in (names if isinstance(names, list) else [names])]


Sources = Annotated[list[str] | None, BeforeValidator(_as_names)]


def setting(default: Any, description: str, **bounds: Any) -> Any:
    """A threshold or another choice that is applied to stored columns. Changing it measures nothing again."""
    return Field(default, description=description, **bounds)


def measuring(default: Any, description: str, **bounds: Any) -> Any:
    """A setting that changes what a layer measures, and so is part of the measurement's key."""
    return Field(default, description=description, json_schema_extra={"role": "measuring"}, **bounds)


def placement(default: Any, description: str, **bounds: Any) -> Any:
    """Says where work is done or sent. It changes no result, and is part of no key."""
    return Field(default, description=description, json_schema_extra={"role": "placement"}, **bounds)


class Entry(NamedTuple):
    """A part of a setting that is for some documents only."""

    setting: str  # its name in the section
    selectors: dict[str, list[str]]  # by `lang`, `domain`, `source` or `input`; a document must match all
    value: Any = None  # what those documents get


class Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, allow_inf_nan=False)


class Section(Strict):
    is_layer: ClassVar[bool] = True

    enabled: bool = setting(True, "Whether the layer runs.", strict=False)

    def measuring_settings(self) -> dict[str, Any]:
        names = self._with_role("measuring")
        sources = [source for name in names.intersection(_SOURCE_LISTS) for source in getattr(self, name) or ()]
        return self.model_dump(mode="json", include=names) | dict.fromkeys(pattern_mark(sources), True)

    def deciding_settings(self) -> dict[str, Any]:
        """All that can change a result."""
        return self.model_dump(mode="json", exclude=self._with_role("placement"))

    def entries(self) -> list[Entry]:
        lists = {name: getattr(self, name, None) or () for name in _SOURCE_LISTS}
        return [Entry(name, {"source": [source]}) for name, sources in lists.items() for source in sources]

    def pattern_mark(self) -> list[str]:
        """Part of every key that holds the deciding settings."""
        return pattern_mark(source for entry in self.entries() for source in entry.selectors.get("source", ()))

    def _with_role(self, role: str) -> set[str]:
        return {name for name, field in type(self).model_fields.items() if field.json_schema_extra == {"role": role}}


class ModelSection(Section):
    """A layer whose model can run on other workers, and on their NPUs."""

    pool: str | None = placement(
        None,
        "The Prefect work pool, such as `ascend`, whose workers run the model. By default the run's workers do.",
        pattern=r"^[\w.-]+$",
    )
    device: Device | None = placement(
        None,
        "Where a neural model runs: `cpu` or `ascend`. The default is `ascend` on the pool of that name, and `cpu` "
        "elsewhere.",
    )

    @property
    def target(self) -> Device:
        return self.device or ("ascend" if self.pool == "ascend" else "cpu")
