"""Sections of layers that have nothing to do until the user gives them something."""

from collections.abc import Mapping
from typing import Any, ClassVar, Self

from pydantic import ModelWrapValidatorHandler, model_validator

from mindsieve.config.section import Section, setting


class OnRequest(Section):
    """The layer is on once any of the settings named in `requests` is set, unless `enabled` is false."""

    requests: ClassVar[tuple[str, ...]]
    needs_request: ClassVar[bool] = True  # without a request it is off, even with `enabled: true`

    enabled: bool = setting(
        False, "Whether the layer runs. Giving it work turns it on, as its section below says.", strict=False
    )
    _is_enabled_without_request: bool = False

    @property
    def is_enabled_without_request(self) -> bool:
        """Whether the user set `enabled` to true, but the layer is off because it was given no work."""
        return self._is_enabled_without_request

    @classmethod
    def is_requested(cls, values: Mapping[str, Any]) -> bool:
        return any(values.get(name) for name in cls.requests)

    @model_validator(mode="wrap")
    @classmethod
    def _on_once_requested(cls, values: Any, validate: ModelWrapValidatorHandler[Self]) -> Self:
        if not isinstance(values, Mapping):
            return validate(values)
        if cls.is_requested(values):
            return validate({"enabled": True, **values})
        section = validate(values)
        if section.enabled and cls.needs_request:
            section = section.model_copy(update={"enabled": False})
            section._is_enabled_without_request = True
        return section
