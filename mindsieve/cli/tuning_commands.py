"""The commands that try thresholds, compare versions and review a sample: `tune`, `diff` and `review`."""

import json
import sys
from argparse import ArgumentTypeError, Namespace
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mindsieve.cli import tuning_output
from mindsieve.cli.arguments import Subcommands, add_command, add_settings, positive
from mindsieve.config.errors import WrongCall

if TYPE_CHECKING:
    import pyarrow as pa

    from mindsieve.tuning.review import Question, ReviewStore

_KINDS = ("kept", "dropped", "language", "pairs", "paraphrases", "flags")


def add_commands(subcommands: Subcommands) -> None:
    tuning, comparing, reviewing = (add_command(subcommands, command) for command in (tune, diff, review))
    add_settings(tuning)
    tuning.add_argument("--propose", nargs="*", metavar="SETTING", help="take these, or the usual ones, from quantiles")
    tuning.add_argument("--tail", type=_tail, metavar="SHARE", help="what each proposal cuts off (default: 0.01)")
    tuning.add_argument("--write", metavar="FILE", help="save the whole recipe as a new YAML file, a version higher")
    comparing.add_argument(
        "others", nargs="*", metavar="DIR|N", help="another workspace or version, or version numbers"
    )
    for each, sides in ((tuning, ["undecided"]), (comparing, ["added", "removed"])):
        each.add_argument("--list", choices=["lost", "gained", *sides], help="print all of those as JSON lines")
        each.add_argument("--examples", type=_count, default=3, metavar="N", help="of each kind (default: 3)")

    reviewing.add_argument("--size", type=positive, default=50, metavar="N", help="of each kind (default: 50)")
    reviewing.add_argument("--kinds", nargs="+", choices=_KINDS, default=_KINDS, metavar="KIND", help=", ".join(_KINDS))
    reviewing.add_argument("--seed", type=_count, default=0, metavar="N", help="another one draws other documents")
    mode = reviewing.add_mutually_exclusive_group()
    mode.add_argument("--write", metavar="FILE", help="write the questions to a new CSV file, and ask nothing")
    mode.add_argument("--read", metavar="FILE", help="take the labels from that file")
    mode.add_argument("--report", action="store_true", help="only report on the labels so far")
    for each in (tuning, comparing, reviewing):
        each.add_argument("--json", action="store_true", help="print JSON")


def tune(call: Namespace) -> None:
    """Show what other thresholds would keep and lose, from stored columns, or propose some."""
    from mindsieve.config.loading import parse_overrides
    from mindsieve.query.corpus import Corpus
    from mindsieve.recipes.choosing import beyond_version
    from mindsieve.tuning.outcomes import Outcomes
    from mindsieve.tuning.proposals import next_recipe, propose, recipe_text
    from mindsieve.tuning.what_if import WhatIf

    settings, proposes = parse_overrides(call.set), call.propose is not None or call.tail is not None
    if not settings and not proposes and not call.write:
        raise WrongCall("name a threshold to try, as in --set rules.min_chars=200, or ask for some with --propose")
    outcomes = Outcomes(Corpus(call.folder))
    settings = beyond_version(outcomes.corpus.workspace, outcomes.corpus.dataset) | settings
    if proposes:
        settings = propose(outcomes, settings, call.propose or [], call.tail or 0.01)
    what_if = WhatIf(outcomes, settings)
    if call.write:
        _write_new(call.write, recipe_text(next_recipe(what_if.old, what_if.new, settings)))
    if call.list:
        _print_lines(what_if.documents(call.list))
    else:
        _print(call, what_if.summary(call.examples) | {"recipe": call.write}, tuning_output.describe_what_if)


def diff(call: Namespace) -> None:
    """Compare two versions or workspaces: settings, funnel, and documents that only one of them keeps."""
    from mindsieve.tuning.comparison import Moves, compare, find_versions

    before, after = find_versions(call.folder, call.others)
    if call.list:
        _print_lines(Moves(before, after).documents(call.list))
    else:
        _print(call, compare(before, after, call.examples), tuning_output.describe_comparison)


def review(call: Namespace) -> int:
    """Ask a person to label a sample. The exit status is 0 once nine tenths of the kept text is good."""
    from mindsieve.query.corpus import Corpus
    from mindsieve.tuning.outcomes import Outcomes
    from mindsieve.tuning.review import ReviewStore, draw_questions, result_key
    from mindsieve.tuning.review_csv import questions_csv, read_labels

    outcomes = Outcomes(Corpus(call.folder))
    store, newest = ReviewStore(outcomes.corpus.workspace), result_key(outcomes)
    result = newest
    if call.read:
        store.record(given := read_labels(Path(call.read).expanduser()))
        result = store.questions[next(iter(given))].result
    elif not call.report:
        questions = store.add(draw_questions(outcomes, list(dict.fromkeys(call.kinds)), call.size, call.seed))
        if not questions:
            raise WrongCall(f"{call.folder} has no documents of these kinds: {', '.join(call.kinds)}")
        if call.write:
            _write_new(call.write, questions_csv(questions))
            _print(call, {"questions": len(questions), "file": call.write}, tuning_output.describe_sheet)
            return 0
        _ask(store, [each for each in questions if each.answer is None])
    findings = store.findings(result) | {"is_newest": result == newest}
    _print(call, findings, tuning_output.describe_findings)
    return 0 if findings["passed"] else 1


def _ask(store: "ReviewStore", questions: list["Question"]) -> None:
    """Asks on stderr, so that stdout has only the findings."""
    from mindsieve.tuning.review_csv import ANSWERS

    for number, question in enumerate(questions, 1):
        print(tuning_output.describe_question(question, number, len(questions)), file=sys.stderr)
        reply = ""
        while reply not in (*ANSWERS, "s"):
            print(tuning_output.describe_prompt(question), end="", file=sys.stderr, flush=True)
            line = sys.stdin.readline()
            if not line or (reply := line.strip().lower()) == "q":
                print(file=sys.stderr)
                return
            if reply == "m":
                print(tuning_output.describe_question(question, number, len(questions), whole=True), file=sys.stderr)
        if reply != "s":
            store.record({question.key: ANSWERS[reply]})


def _print(call: Namespace, result: dict[str, Any], describe: Callable[[dict[str, Any], str], str]) -> None:
    print(json.dumps(result, indent=2) if call.json else describe(result, call.folder))


def _print_lines(tables: Iterable["pa.Table"]) -> None:
    from mindsieve.workspace.output_columns import json_lines

    for table in tables:
        sys.stdout.buffer.writelines(json_lines(table))


def _write_new(name: str, text: str) -> None:
    try:
        with Path(name).expanduser().open("xb") as file:
            file.write(text.encode())
    except FileExistsError:
        raise WrongCall(f"{name} exists, and may hold your work; name a new file") from None
    except OSError as error:
        raise WrongCall(f"cannot write {name}: {error.strerror}") from None


def _count(word: str) -> int:
    if not word.isdecimal() or len(word) > 9:
        raise ArgumentTypeError(f"{word} is not a whole number from 0")
    return int(word)


def _tail(word: str) -> float:
    if not 0 < (share := float(word)) <= 0.5:
        raise ArgumentTypeError(f"{word} is not a share above 0 and up to 0.5")
    return share
