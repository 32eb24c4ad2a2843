"""The commands that prepare and check a host: `models fetch` and `doctor`."""

import shlex
from argparse import Namespace

from mindsieve.cli.arguments import Subcommands, add_command, add_recipe, npus


def add_commands(subcommands: Subcommands) -> None:
    models = subcommands.add_parser("models", help="Gather a recipe's models for offline hosts.")
    fetching = add_command(models.add_subparsers(required=True, metavar="ACTION"), fetch, on_workspace=False)
    fetching.add_argument("--out", required=True, metavar="FOLDER", help="it can hold the models of several recipes")
    add_recipe(fetching)

    checking = add_command(subcommands, doctor, on_workspace=False)
    checking.add_argument("folder", nargs="?", metavar="DIR", help="a workspace that this host will use")
    checking.add_argument("--devices", type=npus, metavar="0-3", help="the NPUs that must work (default: any found)")


def fetch(call: Namespace) -> None:
    """Copy every model that a recipe names from a hub into one folder, for hosts that reach none."""
    from mindsieve.config.loading import load_recipe, parse_overrides
    from mindsieve.io.locations import identity
    from mindsieve.models.hub import MODELS_VARIABLE, gathering
    from mindsieve.pipeline import Pipeline

    with gathering(identity(call.out)) as names:
        Pipeline.build(load_recipe(call.recipe or "default", parse_overrides(call.set)))
    if not names:
        print("The recipe names no model to download. Models that it names by their path are yours to copy.")
        return
    print(f"Fetched {', '.join(names)}.")
    print(f"Copy the folder to each host, and there: export {MODELS_VARIABLE}={shlex.quote(identity(call.out))}")


def doctor(call: Namespace) -> int:
    """Check the versions, the server, a workspace, and each NPU's scores against the CPU's."""
    from mindsieve.tasks.doctor import examine

    failed = False
    for finding in examine(call.folder, call.devices):
        print(f"{'ok' if finding.is_well else 'FAIL':<5} {finding.subject:<10} {finding.message}", flush=True)
        failed |= not finding.is_well
    return int(failed)
