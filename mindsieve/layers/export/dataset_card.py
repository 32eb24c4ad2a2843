"""Writes a version's dataset card, for people and for Hugging Face's `datasets`.

The card is made from the manifest, in which personal data is masked, and holds no text of the corpus. It also lists the
type of every JSONL field: records differ in their fields, so `datasets` cannot infer them from the first file.

A field of lists, objects or mixed types is declared as `json`, which `datasets` 4.0 does not know.
"""

import json
import re
from collections.abc import Iterable, Sequence
from typing import Any

import pyarrow as pa

from mindsieve.formats.codecs import ADDED_PAD, UNUSED_BYTE
from mindsieve.formats.tokenizer_files import END_TOKENS, PAD_TOKENS
from mindsieve.layers.export.mindformers import settings_files
from mindsieve.workspace.output_columns import CONTENT, carried_fields
from mindsieve.workspace.versions import TRAIN, VALIDATION, counts_of, files_ending

CARD = "README.md"  # where Hugging Face looks for it
_MOST_NAMES = 30
_PACKING = {
    "stream": "Documents follow each other, and one that does not fit goes on in the next row.",
    "paragraphs": "Long documents are split at paragraphs, and short ones are fitted together.",
    "documents": "A row is one document, without padding. Longer ones are split at paragraphs.",
}
# Each JSONL field's type as `datasets` names it, or "" if it is always null. None if there are too many fields.
Types = dict[str, str] | None
_MOST_FIELDS = 1000
_STANDARD_TYPES = {field.name: "float32" if field.type == pa.float32() else "string" for field in CONTENT}


def describe_version(jsonl_types: Types, manifest: dict[str, Any]) -> dict[str, str]:
    """The dataset card and the MindFormers settings, by file name. They are made last, as they name the version."""
    settings = settings_files(manifest, f"{manifest['version']:05d}")
    parts = [
        _front_matter(manifest, jsonl_types),
        _summary(manifest),
        _reading(manifest, list(settings)),
        _origin(manifest),
    ]
    return {CARD: "\n\n".join(block for part in parts for block in part) + "\n", **settings}


def _front_matter(manifest: dict[str, Any], jsonl_types: Types) -> list[str]:
    """Tells `datasets` which files are which split, and the type of each JSONL field, which it would have to guess."""
    lines = ["---", f"pretty_name: mindsieve version {manifest['version']:05d}", "task_categories: [text-generation]"]
    if manifest["recipe"]["language"]["enabled"]:
        lines.append(f"language: {_quoted(manifest['recipe']['language']['keep'])}")
    if name := _text_format(manifest):
        lines += ["configs:", "- config_name: default", "  data_files:"]
        for split, folder in ((TRAIN, name), (VALIDATION, f"{VALIDATION}/{name}")):
            lines += [f"  - {{split: {split}, path: {folder}/*.{name}}}"] * bool(_text_files(manifest, name, split))
    if name == "jsonl" and jsonl_types:
        lines += ["dataset_info:", "  features:"]
        lines += [f"  - {{name: {_quoted(name)}, dtype: {kind or 'string'}}}" for name, kind in jsonl_types.items()]
    return ["\n".join([*lines, "---"])]


def _summary(manifest: dict[str, Any]) -> list[str]:
    recipe, counts = manifest["recipe"], manifest["counts"]
    splits = [(split, counts_of(manifest, split)) for split in (TRAIN, VALIDATION)]
    sizes = [[split, *(found.get(name) for name in ("written", "tokens", "rows"))] for split, found in splits if found]
    return [
        f"# Version {manifest['version']:05d}",
        f"Pre-training text, cleaned by mindsieve {manifest['mindsieve_version']} with the recipe "
        f"{_code_span(recipe['name'])}, version {_code_span(recipe['version'])}. "
        f"Of {counts['read']:,} records, {counts['kept']:,} were kept. "
        "`manifest.json` has every setting, and each file's checksum.",
        _table(["Split", "Documents", "Tokens", "MindRecord rows"], sizes),
    ]


def _reading(manifest: dict[str, Any], settings: list[str]) -> list[str]:
    export, tokenizer, blocks = manifest["recipe"]["export"], manifest["models"].get("tokenizer"), []
    if tokenizer:
        origin = "was trained on this corpus, so its ids fit only a model trained with it"
        markers = [
            [use, _token_span(tokenizer[f"{key}_token"]), str(tokenizer[f"{key}_id"])]
            for use, key in (("Start", "bos"), ("End", "eod"), ("Pad", "pad"))
            if tokenizer[f"{key}_token"]
        ]
        blocks += [
            f"`{tokenizer['file']}` {origin if tokenizer['trained_here'] else 'was named by the recipe'}. "
            f"A model needs at least {tokenizer['size']:,} embeddings.",
            _table(["Token", "Spelling", "Id"], markers),
        ]
    if manifest["mindrecord"]:
        blocks.append(
            f"MindRecord has the `{export['layout']}` layout, for a `seq_length` of {export['seq_length']} and "
            f"`export.ranks` of {export['ranks']}. {_PACKING[export['packing']]}"
        )
    if settings:
        blocks.append(f"MindFormers reads it with the settings in {' or '.join(f'`{name}`' for name in settings)}.")
    if _text_format(manifest):
        blocks.append(f'Hugging Face loads the text with `datasets.load_dataset("{manifest["version"]:05d}")`.')
    return ["## Reading it", *blocks] if blocks else []


def _origin(manifest: dict[str, Any]) -> list[str]:
    recipe, dropped = manifest["recipe"], manifest["counts"]["dropped"]
    files = [(each["number"], file["name"]) for each in manifest["crawl_drops"] for file in each["files"]]
    reasons = [[_code_span(reason), dropped[reason]] for reason in sorted(dropped)]
    layers = [name for name, section in recipe.items() if isinstance(section, dict) and section.get("enabled")]
    masked = ", ".join(map(_code_span, recipe["clean"]["mask"])) if recipe["clean"]["enabled"] else ""
    return [
        "## Input",
        f"Crawl drops: {len(manifest['crawl_drops']):,}. Files: {len(files):,}"
        + f", of which these are the first {_MOST_NAMES}" * (len(files) > _MOST_NAMES)
        + ".",
        _table(["Crawl drop", "File"], [[number, _code_span(name)] for number, name in files[:_MOST_NAMES]]),
        "## Cleaning",
        f"Switched on: {', '.join(layers)}.",
        _table(["Reason", "Documents dropped"], reasons) if reasons else "No document was dropped.",
        "## Limits",
        f"Personal data was masked in the text by pattern ({masked}). Names and postal addresses were not."
        if masked
        else "Personal data was not masked in the text.",
        "The text keeps the licences of its sources, which mindsieve does not check.",
    ]


def _text_format(manifest: dict[str, Any]) -> str | None:
    """The format that `datasets` is told to load. It takes only one, and JSONL comes first as it needs the card."""
    return next((name for name in ("jsonl", "parquet") if _text_files(manifest, name, TRAIN)), None)


def _text_files(manifest: dict[str, Any], format_name: str, split: str) -> list[str]:
    return [name for name in files_ending(manifest, f".{format_name}", split) if f"{format_name}/" in name]


def _table(heads: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    cells = [[f"{cell:,}" if isinstance(cell, int) else cell or "" for cell in row] for row in rows]
    return "\n".join(f"| {' | '.join(row)} |" for row in [heads, ["---"] * len(heads), *cells])


def _code_span(name: object) -> str:
    """A name as a Markdown code span. Whatever could end the span or be taken for markup is escaped."""
    return f"`{re.sub(r'[][|]', _escaped, _quoted(str(name))[1:-1])}`"


def _token_span(token: str) -> str:
    usual = token in (*END_TOKENS, *PAD_TOKENS, UNUSED_BYTE, ADDED_PAD, "<s>", "<|begin_of_text|>")
    return "`" + token.replace("|", "\\|") + "`" if usual else _code_span(token)


def _quoted(value: object) -> str:
    """The value as JSON that is valid YAML too, with every character of markup escaped."""
    return re.sub(r"[^\w -~]|[<>`]", _escaped, json.dumps(value, ensure_ascii=False))


def _escaped(found: re.Match[str]) -> str:
    code = ord(found[0])
    return f"\\u{code:04x}" if code < 1 << 16 else f"\\U{code:08x}"


def field_types(table: pa.Table) -> Types:
    """The types of the fields that these documents have in JSONL."""
    own = _STANDARD_TYPES | {"domain": "string"} if table["domain"].null_count < len(table) else _STANDARD_TYPES
    return merge_types([own, merge_types({k: _type_of(v) for k, v in each.items()} for each in carried_fields(table))])


def merge_types(several: Iterable[Types]) -> Types:
    """A field with several types becomes `float64` if they are all numbers, and `json` otherwise."""
    merged: dict[str, str] = {}
    for types in several:
        if types is None:
            return None
        for name, kind in types.items():
            if (known := merged.get(name)) != kind:
                numbers = {known, kind} == {"int64", "float64"}
                merged[name] = ("float64" if numbers else "json") if known and kind else known or kind
        if len(merged) > _MOST_FIELDS:
            return None
    return merged


def _type_of(value: Any) -> str:
    if type(value) is int:
        return "int64" if abs(value) < 1 << 63 else "float64"
    return {type(None): "", str: "string", bool: "bool", float: "float64"}.get(type(value), "json")
