"""The translation benchmark holds out systems and documents together, and notices a loss."""

import numpy as np

from benchmarks.translation import UNSEEN_SYSTEMS, Comparison, Version, change, read_versions, split
from tests.support.inputs import shared_data


def test_the_test_set_has_no_seen_system_or_text():
    earlier = [
        Version("a", "machine", "wmt22:p0", "Online-B", "en"),
        Version("b", "human_original", "wmt21:p0", "", "en"),
    ]
    seen = [Version("c", "machine", "wmt23:p0", "ONLINE-B", "en"), Version("a", "machine", "wmt23:p0", "ANVITA", "en")]
    new = [Version("d", "machine", "wmt23:p1", "ANVITA", "en"), Version("e", "human_translation", "wmt23:p1", "", "en")]
    assert split(earlier + seen + new) == (earlier, new)


def test_the_real_test_set_shares_no_passage_line_or_system_with_training():
    sides = split(read_versions(shared_data("translation")))
    passages = [{each.pair for each in side} for side in sides]
    lines = [{line for each in side for line in each.text.split("\n") if len(line) > 60} for side in sides]
    systems = [{each.system.lower() for each in side if each.label == "machine"} for side in sides]
    assert all(seen and unseen and not seen & unseen for seen, unseen in (passages, lines, systems))
    assert systems[1] == {name.lower() for name in UNSEEN_SYSTEMS}


def test_only_a_loss_is_marked():
    good = np.arange(100) % 2 == 0
    rows, perfect, blind = Comparison("", good, ~good), good.astype(float), np.zeros(100)
    assert change(rows, perfect, blind, range(100)) == "-0.500 -0.500 WORSE"
    assert change(rows, blind, perfect, range(100)) == "+0.500 +0.500"
