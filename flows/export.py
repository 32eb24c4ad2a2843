"""Writes the kept documents again, without curating them again."""

from typing import Any

from prefect import flow

from mindsieve.config.loading import parse_overrides
from mindsieve.flows.curate import curate_and_publish
from mindsieve.flows.parameters import Out, Ray, Settings, Workers, named_after_workspace
from mindsieve.tasks.call import Call
from mindsieve.tasks.session import running


@flow(name="export", flow_run_name=named_after_workspace("export"), persist_result=False)
def export(out: Out, settings: Settings = [], workers: Workers = None, ray: Ray = None) -> dict[str, Any]:  # noqa: B006
    """Publishes a version with all crawl drops shuffled together. Settings can change the tokenizer, length or mix."""
    with running(Call(out, (), None, parse_overrides(settings), workers, ray, reshuffle=True)) as (run, runner):
        return curate_and_publish(run, runner)
