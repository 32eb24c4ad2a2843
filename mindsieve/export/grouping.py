"""Chooses which crawl drops are shuffled and written together. Each is alone until there are too many files."""

from collections.abc import Sequence
from dataclasses import dataclass

from mindsieve.config.export import ExportSettings
from mindsieve.export.layout import Layout

MOST_FILES = 256  # a trainer keeps two descriptors open for each, and usually may have 1,024


@dataclass(frozen=True)
class Group:
    members: range  # places in the list of crawl drops
    first_part: int  # a MindRecord file cannot be renamed, so groups keep their numbers and compaction leaves gaps
    layout: Layout


def plan_groups(tokens: Sequence[int], settings: ExportSettings) -> list[Group]:
    """Replays the crawl drops' arrival, merging the two smallest neighbours whenever the files are too many.

    So one more crawl drop changes at most a few groups, and rewrites little more than its own size.
    """
    groups: list[Group] = []
    next_part = 0
    for place in range(len(tokens)):
        first = groups[-1].members.stop if groups else 0
        if sum(tokens[first : place + 1]) < settings.ranks:  # too few to give each rank a row: it joins a neighbour
            if groups:
                first, next_part = groups[-1].members.start, groups.pop().first_part
            elif place + 1 < len(tokens):
                continue
        layout = Layout.plan(sum(tokens[first : place + 1]), settings, MOST_FILES // 4)
        groups.append(Group(range(first, place + 1), next_part, layout))
        next_part += layout.files
        while sum(group.layout.files for group in groups) > MOST_FILES:
            merged = [(_merge(groups[at], groups[at + 1], settings), at) for at in range(len(groups) - 1)]
            fewer = [
                (new, at) for new, at in merged if new.layout.files < sum(g.layout.files for g in groups[at : at + 2])
            ]
            if not fewer:
                break
            new, at = min(reversed(fewer), key=lambda pair: pair[0].layout.tokens)
            groups[at : at + 2] = [new]
    return groups


def one_group(tokens: Sequence[int], settings: ExportSettings) -> list[Group]:
    return [Group(range(len(tokens)), 0, Layout.plan(sum(tokens), settings, MOST_FILES))] if tokens else []


def _merge(first: Group, second: Group, settings: ExportSettings) -> Group:
    tokens, files = first.layout.tokens + second.layout.tokens, first.layout.files + second.layout.files
    layout = Layout.plan(tokens, settings, files // 2)
    return Group(range(first.members.start, second.members.stop), first.first_part, layout)
