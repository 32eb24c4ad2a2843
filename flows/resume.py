"""Goes on where the workspace's last run stopped."""

from typing import Annotated, Any

from prefect import flow
from pydantic import Field

from mindsieve.engine.runner import Runner
from mindsieve.flows.crawl_drop import take_deliveries
from mindsieve.flows.curate import curate_and_publish
from mindsieve.flows.parameters import Out, Ray, Workers, named_after_workspace
from mindsieve.report.alarms import accept
from mindsieve.tasks.call import Call
from mindsieve.tasks.run import Run
from mindsieve.tasks.session import running

RetryDropped = Annotated[bool, Field(description="Try again the documents that failed, crashed a worker or timed out.")]
AcceptAlarms = Annotated[bool, Field(description="Publish in spite of the alarms that held back the last run.")]


@flow(name="resume", flow_run_name=named_after_workspace("resume"), persist_result=False)
def resume(
    out: Out,
    retry_dropped: RetryDropped = False,
    workers: Workers = None,
    ray: Ray = None,
    accept_alarms: AcceptAlarms = False,
) -> dict[str, Any]:
    """Redoes only the missing and failed shards of the workspace's last run, with its recipe, and publishes."""
    call = Call(out, workers=workers, ray=ray, resume=True, retry_dropped=retry_dropped, accept_alarms=accept_alarms)
    with running(call) as (run, runner):
        return resume_and_publish(run, runner)


def resume_and_publish(run: Run, runner: Runner) -> dict[str, Any]:
    if run.call.accept_alarms:
        accept(run.workspace)
    result = curate_and_publish(run, runner) if run.start.goes_on else None
    if result := take_deliveries(run, runner) or result:
        return result
    run.begin()
    return curate_and_publish(run, runner)
