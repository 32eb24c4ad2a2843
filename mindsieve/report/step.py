"""Surveys the crawl drops that no earlier run has, and merges them into the survey of those before."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from functools import partial
from itertools import accumulate
from pathlib import Path

from mindsieve.engine.runner import Runner
from mindsieve.io.hashing import key_of
from mindsieve.report.samples import with_partners
from mindsieve.report.summarising import summarise
from mindsieve.report.summary import SUMMARY, Summary
from mindsieve.report.survey import HEALTH_DOCUMENTS, Survey
from mindsieve.report.surveying import ShardSurvey
from mindsieve.workspace.checksums import checked
from mindsieve.workspace.folder import Workspace
from mindsieve.workspace.jobs import Job, JobResult
from mindsieve.workspace.shard import Curated, Shard, all_shards, crawl_drop_of
from mindsieve.workspace.state import Dataset

NAME = "report"
VERSION = 3  # raise it when a survey or its summary would differ
_SURVEYS_AT_ONCE = 32
_SHARDS_FOR_PAIRS = 2000  # the newest, in which the originals of sampled duplicates are looked for


def survey_dataset(runner: Runner, dataset: Dataset, crawl_drops: Sequence[Curated]) -> Summary:
    own = key_of(NAME, VERSION, dataset.layers, dataset.mask)
    keys = list(accumulate((crawl_drop.key for crawl_drop in crawl_drops), key_of, initial=own))
    done = len(crawl_drops)
    while (stored := runner.checkpoints.recall(keys[done])) is None and done:
        done -= 1
    if stored is None or done < len(crawl_drops):
        shards = all_shards(crawl_drops[done:])
        folders = [stored["folder"]] if stored else []
        if len(shards) > 1:  # one alone is left to the task that merges
            light = replace(dataset, shards=[], crawl_drops=[], checkpoints=[])
            jobs = [_shard_job(own, light, *each) for each in zip(shards, health_shares(shards), strict=True)]
            folders += [result.folder for result in runner.run(jobs)]
        while len(folders) > _SURVEYS_AT_ONCE:
            folders = [result.folder for result in runner.run(_merging_jobs(own, folders))]
        recent = replace(dataset, shards=dataset.shards[-_SHARDS_FOR_PAIRS:])
        work = partial(_summarise, recent, dataset.counts()["kept"], folders, shards if len(shards) == 1 else [])
        (result,) = runner.run([Job(NAME, "summarise", crawl_drop_of(shards[-1:]), key_of(keys[-1], folders), work)])
        runner.checkpoints.keep(keys[-1], stored := {"folder": result.folder})
    return Summary.model_validate_json(checked(runner.workspace.store / stored["folder"] / SUMMARY).read_bytes())


def health_shares(shards: Sequence[Shard]) -> list[int]:
    """The documents that each gives to either side, with some to spare. One shard can hold most of the kept ones."""
    rows, kept = sum(shard.rows for shard in shards) or 1, sum(shard.live_count for shard in shards) or 1
    shares = (max(shard.rows / rows, shard.live_count / kept) for shard in shards)
    return [min(int(1.5 * HEALTH_DOCUMENTS * share) + 20, HEALTH_DOCUMENTS) for share in shares]


def _shard_job(key: str, dataset: Dataset, shard: Shard, share: int) -> Job:
    return Job(NAME, "survey", shard.name, key_of(key, asdict(shard), share), partial(_survey, dataset, shard, share))


def _survey(dataset: Dataset, shard: Shard, share: int, workspace: Workspace, folder: Path) -> JobResult:
    ShardSurvey(workspace, dataset, shard).survey(share).save(folder)
    return JobResult(shard.live_count, shard.live_count)


def _merging_jobs(key: str, folders: list[str]) -> list[Job]:
    """One level of a tree, so that no task's work grows with the number of shards."""
    groups = [folders[at : at + _SURVEYS_AT_ONCE] for at in range(0, len(folders), _SURVEYS_AT_ONCE)]
    return [
        Job(NAME, "merge", f"group-{number}-of-{len(groups)}", key_of(key, "merge", group), partial(_merge, group))
        for number, group in enumerate(groups, 1)
    ]


def _merge(folders: list[str], workspace: Workspace, folder: Path) -> JobResult:
    Survey.merge([Survey.load(workspace.store / name) for name in folders]).save(folder)
    return JobResult(0, 0)


def _summarise(
    dataset: Dataset, kept: int, folders: list[str], shards: list[Shard], workspace: Workspace, folder: Path
) -> JobResult:
    surveys = [Survey.empty(), *(ShardSurvey(workspace, dataset, shard).survey(HEALTH_DOCUMENTS) for shard in shards)]
    surveys += [Survey.load(workspace.store / name) for name in folders]
    survey = with_partners(Survey.merge(surveys), workspace, dataset)
    survey.save(folder)
    (folder / SUMMARY).write_bytes(summarise(survey, dataset).model_dump_json().encode())
    return JobResult(kept, kept)
