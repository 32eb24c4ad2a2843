"""`boilerplate` cuts the text of a whole page down to its title and main text, and stores what it removed."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mindsieve.config.boilerplate import BoilerplateSettings
from mindsieve.documents import Documents
from mindsieve.engine.groups import among, thresholds
from mindsieve.io.hashing import digest_of
from mindsieve.layer import Columns, Hit, Rewriter
from mindsieve.layers.boilerplate import REMOVED, SHARE, TITLE, WEIGHTS

LONGEST_PAGE = 2_000_000  # bytes; a longer text is no page, and each of its lines would take 300 of memory


class Boilerplate(Rewriter[BoilerplateSettings]):
    name = "boilerplate"
    schema = pa.schema(
        {"text": pa.large_string(), SHARE: pa.float32(), REMOVED: pa.large_string(), TITLE: pa.large_string()}
    )

    def __init__(self, settings: BoilerplateSettings) -> None:
        super().__init__(settings)
        self.models, self.measurement_inputs = {"lines": digest_of(WEIGHTS)}, settings.deciding_settings()

    def wanted(self, documents: Documents) -> np.ndarray:
        return among(documents, "input", ["text"]) & ~np.isnan(thresholds(self.settings, "min_page_score", documents))

    def measure(self, documents: Documents) -> Columns:
        from mindsieve.layers.boilerplate.model import load  # commands that only read a workspace never load numba
        from mindsieve.layers.boilerplate.removal import split_pages

        sizes = documents.sizes
        text = documents.text if sizes.max() <= LONGEST_PAGE else pc.if_else(sizes <= LONGEST_PAGE, documents.text, "")
        split = split_pages(text, load(WEIGHTS), self.settings)
        removed = pc.binary_length(split.rest).fill_null(0).to_numpy()
        return {
            "text": pc.if_else(removed > 0, split.main, None),
            SHARE: (removed / np.maximum(sizes, 1)).astype(np.float32),
            REMOVED: split.rest,
            TITLE: split.title,
        }

    def main_text(self, documents: Documents) -> Documents:
        """What the layer would leave of them, with no other column."""
        text = pc.coalesce(self.measure(documents)["text"], documents.text)
        return Documents({"text": text}.get, np.arange(len(documents)))

    def decide(self, documents: Documents) -> Iterable[Hit]:
        """A page always keeps its likeliest lines. Whether they are worth anything is for `rules` and `junk` to say."""
        return ()
