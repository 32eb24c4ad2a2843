from mindsieve.config.section import Section, setting


class NearSettings(Section):
    """Drops a document that shares most of its 5-grams with an earlier, kept one."""

    threshold: float = setting(
        0.8, "The Jaccard similarity, as MinHash estimates it, from which two documents are copies.", ge=0.3, le=1
    )
