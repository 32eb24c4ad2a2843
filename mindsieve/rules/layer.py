"""The `rules` layer. A rule is a limit on one stored value: to add one, add a line to RULES and its setting.

A value that is new is computed in `values.py`.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mindsieve.config.rules import RulesSettings
from mindsieve.documents import Documents
from mindsieve.layer import Columns, Hit, Layer


@dataclass(frozen=True)
class Rule:
    """`min_VALUE` or `max_VALUE`, which names the setting, the reason of a drop, and the column that is judged."""

    name: str
    from_units: int = 0  # a shorter text can miss the limit by chance, and is not judged
    from_lines: int = 0
    zh_or_en_only: bool = False
    code_too: bool = False  # the others judge prose alone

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
    Rule("max_url_share"),
    Rule("max_log_line_share", from_lines=5),
    Rule("max_short_line_share", from_lines=10),
    Rule("max_list_line_share", from_lines=10, zh_or_en_only=True),
    Rule("max_repeated_line_share"),
    Rule("max_repeated_ngram_share"),
    Rule("max_keyword_share"),
    Rule("max_special_share"),
    Rule("max_digit_share"),
    Rule("max_punctuation_share"),
    Rule("min_punctuation_share", from_units=100, zh_or_en_only=True),
    Rule("min_stop_word_share", from_units=50, zh_or_en_only=True),
    Rule("min_mean_line"),
    Rule("max_mean_line"),
    Rule("min_mean_sentence"),
    Rule("max_mean_sentence", zh_or_en_only=True),
)


class Rules(Layer[RulesSettings]):
    name = "rules"
    version = 2
    schema = pa.schema(
        {rule.column: pa.float32() for rule in RULES}
        | {"chars": pa.int64(), "units": pa.int64(), "lines": pa.int64(), "zh_or_en": pa.bool_()}
        | {"prose_units": pa.int64(), "all_code": pa.bool_()}
    )
    reads = ("url_chars", "kind")

    def measure(self, documents: Documents) -> Columns:
        from mindsieve.rules.values import measure_values  # commands that only read a workspace never load numba

        return measure_values(documents)

    def decide(self, documents: Documents) -> Iterator[Hit]:
        units, lines, zh_or_en = documents.values("prose_units"), documents.values("lines"), _zh_or_en(documents)
        has_prose = ~documents.values("all_code").astype(bool)
        for rule in RULES:
            limit = getattr(self.settings, rule.name)
            if limit is None:
                continue
            value = documents.values(rule.column)
            judged = (units >= rule.from_units) & (lines >= rule.from_lines) & (zh_or_en | (not rule.zh_or_en_only))
            judged &= has_prose | rule.code_too
            beyond = value < limit if rule.name.startswith("min_") else value > limit
            yield Hit(rule.name, judged & beyond, value, limit)


def _zh_or_en(documents: Documents) -> np.ndarray:
    if not documents.has("lang"):
        return documents.values("zh_or_en").astype(bool)
    return pc.is_in(documents.column("lang"), pa.array(["zh", "en"])).to_numpy(zero_copy_only=False)
