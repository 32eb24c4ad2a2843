"""The `language` layer: labels each document, and drops those in languages that are not wanted."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mindsieve.config.errors import WrongCall
from mindsieve.config.language import LanguageSettings
from mindsieve.config.sources import pattern_mark
from mindsieve.documents import Documents
from mindsieve.layer import Columns, Filter, Hit
from mindsieve.layers.language.domain_mapping import mapped_domains, read_mapping
from mindsieve.layers.language.fasttext_model import Model
from mindsieve.text.language_codes import CHINESE_VARIETIES, KNOWN, RELIABLE, UNKNOWN, short_code

_GET_MODEL = "download lid.176.ftz from https://fasttext.cc/docs/en/language-identification.html"
_TRAIN_MODEL = "train one with fastText's `supervised`, on lines such as `__label__law TEXT`"


class Language(Filter[LanguageSettings]):
    name = "language"
    version = 4
    schema = pa.schema(
        {
            "lang": pa.string(),
            "lang_score": pa.float32(),
            "lang_margin": pa.float32(),
            "langs": pa.list_(pa.string()),
            "lang_shares": pa.list_(pa.float64()),
            "letters": pa.int64(),
            "script_share": pa.float32(),
            "variant": pa.string(),
            "traditional_share": pa.float32(),
            "domain_label": pa.string(),
        }
    )
    reads = ("kind",)

    def __init__(self, settings: LanguageSettings) -> None:
        super().__init__(settings)
        if not settings.keep:
            raise WrongCall("language.keep is empty, which would drop everything; set language.enabled=false instead")
        self.model = None if settings.model is None else Model(settings.model, "language.model", _GET_MODEL)
        self.languages = sorted(set(map(short_code, self.model.labels))) if self.model else list(RELIABLE)
        named = settings.domain_model
        self.domain_model = None if named is None else Model(named, "language.domain_model", _TRAIN_MODEL)
        self.mapping = read_mapping(settings)
        self.keep = [self._checked(code) for code in settings.keep]
        used = {name: model for name, model in (("fasttext", self.model), ("domain", self.domain_model)) if model}
        self.models = {name: model.digest for name, model in used.items()}
        self.model_files = [model.path for model in used.values()]
        mark = pattern_mark(self.mapping["source"])
        self.decision_inputs = [self.mapping, mark] if mark else self.mapping

    def _checked(self, written: str) -> str:
        if written in CHINESE_VARIETIES:
            raise WrongCall(f"language.keep: {written!r} is not told apart from other Chinese; use zh")
        code = short_code(written)
        if code in (UNKNOWN, "zh", *self.languages):
            return code
        if self.model:
            known = " ".join(self.languages)
            raise WrongCall(f"language.keep: {self.model.path} has no language {written!r}; it has: {known}")
        if code in KNOWN:
            raise WrongCall(
                f"language.keep: {written!r} needs a fastText model; {_GET_MODEL}, and set language.model to it"
            )
        stem = code.partition("-")[0]
        advice = f"did you mean {stem}?" if stem in KNOWN else "use codes such as zh and en, or language.model's labels"
        raise WrongCall(f"language.keep: {written!r} is not a known language code; {advice}")

    def measure(self, documents: Documents) -> Columns:
        # Imported here, so that commands that only read a workspace never load numba.
        from mindsieve.layers.language.detection import language_values
        from mindsieve.layers.language.domains import label_domains

        is_code, has_blocks = documents.holds_code, documents.equals("kind", "mixed")
        model = self.domain_model
        domains = model.classify(documents.text, "other").labels if model else label_domains(documents, is_code)
        return {**language_values(documents, self.model, is_code, has_blocks), "domain_label": domains}

    def derive(self, documents: Documents) -> pa.Table:
        given = mapped_domains(self.mapping, documents)
        if documents.has("domain"):
            given = pc.coalesce(documents.column("domain").cast(given.type), given)
        domain = pc.coalesce(given, documents.column("domain_label").cast(given.type))
        uncertain = (documents.values("lang_margin") < self.settings.review_margin) & (documents.values("letters") > 0)
        return pa.table({"lang_review": uncertain, "domain": domain, "domain_given": given.is_valid()})

    def decide(self, documents: Documents) -> Iterator[Hit]:
        settings, letters = self.settings, documents.values("letters")
        listed = pc.is_in(documents.column("lang"), pa.array(self.keep)).to_numpy(zero_copy_only=False)
        yield Hit("no_letters", (letters == 0) & ~listed, letters, 1)
        applies = ~(documents.holds_code & documents.equals("lang", UNKNOWN))  # a style sheet is in no language
        shares = self._wanted_shares(documents)
        unwanted = applies & (letters > 0) & (~listed if settings.min_share is None else shares < settings.min_share)
        yield Hit("keep", unwanted & ~listed, shares, settings.min_share)
        if settings.min_share is not None:
            yield Hit("min_share", unwanted & listed, shares, settings.min_share)
        for rule, column in (("min_score", "lang_score"), ("min_script_share", "script_share")):
            if (least := getattr(settings, rule)) is not None:
                yield Hit(rule, applies & (documents.values(column) < least), documents.values(column), least)
        if settings.variant:
            other = "traditional" if settings.variant == "simplified" else "simplified"
            yield Hit("variant", documents.equals("variant", other), documents.values("traditional_share"))

    def _wanted_shares(self, documents: Documents) -> np.ndarray:
        """The share of text in wanted languages.

        It is 1 less the others, so that rounding cannot lower a share of 1.
        """
        langs, shares = documents.column("langs"), documents.column("lang_shares").flatten().to_numpy()
        unwanted = ~pc.is_in(langs.flatten(), pa.array(self.keep)).to_numpy(zero_copy_only=False)
        owners = np.repeat(np.arange(len(documents)), pc.list_value_length(langs).to_numpy())
        return (1 - np.bincount(owners, shares * unwanted, len(documents))).clip(0).round(3)
