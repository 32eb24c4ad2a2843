"""The `junk` section of a recipe."""

from mindsieve.config.overrides import Grouped
from mindsieve.config.section import setting

MAX_SCORE = 0.6


class JunkSettings(Grouped):
    """Drops Chinese and English spam, word salad, empty pages and indexes, with a built-in classifier."""

    max_score: float | None = setting(
        MAX_SCORE, "Drops documents with a higher `junk_score`. With null, they are only scored.", ge=0, le=1
    )
    # Its content is in the key, through Layer.models, so moving the folder measures nothing again.
    model: str | None = setting(
        None, "A folder from `mindsieve train junk`, which adapts the classifier to your crawl."
    )
