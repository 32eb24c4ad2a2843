"""The `rules` layer. A rule is a limit on one stored value.

To add one, add a line to RULES and a setting to `config/rules.py`. A new value is computed in `values.py`.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from mindsieve.config.rules import RulesSettings
from mindsieve.documents import Documents
from mindsieve.engine.groups import among, is_set, thresholds
from mindsieve.layer import Columns, Filter, Hit
from mindsieve.layers.rules.block_lists import BlockLists, exempt
from mindsieve.layers.rules.custom import Custom
from mindsieve.layers.rules.published.rule_set import Published

ANY, ZH, ZH_EN = (), ("zh",), ("zh", "en")


@dataclass(frozen=True)
class Rule:
    """`min_VALUE` or `max_VALUE`, which names the setting, the reason of a drop, and the column that is compared."""

    name: str
    from_units: int = 0  # a shorter text can miss the limit by chance, so the rule skips it
    from_lines: int = 0
    from_chars: int = 0
    languages: tuple[str, ...] = ANY
    code_too: bool = False  # the other rules apply only to prose
    of_lists: bool = False  # verse would fail it too, so `keep_verse` exempts verse
    detail: str = ""  # the column that says what was found

    @property
    def column(self) -> str:
        return self.name.partition("_")[2]


# The first hit is a drop's reason, so rules that name a kind of junk come before those that many kinds fail.
RULES = (
    Rule("min_chars", code_too=True),
    Rule("max_chars", code_too=True),
    Rule("min_units", code_too=True),
    Rule("max_broken_share", code_too=True),
    Rule("max_rare_han_share", from_units=50),
    Rule("max_gambling_score", detail="gambling_term"),
    Rule("max_adult_score", detail="adult_term"),
    Rule("max_json_share"),
    Rule("max_url_share"),
    Rule("max_urls_per_char"),
    Rule("max_log_line_share", from_lines=5),
    Rule("max_short_line_share", from_lines=10, of_lists=True),
    Rule("max_list_line_share", from_lines=10, languages=ZH_EN, of_lists=True),
    Rule("max_repeated_line_share"),
    Rule("max_repeated_ngram_share"),
    Rule("max_keyword_share"),
    Rule("max_top_ngram_share", from_units=50),
    Rule("max_special_share"),
    Rule("max_digit_share"),
    Rule("max_punctuation_share"),
    Rule("min_punctuation_share", from_units=100, languages=ZH_EN, of_lists=True),
    Rule("min_stop_word_share", from_units=50, languages=ZH_EN, of_lists=True),
    Rule("min_mean_line", of_lists=True),
    Rule("max_mean_line"),
    Rule("min_mean_sentence"),
    Rule("max_mean_sentence", languages=ZH_EN, of_lists=True),
    Rule("min_common_han_share", from_chars=501, languages=ZH),
    Rule("max_hanzi_variety", languages=ZH),
    Rule("max_listing_score", from_units=70, languages=ZH_EN, of_lists=True),
)
_COLUMNS = (
    {rule.column: pa.float32() for rule in RULES}
    | {rule.detail: pa.string() for rule in RULES if rule.detail}
    | dict.fromkeys(["chars", "units", "lines", "prose_units"], pa.int64())
    | dict.fromkeys(["chinese", "zh_or_en", "all_code", "verse"], pa.bool_())
)


class Rules(Filter[RulesSettings]):
    name = "rules"
    version = 5

    def __init__(self, settings: RulesSettings) -> None:
        super().__init__(settings)
        self.block_lists = BlockLists(settings)
        self.custom = [Custom(rule) for rule in settings.custom if rule.enabled]
        self.published = Published(settings)
        self.models = self.block_lists.digests() | {each.column: each.digest for each in self.custom}
        self.model_files = [*self.block_lists.paths(), *(path for each in self.custom for path in each.files)]
        self.reads = (
            "url_chars",
            "kind",
            *self.published.reads,
            *sorted({name for each in self.custom for name in each.fields}),
        )
        self.schema = pa.schema(
            _COLUMNS
            | self.block_lists.columns
            | self.published.columns
            | {each.column: pa.float64() for each in self.custom}
        )

    def measure(self, documents: Documents) -> Columns:
        from mindsieve.layers.rules.values import measure_values  # commands that only read a workspace never load numba

        own = {each.column: each.measure(documents) for each in self.custom}
        return {
            **measure_values(documents),
            **self.block_lists.measure(documents),
            **self.published.measure(documents),
            **own,
        }

    def decide(self, documents: Documents) -> Iterator[Hit]:
        yield from self.block_lists.decide(documents)
        yield from self._built_in(documents)
        yield from self.published.decide(documents)
        for each in self.custom:
            for side in ("min", "max"):
                if is_set(each.rule, side):
                    limit = np.where(exempt(self.settings, documents), np.nan, thresholds(each.rule, side, documents))
                    yield _beyond(f"{side}_{each.rule.label}", documents.values(each.column), limit)

    def _built_in(self, documents: Documents) -> Iterator[Hit]:
        chars, units, lines = (documents.values(name) for name in ("chars", "prose_units", "lines"))
        has_prose, written_in = ~documents.values("all_code").astype(bool), _languages(documents)
        exempt_verse = documents.equals("verse", True) & self.settings.keep_verse
        for rule in RULES:
            if is_set(self.settings, rule.name):
                applies = (chars >= rule.from_chars) & (units >= rule.from_units) & (lines >= rule.from_lines)
                applies &= written_in[rule.languages] & (has_prose | rule.code_too) & ~(exempt_verse & rule.of_lists)
                limit = np.where(applies, thresholds(self.settings, rule.name, documents), np.nan)
                hit = _beyond(rule.name, documents.values(rule.column), limit)
                yield replace(hit, detail=documents.values(rule.detail)) if rule.detail else hit


def _beyond(rule: str, value: np.ndarray, limit: np.ndarray) -> Hit:
    """The documents whose value is beyond the limit.

    The limit is rounded as the value was, or 3 in 10 would exceed 0.3.
    """
    rounded = limit.astype(value.dtype) if value.dtype == np.float32 else limit
    return Hit(rule, value < rounded if rule.startswith("min_") else value > rounded, value, limit)


def _languages(documents: Documents) -> dict[tuple[str, ...], np.ndarray]:
    if documents.has("lang"):
        chinese, either = (among(documents, "lang", codes) for codes in (ZH, ZH_EN))
    else:
        chinese, either = documents.values("chinese").astype(bool), documents.values("zh_or_en").astype(bool)
    return {ANY: np.ones(len(documents), bool), ZH: chinese, ZH_EN: either}
