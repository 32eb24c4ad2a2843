"""The pass of `extract` that reads PDF files, and repairs text that another tool took from a PDF or by OCR."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from mindsieve.config.extract import ExtractSettings
from mindsieve.documents import Documents
from mindsieve.engine.groups import among
from mindsieve.engine.isolation import ControlDocument, Fault, report_fault
from mindsieve.layer import Columns, Filter, Hit
from mindsieve.layers.extract.self_test import PDF, PRINTED_TEXT, check, with_enough_time

PAGES_WITHOUT_TEXT = "pages_without_text"
_RULES = ("no_text_layer", "encrypted", "damaged", "too_many_pages", "too_much_text")


class PdfPass(Filter[ExtractSettings]):
    """It never takes a web page, so it can share its columns with the layer's main pass: their rows do not overlap."""

    name = "extract.pdf"
    version = 3
    _has_checked_reader = False

    def __init__(self, settings: ExtractSettings, schema: pa.Schema) -> None:
        super().__init__(settings)
        self.schema = schema

    def wanted(self, documents: Documents) -> np.ndarray:
        if not documents.has("pdf"):
            return np.zeros(len(documents), bool)
        is_pdf = documents.column("pdf").is_valid().to_numpy(zero_copy_only=False)
        is_text = ~(is_pdf | documents.values("is_page") | documents.values("is_code"))
        chosen = self._asked_for(documents) | self._from_ocr(documents)
        if self.settings.repair == "form_feeds" and is_text.any():
            chosen |= _has_form_feed(documents.text)
        return is_pdf | (is_text & chosen)

    def measure(self, documents: Documents) -> Columns:
        from mindsieve.layers.extract.repair.converted_text import (
            repair_converted,  # their patterns take a while to compile
        )
        from mindsieve.layers.extract.repair.ocr import correct_ocr

        texts, statuses, unread = [], [], []
        choices = self._asked_for(documents), self._from_ocr(documents)
        columns = documents.rows, documents.column("pdf"), documents.text
        for row, pdf, given, asked_for, from_ocr in zip(*columns, *choices, strict=True):
            before = text = given.as_py()
            status, without_text = "ok", None
            if isinstance(documents, ControlDocument):
                text = self._check_reader() if pdf.is_valid else repair_converted(PRINTED_TEXT, True)
            elif pdf.is_valid:
                text, status, without_text = self._read(row, pdf.as_py())
            elif asked_for or (self.settings.repair == "form_feeds" and "\f" in text):
                text = repair_converted(text, asked_for)
            text = correct_ocr(text) if from_ocr else text
            texts.append(None if text == before else text)
            statuses.append(status)
            unread.append(without_text)
        own = {"text": texts, "extract_status": statuses, PAGES_WITHOUT_TEXT: unread}
        return {name: pa.nulls(len(texts)) for name in self.schema.names} | own

    def decide(self, documents: Documents) -> Iterator[Hit]:
        for rule in _RULES:
            if (dropped := has_status(documents, rule)).any():
                yield Hit(rule, dropped)

    def _read(self, row: int, data: bytes) -> tuple[str, str, int | None]:
        text, status, without_text = _pdf_text(data, self.settings)
        if isinstance(status, Fault):
            self._check_reader()
            report_fault(row, status)
            return "", status.rule, None
        if status != "ok" and not self._has_checked_reader:  # a broken PDFium would call every file damaged
            self._check_reader()
        return text, status, without_text if status == "ok" else None

    def _check_reader(self) -> str:
        def read() -> str:
            text, status, _ = _pdf_text(PDF, with_enough_time(self.settings))
            if isinstance(status, Fault):
                raise RuntimeError(status.error)
            return text

        self._has_checked_reader = True
        return check("the PDF reader", read)

    def _listed(self, documents: Documents) -> np.ndarray:
        return among(documents, "source", self.settings.repair_sources)

    def _asked_for(self, documents: Documents) -> np.ndarray:
        return self._listed(documents) | (self.settings.repair == "all")

    def _from_ocr(self, documents: Documents) -> np.ndarray:
        return (self._listed(documents) | (not self.settings.repair_sources)) & self.settings.ocr


def _pdf_text(data: bytes, settings: ExtractSettings) -> tuple[str, str | Fault, int]:
    from mindsieve.layers.extract.pdf_reader import read_in_subprocess  # a corpus without PDFs never loads PDFium
    from mindsieve.layers.extract.repair.paragraphs import reflow
    from mindsieve.layers.extract.repair.running_headers import without_running_headers

    pages, status, without_text = read_in_subprocess(data, settings.max_pdf_pages, settings.timeout_seconds)
    text = reflow(without_running_headers(pages)) if pages else ""
    return text, "empty" if status == "ok" and not text.strip() else status, without_text


def has_status(documents: Documents, status: str) -> np.ndarray:
    return among(documents, "extract_status", [status])


def _has_form_feed(text: pa.LargeStringArray) -> np.ndarray:
    from mindsieve.text.byte_search import holding, locate  # commands that only read a workspace never load numba
    from mindsieve.text.utf8 import buffers

    return holding(text, locate(buffers(text)[0], "0c"))
