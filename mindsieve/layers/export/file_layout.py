"""Plans the token files: which crawl drops are shuffled together, and how their tokens are cut into rows and files.

A trainer's ranks must get equal numbers of rows, so a group has a multiple of `export.ranks` files of equal length.
Each crawl drop is a group of its own until the files are too many. Then groups are compacted, cheapest first.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import pairwise

import numpy as np

from mindsieve.config.errors import RunFailed
from mindsieve.config.export import ExportSettings

MOST_FILES = 256  # a trainer keeps two descriptors open for each, and usually may have 1,024
_MAX_TOKENS_PER_FILE = 1_000_000_000  # what a MindRecord header has room for


@dataclass(frozen=True)
class FileLayout:
    """How one stream of tokens is cut into files that have the same number of rows."""

    tokens: int
    seq_length: int
    files: int

    @classmethod
    def plan(cls, tokens: int, settings: ExportSettings, most_files: int) -> "FileLayout":
        if tokens < settings.ranks:
            raise RunFailed(
                f"the {tokens} tokens that were kept cannot fill {settings.ranks} ranks; lower export.ranks"
            )
        part_tokens = max(settings.part_tokens, settings.seq_length)
        per_rank = 1 << (_ceil(tokens, part_tokens * settings.ranks) - 1).bit_length()  # a power of two suits workers
        per_rank = max(
            min(per_rank, most_files // settings.ranks), _ceil(tokens, _MAX_TOKENS_PER_FILE * settings.ranks)
        )
        return cls(tokens, settings.seq_length, per_rank * settings.ranks)

    @property
    def rows_per_file(self) -> int:
        return _ceil(self.tokens, self.seq_length * self.files)

    @property
    def rows(self) -> int:
        return self.rows_per_file * self.files

    def row_offsets(self, file: int) -> np.ndarray:
        """Where each of the file's rows starts in the stream, and where the last one ends.

        All rows are full except the stream's last few. Those share the remaining tokens evenly, so that each is at
        least half full if there are tokens enough.
        """
        room = self.rows * self.seq_length - self.tokens
        short = min(self.rows, max(1, _ceil(2 * room, self.seq_length)))
        full = self.rows - short
        rows = np.arange(file * self.rows_per_file, (file + 1) * self.rows_per_file + 1)
        shared = np.maximum(rows - full, 0) * (short * self.seq_length - room) // short
        return np.minimum(rows, full) * self.seq_length + shared


@dataclass(frozen=True)
class Group:
    """Consecutive crawl drops that are shuffled and written together."""

    members: range  # indexes in the list of crawl drops
    first_part: int  # a MindRecord file cannot be renamed, so groups keep their numbers and compaction leaves gaps
    layout: FileLayout


def plan_groups(tokens: Sequence[int], settings: ExportSettings) -> list[Group]:
    """Groups crawl drops with these token counts, by adding them one at a time and compacting when it is needed.

    The plan for one more crawl drop thus differs in a few groups only, and the others keep their files.
    """
    packed = cache(lambda count: FileLayout.plan(count, settings, most_files=0))  # as few files as can hold them
    groups: list[Group] = []
    next_part = 0
    for place in range(len(tokens)):
        first = groups[-1].members.stop if groups else 0
        if sum(tokens[first : place + 1]) < settings.ranks:  # too few to give each rank a row: it joins a neighbour
            if groups:
                first, next_part = groups[-1].members.start, groups.pop().first_part
            elif place + 1 < len(tokens):
                continue
        layout = FileLayout.plan(sum(tokens[first : place + 1]), settings, MOST_FILES // 4)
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
    return [Group(range(len(tokens)), 0, FileLayout.plan(sum(tokens), settings, MOST_FILES))] if tokens else []


def rows_to_add(rows: list[int], tokens: list[int], ranks: int) -> list[int]:
    """How many rows each file must gain to make the total a multiple of `ranks`. The last files gain them."""
    lacking, more = -sum(rows) % ranks, [0] * len(rows)
    # The first pass at most doubles a file's rows, so that few documents are split.
    for limits in ([2 * count for count in rows], tokens):
        for file in reversed(range(len(rows))):
            added = min(lacking, min(limits[file], tokens[file]) - rows[file] - more[file])
            more[file], lacking = more[file] + added, lacking - added
    if lacking:
        raise RunFailed(f"the {sum(tokens)} tokens cannot be shared evenly by {ranks} ranks; lower export.ranks")
    return more


def _cheapest(groups: list[Group], packed: Callable[[int], FileLayout], ranks: int) -> slice | None:
    """The group to compact, or the two neighbours to join: whichever rewrites the fewest tokens for each file freed.

    Two are joined only if the result needs just one file for each rank, which bounds the cost of a step.
    """
    layouts, choices = [group.layout for group in groups], []
    costs = [layout.tokens for layout in layouts[:-1]] + [0]  # the newest has to be written anyway
    for at, layout in enumerate(layouts):
        if layout.files > ranks and (freed := layout.files - packed(layout.tokens).files):
            choices.append((costs[at] / freed, at, at + 1))
    for at, (first, second) in enumerate(pairwise(layouts)):
        if packed(first.tokens + second.tokens).files == ranks:
            # Unequal sizes are penalised, or each small crawl drop would rewrite the same large neighbour.
            imbalance = (max(first.tokens, second.tokens) / min(first.tokens, second.tokens)) ** 0.5
            freed = first.files + second.files - ranks
            choices.append(((costs[at] + costs[at + 1]) * imbalance / freed, at, at + 2))
    return slice(*min(choices)[1:]) if choices else None


def _ceil(dividend: int, divisor: int) -> int:
    return -(-dividend // divisor)
