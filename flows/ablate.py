"""Trains the same small language model on two corpora, and compares what it learnt."""

from dataclasses import asdict
from typing import Annotated, Any

from prefect import flow
from pydantic import Field

from mindsieve.config.options import AblationSettings
from mindsieve.experiments.ablation import Ablation, compare, token_folder
from mindsieve.experiments.ablation_data import prepare
from mindsieve.experiments.corpora import open_variants
from mindsieve.experiments.evaluation import SharedTokenizer, read_held_out, read_tasks
from mindsieve.experiments.results import ablation_curves, describe_ablation, results_folder, write_json, write_page
from mindsieve.flows.in_process import OnDevice, own_device, say, step
from mindsieve.flows.parameters import Out, named_after_workspace
from mindsieve.formats.tokenizer_files import read_tokenizer
from mindsieve.models.device import start
from mindsieve.tasks.session import check_deployment

Corpora = Annotated[list[str], Field(description="A workspace, for raw against cleaned text, or two versions.")]
Settings = Annotated[
    AblationSettings, Field(description="The model, the tokens, and what the models are evaluated on.")
]


@flow(name="ablate", flow_run_name=named_after_workspace("ablate"), persist_result=False)
def ablate(
    corpora: Corpora,
    out: Out,
    settings: Settings = AblationSettings(),  # noqa: B008
    device: OnDevice = None,
) -> dict[str, Any]:
    """Compares two corpora by models with the same seeds and tokens. Another run skips the finished trainings."""
    check_deployment(out, *corpora, *settings.held_out, *settings.tasks)
    variants, held_out, tasks = open_variants(corpora), read_held_out(settings.held_out), read_tasks(settings.tasks)
    tokenizer = SharedTokenizer(read_tokenizer(settings.tokenizer), settings.tokenizer) if settings.tokenizer else None
    device = own_device(device)
    dtype, folder = start(device), results_folder(out)
    with token_folder(folder) as scratch:
        data = step(prepare, variants, held_out, tasks, tokenizer, settings, scratch)
        for note in data.notes:
            say(note)
        ablation = Ablation(data, settings.size, dtype, folder, say)
        outcomes = [
            step(ablation.outcome, token_file, seed, name=f"train-{token_file.variant}-seed-{seed}")
            for seed in range(settings.seeds)
            for token_file in data.token_files
        ]
        report = {"corpora": corpora, "device": device, "size": asdict(settings.size)}
        report |= compare(data, settings.size, outcomes, pooled=bool(held_out))
        write_json(folder / "ablation.json", report)
        write_page(folder / "ablation.html", describe_ablation(report), "million tokens", ablation_curves(report))
    return report
