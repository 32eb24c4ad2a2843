"""Parses the command line, and turns errors into messages and exit statuses."""

import argparse
import gc
import io
import os
import sys
from collections.abc import Sequence
from typing import Any

from mindsieve.cli import (
    experiment_commands,
    host_commands,
    remove_command,
    run_commands,
    train_commands,
    tuning_commands,
    workspace_commands,
)
from mindsieve.config.errors import HeldBack, RunFailed, WrongCall


def main(arguments: Sequence[str] | None = None) -> int:
    parser, arguments = build_parser(), sys.argv[1:] if arguments is None else arguments
    if not arguments:
        parser.print_help(sys.stderr)
        return 2
    call, rest = parser.parse_known_args(arguments)
    if rest and (call.command is not run_commands.run or any(word.startswith("-") for word in rest)):
        parser.error(f"unrecognized arguments: {' '.join(rest)}")
    if rest:  # inputs that follow an option
        call.inputs += rest
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a GBK or ASCII terminal cannot show all corpus text
    gc.set_threshold(100_000)  # imports make up to millions of objects, and no garbage
    try:
        status = call.command(call) or 0
        gc.freeze()  # spares the exit a walk through them
        sys.stdout.flush()
        return status
    except BrokenPipeError:  # as under `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except (WrongCall, RunFailed, OSError) as error:
        from mindsieve.tasks.messages import safe

        print(f"mindsieve: {safe(str(error))}", file=sys.stderr)
        return 2 if isinstance(error, WrongCall) else 3 if isinstance(error, HeldBack) else 1
    except KeyboardInterrupt:
        print("mindsieve: interrupted; the same command goes on from here", file=sys.stderr)
        return 130


class _PrintVersion(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: Any, **__: Any) -> None:
        from importlib.metadata import version  # too slow to import for every command

        print(f"mindsieve {version('mindsieve')}")
        parser.exit()


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="mindsieve",
        description="Turns raw crawls and corpora into clean, deduplicated, tokenised pre-training data.",
        epilog="Start with `mindsieve run INPUT --out DIR`. Exit status: 0 when done, 1 when tasks or checks "
        "failed, 2 for a wrong call or recipe, 3 when an alarm holds back publication.",
    )
    parser.add_argument("--version", action=_PrintVersion, nargs=0, help="show the installed release and exit")
    subcommands = parser.add_subparsers(required=True, metavar="COMMAND")
    for module in (
        run_commands,
        train_commands,
        experiment_commands,
        host_commands,
        workspace_commands,
        tuning_commands,
        remove_command,
    ):
        module.add_commands(subcommands)
    return parser
