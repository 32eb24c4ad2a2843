"""`mindsieve remove`: what goes, that it lasts, and that an erased text is nowhere in the workspace."""

import shutil

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import mindsieve
from tests.support.crawl_text import whole_page
from tests.support.inputs import page, write_jsonl
from tests.support.outputs import byte_tokenizer, documents, kept, manifest, on
from tests.support.shell import BARE, run, stopped_before_publishing
from tests.support.texts import EN1, EN2, EN3, EN4, ZH1, prose

pytestmark = pytest.mark.usefixtures("without_prefect")
MARK = EN1[100:160]
FIRST = [
    {"id": "one", "text": EN1, "url": "https://www.example.org/news/1/", "note": MARK},
    {"id": "exact", "text": EN1.upper()},
    {"id": "near", "text": f"{EN1} Reposted.", "url": "https://mirror.example/1"},
    {"id": "two", "text": EN2, "url": "https://blog.example.org/%E6%B8%AF?p=2"},
    {"id": "three", "text": EN3, "url": "https://notexample.org/news/1"},
    {"id": "half", "text": f"{EN1[: len(EN1) // 2]}\n{prose('en', 0, 6)}"},
]


@pytest.fixture(scope="module")
def curated(cli, tmp_path_factory, without_prefect):
    folder = tmp_path_factory.mktemp("takedowns")
    settings = {"export.tokenizer": byte_tokenizer(folder / "t.json"), "export.formats": ["megatron", "jsonl"]}
    run(cli, write_jsonl(folder / "in/a.jsonl", FIRST), folder / "out", settings=settings)
    shutil.rmtree(folder / "in")
    assert kept(folder / "out") == ["near", "two", "three", "half"]
    return folder / "out"


@pytest.fixture
def out(curated, tmp_path):
    return shutil.copytree(curated, tmp_path / "out", symlinks=True)


def remove(cli, out, *words, status=0):
    return cli("remove", out, "--workers", 1, *words, status=status)


def removed(out):
    return [each["id"] for each in documents(out) if each["reason"] == "ingest.removed"]


def files_with_text(folder, text=MARK):
    """The files that have the text: as it is, in a table, or as the ids of a byte-level tokenizer."""

    def content(path):
        data = path.read_bytes()
        return repr(pq.read_table(pa.BufferReader(data)).to_pydict()).encode() if data[:4] == b"PAR1" else data

    forms = [text.lower().encode(), text.lower().encode("utf-16-le")]
    files = (path for path in folder.rglob("*") if path.is_file())
    return [path for path in files if any(form in content(path).lower() for form in forms)]


def test_a_document_goes_with_its_copies_and_its_text_is_shown_nowhere(cli, out):
    assert files_with_text(out / "latest/")
    assert "names 1 document" in remove(cli, out, "--id", "near").stdout
    assert (removed(out), kept(out)) == (["one", "exact", "near"], ["two", "three", "half"])
    assert "dropped: ingest.removed" in cli("why", out, "one").stdout
    lines = documents(out, reason="ingest", columns=["text", "fields", "detail"])
    assert lines == [{"text": None, "fields": None, "detail": "takedown 1"}] * 3
    ending = EN1[-80:-20]  # which `half` does not share
    assert not files_with_text(out / "latest/", ending)
    assert ending not in cli("docs", out).stdout + cli("diff", out, "--list", "lost").stdout
    stats = mindsieve.open(out).stats()
    assert stats["dropped"] == {"ingest.removed": 3} and stats["read"] == 6
    cli("verify", out)


def test_it_lasts_through_other_recipes_forget_and_later_crawl_drops(cli, out, tmp_path):
    remove(cli, out, "--id", "one")
    cli("forget", out, 1)
    later = [
        {"id": "again", "text": EN1},
        {"id": "edited", "text": EN1.replace(" the ", " our ", 1) + "\nShare this."},
        {"id": "page", "html": page(EN1)},
        {"id": "one", "text": EN4},
    ]
    run(cli, write_jsonl(tmp_path / "b.jsonl", later), out, *BARE)
    cli("gc", out, "--yes")
    run(cli, out)
    assert (removed(out), kept(out, "text")) == (["again", "edited", "page"], [EN4])


def test_a_copy_is_found_under_the_lines_that_its_site_repeats(cli, out, tmp_path):
    remove(cli, out, "--id", "one")
    menu = "\n".join(["Home", "Sign in", *(f"Channel {at} shop {at * 7}" for at in range(60)), "Privacy policy"])
    bodies = [EN1, *(prose("en", f"p{at}") for at in range(14))]
    pages = [
        {"id": f"p{at}", "url": f"https://m.example/{at}", "text": f"{menu}\n{body}"} for at, body in enumerate(bodies)
    ]
    run(cli, write_jsonl(tmp_path / "b.jsonl", pages), out)
    assert removed(out)[-1] == "p0" and "p1" in kept(out)


def test_a_host_covers_its_subdomains_its_later_pages_and_their_copies(cli, out, tmp_path):
    remove(cli, out, "--host", "example.org")
    assert kept(out) == ["three", "half"]
    later = [{"id": "copy", "text": f"{ZH1}（转载）"}, {"id": "new", "text": ZH1, "url": "http://a.example.org/9"}]
    run(cli, write_jsonl(tmp_path / "b.jsonl", later), out)
    cli("forget", out, 2)
    run(cli, write_jsonl(tmp_path / "c.jsonl", [{"id": "last", "text": ZH1}, {"id": "four", "text": EN4}]), out)
    assert kept(out) == ["three", "half", "four"]
    assert mindsieve.curate([], out, workers=1)["version"] == 4


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_names_ids_hosts_and_urls_as_people_write_them(cli, out, tmp_path, encoding):
    lines = "# notice 7\r\nhalf \r\n\r\nHTTP://Blog.Example.org/港?p=2#top\r\nexample.org/news/1\r\nnever.example\r\n"
    (path := tmp_path / "list.txt").write_bytes(lines.encode(encoding))
    assert "names 3 documents" in remove(cli, out, "--file", path).stdout
    assert kept(out) == ["three"]


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["--id", "two", "tow"], "no document has the id tow"),
        (["--host", "org"], "not a host"),
        (["--host", "example.org/news"], "not a host"),
        (["--url", "news"], "not a URL"),
        (["--file", "missing.txt"], "cannot read"),
        (["--undo", "3"], "no takedown 3"),
        ([], "name what is to go"),
    ],
)
def test_a_wrong_takedown_removes_nothing(cli, out, words, said):
    assert said in remove(cli, out, *words, status=2).stderr
    assert not cli("remove", out, "--list").stdout and manifest(out)["version"] == 1


def test_readers_obey_it_before_a_version_does_and_undo_lifts_it(cli, out):
    with stopped_before_publishing(OSError):
        assert "is recorded" in remove(cli, out, "--id", "two", status=1).stderr
    assert EN2[:60] not in cli("docs", out).stdout + cli("why", out, "two").stdout
    cli("resume", out, "--workers", 1)
    assert removed(out) == ["two"] and "Takedown 1: two." in cli("remove", out, "--list").stdout
    remove(cli, out, "--undo", 1)
    assert EN2 in kept(out, "text")


def test_erasing_leaves_the_text_only_in_the_versions_and_copies_that_it_lists(cli, out, tmp_path):
    ending = EN1[-80:-20]
    run(
        cli,
        path := write_jsonl(tmp_path / "b.jsonl", [EN4, EN1]),
        out,
        settings={"export.copy_to": tmp_path / "copies"},
    )
    run(cli, path, out, "--sample", 5)
    cli("review", out, "--write", tmp_path / "sheet.csv")
    path.unlink()
    said = remove(cli, out, "--id", "one", "--erase").stdout
    listed = [out / "versions/00001", out / "versions/00002", tmp_path / "copies/00002"]
    assert [line.strip() for line in said.splitlines() if line.startswith("  /")] == list(map(str, listed))
    (tmp_path / "sheet.csv").unlink()
    found = files_with_text(tmp_path, ending)
    assert found and all(any(path.is_relative_to(place) for place in listed) for path in found)
    assert (len(removed(out)), kept(out, "text")[-1]) == (4, EN4)

    cli("gc", out, "--version", 1, 2, "--yes")
    assert str(listed[-1]) in cli("remove", out, "--list").stdout
    run(cli, write_jsonl(tmp_path / "c.jsonl", [f"{EN1} Again.", ZH1]), out)
    assert not files_with_text(out, ending) and (len(removed(out)), kept(out, "text")[-1]) == (5, ZH1)
    cli("verify", out)


def test_an_erased_record_stays_erased_when_its_file_is_read_again_or_grows(cli, tmp_path):
    out, path = tmp_path / "out", write_jsonl(tmp_path / "a.jsonl", [{"text": EN1, "key": "k"}, EN2])
    run(cli, path, out, *BARE, settings=on("exact"))
    remove(cli, out, "--id", "a.jsonl:1", "--erase")
    run(cli, path, out, settings={"ingest.id_field": "key"})
    run(cli, write_jsonl(path, [{"text": EN1, "key": "k"}, EN2, EN3]), out)
    assert kept(out, "text") == [EN2, EN3]
    run(cli, write_jsonl(path, [EN4, EN1]), out, "--changed", "replace")
    assert kept(out, "text") == [EN4] and not files_with_text(out / "store")


@pytest.mark.parametrize("has_urls", [True, False])
def test_pages_that_only_share_its_menu_stay(cli, tmp_path, has_urls):
    menu = "\n".join(["Home", "Sign in", *(f"Channel {at} shop {at * 7}" for at in range(105)), "Privacy policy"])
    pages = [
        {"id": f"p{at}", "url": f"https://m.example/{at}" * has_urls, "text": f"{menu}\n{prose('en', at, 6)}"}
        for at in range(30)
    ]
    run(cli, write_jsonl(tmp_path / "a.jsonl", pages), out := tmp_path / "out", *BARE, settings=on("templates", "near"))
    assert len(kept(out)) == 30
    remove(cli, out, "--id", "p3", "--erase")
    assert removed(out) == ["p3"]


def test_another_way_of_cleaning_brings_back_no_copy_and_lets_in_none(cli, tmp_path):
    from opencc import OpenCC

    text, out = OpenCC("s2t").convert(ZH1), tmp_path / "out"
    first = write_jsonl(tmp_path / "a.jsonl", [{"id": "copy", "text": f"{text}（轉載）"}, {"id": "own", "text": text}])
    run(cli, first, out, *BARE, settings=on("clean"))
    remove(cli, out, "--id", "own")
    later = write_jsonl(tmp_path / "b.jsonl", [{"id": "later", "text": f"{text}（完）"}, EN1])
    run(cli, later, out, settings={"clean.chinese_script": "simplified"})
    assert removed(out) == ["copy", "own", "later"]


def test_a_copy_of_an_erased_page_stays_out_once_boilerplate_is_turned_on(cli, tmp_path):
    text, out = whole_page("en", EN1[:400]), tmp_path / "out"
    run(cli, write_jsonl(tmp_path / "a.jsonl", [{"id": "own", "text": text}, EN2]), out, *BARE, settings=on("clean"))
    remove(cli, out, "--id", "own", "--erase")
    later = write_jsonl(tmp_path / "b.jsonl", [{"id": "copy", "text": text.replace(" seven", " eight")}, EN3])
    run(cli, later, out, settings=on("boilerplate"))
    assert len(removed(out)) == 2 and kept(out, "text") == [EN2, EN3]


def test_an_erasure_that_is_repeated_still_lists_the_versions(cli, out):
    with stopped_before_publishing():
        remove(cli, out, "--id", "two", "--erase", status=130)
    said = cli("remove", out, "--list").stdout
    assert "can still hold the text" in said and "versions/00001" in said
    for _ in range(2):
        said = remove(cli, out, "--id", "two", "--erase").stdout
        assert said.startswith("Takedown 1,") and "is erased" in said and "--version 1`" in said


@pytest.mark.parametrize(("error", "status"), [(KeyboardInterrupt, 130), (OSError, 1)])
def test_it_neither_publishes_nor_loses_an_unfinished_run(cli, out, tmp_path, error, status):
    path = write_jsonl(tmp_path / "b.jsonl", [{"id": "four", "text": EN4}, {"id": "again", "text": EN2}])
    with stopped_before_publishing(error):
        run(cli, path, out, settings={"rules.min_chars": 60}, status=status)
    path.unlink()
    assert "until the next run" in remove(cli, out, "--id", "two", "--erase").stdout
    assert (kept(out), manifest(out)["recipe"]["rules"]["min_chars"]) == (["near", "three", "half"], 50)
    cli("resume", out, "--workers", 1)
    assert (kept(out)[-1], manifest(out)["recipe"]["rules"]["min_chars"]) == ("four", 60)
    assert removed(out) == ["two", "again"] and not files_with_text(out / "store", EN2[:60])


def test_no_alarm_holds_it_back_and_no_sample_keeps_its_text(cli, out, tmp_path):
    run(cli, out, settings={"alarms.hold": ["run"], "alarms.min_documents": 1, "alarms.max_run_drop": 0.4})
    run(cli, write_jsonl(tmp_path / "b.jsonl", [EN2]), out, "--sample", 5)
    assert "yet: never.example." in remove(cli, out, "--id", "two", "--host", "never.example").stdout
    assert not files_with_text(out / "latest/", EN2[:60]) and not files_with_text(out / "sample", EN2[:60])
