"""The parameters that several flows share, with the descriptions that Prefect's UI shows in its forms."""

from collections.abc import Callable
from typing import Annotated

from prefect.runtime import flow_run
from pydantic import Field

from mindsieve.layers.ingest.admission import Changed
from mindsieve.tasks.messages import last_name

Out = Annotated[str, Field(description="The folder that holds the results, as an absolute path that workers see.")]
Inputs = Annotated[
    list[str],
    Field(
        description="Files, folders, globs or URLs such as s3://bucket/crawl. The new files become one crawl drop.",
    ),
]
RecipeName = Annotated[
    str | None,
    Field(description="Replaces the workspace's recipe: a shipped one's name, or the absolute path of a YAML file."),
]
Settings = Annotated[
    list[str],
    Field(description="Changes to the recipe, each KEY=VALUE as in rules.min_chars=200."),
]
Source = Annotated[
    str | None,
    Field(description="The source of all these records. Left empty, a record's own, or else its folder's name."),
]
IfChanged = Annotated[
    Changed | None,
    Field(description="Whether a known file that has changed replaces its stored documents, or adds to them."),
]
Workers = Annotated[int | None, Field(description="Tasks under way at once. Left empty, one for each core.", ge=1)]
Ray = Annotated[
    str | None,
    Field(description="HOST:PORT of a Ray cluster. Left empty, the worker's own machine is used."),
]


def named_after_workspace(flow_name: str) -> Callable[[], str]:
    return lambda: f"{flow_name} {last_name(flow_run.parameters['out'])}"
