"""The `semantic` section of a recipe."""

from typing import Self

from pydantic import model_validator

from mindsieve.config.on_request import OnRequest
from mindsieve.config.section import ModelSection, Sources, measuring, setting


class SemanticSettings(OnRequest, ModelSection):
    """Drops paraphrases of kept documents, and flags partial ones. It runs once `sources` is set."""

    requests, needs_request = ("sources",), False

    sources: Sources = setting(
        None,
        "The sources to compare. To compare all, set only `enabled`.",
        min_length=1,
    )
    model: str = setting(  # its content is in the key, and its name is not
        "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
        "A BERT or XLM-RoBERTa embedding model's hub name or folder. Changing it embeds again.",
        min_length=1,
    )
    prefix: str = measuring("", "Text to put before each sentence, such as `query: ` for e5.")
    chunk_bytes: int = setting(450, "The usual size of the chunks that are compared.", ge=100, le=4000)
    min_bytes: int = setting(400, "Shorter documents are not compared.", ge=1)
    max_bytes: int = setting(1_000_000, "Longer documents are not compared.", ge=1, le=10_000_000)
    similarity: float | None = setting(
        None,
        "The cosine similarity from which two chunks match. If unset, the default model uses 0.77 for Latin script "
        "and 0.86 for others, and for other models it is estimated.",
        gt=0,
        lt=1,
    )
    flag_share: float = setting(
        0.3, "Flags a document if more than this share of its chunks match one kept document.", ge=0, le=1
    )
    drop_share: float | None = setting(
        0.8, "Drops the document from this share on. If null, none is dropped.", gt=0, le=1
    )
    translations: bool = setting(False, "Counts translations as duplicates.")

    @model_validator(mode="after")
    def _sizes_in_order(self) -> Self:
        if self.min_bytes > self.max_bytes:
            raise ValueError("min_bytes is above max_bytes, so no document would be compared")
        return self
