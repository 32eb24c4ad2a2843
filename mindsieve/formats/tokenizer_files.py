"""Reads a tokenizer from a file, a folder or the hub, checks it, and chooses its end, start and pad tokens."""

from codecs import BOM_UTF8
from dataclasses import dataclass
from pathlib import Path

import xxhash
from tokenizers import Tokenizer

from mindsieve.config.errors import WrongCall
from mindsieve.config.export import ExportSettings
from mindsieve.formats.codecs import ADDED_PAD, UNUSED_BYTE, Codec, HuggingFace, Spelling, Tiktoken, open_codec
from mindsieve.models.hub import fetch_folder, list_files

END_TOKENS = ("<|endoftext|>", "<|end_of_text|>", "<｜end▁of▁sentence｜>", "</s>", "<eos>", "<eod>", "[EOS]", "[SEP]")
PAD_TOKENS = ("<|pad|>", "<pad>", "[PAD]", "<|padding|>", "<|finetune_right_pad_id|>", "<｜▁pad▁｜>")
_MEGATRON_16_BIT_ENTRIES = 65_500
_SETTING = "export.tokenizer"
_OTHER_SUFFIXES = (".model", ".tiktoken")


@dataclass(frozen=True)
class Vocabulary:
    """What the manifest says about a tokenizer."""

    digest: str
    size: int
    eod_token: str
    eod_id: int
    pad_token: str
    pad_id: int
    pad_added: bool  # the tokenizer had no id to spare
    token_bits: int
    file: str = HuggingFace.file
    bos_token: str | None = None
    bos_id: int | None = None
    tiktoken_pattern: str | None = None
    tiktoken_special_tokens: dict[str, int] | None = None

    @property
    def spelling(self) -> Spelling:
        markers = tuple(filter(None, [self.eod_token, self.bos_token]))
        return Spelling(markers, self.tiktoken_pattern, tuple((self.tiktoken_special_tokens or {}).items()))


def read_tokenizer(name: str) -> bytes:
    """The content of a file, or of the tokenizer in a folder or a hub model."""
    path = Path(name).expanduser()
    if path.is_dir():
        path /= _preferred(name, [file.name for file in path.iterdir()])
    elif not path.exists():
        path = _from_hub(name)
    try:
        return path.read_bytes().removeprefix(BOM_UTF8)
    except OSError as error:
        raise WrongCall(f"{_SETTING}: {path} is not readable: {error}") from None


def resolve_tokenizer(content: bytes, settings: ExportSettings) -> tuple[bytes, Vocabulary]:
    """Checks the tokenizer against the settings, and returns the file to publish with its vocabulary.

    That file is `content` itself, unless it is a `tokenizer.json` to which a pad token had to be added.
    """
    name = settings.tokenizer or "the trained tokenizer"
    special = tuple(settings.tiktoken_special_tokens.items())
    try:
        codec = open_codec(content, Spelling((), settings.tiktoken_pattern, special))
        codec.encode(["A word of 两 kinds."])
    except Exception as error:
        kinds = "tokenizer.json, SentencePiece model or tiktoken file"
        raise WrongCall(f"{_SETTING}: {name} is not a usable {kinds}: {error}") from None
    if (settings.tiktoken_pattern or special) and not isinstance(codec, Tiktoken):
        raise WrongCall(f"export.tiktoken_pattern and tiktoken_special_tokens do not apply: {name} is no tiktoken file")
    ids, size, bos = codec.ids, codec.size, settings.bos_token
    for setting in ("eod_token", "pad_token", "bos_token"):
        if (token := getattr(settings, setting)) is not None and token not in ids:
            listed = ", ".join(codec.special()[:8]) or "none"
            raise WrongCall(f"export.{setting}: {token} is not in {name}; its added tokens are {listed}")
    eod = settings.eod_token or next((token for token in END_TOKENS if token in ids), None)
    if eod is None:
        raise WrongCall(f"export.eod_token: {name} has none of the usual end tokens; name the one to use")
    if settings.pad_token == eod:
        raise WrongCall(f"export.pad_token: {eod} is the end token, and the two must differ")
    if bos is not None and bos in (eod, settings.pad_token):
        raise WrongCall(f"export.bos_token: {bos} is the end or pad token; name another, or leave it unset")

    pad = settings.pad_token or _spare_token(codec, (eod, bos))
    if pad is None:
        ids, size = ids | {ADDED_PAD: size}, size + 1
        if isinstance(codec, HuggingFace):
            tokenizer = Tokenizer.from_str(content.decode())
            tokenizer.add_special_tokens([ADDED_PAD])
            content, ids = tokenizer.to_str().encode(), tokenizer.compile().get_vocab()
            size = max(ids.values()) + 1
    if settings.token_bits == 16 and size > 1 << 16:
        raise WrongCall(f"export.token_bits: 16 bits cannot hold the {size:,} ids of {name}; use 32")
    return content, Vocabulary(
        digest=xxhash.xxh3_128_hexdigest(content),
        size=size,
        eod_token=eod,
        eod_id=ids[eod],
        pad_token=pad or ADDED_PAD,
        pad_id=ids[pad or ADDED_PAD],
        pad_added=pad is None,
        token_bits=settings.token_bits or (16 if size < _MEGATRON_16_BIT_ENTRIES else 32),
        file=codec.file,
        bos_token=bos,
        bos_id=ids[bos] if bos else None,
        tiktoken_pattern=codec.pattern if isinstance(codec, Tiktoken) else None,
        tiktoken_special_tokens={each: ids[each] for each in codec.special()} if isinstance(codec, Tiktoken) else None,
    )


def _from_hub(name: str) -> Path:
    model, file = name.rpartition("/")[::2] if name.count("/") == 2 else (name, None)
    is_path = name.startswith(("/", ".", "~")) or name.endswith(".json") or name.count("/") > 2
    if is_path or name.endswith(_OTHER_SUFFIXES) != bool(file):
        raise WrongCall(f"{_SETTING}: {name} does not exist")
    file = file or _preferred(name, list_files(_SETTING, name, (HuggingFace.file, *_OTHER_SUFFIXES)))
    # Fetch tokenizer.json too. Otherwise the model's name alone would mean another file in this host's cache.
    return fetch_folder(_SETTING, model, [file], [HuggingFace.file]) / file


def _preferred(name: str, files: list[str]) -> str:
    """Which of a folder's or a hub model's files is its tokenizer."""
    others = sorted(file for file in files if file.endswith(_OTHER_SUFFIXES))
    if found := [file for file in (HuggingFace.file, "tokenizer.model") if file in files]:
        return found[0]
    if not others:
        raise WrongCall(f"{_SETTING}: {name} has no tokenizer.json, and no .model or .tiktoken file")
    if others[1:]:
        raise WrongCall(f"{_SETTING}: {name} has several tokenizers ({', '.join(others)}); name one's file")
    return others[0]


def _spare_token(codec: Codec, taken: tuple[str | None, ...]) -> str | None:
    """A token to pad with: a usual pad token, or else the token of the byte 0xFF, which no UTF-8 text holds."""
    spare = [token for token in (*PAD_TOKENS, UNUSED_BYTE) if token in codec.ids]
    if "ÿ" in codec.ids and codec.decode([codec.ids["ÿ"]]) == "\ufffd":  # how a byte-level vocabulary spells that byte
        spare.append("ÿ")
    return next((token for token in spare if token not in taken), None)
