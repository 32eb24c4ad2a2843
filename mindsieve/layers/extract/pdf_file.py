"""The pages of a PDF file as lines, or the reason why it has none."""

from typing import NamedTuple

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from mindsieve.engine.isolation import Fault
from mindsieve.layers.extract.pdf_columns import in_reading_order
from mindsieve.layers.extract.pdf_lines import PageReader
from mindsieve.layers.extract.repair.lines import Page

MOST_CHARACTERS = 20_000_000
_STAMP = 60  # characters; as much as a scanner or a library prints on a page


class Reading(NamedTuple):
    pages: list[Page]
    status: str | Fault  # "ok", or else there are no pages, and this is why the file is dropped
    without_text: int = 0  # the pages that show a picture or a drawing, and gave at most a stamp


def read_pages(data: bytes, max_pages: int) -> Reading:
    try:
        with pdfium.PdfDocument(data) as document:
            if len(document) > max_pages:
                return Reading([], "too_many_pages")
            pages, characters, pictures, drawings = [], 0, 0, 0
            for page in document:
                pages.append(in_reading_order(PageReader(page).lines()))
                found = sum(len(line.text) for line in pages[-1])
                characters += found
                if characters > MOST_CHARACTERS:
                    return Reading([], "too_much_text")
                if found <= _STAMP and any(page.get_objects([raw.FPDF_PAGEOBJ_IMAGE])):
                    pictures += 1
                elif not found and raw.FPDFPage_CountObjects(page) > 0:
                    drawings += 1
                page.close()
    except pdfium.PdfiumError as error:
        is_locked = error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY)
        return Reading([], "encrypted" if is_locked else "damaged")
    if not characters and b"%%EOF" not in data[-2048:]:  # PDFium opens some cut files, and finds nothing in them
        return Reading([], "damaged")
    if pictures == len(pages) or (pictures + drawings and not characters):
        return Reading([], "no_text_layer")
    return Reading(pages, "ok", pictures + drawings)
