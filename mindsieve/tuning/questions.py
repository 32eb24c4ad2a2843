"""Draws the questions of a review."""

from dataclasses import dataclass

import numpy as np

from mindsieve.io.hashing import key_of
from mindsieve.tuning.fates import KEPT, Fates

GOOD_TEXT = "Is this good text to train on?"
QUESTIONS = {
    "kept": GOOD_TEXT,
    "dropped": GOOD_TEXT,  # the same, so that the reviewer cannot tell them apart
    "language": "Is this text in the language {lang}?",
    "pairs": "Are these two copies of one text?",
    "paraphrases": "Do these two say the same?",
    "flags": "Do these two say the same?",
}
# Those that judge a text by itself. What the others drop can be as good as what they keep.
_JUDGING = ("language", "rules", "ppl", "quality")
_MOST_CHARACTERS = 100_000


@dataclass
class Question:
    key: str
    kind: str
    result: str  # the key of the dataset that it was drawn from
    version: int
    wording: str
    id: str
    reason: str | None
    text: str
    other: str | None
    answer: bool | None = None


def result_key(fates: Fates) -> str:
    return key_of([(shard.text_key, shard.live_key) for shard in fates.shards])


def draw_questions(fates: Fates, kinds: list[str], size: int, seed: int) -> list[Question]:
    """Up to `size` of each kind, shuffled. A larger size with the same seed adds to a smaller one."""
    drawn = {kind: fates.draw(_members(fates, kind), size, seed) for kind in kinds}
    partners = {kind: _partners(fates, kind, places) for kind, places in drawn.items()}
    places = np.concatenate([*drawn.values(), *(np.array(list(each.values()), int) for each in partners.values())])
    lines, result, questions = fates.lines(places, ["id", "lang", "reason", "text"]), result_key(fates), []
    for kind, some in drawn.items():
        for place in some.tolist():
            line, partner = lines[place], partners[kind].get(place)
            question = Question(
                key=f"item-{key_of(result, kind, place)[:12]}",
                kind=kind,
                result=result,
                version=fates.corpus.dataset.version,
                wording=QUESTIONS[kind].format(**line),
                id=line["id"],
                reason=line["reason"],
                text=(line["text"] or "")[:_MOST_CHARACTERS],
                other=None if partner is None else (lines[partner]["text"] or "")[:_MOST_CHARACTERS],
            )
            questions.append(question)
    return sorted(questions, key=lambda each: (each.other is not None, each.wording, each.key))


def _members(fates: Fates, kind: str) -> np.ndarray:
    if kind == "kept":
        return fates.codes == KEPT
    if kind in ("language", "flags"):
        layer, column = ("language", "lang_review") if kind == "language" else ("semantic", "semantic_flagged")
        layers = fates.corpus.dataset.layers
        members = ~fates.dropped_by(*layers[: layers.index(layer)]) if layer in layers else fates.codes < 0
        members[members] = fates.column(column, members) == 1
        return members
    reasons = {"dropped": _JUDGING, "pairs": ["near.duplicate"], "paraphrases": ["semantic.duplicate"]}
    return fates.dropped_by(*reasons[kind])


def _partners(fates: Fates, kind: str, places: np.ndarray) -> dict[int, int]:
    """The document that each was compared with."""
    if kind not in ("pairs", "paraphrases", "flags"):
        return {}
    chosen, partners = np.zeros(len(fates.codes), bool), dict[int, int]()
    chosen[places] = True
    for some, documents in fates.documents(chosen):
        verdicts = fates.corpus.decisions(documents.shard_number).take(documents.rows)
        references = documents.values("semantic_partner") if kind == "flags" else verdicts["duplicate_of"].to_numpy()
        partners |= zip(some.tolist(), fates.places(references).tolist(), strict=True)
    return partners
