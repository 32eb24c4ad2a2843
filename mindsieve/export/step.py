"""Exports every crawl drop as part files of its own, so that a new one adds parts and changes none."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from functools import partial
from typing import Any

from mindsieve.clean.outputs import Kinds
from mindsieve.config.export import ExportSettings
from mindsieve.export import training
from mindsieve.export.layer import Export
from mindsieve.export.layout import Layout
from mindsieve.export.parts import TokenPart, make_read_only, sha256_of, write_text_part, write_token_part
from mindsieve.export.stream import map_stream
from mindsieve.export.tokenizer import settle
from mindsieve.pins import Trainee, pin_models
from mindsieve.runner import Runner
from mindsieve.workspace.jobs import Job
from mindsieve.workspace.keys import key_of
from mindsieve.workspace.shard import Shard, all_shards, regroup
from mindsieve.workspace.versions import PublishedFile

TOKEN_FORMATS, TEXT_FORMATS = {"mindrecord", "megatron"}, {"jsonl", "parquet"}


@dataclass
class Exported:
    crawl_drops: list[list[Shard]]
    files: dict[str, PublishedFile] = field(default_factory=dict)
    counts: dict[str, int] = field(default_factory=dict)
    tokenizer: dict[str, Any] | None = None


def export(
    runner: Runner, settings: ExportSettings, tokenizer: str | None, crawl_drops: list[list[Shard]], mask: Kinds
) -> Exported:
    """`tokenizer` is the JSON of the recipe's own, if it names one. `mask` is for the strings beside the text."""
    exported, jobs = Exported(crawl_drops), []
    shards = all_shards(crawl_drops)
    if TOKEN_FORMATS.intersection(settings.formats) and any(shard.live_count for shard in shards):
        layer = _tokenizing_layer(runner, settings, tokenizer or _train_tokenizer(runner, settings, shards), exported)
        exported.crawl_drops = regroup(runner.sieve([layer], shards, "tokenise"), like=crawl_drops)
        jobs += _token_jobs(runner, layer, exported, mask)
    if formats := sorted(TEXT_FORMATS.intersection(settings.formats)):
        jobs += _text_jobs(formats, all_shards(exported.crawl_drops), mask)
    for receipt in runner.run(jobs):
        for name, checksum in receipt.facts["sha256"].items():
            stored = f"{receipt.folder}/{name}"
            exported.files[name] = PublishedFile(stored, receipt.files[stored], checksum)
    return exported


def _train_tokenizer(runner: Runner, settings: ExportSettings, shards: Sequence[Shard]) -> str:
    trainee = Trainee(
        layer="export",
        name="tokenizer",
        settings=(training.VERSION, settings.vocab_size, training.special_tokens(settings)),
        language=None,
        least_bytes=0,
        sample_bytes=int(settings.sample_mb * 1e6),
        train=partial(training.train, settings),
    )
    (pin,) = pin_models(runner, [trainee], shards)
    assert pin is not None
    provisional = " It saw little text, and the first run with enough replaces it." * pin.provisional
    runner.note(
        "The tokenizer was trained on this corpus, so its ids fit only a model trained with it. "
        f"Set export.tokenizer to use an existing model's.{provisional}"
    )
    return (runner.workspace.store / pin.file).read_text("utf-8")


def _tokenizing_layer(runner: Runner, settings: ExportSettings, tokenizer: str, exported: Exported) -> Export:
    json, vocabulary = settle(tokenizer, settings)
    if vocabulary.pad_added:
        runner.note(
            f"The tokenizer has no pad token, so one was added: the model needs {vocabulary.size:,} embeddings."
        )
    stored = f"export/tokenizers/{vocabulary.digest}.json"
    path = runner.workspace.store / stored
    if not path.exists() or path.read_bytes() != json.encode():
        with runner.workspace.writing(path) as temporary:
            temporary.write_bytes(json.encode())
            make_read_only(temporary)
    exported.files["tokenizer.json"] = PublishedFile(stored, path.stat().st_size, sha256_of(path))
    exported.tokenizer = {"trained_here": settings.tokenizer is None, **asdict(vocabulary)}
    return Export(settings, path, vocabulary)


def _token_jobs(runner: Runner, layer: Export, exported: Exported, mask: Kinds) -> list[Job]:
    crawl_drops = [shards for shards in exported.crawl_drops if any(shard.live_count for shard in shards)]
    shuffles = [
        Job("export", "shuffle", "", key_of([s.sorted_keys["export"] for s in shards]), partial(map_stream, shards))
        for shards in crawl_drops
    ]
    jobs: list[Job] = []
    exported.counts = {"tokens": 0, "rows": 0}
    for shards, stream in zip(crawl_drops, runner.run(shuffles), strict=True):
        layout = Layout.plan(stream.facts["tokens"], layer.settings)
        exported.counts["tokens"] += layout.tokens
        exported.counts["rows"] += layout.rows * ("mindrecord" in layer.settings.formats)
        for file in range(layout.files):
            name = f"part-{len(jobs):05d}"
            part = TokenPart(name, file, shards, stream.folder, layout, layer.settings, layer.vocabulary, mask)
            key = key_of(stream.folder, file, name, mask, [shard.name for shard in shards])
            jobs.append(Job("export", "write", name, key, partial(write_token_part, part)))
    return jobs


def _text_jobs(formats: list[str], shards: Sequence[Shard], mask: Kinds) -> list[Job]:
    jobs: list[Job] = []
    for shard in shards:
        if shard.live_count:
            name = f"part-{len(jobs):05d}"
            measured = [m.key for m in shard.measurements.values()]
            key = key_of(name, formats, mask, shard.name, shard.text_key, shard.live_key, measured)
            jobs.append(Job("export", "write text", name, key, partial(write_text_part, name, shard, formats, mask)))
    return jobs
