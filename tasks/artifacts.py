"""Retention artifacts. They are tables, never Markdown, so that no name in them can become a link or an image."""

from prefect.artifacts import create_table_artifact

from mindsieve.workspace.jobs import Job, JobResult
from mindsieve.workspace.state import Dataset


def publish_retention(job: Job[JobResult], result: JobResult) -> None:
    total = {
        "step": job.name,
        "in": result.entered,
        "out": result.left,
        "rate": _rate(result.entered, result.left),
        "hits": result.entered - result.left,
        "measured": result.measured,
        "seconds": round(result.seconds, 3),
    }
    rules = [dict.fromkeys(total) | {"step": rule, "hits": hits} for rule, hits in result.hits.items()]
    create_table_artifact(
        [total, *rules], key=f"retention-{job.layer}".replace("_", "-"), description=f"Retention of `{job.name}`"
    )


def publish_funnel(dataset: Dataset, seconds: dict[str, float]) -> None:
    rows = [
        {
            "layer": stage.layer,
            "in": stage.entered,
            "out": stage.left,
            "rate": _rate(stage.entered, stage.left),
            "dropped": ", ".join(f"{reason} {count:,}" for reason, count in stage.dropped.items()),
            "seconds": round(seconds.get(stage.layer, 0), 3),
        }
        for stage in dataset.funnel()
    ]
    create_table_artifact(rows, key="funnel", description=f"The funnel of version {dataset.version}")


def _rate(entered: int, left: int) -> float:
    return round(left / entered, 4) if entered else 1.0
