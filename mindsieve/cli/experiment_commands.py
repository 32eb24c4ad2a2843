"""The commands that train a small model to test a dataset: `ablate` and `sentinel`."""

import json
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from mindsieve.cli.arguments import Command, Subcommands, add_command, add_device, add_pool, positive

_SIZES = {
    "layers": "of the model",
    "width": "of the model, a multiple of 32",
    "context": "tokens in a window, which the model sees at once",
    "step-windows": "windows in a training step",
    "pass-windows": "windows on the device at once; fewer need less memory",
}


def add_commands(subcommands: Subcommands) -> None:
    parser = _add_experiment(subcommands, ablate)
    parser.add_argument(
        "corpora", nargs="+", metavar="DIR", help="a workspace, for raw against cleaned; or two versions"
    )
    for name, metavar, meaning in (
        ("held-out", "FILE", "records with `text`, to measure perplexity on (default: some of each corpus)"),
        ("tasks", "FILE", "records with `question`, `choices` and `answer`"),
        ("prompts", "TEXT", "for the models to continue"),
    ):
        parser.add_argument(f"--{name}", nargs="+", action="extend", metavar=metavar, help=meaning)
    for name, meaning in {
        "tokens": "that each model trains on (default: the preset's, or all of the smaller corpus)",
        "seeds": "models for each corpus (default: 3)",
        "held-out-tokens": "the most held-out text, in all",
        "vocab-size": "of the tokenizer that is trained on both corpora",
    }.items():
        parser.add_argument(f"--{name}", type=positive, metavar="N", help=meaning)
    parser.add_argument("--tokenizer", metavar="FILE|NAME", help="as export.tokenizer, in place of a trained one")

    parser = _add_experiment(subcommands, sentinel)
    parser.add_argument("folder", metavar="DIR", help="a version, or a workspace for its newest one")
    parser.add_argument("--steps", type=positive, metavar="N", help="default: 200, and 2000 with the preset 0.3b")
    parser.add_argument("--seed", type=int, metavar="N", help="of the rows and the first weights (default: 0)")


def _add_experiment(subcommands: Subcommands, command: Command) -> ArgumentParser:
    parser = add_command(subcommands, command, on_workspace=False)
    parser.add_argument("--out", required=True, metavar="FOLDER", help="for the results")
    parser.add_argument("--preset", type=str.lower, choices=["tiny", "0.3b"], help="for a CPU (default), or an NPU")
    add_pool(parser)
    add_device(parser)
    sizes = parser.add_argument_group("changes to the preset")
    for name, meaning in _SIZES.items():
        sizes.add_argument(f"--{name}", type=positive, metavar="N", help=meaning)
    sizes.add_argument("--learning-rate", type=float, metavar="X", help="at its peak")
    return parser


def ablate(call: Namespace) -> None:
    """Train the same small model on raw and on cleaned text, or on two versions, and compare. It resumes."""
    from mindsieve.config.options import AblationSettings
    from mindsieve.experiments.results import describe_ablation
    from mindsieve.io.locations import identity

    call.held_out, call.tasks = ([identity(name) for name in names or []] for names in (call.held_out, call.tasks))
    if call.tokenizer and Path(call.tokenizer).expanduser().exists():  # or else it is a hub's name
        call.tokenizer = identity(call.tokenizer)
    corpora = [identity(name) for name in call.corpora]
    _run_experiment("ablate", call, AblationSettings, {"corpora": corpora}, "ablation", describe_ablation)


def sentinel(call: Namespace) -> None:
    """Train briefly on the exported MindRecord, and name the rows behind loss and gradient spikes."""
    from mindsieve.config.options import SentinelSettings
    from mindsieve.experiments.results import describe_sentinel
    from mindsieve.io.locations import identity

    _run_experiment(
        "sentinel", call, SentinelSettings, {"version": identity(call.folder)}, "sentinel", describe_sentinel
    )


def _run_experiment(
    flow_name: str, call: Namespace, kind: Any, parameters: dict[str, Any], stem: str, describe: Any
) -> None:
    from mindsieve.flows.launch import launch_without_workspace
    from mindsieve.io.locations import identity

    settings, out = kind.checked({name: getattr(call, name) for name in kind.model_fields}), identity(call.out)
    parameters |= {"out": out, "settings": settings.model_dump(), "device": call.device}
    launch_without_workspace(flow_name, parameters, call.pool)
    print(describe(json.loads(Path(out, f"{stem}.json").read_bytes())))
    print(f"The curves are in {Path(out, f'{stem}.html')}")
