"""Adapts the junk classifier to a workspace's crawl."""

from typing import Annotated, Any

from prefect import flow
from pydantic import Field

from mindsieve.config.junk import MAX_SCORE
from mindsieve.flows.in_process import ModelFolder, step
from mindsieve.flows.parameters import named_after_workspace
from mindsieve.layers.junk import OWN_WEIGHTS
from mindsieve.models.trained_folder import finish, model_folder
from mindsieve.query.corpus import Corpus
from mindsieve.tasks.session import check_deployment

Reviewed = Annotated[str, Field(description="The workspace whose review has the verdicts.")]


@flow(name="train-junk", flow_run_name=named_after_workspace("train-junk"), persist_result=False)
def train_junk(workspace: Reviewed, out: ModelFolder) -> dict[str, Any]:
    """Fits weights for `junk.model` to the verdicts of `mindsieve review`."""
    from mindsieve.training import junk  # `serve` need not load SciPy

    check_deployment(workspace, out)
    corpus = Corpus(workspace)
    labelled, folder = step(junk.read_verdicts, corpus), model_folder(out, OWN_WEIGHTS)
    report = step(junk.train_junk, labelled, corpus.dataset.recipe["junk"].get("max_score") or MAX_SCORE, folder)
    finish(folder, report)
    return report
