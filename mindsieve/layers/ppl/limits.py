"""What the recipe's limits say about stored scores: which documents go, and which passages of the others.

A document without a `ppl` is above no limit.

The passage quantile is taken from the perplexities of whole documents. Passages vary more, and a document's first one
has the least context, so it removes more than its nominal share. Text that `max_windows` skipped is never removed.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mindsieve.config.errors import WrongCall
from mindsieve.config.ppl import PplSettings
from mindsieve.documents import Documents
from mindsieve.engine.groups import is_set, thresholds
from mindsieve.engine.quantiles import Cut
from mindsieve.layer import Hit
from mindsieve.text.sentences import nearest_break

# Each limit is a quantile, an absolute value, or the lower of the two.
BAND, PASSAGE = ("band_quantile", "band_ppl"), ("passage_quantile", "passage_ppl")
# A stride's worth of tokens, which are the characters from `start` up to `end`.
PASSAGE_TYPE = pa.struct({"start": pa.int32(), "end": pa.int32(), "tokens": pa.int32(), "ppl": pa.float32()})
LEAST_TOKENS = 64  # the score of fewer is mostly noise


def quantile_cuts(settings: PplSettings) -> dict[str, Cut]:
    """A language's `ppl` is all from one model, so no quantile mixes two."""
    shares = ("quantile", BAND[0], PASSAGE[0])
    return {share: Cut("ppl", "ppl", settings, share) for share in shares if is_set(settings, share)}


def has_limit(settings: PplSettings, limit: tuple[str, str]) -> bool:
    return any(is_set(settings, name) for name in limit)


def check_band(settings: PplSettings, has_quality: bool) -> None:
    if settings.enabled and has_limit(settings, BAND) and not has_quality:
        raise WrongCall("ppl.band_quantile and ppl.band_ppl need a `quality_score`; set quality.model, or unset them")


@dataclass(frozen=True)
class Limits:
    settings: PplSettings
    quantiles: Mapping[str, Path]  # the result of each of `quantile_cuts`

    @property
    def inputs(self) -> dict[str, str]:
        """For the keys of the jobs that use them."""
        return {share: folder.name for share, folder in self.quantiles.items()}

    def hits(self, documents: Documents) -> Iterator[Hit]:
        if is_set(self.settings, "min_gain"):
            least_gain, least_order, least_units = (
                self._of(name, documents) for name in ("min_gain", "min_order", "min_units")
            )
            gain, long_enough = documents.values("ppl_gain"), documents.values("ppl_units") >= least_units
            orderless = documents.values("ppl_order") < least_order
            yield Hit("min_gain", long_enough & orderless & (gain < least_gain), gain, least_gain)
        if has_limit(self.settings, PASSAGE):
            removed, most = self.passages(documents).bad_share(), self._of("max_removed", documents)
            yield Hit("max_removed", removed > most, removed, most)
        for name in ("max_ppl", "quantile"):
            if is_set(self.settings, name):
                ppl, limits = self._perplexity(documents), self._of(name, documents)
                yield Hit(name, ppl > limits, ppl, limits)

    def band(self, documents: Documents) -> Iterator[Hit]:
        in_band = self._perplexity(documents) > self._lower(BAND, documents)
        quality, least = documents.values("quality_score"), self._of("band_quality", documents)
        yield Hit("band", in_band & (quality < least), quality, least)

    def passages(self, documents: Documents) -> "ScoredPassages":
        return ScoredPassages(documents.column("ppl_windows"), self._lower(PASSAGE, documents))

    def _perplexity(self, documents: Documents) -> np.ndarray:
        """Of the text that stays once its bad passages are removed."""
        whole = documents.values("ppl")
        return self.passages(documents).rest(whole) if has_limit(self.settings, PASSAGE) else whole

    def _lower(self, limit: tuple[str, str], documents: Documents) -> np.ndarray:
        return np.fmin(*(self._of(name, documents) for name in limit))

    def _of(self, name: str, documents: Documents) -> np.ndarray:
        if name in self.quantiles:
            return quantile_cuts(self.settings)[name].limits(self.quantiles[name], documents)
        return thresholds(self.settings, name, documents)


class ScoredPassages:
    """The passages of some documents in one list, and which of them are bad."""

    def __init__(self, windows: pa.ListArray, limits: np.ndarray) -> None:
        self._count, flat = len(windows), windows.flatten()
        self.owners = np.arange(len(windows)).repeat(pc.list_value_length(windows).fill_null(0).to_numpy())
        self.starts, self.ends, self._tokens, self._ppl = (flat.field(each.name).to_numpy() for each in PASSAGE_TYPE)
        self.bad = (self._ppl > limits[self.owners]) & (self._tokens >= LEAST_TOKENS)
        # A document's last few tokens go if they are bad too, and follow a bad passage.
        follows = (self.owners[1:] == self.owners[:-1]) & (self.starts[1:] == self.ends[:-1])
        self.bad[1:] |= follows & self.bad[:-1] & (self._ppl > limits[self.owners])[1:]

    def bad_share(self) -> np.ndarray:
        """Of each document's scored characters."""
        lengths = self.ends - self.starts
        return self._sums(lengths * self.bad) / np.maximum(self._sums(lengths), 1)

    def rest(self, whole: np.ndarray) -> np.ndarray:
        """Each document's perplexity without its bad passages."""
        tokens = self._tokens * ~self.bad
        left = self._sums(tokens)
        rest = np.exp(self._sums(tokens * np.log(self._ppl)) / np.maximum(left, 1))
        return np.where((self._sums(self.bad) > 0) & (left > 0), rest, whole)

    def _sums(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self.owners, values, self._count)


def without(text: str, starts: np.ndarray, ends: np.ndarray) -> str:
    """The text less those stretches, whose edges move to the nearest break. A line break stands in each gap."""
    alone = starts[1:] != ends[:-1]
    reach = int((ends - starts).max()) // 4
    edges = np.column_stack([starts[np.append(True, alone)], ends[np.append(alone, True)]]).ravel().tolist()
    cuts = [0, *(nearest_break(text, edge, reach) for edge in edges), len(text)]
    pieces = (text[start:end].rstrip().lstrip("\n") for start, end in zip(cuts[::2], cuts[1::2], strict=True))
    return "\n".join(filter(None, pieces)) or text
