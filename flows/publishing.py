"""Ends a run: writes the manifest, publishes the version, and records the dataset for readers."""

from dataclasses import replace
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

from mindsieve.engine.runner import Runner
from mindsieve.formats.mindrecord import row_schema
from mindsieve.io.hashing import key_of
from mindsieve.layers.export.copying import copy_version
from mindsieve.layers.export.dataset_card import describe_version
from mindsieve.layers.export.layer import Exported
from mindsieve.layers.mix.split_history import record_version
from mindsieve.layers.ppl.layer import Ppl
from mindsieve.pipeline import Pipeline, layer_order
from mindsieve.privacy.outputs import mask_json
from mindsieve.query.stats import stats, work_done
from mindsieve.report.alarms import held_back
from mindsieve.report.reporting import prepare_report
from mindsieve.takedown.erasing import sweep
from mindsieve.tasks.alarm_events import emit_alarms
from mindsieve.tasks.artifacts import publish_funnel
from mindsieve.tasks.run import Run
from mindsieve.workspace.ledger import InputFile, Ledger
from mindsieve.workspace.pending import commit
from mindsieve.workspace.shard import all_shards
from mindsieve.workspace.state import Dataset
from mindsieve.workspace.takedowns import Takedowns
from mindsieve.workspace.versions import check_parts, is_published, publish

SCHEMA_VERSION = 1  # of the manifest, and of the files that it lists


def publish_dataset(
    runner: Runner, pipeline: Pipeline, ledger: Ledger, takedowns: Takedowns, exported: Exported, may_hold: bool = True
) -> Dataset:
    workspace, shards = runner.workspace, all_shards(exported.crawl_drops)
    numbers, recipe = [crawl_drop.number for crawl_drop in ledger.crawl_drops], pipeline.recipe.model_dump(mode="json")
    tokens = exported.counts.get("tokens")
    # While it is off, `mix` still keeps what was once held out for validation out of the training data.
    ran = {*pipeline.layer_names, *(name for shard in shards for name in shard.measurements)}
    layers = [name for name in layer_order(pipeline.recipe) if name in ran]
    dataset = Dataset(layers, numbers, shards, recipe, runner.checkpoints.used, tokens=tokens)
    dataset = replace(dataset, takedowns=[each.number for each in takedowns.entries])
    models = _models(runner, pipeline) | {"tokenizer": exported.tokenizer}
    if not dataset.counts()["kept"]:
        runner.note("No document was kept, so this version has no data.")
    deciding = {name: section.deciding_settings() for name, section in pipeline.recipe.sections().items()}
    manifest = {
        "schema_version": SCHEMA_VERSION,
        "mindsieve_version": version("mindsieve"),
        "recipe": {name: value for name, value in recipe.items() if name not in deciding} | deciding,
        "models": {name: found for name, found in models.items() if found},
        "counts": dataset.counts() | exported.counts,
        **({"mix": exported.mix} if exported.mix else {}),
        "mindrecord": row_schema(pipeline.recipe.export) if exported.counts.get("rows") else None,
        "crawl_drops": [
            {
                "number": crawl_drop.number,
                "files": [_listed(file) for file in crawl_drop.files()],
            }
            for crawl_drop in ledger.crawl_drops
        ],
    }
    manifest = mask_json(manifest, dataset.mask, numbers=False)
    result = key_of([(shard.text_key, shard.live_key) for shard in shards], manifest["counts"], numbers, dataset.mask)
    result = key_of(result, exported.mix) if exported.mix else result
    if exported.tokenizer and not exported.counts.get("rows"):  # these then show only in the MindFormers settings
        result = key_of(result, pipeline.recipe.export.seq_length, exported.tokenizer["pad_id"])
    check_parts(workspace, exported.files)
    before = Dataset.load(workspace)
    is_old = is_published(workspace, result, exported.files)
    seconds = work_done(workspace, dataset.layers)["seconds"]
    if before and (before.held or is_old):  # the run that did the work has ended already
        seconds = {layer: spent + before.seconds.get(layer, 0) for layer, spent in seconds.items()}
    dataset = replace(dataset, version=before.version if before else 0, seconds=seconds)
    report, dataset = prepare_report(runner, pipeline.recipe, dataset, exported.crawl_drops)
    if may_hold and any(alarm.holds for alarm in dataset.alarms) and not is_old:
        return report.hold(dataset)
    dataset = replace(dataset, alarms=[replace(alarm, holds=False) for alarm in dataset.alarms])
    writers = partial(report.write, dataset), partial(describe_version, exported.jsonl_types)
    commit(workspace, ledger)  # first: a version must never hold a crawl drop that the next run does not know
    number = publish(workspace, result, manifest, exported.files, dataset.version, *writers)
    dataset = replace(dataset, version=number)
    report.refresh(dataset)
    dataset.save(workspace)
    record_version(workspace, dataset)
    if pipeline.recipe.export.copy_to:
        runner.note(f"A copy is at {copy_version(runner, number, pipeline.recipe.export.copy_to)}.")
    return dataset


def finish_run(run: Run, dataset: Dataset) -> dict[str, Any]:
    """Returns what `mindsieve stats --json` prints, unless an alarm has held the dataset back."""
    emit_alarms(run.workspace, dataset)
    if dataset.held:
        raise held_back(run.workspace, dataset)
    run.finish()
    result = stats(run.workspace)
    run.hand_back()
    if run.takedowns.must_sweep:
        sweep(run.workspace, run.takedowns)
    publish_funnel(dataset, result["seconds"])
    return result


def _models(runner: Runner, pipeline: Pipeline) -> dict[str, Any]:
    """For the manifest: the digests of each layer's models. Those of `ppl` come last, the n-gram ones first."""
    ppl = pipeline.find(Ppl)
    models: dict[str, Any] = {layer.name: layer.models for layer in pipeline.layers if layer.name != Ppl.name}
    if ppl is None:
        return models
    ngram = ppl.ngram_models(runner.workspace)
    if unscored := ", ".join(name for name in ppl.languages if name not in {*ngram, *ppl.models}):
        runner.note(f"There is too little text to fit an n-gram model ({unscored}), so ppl drops none of it.")
    return models | {"ppl": ngram, "ppl.model": ppl.models}


def _listed(file: InputFile) -> dict[str, Any]:
    unusual = {"reader": file.reader, "first_record": file.start and file.start + 1}
    return {"name": Path(file.path).name, "xxh3_128": file.digest} | {
        name: each for name, each in unusual.items() if each
    }
