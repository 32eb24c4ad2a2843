"""The text that `tune`, `diff`, `review` and `run --sample` print."""

import json
import shlex
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

from mindsieve.cli.output import describe_briefly
from mindsieve.text.formatting import visible

if TYPE_CHECKING:
    from mindsieve.tuning.review import Question

_WHY_UNDECIDED = {
    "scoring": "still need scoring by later layers",
    "dedup": "may change through dedup",
    "quantile": "may change as a quantile moves",
    "model": "need scoring by a new n-gram model, if the run fits one",
    "mix": "may change through mix",
}
_QUESTION_CHARACTERS = 1500


def describe_what_if(what_if: dict[str, Any], folder: str) -> str:
    least, most = what_if["kept_range"]
    kept = f"exactly {least:,}" if what_if["exact"] else f"about {least:,}" + f" to {most:,}" * (most > least)
    tokens = f" ({what_if['lost_tokens']:,} tokens)" if what_if["lost_tokens"] else ""
    lines = [*_changes(what_if["changes"]), ""]
    lines.append(f"Of {what_if['read']:,} documents, {what_if['kept_before']:,} are kept. A rerun would keep {kept}.")
    lines += _moves(what_if, tokens)
    if what_if["undecided"]:
        lines.append(f"Undecided: {what_if['undecided']:,}, which --list undecided prints")
        lines += [f"  {count:>11,}  {_WHY_UNDECIDED[cause]}" for cause, count in what_if["undecided_by"].items()]
    lines += [*_notes(what_if["caveats"]), *_examples(what_if["examples"])]
    if recipe := what_if["recipe"]:
        lines += ["", f"Wrote {recipe}. Apply it: mindsieve run {shlex.join(['--out', folder, '--recipe', recipe])}"]
    return _joined(lines)


def describe_comparison(comparison: dict[str, Any], folder: str) -> str:
    before, after, lines = comparison["before"], comparison["after"], []
    for name, each in (("Before", before), ("After", after)):
        recipe = each["recipe"]
        note = f": {recipe['note']}" if recipe["note"] else ""
        lines.append(f"{name + ':':<8}{each['path']}, recipe {recipe['name']} version {recipe['version']}{note}")
    lines += ["", *_changes(comparison["changes"]), "", f"{'':<40}{'before':>14}{'after':>14}{'change':>14}"]
    reasons = before["dropped"] | after["dropped"]
    rows = [(f"  {each}", before["dropped"].get(each, 0), after["dropped"].get(each, 0)) for each in reasons]
    for name, old, new in [("read", before["read"], after["read"]), *rows, ("kept", before["kept"], after["kept"])]:
        lines.append(f"{name:<40}{old:>14,}{new:>14,}" + f"{new - old:>+14,}" * (new != old))
    if None not in (old := before["tokens"], new := after["tokens"]):
        lines.append(f"{'tokens':<40}{old:>14,}{new:>14,}" + f"{new - old:>+14,}" * (new != old))
    if documents := comparison["documents"]:
        lines += ["", *_moves(documents)]
        for side, missing in (("added", "earlier"), ("removed", "later")):
            if documents[side]:
                lines.append(f"{side.title()}: {documents[side]:,} kept documents that the {missing} one did not read")
        lines += _examples(documents["examples"])
    return _joined([*lines, *_notes(comparison["caveats"])])


def describe_projection(projection: dict[str, Any], workspace: str) -> str:
    sample, width = projection["sample"], max([16, *map(len, projection["layers"])])
    lines = [
        f"That was a sample of {sample['documents']:,} documents, for which {sample['stored_bytes_read'] / 1e6:,.1f} "
        f"of {sample['stored_bytes'] / 1e6:,.1f} MB were read, "
        f"in {sample['files_read']:,} of {sample['files']:,} files.",
        f"Its workspace is {workspace}. The full run, projected:",
        "",
        f"{'layer':<{width}}{'documents out':>16}{'disk, MB':>14}{'CPU hours':>12}{'NPU hours':>12}",
    ]
    for layer, each in [*projection["layers"].items(), ("all", projection)]:
        hours = f"{each['cpu_hours']:>12,.4f}{each['card_hours']:>12,.4f}"
        lines.append(f"{layer:<{width}}{each['kept']:>16,}{each['disk_bytes'] / 1e6:>14,.1f}{hours}")
    tokens = f", {projection['tokens']:,} tokens" if projection["tokens"] else ""
    lines += ["", f"About {projection['read']:,} documents read, {projection['kept']:,} kept{tokens}."]
    return _joined([*lines, *_notes(projection["caveats"])])


def describe_sheet(sheet: dict[str, Any], folder: str) -> str:
    command = shlex.join(["mindsieve", "review", folder, "--read", sheet["file"]])
    lines = [f"Wrote {sheet['questions']:,} questions to {sheet['file']}."]
    return _joined([*lines, f"Write y or n in the column `verdict`, save it as CSV, and run: {command}"])


def describe_question(question: "Question", number: int, count: int, whole: bool = False) -> str:
    lines = ["", f"==== {number} of {count} ===="]
    for text in filter(lambda text: text is not None, (question.text, question.other)):
        shown = str(text) if whole else str(text)[:_QUESTION_CHARACTERS]
        lines += [f"| {line}" for line in (shown + "…" * (shown != text)).replace("\u3000", "  ").split("\n")]
        lines.append("----")
    return _joined(lines)


def describe_prompt(question: "Question") -> str:
    return visible(f"{question.wording} [y]es [n]o [s]kip [m]ore [q]uit: ")


def describe_findings(findings: dict[str, Any], folder: str) -> str:
    lines = [f"{findings['answered']:,} of {findings['drawn']:,} questions have a label."]
    if not findings["is_newest"]:
        lines.append(f"They are about version {findings['version']}, which is no longer the newest.")
    for name, each in findings["shares"].items():
        low, high = each["interval"]
        counts = f"{each['count']:,} of {each['of']:,}"
        lines.append(
            f"{name.replace('_', ' '):<20}{each['share']:>7.1%}  {counts}, 95% interval {low:.1%} to {high:.1%}"
        )
    lines += [f"  {count:,} good, and dropped by {reason}" for reason, count in findings["wrong_drops_by"].items()]
    lines += findings["advice"]
    if labels := findings["labels"]:
        lines.append(f"To train a scorer on the labels: mindsieve train quality ... --labels {shlex.quote(labels)}")
    endings = {
        True: "Passed: at least 90% of the kept text is good.",
        False: "Failed: under 90% of the kept text is good.",
        None: f"Not passed yet: label at least {findings['needed']} kept documents.",
    }
    return _joined([*lines, endings[findings["passed"]]])


def _changes(changes: list[dict[str, Any]]) -> list[str]:
    def shown(value: object) -> str:
        return json.dumps(value, ensure_ascii=False)

    lines = [f"{each['setting']}: {shown(each['before'])} -> {shown(each['after'])}" for each in changes]
    return lines or ["The settings are the same."]


def _moves(moves: dict[str, Any], tokens: str = "") -> Iterator[str]:
    yield f"Lost: {moves['lost']:,}{tokens}"
    yield from (f"  {count:>11,}  to {reason}" for reason, count in moves["lost_by"].items())
    yield f"Gained: {moves['gained']:,}"
    yield from (f"  {count:>11,}  from {reason}" for reason, count in moves["gained_from"].items())


def _examples(examples: dict[str, list[dict[str, Any]]]) -> Iterator[str]:
    for side, documents in examples.items():
        yield from ["", f"{side.title()}, for example:"] if documents else []
        for each in documents:
            yield from (f"  {line}" for line in describe_briefly(each, "" if side in ("lost", "added") else "was "))


def _notes(caveats: list[str]) -> list[str]:
    return [f"Note: {each}" for each in caveats]


def _joined(lines: Iterable[str]) -> str:
    return "\n".join(map(visible, lines))
