"""The `templates` section of a recipe."""

from mindsieve.config.section import Section, setting

MOST_COUNTED = 256  # pages; larger counts are estimates


class TemplatesSettings(Section):
    """Removes the lines that a site repeats across its pages, such as menus.

    Records without a URL lose the header and footer that their source repeats.
    """

    min_pages: int = setting(3, "A line must occur on this many of a site's pages.", ge=2, lt=MOST_COUNTED)
    min_share: float = setting(
        0.5,
        "A line that does not read like a menu or notice must also occur on this share of them.",
        gt=0,
        le=1,
    )
    by_source: bool = setting(True, "Whether records without a URL lose the header and footer of their source.")
    max_footer_bytes: int = setting(
        400, "A source's header or footer stays if it is longer than this, not counting notices.", ge=0
    )
