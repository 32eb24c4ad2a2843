"""Turns web pages into their main text. Documents that are text already pass through."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mindsieve.config.extract import ExtractSettings
from mindsieve.documents import Documents
from mindsieve.extract import WEIGHTS
from mindsieve.extract.deadline import OutOfTime
from mindsieve.extract.pdf_pass import PdfPass, has_status
from mindsieve.layer import Columns, Hit, Layer
from mindsieve.workspace.keys import digest_of


class Extract(Layer[ExtractSettings]):
    name = "extract"
    version = 3
    schema = pa.schema(
        {
            "text": pa.large_string(),
            "extract_status": pa.string(),  # "ok", or the rule that drops the page
            "page_bytes": pa.int64(),
            "page_tags": pa.int64(),
            "page_depth": pa.int64(),
        }
    )
    reads = ("is_page",)

    def passes(self) -> list[Layer[ExtractSettings]]:
        return [self, PdfPass(self.settings, self.schema)]

    def models(self) -> dict[str, str]:
        return {"extractor": digest_of(WEIGHTS)}

    def wanted(self, documents: Documents) -> np.ndarray:
        return documents.column("is_page").fill_null(False).to_numpy(zero_copy_only=False)

    def measure(self, documents: Documents) -> Columns:
        from mindsieve.extract.shape import MOST_REWORK, size_up  # commands that only read never load numba

        pages = documents.text
        sizes, shapes = pc.binary_length(pages).to_numpy(), [size_up(page) for page in pages]
        tags, depths, rework = np.array([shape[:3] for shape in shapes], np.int64).reshape(-1, 3).T
        too_large = (sizes > self.settings.max_page_mb * 1e6) | (tags > self.settings.max_tags)
        limits = [too_large, depths > self.settings.max_depth, rework > MOST_REWORK]
        refusals = np.select(limits, ["too_large", "too_deep", "too_tangled"], "").tolist()
        results = [
            ("", refusal) if refusal else self._extract(page, shape.markup)
            for page, shape, refusal in zip(pages, shapes, refusals, strict=True)
        ]
        return {
            "text": pa.array([text for text, _ in results], pa.large_string()),
            "extract_status": [status for _, status in results],
            "page_bytes": sizes,
            "page_tags": tags,
            "page_depth": depths,
        }

    def _extract(self, page: pa.LargeStringScalar, markup: str) -> tuple[str, str]:
        from mindsieve.extract.main_text import main_text  # a corpus without pages loads no parser

        try:
            text = main_text(page, markup, self.settings)
        except OutOfTime:
            return "", "timeout"
        except (MemoryError, OSError):  # the machine's fault, not the page's: the task is retried
            raise
        except Exception:
            return "", "failed"
        return (text, "ok") if text.strip() else ("", "empty")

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
