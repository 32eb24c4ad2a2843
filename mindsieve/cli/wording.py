"""The text that commands print."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from mindsieve.reading.why import Way

_EXCERPT_CHARACTERS = 300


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
    lines += [f"Note: {_visible(note)}" for note in stats["notes"]]
    if not stats["finished"]:
        lines.append("These are the newest version's figures; a later run has not finished.")
        lines += [f"Failed: {_visible(failure)}" for failure in stats["failures"]]
    lines.append(f"Version {stats['version']}: {_visible(stats['path'])}")
    return "\n".join(lines)


def describe_way(way: "Way") -> str:
    document = way.document
    lines = [f"{document['id']}: {'kept' if document['kept'] else 'dropped by ' + document['reason']}"]
    lines.append(f"  from {document['file']}, record {document['position']}, source {document['source']}")
    for layer, values in way.layers.items():
        dropped = (document["reason"] or "").startswith(f"{layer}.")
        lines.append(f"  {layer:<10}{_verdict(document) if dropped else 'passed'}")
        lines += [f"{'':<14}{name} = {_value(value)}" for name, value in values.items() if value is not None]
    if text := document["text"]:
        lines.append(f"  text: {text[:_EXCERPT_CHARACTERS]}{'…' * (len(text) > _EXCERPT_CHARACTERS)}")
    return "\n".join(map(_visible, lines))


def _verdict(document: dict[str, Any]) -> str:
    labels = {"duplicate_of": "copy of ", "value": "value ", "limit": "limit ", "detail": ""}
    evidence = [label + _value(document[name]) for name, label in labels.items() if document[name] is not None]
    return ", ".join([f"dropped: {document['reason']}", *evidence])


def _value(value: object) -> str:
    return f"{value:.6g}" if isinstance(value, float) else str(value)


def _visible(text: str) -> str:
    """Corpus text must not reach the terminal as control codes."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)
