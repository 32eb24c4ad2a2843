"""Runs the jobs that collect each shard's statistics, merge them, and summarise the whole.

The merged statistics are kept after each run, so that the next one reads only the new crawl drops.
"""

from collections.abc import Sequence
from dataclasses import asdict, replace
from functools import partial
from itertools import accumulate
from pathlib import Path

from mindsieve.engine.runner import Runner
from mindsieve.io.hashing import key_of
from mindsieve.report.samples import with_originals
from mindsieve.report.shard_statistics import ShardCollector
from mindsieve.report.statistics import HEALTH_DOCUMENTS, Statistics
from mindsieve.report.summarising import summarise
from mindsieve.report.summary import SUMMARY, Summary
from mindsieve.workspace.checksums import checked
from mindsieve.workspace.folder import Workspace
from mindsieve.workspace.jobs import Job, JobResult
from mindsieve.workspace.shard import Curated, Shard, all_shards, crawl_drop_of
from mindsieve.workspace.state import Dataset

NAME = "report"
VERSION = 3  # raise it when the statistics or the summary would differ
_MERGED_AT_ONCE = 32
_SHARDS_FOR_PAIRS = 2000  # the newest, in which the originals of sampled duplicates are looked for


def summarise_dataset(runner: Runner, dataset: Dataset, crawl_drops: Sequence[Curated]) -> Summary:
    own = key_of(NAME, VERSION, dataset.layers, dataset.mask)
    keys = list(accumulate((crawl_drop.key for crawl_drop in crawl_drops), key_of, initial=own))
    done = len(crawl_drops)
    while (stored := runner.checkpoints.recall(keys[done])) is None and done:
        done -= 1
    if stored is None or done < len(crawl_drops):
        shards = all_shards(crawl_drops[done:])
        folders = [stored["folder"]] if stored else []
        if len(shards) > 1:  # a single shard is read by the task that summarises
            light = replace(dataset, shards=[], crawl_drops=[], checkpoints=[])
            jobs = [_shard_job(own, light, *each) for each in zip(shards, health_shares(shards), strict=True)]
            folders += [result.folder for result in runner.run(jobs)]
        while len(folders) > _MERGED_AT_ONCE:
            folders = [result.folder for result in runner.run(_merging_jobs(own, folders))]
        recent = replace(dataset, shards=dataset.shards[-_SHARDS_FOR_PAIRS:])
        work = partial(_summarise, recent, dataset.counts()["kept"], folders, shards if len(shards) == 1 else [])
        (result,) = runner.run([Job(NAME, "summarise", crawl_drop_of(shards[-1:]), key_of(keys[-1], folders), work)])
        runner.checkpoints.keep(keys[-1], stored := {"folder": result.folder})
    return Summary.model_validate_json(checked(runner.workspace.store / stored["folder"] / SUMMARY).read_bytes())


def health_shares(shards: Sequence[Shard]) -> list[int]:
    """How many documents each shard gives to the health samples, with some to spare.

    The share goes by its rows or by its kept documents, whichever is larger: one shard can hold most of the kept ones.
    """
    rows, kept = sum(shard.rows for shard in shards) or 1, sum(shard.live_count for shard in shards) or 1
    shares = (max(shard.rows / rows, shard.live_count / kept) for shard in shards)
    return [min(int(1.5 * HEALTH_DOCUMENTS * share) + 20, HEALTH_DOCUMENTS) for share in shares]


def _shard_job(key: str, dataset: Dataset, shard: Shard, share: int) -> Job:
    return Job(
        NAME, "statistics", shard.name, key_of(key, asdict(shard), share), partial(_collect, dataset, shard, share)
    )


def _collect(dataset: Dataset, shard: Shard, share: int, workspace: Workspace, folder: Path) -> JobResult:
    ShardCollector(workspace, dataset, shard).collect(share).save(folder)
    return JobResult(shard.live_count, shard.live_count)


def _merging_jobs(key: str, folders: list[str]) -> list[Job]:
    """One level of a tree, so that no task's work grows with the number of shards."""
    groups = [folders[at : at + _MERGED_AT_ONCE] for at in range(0, len(folders), _MERGED_AT_ONCE)]
    return [
        Job(NAME, "merge", f"group-{number}-of-{len(groups)}", key_of(key, "merge", group), partial(_merge, group))
        for number, group in enumerate(groups, 1)
    ]


def _merge(folders: list[str], workspace: Workspace, folder: Path) -> JobResult:
    Statistics.merge([Statistics.load(workspace.store / name) for name in folders]).save(folder)
    return JobResult(0, 0)


def _summarise(
    dataset: Dataset, kept: int, folders: list[str], shards: list[Shard], workspace: Workspace, folder: Path
) -> JobResult:
    parts = [
        Statistics.empty(),
        *(ShardCollector(workspace, dataset, shard).collect(HEALTH_DOCUMENTS) for shard in shards),
    ]
    parts += [Statistics.load(workspace.store / name) for name in folders]
    statistics = with_originals(Statistics.merge(parts), workspace, dataset)
    statistics.save(folder)
    (folder / SUMMARY).write_bytes(summarise(statistics, dataset).model_dump_json().encode())
    return JobResult(kept, kept)
