"""When a folder counts as complete, and what the crawl-drop flow makes of it. Time is an argument, so nothing waits."""

import os
import shutil

import pytest

import mindsieve
from mindsieve.deployments.inbox import Inbox
from mindsieve.workspace.deliveries import deliveries
from mindsieve.workspace.folder import Workspace
from mindsieve.workspace.ledger import Ledger
from tests.support.inputs import write_jsonl
from tests.support.texts import EN1, EN2, EN3, prose


class Watched:
    def __init__(self, folder, settle_seconds=None):
        self.inbox, self.workspace = folder / "inbox", Workspace.create(folder / "out")
        self.inbox.mkdir(exist_ok=True)
        self.now, self.said = 0, []
        self.watcher = Inbox(str(self.inbox), self.workspace, settle_seconds, self.said.append)

    def deliver(self, name, records=(EN1,), marked=True, file="a.jsonl"):
        path = write_jsonl(self.inbox / name / file, records)
        if marked:
            (self.inbox / name / "_SUCCESS").touch()
        return path

    def after(self, seconds):
        """The names of all queued folders, once the watcher has looked every second for so long."""
        for _ in range(seconds + 1):
            self.watcher.look(self.now)
            self.now += 1
        return [os.path.basename(delivery.location) for delivery in deliveries(self.workspace)]  # noqa: PTH119

    def take(self, name):
        from mindsieve.flows.crawl_drop import crawl_drop

        crawl_drop(str(self.inbox / name), str(self.workspace.root), "bare", ["exact.enabled=true"], workers=1)
        return mindsieve.open(self.workspace.root)


@pytest.fixture
def watched(tmp_path):
    return Watched(tmp_path)


def test_a_marker_completes_a_folder_once_even_across_restarts_and_archiving(watched, tmp_path):
    path = watched.deliver("a")
    assert watched.after(3) == ["a"]
    path.unlink()
    assert watched.after(100) == Watched(tmp_path).after(100) == ["a"]


def test_a_marker_that_is_copied_first_does_not_complete_a_growing_folder(watched):
    for count in range(1, 10):
        watched.deliver("a", [EN1] * count)
        assert watched.after(0) == []
    assert watched.after(3) == ["a"]


def test_without_markers_a_folder_is_complete_when_it_stops_changing(watched):
    watched.deliver("a", marked=False)
    assert watched.after(50) == []
    watched.deliver("a", [EN2], marked=False, file="b.jsonl")
    assert watched.after(50) == []
    assert watched.after(15) == ["a"]


def test_a_download_under_way_holds_its_folder_back(watched):
    watched.deliver("a", marked=False)
    partial = watched.deliver("a", marked=False, file="b.jsonl.part")
    assert watched.after(200) == []
    partial.rename(partial.with_suffix(""))
    assert watched.after(65) == ["a"]


def test_once_markers_are_in_use_a_stalled_copy_is_not_taken_unless_asked(watched, tmp_path):
    watched.deliver("a")
    watched.after(3)
    watched.deliver("b", marked=False)
    assert watched.after(500) == Watched(tmp_path).after(500) == ["a"]
    assert any("b is arriving" in line and "_SUCCESS" in line for line in watched.said)
    assert Watched(tmp_path, settle_seconds=5).after(6) == ["a", "b"]


def test_hidden_and_empty_folders_are_no_crawl_drops(watched):
    watched.deliver(".staging")
    watched.deliver("_temporary")
    (watched.inbox / "empty").mkdir()
    assert watched.after(100) == []


def test_crawl_drops_that_came_unwatched_are_each_added_once_in_order(server, watched):
    for name, text in [("z", EN1), ("m", EN1), ("a", EN2)]:
        watched.deliver(name, [{"id": name, "text": text}])
        watched.deliver(name, [prose("en", f"{name}{n}") for n in range(300)], file="b.jsonl")  # so the times differ
    assert watched.after(3) == ["z", "m", "a"]
    watched.take("a")
    corpus = watched.take("z")
    assert (corpus.stats()["crawl_drops"], corpus.stats()["version"]) == ([1, 2, 3], 3)
    dropped = corpus.to_arrow(kept=False, columns=["id", "duplicate_of"])
    assert dropped.to_pylist() == [{"id": "m", "duplicate_of": "z"}]


def test_a_half_copied_file_is_never_published(server, watched):
    path = watched.deliver("a", [prose("en", seed) for seed in range(200)], marked=False, file="a.jsonl.gz")
    whole = path.read_bytes()
    path.write_bytes(whole[: len(whole) // 2])
    watched.after(65)
    with pytest.raises(mindsieve.RunFailed, match="half-copied"):
        watched.take("a")
    with pytest.raises(mindsieve.RunFailed, match="half-copied"):  # as the UI's Retry button would
        watched.take("a")
    assert not watched.workspace.latest.exists()

    path.write_bytes(whole)
    watched.after(75)
    stats = watched.take("a").stats()
    assert (stats["read"], stats["kept"], stats["version"], stats["crawl_drops"]) == (200, 200, 1, [1])


def test_a_folder_that_changes_after_it_seemed_complete_waits_again(server, watched):
    watched.deliver("a")
    watched.after(3)
    watched.deliver("a", [EN1, EN2])
    with pytest.raises(mindsieve.RunFailed, match="changed"):
        watched.take("a")
    assert watched.after(3) == ["a", "a"]
    assert watched.take("a").stats()["read"] == 2


def test_a_reused_name_adds_to_the_dataset_and_replaces_nothing(server, watched):
    watched.deliver("today", [EN1, EN2])
    watched.after(3)
    watched.take("today")
    shutil.rmtree(watched.inbox / "today")
    watched.deliver("today", [EN3])
    watched.after(5)
    assert watched.take("today").to_arrow(kept=True)["text"].to_pylist() == [EN1, EN2, EN3]
    with pytest.raises(mindsieve.WrongCall, match="several crawl drops"):
        Ledger.load(watched.workspace).forget(str(watched.inbox / "today"))


def test_a_folder_without_input_does_not_hold_up_the_next(server, watched):
    watched.deliver("a", file="picture.png")
    watched.after(3)
    watched.deliver("b")
    watched.after(3)
    stats = watched.take("b").stats()
    assert stats["kept"] == 1
    assert any("crawl drop a was not added" in note for note in stats["notes"])


def test_a_worker_that_does_not_see_the_workspace_makes_none(server, watched, tmp_path):
    from mindsieve.flows.crawl_drop import crawl_drop

    watched.deliver("a")
    with pytest.raises(mindsieve.WrongCall, match="not a workspace"):
        crawl_drop(str(watched.inbox / "a"), str(tmp_path / "elsewhere"))
    assert not (tmp_path / "elsewhere").exists()


def test_an_old_marker_does_not_vouch_for_new_files(watched):
    watched.deliver("a")
    watched.after(3)
    watched.deliver("a", [EN2], marked=False, file="b.jsonl")
    assert watched.after(30) == ["a"]
    assert watched.after(40) == ["a", "a"]
    assert [delivery.marked for delivery in deliveries(watched.workspace)] == [True, False]


def test_taking_the_bad_file_out_of_a_refused_folder_queues_it_again(server, watched):
    watched.deliver("a", marked=False)
    bad = watched.deliver("a", marked=False, file="b.jsonl.gz")
    bad.write_bytes(bad.read_bytes()[:100])
    watched.after(65)
    with pytest.raises(mindsieve.RunFailed, match="half-copied"):
        watched.take("a")
    bad.unlink()
    assert watched.after(65) == ["a", "a"]
    assert watched.take("a").stats()["read"] == 1
