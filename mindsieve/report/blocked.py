"""Takes a blocked host's text out of a summary. Stored surveys do not depend on the list, so this comes after them."""

import re
from collections.abc import Sequence

import pyarrow as pa

from mindsieve.config.rules import RulesSettings
from mindsieve.layers.rules.block_lists import BlockLists
from mindsieve.report.summary import Summary

_MASKED_HOST = re.compile(r"(?:[^/]*//)?[^/?#]*<")  # such as an IP address, which may be on the list


def without_blocked_hosts(summary: Summary, settings: RulesSettings, layers: Sequence[str]) -> Summary:
    """Of the drops up to `rules`, and of the removed lines. What passed `rules` is not blocked, or is exempt."""
    if "rules" not in layers or not (settings.block_hosts or settings.block_hosts_files):
        return summary
    early = layers[: layers.index("rules") + 1]
    kinds = {kind for kind in summary.samples if kind.partition(".")[0] in early and not kind.endswith(".")}
    urls = [each.url for kind in kinds for each in summary.samples[kind] if each.url]
    urls += [f"http://{each.site}" for each in summary.lines]
    entries = BlockLists(settings).blocked_hosts(pa.array(urls, pa.large_string())).to_pylist() if urls else []
    blocked = {url for url, entry in zip(urls, entries, strict=True) if entry or _MASKED_HOST.match(url)}
    samples = {
        kind: left
        for kind, some in summary.samples.items()
        if (left := [each for each in some if kind not in kinds or each.url not in blocked])
    }
    lines = [each for each in summary.lines if f"http://{each.site}" not in blocked]
    return summary.model_copy(update={"samples": samples, "lines": lines})
