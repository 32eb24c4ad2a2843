"""The `extract` section of a recipe."""

from typing import Literal

from mindsieve.config.section import Section, measuring


class ExtractSettings(Section):
    """Extracts the main text of web pages and PDFs."""

    engine: Literal["fast", "trafilatura"] = measuring("fast", "The extractor: `fast` (built in) or `trafilatura`.")
    min_confidence: float = measuring(
        0.25, "The fast engine hands a page to trafilatura if it expects a lower F1 score.", ge=0, le=1
    )
    focus: Literal["balanced", "precision", "recall"] = measuring(
        "balanced", "`precision` leaves uncertain blocks out, and `recall` keeps them."
    )
    fallbacks: bool = measuring(True, "Lets trafilatura try its slower backup methods too.")
    comments: Literal["auto", "keep", "drop"] = measuring(
        "auto", "Whether to `keep` or `drop` comment sections. `auto` keeps only forum replies."
    )
    tables: bool = measuring(True, "Keeps tables, with a line for each row.")
    max_page_mb: float = measuring(10.0, "Drops pages with more megabytes of HTML.", gt=0)
    max_tags: int = measuring(100_000, "Drops pages with more opening tags.", gt=0)
    max_depth: int = measuring(5_000, "Drops pages whose elements are nested more deeply.", gt=0)
    timeout_seconds: float = measuring(
        30.0,
        "Drops a page or PDF that takes trafilatura or PDFium more CPU time.",
        gt=0,
        le=86_400,
    )
    max_pdf_pages: int = measuring(5_000, "Drops PDFs with more pages.", gt=0)
    repair: Literal["form_feeds", "all", "none"] = measuring(
        "form_feeds", "Which text records have their broken lines rejoined: those with `form_feeds`, `all` or `none`."
    )
    repair_sources: list[str] = measuring([], "Sources whose text records are always repaired.")
    ocr: bool = measuring(
        False, "Corrects common OCR errors in PDFs and text. If `repair_sources` is set, only those are corrected."
    )
