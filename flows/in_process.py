"""What flows share that train a model in their own process."""

import sys
from typing import Annotated, Any

from prefect import get_run_logger, task
from prefect.cache_policies import NO_CACHE
from prefect.context import FlowRunContext
from pydantic import Field

from mindsieve.config.section import Device, ModelSection

OnDevice = Annotated[Device | None, Field(description="Left empty, `ascend` on the pool of that name, and else `cpu`.")]


def own_device(device: Device | None) -> Device:
    pool = FlowRunContext.get().flow_run.work_pool_name  # type: ignore[union-attr]
    return ModelSection.model_construct(pool=pool, device=device).target


def say(message: str) -> None:
    """To the UI, and to the terminal, which shows no logs."""
    get_run_logger().info(message)
    print(message, file=sys.stderr)


def step(work: Any, *arguments: Any, name: str | None = None) -> Any:
    """A task. It takes no parameters, since Prefect would search through every document in them."""
    as_task = task(name=name or work.__name__.replace("_", "-"), cache_policy=NO_CACHE, persist_result=False)
    return as_task(lambda: work(*arguments))()
