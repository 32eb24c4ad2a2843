"""A whole page loses its menus and keeps its title and main text. No other text is changed."""

import random
from collections import Counter

import pyarrow as pa
import pytest

from mindsieve.config.boilerplate import BoilerplateSettings
from mindsieve.config.errors import WrongCall
from mindsieve.config.loading import load_recipe
from mindsieve.documents import Documents
from mindsieve.layers.boilerplate import layer
from tests.support.crawl_text import FOOTERS, HEADERS, HEADLINES, ZH_NEWS, whole_page
from tests.support.inputs import page, write_jsonl
from tests.support.outputs import documents, on
from tests.support.shell import BARE, run
from tests.support.texts import EN1, EN2, EN3, FR1, ZH2

ARTICLES = {"en": EN1, "zh": ZH_NEWS}
NO_PAGES = {
    "prose": EN2,
    "verse": "山中\n\n空山新雨后\n天气晚来秋\n明月松间照\n清泉石上流\n竹喧归浣女\n莲动下渔舟\n随意春芳歇\n王孙自可留",
    "dialogue": "ANNA\nHome at last.\nBEN\nAny news?\nANNA\nNone.\nBEN\nSearch again.\nANNA\nTomorrow.\nExit ANNA.",
    "law": "第一章 总则\n第一条 为了规范渡口管理，制定本办法。\n第二章 许可\n第二条 设置渡口应当经过批准。\n"
    "第三章 附则\n第三条 本办法自公布之日起施行。",
    "code": "import os\n\ndef home():\n    return os.getcwd()\n\ndef search(name):\n    pass\n\ndef login():\n"
    "    pass\n",
    "table": "Port\tBoats\nHarwich\t12\nDover\t40\nHull\t9\nLeith\t4\nOban\t17\nTotal\t82",
    "book": "\n".join(
        ["Contents", "Chapter One", "Chapter Two", "Index", "Chapter One", EN1, "Chapter Two", EN3, "The End"]
    ),
    "markdown": f"# Site guide\n\n## Menu\n\n{HEADERS['en']}\n\n## Footer\n\n{FOOTERS['en']}\n\n{EN3}",
    "underlined title": f"Site guide\n==========\n\n{HEADERS['en']}\n\n{EN3}",
    "manual": "The booking screen\nEach button along the top opens one part of the program.\nHome\n"
    "This shows the sailings of the day.\nSearch\nThis finds a booking by its number.\nMy account\n"
    "Here you can change your password.\nContact us\nThis sends a note to the harbour office.\nLog in\n"
    "Use it if the screen has locked itself.",
    "empty": "",
    "marks": "\n".join("-*=" * 8),
}


def measure(texts, **settings):
    boilerplate = layer.Boilerplate(BoilerplateSettings(**settings))
    return pa.table(dict(boilerplate.measure(Documents.of(texts))), boilerplate.schema).to_pylist()


@pytest.mark.parametrize("language", ARTICLES)
def test_a_page_keeps_its_headline_and_article(language):
    (found,) = measure([whole_page(language, ARTICLES[language])])
    assert found["text"] == f"{HEADLINES[language]}\n{ARTICLES[language]}"
    assert found["boilerplate_removed"].endswith(f"{HEADERS[language]}\n{FOOTERS[language]}")
    assert found["boilerplate_title"].startswith(HEADLINES[language]) and 0.1 < found["boilerplate_share"] < 0.4


def test_a_headline_that_the_page_has_twice_stays_once():
    (found,) = measure([whole_page("zh", f"{HEADLINES['zh']}\n{ZH_NEWS}")])
    assert found["text"] == f"{HEADLINES['zh']}\n{ZH_NEWS}"


def test_a_short_line_inside_the_main_text_stays():
    first, *others = EN1.split("\n")
    article = "\n".join([first, "Flour", "Two eggs", "Salt", *others])
    assert measure([whole_page("en", article)])[0]["text"] == f"{HEADLINES['en']}\n{article}"


@pytest.mark.parametrize("text", NO_PAGES.values(), ids=NO_PAGES)
def test_other_text_is_untouched(text):
    (found,) = measure([text])
    assert (found["text"], found["boilerplate_removed"], found["boilerplate_share"]) == (None, None, 0)


def test_a_text_over_the_size_limit_is_untouched(monkeypatch):
    monkeypatch.setattr(layer, "LONGEST_PAGE", 2000)
    long, short = measure([whole_page("en", EN1 + EN2), whole_page("en", EN1)])
    assert long["text"] is None and short["text"]


def test_every_line_is_kept_or_removed_whatever_else_is_in_the_batch():
    chance = random.Random(0)
    pool = "\n".join([*HEADERS.values(), *FOOTERS.values(), EN1, ZH2, FR1, "", "}", "…", "😀", "x" * 300]).split("\n")
    texts = ["\n".join(chance.choices(pool, k=chance.randrange(60))) for _ in range(150)]
    together = measure(texts)
    assert together == [measure([text])[0] for text in texts]
    changed = [(text, found) for text, found in zip(texts, together, strict=True) if found["text"] is not None]
    assert len(changed) > 50
    for text, found in changed:
        parts = f"{found['text']}\n{found['boilerplate_removed']}"
        assert found["text"].strip() and Counter(filter(None, parts.split("\n"))) == Counter(
            filter(None, text.split("\n"))
        )


def test_an_override_cannot_select_by_a_language_that_is_not_known_yet():
    with pytest.raises(WrongCall, match="cannot select by lang"):
        load_recipe("default", {"boilerplate.overrides": [{"lang": "zh", "enabled": False}]})


@pytest.mark.usefixtures("without_prefect")
def test_a_run_shows_what_went_and_spares_extracted_pages_and_exempt_sources(cli, tmp_path):
    text = whole_page("en", EN1)
    records = [{"id": "wet", "text": text}, {"id": "exempt", "text": text, "source": "forms"}]
    (tmp_path / "in").mkdir()
    (tmp_path / "in/page.html").write_text(page(text))
    write_jsonl(tmp_path / "in/a.jsonl", records)
    settings = on("boilerplate") | {"boilerplate.overrides": [{"source": "forms", "enabled": False}]}
    run(cli, tmp_path / "in", out := tmp_path / "out", *BARE, settings=settings)

    wet, exempt, extracted = documents(out, columns=["text", "boilerplate_share"])
    assert (wet["text"], exempt["text"]) == (f"{HEADLINES['en']}\n{EN1}", text)
    assert extracted["boilerplate_share"] is None
    assert "removed: Skip to content\n" in cli("why", out, "wet").stdout
    assert "Skip to content" in (out / "latest/report.html").read_text()


@pytest.mark.usefixtures("without_prefect")
def test_a_takedown_finds_the_article_under_other_menus_and_hides_what_was_removed(cli, tmp_path):
    menus = "\n".join(f"{HEADERS['en']}\nSection {name}" for name in EN3.split()[:25])
    records = [{"id": "page", "text": whole_page("en", EN1)}, {"id": "other", "text": whole_page("en", EN2)}]
    run(cli, write_jsonl(tmp_path / "a.jsonl", records), out := tmp_path / "out", *BARE, settings=on("boilerplate"))
    cli("remove", out, "--workers", 1, "--id", "page")
    run(cli, write_jsonl(tmp_path / "b.jsonl", [{"id": "copy", "text": f"{menus}\n{EN1}\n{FOOTERS['en']}"}]), out)

    assert [each["id"] for each in documents(out, reason="ingest.removed")] == ["page", "copy"]
    quoting = ["text", "boilerplate_removed", "boilerplate_title"]
    assert documents(out, reason="ingest.removed", columns=quoting) == [dict.fromkeys(quoting)] * 2
