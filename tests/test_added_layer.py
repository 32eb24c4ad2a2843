"""`tune` on the layer that docs/architecture.md adds."""

import pyarrow as pa
import pyarrow.compute as pc
import pytest

from mindsieve import pipeline
from mindsieve.config import loading
from mindsieve.config.recipe import Recipe
from mindsieve.config.section import Section, setting
from mindsieve.layer import Filter, Hit
from mindsieve.query.corpus import Corpus
from mindsieve.recipes import changes
from mindsieve.tuning.outcomes import Outcomes
from mindsieve.tuning.what_if import WhatIf
from tests.support.direct import rerun
from tests.support.inputs import write_jsonl
from tests.support.outputs import kept


class ShoutingSettings(Section):
    max_exclamations: int = setting(20, "The most exclamation marks in a document.", ge=0)


class Shouting(Filter[ShoutingSettings]):
    name = "shouting"
    schema = pa.schema({"exclamations": pa.int64()})

    def measure(self, documents):
        return {"exclamations": pc.count_substring(documents.text, "!")}

    def decide(self, documents):
        found, most = documents.values("exclamations"), self.settings.max_exclamations
        yield Hit("max_exclamations", found > most, found, most)


class RecipeWithShouting(Recipe):
    shouting: ShoutingSettings = ShoutingSettings()

    def sections(self):
        names = list(Recipe().sections())
        names.insert(names.index("rules") + 1, "shouting")
        return {name: getattr(self, name) for name in names}


def add_shouting(monkeypatch):
    monkeypatch.setattr(pipeline, "FILTERS", [*pipeline.FILTERS, Shouting])
    for module in (loading, changes):
        monkeypatch.setattr(module, "Recipe", RecipeWithShouting)


def run(folder, settings=None):
    records = [{"id": str(count), "text": "Hello" + "!" * count} for count in (0, 10, 30)]
    rerun(folder / "out", settings, [write_jsonl(folder / "a.jsonl", records)], "bare")
    return folder / "out"


def tune(out, settings):
    return WhatIf(Outcomes(Corpus(out)), settings).summary(examples=0)


@pytest.mark.parametrize(("most", "lost", "gained"), [(5, 1, 0), (40, 0, 1)])
def test_its_threshold_is_predicted(monkeypatch, tmp_path, most, lost, gained):
    add_shouting(monkeypatch)
    settings = {"shouting.max_exclamations": most}
    found = tune(run(tmp_path), settings)
    assert (found["lost_by"].get("shouting.max_exclamations", 0), found["gained"]) == (lost, gained)
    assert found["kept"] == len(kept(run(tmp_path, settings))) == 2 - lost + gained


def test_nothing_is_exact_for_a_run_from_before_it_was_added(monkeypatch, tmp_path):
    out = run(tmp_path)
    add_shouting(monkeypatch)
    found = tune(out, {"shouting.max_exclamations": 5})
    assert not found["exact"] and "shouting" in found["caveats"][0]
    assert tune(out, {"shouting.enabled": False})["kept"] == 3
