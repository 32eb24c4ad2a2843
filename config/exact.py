from mindsieve.config.section import Section


class ExactSettings(Section):
    """Drops a document whose text equals an earlier one's, once folded for NFKC, case and white space."""
