"""Support for the flows that train a model in their own process, and not as jobs on workers."""

import sys
from typing import Annotated, Any

from prefect import get_run_logger, task
from prefect.cache_policies import NO_CACHE
from prefect.context import FlowRunContext
from pydantic import Field

from mindsieve.config.section import Device, ModelSection

OnDevice = Annotated[Device | None, Field(description="Left empty, `ascend` on the pool of that name, and else `cpu`.")]

ModelFolder = Annotated[str, Field(description="A new folder for the model, as an absolute path that workers see.")]


def own_device(device: Device | None) -> Device:
    """The device that was asked for, or else the default of the work pool that this flow runs on."""
    pool = FlowRunContext.get().flow_run.work_pool_name  # type: ignore[union-attr]
    return ModelSection.model_construct(pool=pool, device=device).target


def say(message: str) -> None:
    """Reports progress to Prefect's UI, and to the terminal, which shows no logs."""
    get_run_logger().info(message)
    print(message, file=sys.stderr)


def step(work: Any, *arguments: Any, name: str | None = None) -> Any:
    """Runs `work` as a Prefect task. The task has no parameters, since Prefect would search every document in them."""
    as_task = task(name=name or work.__name__.replace("_", "-"), cache_policy=NO_CACHE, persist_result=False)
    return as_task(lambda: work(*arguments))()
