"""Trains a byte-level BPE, and writes it as a `tokenizer.json` that old and new readers load."""

import json
from collections import Counter
from itertools import chain
from pathlib import Path

import pyarrow as pa

from mindsieve.config.export import ExportSettings
from mindsieve.formats.codecs import Spelling, open_codec

VERSION = 1  # part of the pin's name, so raising it makes every workspace train a new tokenizer
LONGEST_TOKEN = 256  # bytes; twice GPT-2's longest
# With less text than this for each merge, the last merges would be of pairs that were seen only once.
_MIN_BYTES_PER_MERGE = 60
_WORD = r"'(?:[sdmt]|ll|ve|re)| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+"  # as ByteLevel cuts text
_BYTE_LEVEL = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": True, "use_regex": True}


def special_tokens(settings: ExportSettings) -> list[str]:
    usual = [settings.eod_token or "<|endoftext|>", settings.pad_token or "<|pad|>"]
    return [*usual, settings.bos_token] if settings.bos_token and settings.bos_token not in usual else usual


def train(settings: ExportSettings, sample: pa.LargeStringArray, path: Path) -> None:
    path.write_text(trained_json(settings, sample.to_pylist()), "utf-8")


def load(path: Path) -> None:
    """Raises if the file is not a usable tokenizer."""
    open_codec(path.read_bytes(), Spelling())


def trained_json(settings: ExportSettings, texts: list[str]) -> str:
    """The `tokenizer.json` of a BPE trained on the texts. Without texts, it has only bytes and special tokens."""
    special = special_tokens(settings)
    alphabet = _byte_alphabet()
    merges = _merges(texts, special, settings.vocab_size - len(special) - 256) if texts else []

    def spell(token: bytes) -> str:
        return token.decode("latin-1").translate(alphabet)

    entries = [*(bytes([byte]) for byte in range(256)), *(left + right for left, right in merges)]
    tokens = dict.fromkeys([*map(spell, entries), *special])
    vocabulary = {token: index for index, token in enumerate(tokens)}
    flags = {"single_word": False, "lstrip": False, "rstrip": False, "normalized": False, "special": True}
    tokenizer = {
        "version": "1.0",
        "truncation": None,
        "padding": None,
        "added_tokens": [{"id": vocabulary[token], "content": token, **flags} for token in special],
        "normalizer": None,
        "pre_tokenizer": _BYTE_LEVEL,
        "post_processor": None,
        "decoder": _BYTE_LEVEL,
        "model": {"type": "BPE", "vocab": vocabulary, "merges": [f"{spell(a)} {spell(b)}" for a, b in merges]},
    }
    return json.dumps(tokenizer, ensure_ascii=False)


def _merges(texts: list[str], special: list[str], most: int) -> list[tuple[bytes, bytes]]:
    import regex

    from mindsieve.formats.merges import learn_merges  # every run checks its settings here, and few need numba

    text = "\0".join(texts)
    for token in special:  # or a merge could spell one
        text = text.replace(token, "\0")
    words = Counter(chain.from_iterable(map(regex.compile(_WORD).findall, text.split("\0"))))
    most = min(most, len(text.encode()) // _MIN_BYTES_PER_MERGE)
    alphabet = _byte_alphabet()  # ties go as in Hugging Face's trainer, which sorts the bytes by their spelling
    by_spelling = sorted(range(256), key=lambda byte: alphabet.get(byte, byte))
    return learn_merges({word.encode(): count for word, count in words.items()}, most, by_spelling, LONGEST_TOKEN)


def _byte_alphabet() -> dict[int, int]:
    """GPT-2's spelling of bytes: the printable ones stand for themselves, and the rest count up from U+0100."""
    unprintable = [*range(0x21), *range(0x7F, 0xA1), 0xAD]
    return {byte: 0x100 + index for index, byte in enumerate(unprintable)}
