"""Turns the merged statistics of a dataset into its summary.

Only kept text is tokenised. The tokens of other text are estimated from its bytes, at the rate of the kept text in the
same language.
"""

from collections import defaultdict

import pyarrow as pa
import pyarrow.compute as pc

from mindsieve.config.overrides import GROUPS
from mindsieve.report.health import health_of
from mindsieve.report.samples import shown_lines, shown_samples
from mindsieve.report.statistics import AFTER, BEFORE, LENGTH, UNREAD, Statistics, sums
from mindsieve.report.summary import Group, Histogram, Rule, Summary, combined
from mindsieve.workspace.rule_statistics import HIT, LATER, LIMIT, PASSED, SHARED
from mindsieve.workspace.state import Dataset

Counts = dict[str, dict[str, dict[float, int]]]  # name → series → place → documents


def summarise(statistics: Statistics, dataset: Dataset) -> Summary:
    rates = _tokens_a_byte(statistics.groups)
    groups = {
        name: _groups(statistics.groups.filter(pc.equal(statistics.groups["group"], name)), rates) for name in GROUPS
    }
    counts: Counts = defaultdict(lambda: defaultdict(dict))
    for name, series, at, count in zip(*statistics.counts.to_pydict().values(), strict=True):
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
        health=health_of(statistics, documents, dataset.mask),
        samples=shown_samples(statistics.samples, dataset.mask),
        lines=shown_lines(statistics.lines, dataset.mask),
        unread_pages=sum(int(pages) * files for pages, files in unread.items()),
        partly_read_files=sum(unread.values()),
    )


def _tokens_a_byte(groups: pa.Table) -> dict[str | None, float]:
    """Tokens per byte of the kept text, by language and under None for all. Empty if nothing was tokenised."""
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
    """Drops are counted from the final decisions, since a duplicate that was hit can return as a replacement copy."""
    later, shared = (sum(series[name].values()) for name in (LATER, SHARED))
    return Rule(reason=reason, dropped=dropped, hits=dropped + later, sole=max(dropped - shared, 0))


def _histogram(name: str, counts: dict[str, dict[float, int]], wanted: list[str]) -> Histogram:
    series = {each: {int(at): count for at, count in counts.get(each, {}).items()} for each in wanted}
    limits = counts.get(LIMIT, {})
    return Histogram(name=name, series=series, limits=sorted(sorted(limits, key=lambda at: -limits[at])[:6]))


def _histograms(found: list[Histogram]) -> list[Histogram]:
    """Leaves out those that show nothing, and a column's histogram if a rule has the same one."""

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
