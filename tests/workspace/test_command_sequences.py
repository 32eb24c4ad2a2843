"""Commands in the orders in which they could lose or repeat data."""

import json

import pytest

import mindsieve
from tests.support.inputs import write_jsonl
from tests.support.outputs import kept, on
from tests.support.texts import EN1, EN2, EN3, prose


def test_a_page_that_comes_again_is_a_copy_though_its_footer_is_now_known(curate, tmp_path):
    footer = "\n\nCopyright 2026 Example Press. All rights reserved.\nContact us\nPrivacy policy"
    pages = [{"id": f"p{at}", "url": f"https://example.org/{at}", "text": prose("en", at) + footer} for at in range(12)]
    settings, out = on("clean", "templates", "exact"), tmp_path / "out"
    curate(write_jsonl(tmp_path / "a.jsonl", pages[:2]), out, "bare", settings)
    stats = curate(write_jsonl(tmp_path / "b.jsonl", pages), out, "bare", settings)
    assert stats["dropped"] == {"exact.duplicate": 2}
    assert ["Contact us" in text for text in kept(out, "text")] == [True] * 2 + [False] * 10


def test_after_a_failure_export_waits_gc_frees_old_results_and_resume_sees_a_rewrite(curate, cli, tmp_path):
    out, first = tmp_path / "out", write_jsonl(tmp_path / "a.jsonl", [EN1])
    curate(first, out, "bare", on("rules"))
    curate(first, out, "bare")
    (obstacle := out / "store/exact/measurements").parent.mkdir()
    obstacle.touch()
    with pytest.raises(mindsieve.RunFailed):
        curate(second := write_jsonl(tmp_path / "b.jsonl", [EN2]), out, "bare", on("clean", "exact"))
    obstacle.unlink()
    assert "resume" in cli("export", out, status=2).stderr
    cli("gc", out, "--yes")
    assert list(out.glob("store/rules/*/*")) == []

    write_jsonl(second, [EN3])
    cli("resume", out, "--workers", 1)
    assert kept(out, "text") == [EN1, EN3]
    assert json.loads(cli("stats", out, "--json").stdout)["computed"]["clean"] == 1


def test_a_lost_file_of_the_store_does_not_take_the_only_copy_of_the_records_along(curate, tmp_path):
    out, path = tmp_path / "out", write_jsonl(tmp_path / "a.jsonl", [EN1])
    curate(path, out, "bare")
    path.unlink()
    (live,) = out.glob("store/ingest/results/*/0/live.npy")
    live.unlink()
    curate([], out, "bare")
    assert kept(out, "text") == [EN1]


def test_the_names_of_unread_files_are_masked(curate, tmp_path):
    write_jsonl(tmp_path / "in/a.jsonl", [EN1])
    (tmp_path / "in/13912345678.docx").touch()
    (note,) = curate(tmp_path / "in", tmp_path / "out", "bare")["notes"]
    assert "<PHONE>.docx" in note
