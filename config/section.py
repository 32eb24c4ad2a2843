"""What all sections of a recipe have in common."""

from typing import Any

from pydantic import BaseModel, ConfigDict, Field


def setting(default: Any, description: str, **bounds: Any) -> Any:
    """A threshold or another choice that is applied to stored columns. Changing it measures nothing again."""
    return Field(default, description=description, **bounds)


def measuring(default: Any, description: str, **bounds: Any) -> Any:
    """A setting that changes what a layer measures, and so is part of the measurement's key."""
    return Field(default, description=description, json_schema_extra={"measuring": True}, **bounds)


class Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, allow_inf_nan=False)


class Section(Strict):
    enabled: bool = setting(True, "Whether the layer runs.", strict=False)

    def measuring_settings(self) -> dict[str, Any]:
        fields = type(self).model_fields
        return self.model_dump(mode="json", include={name for name in fields if fields[name].json_schema_extra})
