"""Measures and applies the published rules for the `rules` layer. If none of them is set, it does nothing."""

from collections.abc import Iterator

import pyarrow as pa

from mindsieve.config.published_rules import LINE_REMOVAL, PublishedRules
from mindsieve.documents import Documents
from mindsieve.engine.groups import thresholds
from mindsieve.layer import Columns, Hit


class Published:
    def __init__(self, settings: PublishedRules) -> None:
        self.settings, limits = settings, settings.published_limits()
        self.rules = [name for name in limits if name != LINE_REMOVAL]
        by_domain = LINE_REMOVAL in limits and any("domain" in entry for entry in settings.line_overrides())
        self.reads = ("lang",) * bool(limits) + ("domain",) * by_domain
        measured = [name for name in PublishedRules.threshold_names() if name != LINE_REMOVAL] if limits else []
        self.columns = dict.fromkeys(map(_column, measured), pa.float64())
        if LINE_REMOVAL in limits:
            self.columns["text"] = pa.large_string()

    def measure(self, documents: Documents) -> Columns:
        if not self.columns:
            return {}
        from mindsieve.layers.rules.published.measures import (
            measure_values,  # the default run never compiles its kernels
        )

        values = measure_values(documents, self.settings)
        return {name: values[name] for name in self.columns}

    def decide(self, documents: Documents) -> Iterator[Hit]:
        for rule in self.rules:
            value, limit = documents.values(_column(rule)), thresholds(self.settings, rule, documents)
            yield Hit(rule, value < limit if "_min_" in rule else value > limit, value, limit)


def _column(rule: str) -> str:
    return rule.replace("_min_", "_").replace("_max_", "_")
