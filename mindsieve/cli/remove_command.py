"""`mindsieve remove`, which records, lists and lifts takedowns."""

from argparse import Namespace
from typing import TYPE_CHECKING

from mindsieve.cli.arguments import Subcommands, add_command, add_compute_options, positive
from mindsieve.cli.run_commands import launch_flow
from mindsieve.config.errors import RunFailed, WrongCall
from mindsieve.text.formatting import counted, list_some, visible

if TYPE_CHECKING:
    from mindsieve.workspace.folder import Workspace
    from mindsieve.workspace.takedowns import Takedown


def add_commands(subcommands: Subcommands) -> None:
    parser = add_command(subcommands, remove)
    for name, meaning in (
        ("id", "a document's id, as `docs` shows it; all that have it go"),
        ("host", "a host, with its subdomains"),
        ("url", "one page"),
        ("file", "a file with an id, a host or a URL on each line"),
    ):
        parser.add_argument(f"--{name}", nargs="+", action="extend", default=[], help=meaning)
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--erase", action="store_true", help="remove their text from the store too, for good")
    mode.add_argument("--undo", type=positive, metavar="N", help="lift that takedown; erased text does not return")
    mode.add_argument("--list", action="store_true", help="only show the takedowns")
    add_compute_options(parser)


def remove(call: Namespace) -> None:
    """Take documents and their copies out of the dataset, also in later crawl drops, and publish a version."""
    from mindsieve.takedown.request import Request, lift_takedown, record_takedown
    from mindsieve.workspace.folder import Workspace
    from mindsieve.workspace.migration import changing
    from mindsieve.workspace.takedowns import Takedowns

    workspace, request = Workspace.open(call.folder), Request(call.id, call.host, call.url, call.file, call.erase)
    if bool(call.list or call.undo) == bool(call.id or call.host or call.url or call.file):
        raise WrongCall("either name what is to go with --id, --host, --url or --file, or give --list or --undo")
    if call.list:
        for takedown in Takedowns.load(workspace).entries:
            print(_describe(takedown), *_describe_erasure(workspace, takedown), sep="\n")
        return
    with changing(workspace):
        if call.undo:
            lift_takedown(workspace, call.undo)
            print(f"Takedown {call.undo} is lifted.", flush=True)
        else:
            recorded = record_takedown(workspace, request)
            print(f"{_describe(recorded.takedown)} It names {counted(recorded.documents, 'document')} of the dataset.")
            if recorded.absent_hosts:
                print(visible(f"No document has come from these hosts yet: {list_some(recorded.absent_hosts)}."))
    if not workspace.latest.exists():
        print("There is no version yet. The first one will obey it.")
        return
    try:
        launch_flow("curate", call, out=call.folder, takedown=True)
    except (WrongCall, RunFailed) as error:
        raise RunFailed(f"{error}\nThe takedown is recorded. Repeat the command, or any run, to finish it.") from None
    if call.erase:
        (takedown,) = (each for each in Takedowns.load(workspace).entries if each.number == recorded.takedown.number)
        print(*_describe_erasure(workspace, takedown), sep="\n")


def _describe(takedown: "Takedown") -> str:
    named = list_some([*takedown.ids, *takedown.hosts, *takedown.urls], 5)
    return visible(f"Takedown {takedown.number}{', which erases' * takedown.erase}: {named}.")


def _describe_erasure(workspace: "Workspace", takedown: "Takedown") -> list[str]:
    from mindsieve.takedown.erasing import earlier_versions_with_text
    from mindsieve.workspace.takedowns import Takedowns

    if not takedown.erase:
        return []
    versions, copies = earlier_versions_with_text(workspace, takedown)
    lines = ["The text is erased from the store. Raw files were not touched."]
    if Takedowns.load(workspace).must_sweep:
        lines = ["The store can still hold the text until the next run has published."]
    if not versions and not copies:
        return [*lines, "No version or copy of one holds it."]
    lines += ["These versions and copies were published before, and can still hold it:"]
    lines += [visible(f"  {place}") for place in [*versions, *copies]]
    numbers = " ".join(str(int(each.name)) for each in versions)
    return lines + [f"`mindsieve gc DIR --version {numbers}` removes the versions, but no copy."] * bool(versions)
