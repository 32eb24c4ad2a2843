"""Sections of layers that have nothing to do until the user gives them something."""

from collections.abc import Mapping
from typing import Any, ClassVar, Self

from pydantic import ModelWrapValidatorHandler, model_validator

from mindsieve.config.section import Section, setting


class OnRequest(Section):
    """On once one of its `requests` is set, unless `enabled` is false."""

    requests: ClassVar[tuple[str, ...]]
    idles: ClassVar[bool] = True  # without a request it is off, even with `enabled: true`

    enabled: bool = setting(False, "Whether the layer runs. Unset, it does once it is given work.", strict=False)
    _is_asked_in_vain: bool = False

    @property
    def is_asked_in_vain(self) -> bool:
        """Whether it is off for want of a request, although `enabled` was true."""
        return self._is_asked_in_vain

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
        if section.enabled and cls.idles:
            section = section.model_copy(update={"enabled": False})
            section._is_asked_in_vain = True
        return section
