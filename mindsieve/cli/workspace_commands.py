"""The commands that read or tidy a workspace. None of them needs Prefect."""

import json
import sys
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from mindsieve.cli.arguments import (
    Subcommands,
    add_command,
    positive,
)
from mindsieve.cli.output import (
    describe_briefly,
    describe_garbage,
    describe_row,
    describe_stats,
    describe_status,
    describe_trace,
)
from mindsieve.config.errors import WrongCall

_MOST_TRACES = 20


def add_commands(subcommands: Subcommands) -> None:
    add = partial(add_command, subcommands)
    docs_parser = add(docs)
    outcome = docs_parser.add_mutually_exclusive_group()
    outcome.add_argument("--kept", action="store_const", const=True, help="only kept documents")
    outcome.add_argument("--dropped", action="store_const", const=False, dest="kept", help="only dropped documents")
    docs_parser.add_argument("--reason", help="only those dropped by this layer.rule, or by this layer")
    for group in ("source", "domain", "lang"):
        docs_parser.add_argument(f"--{group}", metavar="NAME", help=f"only those with this {group}")
    docs_parser.add_argument("--crawl-drop", type=positive, metavar="N", help="only those of this crawl drop")
    docs_parser.add_argument("--sample", type=positive, metavar="N", help="a random N of them, the same each time")
    docs_parser.add_argument("--brief", action="store_true", help="print the id, the reason and the start of the text")

    why_parser = add(why)
    subject = why_parser.add_mutually_exclusive_group(required=True)
    subject.add_argument("id", nargs="?", metavar="ID", help="the document's id, as `docs` shows it")
    subject.add_argument("--row", type=int, metavar="N", help="a row, from 0; DIR can then be a version")
    why_parser.add_argument(
        "--split", choices=["train", "validation"], default="train", help="of the row (default: train)"
    )
    add(stats).add_argument("--json", action="store_true", help="print JSON")
    add(status).add_argument("--json", action="store_true", help="print JSON")
    add(templates)
    add(duplicates)
    add(verify).add_argument("--discard", action="store_true", help="discard what is damaged, for `resume`")
    add(mindformers).add_argument("--format", choices=["mindrecord", "megatron"], help="default: the first")
    add(recipe).add_argument("--version", type=positive, metavar="N", help="the recipe of this version")
    gc_parser = add(gc)
    gc_parser.add_argument(
        "--version", type=positive, nargs="+", action="extend", default=[], metavar="N", help="remove these"
    )
    gc_parser.add_argument("--yes", action="store_true", help="do not ask")
    add(forget).add_argument("target", metavar="DROP|FILE", help="a crawl drop's number, a file or a folder")


def docs(call: Namespace) -> None:
    """Print documents as JSON lines, or briefly for reading."""
    from mindsieve.query.corpus import Corpus
    from mindsieve.workspace.output_columns import json_lines

    options = ("kept", "reason", "source", "domain", "lang", "crawl_drop", "sample")
    table = None
    for table in Corpus(call.folder).tables(**{name: getattr(call, name) for name in options}):
        if call.brief:
            print(*(line for document in table.to_pylist() for line in describe_briefly(document)), sep="\n")
        else:
            sys.stdout.buffer.writelines(json_lines(table))
    if table is None:
        print("No document matches. The report lists the reasons, sources, domains and languages.", file=sys.stderr)


def why(call: Namespace) -> None:
    """Show what each layer made of one document, or show a MindRecord row with its documents."""
    if call.row is not None:
        from mindsieve.query.mindrecord_row import read_row

        print(describe_row(read_row(call.folder, call.row, call.split)))
        return

    from mindsieve.query.corpus import Corpus
    from mindsieve.query.why import traces

    with without_pandas():
        found = list(islice(traces(Corpus(call.folder), call.id), _MOST_TRACES + 1))
    if not found:
        raise WrongCall(f"{call.folder} has no document with the id {call.id}; `mindsieve docs` lists them")
    print(*map(describe_trace, found[:_MOST_TRACES]), sep="\n")
    if len(found) > _MOST_TRACES:
        print(f"More than {_MOST_TRACES} documents have this id; `mindsieve docs` lists them all.")


def stats(call: Namespace) -> None:
    """Show the funnel: what each layer dropped, and why."""
    from mindsieve.query.stats import stats
    from mindsieve.workspace.folder import Workspace

    result = stats(Workspace.open(call.folder))
    print(json.dumps(result, indent=2) if call.json else describe_stats(result))


def status(call: Namespace) -> None:
    """Show each layer's done, missing and failed shards in the last run, with the errors."""
    from mindsieve.query.status import status
    from mindsieve.workspace.folder import Workspace

    result = status(Workspace.open(call.folder))
    print(json.dumps(result, indent=2) if call.json else describe_status(result))


def templates(call: Namespace) -> None:
    """Print the lines that were removed from each site's pages, as JSON lines."""
    from mindsieve.query.corpus import Corpus
    from mindsieve.workspace.output_columns import json_lines

    sys.stdout.buffer.writelines(json_lines(Corpus(call.folder).templates()))


def duplicates(call: Namespace) -> None:
    """Print the documents dropped as copies, each with the one that stays and their similarity, as JSON lines."""
    from mindsieve.query.corpus import Corpus, duplicate_tables
    from mindsieve.workspace.output_columns import json_lines

    for table in duplicate_tables(Corpus(call.folder)):
        sys.stdout.buffer.writelines(json_lines(table))


def verify(call: Namespace) -> int:
    """Check the store's and the newest version's checksums, and read it as trainers do. DIR can also be a version."""
    from mindsieve.query.verify import find_damage_in_store, find_problems, repair
    from mindsieve.query.version_files import find_version

    version = find_version(call.folder)
    problems, in_store = find_problems(version), find_damage_in_store(call.folder)
    for line in [
        *(f"{version}: {problem}" for problem in problems),
        *(f"{path} is damaged or missing" for path in in_store),
    ]:
        print(line, file=sys.stderr)
    if not problems and not in_store:
        print(f"{version}: every checksum matches, and the readers find the counts of the manifest.")
        return 0
    print(repair(version, problems, in_store, call.discard), file=sys.stderr)
    return 1


def recipe(call: Namespace) -> None:
    """Print the recipe that the workspace remembers, as YAML. DIR can also be a version."""
    from mindsieve.config.loading import recipe_yaml
    from mindsieve.recipes.choosing import editable, stored_recipe

    sys.stdout.buffer.write(recipe_yaml(editable(stored_recipe(call.folder, call.version))).encode())


def mindformers(call: Namespace) -> None:
    """Print the MindFormers settings that read the newest version where it now lies. DIR can also be a version."""
    from mindsieve.layers.export.mindformers import settings_files
    from mindsieve.query.version_files import find_version
    from mindsieve.workspace.versions import read_manifest

    version = find_version(call.folder)
    found = settings_files(read_manifest(version), str(version))
    if not (chosen := [text for name, text in found.items() if call.format in (None, Path(name).stem)]):
        raise WrongCall(f"{version} has no {call.format or 'mindrecord or megatron'} files; see export.formats")
    print(chosen[0], end="")


def forget(call: Namespace) -> None:
    """Take a crawl drop or an input file out of the next version."""
    from mindsieve.workspace.folder import Workspace
    from mindsieve.workspace.migration import changing
    from mindsieve.workspace.pending import forget

    with changing(workspace := Workspace.open(call.folder)):
        paths = {file.path for file in forget(workspace, call.target)}
    what = min(paths) if len(paths) == 1 else f"{len(paths):,} files"
    print(
        f"Forgot {what}. The next `mindsieve run` with --out {call.folder} or `mindsieve resume` publishes the change."
    )


def gc(call: Namespace) -> None:
    """Free the results that the newest version does not use, and the versions that you name. It asks first."""
    from mindsieve.workspace.folder import Workspace
    from mindsieve.workspace.garbage import find_garbage, remove

    workspace = Workspace.open(call.folder)
    with workspace.lock():
        garbage = find_garbage(workspace, call.version)
        print(describe_garbage(garbage), flush=True)
        if not garbage.versions and not garbage.results:
            return
        if call.yes or (sys.stdin.isatty() and input("Remove them? [y/N] ").strip().lower() in ("y", "yes")):
            remove(workspace, garbage)
            print("Removed.")
        else:
            print("Nothing was removed; --yes does it.")


class _PandasBlocker:
    def find_spec(self, name: str, path: Any, target: Any = None) -> None:
        if name == "pandas":  # None in sys.modules will not do: Arrow's compiled code takes it for the module
            raise ModuleNotFoundError(name=name)


@contextmanager
def without_pandas() -> Iterator[None]:
    """Keeps Arrow from importing pandas when it first converts a Python value, which takes longer than all of `why`."""
    sys.meta_path.insert(0, blocker := _PandasBlocker())
    try:
        yield
    finally:
        sys.meta_path.remove(blocker)
