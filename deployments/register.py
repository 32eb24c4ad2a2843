"""Registers the work pools, the deployments and the crawl drop's trigger on a server. Doing it again updates them."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from prefect import Flow, get_client
from prefect.client.schemas.actions import WorkPoolCreate
from prefect.deployments.runner import RunnerDeployment
from prefect.events import DeploymentEventTrigger
from prefect.exceptions import ObjectAlreadyExists
from prefect.types.entrypoint import EntrypointType
from prefect.workers.process import ProcessWorker

from mindsieve.flows.ablate import ablate
from mindsieve.flows.crawl_drop import crawl_drop
from mindsieve.flows.curate import curate
from mindsieve.flows.export import export
from mindsieve.flows.on_pools import check_in, run_model
from mindsieve.flows.resume import resume
from mindsieve.flows.score_ppl import score_ppl
from mindsieve.flows.sentinel import sentinel
from mindsieve.flows.train_junk import train_junk
from mindsieve.flows.train_ngram import train_ngram
from mindsieve.flows.train_quality import train_quality
from mindsieve.flows.train_tokenizer import train_tokenizer
from mindsieve.tasks.preflight import code_version
from mindsieve.tasks.work_pools import pool_deployment

CPU, ASCEND = "cpu", "ascend"
COMPLETE_EVENT = "mindsieve.crawl-drop.complete"
_ON_CPU_POOL: list[Flow[..., Any]] = [curate, crawl_drop, resume, export]
_TRAINING_FLOWS: list[Flow[..., Any]] = [train_tokenizer, train_ngram, train_junk, train_quality, ablate, sentinel]
ON_EVERY_POOL: list[Flow[..., Any]] = [score_ppl, run_model, check_in, *_TRAINING_FLOWS]

_TRIGGER = DeploymentEventTrigger(
    name="mindsieve: a crawl drop is complete",
    expect={COMPLETE_EVENT},
    for_each={"prefect.resource.id"},
    parameters={"drop": "{{ event.payload.drop }}", "out": "{{ event.payload.out }}"},
)


def register(defaults: Mapping[str, Any]) -> list[str]:
    """Returns the deployments' names. `defaults` fill in the UI's forms, and are the parameters of triggered runs."""
    names = register_pool(CPU, defaults) + register_pool(ASCEND, defaults)
    return names + [_deploy(flow, CPU, defaults) for flow in _ON_CPU_POOL]


def register_pool(pool: str, defaults: Mapping[str, Any]) -> list[str]:
    # Through the client, because `prefect work-pool create` fetches its templates from the internet.
    template = ProcessWorker.get_default_base_job_template()
    with get_client(sync_client=True) as client, suppress(ObjectAlreadyExists):
        client.create_work_pool(WorkPoolCreate(name=pool, type=ProcessWorker.type, base_job_template=template))
    own = defaults if pool == CPU else {name: value for name, value in defaults.items() if name == "out"}
    # The `out` of a training flow is a folder of its own, and not the workspace.
    return [_deploy(flow, pool, {} if flow in _TRAINING_FLOWS else own) for flow in ON_EVERY_POOL]


def _deploy(flow: Flow[..., Any], pool: str, defaults: Mapping[str, Any]) -> str:
    # `export` takes export settings only, and already has the workspace's others.
    taken = set(flow.parameters.properties) - ({"settings"} if flow is export else set())
    name = pool_deployment(flow.name, pool) if flow in ON_EVERY_POOL else f"{flow.name}/{flow.name}"
    deployment = RunnerDeployment.from_flow(
        flow,
        name=name.partition("/")[2],
        work_pool_name=pool,
        version=code_version(),
        entrypoint_type=EntrypointType.MODULE_PATH,  # a worker needs the package, and no checkout
        parameters={key: value for key, value in defaults.items() if key in taken and value is not None},
        triggers=[_TRIGGER] if flow is crawl_drop else None,
        tags=["mindsieve"],
    )
    deployment.apply()
    return name
