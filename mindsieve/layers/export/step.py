"""Exports crawl drops as part files of their own, so that a new one adds parts and changes none."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from typing import Any

from mindsieve.config.recipe import Recipe
from mindsieve.engine.runner import Runner
from mindsieve.io.hashing import key_of
from mindsieve.layers.export.fields import Types, merge_types
from mindsieve.layers.export.grouping import Group, one_group, plan_groups
from mindsieve.layers.export.layer import Export
from mindsieve.layers.export.layout import rows_to_add
from mindsieve.layers.export.parts import TokenPart, plan_rows, write_text_part, write_token_part
from mindsieve.layers.export.stream import map_stream
from mindsieve.layers.export.vocabulary import tokenizing_layer
from mindsieve.layers.mix.memory import Memory
from mindsieve.layers.mix.step import keep_out_validation, mix
from mindsieve.privacy.outputs import Kinds
from mindsieve.workspace.jobs import Job, JobResult
from mindsieve.workspace.shard import Curated, Shard, all_shards
from mindsieve.workspace.versions import VALIDATION, PublishedFile

TOKEN_FORMATS, TEXT_FORMATS = {"mindrecord", "megatron"}, {"jsonl", "parquet"}
_STORED = 4  # raised when the checkpoints, or the bytes that a part gets from the same documents, change


@dataclass
class Exported:
    crawl_drops: list[Curated]
    files: dict[str, PublishedFile] = field(default_factory=dict)
    counts: dict[str, Any] = field(default_factory=dict)
    tokenizer: dict[str, Any] | None = None
    mix: dict[str, Any] | None = None
    jsonl_types: Types = field(default_factory=dict)


def export(
    runner: Runner, recipe: Recipe, tokenizer: bytes | None, crawl_drops: list[Curated], reshuffle: bool
) -> Exported:
    """`tokenizer` is the file of the recipe's own, if it names one. `reshuffle` mixes all crawl drops together."""
    settings, exported, shards = recipe.export, Exported(crawl_drops), all_shards(crawl_drops)
    layer = None
    needs_tokens = TOKEN_FORMATS.intersection(settings.formats) or recipe.mix.enabled
    if settings.enabled and needs_tokens and any(shard.live_count for shard in shards):
        layer, file = tokenizing_layer(runner, settings, tokenizer, shards)
        exported.files[layer.vocabulary.file] = file
        exported.tokenizer = {"trained_here": settings.tokenizer is None, **asdict(layer.vocabulary)}
        exported.crawl_drops = [_tokenize(runner, layer, crawl_drop) for crawl_drop in crawl_drops]
    train, validation, memory = exported.crawl_drops, [], Memory.load(runner.workspace, recipe.mix)
    if recipe.mix.enabled:  # here, because it counts tokens
        mixed = mix(runner, recipe.mix, layer, exported.crawl_drops, reshuffle, memory)
        exported.crawl_drops, exported.mix = mixed.crawl_drops, mixed.account
        if layer:
            train, validation = ([_shuffle(runner, each) for each in some] for some in (mixed.train, mixed.validation))
    elif memory.entries(VALIDATION):
        exported.crawl_drops = train = keep_out_validation(runner, recipe.mix, layer, exported.crawl_drops, memory)
        train = [_shuffle(runner, each) for each in train] if layer else train
    memory.sign(runner, staying=all_shards(exported.crawl_drops) if settings.enabled or recipe.mix.enabled else [])
    if not settings.enabled:
        return exported
    files, exported.counts, exported.jsonl_types = _write(runner, recipe, layer, train, reshuffle)
    exported.files |= files
    if recipe.mix.enabled:
        files, counts, types = _write(runner, recipe, layer, validation, reshuffle)
        exported.jsonl_types = merge_types([exported.jsonl_types, types])
        exported.files |= {f"{VALIDATION}/{name}": file for name, file in files.items()}
        exported.counts |= {"written": _documents(train), VALIDATION: {"written": _documents(validation), **counts}}
    runner.mark("done", ["export"], shards)
    return exported


def _write(
    runner: Runner, recipe: Recipe, layer: Export | None, crawl_drops: list[Curated], reshuffle: bool
) -> tuple[dict[str, PublishedFile], dict[str, Any], Types]:
    """The files, counts and JSONL fields of the training data, or of the validation split."""
    settings, mask, files = recipe.export, recipe.clean.mask, dict[str, PublishedFile]()
    filled = [crawl_drop for crawl_drop in crawl_drops if crawl_drop.tokens]
    counts = {"tokens": sum(crawl_drop.tokens for crawl_drop in filled), "rows": 0} if layer else {}
    if layer and TOKEN_FORMATS.intersection(settings.formats):
        groups = (one_group if reshuffle else plan_groups)([crawl_drop.tokens for crawl_drop in filled], settings)
        for group in groups:
            written, rows = _write_tokens(runner, layer, group, [filled[place] for place in group.members], mask)
            files |= written
            counts["rows"] += rows * ("mindrecord" in settings.formats)
    types: Types = {}
    if formats := sorted(TEXT_FORMATS.intersection(settings.formats)):
        first_part = 0
        for crawl_drop in crawl_drops:
            written, found = _write_text(runner, formats, crawl_drop, first_part, mask)
            files |= written
            types = merge_types([types, found])
            first_part += sum(shard.live_count > 0 for shard in crawl_drop.shards)
    return files, counts, types


def _documents(crawl_drops: Sequence[Curated]) -> int:
    return sum(shard.live_count for shard in all_shards(crawl_drops))


def _shuffle(runner: Runner, mixed: Curated) -> Curated:
    if not _documents([mixed]):
        return mixed
    if (tokens := runner.checkpoints.recall(mixed.key)) is None:
        tokens = runner.run([_shuffle_job(mixed.name, mixed.shards)])[0].facts["tokens"]
        runner.checkpoints.keep(mixed.key, tokens)
    return replace(mixed, tokens=tokens)


def _tokenize(runner: Runner, layer: Export, crawl_drop: Curated) -> Curated:
    key = key_of(crawl_drop.key, layer.version, layer.models, layer.settings.deciding_settings())
    if stored := runner.checkpoints.recall(key):
        return Curated.from_json(stored)
    shards = runner.apply([layer], crawl_drop.shards, "tokenise")
    tokens = runner.run([_shuffle_job(crawl_drop.name, shards)])[0].facts["tokens"]
    # With the live rows, since `resume --retry-dropped` changes them and nothing else in the key.
    tokenized = Curated(crawl_drop.name, key_of(key, [shard.live_key for shard in shards]), shards, tokens=tokens)
    runner.checkpoints.keep(key, tokenized)
    return tokenized


def _shuffle_job(name: str, shards: Sequence[Shard]) -> Job:
    key = key_of([(shard.sorted_keys["export"], shard.live_key) for shard in shards])
    return Job("export", "shuffle", name, key, partial(map_stream, shards))


def _write_tokens(
    runner: Runner, layer: Export, group: Group, members: list[Curated], mask: Kinds
) -> tuple[dict[str, PublishedFile], int]:
    """The group's files, and its rows."""
    key = key_of(_STORED, [member.key for member in members], group.first_part, asdict(group.layout), mask)
    if (stored := runner.checkpoints.recall(key)) is None:
        shards, rows = all_shards(members), group.layout.rows
        label = members[0].name if len(members) == 1 else f"{members[0].name}..{members[-1].name}"
        shuffle = _shuffle_job(label, shards)
        stream = runner.run([shuffle])[0].folder if len(members) > 1 else shuffle.folder  # one alone has been shuffled
        tokenizer = str(layer.tokenizer.relative_to(runner.workspace.store))
        shared = (shards, stream, group.layout, layer.settings, layer.vocabulary, mask, tokenizer)
        parts = [TokenPart(f"part-{group.first_part + file:05d}", file, *shared) for file in range(group.layout.files)]

        def jobs(step: str, work: Callable[..., JobResult]) -> list[Job]:
            common = key_of(step, stream, asdict(group.layout), mask, [shard.name for shard in shards])
            keys = [key_of(common, part.file, part.name, part.more_rows) for part in parts]
            return [
                Job("export", step, f"{label}/{part.name}", key, partial(work, part))
                for part, key in zip(parts, keys, strict=True)
            ]

        if layer.settings.packing != "stream" and "mindrecord" in layer.settings.formats:
            plans = runner.run(jobs("fit", plan_rows))
            planned = [plan.facts["rows"] for plan in plans]
            more = rows_to_add(planned, [plan.facts["tokens"] for plan in plans], layer.settings.ranks)
            parts = [replace(p, plan=plan.folder, more_rows=n) for p, plan, n in zip(parts, plans, more, strict=True)]
            rows = sum(planned) + sum(more)
        stored = {"files": _written(runner.run(jobs("write", write_token_part))), "rows": rows}
        runner.checkpoints.keep(key, stored)
    return {name: PublishedFile(*file) for name, file in stored["files"].items()}, stored["rows"]


def _write_text(
    runner: Runner, formats: list[str], crawl_drop: Curated, first_part: int, mask: Kinds
) -> tuple[dict[str, PublishedFile], Types]:
    """The crawl drop's files, and the fields of its JSONL."""
    key = key_of(_STORED, crawl_drop.key, formats, first_part, mask)
    if (stored := runner.checkpoints.recall(key)) is None:
        jobs: list[Job] = []
        for shard in (shard for shard in crawl_drop.shards if shard.live_count):
            name = f"part-{first_part + len(jobs):05d}"
            part_key = key_of(
                _STORED,
                name,
                formats,
                mask,
                shard.name,
                shard.text_key,
                shard.live_key,
                [m.key for m in shard.measurements.values()],
            )
            work = partial(write_text_part, name, shard, formats, mask)
            jobs.append(Job("export", "write text", f"{crawl_drop.name}/{name}", part_key, work))
        results = runner.run(jobs)
        stored = {"files": _written(results), "types": merge_types(each.facts.get("types", {}) for each in results)}
        runner.checkpoints.keep(key, stored)
    return {name: PublishedFile(*file) for name, file in stored["files"].items()}, stored["types"]


def _written(results: Sequence[JobResult]) -> dict[str, tuple[str, int, str]]:
    return {
        name: (f"{result.folder}/{name}", result.files[f"{result.folder}/{name}"], checksum)
        for result in results
        for name, checksum in result.facts["sha256"].items()
    }
