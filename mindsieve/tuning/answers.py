"""Keeps a review's questions and answers in the store, and says what they add up to."""

import math
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from typing import Any

import orjson

from mindsieve.config.errors import WrongCall
from mindsieve.tuning.questions import GOOD_TEXT, Question
from mindsieve.workspace.folder import Workspace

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


class Answers:
    """Each change is saved at once, under a lock, so a review can stop at any point, and people can share one."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace, self.labels = workspace, workspace.store / _LABELS
        self.questions = self._load()

    def add(self, drawn: Iterable[Question]) -> list[Question]:
        """The questions, with the answers that they have had."""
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


def _label_lines(questions: Iterable[Question]) -> Iterable[bytes]:
    """Without `id`, which documents can share. Text in an unwanted language says nothing about quality."""
    for each in questions:
        is_foreign = each.reason == "language.keep" and not each.answer
        if each.wording == GOOD_TEXT and each.answer is not None and each.text.strip() and not is_foreign:
            yield orjson.dumps({"text": each.text, "good": each.answer, "document": each.id}) + b"\n"


def _share(count: int, total: int, z: float = 1.96) -> dict[str, Any]:
    """With Wilson's 95% interval, which holds near 0 and 1 too."""
    centre = (count + z * z / 2) / (total + z * z)
    reach = z * math.sqrt(count * (total - count) / total + z * z / 4) / (total + z * z)
    interval = [round(max(centre - reach, 0), 4), round(min(centre + reach, 1), 4)]
    return {"count": count, "of": total, "share": count / total, "interval": interval}
