"""The section of a recipe that adds a layer from the user's own file or package."""

from pathlib import Path
from typing import Any

from pydantic import ConfigDict, field_validator

from mindsieve.config.section import Section, setting


class UserSection(Section):
    """Any other key is one of the layer's own settings, which its own class checks when the pipeline is built."""

    model_config = ConfigDict(extra="allow")

    layer: str = setting(..., "The layer's class, as `FILE.py:NAME` or `MODULE:NAME`.")
    after: str = setting("rules", "The layer that it follows.")

    @field_validator("layer")
    @classmethod
    def _with_whole_path(cls, address: str) -> str:
        if (whole := whole_address(address)) is None:
            raise ValueError("name the class as FILE.py:NAME or MODULE:NAME")
        return whole

    def own_settings(self) -> dict[str, Any]:
        return dict(self.model_extra or {})


def whole_address(address: str) -> str | None:
    """FILE.py:NAME or MODULE:NAME in a form that holds in any folder, or None if it is neither.

    A module in the current folder is taken as a file.
    """
    origin, _, name = address.rpartition(":")
    if not origin or not name.isidentifier():
        return None
    if not origin.endswith((".py", ".pickle")) and Path(f"{origin.replace('.', '/')}.py").is_file():
        origin = f"{origin.replace('.', '/')}.py"
    return f"{Path(origin).expanduser().absolute() if origin.endswith(('.py', '.pickle')) else origin}:{name}"
