"""Settings of the `extract` layer."""

from typing import Literal

from mindsieve.config.section import Section, measuring


class ExtractSettings(Section):
    engine: Literal["fast", "trafilatura"] = measuring(
        "fast", "What finds a page's main text: the built-in model, or trafilatura."
    )
    min_confidence: float = measuring(
        0.25, "The fast engine hands a page to trafilatura if it expects a lower F1 than this. At 0, never.", ge=0, le=1
    )
    focus: Literal["balanced", "precision", "recall"] = measuring(
        "balanced", "What to do with a doubtful block: `precision` leaves it out, and `recall` keeps it."
    )
    fallbacks: bool = measuring(True, "Whether trafilatura compares its result with its two slower backup methods.")
    comments: Literal["auto", "keep", "drop"] = measuring(
        "auto", "What to do with comment sections. `auto` keeps a forum's replies, but not those under an article."
    )
    tables: bool = measuring(True, "Whether tables are kept, a line a row.")
    max_page_mb: float = measuring(10.0, "A page of more megabytes of HTML than this is dropped as too_large.", gt=0)
    max_tags: int = measuring(100_000, "A page with more opening tags than this is dropped as too_large.", gt=0)
    max_depth: int = measuring(5_000, "A page with more elements open at once than this is dropped as too_deep.", gt=0)
    timeout_seconds: float = measuring(
        30.0,
        "A page that takes trafilatura, or a PDF that takes PDFium, more processor time is dropped as timeout.",
        gt=0,
        le=86_400,
    )
    max_pdf_pages: int = measuring(5_000, "A PDF with more pages than this is dropped as too_many_pages.", gt=0)
    repair: Literal["form_feeds", "all", "none"] = measuring(
        "form_feeds", "Which text records are taken for text from a PDF, and get their lines rejoined."
    )
    repair_sources: list[str] = measuring([], "Sources whose text records are repaired, whatever `repair` says.")
    ocr: bool = measuring(
        False, "Whether OCR confusions are corrected in PDFs and text: in `repair_sources`, or without any in all."
    )
