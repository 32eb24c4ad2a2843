"""The pages of a PDF file as lines, or the reason why it has none."""

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from mindsieve.extract.pdf_columns import in_reading_order
from mindsieve.extract.pdf_lines import PageReader
from mindsieve.extract.repair.lines import Page

MOST_CHARACTERS = 20_000_000
_STAMP = 60  # characters; as much as a scanner or a library prints on a page


def read_pages(data: bytes, max_pages: int) -> tuple[list[Page], str]:
    """(The pages, "ok"), or no pages and the rule that drops the file."""
    try:
        with pdfium.PdfDocument(data) as document:
            if len(document) > max_pages:
                return [], "too_many_pages"
            pages, characters, pictures, drawn = [], 0, 0, False
            for page in document:
                pages.append(in_reading_order(PageReader(page).lines()))
                found = sum(len(line.text) for line in pages[-1])
                characters += found
                if characters > MOST_CHARACTERS:
                    return [], "too_much_text"
                drawn |= raw.FPDFPage_CountObjects(page) > 0
                pictures += found <= _STAMP and any(page.get_objects([raw.FPDF_PAGEOBJ_IMAGE]))
                page.close()
    except pdfium.PdfiumError as error:
        return [], "encrypted" if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY) else "damaged"
    if not characters and b"%%EOF" not in data[-2048:]:  # PDFium opens some cut files, and finds nothing in them
        return [], "damaged"
    if pictures == len(pages) or (drawn and not characters):
        return [], "no_text_layer"
    return pages, "ok"
