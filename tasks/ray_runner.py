"""prefect-ray's task runner, limited to the nodes that passed the preflight check. Importing it needs the `ray` extra.

It overrides a private method of prefect-ray, whose version pyproject.toml therefore bounds.
"""

from typing import Any

from prefect import Flow
from prefect.context import FlowRunContext
from prefect.events.worker import EventsWorker
from prefect.logging.handlers import APILogWorker
from prefect_ray import RayTaskRunner
from prefect_ray.context import remote_options


class CheckedNodesRunner(RayTaskRunner[Any]):
    node_ids: list[str]

    def submit(self, *arguments: Any, **options: Any) -> Any:
        # Each task is sent its flow, pickled with all that the function refers to, and needs only its name.
        # It is sent the flow's parameters too. On the command line those are the open run, which holds locks.
        context = FlowRunContext.get()
        assert context and context.flow
        light = context.model_copy(update={"flow": Flow(_stand_in, name=context.flow.name), "parameters": {}})
        with light, remote_options(label_selector={"ray.io/node-id": f"in({','.join(self.node_ids)})"}):
            return super().submit(*arguments, **options)

    @staticmethod
    def _run_prefect_task(*arguments: Any, **options: Any) -> Any:
        """Prefect sends a task's records in the background, and Ray ends idle workers without waiting for that."""
        try:
            return RayTaskRunner._run_prefect_task(*arguments, **options)
        finally:
            EventsWorker.drain_all(timeout=30)
            APILogWorker.drain_all(timeout=30)


def _stand_in() -> None:
    """An empty function that is sent to the nodes in place of the flow's own."""
