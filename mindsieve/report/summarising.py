"""Turns the survey of a whole dataset into its summary."""

from collections import defaultdict

import pyarrow as pa
import pyarrow.compute as pc

from mindsieve.config.overrides import GROUPS
from mindsieve.report.health import health_of
from mindsieve.report.samples import shown_lines, shown_samples
from mindsieve.report.summary import Group, Histogram, Rule, Summary, combined
from mindsieve.report.survey import AFTER, BEFORE, LENGTH, UNREAD, Survey, sums
from mindsieve.workspace.evidence import HIT, LATER, LIMIT, PASSED, SHARED
from mindsieve.workspace.state import Dataset

Counts = dict[str, dict[str, dict[float, int]]]  # name → series → place → documents


def summarise(survey: Survey, dataset: Dataset) -> Summary:
    rates = _tokens_a_byte(survey.groups)
    groups = {name: _groups(survey.groups.filter(pc.equal(survey.groups["group"], name)), rates) for name in GROUPS}
    counts: Counts = defaultdict(lambda: defaultdict(dict))
    for name, series, at, count in zip(*survey.counts.to_pydict().values(), strict=True):
        counts[name][series][at] = count
    lengths = _histogram(LENGTH, counts.pop(LENGTH, {}), [BEFORE, AFTER])
    documents = [sum(lengths.series[side].values()) for side in (BEFORE, AFTER)]
    unread = counts.pop(UNREAD, {}).get(PASSED, {})
    dropped = combined(groups["lang"]).dropped
    places = {layer: place for place, layer in enumerate(dataset.layers)}
    names = sorted(counts | dropped, key=lambda name: places.get(name.replace(":", ".").partition(".")[0], 0))
    return Summary(
        in_tokens=bool(rates),
        groups=groups,
        rules=[_rule(name, dropped.get(name, 0), counts[name]) for name in names if ":" not in name.partition(".")[0]],
        histograms=_histograms([_histogram(name, counts[name], [PASSED, HIT]) for name in names]),
        lengths=lengths,
        health=health_of(survey, documents, dataset.mask),
        samples=shown_samples(survey.samples, dataset.mask),
        lines=shown_lines(survey.lines, dataset.mask),
        unread_pages=sum(int(pages) * files for pages, files in unread.items()),
        partly_read_files=sum(unread.values()),
    )


def _tokens_a_byte(groups: pa.Table) -> dict[str | None, float]:
    """Of the kept text in each language, and under None of all. Empty if nothing was tokenised."""
    kept = groups.filter(pc.and_(pc.equal(groups["group"], "lang"), pc.greater(groups["tokens"], 0)))
    rates = {row["lang"]: row["tokens"] / row["bytes"] for row in sums(kept, ["lang"], ["bytes", "tokens"]).to_pylist()}
    return rates and rates | {None: pc.sum(kept["tokens"]).as_py() / pc.sum(kept["bytes"]).as_py()}


def _groups(rows: pa.Table, rates: dict[str | None, float]) -> list[Group]:
    groups: dict[str | None, Group] = {}
    for _, label, lang, reason, documents, size, tokens in zip(*rows.to_pydict().values(), strict=True):
        group = groups.get(label) or groups.setdefault(label, Group(label=label))
        if not reason:
            group.kept += documents
            group.kept_size += tokens if rates else size
            continue
        layer = reason.partition(".")[0]
        group.lost[layer] = group.lost.get(layer, 0) + size * rates.get(lang, rates.get(None, 1))
        if documents:
            group.dropped[reason] = group.dropped.get(reason, 0) + documents
    return sorted(groups.values(), key=lambda group: (group.label is None, -group.documents, group.label))


def _rule(reason: str, dropped: int, series: dict[str, dict[float, int]]) -> Rule:
    """Verdicts give the drops, since a duplicate that was hit can come back as an heir."""
    later, shared = (sum(series[name].values()) for name in (LATER, SHARED))
    return Rule(reason=reason, dropped=dropped, hits=dropped + later, sole=max(dropped - shared, 0))


def _histogram(name: str, counts: dict[str, dict[float, int]], wanted: list[str]) -> Histogram:
    series = {each: {int(at): count for at, count in counts.get(each, {}).items()} for each in wanted}
    limits = counts.get(LIMIT, {})
    return Histogram(name=name, series=series, limits=sorted(sorted(limits, key=lambda at: -limits[at])[:6]))


def _histograms(found: list[Histogram]) -> list[Histogram]:
    """Without those that show nothing, and without a column whose values a rule's histogram has."""

    def totals(histogram: Histogram) -> dict[int, int]:
        passed, hit = histogram.series[PASSED], histogram.series[HIT]
        return {at: passed.get(at, 0) + hit.get(at, 0) for at in passed.keys() | hit.keys()}

    of_rules = [totals(each) for each in found if ": " not in each.name]
    return [
        each
        for each in found
        if (bins := totals(each))
        and (len(bins) > 1 or (each.limits and each.series[PASSED]))
        and (": " not in each.name or bins not in of_rules)
    ]
