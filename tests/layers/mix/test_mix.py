"""Shares, budgets, repeats and the validation split."""

import json
from collections import Counter

import numpy as np
import pyarrow.parquet as pq
import pytest

import mindsieve
from mindsieve.config.loading import build_recipe, load_recipe, parse_overrides
from mindsieve.config.mix import MixSettings
from mindsieve.layers.mix.achieved_shares import summarize
from mindsieve.layers.mix.resampling import Tally, draw, quotas, targets
from mindsieve.layers.mix.validation import HeldOut
from mindsieve.pipeline import Pipeline
from mindsieve.query.verify import find_problems
from tests.support.inputs import write_jsonl
from tests.support.outputs import byte_tokenizer, checksums, documents, manifest, megatron_file, on, rows_of

pytestmark = pytest.mark.usefixtures("without_prefect")


def words(seed, count=30):
    return " ".join(f"w{number}" for number in np.random.default_rng(seed).integers(0, 10_000, count))


@pytest.mark.parametrize(
    ("had", "supply", "budget", "max_copies", "expected"),
    [
        ([0, 0], [900, 100], None, 1, [300, 100]),
        ([0, 0], [900, 100], None, 2, [600, 200]),
        ([0, 0], [900, 100], None, 9, [900, 300]),  # no more repeats than it takes to keep everything
        ([0, 0], [900, 100], 200, 1, [150, 50]),
        ([0, 0], [900, 100], 5000, 1, [300, 100]),  # the shares come before the budget
        ([0, 0], [900, 100], 2000, 9, [1500, 500]),
        ([0, 0], [900, 0], None, 1, [900, 0]),
        ([0, 0], [900, 0], 400, 1, [300, 0]),  # room is left for a later crawl drop
        ([900, 0], [900, 400], None, 1, [300, 400]),
        ([300, 100], [900, 400], 400, 1, [0, 0]),
        ([0, 0], [0, 0], 400, 1, [0, 0]),
    ],
)
def test_quotas(had, supply, budget, max_copies, expected):
    assert quotas(np.array([0.75, 0.25]), np.array(had), np.array(supply), budget, max_copies).tolist() == expected


@pytest.mark.parametrize("seed", range(10))
def test_a_draw_fills_its_quota_and_repeats_evenly(seed):
    random = np.random.default_rng(seed)
    sizes = random.lognormal(5, 2, 500).astype(int) + 1
    quota = int(sizes.sum() * random.uniform(0.05, 3))
    copies = draw(sizes, quota)
    assert 0.99 * quota <= sizes @ copies <= quota
    assert copies.max() - copies.min() <= 1


@pytest.mark.parametrize("asked", ["mix.budget=1e6", "decontaminate.sets=a", "quality.model=a", "semantic.sources=[a]"])
def test_a_layer_is_on_once_something_is_asked_of_it(asked):
    name, settings = asked.partition(".")[0], parse_overrides([asked])
    saved = load_recipe().model_dump(mode="json")
    assert not saved[name]["enabled"]
    assert build_recipe(saved, settings, "saved").layers()[name].enabled
    refused = load_recipe("default", settings | {f"{name}.enabled": False}).model_dump(mode="json")
    assert not build_recipe(refused, {}, "saved").layers()[name].enabled


def test_wrong_shares_are_refused():
    with pytest.raises(mindsieve.WrongCall, match=r"name all of language\.keep and add up to 0\.8"):
        Pipeline.build(load_recipe("default", {"mix.shares": {"zh": 0.5, "en": 0.3}}))
    with pytest.raises(mindsieve.WrongCall, match=r"add up to 1\.2"):
        load_recipe("default", {"mix.shares": {"zh": 0.6, "en": 0.6}})
    with pytest.raises(mindsieve.WrongCall, match=r"ja is not in language\.keep"):
        Pipeline.build(load_recipe("default", {"mix.shares": {"zh": 0.6, "ja": 0.4}}))
    with pytest.raises(mindsieve.WrongCall, match="a space after each colon"):
        load_recipe("default", parse_overrides(["mix.shares={zh:1}"]))
    with pytest.raises(mindsieve.WrongCall, match="the language layer is off"):
        Pipeline.build(load_recipe("bare", {"mix.shares": {"zh": 1}}))
    assert targets(MixSettings(shares={"eng": 0.25})) == {"en": 0.25, "*": 0.75}


def test_missed_targets_are_named():
    settings = MixSettings(by="source", shares={"wiki": 0.5, "nwes": 0.5, "ads": 0}, budget=1000, validation_tokens=90)
    tally = Tally([400, 0, 0, 70], [400, 0, 0, 0], ["news"])
    report, notes = summarize(settings, tally, HeldOut([], 30), "tokens", False)
    expected = ["source nwes; did you mean news", "wiki has 100.0% for a target of 50.0%", "budget of 1,000", "of 90"]
    for phrase, problem, note in zip(expected, report["unmet"], notes[1:], strict=True):
        assert phrase in problem and problem in note


@pytest.fixture(scope="module")
def mixed(curate, tmp_path_factory):
    """Two crawl drops with `near` off. A family is the near copies of one text, within and across the crawl drops."""
    folder = tmp_path_factory.mktemp("mix")

    def write_input(name, families):
        sources = ["big"] * 7 + ["small", "big", "unwanted"]
        records = [
            {"id": f"{name}-{at}", "text": f"{words(family)} {name}{at}", "source": sources[at % 10], "family": family}
            for at, family in enumerate(families)
        ]
        return write_jsonl(folder / f"{name}.jsonl", records)

    settings = on("export") | {"export.tokenizer": byte_tokenizer(folder / "t.json"), "export.seq_length": 512}
    settings |= {"export.formats": ["mindrecord", "megatron", "jsonl"], "mix.validation_share": 0.1}
    settings |= {"mix.by": "source", "mix.shares": {"big": 0.6, "small": 0.4}, "mix.max_copies": 3}
    out = folder / "out"
    curate(write_input("a", [*range(270), *range(233)]), out, "bare", settings)
    first = checksums(out / "latest", "**/part-*")
    curate(write_input("b", range(100, 600)), out, "bare", settings)
    return out, (out / "latest").resolve(), first, documents(out), manifest(out)


def lines(folder):
    return [json.loads(line) for path in sorted(folder.glob("jsonl/*")) for line in path.read_text().splitlines()]


def test_the_written_files_have_the_shares(mixed):
    _, version, _, docs, listed = mixed
    index = pq.read_table(version / "index").to_pandas()
    tokens = index.groupby("source")["tokens"].sum()
    assert (tokens / tokens.sum()).to_dict() == pytest.approx({"big": 0.6, "small": 0.4}, abs=0.005)
    assert tokens["small"] == listed["mix"]["groups"]["small"]["tokens"] and listed["mix"]["unmet"] == []
    assert {each["reason"] for each in docs} == {None, "mix.no_share", "mix.sampled_out", "mix.like_validation"}

    copies = {each["id"]: each["copies"] for each in docs if each["split"] == "train"}
    order = index[index["document_start"] == 0]["id"].to_numpy()
    assert Counter(order) == Counter(line["id"] for line in lines(version)) == copies
    assert set(copies.values()) == {1, 3} and (order[1:] == order[:-1]).mean() < 0.02


def test_validation_shares_no_near_copy_with_training(mixed):
    _, version, _, docs, listed = mixed
    train, held = lines(version), lines(version / "validation")
    assert {line["id"] for line in held} == {each["id"] for each in docs if each["split"] == "validation"}
    assert {line["id"][0] for line in held} == {"a", "b"}
    assert not {line["family"] for line in held} & {line["family"] for line in train}
    assert {each["duplicate_of"] for each in docs} - {None} <= {line["id"] for line in held}

    counts = listed["counts"]["validation"]
    assert counts["tokens"] / sum(len(each["text"]) + 1 for each in docs) == pytest.approx(0.1, abs=0.005)
    assert sum(len(megatron_file(path)[1]) for path in version.glob("validation/megatron/*.idx")) == len(held)
    assert len(rows_of(mindsieve.load_dataset(version, split="validation"))) == counts["rows"]
    assert len(rows_of(mindsieve.load_dataset(version))) == listed["counts"]["rows"]
    assert find_problems(version) == []


def test_a_new_crawl_drop_changes_no_earlier_file(mixed):
    _, version, first, _, _ = mixed
    assert first.items() < checksums(version, "**/part-*").items()


def test_other_shares_tokenise_nothing_and_keep_the_validation_split(mixed):
    from mindsieve.flows.launch import launch

    out, version, *_ = mixed
    settings = {"mix.shares": {"small": 0.1}, "mix.budget": 50_000}
    stats = launch("export", out=str(out), reshuffle=True, workers=1, settings=settings)
    assert not any(stats["computed"].values())
    assert 49_500 < stats["tokens"] <= 50_000
    assert lines(out / "latest/validation") == lines(version / "validation")
