"""`mindsieve review`: draws documents for a person to label, stores the labels, and says what they add up to.

The labels on text quality are also written as JSON lines, which `mindsieve train quality --labels` takes.

Labels count only for the data that they were drawn from, so a version that keeps other documents needs a new review.
"""

import math
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import orjson

from mindsieve.config.errors import WrongCall
from mindsieve.io.hashing import key_of
from mindsieve.tuning.outcomes import KEPT, Outcomes
from mindsieve.workspace.folder import Workspace

GOOD_TEXT = "Is this good text to train on?"
QUESTIONS = {
    "kept": GOOD_TEXT,
    "dropped": GOOD_TEXT,  # the same, so that the reviewer cannot tell them apart
    "language": "Is this text in the language {lang}?",
    "pairs": "Are these two copies of one text?",
    "paraphrases": "Do these two say the same?",
    "flags": "Do these two say the same?",
}
# The layers that drop a text for its own faults. What the others drop can be as good as what they keep.
_QUALITY_FILTERS = ("language", "rules", "junk", "ppl", "quality")
MOST_CHARACTERS = 100_000
LEAST_GOOD, MOST_FALSE_PAIRS = 0.9, 0.2
LEAST_ANSWERS = 20  # on kept text, for a review to pass
_QUESTIONS, _LABELS = "review/questions.json", "review/labels.jsonl"
# By kind: the share's name, the answer that counts towards it, and the advice when it is too high.
_SHARES = {
    "kept": ("good_text", True, ""),
    "dropped": ("wrong_drops", True, ""),
    "language": ("wrong_languages", False, ""),
    "pairs": ("false_pairs", False, "near.threshold"),
    "paraphrases": ("false_paraphrases", False, "semantic.similarity or semantic.drop_share"),
    "flags": ("false_flags", False, "semantic.similarity or semantic.flag_share"),
}


@dataclass
class Question:
    key: str
    kind: str
    result: str  # the key of the dataset that it was drawn from
    version: int
    wording: str  # of the question; the fields' names are stored
    id: str
    reason: str | None
    text: str
    other: str | None
    answer: bool | None = None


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
                text=(line["text"] or "")[:MOST_CHARACTERS],
                other=None if partner is None else (lines[partner]["text"] or "")[:MOST_CHARACTERS],
            )
            questions.append(question)
    return sorted(questions, key=lambda each: (each.other is not None, each.wording, each.key))


def result_key(outcomes: Outcomes) -> str:
    """Identifies a dataset's text and decisions, so that labels count only for the result that they are about."""
    return key_of([(shard.text_key, shard.live_key) for shard in outcomes.shards])


class ReviewStore:
    """The questions and their labels. Each change is saved at once under a lock, so people can share a review."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace, self.labels = workspace, workspace.store / _LABELS
        self.questions = self._load()

    def add(self, drawn: Iterable[Question]) -> list[Question]:
        """Stores new questions. Returns all of the given ones, with the labels that they already have."""
        new = {each.key: each for each in drawn}
        self._save(new, {})
        return [self.questions[key] for key in new]

    def record(self, answers: Mapping[str, bool]) -> None:
        if unknown := [key for key in answers if key not in self.questions]:
            raise WrongCall(f"{unknown[0]!a} was not drawn from {self.workspace.root}; is the file of another review?")
        self._save({}, answers)

    def withdraw(self, keys: Collection[str]) -> None:
        """Removes those questions with their text and labels."""
        if keys:
            self._save({}, {}, keys)

    def findings(self, result: str) -> dict[str, Any]:
        """The shares of good text, wrong drops and false pairs among the labelled questions, and whether the review
        passes.
        """
        asked = [each for each in self.questions.values() if each.result == result]
        answered = [each for each in asked if each.answer is not None]
        shares, advice = {}, []
        for kind, (name, counted, setting) in _SHARES.items():
            if found := [each.answer == counted for each in answered if each.kind == kind]:
                shares[name] = _share(sum(found), len(found))
                if setting and shares[name]["share"] > MOST_FALSE_PAIRS:
                    advice.append(f"Over {MOST_FALSE_PAIRS:.0%} of the {kind} are false: raise {setting}.")
        needed = max(min(LEAST_ANSWERS, sum(each.kind == "kept" for each in asked)), 1)
        good = shares.get("good_text", {"of": 0})
        wrong = Counter(each.reason for each in answered if each.kind == "dropped" and each.answer)
        return {
            "version": max((each.version for each in asked), default=None),
            "drawn": len(asked),
            "answered": len(answered),
            "passed": good["share"] >= LEAST_GOOD if good["of"] >= needed else None,
            "needed": needed,
            "shares": shares,
            "wrong_drops_by": dict(wrong.most_common()),
            "advice": advice,
            "labels": str(self.labels) if self.labels.exists() else None,
        }

    def _load(self) -> dict[str, Question]:
        return {each["key"]: Question(**each) for each in self.workspace.read_json(_QUESTIONS) or []}

    def _save(self, new: dict[str, Question], answers: Mapping[str, bool], withdrawn: Collection[str] = ()) -> None:
        with self.workspace.lock("review.lock", wait=True):
            self.questions = {key: each for key, each in self._load().items() if key not in withdrawn}
            if withdrawn:
                self.labels.unlink(missing_ok=True)
            self.questions |= {key: each for key, each in new.items() if key not in self.questions}
            for key, answer in answers.items():  # to the end, since the last label of a text holds
                self.questions[key] = self.questions.pop(key)
                self.questions[key].answer = answer
            self.workspace.write_json(_QUESTIONS, list(self.questions.values()))
            if (answers or withdrawn) and (lines := list(_label_lines(self.questions.values()))):
                with self.workspace.writing(self.labels) as path:
                    path.write_bytes(b"".join(lines))


def _members(outcomes: Outcomes, kind: str) -> np.ndarray:
    """A mask of the documents from which questions of this kind are drawn."""
    layers = outcomes.corpus.dataset.layers
    if kind == "kept":
        return outcomes.codes == KEPT
    if kind in ("language", "flags"):
        layer, column = ("language", "lang_review") if kind == "language" else ("semantic", "semantic_flagged")
        members = ~outcomes.dropped_by(*layers[: layers.index(layer)]) if layer in layers else outcomes.codes < 0
        members[members] = outcomes.column(column, members) == 1
        return members
    own = [name for name in layers if "layer" in outcomes.corpus.dataset.recipe.get(name, {})]  # the user's layers
    reasons = {"dropped": [*_QUALITY_FILTERS, *own], "pairs": ["near.duplicate"], "paraphrases": ["semantic.duplicate"]}
    return outcomes.dropped_by(*reasons[kind])


def _partners(outcomes: Outcomes, kind: str, places: np.ndarray) -> dict[int, int]:
    """The document that each was compared with."""
    if kind not in ("pairs", "paraphrases", "flags"):
        return {}
    chosen, partners = np.zeros(len(outcomes.codes), bool), dict[int, int]()
    chosen[places] = True
    for some, documents in outcomes.documents(chosen):
        decisions = outcomes.corpus.decisions(documents.shard_number).take(documents.rows)
        references = documents.values("semantic_partner") if kind == "flags" else decisions["duplicate_of"].to_numpy()
        partners |= zip(some.tolist(), outcomes.places(references).tolist(), strict=True)
    return partners


def _label_lines(questions: Iterable[Question]) -> Iterable[bytes]:
    """The training labels. They have no `id`, since documents can share one.

    A bad label on text in an unwanted language says nothing about quality, and is left out.
    """
    for each in questions:
        is_foreign = each.reason == "language.keep" and not each.answer
        if each.wording == GOOD_TEXT and each.answer is not None and each.text.strip() and not is_foreign:
            yield orjson.dumps({"text": each.text, "good": each.answer, "document": each.id}) + b"\n"


def _share(count: int, total: int, z: float = 1.96) -> dict[str, Any]:
    """A share with its Wilson 95% interval, which is valid near 0 and 1 too."""
    centre = (count + z * z / 2) / (total + z * z)
    reach = z * math.sqrt(count * (total - count) / total + z * z / 4) / (total + z * z)
    interval = [round(max(centre - reach, 0), 4), round(min(centre + reach, 1), 4)]
    return {"count": count, "of": total, "share": count / total, "interval": interval}
