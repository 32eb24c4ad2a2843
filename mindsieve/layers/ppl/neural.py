"""Scores the documents that the recipe selects with a neural language model. It drops none: `limits.py` does."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mindsieve.config.errors import RunFailed, WrongCall
from mindsieve.config.overrides import SELECTORS
from mindsieve.config.ppl import PplSettings
from mindsieve.documents import Documents
from mindsieve.engine.groups import among, is_set, thresholds
from mindsieve.engine.quantiles import Cut
from mindsieve.heartbeat import excuse_documents
from mindsieve.layer import Columns, Filter
from mindsieve.layers.ppl.checkpoints import files_of, load_scorer, load_tokenizer
from mindsieve.layers.ppl.layer import NGRAM_COLUMN, LanguageModel, in_languages
from mindsieve.layers.ppl.passages import PASSAGE_TYPE
from mindsieve.layers.ppl.windows import slide
from mindsieve.models.model_tokenizer import ModelTokenizer

# The step between bucket widths, and a batch's tokens. The CPU wants little padding, and an NPU large batches.
_BATCHES = {"cpu": (32, 512), "ascend": (64, 8192)}
_SCORING = {"model", "window", "stride", "max_windows", "precision", "sources", "doubtful", "pool", "device"}


class NeuralPpl(Filter[PplSettings]):
    name, part = "ppl", "neural"
    version = 2
    schema = pa.schema({"scored_windows": pa.list_(PASSAGE_TYPE)})
    reads = ("lang",)

    def __init__(
        self, settings: PplSettings, by_language: Mapping[str, LanguageModel], doubts: Path | None = None
    ) -> None:
        """`doubts` is the result of the job of `doubt`, if there is one."""
        # Without the cuts, its jobs stay done when those change, and no NPU is asked for.
        kept = (*SELECTORS, "doubtful")
        overrides = [
            {key: each[key] for key in kept if key in each} for each in settings.overrides if "doubtful" in each
        ]
        super().__init__(PplSettings(**settings.model_dump(include=_SCORING), overrides=overrides))
        self.by_language, self.doubts = dict(by_language), doubts
        self.models = {language: model.digest for language, model in by_language.items()}
        self.model_files = [path for model in by_language.values() for path in files_of(model)]
        self.measurement_inputs |= {"model": None}  # a model counts by its content, so it can move
        self.decision_inputs, self.on_npu = doubts and doubts.name, settings.target == "ascend"

    def passes(self) -> list["NeuralPpl"]:
        return [NeuralPpl(self.settings, {code: model}, self.doubts) for code, model in self.by_language.items()]

    @property
    def doubt(self) -> Cut | None:
        return Cut("ppl", NGRAM_COLUMN, self.settings, "doubtful") if is_set(self.settings, "doubtful") else None

    def wanted(self, documents: Documents) -> np.ndarray:
        sources = self.settings.sources
        chosen = np.full(len(documents), sources is None)
        if self.doubt and self.doubts:
            # A document that the bigram model has no score for has not been cleared.
            cleared = documents.values(NGRAM_COLUMN) <= self.doubt.limits(self.doubts, documents)
            chosen = np.where(np.isnan(thresholds(self.settings, "doubtful", documents)), chosen, ~cleared)
        if sources:
            chosen |= among(documents, "source", sources)
        return chosen & in_languages(documents, self.by_language)

    def measure(self, documents: Documents) -> Columns:
        (model,), settings = self.by_language.values(), self.settings
        tokenizer, texts = load_tokenizer(model), documents.text.to_pylist()
        encoded = tokenizer.encode(texts)
        slides = [slide(len(ids), settings.window, settings.stride, settings.max_windows) for ids in encoded]
        windows = [
            ids[start:end]
            for ids, each in zip(encoded, slides, strict=True)
            for start, _, end in zip(*each, strict=True)
        ]
        counts = [each.ends - each.firsts for each in slides]
        losses = self._losses(model, windows, np.concatenate(counts).tolist())
        own_losses = np.split(losses, np.cumsum([each.sum() for each in counts])[:-1])
        scored = [
            _passages(tokenizer, text, ids, each.counted(), own, settings.stride) if len(own) else None
            for text, ids, each, own in zip(texts, encoded, slides, own_losses, strict=True)
        ]
        return {"scored_windows": scored}

    def derive(self, documents: Documents) -> pa.Table:
        """Only what this recipe selects shows, though one with another selection may have scored more."""
        windows = pc.if_else(self.wanted(documents), documents.column("scored_windows"), None)
        owners = np.arange(len(windows)).repeat(pc.list_value_length(windows).fill_null(0).to_numpy())
        counts, scores = (windows.flatten().field(name).to_numpy().astype(float) for name in ("tokens", "ppl"))
        tokens, losses = (np.bincount(owners, values, len(windows)) for values in (counts, counts * np.log(scores)))
        neural = np.exp(losses / np.where(tokens, tokens, np.nan))
        ppl = np.where(in_languages(documents, self.by_language), neural, documents.values(NGRAM_COLUMN))
        return pa.table(
            {
                "ppl": pa.array(ppl.astype(np.float32), mask=np.isnan(ppl)),
                "ppl_tokens": pa.array(tokens.astype(np.int64), mask=tokens == 0),
                "ppl_windows": windows,
            }
        )

    def _losses(self, model: LanguageModel, windows: list[np.ndarray], counted: list[int]) -> np.ndarray:
        """The network sees only fixed shapes of valid ids, so whatever goes wrong here is no document's fault."""
        settings = self.settings
        step, batch_tokens = _BATCHES[settings.target]
        widths = [*range(step, settings.window, step), settings.window]
        try:
            excuse_documents(timed=False)
            scorer = load_scorer(model, settings.target, settings.precision)
            excuse_documents(timed=True)
            losses = scorer.losses(windows, counted, widths, batch_tokens)
        except WrongCall as error:
            raise RunFailed(str(error)) from None
        if not (losses < np.log(np.finfo(np.float32).max)).all():  # true of NaN, and where the perplexity overflows
            raise RunFailed(
                f"{model.path} gave a score that is not finite. If it ran in float16, set ppl.precision to bfloat16 "
                "or float32; otherwise its weights are damaged"
            )
        return losses


def _passages(
    tokenizer: ModelTokenizer, text: str, ids: np.ndarray, places: np.ndarray, losses: np.ndarray, stride: int
) -> list[dict[str, float]]:
    """Groups the losses of the tokens at `places` by stride."""
    firsts = np.flatnonzero((np.diff(places // stride, prepend=-1) > 0) | (np.diff(places, prepend=-1) > 1))
    counts = np.diff(firsts, append=len(places))
    scores = np.exp(np.add.reduceat(losses.astype(float), firsts) / counts)
    bounds = np.column_stack([np.where(places[firsts] > 1, places[firsts], 0), places[firsts] + counts])
    edges = np.union1d(bounds, [0, len(ids)])
    pieces = [tokenizer.decode(piece) for piece in np.split(ids, edges[1:-1])]
    starts, ends = _offsets(text, pieces)[edges.searchsorted(bounds)].T
    columns = [values.tolist() for values in (starts, ends, counts, scores)]
    return [dict(zip(PASSAGE_TYPE.names, row, strict=True)) for row in zip(*columns, strict=True)]


def _offsets(text: str, pieces: list[str]) -> np.ndarray:
    """Where each decoded piece starts in the text, and the last one ends. The tokenizer gives no offsets.

    They are exact, unless it normalises or an edge splits a character.
    """
    # Spaces are not counted, since BERT's tokenizer drops them, and puts one between any two hanzi.
    counts = np.cumsum([0, *(len("".join(piece.split())) for piece in pieces)])
    shown = np.flatnonzero(~np.strings.isspace(np.frombuffer(text.encode("utf-32-le"), "<U1")))
    offsets = np.append(0, shown + 1)[counts * len(shown) // max(counts[-1], 1)]
    return np.append(offsets[:-1], len(text))
