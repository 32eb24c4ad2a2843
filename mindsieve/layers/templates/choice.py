"""Chooses which of a page's repeated lines go. Repeating is not enough: headings, code and set phrases repeat too.

A line that reads like a notice is removed anywhere. A menu word or a prompt is removed at the top or bottom of the
page, or in a run of lines that forms a menu. Most other lines must also be on `min_share` of the site's articles.

Code, headings, long repeated prose and tables with a row of the page's own all stay. Legal text loses only menus and
notices.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mindsieve.config.templates import TemplatesSettings
from mindsieve.layers.templates import patterns
from mindsieve.layers.templates.page_lines import Lines
from mindsieve.text.byte_search import locate
from mindsieve.text.code import in_code
from mindsieve.text.sentences import ENDS_PROSE_LINE
from mindsieve.text.utf8 import buffers, strings

LONGEST_LABEL = 30  # bytes
_MOST_PROSE = 400  # bytes; more repeated prose than this in one place is an article
_LEAST_OWN = 150  # bytes; a page with less text of its own may be a copy with another date on it
LEAST_PROVISIONS = 2


def choose(
    lines: Lines, pages: np.ndarray, site_pages: np.ndarray, is_law: np.ndarray, settings: TemplatesSettings
) -> tuple[np.ndarray, np.ndarray]:
    """(The lines that go, the lines that have words). `pages` counts for each line the site's articles that hold it."""
    worded = lines.match(patterns.WORDS, ~lines.blank)
    repeated = worded & (pages >= settings.min_pages)
    repeated &= ~lines_in_code(lines) & ~_table_rows(lines, repeated)
    underlined = np.roll(lines.match(patterns.UNDERLINE, ~worded), -1) & (lines.page == np.roll(lines.page, -1))
    provision = lines.match(patterns.PROVISION, worded)
    is_law = is_law | (np.bincount(lines.page, provision) >= LEAST_PROVISIONS)
    notice = lines.notices(repeated) & ~provision
    repeated &= ~lines.match(patterns.STATEMENT, repeated & ~notice)
    marked = notice | lines.match(patterns.MENU_ITEM, repeated & ~underlined)
    # A sentence that tells the reader what to do may be a guide's step, so it goes only at an edge or in a menu.
    step = lines.match(ENDS_PROSE_LINE, notice)
    step &= ~lines.match(patterns.NOTICE, step)
    notice &= ~step
    heading = (underlined | lines.match(patterns.HEADING, worded & (repeated | (lines.sizes <= 80)))) & ~marked
    prose = repeated & ~marked & ((lines.sizes > LONGEST_LABEL) | lines.match(ENDS_PROSE_LINE, repeated))
    common = pages >= settings.min_share * site_pages[lines.page]
    own = np.bincount(lines.page, lines.sizes * (worded & ~repeated))

    # From here on, only lines with words. A run is a stretch of them that all repeat, or that all do not.
    page, sizes, repeated, notice, marked, heading, prose, common = (
        values[worded] for values in (lines.page, lines.sizes, repeated, notice, marked, heading, prose, common)
    )
    first, last = np.diff(page, prepend=-1) != 0, np.diff(page, append=-1) != 0
    opens = first | (repeated != np.roll(repeated, 1))
    run = np.cumsum(opens) - 1

    def in_run(values: np.ndarray) -> np.ndarray:
        return np.bincount(run, values)[run]

    at_edge = in_run(first | last) > 0
    is_menu = (in_run(marked & ~step[worded]) >= 2) & (in_run(repeated) >= 3)
    is_article = in_run(sizes * prose) > np.minimum(_MOST_PROSE, own[page] / 2)
    outside = (at_edge | is_menu | (in_run(notice) > 0)) & ~is_article
    # Inside a page, the label that leads from a share bar or an advert back to the article is its next heading.
    heading |= ~at_edge & np.roll(opens, -1) & np.roll(marked, 1) & ~marked & ~prose
    # What follows a heading is that section's text.
    headed = heading | (np.roll(heading, 1) & ~first)
    in_section = np.maximum.accumulate(np.where(headed, run, -1)) == run
    plain = outside & common & (at_edge | is_menu | prose) & ~in_section & ~is_law[page] & (own[page] >= _LEAST_OWN)
    label = is_menu & ~prose & ~heading & (~is_article | (3 * in_run(prose) < in_run(repeated)))
    only_template = (own[page] == 0) & (2 * in_run(marked) >= in_run(repeated)) & common & ~is_law[page]

    gone = np.zeros(len(worded), bool)
    gone[worded] = repeated & (notice | (marked & (at_edge | is_menu)) | plain | label | only_template)
    return gone, worded


def without(lines: Lines, gone: np.ndarray, worded: np.ndarray) -> pa.LargeStringArray:
    """The pages less the lines that go. Of the gaps and rules on both sides of such a line, one side stays."""
    places = np.arange(len(gone))
    first, last = lines.offsets[lines.page], lines.offsets[lines.page + 1] - 1
    stays = worded & ~gone
    before, kept_before = (np.maximum.accumulate(np.where(chosen, places, -1)) for chosen in (worded, stays))
    after, kept_after = (
        np.minimum.accumulate(np.where(chosen, places, len(gone))[::-1])[::-1] for chosen in (worded, stays)
    )
    follows_gone = (before >= first) & gone[before]
    leads_to_gone = (after <= last) & np.append(gone, False)[after]
    set_off = np.maximum.accumulate(np.where(lines.blank, places, -1)) > before
    # Marks next to a line that stays are its own: a closing brace, an underline, an opening fence.
    cut = follows_gone & (lines.blank | leads_to_gone | (kept_after > last))
    cut |= leads_to_gone & ((kept_before < first) | (set_off & (kept_after > last)))
    return pc.utf8_rtrim(lines.joined(stays | (~worded & ~cut)), "\r\n")


def lines_in_code(lines: Lines) -> np.ndarray:
    """The lines that start in code, as `clean` finds it."""
    data, starts = buffers(lines.text)
    return in_code(strings(data, starts[lines.offsets]), starts[:-1], lines.page)


def _table_rows(lines: Lines, repeated: np.ndarray) -> np.ndarray:
    """The rows of tables that have a row of the page's own. Neighbouring lines with as many bars are one table."""
    data, starts = buffers(lines.text)
    bars = np.diff(locate(data, "7c").searchsorted(starts))
    table = np.cumsum((bars != np.roll(bars, 1)) | (lines.page != np.roll(lines.page, 1)))
    return (bars > 0) & (np.bincount(table, ~repeated) > 0)[table]
