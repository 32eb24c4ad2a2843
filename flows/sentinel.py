"""Trains briefly on the exported rows, before a long training does."""

from typing import Annotated, Any

from prefect import flow
from pydantic import Field

from mindsieve.config.options import SentinelSettings
from mindsieve.experiments.results import describe_sentinel, results_folder, sentinel_curves, write_json, write_page
from mindsieve.experiments.sentinel import Version, find_spikes
from mindsieve.flows.in_process import OnDevice, own_device, say, step
from mindsieve.flows.parameters import Out, named_after_workspace
from mindsieve.models.device import start
from mindsieve.tasks.session import check_deployment

Published = Annotated[str, Field(description="A version, or a workspace for its newest one.")]
Settings = Annotated[SentinelSettings, Field(description="The model, and how long it trains.")]


@flow(name="sentinel", flow_run_name=named_after_workspace("sentinel"), persist_result=False)
def sentinel(
    version: Published,
    out: Out,
    settings: Settings = SentinelSettings(),  # noqa: B008
    device: OnDevice = None,
) -> dict[str, Any]:
    """Trains on a version's MindRecord, and reports loss spikes and gradient norms with the rows behind them."""
    check_deployment(version, out)
    published, dtype, folder = Version.open(version), start(own_device(device)), results_folder(out)
    report = step(find_spikes, published, settings, dtype, say)
    write_json(folder / "sentinel.json", report)
    write_page(folder / "sentinel.html", describe_sentinel(report), "step", sentinel_curves(report))
    return report
