"""An alarm as a dataset stores it, with its message and the command that shows the documents behind it.

`report.alarms` raises alarms. This module imports little, so that `stats` starts fast.
"""

import shlex
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

_EXAMPLES = 20
_MESSAGES = {
    "layer": (
        "{subject} dropped {value:.1%} of its documents (limit {limit:.4g}%), chiefly by {rule}.",
        "{subject} 层丢弃了 {value:.1%} 的文档（上限 {limit:.4g}%），主要规则是 {rule}。",
    ),
    "run": (
        "The run dropped {value:.1%} of all documents (limit {limit:.4g}%), chiefly by {rule}.",
        "本次运行丢弃了 {value:.1%} 的文档（上限 {limit:.4g}%），主要规则是 {rule}。",
    ),
    "vanishing": (
        "The {subject} lost {value:.1%} of its documents (limit {limit:.4g}%), chiefly by {rule}.",
        "{subject} 损失了 {value:.1%} 的文档（上限 {limit:.4g}%），主要规则是 {rule}。",
    ),
    "duplicates": (
        "About {value:.1%} of the kept documents are still copies (limit {limit:.4g}%); look at {rule}.",
        "保留的文档中仍有约 {value:.1%} 是重复的（上限 {limit:.4g}%），请检查 {rule}。",
    ),
    "entropy": (
        "The unigram entropy of {subject} fell by {value:.1%} (limit {limit:.4g}%); look at {rule}.",
        "{subject} 的一元熵下降了 {value:.1%}（上限 {limit:.4g}%），请检查 {rule}。",
    ),
    "drift": (
        "The kept share of {subject} lies {points:.1f} points from that of the crawl drops before it "
        "(limit {limit:.4g}); {rule} changed most.",
        "{subject} 的保留率与此前的抓取批次相差 {points:.1f} 个百分点（上限 {limit:.4g}），变化最大的是 {rule}。",
    ),
}
_CHINESE_SUBJECTS = {"source": "来源", "domain": "领域", "language": "语言", "all": "全部文本"}


@dataclass(frozen=True)
class Alarm:
    kind: str
    subject: str  # a layer, "source X", "domain X", "language X", "all text" or a crawl drop
    value: float  # a share; more is worse
    limit: float
    rule: str  # the reason, or the setting, that is most responsible
    options: list[str]  # of the `mindsieve docs` command that shows its documents
    holds: bool = False  # whether it holds back publication

    @property
    def name(self) -> str:
        return f"{self.kind} {self.subject}"

    def message(self, language: str = "en") -> str:
        subject, (noun, _, label) = self.subject, self.subject.partition(" ")
        if language == "zh" and noun in _CHINESE_SUBJECTS and label:
            subject = _CHINESE_SUBJECTS[noun] + f" {label}" * (noun != "all")
        figures = {"value": self.value, "points": 100 * self.value, "limit": 100 * self.limit}
        return _MESSAGES[self.kind][language == "zh"].format(subject=subject, rule=self.rule, **figures)

    def command(self, workspace: Path | str) -> str:
        return shlex.join(["mindsieve", "docs", str(workspace), *self.options, f"--sample={_EXAMPLES}"])

    def described(self, workspace: Path | str) -> dict[str, Any]:
        """The alarm as `stats --json` prints it."""
        own = {name: value for name, value in asdict(self).items() if name != "options"}
        return own | {"message": self.message(), "command": self.command(workspace)}


def most_important(alarms: Sequence[Alarm], most: int = 10) -> list[Alarm]:
    """Up to `most` alarms of each kind.

    Those that hold publication come first. The rules then take turns, so that one rule's alarms do not hide another's.
    """
    of_rule, of_kind = Counter[tuple[str, str, bool]](), Counter[str]()
    ranks = []
    for place, alarm in enumerate(alarms):
        of_rule[alarm.kind, alarm.rule, alarm.holds] += 1
        ranks.append((not alarm.holds, of_rule[alarm.kind, alarm.rule, alarm.holds], place))
    chosen = []
    for alarm in (alarms[place] for *_, place in sorted(ranks)):
        of_kind[alarm.kind] += 1
        if of_kind[alarm.kind] <= most:
            chosen.append(alarm)
    return chosen
