"""`junk` stores how likely each Chinese or English document is to be junk, and drops it as the likeliest kind."""

from collections.abc import Iterator
from pathlib import Path
from zipfile import is_zipfile

import numpy as np
import pyarrow as pa

from mindsieve.config.errors import WrongCall
from mindsieve.config.junk import JunkSettings
from mindsieve.documents import Documents
from mindsieve.engine.groups import among, thresholds
from mindsieve.io.hashing import digest_of
from mindsieve.layer import Columns, Filter, Hit
from mindsieve.layers.junk import EVIDENCE, KIND, KINDS, OWN_WEIGHTS, PAGE_COLUMNS, SCORE, WEIGHTS
from mindsieve.models.trained_folder import REPORT

_LEAST_EXPLAINED = 0.3  # finding the evidence costs more than the score does


class Junk(Filter[JunkSettings]):
    name = "junk"
    schema = pa.schema({SCORE: pa.float32(), KIND: pa.string(), EVIDENCE: pa.string()})
    reads = (*PAGE_COLUMNS, "lang", "kind")

    def __init__(self, settings: JunkSettings) -> None:
        super().__init__(settings)
        self.models = {"classifier": digest_of(WEIGHTS)}
        self.own_weights = None if settings.model is None else Path(settings.model, OWN_WEIGHTS)
        if self.own_weights:
            if not (is_zipfile(self.own_weights) and self.own_weights.with_name(REPORT).is_file()):
                raise WrongCall(
                    f"junk.model: {settings.model} lacks a whole {OWN_WEIGHTS} or {REPORT}; "
                    "name a folder that `mindsieve train junk` has written"
                )
            self.models, self.model_files = {**self.models, "own": digest_of(self.own_weights)}, [self.own_weights]

    def wanted(self, documents: Documents) -> np.ndarray:
        """The model knows Chinese and English prose."""
        is_known = among(documents, "lang", ["zh", "en"]) if documents.has("lang") else True
        return is_known & ~documents.holds_code

    def measure(self, documents: Documents) -> Columns:
        from mindsieve.layers.junk.evidence import evidence  # commands that only read a workspace never load numba
        from mindsieve.layers.junk.features import Description
        from mindsieve.layers.junk.model import load
        from mindsieve.layers.junk.pages import Pages
        from mindsieve.models.trees import probabilities

        model = load(self.own_weights, self.models.get("own", ""))
        description = Description(Pages.of(documents))
        scored = model.score(description)
        is_known = np.ones(len(documents), bool) if documents.has("lang") else description.is_chinese_or_english()
        scores = probabilities(scored.shipped + scored.own).astype(np.float32)
        return {
            SCORE: pa.array(scores, mask=~is_known),
            KIND: pa.array(KINDS).take(pa.array(model.kinds(scored.features), mask=~is_known)),
            EVIDENCE: evidence(model, scored, is_known & (scores >= _LEAST_EXPLAINED)),
        }

    def decide(self, documents: Documents) -> Iterator[Hit]:
        scores, limits = documents.values(SCORE), thresholds(self.settings, "max_score", documents)
        is_junk, found = scores > limits.astype(np.float32), documents.values(EVIDENCE)
        for kind in KINDS:
            yield Hit(kind, is_junk & documents.equals(KIND, kind), scores, limits, detail=found, setting="max_score")
