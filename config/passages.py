"""The `passages` section of a recipe."""

from mindsieve.config.overrides import Grouped
from mindsieve.config.section import measuring, setting


class PassagesSettings(Grouped):
    """Removes long passages that several documents share from all but the first of them."""

    enabled: bool = setting(False, "Whether the layer runs.", strict=False)
    min_words: int = measuring(
        50, "The shortest passage that counts. Three CJK characters count as two words.", ge=10, le=1000
    )
    min_left: int = setting(
        20,
        "Drops a document that loses a passage, if fewer words are left than both this and `min_words`.",
        ge=1,
    )
