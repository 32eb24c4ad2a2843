"""The `clean` layer: stores what cleaning changes, and drops the documents of which nothing is left."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mindsieve.config.clean import CleanSettings
from mindsieve.documents import Documents
from mindsieve.layer import Columns, Hit, Rewriter
from mindsieve.workspace.patches import PATCH


class Clean(Rewriter[CleanSettings]):
    name = "clean"
    version = 4
    schema = pa.schema(
        {
            "text": PATCH,
            "kind": pa.string(),
            "urls": pa.int32(),
            "url_chars": pa.int32(),
            "masked": pa.int32(),
            "blank": pa.bool_(),
        }
    )

    def measure(self, documents: Documents) -> Columns:
        # Imported here, so that commands that only read a workspace never load numba.
        from mindsieve.layers.clean.diff import patches_between
        from mindsieve.layers.clean.steps import clean_documents

        cleaned = clean_documents(documents.text, documents.equals("is_code", True), self.settings)
        return {
            "text": patches_between(documents.text, cleaned.text),
            "kind": cleaned.kind,
            "urls": cleaned.urls,
            "url_chars": cleaned.url_chars,
            "masked": cleaned.masked,
            "blank": pc.or_(pc.equal(cleaned.text, ""), pc.ascii_is_space(cleaned.text)),
        }

    def decide(self, documents: Documents) -> Iterable[Hit]:
        yield Hit("empty", documents.values("blank").astype(np.bool_))
        if self.settings.only:
            yield Hit("only", documents.values("kind") != self.settings.only)
