"""What the modules of commands share: how a command is added, common options, and argument types."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable
from typing import Any

Subcommands = Any  # what `ArgumentParser.add_subparsers` returns; its class is private
Command = Callable[[Namespace], int | None]  # it can return an exit status


def add_command(subcommands: Subcommands, command: Command, on_workspace: bool = True) -> ArgumentParser:
    """Adds a command with the function's name, and with its docstring as the help."""
    parser = subcommands.add_parser(command.__name__, help=command.__doc__, description=command.__doc__)
    parser.set_defaults(command=command)
    if on_workspace:
        parser.add_argument("folder", metavar="DIR", help="the workspace")
    return parser


def positive(word: str) -> int:
    if not word.isdecimal() or not int(word):
        raise ArgumentTypeError(f"{word} is not a whole number from 1")
    return int(word)


def npus(word: str) -> list[int]:
    """Reads 0-3, or 0,2,5-7."""
    spans = [span.strip().partition("-")[::2] for span in word.replace("，", ",").split(",")]
    spans = [(first, last or first) for first, last in spans]
    if not all(first.isdecimal() and last.isdecimal() and int(first) <= int(last) < 1024 for first, last in spans):
        raise ArgumentTypeError(f"{word} is not a list of NPU numbers such as 0-3 or 0,2,5")
    return sorted({npu for first, last in spans for npu in range(int(first), int(last) + 1)})


def add_recipe(parser: ArgumentParser) -> None:
    parser.add_argument("--recipe", metavar="NAME|FILE", help="shipped, or a YAML file (default: the workspace's)")
    add_settings(parser)


def add_settings(parser: ArgumentParser) -> None:
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help="a setting; VALUE is YAML")


def add_workers(parser: ArgumentParser) -> None:
    parser.add_argument("--workers", type=positive, metavar="N", help="tasks at once (default: one a core)")


def add_compute_options(parser: ArgumentParser) -> None:
    add_workers(parser)
    parser.add_argument("--ray", metavar="ADDRESS", help="HOST:PORT of a Ray cluster to run the tasks on")


def add_device(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--device", choices=["cpu", "ascend"], help="default: ascend on the pool of that name, else cpu"
    )


def add_pool(parser: ArgumentParser) -> None:
    parser.add_argument("--pool", metavar="NAME", help="the work pool to run on (default: this machine)")
