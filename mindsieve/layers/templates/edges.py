"""Finds the header and footer that a source repeats, for records that have no URL.

A source is a looser group than a site, and much that it repeats is content: the formula that closes each chapter, a
law's last clause, the sign-off of a letter. So only the first and last few lines of a text are looked at, and repeating
is not enough. A footer starts at a line in which the publisher speaks, or below a rule, and every line from there to
the end repeats. A header is its mirror image.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mindsieve.config.templates import TemplatesSettings
from mindsieve.layers.templates import patterns
from mindsieve.layers.templates.choice import LEAST_PROVISIONS, LONGEST_LABEL, lines_in_code
from mindsieve.layers.templates.page_lines import Lines
from mindsieve.text.lines import TextLines
from mindsieve.text.sentences import ENDS_PROSE_LINE

DEPTH = 6  # lines at each end of a text, blank ones aside
ENOUGH_PAGES = 10  # a line on this many needs no share of the source, which may mix many publishers
_LONGEST_LINE = 2000  # bytes
_OF_PUBLISHER = f"{patterns.NOTICE}|{patterns.PROMPT}|{patterns.MENU_BAR}|{patterns.IMPRINT}"


def abridged(text: pa.LargeStringArray) -> tuple[pa.LargeStringArray, np.ndarray]:
    """(Each text's longest line, and its edges if they may hold a header or footer; which texts those are).

    The longest line stands for the article. Most texts have no such edges, and cost little more than this search.
    """
    lines = TextLines(text)
    near = _near_edges(lines, lines.sizes > len("\r\n")) & (lines.sizes <= _LONGEST_LINE)
    near &= (np.diff(lines.offsets) > 1)[lines.page]
    marked = near.copy()
    if near.any():
        marked[near] = pc.match_substring_regex(lines.text.filter(near), f"{_OF_PUBLISHER}|{patterns.RULE}")
    has_edges = np.bincount(lines.page[marked], minlength=len(text)) > 0
    longest = lines.sizes == np.maximum.reduceat(lines.sizes, lines.offsets[:-1])[lines.page]
    return lines.joined(longest | (near & has_edges[lines.page])), has_edges


def choose_edges(
    lines: Lines, pages: np.ndarray, source_pages: np.ndarray, is_law: np.ndarray, settings: TemplatesSettings
) -> tuple[np.ndarray, np.ndarray]:
    """As `choice.choose`, for the texts of sources."""
    worded = lines.match(patterns.WORDS, ~lines.blank)
    common = pages >= settings.min_share * source_pages[lines.page]
    repeated = worded & _near_edges(lines, worded) & (pages >= settings.min_pages) & (common | (pages >= ENOUGH_PAGES))
    provision = lines.match(patterns.PROVISION, worded)
    is_law = (is_law | (np.bincount(lines.page, provision) >= LEAST_PROVISIONS))[lines.page]
    same_page = lines.page == np.roll(lines.page, -1)
    underline = lines.match(patterns.UNDERLINE, ~worded) & np.roll(worded & (lines.sizes <= 80) & same_page, 1)
    heading = np.roll(underline, -1) | lines.match(patterns.HEADING, worded & (lines.sizes <= 80))
    notice = lines.notices(repeated)
    marked = notice | lines.match(_OF_PUBLISHER, repeated & ~is_law)
    # A label such as "External links" says that what follows belongs to the text.
    heading |= repeated & ~marked & (lines.sizes <= LONGEST_LABEL) & ~lines.match(ENDS_PROSE_LINE, repeated)
    stays = np.roll(underline, -1) | provision | lines.match(f"{patterns.STATEMENT}|{patterns.COMMENT}", repeated)
    rules = np.cumsum(lines.match(patterns.RULE, ~worded & ~lines.blank & ~underline))

    # From here on, only lines with words.
    page, wrapped = lines.page[worded], lines.match(patterns.CONTINUES, worded)[worded]
    ruled_off = (np.diff(rules[worded], prepend=0) > 0) & (common & (pages >= ENOUGH_PAGES) & ~is_law)[worded]
    free, prose = (repeated & ~stays)[worded], (lines.sizes * ~notice)[worded]
    opens_footer = (marked[worded] | ruled_off) & ~wrapped & ~np.roll(heading[worded], 1)
    closes_header = marked[worded] & ~np.roll(wrapped, -1)
    header = _leading(page, free, closes_header, prose, settings.max_footer_bytes)
    footer = _leading(page[::-1], free[::-1], opens_footer[::-1], prose[::-1], settings.max_footer_bytes)[::-1]

    gone = np.zeros(len(worded), bool)
    gone[worded] = header | footer
    gone &= (np.bincount(lines.page, worded & ~repeated) > 0)[lines.page]  # or it is all a copy of other texts
    return (gone & ~lines_in_code(lines) if gone.any() else gone), worded


def _near_edges(lines: TextLines, counted: np.ndarray) -> np.ndarray:
    """Those of the counted lines that are among the first or last DEPTH of their text."""
    before = np.append(0, np.cumsum(counted))
    first, end = before[lines.offsets[:-1]][lines.page], before[lines.offsets[1:]][lines.page]
    return counted & ((before[:-1] - first < DEPTH) | (end - before[1:] < DEPTH))


def _leading(page: np.ndarray, free: np.ndarray, closes: np.ndarray, prose: np.ndarray, most_prose: int) -> np.ndarray:
    """Of the run of free lines that opens each page, those up to the last that closes it.

    A run with more than `most_prose` bytes of prose is left whole.
    """
    places = np.arange(len(page))
    opens = np.diff(page, prepend=-1) != 0
    starts, group = np.flatnonzero(opens), np.cumsum(opens) - 1
    in_run = np.maximum.accumulate(np.where(free, -1, places)) < starts[group]
    last = np.full(len(starts), -1)
    np.maximum.at(last, group[in_run & closes], places[in_run & closes])
    return (places <= last[group]) & (np.bincount(group, prose * in_run) <= most_prose)[group]
