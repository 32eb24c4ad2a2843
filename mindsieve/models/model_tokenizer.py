"""Loads a checkpoint's own tokenizer, and measures how well its vocabulary covers a text."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import orjson
from tokenizers import CompiledTokenizer, Tokenizer

from mindsieve.models.weights import read_json

TOKENIZER_FILES = ("tokenizer.json", "vocab.txt", "tokenizer_config.json")  # the first, or else the others


@dataclass(frozen=True)
class ModelTokenizer:
    compiled: CompiledTokenizer
    size: int
    unknown: int | None  # the id of the unknown token

    def encode(self, texts: list[str]) -> list[np.ndarray]:
        """Adds no start token. A special token that a document quotes is encoded as ordinary text."""
        encodings = self.compiled.encode_batch(
            texts, add_special_tokens=False, encode_special_tokens=True, padding=None, truncation=None
        )
        return [np.array(encoding.ids, np.int32) for encoding in encodings]

    def decode(self, ids: np.ndarray) -> str:
        """An unknown token stands for one character."""
        pieces = np.split(ids, np.flatnonzero(ids == self.unknown))
        known = [pieces[0], *(piece[1:] for piece in pieces[1:])]
        return "\ufffd".join(self.compiled.decode(piece.tolist(), skip_special_tokens=False) for piece in known)

    def spelling(self, texts: list[str]) -> np.ndarray:
        """Counts each text's tokens in three rows: all, those beyond ASCII, and those unknown or only part of a
        character.
        """
        encoded = self.encode(texts)
        ids, places = np.unique(np.concatenate([np.empty(0, int), *encoded]), return_inverse=True)
        pieces = [self.decode(token) for token in ids[:, None]]
        kinds = np.array([(1, not piece.isascii(), "\ufffd" in piece) for piece in pieces]).reshape(-1, 3)
        owners = np.arange(len(texts)).repeat([len(own) for own in encoded])
        return np.array([np.bincount(owners, kind[places], len(texts)) for kind in kinds.T])


def read_tokenizer(folder: Path) -> ModelTokenizer:
    """For a wrong file, the library raises a plain Exception."""
    if (folder / "tokenizer.json").exists():
        definition = read_json(folder / "tokenizer.json")
    elif (folder / "vocab.txt").exists():
        definition = _word_pieces(folder)
    else:
        raise ValueError("it has neither tokenizer.json nor vocab.txt; transformers' save_pretrained writes the first")
    definition["model"].pop("dropout", None)  # it would make the ids random
    compiled = Tokenizer.from_str(orjson.dumps(definition).decode()).compile()
    ids = compiled.get_vocab()
    unknown = ids.get(definition["model"].get("unk_token"), definition["model"].get("unk_id"))
    return ModelTokenizer(compiled, max(ids.values()) + 1, unknown)


def _word_pieces(folder: Path) -> dict[str, Any]:
    """The tokenizer.json that stands for BERT's vocab.txt."""
    stated = read_json(folder / "tokenizer_config.json")
    if not stated.get("tokenizer_class", "BertTokenizer").startswith("BertTokenizer"):
        raise ValueError(f"its {stated['tokenizer_class']} needs a tokenizer.json")
    lines = (folder / "vocab.txt").read_text("utf-8").removesuffix("\n").split("\n")  # U+2028 is a token
    ids = {token: number for number, token in enumerate(lines)}
    return {
        "version": "1.0",
        "added_tokens": [],
        "normalizer": {
            "type": "BertNormalizer",
            "clean_text": True,
            "handle_chinese_chars": stated.get("tokenize_chinese_chars", True),
            "strip_accents": stated.get("strip_accents"),
            "lowercase": stated.get("do_lower_case", True),
        },
        "pre_tokenizer": {"type": "BertPreTokenizer"},
        "post_processor": {"type": "BertProcessing", "cls": ["[CLS]", ids["[CLS]"]], "sep": ["[SEP]", ids["[SEP]"]]},
        "decoder": {"type": "WordPiece", "prefix": "##", "cleanup": False},
        "model": {
            "type": "WordPiece",
            "unk_token": "[UNK]",
            "continuing_subword_prefix": "##",
            "max_input_chars_per_word": 100,
            "vocab": ids,
        },
    }
