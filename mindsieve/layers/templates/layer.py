"""`templates` removes the lines that a site repeats across its pages, such as menus and footers.

Each line gets a key from its site and its text, and each page an article number that its copies share. A key's count is
that of the different articles which hold it, in this and all earlier crawl drops. `choice.py` then says which of the
repeated lines go.

For a record without a URL, its source stands in for the site, and `edges.py` says which lines count and which go.

The text of earlier crawl drops is never read again, since each one stores its pairs of key and article number.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mindsieve.config.templates import MOST_COUNTED, TemplatesSettings
from mindsieve.documents import Documents
from mindsieve.engine.history import look_up, values_of, write_index
from mindsieve.engine.repeated_text import SEEN, TEXT_SCHEMA, KeysWritten, RepeatedText, Rewritten
from mindsieve.engine.runner import Runner
from mindsieve.engine.stream import Stream
from mindsieve.io.hashing import key_of
from mindsieve.layer import Hit
from mindsieve.layers.templates.choice import choose, without
from mindsieve.layers.templates.edges import abridged, choose_edges
from mindsieve.layers.templates.page_lines import Lines
from mindsieve.layers.templates.removed_lines import LAYER, REMOVED, SCHEMA, totals
from mindsieve.text.hosts import sites_of
from mindsieve.workspace.checksums import checked
from mindsieve.workspace.columns import open_documents, write_table
from mindsieve.workspace.folder import Workspace
from mindsieve.workspace.jobs import Job, JobResult
from mindsieve.workspace.shard import Shard, crawl_drop_of
from mindsieve.workspace.sorted_keys import KeyRange, read_range, read_sorted, write_sorted

_SHARDS_A_TASK = 200
_PAGES = "pages.npz"
_BATCH_BYTES = 1 << 23  # Arrow compiles a pattern for every call
LONGEST_PAGE = 4_000_000  # bytes; a longer text is left as it is, since each of its lines would take 150 of memory


@dataclass(frozen=True, kw_only=True)
class PagesCounted(JobResult):
    pages: list[int]  # for each shard, its documents that have a site


class Templates(RepeatedText[TemplatesSettings]):
    name, version = LAYER, 5

    def run(self, stream: Stream) -> None:
        by_source = self.settings.by_source
        alive = [shard for shard in stream.shards if shard.live_count]
        if shards := alive if by_source else self._with_sites(stream.runner, alive):
            keys = [key_of(self.version, shard.text_key, shard.live_key, by_source) for shard in shards]
            self.remove_repeats(stream, shards, keys, self.settings.model_dump())

    def _with_sites(self, runner: Runner, shards: Sequence[Shard]) -> list[Shard]:
        """One task looks at many shards, so that a corpus without URLs costs next to nothing."""
        groups = [shards[first : first + _SHARDS_A_TASK] for first in range(0, len(shards), _SHARDS_A_TASK)]
        keys = [key_of(self.version, [(shard.records, shard.live_key) for shard in group]) for group in groups]
        jobs = [
            Job(LAYER, "sites", f"{crawl_drop_of(group)}/from-{group[0].number}", key, partial(_count_pages, group))
            for group, key in zip(groups, keys, strict=True)
        ]
        pages = [found for result in runner.run(jobs) for found in result.pages]
        return [shard for shard, found in zip(shards, pages, strict=True) if found]

    def write_keys(self, shard: Shard, workspace: Workspace, folder: Path) -> KeysWritten:
        """Pairs the key of each line, and of the site itself, with the page's article."""
        pages, of_lines, of_pages, rows = open_documents(workspace, shard), [], [], [np.empty(0, np.int32)]
        pages = pages.where((pages.sizes <= LONGEST_PAGE) & ~pages.equals("is_code", True))
        for batch, sites, are_sources in _batches(pages, self.settings.by_source):
            text, counted = abridged(batch.text) if are_sources else (batch.text, np.ones(len(batch), bool))
            lines = Lines(text, sites)
            articles, filled = lines.articles(), ~lines.blank & counted[lines.page]
            of_lines.append((lines.keys[filled], articles[lines.page[filled]]))
            of_pages.append((lines.site_keys, articles))
            rows.append(batch.rows)
        (line_keys, line_articles), (site_keys, articles) = _joined(of_lines), _joined(of_pages)
        keys, owners = smallest(np.append(line_keys, site_keys), np.append(line_articles, articles))
        write_sorted(folder, keys, owners)
        # A key on very many pages keeps only some of its articles, so those of such lines are noted apart.
        starts = first_places(keys)
        crowded = line_articles[np.isin(line_keys, keys[starts[np.diff(starts, append=len(keys)) == MOST_COUNTED]])]
        keyed = np.concatenate(rows)
        np.savez(folder / _PAGES, rows=keyed, sites=site_keys, articles=articles, crowded=np.isin(articles, crowded))
        return KeysWritten(shard.live_count, shard.live_count, measured=len(keyed), keys=len(keys))

    def count(
        self, keyed: list[str], earlier: Sequence[str], part: KeyRange, workspace: Workspace, folder: Path
    ) -> JobResult:
        """Stores this crawl drop's pairs for later ones, and the counts so far of those of its keys that repeat."""
        keys, articles = smallest(*read_range(workspace, keyed, part))
        (folder / SEEN).mkdir()
        write_index(folder / SEEN, keys, articles)
        old_keys, old_articles = look_up(workspace, earlier, keys[first_places(keys)])
        keys, counts = count_articles(np.append(keys, old_keys), np.append(articles, old_articles))
        write_index(folder, keys[counts > 1], counts[counts > 1])
        return JobResult(0, 0)

    def rewrite(self, shard: Shard, keyed: str, counted: list[str], workspace: Workspace, folder: Path) -> Rewritten:
        live = open_documents(workspace, shard)
        texts, removed, emptied = [TEXT_SCHEMA.empty_table()], [SCHEMA.empty_table()], np.zeros(shard.rows, bool)
        keys, articles = read_sorted(workspace.store / keyed)
        counts = values_of(workspace, counted, keys, 1)  # once, since it opens every partition
        repeated, is_suspect = counts > 1, counts >= self.settings.min_pages
        suspects = _suspects(workspace.store / keyed, keys[is_suspect], articles[is_suspect])
        keys, counts = keys[repeated], counts[repeated]
        for batch, sites, are_sources in _batches(live.where(np.isin(live.rows, suspects)), self.settings.by_source):
            lines = Lines(batch.text, sites)
            pages, site_pages = (_counts_of(wanted, keys, counts) for wanted in (lines.keys, lines.site_keys))
            is_law = (
                pc.equal(pc.utf8_lower(batch.column("domain")), "law").fill_null(False).to_numpy(zero_copy_only=False)
            )
            gone, worded = (choose_edges if are_sources else choose)(lines, pages, site_pages, is_law, self.settings)
            if not gone.any():
                continue
            changed, has_words = (np.bincount(lines.page, chosen) > 0 for chosen in (gone, worded & ~gone))
            emptied[batch.rows] = changed & ~has_words  # such a page keeps its text, for `mindsieve docs` to show
            rewritten = pa.table([batch.rows.astype(np.int32), without(lines, gone, worded)], schema=TEXT_SCHEMA)
            texts.append(rewritten.filter(changed & has_words))
            page = lines.page[gone]
            found = pa.table(
                {"site": sites.take(page), "line": pc.utf8_trim_whitespace(lines.text.filter(gone)), "page": page}
            )
            by_line = found.group_by(["site", "line"], use_threads=False).aggregate([("page", "count_distinct")])
            removed.append(by_line.rename_columns(SCHEMA.names))
        if len(removed) == 1:
            return Rewritten(len(live), len(live))
        write_table(totals(removed), folder / REMOVED)
        text = pa.concat_tables(texts).sort_by("row").combine_chunks()
        return self.write_rewrite(folder, live, text, Hit("empty", emptied[live.rows]))


def _count_pages(shards: Sequence[Shard], workspace: Workspace, folder: Path) -> PagesCounted:
    documents = sum(shard.live_count for shard in shards)
    return PagesCounted(documents, documents, pages=[len(_pages(open_documents(workspace, each))) for each in shards])


def _pages(documents: Documents) -> Documents:
    has_site = sites_of(documents.column("url")).is_valid()
    return documents.where(pc.and_not(has_site, documents.column("is_code")).to_numpy(zero_copy_only=False))


def _batches(documents: Documents, by_source: bool) -> Iterator[tuple[Documents, pa.LargeStringArray, bool]]:
    """(A batch, its sites, whether those are sources). A source is named `source:NAME`, as no host can be."""
    has_site = sites_of(documents.column("url")).is_valid().to_numpy(zero_copy_only=False)
    for batch in documents.where(has_site).batches(_BATCH_BYTES):
        yield batch, sites_of(batch.column("url")), False
    for batch in documents.where(~has_site & by_source).batches(_BATCH_BYTES):
        yield batch, pc.utf8_replace_slice(batch.column("source"), 0, 0, "source:"), True


def smallest(keys: np.ndarray, articles: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The different pairs in order, with only the MOST_COUNTED smallest article numbers of each key.

    So a footer on a million pages costs what one on a few hundred does, and any split into shards gives the same count.
    """
    order = np.argsort(keys)
    keys, articles = keys[order], articles[order]
    same = keys[1:] == keys[:-1]
    tied = np.flatnonzero(np.append(same, False) | np.append(False, same))  # most keys stand alone
    articles[tied] = articles[tied][np.lexsort((articles[tied], keys[tied]))]
    new = np.ones(len(keys), bool)
    new[1:] = ~same | (articles[1:] != articles[:-1])
    keys, articles = keys[new], articles[new]
    early = np.ones(len(keys), bool)
    early[MOST_COUNTED:] = keys[MOST_COUNTED:] != keys[:-MOST_COUNTED]
    return keys[early], articles[early]


def count_articles(keys: np.ndarray, articles: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The different keys, and their articles: exact below MOST_COUNTED, and above it within about 6%."""
    keys, articles = smallest(keys, articles)
    starts = first_places(keys)
    counts = np.diff(starts, append=len(keys))
    full = counts == MOST_COUNTED
    reach = (articles[starts[full] + MOST_COUNTED - 1] + 1.0) / 2.0**63  # the numbers are uniform over 63 bits
    counts[full] = np.maximum((MOST_COUNTED - 1) / reach, MOST_COUNTED)
    return keys[starts], counts


def first_places(keys: np.ndarray) -> np.ndarray:
    """Where each of the sorted keys first stands."""
    return np.flatnonzero(np.diff(keys, prepend=~keys[:1]))


def _suspects(keyed: Path, keys: np.ndarray, articles: np.ndarray) -> np.ndarray:
    """The rows of the articles that hold a repeated line, given the pairs of the keys that repeat enough."""
    with np.load(checked(keyed / _PAGES)) as pages:
        articles = articles[~np.isin(keys, pages["sites"])]
        return pages["rows"][pages["crowded"] | np.isin(pages["articles"], articles)]


def _counts_of(wanted: np.ndarray, keys: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """1 for a key that is not among the sorted `keys`."""
    places = keys.searchsorted(wanted)
    return np.where(keys.searchsorted(wanted, "right") > places, np.append(counts, 1)[places], 1)


def _joined(pairs: list[tuple[np.ndarray, np.ndarray]]) -> list[np.ndarray]:
    nothing = np.empty(0, np.uint64), np.empty(0, np.int64)
    return [np.concatenate(arrays) for arrays in zip(nothing, *pairs, strict=True)]
