"""A worker's memory on one long record. `benchmarks.memory` takes the figure at the full size, on more shapes."""

import pytest

from benchmarks.memory import measure

pytestmark = pytest.mark.usefixtures("without_prefect")

TOKENS = {"export.enabled": True, "export.formats": ["megatron"], "export.sample_mb": 1.0}


@pytest.mark.parametrize(
    ("shape", "mb", "settings", "step"),
    [("table-rows", 6, {"clean.enabled": True}, "clean"), ("digits", 16, TOKENS, "export tokenise")],
)
def test_a_step_does_not_take_memory_for_every_tag_or_character(shape, mb, settings, step):
    (usage,) = (each for each in measure(shape, mb * 1_000_000, "bare", settings) if each.step == step)
    assert usage.peak_mb - usage.before_mb < 450
