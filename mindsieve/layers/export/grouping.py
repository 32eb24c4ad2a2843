"""Chooses which crawl drops are shuffled and written together. Each is alone until there are too many files."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import pairwise

from mindsieve.config.export import ExportSettings
from mindsieve.layers.export.layout import Layout

MOST_FILES = 256  # a trainer keeps two descriptors open for each, and usually may have 1,024


@dataclass(frozen=True)
class Group:
    members: range  # places in the list of crawl drops
    first_part: int  # a MindRecord file cannot be renamed, so groups keep their numbers and compaction leaves gaps
    layout: Layout


def plan_groups(tokens: Sequence[int], settings: ExportSettings) -> list[Group]:
    """Replays the crawl drops' arrival, and compacts whenever the files are too many.

    So one more crawl drop changes only a few groups, and the others' files are shared with the last version.
    """
    packed = cache(lambda count: Layout.plan(count, settings, most_files=0))  # as few files as can hold them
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
        while sum(group.layout.files for group in groups) > MOST_FILES:
            if (best := _cheapest(groups, packed, settings.ranks)) is None:
                break
            old = groups[best]
            members = range(old[0].members.start, old[-1].members.stop)
            groups[best] = [Group(members, old[0].first_part, packed(sum(each.layout.tokens for each in old)))]
        next_part = groups[-1].first_part + groups[-1].layout.files
    return groups


def one_group(tokens: Sequence[int], settings: ExportSettings) -> list[Group]:
    return [Group(range(len(tokens)), 0, Layout.plan(sum(tokens), settings, MOST_FILES))] if tokens else []


def _cheapest(groups: list[Group], packed: Callable[[int], Layout], ranks: int) -> slice | None:
    """The group, or the two neighbours, whose packing frees files for the fewest tokens written again.

    Two are joined only if one file a rank holds them, so that a step's cost has a bound however large the dataset.
    """
    layouts, choices = [group.layout for group in groups], []
    costs = [layout.tokens for layout in layouts[:-1]] + [0]  # the newest has to be written anyway
    for at, layout in enumerate(layouts):
        if layout.files > ranks and (freed := layout.files - packed(layout.tokens).files):
            choices.append((costs[at] / freed, at, at + 1))
    for at, (first, second) in enumerate(pairwise(layouts)):
        if packed(first.tokens + second.tokens).files == ranks:
            # Joining unequal ones counts for more, or each small crawl drop would rewrite the same large neighbour.
            imbalance = (max(first.tokens, second.tokens) / min(first.tokens, second.tokens)) ** 0.5
            freed = first.files + second.files - ranks
            choices.append(((costs[at] + costs[at + 1]) * imbalance / freed, at, at + 2))
    return slice(*min(choices)[1:]) if choices else None
