"""The commands that read or tidy a workspace, without Prefect. The docstrings are the help."""

import json
import sys
from argparse import Namespace
from collections.abc import Callable
from itertools import islice
from pathlib import Path

from mindsieve.cli.without_pandas import without_pandas
from mindsieve.cli.wording import (
    describe_briefly,
    describe_garbage,
    describe_row,
    describe_stats,
    describe_status,
    describe_way,
)
from mindsieve.config.errors import WrongCall

Command = Callable[[Namespace], int | None]
_MOST_WAYS = 20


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
        print("No document matches. The report lists the sources, domains and languages.", file=sys.stderr)


def why(call: Namespace) -> None:
    """Show one document's way through the layers, or a MindRecord row with its documents."""
    if call.row is not None:
        from mindsieve.query.rows import read_row

        print(describe_row(read_row(call.folder, call.row, call.split)))
        return

    from mindsieve.query.corpus import Corpus
    from mindsieve.query.why import ways

    with without_pandas():
        found = list(islice(ways(Corpus(call.folder), call.id), _MOST_WAYS + 1))
    if not found:
        raise WrongCall(f"{call.folder} has no document with the id {call.id}; `mindsieve docs` lists them")
    print(*map(describe_way, found[:_MOST_WAYS]), sep="\n")
    if len(found) > _MOST_WAYS:
        print(f"More than {_MOST_WAYS} documents have this id; `mindsieve docs` lists them all.")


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
    from mindsieve.query.corpus import Corpus
    from mindsieve.query.duplicates import duplicate_tables
    from mindsieve.workspace.output_columns import json_lines

    for table in duplicate_tables(Corpus(call.folder)):
        sys.stdout.buffer.writelines(json_lines(table))


def verify(call: Namespace) -> int:
    """Check the store's and the newest version's checksums, and read it as trainers do. DIR can also be a version."""
    from mindsieve.query.published import find_version
    from mindsieve.query.verify import find_damage_in_store, find_problems, repair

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
    from mindsieve.query.published import find_version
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
