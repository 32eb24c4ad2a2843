"""Parses the command line, and turns errors into messages and exit statuses."""

import argparse
import os
import sys
from collections.abc import Sequence

from mindsieve.cli import commands
from mindsieve.config.errors import RunFailed, WrongCall


def main(arguments: Sequence[str] | None = None) -> int:
    parser = _parser()
    call, rest = parser.parse_known_args(arguments)
    if rest and (call.command is not commands.run or any(word.startswith("-") for word in rest)):
        parser.error(f"unrecognized arguments: {' '.join(rest)}")
    if rest:  # inputs that follow an option
        call.inputs += rest
    try:
        status = call.command(call) or 0
        sys.stdout.flush()
        return status
    except BrokenPipeError:  # as under `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except (WrongCall, RunFailed, OSError) as error:
        print(f"mindsieve: {error}", file=sys.stderr)
        return 2 if isinstance(error, WrongCall) else 1
    except KeyboardInterrupt:
        print("mindsieve: interrupted; the same command goes on from here", file=sys.stderr)
        return 130


def _positive(word: str) -> int:
    if not word.isdecimal() or not int(word):
        raise argparse.ArgumentTypeError(f"{word} is not a whole number from 1")
    return int(word)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="mindsieve",
        description="Turns raw crawls and corpora into clean, deduplicated, tokenised pre-training data.",
        epilog="Exit status: 0 when done, 1 when tasks or checks failed, 2 for a wrong call or recipe.",
    )
    subcommands = parser.add_subparsers(required=True, metavar="COMMAND")

    def add(command: commands.Command, on_workspace: bool = True) -> argparse.ArgumentParser:
        added = subcommands.add_parser(command.__name__, help=command.__doc__, description=command.__doc__)
        added.set_defaults(command=command)
        if on_workspace:
            added.add_argument("folder", metavar="DIR", help="the workspace")
        return added

    run = add(commands.run, on_workspace=False)
    run.add_argument("inputs", nargs="*", metavar="INPUT", help="files, folders or globs; none replays the workspace")
    run.add_argument("--out", required=True, metavar="DIR", help="the workspace, which is made if it is new")
    run.add_argument("--recipe", default="default", metavar="NAME|FILE", help="default, bare, or a YAML file")
    run.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help="a setting; its value is YAML")
    run.add_argument("--workers", type=_positive, metavar="N", help="worker processes (default: one a core)")

    docs = add(commands.docs)
    fate = docs.add_mutually_exclusive_group()
    fate.add_argument("--kept", action="store_const", const=True, help="only kept documents")
    fate.add_argument("--dropped", action="store_const", const=False, dest="kept", help="only dropped documents")
    docs.add_argument("--reason", help="only those dropped by this layer.rule, or by this layer")
    docs.add_argument("--sample", type=_positive, metavar="N", help="a random N of them, the same each time")

    add(commands.why).add_argument("id", metavar="ID", help="the document's id, as `docs` shows it")
    add(commands.stats).add_argument("--json", action="store_true", help="print JSON")
    add(commands.templates)
    add(commands.verify)
    add(commands.forget).add_argument("target", metavar="DROP|FILE", help="a crawl drop's number, a file or a folder")
    return parser
