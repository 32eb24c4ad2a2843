"""The `export` section of a recipe."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from mindsieve.config.section import Section, placement, setting


class ExportSettings(Section):
    """Tokenises, shuffles, packs and writes the kept documents."""

    tokenizer: str | None = setting(
        None,
        "A `tokenizer.json`, SentencePiece or tiktoken file, a folder or a hub name. If unset, a BPE tokenizer is "
        "trained and pinned.",
        min_length=1,
    )
    vocab_size: int = setting(32000, "The size of a trained tokenizer. Changing it trains again.", ge=300, le=1 << 20)
    sample_mb: float = setting(
        8.0, "The megabytes of text that it is trained on. Changing it trains again.", ge=1, le=4096
    )
    eod_token: str | None = setting(
        None, "The token that ends each document. If unset, it is the tokenizer's usual one."
    )
    pad_token: str | None = setting(
        None, "The token that fills short rows. If unset, it is the tokenizer's own, or an unused one."
    )
    bos_token: str | None = setting(None, "A token to start each document with, such as `<s>`.", min_length=1)
    tiktoken_pattern: str | None = setting(
        None,
        "How a tiktoken file splits text: `gpt2`, `p50k`, `cl100k`, `o200k`, `llama3`, `glm4`, `qwen` or a regular "
        "expression. If unset, the file's size decides.",
        min_length=1,
    )
    tiktoken_special_tokens: dict[str, Annotated[int, Field(ge=0, lt=1 << 24)]] = setting(
        {}, "A tiktoken file's special tokens and their ids, if they are not the usual ones."
    )
    layout: Literal["shifted", "legacy"] = setting(
        "shifted",
        "`shifted` writes MindRecord for MindFormers' newer models, and `legacy` for those that shift the labels "
        "themselves.",
    )
    packing: Literal["stream", "paragraphs", "documents"] = setting(
        "stream",
        "`stream` cuts wherever a MindRecord row ends, `paragraphs` cuts between paragraphs, and `documents` gives "
        "each document its own row.",
    )
    seq_length: int = setting(4096, "The tokens in a MindRecord row.", ge=2, le=1 << 20)
    ranks: int = setting(
        1, "The number of data-parallel ranks. Row and file counts are multiples of it.", ge=1, le=4096
    )
    token_bits: Literal[16, 32] | None = setting(
        None, "The bits of an id in Megatron files, 16 or 32. If unset, it is 16 for a vocabulary of under 65,500."
    )
    part_tokens: int = setting(
        32_000_000, "The most tokens in one file, until a crawl drop has 64 files. Then they grow.", ge=1000
    )
    formats: list[Literal["mindrecord", "megatron", "jsonl", "parquet"]] = setting(
        ["mindrecord", "megatron"], "Any of `mindrecord`, `megatron`, `jsonl` and `parquet`.", min_length=1
    )
    seed: int = setting(0, "The seed of the shuffle.", ge=0, lt=1 << 63)
    copy_to: str | None = placement(
        None, "A folder or URL, such as `s3://bucket/data`, that gets a copy of each version.", min_length=1
    )

    @model_validator(mode="after")
    def _pad_is_not_the_end_token(self) -> Self:
        if self.pad_token is not None and self.pad_token == self.eod_token:
            raise ValueError("pad_token must differ from eod_token, or trainers never learn to end a document")
        return self

    @model_validator(mode="after")
    def _a_trained_tokenizer_is_possible(self) -> Self:
        if self.tokenizer is None:
            if self.token_bits == 16 and self.vocab_size > 1 << 16:
                raise ValueError(f"16 bits cannot hold {self.vocab_size:,} ids; lower vocab_size or raise token_bits")
            for name in ("eod_token", "pad_token", "bos_token"):
                if (token := getattr(self, name)) and len(token) == 1:
                    raise ValueError(f"{name} {token!r} is ordinary text; use a marker such as <|endoftext|>")
        return self
