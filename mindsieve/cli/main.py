"""Parses the command line, and turns errors into messages and exit statuses."""

import argparse
import gc
import io
import os
import sys
from collections.abc import Sequence
from typing import Any

from mindsieve.cli import checks, commands, hosts, operating, takedowns, training, tuning
from mindsieve.cli.arguments import add_recipe, add_settings, add_workers, npus, positive
from mindsieve.config.errors import HeldBack, RunFailed, WrongCall


def main(arguments: Sequence[str] | None = None) -> int:
    parser, arguments = build_parser(), sys.argv[1:] if arguments is None else arguments
    if not arguments:
        parser.print_help(sys.stderr)
        return 2
    call, rest = parser.parse_known_args(arguments)
    if rest and (call.command is not operating.run or any(word.startswith("-") for word in rest)):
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

    def add(command: commands.Command, on_workspace: bool = True) -> argparse.ArgumentParser:
        added = subcommands.add_parser(command.__name__, help=command.__doc__, description=command.__doc__)
        added.set_defaults(command=command)
        if on_workspace:
            added.add_argument("folder", metavar="DIR", help="the workspace")
        return added

    run = add(operating.run, on_workspace=False)
    run.add_argument("inputs", nargs="*", metavar="INPUT", help="files, folders, globs or URLs; none replays DIR")
    run.add_argument("--out", required=True, metavar="DIR", help="the workspace, which is made if it is new")
    run.add_argument("--sample", type=positive, metavar="N", help="try about N documents, in DIR/sample, and project")
    run.add_argument(
        "--changed",
        choices=["replace", "add"],
        help="whether a known file that has changed replaces its stored documents, or is a new one under an old name",
    )
    resume, export = add(operating.resume), add(operating.export)
    resume.add_argument(
        "--retry-dropped", action="store_true", help="retry documents that failed, crashed or timed out"
    )
    resume.add_argument("--accept-alarms", action="store_true", help="publish what the last run's alarms held back")

    serve, deploy = add(operating.serve, on_workspace=False), add(operating.deploy, on_workspace=False)
    serve.add_argument("--inbox", metavar="DIR|URL", help="where crawl drops arrive, each as a folder")
    serve.add_argument(
        "--settle",
        type=positive,
        metavar="SECONDS",
        help="how long a crawl drop without _SUCCESS must stay unchanged (default: 60, unless others have had it)",
    )
    serve.add_argument(
        "--host",
        default="127.0.0.1",
        help="any but loopback needs your own password, in PREFECT_SERVER_API_AUTH_STRING",
    )
    serve.add_argument("--port", type=int, default=4200, metavar="N", help="of the server and its UI (default: 4200)")
    worker = add(operating.worker, on_workspace=False)
    worker.add_argument("--pool", required=True, metavar="NAME", help="cpu or ascend")
    worker.add_argument("--devices", type=npus, metavar="0-3", help="the Ascend NPUs to use, a process on each")
    training.add_commands(subcommands.add_parser("train", help="Train a tokenizer, n-gram models or a quality scorer."))
    checks.add_commands(subcommands)
    hosts.add_commands(subcommands)

    for each in (serve, deploy):
        each.add_argument("--out", metavar="DIR", help="the workspace that crawl drops go to, and that forms suggest")
    for each in (run, serve, deploy):
        add_recipe(each)
        each.add_argument("--source", metavar="NAME", help="the source of the new records (default: their own)")
    add_settings(export)
    for each in (run, resume, export, serve, deploy):
        add_workers(each)
        each.add_argument("--ray", metavar="ADDRESS", help="HOST:PORT of a Ray cluster to run the tasks on")

    docs = add(commands.docs)
    fate = docs.add_mutually_exclusive_group()
    fate.add_argument("--kept", action="store_const", const=True, help="only kept documents")
    fate.add_argument("--dropped", action="store_const", const=False, dest="kept", help="only dropped documents")
    docs.add_argument("--reason", help="only those dropped by this layer.rule, or by this layer")
    for group in ("source", "domain", "lang"):
        docs.add_argument(f"--{group}", metavar="NAME", help=f"only those with this {group}")
    docs.add_argument("--crawl-drop", type=positive, metavar="N", help="only those of this crawl drop")
    docs.add_argument("--sample", type=positive, metavar="N", help="a random N of them, the same each time")
    docs.add_argument("--brief", action="store_true", help="print the id, the reason and the start of the text")

    why = add(commands.why)
    subject = why.add_mutually_exclusive_group(required=True)
    subject.add_argument("id", nargs="?", metavar="ID", help="the document's id, as `docs` shows it")
    subject.add_argument("--row", type=int, metavar="N", help="a row, from 0; DIR can then be a version")
    why.add_argument("--split", choices=["train", "validation"], default="train", help="of the row (default: train)")
    add(commands.stats).add_argument("--json", action="store_true", help="print JSON")
    add(commands.status).add_argument("--json", action="store_true", help="print JSON")
    add(commands.templates)
    add(commands.duplicates)
    add(commands.verify).add_argument("--discard", action="store_true", help="discard what is damaged, for `resume`")
    add(commands.mindformers).add_argument("--format", choices=["mindrecord", "megatron"], help="default: the first")
    add(commands.recipe).add_argument("--version", type=positive, metavar="N", help="the recipe of this version")
    tuning.add_commands(add)
    takedowns.add_command(add)
    tidy = add(commands.gc)
    tidy.add_argument(
        "--version", type=positive, nargs="+", action="extend", default=[], metavar="N", help="remove these"
    )
    tidy.add_argument("--yes", action="store_true", help="do not ask")
    add(commands.forget).add_argument("target", metavar="DROP|FILE", help="a crawl drop's number, a file or a folder")
    return parser
