"""Draws the questions of a review."""

from dataclasses import dataclass

import numpy as np

from mindsieve.io.hashing import key_of
from mindsieve.tuning.outcomes import KEPT, Outcomes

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


def result_key(outcomes: Outcomes) -> str:
    return key_of([(shard.text_key, shard.live_key) for shard in outcomes.shards])


def draw_questions(outcomes: Outcomes, kinds: list[str], size: int, seed: int) -> list[Question]:
    """Up to `size` of each kind, shuffled. A larger size with the same seed adds to a smaller one."""
    drawn = {kind: outcomes.draw(_members(outcomes, kind), size, seed) for kind in kinds}
    partners = {kind: _partners(outcomes, kind, places) for kind, places in drawn.items()}
    places = np.concatenate([*drawn.values(), *(np.array(list(each.values()), int) for each in partners.values())])
    lines, result, questions = outcomes.lines(places, ["id", "lang", "reason", "text"]), result_key(outcomes), []
    for kind, some in drawn.items():
        for place in some.tolist():
            line, partner = lines[place], partners[kind].get(place)
            question = Question(
                key=f"item-{key_of(result, kind, place)[:12]}",
                kind=kind,
                result=result,
                version=outcomes.corpus.dataset.version,
                wording=QUESTIONS[kind].format(**line),
                id=line["id"],
                reason=line["reason"],
                text=(line["text"] or "")[:_MOST_CHARACTERS],
                other=None if partner is None else (lines[partner]["text"] or "")[:_MOST_CHARACTERS],
            )
            questions.append(question)
    return sorted(questions, key=lambda each: (each.other is not None, each.wording, each.key))


def _members(outcomes: Outcomes, kind: str) -> np.ndarray:
    if kind == "kept":
        return outcomes.codes == KEPT
    if kind in ("language", "flags"):
        layer, column = ("language", "lang_review") if kind == "language" else ("semantic", "semantic_flagged")
        layers = outcomes.corpus.dataset.layers
        members = ~outcomes.dropped_by(*layers[: layers.index(layer)]) if layer in layers else outcomes.codes < 0
        members[members] = outcomes.column(column, members) == 1
        return members
    reasons = {"dropped": _JUDGING, "pairs": ["near.duplicate"], "paraphrases": ["semantic.duplicate"]}
    return outcomes.dropped_by(*reasons[kind])


def _partners(outcomes: Outcomes, kind: str, places: np.ndarray) -> dict[int, int]:
    """The document that each was compared with."""
    if kind not in ("pairs", "paraphrases", "flags"):
        return {}
    chosen, partners = np.zeros(len(outcomes.codes), bool), dict[int, int]()
    chosen[places] = True
    for some, documents in outcomes.documents(chosen):
        verdicts = outcomes.corpus.decisions(documents.shard_number).take(documents.rows)
        references = documents.values("semantic_partner") if kind == "flags" else verdicts["duplicate_of"].to_numpy()
        partners |= zip(some.tolist(), outcomes.places(references).tolist(), strict=True)
    return partners
