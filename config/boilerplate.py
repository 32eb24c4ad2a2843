"""The `boilerplate` section of a recipe."""

from typing import Self

from pydantic import model_validator

from mindsieve.config.overrides import Grouped
from mindsieve.config.section import measuring


class BoilerplateSettings(Grouped):
    """Removes menus, link lists and footers from the text of whole pages, as in WET files. An override can only exempt
    documents.
    """

    min_page_score: float = measuring(
        0.6, "A text is changed only if it is at least this likely to be a whole page.", gt=0, le=1
    )
    min_line_score: float = measuring(
        0.25, "A line of such a page stays if it is at least this likely to be main text.", gt=0, le=1
    )

    @model_validator(mode="after")
    def _selects_no_language(self) -> Self:
        if any("lang" in entry for entry in self.overrides):
            raise ValueError("overrides cannot select by lang, since `language` comes later; select by source")
        return self
