"""`pipeline.LAYERS` is the one place that says in which order layers run."""

import inspect
import re

import mindsieve
from mindsieve import pipeline
from mindsieve.config.recipe import Recipe
from mindsieve.engine.stream import GlobalStep
from mindsieve.flows import curate
from mindsieve.layer import Filter
from mindsieve.layers.language.layer import Language
from mindsieve.layers.rules.layer import Rules
from mindsieve.pipeline import LAYERS, Phase, layer_order, stages
from tests.support.direct import rerun
from tests.support.inputs import named, write_jsonl
from tests.support.texts import EN1


def commented(function):
    return [
        name
        for names in re.findall(r"  # ([a-z., ]+)$", inspect.getsource(function), re.M)
        for name in names.split(", ")
    ]


def test_the_flow_names_every_stage_in_the_lists_order():
    first, *last = commented(curate.make_version)
    named_in_flow = [first, *commented(curate.clean), *commented(curate.select), *last]
    assert named_in_flow == [stage.full_name for stage in stages(Recipe())]


def test_every_section_of_the_recipe_has_its_layer_and_is_printed_in_that_order():
    assert layer_order(Recipe()) == list(Recipe().layers())


def test_every_stage_between_reading_and_writing_is_a_filter_or_a_global_step():
    kinds = [kind for phase, own in LAYERS.items() for kind in own if phase not in (Phase.READ, Phase.WRITE)]
    assert [kind for kind in kinds if issubclass(kind, Filter) == issubclass(kind, GlobalStep)] == []


def test_the_run_and_its_funnel_follow_the_list(tmp_path, monkeypatch):
    path = write_jsonl(tmp_path / "a.jsonl", named(good=EN1, short="Привет, мир"))
    rerun(tmp_path / "usual", inputs=[path])
    monkeypatch.setattr(pipeline, "LAYERS", LAYERS | {Phase.FILTER: [Rules, Language]})
    rerun(tmp_path / "swapped", {"templates.enabled": False}, [path])
    usual, swapped = (mindsieve.open(tmp_path / name).stats() for name in ("usual", "swapped"))
    assert (usual["dropped"], swapped["dropped"]) == ({"language.keep": 1}, {"rules.min_chars": 1})
    assert [stage["layer"] for stage in swapped["funnel"]][3:5] == ["rules", "language"]
