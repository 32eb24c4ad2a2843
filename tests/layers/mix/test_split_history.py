"""What one version has held out stays out of training in every later one, and the reverse."""

import json
import random
import shutil

import pytest

import mindsieve
from mindsieve.config.errors import RunFailed, WrongCall
from mindsieve.flows import publishing
from mindsieve.workspace.folder import Workspace
from mindsieve.workspace.garbage import find_garbage, remove
from mindsieve.workspace.ledger import Ledger
from mindsieve.workspace.state import Dataset
from tests.support.direct import last_notes, rerun
from tests.support.inputs import random_words, write_jsonl
from tests.support.outputs import byte_tokenizer, documents, manifest, megatron_file, on
from tests.support.shell import flip

SPLIT = {"mix.validation_share": 0.2}


def text_of(family):
    return " ".join(random_words(random.Random(family), 30 + family % 40))


class Project:
    """A workspace, and the families of near copies that its versions have had in each split."""

    def __init__(self, folder):
        self.folder, self.out = folder, folder / "out"
        self.trained, self.held = set(), set()
        self.base = on("export") | {"export.formats": ["jsonl", "megatron"]}
        self.base["export.tokenizer"] = str(byte_tokenizer(folder / "bytes.json"))

    def write_input(self, name, families, ending=""):
        records = [{"id": f"{name}-{each}", "text": text_of(each) + ending, "family": each} for each in families]
        return write_jsonl(self.folder / name / "part.jsonl", records)

    def run(self, settings, *inputs):
        """The families in the training and validation files of the version."""
        self.jobs = rerun(self.out, self.base | settings, inputs, "bare")
        train, held = (self.families(self.out / "latest" / split) for split in ("", "validation"))
        self.trained |= train
        self.held |= held
        assert not self.trained & self.held
        counts = manifest(self.out)["counts"]
        assert counts["read"] == counts["kept"] + sum(counts["dropped"].values())
        return train, held

    def families(self, folder):
        lines = [json.loads(line) for path in folder.glob("jsonl/*") for line in path.read_text().splitlines()]
        assert sum(len(megatron_file(path)[1]) for path in folder.glob("megatron/*.idx")) == len(lines)
        return {line["family"] for line in lines}

    def forget(self, target):
        ledger = Ledger.load(workspace := Workspace.open(self.out))
        ledger.forget(str(target))
        ledger.save(workspace)

    def collect_garbage(self):
        workspace = Workspace.open(self.out)
        older = [int(path.name) for path in sorted(workspace.versions.glob("0*"))[:-1]]
        with workspace.lock():
            remove(workspace, find_garbage(workspace, older))

    def version(self):
        return manifest(self.out)["version"]


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


def min_chars(chars):
    return on("rules") | {"rules.min_chars": chars}


def test_a_changed_threshold_swaps_no_document_and_keeps_those_that_are_held_out(project):
    _, first = project.run(SPLIT | min_chars(450), project.write_input("a", range(200)))
    _, wider = project.run(SPLIT | min_chars(0))
    assert first < wider
    _, narrower = project.run(SPLIT | min_chars(550))
    assert narrower and narrower < wider


@pytest.mark.parametrize(
    "change", [{"mix.seed": 5}, {"mix.validation_share": 0.4}, {"ingest.shard_mb": 0.02}, {"mix.budget": 20_000}]
)
def test_another_setting_keeps_the_split(project, change):
    _, held = project.run(SPLIT, project.write_input("a", range(200)))
    assert project.run(SPLIT | change)[1] == held


def test_another_tokenizer_or_a_smaller_share_only_shrinks_it(project):
    train, held = project.run(SPLIT, project.write_input("a", range(200)))
    assert project.run({"mix.validation_share": 0.05})[0] == train
    assert "mix.was_validation" in manifest(project.out)["counts"]["dropped"]
    assert project.run(SPLIT | {"export.tokenizer": None, "export.vocab_size": 400})[0] == train
    assert project.run(SPLIT) == (train, held)


@pytest.mark.parametrize("off", [{}, {"mix.budget": 10**9}, SPLIT | {"mix.enabled": False}])
def test_without_a_split_what_was_held_out_stays_out_of_training(project, off):
    train, held = project.run(SPLIT, project.write_input("a", range(200)))
    assert project.run(off | {"report.enabled": True}) == (train, set())
    assert {each["id"] for each in documents(project.out, reason="mix.was_validation")} == {
        f"a-{each}" for each in held
    }
    project.collect_garbage()
    project.run(off)
    assert not project.jobs
    assert project.run(off, project.write_input("b", range(150, 250), " again"))[0] == train | set(range(200, 250))
    assert project.run(SPLIT)[1] == held


def test_a_document_stays_held_out_however_its_text_is_cleaned(project):
    addresses = [" ".join(f"{word}@example.org" for word in text_of(family).split()[::2]) for family in range(100)]
    records = [{"text": f"{text_of(at)[:20]} {each}", "family": at} for at, each in enumerate(addresses)]
    _, held = project.run(SPLIT, write_jsonl(project.folder / "a.jsonl", records))
    assert project.run(on("clean") | SPLIT | {"mix.seed": 1})[1] <= held
    project.run(on("clean"))


def test_a_copy_that_survives_in_its_place_takes_a_documents_side(project):
    near = on("near") | SPLIT
    _, held = project.run(near, first := project.write_input("a", range(200)))
    project.run(near, project.write_input("b", range(200), " with another ending"))
    project.forget(first)
    train, replacements = project.run(near)
    assert len(replacements) > 0.8 * len(held) and len(train) == 200 - len(held)


@pytest.mark.parametrize("first", [SPLIT, {}])
def test_documents_keep_their_side_through_forget_gc_and_a_new_name(project, first):
    train, held = project.run(first, path := project.write_input("a", range(200)))
    project.forget(path)
    project.run(first, project.write_input("b", range(200, 220)))
    project.collect_garbage()
    now = project.run(SPLIT | {"mix.seed": 3}, project.write_input("c", [*range(300, 400), *range(200)], " edited"))
    assert now[0] >= train and now[1] >= held and now[1] & set(range(300, 400))
    stored = b"".join(path.read_bytes() for path in project.out.glob("store/splits/**/*.*"))
    assert stored and not any(text_of(family)[:17].encode() in stored for family in range(400))


def test_a_file_that_is_replaced_keeps_the_sides_of_the_documents_that_stay(project):
    train, held = project.run(SPLIT, path := project.write_input("a", range(200)))
    project.forget(path)
    now = project.run(SPLIT, project.write_input("a", range(299, -1, -1)))
    assert now[0] > train and now[1] > held


def test_the_few_new_documents_are_found_among_many_copies_of_trained_ones(project):
    project.run({}, path := project.write_input("a", range(300)))
    project.forget(path)
    assert project.run({"mix.validation_tokens": 1500}, project.write_input("b", range(304)))[1] <= set(range(300, 304))
    assert len(project.held) >= 3


def test_a_split_of_published_training_data_is_refused_until_it_is_started_afresh(project):
    project.run({}, project.write_input("a", range(200)))
    with pytest.raises(WrongCall, match=r"nothing can be held out.*validation_round=2"):
        project.run(SPLIT)
    assert project.version() == 1
    assert set(range(200, 300)) > project.run(SPLIT, project.write_input("b", range(200, 300)))[1] > set()
    assert "have published 200 of the documents" in last_notes(project.out)

    project.trained, project.held = set(), set()
    train, held = project.run(SPLIT | {"mix.validation_round": 2})
    assert held & set(range(200))
    assert project.run({}) == (train, set())  # a recipe without the number does not go back


def test_a_version_without_training_files_has_trained_on_nothing(project):
    rerun(project.out, inputs=[project.write_input("a", range(200))], recipe="bare")
    assert len(project.run(SPLIT)[1]) > 20


def test_forgetting_all_that_was_held_out_is_not_refused(project):
    tokens = {"mix.validation_tokens": 5000}
    project.run(tokens, first := project.write_input("a", range(100)))
    project.run(tokens, project.write_input("b", range(100, 200), " " + "x" * 500))
    project.forget(first)
    assert project.run(tokens) == (set(range(100, 200)), set())
    assert "100 documents have been published for training" in last_notes(project.out)


def test_a_run_that_publishes_nothing_decides_nothing(project, monkeypatch):
    def fail(*_):
        raise RunFailed("the disk is full")

    path = project.write_input("a", range(200))
    with monkeypatch.context() as patch, pytest.raises(RunFailed):
        patch.setattr(publishing, "publish", fail)
        project.run(SPLIT, path)
    assert project.run({})[0] == set(range(200))


def test_an_unchanged_run_computes_and_publishes_nothing(project):
    for settings, inputs in [(SPLIT, "a"), (SPLIT, "b"), (SPLIT | min_chars(400), ""), ({}, ""), (SPLIT, "")]:
        project.run(
            settings, *(project.write_input(name, range(ord(name) * 100, ord(name) * 100 + 150)) for name in inputs)
        )
        version = project.version()
        project.collect_garbage()
        project.run(settings)
        assert (project.jobs, project.version()) == ([], version)


def test_a_run_without_a_split_signs_nothing(project):
    for name, families in (("a", range(100)), ("b", range(100, 200))):
        project.run({}, project.write_input(name, families))
        assert "mix" not in {job.layer for job in project.jobs}


def test_a_workspace_without_the_record_starts_from_its_versions(project):
    project.run(SPLIT, first := project.write_input("a", range(200)))
    project.forget(first)
    project.run({}, project.write_input("b", range(200, 300)))
    shutil.rmtree(project.out / "store/splits")
    held = set(project.held)
    assert project.run(SPLIT | {"mix.seed": 9}, project.write_input("c", range(400)))[1] > held


def test_identities_are_enough_when_the_newest_versions_text_is_gone(project):
    project.run({}, project.write_input("a", range(200)))
    for shard in Dataset.load(Workspace.open(project.out)).shards:
        (project.out / "store" / shard.records).unlink()
    resharded = SPLIT | {"ingest.shard_mb": 0.02}
    assert (
        set(range(200, 300)) > project.run(resharded, project.write_input("b", range(100, 300), " edited"))[1] > set()
    )


def test_a_damaged_record_has_a_backup_and_without_that_fails_the_run(project):
    project.run(SPLIT, project.write_input("a", range(200)))
    (entry,) = project.out.glob("store/splits/*/validation/*.npz")
    flip(entry, 500)
    project.run({})
    flip(entry.with_name(f"{entry.name}.spare"), 500)
    shutil.rmtree(project.out / "store/mix/results")  # which has what was read from it
    with pytest.raises(mindsieve.RunFailed, match="is damaged; restore it"):
        project.run({})


def test_no_sequence_of_changes_moves_a_document_across(project):
    rng, paths = random.Random(0), []
    for step in range(10):
        settings = rng.choice([{}, SPLIT, SPLIT, {"mix.validation_tokens": 4000}]) if step else SPLIT
        settings = settings | {"mix.seed": rng.randrange(2) * bool(settings), "near.enabled": rng.random() < 0.5}
        inputs = []
        if not paths or rng.random() < 0.4:
            inputs = [project.write_input(f"week{step}", rng.sample(range(300), 80), f" week{step}")]
        elif len(paths) > 1 and rng.random() < 0.5:
            project.forget(paths.pop(rng.randrange(len(paths))))
        paths += inputs
        try:
            project.run(settings | min_chars(rng.choice([0, 400, 500])), *inputs)
        except WrongCall as refusal:
            assert "nothing can be held out" in str(refusal)
        if rng.random() < 0.4:
            project.collect_garbage()
    assert project.trained and project.held
