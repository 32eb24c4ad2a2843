"""The text that `run` and the commands that read a workspace print. Corpus text goes through `visible` first."""

from collections import Counter, defaultdict
from typing import TYPE_CHECKING, Any

from mindsieve.text.formatting import visible

if TYPE_CHECKING:
    from mindsieve.query.mindrecord_row import Row
    from mindsieve.query.why import Trace
    from mindsieve.workspace.garbage import Garbage

_EXCERPT_CHARACTERS = 300
_MOST_NAMES, _MOST_REMOVED = 8, 100
_HELD = "An alarm holds the result back; `mindsieve resume DIR --accept-alarms` publishes it."
_MOST_ALARMS, _MOST_SUBJECTS = 5, 4


def describe_stats(stats: dict[str, Any]) -> str:
    lines = [f"{'layer':<34}{'in':>13}{'dropped':>13}{'out':>13}{'kept':>8}"]
    for stage in stats["funnel"]:
        entered, left = stage["entered"], stage["left"]
        rate = f"{left / entered:.1%}" if entered else "-"
        lines.append(f"{stage['layer']:<34}{entered:>13,}{entered - left:>13,}{left:>13,}{rate:>8}")
        lines += [f"  {reason:<45}{count:>13,}" for reason, count in stage["dropped"].items()]
    read, kept, crawl_drops = stats["read"], stats["kept"], len(stats["crawl_drops"])
    tokens = "" if stats["tokens"] is None else f", {stats['tokens']:,} tokens"
    lines += ["", f"Read {read:,} = kept {kept:,} + dropped {read - kept:,}{tokens}."]
    lines.append(f"The dataset holds {crawl_drops} crawl drop{'s' * (crawl_drops != 1)}.")
    lines += [f"Note: {visible(note)}" for note in stats["notes"]]
    lines += describe_alarms(stats["alarms"])
    lines += [f"Report: {visible(stats['report'])}"] if stats["report"] else []
    if stats["held"]:
        return "\n".join([*lines, f"These figures are not published. {_HELD}"])
    if not stats["finished"]:
        lines.append("These are the newest version's figures; a later run has not finished.")
        lines += [f"Failed: {visible(failure)}" for failure in stats["failures"]]
    lines.append(f"Version {stats['version']}: {visible(stats['path'])}")
    return "\n".join(lines)


def describe_alarms(alarms: list[dict[str, Any]]) -> list[str]:
    """A few lines, so that the funnel stays in view. Sources or domains that vanish through one rule share an entry."""
    groups = defaultdict(list)
    for alarm in sorted(alarms, key=lambda alarm: not alarm["holds"]):
        subject = alarm["subject"].partition(" ")[0] if alarm["kind"] == "vanishing" else alarm["subject"]
        groups[alarm["kind"], subject, alarm["rule"], alarm["holds"]].append(alarm)
    lines, shown = [], list(groups.values())[:_MOST_ALARMS]
    for alike in shown:
        lines += [
            f"Alarm{' (holds)' * alike[0]['holds']}: {_alarm_message(alike)}",
            f"    {visible(alike[0]['command'])}",
        ]
    if more := len(alarms) - sum(map(len, shown)):
        lines.append(f"Alarms not shown: {more:,}. `mindsieve stats DIR --json` lists them all.")
    if alarms and not any(alarm["holds"] for alarm in alarms):
        lines.append("These alarms only warn. List the drops that you mean to make in alarms.expected.")
    return lines


def _alarm_message(alike: list[dict[str, Any]]) -> str:
    first = alike[0]
    if len(alike) == 1:
        return first["message"]
    names = [alarm["subject"].partition(" ")[2] for alarm in alike[:_MOST_SUBJECTS]]
    more = f" and {len(alike) - _MOST_SUBJECTS:,} more" * (len(alike) > _MOST_SUBJECTS)
    return (
        f"{len(alike):,} {first['subject'].partition(' ')[0]}s each lost over {100 * first['limit']:.4g}% of their "
        f"documents, chiefly by {first['rule']}: {', '.join(names)}{more}."
    )


def describe_status(status: dict[str, Any]) -> str:
    width = max([14, *map(len, status["layers"])])
    lines, details = [f"{'layer':<{width}}{'done':>9}{'missing':>9}{'failed':>9}"], []
    for layer, parts in status["layers"].items():
        lines.append(
            f"{layer:<{width}}" + "".join(f"{len(parts[state]):>9,}" for state in ("done", "missing", "failed"))
        )
        if missing := parts["missing"]:
            more = ", and more that --json lists" * (len(missing) > _MOST_NAMES)
            details.append(f"Missing in {layer}: {', '.join(missing[:_MOST_NAMES])}{more}")
        details += [f"Failed in {layer}: {part}: {error}" for part, error in parts["failed"].items()]
    if status["state"] != "held" and not any(parts["failed"] for parts in status["layers"].values()):
        details += [f"Failed: {failure}" for failure in status["failures"]]
    endings = {
        "finished": "The last run finished.",
        "running": "A run is under way.",
        "failed": "The last run failed. `mindsieve resume` goes on with it.",
        "unfinished": "The last run stopped before it published. `mindsieve resume` goes on with it.",
        "held": f"The last run did all its work. {_HELD}",
        "new": "No run has started.",
    }
    waiting = [f"Waiting in the inbox: {', '.join(status['waiting'])}"] * bool(status["waiting"])
    return "\n".join([*lines, "", *map(visible, details + waiting), endings[status["state"]]])


def describe_garbage(garbage: "Garbage") -> str:
    lines = [f"version {int(path.name)}: {path}" for path in garbage.versions]
    layers = Counter(path.parent.parent.name for path in garbage.results if path.is_dir())
    lines += [f"{layer}: {count:,} unused result{'s' * (count > 1)}" for layer, count in layers.items()]
    if records := len(garbage.results) - layers.total():
        lines.append(f"{records:,} records of earlier runs")
    kept = "\nThe last run has not finished, so its results stay." * garbage.run_is_unfinished
    if not lines:
        return f"There is nothing to remove.{kept}"
    return f"To remove, freeing {garbage.bytes / 1e6:,.1f} MB:\n  " + "\n  ".join(lines) + kept


def describe_trace(trace: "Trace") -> str:
    document = trace.document
    lines = [f"{document['id']}: {'kept' if document['kept'] else 'dropped by ' + document['reason']}"]
    lines.append(f"  from {document['file']}, record {document['position']}, source {document['source']}")
    for layer, values in trace.layers.items():
        dropped = (document["reason"] or "").startswith(f"{layer}.")
        lines.append(f"  {layer:<11} {_describe_drop(document) if dropped else 'passed'}")
        known = {name: value for name, value in values.items() if value is not None}
        removed = (known.pop("boilerplate_removed", "")).splitlines()
        lines += [f"{'':<16}{name} = {shown_value(value)}" for name, value in known.items()]
        lines += [f"{'':<16}removed: {excerpt(line)}" for line in removed[:_MOST_REMOVED] if line.strip()]
        if more := len(removed[_MOST_REMOVED:]):
            lines.append(f"{'':<16}and {more:,} more lines, which the column boilerplate_removed holds")
        for passage, holder in trace.passages if layer == "passages" else []:
            lines.append(f"{'':<16}removed {len(passage):,} characters that stay in {holder}: {excerpt(passage)}")
    if text := document["text"]:
        lines.append(f"  text: {excerpt(text)}")
    return "\n".join(map(visible, lines))


def describe_row(row: "Row") -> str:
    lines = [f"row {row.number}: row {row.in_file} of {row.file}, with {row.padding:,} tokens of padding"]
    lines += [f"  {name} = {shown_value(value)}" for name, value in row.summary.items()]
    for piece in row.pieces:
        span = f"tokens {piece.start}-{piece.start + piece.tokens - 1}"
        rest = "to its end" if piece.ends else "going on in another row"
        lines.append(f"  {span}: {piece.id}, source {piece.source}, from its token {piece.document_start}, {rest}")
        lines += [f"    | {line}" for line in piece.text.split("\n")]
    return "\n".join(map(visible, lines))


def describe_briefly(document: dict[str, Any], tense: str = "") -> list[str]:
    """Two lines: the outcome with the value that decided it, and the start of the text or why there is none."""
    details = [f"{name} {shown_value(document[name])}" for name in ("value", "limit") if document[name] is not None]
    text, detail = document["text"], document.get("detail")
    outcome = ", ".join([tense + (document["reason"] or "kept"), *details, *([detail] if text and detail else [])])
    text = text or detail or ""
    return [visible(f"{document['id']}: {outcome}"), visible(f"  {excerpt(text)}")]


def excerpt(text: str) -> str:
    return text[:_EXCERPT_CHARACTERS] + "…" * (len(text) > _EXCERPT_CHARACTERS)


def _describe_drop(document: dict[str, Any]) -> str:
    labels = {"duplicate_of": "copy of ", "value": "value ", "limit": "limit ", "detail": ""}
    details = [label + shown_value(document[name]) for name, label in labels.items() if document[name] is not None]
    return ", ".join([f"dropped: {document['reason']}", *details])


def shown_value(value: object) -> str:
    return f"{value:.6g}" if isinstance(value, float) else str(value)
