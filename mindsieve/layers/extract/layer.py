"""The `extract` layer: it replaces each web page by its main text, and leaves other documents alone.

A page that would be too costly to parse is dropped before parsing. PDF files have a pass of their own, in `pdf_pass`.
"""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mindsieve.config.extract import ExtractSettings
from mindsieve.documents import Documents
from mindsieve.engine.faults import describe_error, raise_unless_a_document_may_be_at_fault
from mindsieve.engine.isolation import ControlDocument, Fault, report_fault
from mindsieve.io.hashing import digest_of
from mindsieve.layer import Columns, Filter, Hit, Rewriter
from mindsieve.layers.extract import WEIGHTS, MainText
from mindsieve.layers.extract.deadline import OutOfTime
from mindsieve.layers.extract.pdf_pass import PAGES_WITHOUT_TEXT, PdfPass, has_status
from mindsieve.layers.extract.self_test import check_engines


class Extract(Rewriter[ExtractSettings]):
    name = "extract"
    version = 6
    schema = pa.schema(
        {
            "text": pa.large_string(),
            "extract_status": pa.string(),  # "ok", or the rule that drops the page
            "page_bytes": pa.int64(),
            "page_tags": pa.int64(),
            "page_depth": pa.int64(),
            "page_title": pa.large_string(),
            "page_rest": pa.large_string(),  # the first of what is not main text
            "link_share": pa.float32(),
            PAGES_WITHOUT_TEXT: pa.int64(),  # of a PDF
        }
    )
    reads = ("is_page",)
    _has_checked_engines = False  # once for each job, since every job has its own copy of the layer

    def __init__(self, settings: ExtractSettings) -> None:
        super().__init__(settings)
        self.models = {"extractor": digest_of(WEIGHTS)}

    def passes(self) -> list[Filter[ExtractSettings]]:
        return [self, PdfPass(self.settings, self.schema)]

    def wanted(self, documents: Documents) -> np.ndarray:
        return documents.column("is_page").fill_null(False).to_numpy(zero_copy_only=False)

    def measure(self, documents: Documents) -> Columns:
        from mindsieve.layers.extract.prescan import MOST_PARSER_WORK, prescan  # loads numba

        if isinstance(documents, ControlDocument):
            check_engines(self.settings)
        pages = documents.text
        sizes, scans = pc.binary_length(pages).to_numpy(), [prescan(page) for page in pages]
        tags, depths, work = np.array([scan[:3] for scan in scans], np.int64).reshape(-1, 3).T
        too_large = (sizes > self.settings.max_page_mb * 1e6) | (tags > self.settings.max_tags)
        limits = [too_large, depths > self.settings.max_depth, work > MOST_PARSER_WORK]
        refusals = np.select(limits, ["too_large", "too_deep", "too_tangled"], "").tolist()
        results = [
            (MainText(""), refusal) if refusal else self._extract(row, page, scan.markup)
            for row, page, scan, refusal in zip(documents.rows, pages, scans, refusals, strict=True)
        ]
        return {
            "text": pa.array([main.text for main, _ in results], pa.large_string()),
            "extract_status": [status for _, status in results],
            "page_bytes": sizes,
            "page_tags": tags,
            "page_depth": depths,
            "page_title": [main.title for main, _ in results],
            "page_rest": [main.rest for main, _ in results],
            "link_share": [main.link_share for main, _ in results],
            PAGES_WITHOUT_TEXT: pa.nulls(len(pages)),
        }

    def _extract(self, row: int, page: pa.LargeStringScalar, markup: str) -> tuple[MainText, str]:
        from mindsieve.layers.extract.main_text import main_text  # a corpus without pages loads no parser

        try:
            main = main_text(page, markup, self.settings)
        except OutOfTime:
            fault = Fault("timeout", f"it took over extract.timeout_seconds ({self.settings.timeout_seconds:g})")
        except Exception as error:
            raise_unless_a_document_may_be_at_fault(error)
            fault = Fault("failed", describe_error(error, page.as_buffer().to_pybytes()))
        else:
            if main.text.strip():
                return main, "ok"
            if not self._has_checked_engines:  # trafilatura turns some of its errors into an empty result
                check_engines(self.settings)
                self._has_checked_engines = True
            return MainText(""), "empty"
        check_engines(self.settings)
        report_fault(row, fault)
        return MainText(""), fault.rule

    def decide(self, documents: Documents) -> Iterator[Hit]:
        sizes = documents.values("page_bytes").astype(float)
        max_bytes = self.settings.max_page_mb * 1e6
        heavy = sizes > max_bytes  # otherwise it is the tags that are too many
        value = np.where(heavy, sizes, documents.values("page_tags"))
        limit, depth = np.where(heavy, max_bytes, self.settings.max_tags), documents.values("page_depth")
        yield Hit("too_large", has_status(documents, "too_large"), value, limit)
        yield Hit("too_deep", has_status(documents, "too_deep"), depth, self.settings.max_depth)
        for rule in ("too_tangled", "timeout", "failed", "empty"):
            yield Hit(rule, has_status(documents, rule))
        yield from PdfPass(self.settings, self.schema).decide(documents)
