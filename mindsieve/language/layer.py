"""The `language` layer: labels each document, and drops those in languages that are not wanted."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mindsieve.config.errors import WrongCall
from mindsieve.config.language import LanguageSettings
from mindsieve.documents import Documents
from mindsieve.language.codes import CHINESE_VARIETIES, KNOWN, RELIABLE, UNKNOWN, short_code
from mindsieve.language.model import WHERE_TO_GET, Model
from mindsieve.layer import Columns, Hit, Layer
from mindsieve.text.characters import Kind


class Language(Layer[LanguageSettings]):
    name = "language"
    schema = pa.schema({"lang": pa.string(), "lang_score": pa.float32(), "letters": pa.int64()})

    def __init__(self, settings: LanguageSettings) -> None:
        super().__init__(settings)
        if not settings.keep:
            raise WrongCall("language.keep is empty, which would drop everything; set language.enabled=false instead")
        self.model = None if settings.model is None else Model(settings.model)
        self.keep = [self._checked(code) for code in settings.keep]

    def _checked(self, written: str) -> str:
        if written in CHINESE_VARIETIES:
            raise WrongCall(f"language.keep: {written!r} is not told apart from other Chinese; use zh")
        code = short_code(written)
        if code in (UNKNOWN, "zh", *(self.model.languages if self.model else RELIABLE)):
            return code
        if self.model:
            known = " ".join(sorted(self.model.languages))
            raise WrongCall(f"language.keep: {self.model.path} has no language {written!r}; it has: {known}")
        if code in KNOWN:
            raise WrongCall(
                f"language.keep: {written!r} needs a fastText model; {WHERE_TO_GET}, and set language.model to it"
            )
        stem = code.partition("-")[0]
        advice = f"did you mean {stem}?" if stem in KNOWN else "use codes such as zh and en, or language.model's labels"
        raise WrongCall(f"language.keep: {written!r} is not a known language code; {advice}")

    def models(self) -> dict[str, str]:
        return {"fasttext": self.model.digest} if self.model else {}

    def model_files(self) -> list[Path]:
        return [Path(self.model.path)] if self.model else []

    def measure(self, documents: Documents) -> Columns:
        from mindsieve.language.lexicon import tally  # commands that only read a workspace never load numba
        from mindsieve.language.tables import CHINESE, LABELS, identify

        characters = documents.units.characters
        letters = characters[:, Kind.LATIN :].sum(axis=1)
        found, scores = identify(characters, tally(documents.units))
        labels = LABELS[found]
        if self.model:
            # fastText often takes short or classical Chinese for Japanese, and finds a language in bare punctuation.
            asked = np.flatnonzero((found != CHINESE) & (letters > 0))
            labels[asked], scores[asked] = self.model.identify(documents.text.take(asked))
        return {"lang": labels, "lang_score": scores.astype(np.float32), "letters": letters}

    def decide(self, documents: Documents) -> Iterator[Hit]:
        letters, scores = documents.values("letters"), documents.values("lang_score")
        wanted = pc.is_in(documents.column("lang"), pa.array(self.keep)).to_numpy(zero_copy_only=False)
        yield Hit("no_letters", (letters == 0) & ~wanted, letters, 1)
        is_code = np.zeros(len(documents), bool)
        for column, value in (("kind", "code"), ("is_code", True)):
            if documents.has(column):
                is_code |= documents.values(column) == value
        judged = ~(is_code & (documents.values("lang") == UNKNOWN))  # a style sheet is in no language
        yield Hit("keep", judged & (letters > 0) & ~wanted, scores)
        if self.settings.min_score is not None:
            yield Hit("min_score", judged & (scores < self.settings.min_score), scores, self.settings.min_score)
