"""Trains the quality scorer: a Transformer, exported as MindIR, and its fastText student."""

from typing import Annotated, Any

from prefect import flow
from pydantic import Field

from mindsieve.config.options import QualityTraining
from mindsieve.flows.in_process import ModelFolder, OnDevice, own_device, say, step
from mindsieve.flows.parameters import named_after_workspace
from mindsieve.layers.quality.trained import STUDENT
from mindsieve.models.device import start
from mindsieve.models.trained_folder import finish, model_folder
from mindsieve.query.corpus import Corpus
from mindsieve.tasks.session import check_deployment
from mindsieve.training.quality import train
from mindsieve.training.quality.translations import read_translations

Source = Annotated[str, Field(description="The workspace whose documents and rule rejects are used.")]
Training = Annotated[QualityTraining, Field(description="What is good text, and the size of the model.")]


@flow(name="train-quality", flow_run_name=named_after_workspace("train-quality"), persist_result=False)
def train_quality(workspace: Source, out: ModelFolder, settings: Training, device: OnDevice = None) -> dict[str, Any]:
    """Trains a classifier for `quality.model`, and reports its held-out AUC. Another run goes on from a checkpoint."""
    check_deployment(workspace, out, *settings.labels, *settings.translations)
    corpus, device = Corpus(workspace), own_device(device)
    start(device)  # so that a missing NPU is refused before any reading
    samples = step(train.read_samples, corpus, settings)
    translations = step(read_translations, settings.translations, samples)
    folder = model_folder(out, STUDENT)
    data = step(train.prepare, samples, translations, settings)
    network = step(train.train_teacher, data, folder, device, say)
    step(train.train_student, data, network, folder, device)
    report = step(train.evaluate, data, network, folder, device)
    finish(folder, report)
    return report
