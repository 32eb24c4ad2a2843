"""Ends a run: writes the manifest, publishes the version, and records the dataset for readers."""

from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

from mindsieve.clean.outputs import mask_json
from mindsieve.export.packing import NO_LANGUAGE, NO_SCORE, SCORE_COLUMNS, TOKEN_COLUMNS
from mindsieve.export.step import Exported
from mindsieve.pipeline import Pipeline
from mindsieve.ppl.layer import LanguageModel
from mindsieve.workspace.folder import Workspace
from mindsieve.workspace.keys import key_of
from mindsieve.workspace.ledger import Ledger
from mindsieve.workspace.shard import all_shards
from mindsieve.workspace.state import Dataset
from mindsieve.workspace.versions import publish

SCHEMA_VERSION = 1  # of the manifest, and of the files that it lists


def publish_dataset(
    workspace: Workspace, pipeline: Pipeline, ledger: Ledger, ngram_models: dict[str, LanguageModel], exported: Exported
) -> Dataset:
    shards = all_shards(exported.crawl_drops)
    numbers = [crawl_drop.number for crawl_drop in ledger.crawl_drops]
    mask = pipeline.recipe.clean.mask
    dataset = Dataset(pipeline.layer_names, numbers, shards, tokens=exported.counts.get("tokens"), mask=mask)
    models: dict[str, Any] = {layer.name: layer.models() for layer in [*pipeline.filters, *pipeline.dedup]}
    models |= {"ppl": {language: model.digest for language, model in ngram_models.items()}}
    models |= {"tokenizer": exported.tokenizer}
    manifest = {
        "schema_version": SCHEMA_VERSION,
        "mindsieve_version": version("mindsieve"),
        "recipe": pipeline.recipe.model_dump(mode="json"),
        "models": {name: found for name, found in models.items() if found},
        "counts": dataset.counts() | exported.counts,
        "mindrecord": _row_schema(pipeline.recipe.export.seq_length) if exported.counts.get("rows") else None,
        "crawl_drops": [
            {
                "number": crawl_drop.number,
                "files": [{"name": Path(file.path).name, "xxh3_128": file.digest} for file in crawl_drop.files()],
            }
            for crawl_drop in ledger.crawl_drops
        ],
    }
    manifest = mask_json(manifest, mask, numbers=False)
    result = key_of([(shard.text_key, shard.live_key) for shard in shards], manifest["counts"], numbers, mask)
    before = Dataset.load(workspace)
    number = publish(workspace, result, manifest, exported.files, after=before.version if before else 0)
    dataset = replace(dataset, version=number)
    dataset.save(workspace)
    return dataset


def _row_schema(seq_length: int) -> dict[str, Any]:
    return {
        **{name: {"type": "int32", "shape": [seq_length]} for name in TOKEN_COLUMNS},
        **{name: {"type": "float32", "none": NO_SCORE} for name in SCORE_COLUMNS},
        "lang": {"type": "string", "none": NO_LANGUAGE},
    }
