from typing import Self

from pydantic import model_validator

from mindsieve.config.on_request import OnRequest
from mindsieve.config.section import ModelSection, Sources, measuring, setting


class SemanticSettings(OnRequest, ModelSection):
    """Drops a paraphrase of an earlier, kept document, and flags a partial one. Off until `sources` lists some."""

    requests, idles = ("sources",), False

    sources: Sources = setting(
        None,
        "The sources whose documents are compared, as names or patterns. Unset, `enabled: true` compares all.",
        min_length=1,
    )
    model: str = setting(  # its content is in the key, and its name is not
        "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
        "The hub name or folder of a BERT or XLM-RoBERTa embedding model. Another model embeds again.",
        min_length=1,
    )
    prefix: str = measuring("", "Put before each sentence, for a model that expects it: `query: ` for e5.")
    chunk_bytes: int = setting(450, "The usual size of a chunk, in bytes of UTF-8.", ge=100, le=4000)
    min_bytes: int = setting(
        400, "Shorter documents are not compared: about 70 words, or 135 Chinese characters.", ge=1
    )
    max_bytes: int = setting(1_000_000, "Longer documents are not compared.", ge=1, le=10_000_000)
    similarity: float | None = setting(
        None,
        "The cosine from which a chunk matches. Unset, it is 0.77 for Latin script and 0.86 for others with the "
        "default model, and estimated from each crawl drop with any other.",
        gt=0,
        lt=1,
    )
    flag_share: float = setting(
        0.3, "A document is flagged when more than this share of its chunks match one kept document.", ge=0, le=1
    )
    drop_share: float | None = setting(0.8, "It is dropped from this share on. Unset, none is dropped.", gt=0, le=1)
    translations: bool = setting(False, "Whether a document can be a duplicate of one in another language.")

    @model_validator(mode="after")
    def _sizes_in_order(self) -> Self:
        if self.min_bytes > self.max_bytes:
            raise ValueError("min_bytes is above max_bytes, so no document would be compared")
        return self
