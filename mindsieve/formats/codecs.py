"""Encodes and decodes with a Hugging Face, SentencePiece or tiktoken tokenizer, each through its own library."""

import re
from base64 import b64decode
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import ClassVar, Protocol

import numpy as np
import orjson
from tokenizers import CompiledTokenizer, Tokenizer

UNUSED_BYTE = "<0xFF>"  # no UTF-8 text holds it
ADDED_PAD = "<|mindsieve_pad|>"
_LONGEST_LOADABLE = 65_535  # beyond it, `tokenizers` panics and prints a backtrace

_GPT2 = r"'(?:[sdmt]|ll|ve|re)| ?\p{L}++| ?\p{N}++| ?[^\s\p{L}\p{N}]++|\s++$|\s+(?!\S)|\s"
_CL100K = (
    r"'(?i:[sdmt]|ll|ve|re)|[^\r\n\p{L}\p{N}]?+\p{L}++|\p{N}{1,3}+| ?[^\s\p{L}\p{N}]++[\r\n]*+|\s++$|\s*[\r\n]"
    r"|\s+(?!\S)|\s"
)
_SHORT_FORMS = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)"
_LEAD, _UPPER, _LOWER = r"[^\r\n\p{L}\p{N}]?", r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]", r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]"
_SPACES = r"\s*[\r\n]+|\s+(?!\S)|\s+"
_O200K = (
    rf"{_LEAD}{_UPPER}*{_LOWER}+{_SHORT_FORMS}?|{_LEAD}{_UPPER}+{_LOWER}*{_SHORT_FORMS}?"
    rf"|\p{{N}}{{1,3}}| ?[^\s\p{{L}}\p{{N}}]+[\r\n/]*|{_SPACES}"
)
_LLAMA3 = rf"{_SHORT_FORMS}|{_LEAD}\p{{L}}+|\p{{N}}{{1,3}}| ?[^\s\p{{L}}\p{{N}}]+[\r\n]*|{_SPACES}"


@dataclass(frozen=True)
class Family:
    """A known tiktoken vocabulary. Its file holds neither the regex that splits words nor the special tokens."""

    entries: int
    pattern: str
    special: dict[str, int]


FAMILIES = {
    "gpt2": Family(50_256, _GPT2, {"<|endoftext|>": 50_256}),
    "p50k": Family(50_280, _GPT2, {"<|endoftext|>": 50_256}),
    "cl100k": Family(100_256, _CL100K, {"<|endoftext|>": 100_257}),
    "o200k": Family(199_998, _O200K, {"<|endoftext|>": 199_999}),
    "llama3": Family(128_000, _LLAMA3, {"<|begin_of_text|>": 128_000, "<|end_of_text|>": 128_001}),
    "glm4": Family(151_329, _LLAMA3, {"<|endoftext|>": 151_329}),
    "qwen": Family(151_643, _LLAMA3.replace("{1,3}", ""), {"<|endoftext|>": 151_643}),
}


@dataclass(frozen=True)
class Spelling:
    """The options that a recipe adds to a tokenizer's file. Its `repr` is in a cache key, so the names must stay."""

    markers: tuple[str, ...] = ()  # the end and start tokens, which text must not produce
    pattern: str | None = None  # tiktoken only: a family's name, or a regex
    special: tuple[tuple[str, int], ...] = ()  # tiktoken only: the special tokens and their ids


class Codec(Hashable, Protocol):
    """What the three kinds of tokenizer have in common."""

    file: ClassVar[str]  # its name in a version

    @property
    def ids(self) -> dict[str, int]:
        """The id of each token that a recipe can name as its end, start or pad token."""

    @property
    def size(self) -> int: ...

    def special(self) -> list[str]: ...

    def encode(self, texts: list[str]) -> Sequence[np.ndarray]:
        """Adds no start or end token. A special token that occurs in a text is encoded as ordinary text."""

    def decode(self, ids: list[int]) -> str: ...


@lru_cache(maxsize=1)  # a run opens its tokenizer twice: to check the recipe, and to export
def open_codec(content: bytes, spelling: Spelling) -> Codec:
    """Tells the kind by the content and not by the name, since Llama 3's `tokenizer.model` is a tiktoken file."""
    if re.match(rb"\s*\{", content):
        return HuggingFace(content, spelling)
    return Tiktoken(content, spelling) if re.match(rb"[\w+/=]+ \d+\r?\n", content) else SentencePiece(content)


@lru_cache(maxsize=1)
def load_codec(path: Path, spelling: Spelling) -> Codec:
    return open_codec(path.read_bytes(), spelling)


class HuggingFace:
    file: ClassVar[str] = "tokenizer.json"

    def __init__(self, content: bytes, spelling: Spelling) -> None:
        definition = orjson.loads(content)
        if definition["model"].pop("dropout", None):  # it would make the ids random
            content = orjson.dumps(definition)
        if max(map(len, definition["model"].get("vocab", ())), default=0) > _LONGEST_LOADABLE:
            raise ValueError(f"one of its tokens has more than {_LONGEST_LOADABLE:,} bytes")
        try:
            tokenizer = Tokenizer.from_str(content.decode())
            tokenizer.add_special_tokens(list(spelling.markers))
            self.compiled: CompiledTokenizer = tokenizer.compile()
        except (Exception, KeyboardInterrupt, SystemExit):
            raise
        except BaseException as panic:  # Rust's, whose class cannot be imported
            raise ValueError(str(panic)) from None

    @cached_property
    def ids(self) -> dict[str, int]:
        return self.compiled.get_vocab()

    @cached_property
    def size(self) -> int:
        return max(self.ids.values()) + 1

    def special(self) -> list[str]:
        return [added.content for added in self.compiled.added_tokens.values()]

    def encode(self, texts: list[str]) -> Sequence[np.ndarray]:
        encodings = self.compiled.encode_batch(
            texts, add_special_tokens=False, encode_special_tokens=True, padding=None, truncation=None
        )
        return [np.from_dlpack(encoding.ids_dlpack) for encoding in encodings]

    def decode(self, ids: list[int]) -> str:
        return self.compiled.decode(ids, skip_special_tokens=False)


class SentencePiece:
    file: ClassVar[str] = "tokenizer.model"

    def __init__(self, content: bytes) -> None:
        from sentencepiece import SentencePieceProcessor

        self.model = SentencePieceProcessor(num_threads=1)
        self.model.load_from_serialized_proto(content)
        self.size: int = self.model.get_piece_size()
        self.ids = {piece: at for at, piece in enumerate(self.model.id_to_piece(list(range(self.size))))}

    def special(self) -> list[str]:
        return [piece for piece, at in self.ids.items() if self.model.is_control(at)]

    def encode(self, texts: list[str]) -> Sequence[np.ndarray]:
        return [np.array(self.model.encode(text), np.int32) for text in texts]

    def decode(self, ids: list[int]) -> str:
        return self.model.decode(ids)


class Tiktoken:
    file: ClassVar[str] = "tokenizer.tiktoken"

    def __init__(self, content: bytes, spelling: Spelling) -> None:
        from tiktoken import Encoding

        # tiktoken's own loader caches by path, and would miss a change to the file.
        ranks = {b64decode(token): int(rank) for token, rank in map(bytes.split, filter(None, content.splitlines()))}
        if len(set(ranks.values())) < len(ranks) or any(bytes([byte]) not in ranks for byte in range(256)):
            raise ValueError("a rank repeats, or one of the 256 bytes has none")
        known = next((name for name, family in FAMILIES.items() if family.entries == len(ranks)), None)
        if not (pattern := spelling.pattern or known):
            raise ValueError(f"no known family has {len(ranks):,} entries, so set export.tiktoken_pattern")
        usual = FAMILIES[pattern].special if pattern == known else {"<|endoftext|>": max(ranks.values()) + 1}
        special = dict(spelling.special) or usual
        if len({*ranks.values(), *special.values()}) < len(ranks) + len(special):
            raise ValueError("export.tiktoken_special_tokens gives an id that is taken")
        self.pattern = pattern
        expression = FAMILIES[pattern].pattern if pattern in FAMILIES else pattern
        self.encoding = Encoding("", pat_str=expression, mergeable_ranks=ranks, special_tokens=special)
        self.ids, self.size = special | {UNUSED_BYTE: ranks[b"\xff"]}, self.encoding.n_vocab
        if self.decode(self.encoding.encode_ordinary(probe := "It's 12,345 Words:\n\n\t两种。é ✓ _")) != probe:
            raise ValueError(f"export.tiktoken_pattern is none of {', '.join(FAMILIES)}, and as a pattern skips text")

    def special(self) -> list[str]:
        return [token for token in self.ids if token != UNUSED_BYTE]

    def encode(self, texts: list[str]) -> Sequence[np.ndarray]:
        return [self.encoding.encode_to_numpy(text, disallowed_special=()) for text in texts]

    def decode(self, ids: list[int]) -> str:
        return self.encoding.decode(ids)
