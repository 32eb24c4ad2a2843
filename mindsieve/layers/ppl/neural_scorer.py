"""Scores the documents that the recipe selects with a neural language model, in sliding windows. It drops none.

Each token is counted once, in the first window that holds it. No start token is added, so a document's first token is
not scored. The device is in no cache key, so a dataset can hold scores from both an NPU and the CPU.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mindsieve.config.errors import RunFailed, WrongCall
from mindsieve.config.overrides import SELECTORS
from mindsieve.config.ppl import PplSettings
from mindsieve.config.section import Device
from mindsieve.documents import Documents
from mindsieve.engine.groups import among, is_set, thresholds
from mindsieve.engine.quantiles import Cut
from mindsieve.engine.runner import Runner
from mindsieve.heartbeat import excuse_documents
from mindsieve.io.hashing import key_of
from mindsieve.layer import Columns, Filter
from mindsieve.layers.ppl.limits import PASSAGE_TYPE
from mindsieve.layers.ppl.ngram_scorer import ANY_LANGUAGE, NGRAM_COLUMN, LanguageModel, in_languages
from mindsieve.models.decoder_files import Unsupported, check_checkpoint, read_checkpoint, read_config
from mindsieve.models.device import start
from mindsieve.models.hub import fetch_folder, model_files
from mindsieve.models.model_tokenizer import TOKENIZER_FILES, ModelTokenizer, read_tokenizer
from mindsieve.models.weights import WEIGHTS, model_digest
from mindsieve.text.language_codes import KNOWN, short_code
from mindsieve.workspace.columns import open_documents
from mindsieve.workspace.folder import Workspace
from mindsieve.workspace.jobs import Job, JobResult
from mindsieve.workspace.shard import Shard, crawl_drop_of

if TYPE_CHECKING:
    from mindsieve.models.decoder_scoring import Scorer

# The step between bucket widths, and a batch's tokens. The CPU wants little padding, and an NPU large batches.
_BATCHES = {"cpu": (32, 512), "ascend": (64, 8192)}
_SCORING = {"model", "window", "stride", "max_windows", "precision", "sources", "doubtful", "pool", "device"}
FILES = ("config.json", WEIGHTS)
MOST_FRAGMENTS = 0.7  # on Chinese, English tokenizers have over 0.8, and small multilingual ones about 0.5
_MOST_SHARDS, _DOCUMENTS_A_SHARD, _CHARACTERS = 16, 64, 2000  # the sample of each language


class NeuralScorer(Filter[PplSettings]):
    name, part = "ppl", "neural"
    version = 2
    schema = pa.schema({"scored_windows": pa.list_(PASSAGE_TYPE)})
    reads = ("lang",)

    def __init__(
        self, settings: PplSettings, by_language: Mapping[str, LanguageModel], selection_limits: Path | None = None
    ) -> None:
        """`selection_limits` is the folder of the quantiles of `selection`, if the recipe has one."""
        # Without the cuts, its jobs stay done when those change, and no NPU is asked for.
        kept = (*SELECTORS, "doubtful")
        overrides = [
            {key: each[key] for key in kept if key in each} for each in settings.overrides if "doubtful" in each
        ]
        super().__init__(PplSettings(**settings.model_dump(include=_SCORING), overrides=overrides))
        self.by_language, self.selection_limits = dict(by_language), selection_limits
        self.models = {language: model.digest for language, model in by_language.items()}
        self.model_files = [path for model in by_language.values() for path in files_of(model)]
        self.measurement_inputs |= {"model": None}  # a model counts by its content, so it can move
        self.decision_inputs, self.on_npu = selection_limits and selection_limits.name, settings.target == "ascend"

    def passes(self) -> list["NeuralScorer"]:
        return [
            NeuralScorer(self.settings, {code: model}, self.selection_limits)
            for code, model in self.by_language.items()
        ]

    @property
    def selection(self) -> Cut | None:
        """With `ppl.doubtful`, only the documents with the worst n-gram scores are scored."""
        return Cut("ppl", NGRAM_COLUMN, self.settings, "doubtful") if is_set(self.settings, "doubtful") else None

    def wanted(self, documents: Documents) -> np.ndarray:
        sources = self.settings.sources
        chosen = np.full(len(documents), sources is None)
        if self.selection and self.selection_limits:
            # A document that the bigram model has no score for has not been cleared.
            cleared = documents.values(NGRAM_COLUMN) <= self.selection.limits(self.selection_limits, documents)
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


class Windows(NamedTuple):
    """A window shows the model the tokens from `start` up to `end`, and counts those from `first` on."""

    starts: np.ndarray
    firsts: np.ndarray
    ends: np.ndarray

    def counted(self) -> np.ndarray:
        """The places of the tokens that are counted."""
        counts = self.ends - self.firsts
        return np.arange(counts.sum()) + (self.ends - counts.cumsum()).repeat(counts)


def slide(tokens: int, window: int, stride: int, most: int) -> Windows:
    """Of more than `most` windows, it takes the middle one of each of `most` equal stretches."""
    count = 0 if tokens < 2 else 1 + max(-((window - tokens) // stride), 0)
    starts = stride * (np.arange(count) if count <= most else (2 * np.arange(most) + 1) * count // (2 * most))
    return Windows(starts, np.where(starts, starts + window - stride, 1), np.minimum(starts + window, tokens))


def neural_models(settings: PplSettings, languages: Sequence[str]) -> dict[str, LanguageModel]:
    """For those of the kept languages that the recipe gives one. Each path is a folder."""
    if not settings.enabled or settings.model is None:
        return {}
    if isinstance(settings.model, str):
        names = dict.fromkeys(languages, settings.model)
    elif ANY_LANGUAGE in languages:
        raise WrongCall(
            "ppl.model: a model for each language needs the `language` layer; turn it on, or name one model"
        )
    else:
        if unknown := [code for code in settings.model if short_code(code) not in {*KNOWN, *languages}]:
            raise WrongCall(f"ppl.model: {unknown[0]!r} is not a known language code; use codes such as zh and en")
        names = {short_code(code): name for code, name in settings.model.items() if short_code(code) in languages}
        if not names:
            raise WrongCall(f"ppl.model has no model for any language that is kept ({', '.join(languages)})")
    found = {name: _checked(name, settings.window) for name in set(names.values())}
    return {language: found[name] for language, name in sorted(names.items())}


def files_of(model: LanguageModel) -> list[Path]:
    return _files_in(Path(model.path))


def _files_in(folder: Path) -> list[Path]:
    """Only those that are read, so that two copies of a model have one hash."""
    return model_files(folder, [*FILES, *TOKENIZER_FILES[: 1 if (folder / TOKENIZER_FILES[0]).exists() else None]])


def _checked(name: str, window: int) -> LanguageModel:
    try:
        read_config(fetch_folder("ppl.model", name, FILES[:1]))  # before gigabytes are downloaded in vain
        folder = fetch_folder("ppl.model", name, FILES, TOKENIZER_FILES).absolute()
        check_checkpoint(folder, config := read_config(folder))
        model = LanguageModel(str(folder), model_digest(_files_in(folder)))
        if config.positions < window:
            raise Unsupported(f"it knows {config.positions} positions; lower ppl.window and ppl.stride to fit")
        if (size := load_tokenizer(model).size) > config.vocabulary:
            raise Unsupported(f"its tokenizer has {size:,} ids, and its network only {config.vocabulary:,}")
    except (Unsupported, OSError) as error:
        raise WrongCall(f"ppl.model: {name} cannot be used: {error}") from None
    return model


@cache
def load_tokenizer(model: LanguageModel) -> ModelTokenizer:
    try:
        return read_tokenizer(Path(model.path))
    except Exception as error:  # the library raises no narrower type
        raise Unsupported(f"its tokenizer is not usable: {error}") from None


@cache
def load_scorer(model: LanguageModel, device: Device, precision: str | None) -> "Scorer":
    usual = start(device)
    import mindspore

    from mindsieve.models.decoder_scoring import Scorer

    config = read_config(folder := Path(model.path))
    return Scorer(config, read_checkpoint(folder, config), getattr(mindspore, precision) if precision else usual)


def fragment_share(tokenizer: ModelTokenizer, texts: list[str]) -> float:
    """Of the tokens beyond ASCII, those that are unknown or hold only part of a character.

    So code amid Chinese hides nothing. They count as at least a quarter of all, so a few odd signs show nothing.
    """
    tokens, beyond_ascii, broken = tokenizer.spelling(texts).sum(axis=1)
    return float(broken / max(beyond_ascii, tokens / 4, 1))


@dataclass(frozen=True, kw_only=True)
class Fertility(JobResult):
    fragment_shares: dict[str, float]  # by language


def check_fertility(runner: Runner, layer: NeuralScorer, shards: Sequence[Shard]) -> None:
    """Refuses a model whose tokenizer cuts a language's characters into bytes, as an English one does with Chinese.

    Such a model mostly predicts the next byte of a character, which is as easy in word salad as in prose. The check
    looks at the documents that would be scored, so a language that is kept but absent stops nothing.
    """
    inputs = [([found.key for found in shard.measurements.values()], shard.live_key) for shard in shards]
    key = key_of("fertility", layer.models, layer.settings.deciding_settings(), layer.decision_inputs, inputs)
    (result,) = runner.run([Job("ppl", "tokenizer", crawl_drop_of(shards), key, partial(_sample, layer, shards))])
    if not result.entered and any(shard.live_count for shard in shards):
        runner.note(
            f"ppl.model scored nothing in {crawl_drop_of(shards)}: its languages and selection fit no document."
        )
    for language, share in result.fragment_shares.items():
        if share > MOST_FRAGMENTS:
            text = "this text" if language == ANY_LANGUAGE else f"the {language} text"
            raise WrongCall(
                f"ppl.model: the tokenizer of {layer.by_language[language].path} does not fit {text}: {share:.0%} of "
                "the tokens beyond ASCII are unknown or only part of a character, so its scores would mean nothing. "
                "Name a model that knows the language, or give this one only its own, as in ppl.model={en: NAME}."
            )


def _sample(layer: NeuralScorer, shards: Sequence[Shard], workspace: Workspace, folder: Path) -> Fertility:
    shares, seen = {}, 0
    for one_pass in layer.passes():
        ((language, model),) = one_pass.by_language.items()
        samples: list[list[str]] = []
        for shard in shards:
            documents = open_documents(workspace, shard)
            if len(documents) and len(wanted := np.flatnonzero(one_pass.wanted(documents))):
                texts = documents.where(wanted[:: -(-len(wanted) // _DOCUMENTS_A_SHARD)]).text
                samples.append(pc.utf8_slice_codeunits(texts, 0, _CHARACTERS).to_pylist())
            if len(samples) == _MOST_SHARDS:
                break
        sample = [text for some in samples for text in some]
        shares[language], seen = fragment_share(load_tokenizer(model), sample), seen + len(sample)
    return Fertility(seen, seen, fragment_shares=shares)
