"""Trains the same small language model on two corpora, and compares what it learnt."""

from dataclasses import asdict
from typing import Annotated, Any

from prefect import flow
from pydantic import Field

from mindsieve.config.options import AblationSettings
from mindsieve.experiments.ablation import Ablation, compare, token_folder
from mindsieve.experiments.ablation_data import prepare
from mindsieve.experiments.corpora import open_arms
from mindsieve.experiments.evaluation import Speller, read_held_out, read_tasks
from mindsieve.experiments.results import ablation_curves, describe_ablation, results_folder, write_json, write_page
from mindsieve.flows.in_process import OnDevice, own_device, say, step
from mindsieve.flows.parameters import Out, named_after_workspace
from mindsieve.formats.tokenizer_files import read_tokenizer
from mindsieve.models.device import start
from mindsieve.tasks.session import check_deployment

Corpora = Annotated[list[str], Field(description="A workspace, for raw against cleaned text, or two versions.")]
Settings = Annotated[AblationSettings, Field(description="The model, the tokens, and what the models are judged on.")]


@flow(name="ablate", flow_run_name=named_after_workspace("ablate"), persist_result=False)
def ablate(
    corpora: Corpora,
    out: Out,
    settings: Settings = AblationSettings(),  # noqa: B008
    device: OnDevice = None,
) -> dict[str, Any]:
    """Compares two corpora by models with the same seeds and tokens. Another run skips the finished trainings."""
    check_deployment(out, *corpora, *settings.held_out, *settings.tasks)
    arms, held_out, tasks = open_arms(corpora), read_held_out(settings.held_out), read_tasks(settings.tasks)
    speller = Speller(read_tokenizer(settings.tokenizer), settings.tokenizer) if settings.tokenizer else None
    device = own_device(device)
    dtype, folder = start(device), results_folder(out)
    with token_folder(folder) as scratch:
        prepared = step(prepare, arms, held_out, tasks, speller, settings, scratch)
        for note in prepared.notes:
            say(note)
        ablation = Ablation(prepared, settings.size, dtype, folder, say)
        outcomes = [
            step(ablation.outcome, supply, seed, name=f"train-{supply.arm}-seed-{seed}")
            for seed in range(settings.seeds)
            for supply in prepared.supplies
        ]
        report = {"corpora": corpora, "device": device, "size": asdict(settings.size)}
        report |= compare(prepared, settings.size, outcomes, pooled=bool(held_out))
        write_json(folder / "ablation.json", report)
        write_page(folder / "ablation.html", describe_ablation(report), "million tokens", ablation_curves(report))
    return report
