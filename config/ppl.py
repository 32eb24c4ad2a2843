from mindsieve.config.section import Section, setting


class PplSettings(Section):
    """Scores fluency with a bigram model per language, fitted on a sample of the survivors."""

    min_gain: float | None = setting(
        -0.35,
        "Drops a document that the bigram model predicts this much worse than the unigram model, in nats a unit. "
        "Its words are then in no natural order. null turns the rule off.",
    )
    min_units: int = setting(50, "Shorter documents are too noisy for `min_gain`, and pass it.", ge=0)
    quantile: float | None = setting(
        None,
        "Drops the documents whose perplexity is above this quantile of their language and domain: 0.9 drops a tenth. "
        "It takes that share from clean sources too, and their hardest text first.",
        gt=0,
        le=1,
    )
    sample_mb: float = setting(
        8.0, "How much text of each language a model is fitted on. Another value fits new models.", ge=1, le=256
    )
