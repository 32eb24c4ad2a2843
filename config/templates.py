from mindsieve.config.section import Section, setting

MOST_COUNTED = 256  # pages; larger counts are estimates


class TemplatesSettings(Section):
    """Removes the lines that a site repeats across its pages, from that site's pages only."""

    min_pages: int = setting(
        3, "On how many pages of a site a line must stand. Copies of one article count once.", ge=2, lt=MOST_COUNTED
    )
    min_share: float = setting(
        0.5,
        "The share of the site's pages that a line needs if nothing in its wording marks it as a menu or notice.",
        gt=0,
        le=1,
    )
