"""Reads one MindRecord row as a trainer does, and decodes each document in it, for `mindsieve why --row`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow.compute as pc

from mindsieve.config.errors import WrongCall
from mindsieve.formats.codecs import load_codec
from mindsieve.formats.mindrecord import open_mindrecord, row_sampler
from mindsieve.query.version_files import find_version, mindrecord_files, vocabulary_of
from mindsieve.workspace.columns import read_table
from mindsieve.workspace.versions import counts_of, read_manifest


@dataclass(frozen=True)
class DocumentSpan:
    """The tokens of a row that come from one document."""

    start: int
    tokens: int
    document_start: int
    id: str
    source: str
    text: str  # without the start and end tokens
    ends: bool


@dataclass(frozen=True)
class Row:
    number: int
    file: Path
    in_file: int
    padding: int
    summary: dict[str, Any]  # the scores and the language, where it has them
    pieces: list[DocumentSpan]


def read_row(folder: str | Path, number: int, split: str) -> Row:
    """Rows count from 0, through the files in the order of their names."""
    version = find_version(folder)
    manifest = read_manifest(version)
    names = mindrecord_files(version, manifest, split)
    if not 0 <= number < (rows := counts_of(manifest, split)["rows"]):
        raise WrongCall(f"{version} has no row {number}; its {split} rows are 0 to {rows - 1}")
    in_file = number
    for path in (version / name for name in names):
        index = path.parent.with_name("index") / f"{path.stem}.parquet"
        if in_file < (count := read_table(index, ["row"])["row"][-1].as_py() + 1):
            break
        in_file -= count
    (row,) = open_mindrecord([path], sampler=row_sampler([in_file])).create_dict_iterator(1, output_numpy=True)

    vocabulary = vocabulary_of(manifest)
    codec, pieces = load_codec(version / vocabulary.file, vocabulary.spelling), []
    for place in read_table(index).filter(pc.field("row") == in_file).drop_columns("row").to_pylist():
        ids = row["input_ids"][place["start"] :][: place["tokens"]].tolist()
        text = codec.decode([token for token in ids if token not in (vocabulary.bos_id, vocabulary.eod_id)])
        pieces.append(DocumentSpan(**place, text=text, ends=ids[-1] == vocabulary.eod_id))
    scalars = {name: column["none"] for name, column in manifest["mindrecord"].items() if "none" in column}
    summary = {name: row[name].item() for name, none in scalars.items() if row[name].item() != none}
    return Row(number, path, in_file, int((row["attention_mask"] == 0).sum()), summary, pieces)
