"""The `export` layer: plans the jobs that tokenise, shuffle and write the kept documents.

Each crawl drop is written to part files of its own, so a new one adds parts and leaves the others unchanged. Only when
the files become too many are neighbouring crawl drops written again together; see `file_layout`.
"""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from typing import Any, Self

from mindsieve.config.export import ExportSettings
from mindsieve.config.recipe import Recipe
from mindsieve.engine.runner import Runner
from mindsieve.engine.splits import Mixed, Tokenized
from mindsieve.io.hashing import key_of, sha256_of
from mindsieve.layer import Layer
from mindsieve.layers.export.dataset_card import Types, merge_types
from mindsieve.layers.export.file_layout import Group, one_group, plan_groups, rows_to_add
from mindsieve.layers.export.parts import PartResult, TokenPart, plan_rows, write_text_part, write_token_part
from mindsieve.layers.export.token_stream import StreamResult, map_stream
from mindsieve.layers.export.tokenizing import Tokenize, build_tokenize, check_tokenizer
from mindsieve.privacy.outputs import Kinds
from mindsieve.workspace.jobs import Job, Result
from mindsieve.workspace.shard import Curated, Shard, all_shards
from mindsieve.workspace.versions import VALIDATION, PublishedFile

TOKEN_FORMATS, TEXT_FORMATS = {"mindrecord", "megatron"}, {"jsonl", "parquet"}
_FILES_VERSION = 4  # raise it when the same documents would give other bytes, or the checkpoints change their shape


@dataclass
class Exported:
    """What a version is published from. `counts`, `tokenizer` and `mix` are entries of its manifest."""

    crawl_drops: list[Curated]
    files: dict[str, PublishedFile] = field(default_factory=dict)
    counts: dict[str, Any] = field(default_factory=dict)
    tokenizer: dict[str, Any] | None = None
    mix: dict[str, Any] | None = None
    jsonl_types: Types = field(default_factory=dict)


@dataclass
class _WrittenSplit:
    files: dict[str, PublishedFile] = field(default_factory=dict)
    counts: dict[str, Any] = field(default_factory=dict)
    jsonl_types: Types = field(default_factory=dict)


class Export(Layer[ExportSettings]):
    """Has two steps, `tokenize` and `write`, because `mix` samples by token counts in between."""

    name = "export"

    def __init__(self, settings: ExportSettings, mask: Kinds = (), is_mixed: bool = False) -> None:
        super().__init__(settings)
        self.mask, self.is_mixed = mask, is_mixed
        self.tokenizer_file = check_tokenizer(settings) if settings.enabled else None

    @classmethod
    def from_recipe(cls, recipe: Recipe) -> Self:
        return cls(recipe.export, recipe.clean.mask, recipe.mix.enabled)

    def tokenize(self, runner: Runner, crawl_drops: list[Curated]) -> Tokenized[Tokenize]:
        """Stores each kept document's token ids, unless neither a format nor `mix` needs them."""
        needs_tokens = TOKEN_FORMATS.intersection(self.settings.formats) or self.is_mixed
        if not (self.settings.enabled and needs_tokens and _count_documents(crawl_drops)):
            return Tokenized(crawl_drops, None)
        layer = build_tokenize(runner, self.settings, self.tokenizer_file, all_shards(crawl_drops))
        return Tokenized([_tokenize_crawl_drop(runner, layer, crawl_drop) for crawl_drop in crawl_drops], layer)

    def write(self, runner: Runner, tokenized: Tokenized[Tokenize], mixed: Mixed, together: bool) -> Exported:
        """Writes both splits in every wanted format. With `together`, all crawl drops are shuffled as one."""
        exported = Exported(mixed.crawl_drops, mix=mixed.summary)
        if not self.settings.enabled:
            return exported
        train, validation = mixed.train, mixed.validation
        if tokenizer := tokenized.tokenizer:
            path = tokenizer.path
            stored = str(path.relative_to(runner.workspace.store))
            exported.files[tokenizer.vocabulary.file] = PublishedFile(stored, path.stat().st_size, sha256_of(path))
            exported.tokenizer = {"trained_here": self.settings.tokenizer is None, **asdict(tokenizer.vocabulary)}
            train, validation = ([_shuffle(runner, each) for each in split] for split in (train, validation))
        written = self._write_split(runner, tokenizer, train, together)
        exported.files |= written.files
        exported.counts, exported.jsonl_types = written.counts, written.jsonl_types
        if self.is_mixed:
            written = self._write_split(runner, tokenizer, validation, together)
            exported.files |= {f"{VALIDATION}/{name}": file for name, file in written.files.items()}
            exported.counts["written"] = _count_documents(train)
            exported.counts[VALIDATION] = {"written": _count_documents(validation), **written.counts}
            exported.jsonl_types = merge_types([exported.jsonl_types, written.jsonl_types])
        runner.mark("done", ["export"], all_shards(tokenized.crawl_drops))
        return exported

    def _write_split(
        self, runner: Runner, tokenizer: Tokenize | None, crawl_drops: list[Curated], together: bool
    ) -> _WrittenSplit:
        settings, written = self.settings, _WrittenSplit()
        filled = [crawl_drop for crawl_drop in crawl_drops if crawl_drop.tokens]
        if tokenizer:
            written.counts = {"tokens": sum(crawl_drop.tokens for crawl_drop in filled), "rows": 0}
        if tokenizer and TOKEN_FORMATS.intersection(settings.formats):
            for group in (one_group if together else plan_groups)([each.tokens for each in filled], settings):
                files, rows = _write_tokens(runner, tokenizer, group, [filled[at] for at in group.members], self.mask)
                written.files |= files
                written.counts["rows"] += rows if "mindrecord" in settings.formats else 0
        if formats := sorted(TEXT_FORMATS.intersection(settings.formats)):
            first_part = 0
            for crawl_drop in crawl_drops:
                files, types = _write_text(runner, formats, crawl_drop, first_part, self.mask)
                written.files |= files
                written.jsonl_types = merge_types([written.jsonl_types, types])
                first_part += sum(shard.live_count > 0 for shard in crawl_drop.shards)
        return written


def _tokenize_crawl_drop(runner: Runner, layer: Tokenize, crawl_drop: Curated) -> Curated:
    key = key_of(crawl_drop.key, layer.version, layer.models, layer.settings.deciding_settings())
    if stored := runner.checkpoints.recall(key):
        return Curated.from_json(stored)
    shards = runner.apply([layer], crawl_drop.shards, "tokenise")
    tokens = runner.run([_shuffle_job(crawl_drop.name, shards)])[0].tokens
    # The live rows are in its key because `resume --retry-dropped` changes them and nothing else.
    tokenized = Curated(crawl_drop.name, key_of(key, [shard.live_key for shard in shards]), shards, tokens=tokens)
    runner.checkpoints.keep(key, tokenized)
    return tokenized


def _shuffle(runner: Runner, crawl_drop: Curated) -> Curated:
    """Shuffles a crawl drop again if `mix` has changed its documents, which leaves it without a token count."""
    if crawl_drop.tokens or not _count_documents([crawl_drop]):
        return crawl_drop
    if (tokens := runner.checkpoints.recall(crawl_drop.key)) is None:
        tokens = runner.run([_shuffle_job(crawl_drop.name, crawl_drop.shards)])[0].tokens
        runner.checkpoints.keep(crawl_drop.key, tokens)
    return replace(crawl_drop, tokens=tokens)


def _shuffle_job(name: str, shards: Sequence[Shard]) -> Job[StreamResult]:
    key = key_of([(shard.sorted_keys["export"], shard.live_key) for shard in shards])
    return Job("export", "shuffle", name, key, partial(map_stream, shards))


def _write_tokens(
    runner: Runner, layer: Tokenize, group: Group, members: list[Curated], mask: Kinds
) -> tuple[dict[str, PublishedFile], int]:
    """Writes a group's MindRecord and Megatron parts. Returns the files and the number of rows."""
    key = key_of(_FILES_VERSION, [member.key for member in members], group.first_part, asdict(group.layout), mask)
    if (stored := runner.checkpoints.recall(key)) is None:
        shards, rows = all_shards(members), group.layout.rows
        label = members[0].name if len(members) == 1 else f"{members[0].name}..{members[-1].name}"
        shuffle = _shuffle_job(label, shards)
        stream = (
            runner.run([shuffle])[0].folder if len(members) > 1 else shuffle.folder
        )  # a single one is shuffled already
        tokenizer = str(layer.path.relative_to(runner.workspace.store))
        shared = (shards, stream, group.layout, layer.settings, layer.vocabulary, mask, tokenizer)
        parts = [TokenPart(f"part-{group.first_part + file:05d}", file, *shared) for file in range(group.layout.files)]

        def jobs(step: str, work: Callable[..., Result]) -> list[Job[Result]]:
            common = key_of(step, stream, asdict(group.layout), mask, [shard.name for shard in shards])
            keys = [key_of(common, part.file, part.name, part.more_rows) for part in parts]
            return [
                Job("export", step, f"{label}/{part.name}", key, partial(work, part))
                for part, key in zip(parts, keys, strict=True)
            ]

        if layer.settings.packing != "stream" and "mindrecord" in layer.settings.formats:
            plans = runner.run(jobs("fit", plan_rows))
            planned = [plan.rows for plan in plans]
            more = rows_to_add(planned, [plan.tokens for plan in plans], layer.settings.ranks)
            parts = [replace(p, plan=plan.folder, more_rows=n) for p, plan, n in zip(parts, plans, more, strict=True)]
            rows = sum(planned) + sum(more)
        stored = {"files": _written(runner.run(jobs("write", write_token_part))), "rows": rows}
        runner.checkpoints.keep(key, stored)
    return {name: PublishedFile(*file) for name, file in stored["files"].items()}, stored["rows"]


def _write_text(
    runner: Runner, formats: list[str], crawl_drop: Curated, first_part: int, mask: Kinds
) -> tuple[dict[str, PublishedFile], Types]:
    """Writes a JSONL or Parquet part for each shard. Returns the files and the types of the JSONL fields."""
    key = key_of(_FILES_VERSION, crawl_drop.key, formats, first_part, mask)
    if (stored := runner.checkpoints.recall(key)) is None:
        jobs: list[Job[PartResult]] = []
        for shard in (shard for shard in crawl_drop.shards if shard.live_count):
            name = f"part-{first_part + len(jobs):05d}"
            columns = [each.key for each in shard.measurements.values()]
            part_key = key_of(_FILES_VERSION, name, formats, mask, shard.name, shard.text_key, shard.live_key, columns)
            work = partial(write_text_part, name, shard, formats, mask)
            jobs.append(Job("export", "write text", f"{crawl_drop.name}/{name}", part_key, work))
        results = runner.run(jobs)
        stored = {"files": _written(results), "types": merge_types(each.types for each in results)}
        runner.checkpoints.keep(key, stored)
    return {name: PublishedFile(*file) for name, file in stored["files"].items()}, stored["types"]


def _count_documents(crawl_drops: Sequence[Curated]) -> int:
    return sum(shard.live_count for shard in all_shards(crawl_drops))


def _written(results: Sequence[PartResult]) -> dict[str, tuple[str, int, str]]:
    """The fields of a `PublishedFile` for each file, in the form that a checkpoint stores."""
    return {
        name: (f"{result.folder}/{name}", result.files[f"{result.folder}/{name}"], checksum)
        for result in results
        for name, checksum in result.sha256.items()
    }
