"""Learns a thesaurus from the corpus, for making spun text. Words that occur in like contexts count as synonyms."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

HAN = "\u3400-\u9fff"
_TOKEN = re.compile(rf"[{HAN}]|[^\W{HAN}]+(?:['’][a-z]+)?|\s+|.")
_TWO_HANZI = re.compile(rf"(?=([{HAN}]{{2}}))")
_ONE_HANZI = re.compile(rf"[{HAN}]")
_FUNCTION_WORDS, _ENTRIES, _CONTEXTS, _ALTERNATIVES = 60, 4000, 600, 8
_LEAST_COUNT = 5


@dataclass(frozen=True)
class Thesaurus:
    compounds: frozenset[str]  # Chinese words of two hanzi
    common: frozenset[str]  # mostly function words
    alternatives: dict[str, list[str]]

    @classmethod
    def learn(cls, texts: Sequence[str]) -> "Thesaurus":
        text = "\n".join(texts).lower()
        bare = cls(_compounds(text), frozenset(), {})
        words = [word for word in bare.split(text) if not word.isspace()]
        ranked = [word for word, n in Counter(words).most_common() if n >= _LEAST_COUNT]
        return cls(bare.compounds, frozenset(ranked[:_FUNCTION_WORDS]), _alternatives(words, ranked))

    def split(self, text: str) -> list[str]:
        """Words, spaces and punctuation, which join to the text again."""
        words: list[str] = []
        for token in _TOKEN.findall(text):
            if words and words[-1] + token in self.compounds:
                words[-1] += token
            else:
                words.append(token)
        return words


def _compounds(text: str) -> frozenset[str]:
    """The pairs of hanzi that are far more frequent than chance would have them."""
    singles, pairs = Counter(_ONE_HANZI.findall(text)), Counter(_TWO_HANZI.findall(text))
    total = singles.total()
    common = pairs.most_common(4 * _ENTRIES)
    return frozenset(
        pair for pair, n in common if n >= _LEAST_COUNT and n * total > 12 * singles[pair[0]] * singles[pair[1]]
    )


def _alternatives(words: list[str], ranked: list[str]) -> dict[str, list[str]]:
    """Each content word's nearest, by the cosine of its positive mutual information with the words on either side."""
    entries = [word for word in ranked[_FUNCTION_WORDS:] if word.isalpha() and len(word) > 1][:_ENTRIES]
    if len(entries) <= _ALTERNATIVES:
        return {}
    numberings = ({word: at for at, word in enumerate(some)} for some in (entries, ranked[:_CONTEXTS]))
    rows, columns = (np.array([numbers.get(word, -1) for word in words]) for numbers in numberings)
    contexts = np.zeros((len(entries) + 1, 2, _CONTEXTS + 1), np.float32)  # the last of each takes all other words
    sides = np.zeros_like(rows[1:])
    np.add.at(contexts, (rows[1:], sides, columns[:-1]), 1)
    np.add.at(contexts, (rows[:-1], sides + 1, columns[1:]), 1)
    counts = contexts[:-1, :, :-1].reshape(len(entries), -1)
    by_chance = counts.sum(1, keepdims=True) * counts.sum(0) / max(counts.sum(), 1)
    vectors = np.log(np.maximum(counts / (by_chance + 0.5), 1))
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-9
    distances = np.eye(len(entries), dtype=np.float32) * 2 - vectors @ vectors.T
    nearest = np.sort(np.argpartition(distances, _ALTERNATIVES)[:, :_ALTERNATIVES])
    return {word: [entries[at] for at in row] for word, row in zip(entries, nearest, strict=True)}
