"""Reads what a run wrote, without mindsieve's own readers of the formats, and builds small tokenizers."""

import hashlib
import json
import struct
from pathlib import Path

import numpy as np
from tokenizers import Tokenizer

import mindsieve


def on(*layers: str) -> dict:
    """Settings that add layers to the `bare` recipe."""
    return {f"{layer}.enabled": True for layer in layers}


def documents(out: Path, **choice) -> list[dict]:
    return mindsieve.open(out).to_arrow(**choice).to_pylist()


def kept(out: Path, column: str = "id") -> list:
    return [document[column] for document in documents(out, kept=True)]


def copies(out: Path) -> dict:
    """The id of each duplicate, with its reason and the id that it names."""
    return {each["id"]: (each["reason"], each["duplicate_of"]) for each in documents(out) if each["duplicate_of"]}


def manifest(out: Path) -> dict:
    return json.loads((out / "latest/manifest.json").read_text())


def checksums(folder: Path, pattern: str = "**/*") -> dict[str, str]:
    files = [path for path in sorted(folder.glob(pattern)) if path.is_file()]
    return {str(path.relative_to(folder)): hashlib.sha256(path.read_bytes()).hexdigest() for path in files}


def result(out: Path) -> dict:
    """What two runs must agree on to have the same result."""
    columns = ["id", "text", "lang", "reason", "duplicate_of", "value", "ppl"]
    files = checksums(out / "latest")
    return {
        "documents": documents(out, columns=columns),
        "names": list(files),
        "data": {name: checksum for name, checksum in files.items() if name.endswith((".bin", ".idx", ".mindrecord"))},
    }


def megatron_file(index: Path) -> tuple[int, list[list[int]]]:
    """(dtype code, sequences), read at the offsets that MindFormers' indexed dataset uses."""
    raw, data = index.read_bytes(), index.with_suffix(".bin").read_bytes()
    assert raw[:9] == b"MMIDIDX\x00\x00"
    version, code, count, boundaries = struct.unpack("<QBQQ", raw[9:34])
    assert (version, boundaries, len(raw)) == (1, count + 1, 42 + 20 * count)
    lengths = struct.unpack_from(f"<{count}i", raw, 34)
    pointers = struct.unpack_from(f"<{count}q", raw, 34 + 4 * count)
    assert struct.unpack_from(f"<{count + 1}q", raw, 34 + 12 * count) == tuple(range(count + 1))
    letter = {4: "i", 8: "H"}[code]
    assert len(data) == sum(lengths) * struct.calcsize(letter) > 0
    places = zip(lengths, pointers, strict=True)
    return code, [list(struct.unpack_from(f"<{length}{letter}", data, at)) for length, at in places]


def sequences(out: Path) -> list[list[int]]:
    return [ids for index in sorted(out.glob("latest/megatron/*.idx")) for ids in megatron_file(index)[1]]


def rows_of(dataset) -> list[dict]:
    return list(dataset.create_dict_iterator(num_epochs=1, output_numpy=True))


def rows(out: Path, pattern: str = "*.mindrecord") -> list[dict]:
    from mindspore.dataset import MindDataset

    paths = sorted((out / "latest/mindrecord").glob(pattern))
    return rows_of(MindDataset([str(path) for path in paths], shuffle=False))


def stream(packed: list[dict]) -> list[int]:
    """The rows' tokens, end to end, without padding."""
    return np.concatenate([row["input_ids"][row["attention_mask"] == 1] for row in packed]).tolist()


def texts(out: Path, ids: list[int]) -> list[str]:
    """Decodes a stream of documents, each closed by the end token, with the published tokenizer."""
    end = manifest(out)["models"]["tokenizer"]["eod_id"]
    assert ids[-1] == end
    tokenizer = Tokenizer.from_file(str(out / "latest/tokenizer.json")).compile()
    pieces = np.split(np.array(ids), np.flatnonzero(np.array(ids) == end)[:-1] + 1)
    return [tokenizer.decode(piece[:-1].tolist(), skip_special_tokens=False) for piece in pieces]


def megatron_texts(out: Path) -> list[str]:
    return texts(out, [token for ids in sequences(out) for token in ids])


def byte_tokenizer(path: Path, special=("</s>", "<pad>"), **more) -> Path:
    """Each byte's id is its value, and the special tokens follow from 256."""
    printable = [*range(0x21, 0x7F), *range(0xA1, 0xAD), *range(0xAE, 0x100)]
    others = [byte for byte in range(256) if byte not in printable]
    vocabulary = {chr(byte): byte for byte in printable} | {chr(256 + at): byte for at, byte in enumerate(others)}
    vocabulary |= {token: 256 + at for at, token in enumerate(special)}
    level = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": True, "use_regex": True}
    model = {"type": "BPE", "vocab": vocabulary, "merges": []}
    return _write_tokenizer(path, model, special, pre_tokenizer=level, decoder=level, **more)


def word_tokenizer(path: Path, size: int) -> Path:
    """The word `w7` has the id 7. The first three ids are `<unk>`, `</s>` and `<pad>`."""
    special = ["<unk>", "</s>", "<pad>"]
    vocabulary = {word: at for at, word in enumerate([*special, *(f"w{at}" for at in range(3, size))])}
    model = {"type": "WordLevel", "vocab": vocabulary, "unk_token": "<unk>"}
    return _write_tokenizer(path, model, special, pre_tokenizer={"type": "WhitespaceSplit"})


def _write_tokenizer(path: Path, model: dict, special, **parts) -> Path:
    flags = {"single_word": False, "lstrip": False, "rstrip": False, "normalized": False, "special": True}
    added = [{"id": model["vocab"][token], "content": token, **flags} for token in special]
    path.write_text(json.dumps({"version": "1.0", "added_tokens": added, "model": model, **parts}))
    return path
