"""Finds the main text of one page with trafilatura, which is slow to import.

Its parser loses text that is nested more than about 250 elements deep, so such a page goes to the fast engine whichever
engine the recipe names.
"""

import logging
import re
import warnings

from lxml import etree

from mindsieve.config.extract import ExtractSettings
from mindsieve.engine.faults import raise_unless_a_document_may_be_at_fault
from mindsieve.layers.extract.deadline import deadline

with warnings.catch_warnings():
    warnings.filterwarnings("ignore", "SOCKS support")  # about its downloader, which is never used
    import trafilatura

_DOCUMENT_TAG = re.compile(r"<(?:html|body)\b", re.I)


class _MachineFaults(logging.Handler):
    """Raises the machine faults, such as a MemoryError, that trafilatura would log before going on with less text."""

    def emit(self, record: logging.LogRecord) -> None:
        for argument in record.args or ():
            if isinstance(argument, Exception):
                raise_unless_a_document_may_be_at_fault(argument)


logging.getLogger("trafilatura").addHandler(_MachineFaults())
# It logs an error for each page without text, which the layer counts anyway.
logging.getLogger("trafilatura").propagate = False


def trafilatura_text(page: str, settings: ExtractSettings) -> str | None:
    """None if the page is nested so deeply that trafilatura's parser would give up on part of it."""
    if not _DOCUMENT_TAG.search(page):  # trafilatura refuses a fragment
        page = f"<html><body>{page}</body></html>"
    parser = etree.HTMLParser(encoding="utf-8")
    etree.fromstring(page.encode(), parser)
    if any(error.type_name == "ERR_RESOURCE_LIMIT" for error in parser.error_log):
        return None
    with deadline(settings.timeout_seconds):
        text = trafilatura.extract(
            page,
            fast=not settings.fallbacks,
            favor_precision=settings.focus == "precision",
            favor_recall=settings.focus == "recall",
            include_comments=settings.comments != "drop",
            include_tables=settings.tables,
            deduplicate=False,
        )
    return text or ""
