"""What each command does. The docstrings are the help."""

import gc
import json
import sys
from argparse import Namespace
from collections.abc import Callable

from mindsieve.cli.wording import describe_stats, describe_way
from mindsieve.config.errors import WrongCall

Command = Callable[[Namespace], int | None]
_MOST_WAYS = 20


def run(call: Namespace) -> None:
    """Clean, deduplicate and tokenise the inputs, and publish a version."""
    from mindsieve.cli.progress import progress_bars
    from mindsieve.config.loading import parse_overrides
    from mindsieve.flows.launch import launch

    settings = parse_overrides(call.set)
    gc.set_threshold(100_000)  # importing Prefect makes millions of objects, and no garbage
    with progress_bars() as progress:
        result = launch(call.inputs, call.out, call.recipe, settings, call.workers, progress)
    print(describe_stats(result))
    gc.freeze()  # spares the exit a walk through them


def docs(call: Namespace) -> None:
    """Print documents as JSON lines."""
    from mindsieve.reading.corpus import Corpus
    from mindsieve.reading.lines import json_lines

    for table in Corpus(call.folder).tables(kept=call.kept, reason=call.reason, sample=call.sample):
        sys.stdout.buffer.writelines(json_lines(table))


def why(call: Namespace) -> None:
    """Show one document's way through the layers."""
    from mindsieve.reading.corpus import Corpus
    from mindsieve.reading.why import ways

    count = 0
    for count, way in enumerate(ways(Corpus(call.folder), call.id), 1):
        if count > _MOST_WAYS:
            print(f"More than {_MOST_WAYS} documents have this id; `mindsieve docs` lists them all.")
            return
        print(describe_way(way))
    if not count:
        raise WrongCall(f"{call.folder} has no document with the id {call.id}; `mindsieve docs` lists them")


def stats(call: Namespace) -> None:
    """Show the funnel: what each layer dropped, and why."""
    from mindsieve.reading.stats import stats
    from mindsieve.workspace.folder import Workspace

    result = stats(Workspace.open(call.folder))
    print(json.dumps(result, indent=2) if call.json else describe_stats(result))


def templates(call: Namespace) -> None:
    """Print the lines that were removed from each site's pages, as JSON lines."""
    from mindsieve.reading.corpus import Corpus
    from mindsieve.reading.lines import json_lines

    sys.stdout.buffer.writelines(json_lines(Corpus(call.folder).templates()))


def verify(call: Namespace) -> int:
    """Check the newest version's checksums, and read it as trainers do. DIR can also be a version."""
    from mindsieve.reading.published import find_version
    from mindsieve.reading.verify import find_problems

    version = find_version(call.folder)
    problems = find_problems(version)
    for problem in problems:
        print(f"{version}: {problem}", file=sys.stderr)
    if not problems:
        print(f"{version}: every checksum matches, and the readers find the counts of the manifest.")
    return 1 if problems else 0


def forget(call: Namespace) -> None:
    """Take a crawl drop or an input file out of the next version."""
    from mindsieve.workspace.folder import Workspace
    from mindsieve.workspace.ledger import Ledger

    workspace = Workspace.open(call.folder)
    with workspace.lock():
        ledger = Ledger.load(workspace)
        files = ledger.forget(call.target)
        ledger.save(workspace)
    what = files[0].path if len(files) == 1 else f"{len(files):,} files"
    print(f"Forgot {what}. The next `mindsieve run` with --out {call.folder} publishes the change.")
