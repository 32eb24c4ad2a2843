"""`mindsieve train`: the commands that make a model, and how they start their flows."""

import json
import shlex
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from mindsieve.cli.arguments import Subcommands, add_command, add_device, add_pool, add_recipe, add_workers, positive

_QUALITY_SIZES = {
    "layers": "of the Transformer (default: 6)",
    "width": "of the Transformer (default: 256)",
    "heads": "of attention, which must divide the width (default: 4)",
    "documents": "the most to read from DIR (default: 100000)",
    "pairs": "of a good and a bad example, to train on (default: 100000)",
    "epochs": "passes over the pairs (default: 1)",
    "batch-units": "words or hanzi in a step, padding included (default: 4096)",
}


def add_commands(subcommands: Subcommands) -> None:
    train = subcommands.add_parser("train", help="Train a tokenizer, n-gram models, junk weights or a quality scorer.")
    models = train.add_subparsers(required=True, metavar="MODEL")
    added = {}
    for command in (tokenizer, ngram):
        parser = added[command] = add_command(models, command, on_workspace=False)
        parser.add_argument("inputs", nargs="+", metavar="DIR|INPUT", help="a workspace, or raw files to clean first")
        parser.add_argument("--out", required=True, metavar="FOLDER", help="a new folder for the model")
        parser.add_argument("--sample-mb", type=positive, metavar="N", help="of text to train on (default: 64)")
        add_recipe(parser)
        add_workers(parser)
        add_pool(parser)
    added[tokenizer].add_argument("--vocab-size", type=positive, metavar="N", help="the most entries (default: 32000)")
    parser = add_command(models, junk, on_workspace=False)
    parser.add_argument("folder", metavar="DIR", help="the workspace whose review has the verdicts")
    parser.add_argument("--out", required=True, metavar="FOLDER", help="a new folder for the model")
    add_pool(parser)
    _add_quality(add_command(models, quality, on_workspace=False))


def _add_quality(parser: ArgumentParser) -> None:
    parser.add_argument("folder", metavar="DIR", help="the workspace whose documents and rule rejects are used")
    parser.add_argument("--out", required=True, metavar="FOLDER", help="a new folder for the model")
    for name, metavar, meaning in (
        ("good", "SOURCE", "sources whose kept documents are good text"),
        ("labels", "FILE", "JSON lines, each with `text` or `id`, and `good`: true or false"),
        ("translations", "FILE", "human and machine versions of passages, each with `text`, `label` and `pair`"),
    ):
        parser.add_argument(f"--{name}", nargs="+", action="extend", default=[], metavar=metavar, help=meaning)
    for name, meaning in _QUALITY_SIZES.items():
        parser.add_argument(f"--{name}", type=positive, metavar="N", help=meaning)
    parser.add_argument("--learning-rate", type=float, metavar="X", help="at its peak (default: 0.1 / width)")
    parser.add_argument("--seed", type=int, metavar="N", help="of the examples and the first weights (default: 0)")
    add_pool(parser)
    add_device(parser)


def tokenizer(call: Namespace) -> None:
    """Train a byte-level BPE on cleaned text, for export.tokenizer."""
    _train("train_tokenizer", "export", call, vocab_size=call.vocab_size)


def ngram(call: Namespace) -> None:
    """Fit a bigram model for each language of a reference corpus, for ppl.ngram."""
    _train("train_ngram", "ppl", call)


def junk(call: Namespace) -> None:
    """Adapt the junk classifier to the verdicts of `mindsieve review`, for junk.model."""
    from mindsieve.flows.launch import launch_without_workspace
    from mindsieve.io.locations import identity

    out = identity(call.out)
    launch_without_workspace("train_junk", {"workspace": identity(call.folder), "out": out}, call.pool)
    _print_report(out)


def quality(call: Namespace) -> None:
    """Train a Transformer classifier and its fastText student, for quality.model. The same command resumes."""
    from mindsieve.config.options import QualityTraining
    from mindsieve.flows.launch import launch_without_workspace
    from mindsieve.io.locations import identity
    from mindsieve.models.trained_folder import REPORT
    from mindsieve.training.quality.metrics import describe

    given = {name: getattr(call, name) for name in QualityTraining.model_fields}
    files = {option: [identity(name) for name in given[option]] for option in ("labels", "translations")}
    settings = QualityTraining.checked(given | files)
    out, flow_name = identity(call.out), "train_quality"
    parameters = {"workspace": identity(call.folder), "out": out, "settings": settings.model_dump()}
    launch_without_workspace(flow_name, parameters | {"device": call.device}, call.pool)
    report = json.loads(Path(out, REPORT).read_bytes())
    cuts = " and ".join(f"{each['cut']:.3f} for the {name}" for name, each in report["held_out"].items())
    print(describe(report["held_out"]))
    print(f"Recall and loss are at the cut that loses a tenth of the good text: {cuts}.")
    print(*report["notes"], f"Use it with --set {shlex.quote(f'quality.model={out}')}", sep="\n")


def _train(flow_name: str, layer: str, call: Namespace, **parameters: Any) -> None:
    """`layer` is the one that the model is for."""
    from mindsieve.cli.run_commands import whole_recipe
    from mindsieve.flows.launch import launch_without_workspace
    from mindsieve.io.locations import identity
    from mindsieve.training.accepted_settings import refuse_unused

    refuse_unused(layer, call.inputs, call.recipe, call.set)
    off = f"{layer}.enabled=false"  # training reads its settings whether or not a run would
    recipe = whole_recipe(Namespace(recipe=call.recipe, set=[*call.set, off]), call.inputs[0])
    recipe["settings"].remove(off)
    out = identity(call.out)
    parameters |= {"inputs": [identity(name) for name in call.inputs], "out": out, "sample_mb": call.sample_mb}
    parameters |= {"workers": call.workers, **recipe}
    launch_without_workspace(flow_name, parameters, call.pool)
    _print_report(out)


def _print_report(out: str) -> None:
    from mindsieve.models.trained_folder import REPORT

    report = json.loads(Path(out, REPORT).read_bytes())
    use, notes = report.pop("use"), report.pop("notes")
    for name, value in report.items():
        shown = ", ".join(f"{key} {each}" for key, each in value.items()) if isinstance(value, dict) else value
        print(f"{name.replace('_', ' ')}: {shown}")
    print(*notes, f"Use it with --set {shlex.quote(f'{use}={out}')}", sep="\n")
