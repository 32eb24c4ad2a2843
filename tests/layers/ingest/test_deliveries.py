"""One delivery never spoils another: reader settings, changed files, sources, and input that is refused."""

import json
import shutil

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import mindsieve
from tests.support.inputs import write_jsonl
from tests.support.outputs import documents, kept, manifest, on
from tests.support.shell import BARE, run, state, stopped_before_publishing
from tests.support.texts import EN1, EN2, EN3, EN4, ZH1, prose

pytestmark = pytest.mark.usefixtures("without_prefect")
CONTENT = {"ingest.text_field": "content"}


@pytest.fixture
def out(cli, tmp_path):
    run(cli, write_jsonl(tmp_path / "first/a.jsonl", [EN1, EN2]).parent, tmp_path / "out", *BARE)
    return tmp_path / "out"


def texts(out):
    assert not documents(out, kept=False)
    return kept(out, "text")


def test_reader_settings_belong_to_the_files_that_a_run_names(cli, out, tmp_path):
    second = write_jsonl(tmp_path / "second/a.jsonl", [{"content": EN3}]).parent
    run(cli, second, out, *BARE, settings=CONTENT)
    assert texts(out) == [EN1, EN2, EN3]
    assert manifest(out)["crawl_drops"][1]["files"][0]["reader"] == {"text_field": "content"}
    run(cli, tmp_path / "first", second, out)
    assert texts(out) == [EN1, EN2, EN3]


def test_a_new_file_is_read_like_its_folder_and_else_as_the_recipe_says(cli, out, tmp_path):
    run(cli, write_jsonl(tmp_path / "second/a.jsonl", [{"content": EN3}]).parent, out, settings=CONTENT)
    more = write_jsonl(tmp_path / "second/b.jsonl", [{"content": EN4}]).parent
    run(cli, more, write_jsonl(tmp_path / "third.jsonl", [ZH1]), out)
    assert texts(out) == [EN1, EN2, EN3, EN4, ZH1]


def test_the_first_run_gives_its_reader_settings_to_the_recipe(cli, tmp_path):
    out = tmp_path / "out"
    run(cli, write_jsonl(tmp_path / "a.jsonl", [{"content": EN1}]), out, *BARE, settings=CONTENT)
    run(cli, write_jsonl(tmp_path / "b.jsonl", [{"content": EN2}]), out)
    assert texts(out) == [EN1, EN2]


def test_a_named_file_is_read_again_with_other_settings(cli, out, tmp_path):
    path = write_jsonl(tmp_path / "b.jsonl", [{"text": EN3, "key": "three"}])
    run(cli, path, out)
    assert "again" in run(cli, path, out, settings={"ingest.id_field": "key"}).stdout
    assert kept(out) == ["a.jsonl:1", "a.jsonl:2", "three"]


def test_input_without_text_is_refused_and_changes_nothing(cli, out, tmp_path):
    before, second = state(out), write_jsonl(tmp_path / "second/a.jsonl", [{"content": EN3}]).parent
    assert "it has content; set ingest.text_field" in run(cli, second, out, status=2).stderr
    assert "has text" in run(cli, write_jsonl(tmp_path / "empty.jsonl", []), out, status=2).stderr
    assert "first/a.jsonl" in run(cli, tmp_path / "first", second, out, settings=CONTENT, status=2).stderr
    assert "names none" in run(cli, out, settings=CONTENT, status=2).stderr
    assert state(out) == before
    cli("resume", out, "--workers", 1)
    assert (texts(out), manifest(out)["version"]) == ([EN1, EN2], 1)


@pytest.mark.parametrize("now", [[], [EN3], [EN1], [EN2, EN1], [EN1, EN3, EN2], [EN1, {"text": EN2, "url": "b"}, EN3]])
def test_a_file_that_changed_is_refused(cli, out, tmp_path, now):
    before, path = state(out), write_jsonl(tmp_path / "first/a.jsonl", now)
    said = run(cli, path.parent, write_jsonl(tmp_path / "b.jsonl", [EN4]), out, *BARE, status=2).stderr
    assert str(path) in said and "--changed replace" in said and "--changed add" in said
    assert state(out) == before
    cli("resume", out, "--workers", 1)
    assert texts(out) == [EN1, EN2]


@pytest.mark.parametrize(("choice", "expected"), [("replace", [EN3]), ("add", [EN1, EN2, EN3])])
def test_changed_says_what_a_changed_file_is(cli, out, tmp_path, choice, expected):
    path = write_jsonl(tmp_path / "first/a.jsonl", [EN3])
    run(cli, path, out, "--changed", choice)
    run(cli, path, out)
    assert texts(out) == expected


def write_as(path, records):
    if path.suffix == ".parquet":
        pq.write_table(pa.table({"text": records}), path)
    elif path.suffix == ".json":
        path.write_text(json.dumps([{"text": text} for text in records]))
    elif path.suffix == ".csv":
        path.write_text("text\n" + "".join(f'"{text}"\n' for text in records))
    else:
        write_jsonl(path, records)
    return path


@pytest.mark.parametrize("name", ["a.jsonl", "a.jsonl.gz", "a.json", "a.csv", "a.parquet"])
def test_a_file_that_only_grew_adds_its_new_records(curate, tmp_path, name):
    out, path, records = tmp_path / "out", tmp_path / name, [prose("en", seed, 4) for seed in range(9)]
    for number, count in enumerate([4, 5, 9], 1):
        stats = curate(write_as(path, records[:count]), out, "bare", {"ingest.shard_mb": 0.001})
        assert (texts(out), stats["crawl_drops"]) == (records[:count], list(range(1, number + 1)))
    assert stats["measured"]["ingest"] == 4 and len(set(kept(out))) == 9
    assert curate(path, out, "bare")["crawl_drops"] == [1, 2, 3]
    assert texts(out) == records


def test_a_record_that_was_cut_short_is_whole_once_its_file_has_grown(cli, tmp_path):
    out, path = tmp_path / "out", write_jsonl(tmp_path / "a.jsonl", [EN1, EN2, EN3])
    whole = path.read_bytes()
    path.write_bytes(whole[: len(EN1) + 200])
    run(cli, path, out, *BARE)
    path.write_bytes(whole)
    run(cli, path, out)
    assert texts(out) == [EN1, EN2, EN3]


def test_a_text_file_that_grew_is_a_changed_document(cli, tmp_path):
    (path := tmp_path / "a.txt").write_text(EN1)
    run(cli, path, tmp_path / "out", *BARE)
    path.write_text(f"{EN1}\n{EN2}")
    assert "--changed" in run(cli, path, tmp_path / "out", status=2).stderr


def test_forgotten_records_do_not_return_when_their_file_grows(cli, out, tmp_path):
    folder = write_jsonl(tmp_path / "first/a.jsonl", [EN1, EN2, EN3]).parent
    run(cli, folder, out)
    cli("forget", out, 2)
    run(cli, write_jsonl(folder / "a.jsonl", [EN1, EN2, EN3, EN4]).parent, out)
    assert texts(out) == [EN1, EN2, EN4]
    cli("forget", out, "a.jsonl")
    run(cli, write_jsonl(folder / "a.jsonl", [EN1, EN2, EN3, EN4, ZH1]).parent, out)
    assert texts(out) == []


def test_a_stopped_run_stays_out_of_the_next_and_so_does_the_tokenizer_that_it_trained(cli, tmp_path):
    settings = on("export") | {"export.formats": ["megatron"], "export.vocab_size": 300}
    out, fresh, wanted = tmp_path / "out", tmp_path / "fresh", write_jsonl(tmp_path / "b.jsonl", [EN1])
    with stopped_before_publishing():
        run(cli, stopped := write_jsonl(tmp_path / "a.jsonl", [ZH1]), out, *BARE, settings=settings, status=130)
    assert f"was to add or change: {stopped}" in run(cli, wanted, out, *BARE, settings=settings).stdout
    run(cli, wanted, fresh, *BARE, settings=settings)
    assert texts(out) == [EN1] and manifest(out)["files"] == manifest(fresh)["files"]


@pytest.mark.parametrize(("error", "status", "expected"), [(KeyboardInterrupt, 130, []), (OSError, 1, [EN3])])
def test_a_run_without_input_goes_on_with_a_failed_run_but_not_a_stopped_one(
    cli, out, tmp_path, error, status, expected
):
    with stopped_before_publishing(error):
        run(cli, path := write_jsonl(tmp_path / "b.jsonl", [EN3]), out, status=status)
    path.unlink()
    cli("gc", out, "--yes")
    run(cli, out, settings=on("exact"))
    assert texts(out) == [EN1, EN2, *expected]


def test_forget_takes_a_file_out_of_an_unfinished_run(cli, out, tmp_path):
    paths = [write_jsonl(tmp_path / f"second/{name}.jsonl", [text]) for name, text in (("b", EN3), ("c", EN4))]
    with stopped_before_publishing():
        run(cli, tmp_path / "second", out, status=130)
    cli("forget", out, paths[0])
    shutil.rmtree(tmp_path / "second")
    cli("resume", out, "--workers", 1)
    assert texts(out) == [EN1, EN2, EN4]


def test_a_mistyped_or_refused_delivery_does_not_move_latest(cli, out, tmp_path):
    from mindsieve.flows.crawl_drop import crawl_drop

    cli("forget", out, 1)  # so that any publication would make a version
    before = state(out)
    for folder in (tmp_path / "mistyped", write_jsonl(tmp_path / "inbox/a/a.jsonl", [{"content": EN3}]).parent):
        with pytest.raises(mindsieve.RunFailed, match="was not added"):
            crawl_drop(str(folder), str(out), "bare", ["exact.enabled=true"], workers=1)
        assert state(out) == before


def test_a_run_names_its_source_and_says_which_entries_apply(cli, tmp_path):
    out, settings = tmp_path / "out", on("rules") | {"rules.overrides": [{"source": "crawl", "min_chars": 10**6}]}
    records = [{"id": "plain", "text": EN1}, {"id": "own", "text": EN2, "source": "sina"}]
    first = write_jsonl(tmp_path / "week1/a.jsonl", records).parent
    assert (
        "The source crawl gets rules.overrides"
        in run(cli, first, out, *BARE, "--source", "crawl", settings=settings).stdout
    )
    second = write_jsonl(tmp_path / "week2/a.jsonl", [{"id": "next", "text": EN3}]).parent
    assert "The source week2 gets none" in run(cli, second, out).stdout
    assert kept(out) == ["next"]
    run(cli, second, out, "--source", "crawl")
    assert kept(out) == []
    lines = documents(out, columns=["source", "fields"])
    assert [each["source"] for each in lines] == ["crawl"] * 3 and lines[1]["fields"] == '{"source":"sina"}'


def test_a_forgotten_file_that_was_written_again_is_not_taken_back_through_its_folder(cli, out, tmp_path):
    (folder := tmp_path / "tables").mkdir()
    run(cli, write_as(folder / "a.parquet", [EN3]).parent, out)
    cli("forget", out, "a.parquet")
    assert "--changed" in run(cli, write_as(folder / "a.parquet", [EN3, EN4]).parent, out, status=2).stderr


def test_resume_does_not_take_other_content_for_the_rest_of_a_file_that_was_cut_short(cli, tmp_path):
    out, path = tmp_path / "out", write_jsonl(tmp_path / "a.jsonl", [EN1, b'{"text": "cut'])
    run(cli, path, out, *BARE)
    with stopped_before_publishing():
        run(cli, write_jsonl(path, [EN1, EN2]), out, status=130)
    write_jsonl(path, [EN3])
    cli("resume", out, "--workers", 1)
    assert texts(out) == [EN1, EN2]


@pytest.mark.parametrize("command", [["resume"], ["run", "--out"]])
def test_a_failed_delivery_that_has_left_the_inbox_is_given_up(cli, out, tmp_path, command):
    from mindsieve.flows.crawl_drop import crawl_drop

    folder = write_jsonl(tmp_path / "inbox/a/a.jsonl", [EN3]).parent
    with stopped_before_publishing(OSError), pytest.raises(mindsieve.RunFailed):
        crawl_drop(str(folder), str(out), workers=1)
    shutil.rmtree(folder)
    cli(*command, out, "--workers", 1)
    assert texts(out) == [EN1, EN2]
