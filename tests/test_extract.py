"""The extract layer keeps a page's main text, and drops a page with a true reason."""

import pickle
import signal
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import pytest

from mindsieve.config.extract import ExtractSettings
from mindsieve.documents import Documents
from mindsieve.extract.layer import Extract
from mindsieve.extract.main_text import trafilatura
from tests.inputs import page
from tests.texts import EN1, EN2, EN3, ZH1


def extract(*pages, **settings):
    """For each page, its text or the rule that drops it."""
    layer = pickle.loads(pickle.dumps(Extract(ExtractSettings(**settings))))
    columns = dict(layer.measure(Documents.of(pages)))
    assert list(columns) == layer.schema.names
    texts = columns.pop("text").to_pylist()
    hits = list(layer.decide(Documents.of(texts, **columns)))
    return [next((hit.rule for hit in hits if hit.dropped[row]), text) for row, text in enumerate(texts)]


def after_article(markup):
    return page(EN1).replace("</article>", f"{markup}</article>")


def test_only_pages_are_measured_or_dropped():
    layer = Extract(ExtractSettings(max_tags=10))
    documents = Documents.of(
        [EN1, "", ""],
        is_page=[False, True, True],
        extract_status=[None, "empty", "too_large"],
        page_bytes=[None, 9, 500],
        page_tags=[None, 1, 11],
    )
    assert layer.wanted(documents).tolist() == [False, True, True]
    hits = {hit.rule: hit for hit in layer.decide(documents)}
    assert {rule: hit.dropped.nonzero()[0].tolist() for rule, hit in hits.items()} == {
        "too_large": [2],
        "timeout": [],
        "failed": [],
        "empty": [1],
    }
    assert (hits["too_large"].value[2], hits["too_large"].limit[2]) == (11, 10)


def test_a_shard_without_pages_loses_nothing():
    documents = Documents.of([EN1], extract_status=[None], page_bytes=[None], page_tags=[None])
    assert [hit.dropped.tolist() for hit in Extract(ExtractSettings()).decide(documents)] == [[False]] * 4


def test_huge_page():
    huge = f"<html><body><table>{'<tr><td>x</td><td>1</td></tr>' * 1_000_000}</table></body></html>"
    assert extract(page(EN1), huge, page(EN2)) == [EN1, "too_large", EN2]


@pytest.mark.parametrize("limit", [{"max_tags": 20}, {"max_page_mb": 0.0015}])
def test_each_size_limit_holds_alone(limit):
    assert extract(page(EN1), after_article("<p>More of it.</p>" * 50), **limit) == [EN1, "too_large"]


def test_wide_cell():
    html = after_article('<table><tr><td colspan="4000000000">a</td><td colspan="">b</td></tr></table>')
    tracemalloc.start()
    (text,) = extract(html)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert EN1 in text
    assert len(text) < 10_000
    assert peak < 100e6


def test_short_article():
    first, second = (
        "The harbour office posts the tides each Monday.",
        "Boats over ten metres should wait for high water.",
    )
    (text,) = extract(f"<nav>Home</nav><article><h1>Tide tables</h1><p>{first}</p><p>{second}</p></article>")
    assert text.removeprefix("Tide tables\n") == f"{first}\n{second}"


def test_same_page():
    assert extract(*[page(EN1)] * 12) == extract(page(EN1)) * 12 == [EN1] * 12


def test_chinese_page():
    menu = "".join(f'<li><a href="/{number}">{name}</a></li>' for number, name in enumerate(["首页", "新闻", "登录"]))
    paragraphs = "".join(f"<p>{line}</p>" for line in ZH1.split("\n"))
    assert extract(f"<html><body><ul>{menu}</ul><div>{paragraphs}</div><footer>版权所有</footer></body></html>") == [
        ZH1
    ]


def test_code_block():
    code = "def f(x):\n    if x:\n        return 1"
    (text,) = extract(after_article(f"<p>Call <code>load()</code> first.</p><pre>{code}</pre>"))
    assert "Call load() first." in text.replace("`", "").split("\n")
    assert f"\n{code}" in text


def test_tables_and_replies_are_kept_unless_turned_off():
    reply = EN3.split("\n")[0]
    html = after_article("<table><tr><td>Monday</td><td>High water at noon</td></tr></table>")
    html = html.replace("<footer>", f'<div id="comments"><p>{reply}</p></div><footer>')
    (text,) = extract(html)
    assert "Monday | High water at noon" in text
    assert reply in text
    assert extract(html, tables=False, comments=False) == [EN1]


def test_a_fragment_is_a_page_too():
    assert extract(f"<p>{ZH1[:100]}</p>") == [ZH1[:100]]


@pytest.mark.parametrize("html", ["", " \n", "<html><body><script>x=1</script></body></html>", "<html>"])
def test_a_page_without_text_is_empty(html):
    assert extract(html) == ["empty"]


def test_the_time_limit_gets_past_broad_excepts(monkeypatch):
    real = trafilatura.extract

    def stubborn(html, **options):
        while "spin" in html:
            try:
                sum(range(100_000))
            except Exception:
                continue
        return real(html, **options)

    monkeypatch.setattr(trafilatura, "extract", stubborn)
    handler = signal.getsignal(signal.SIGVTALRM)
    assert extract("spin", page(EN1), timeout_seconds=0.5) == ["timeout", EN1]
    assert signal.getitimer(signal.ITIMER_VIRTUAL) == (0, 0)
    assert signal.getsignal(signal.SIGVTALRM) == handler


def test_a_crash_costs_only_its_page(monkeypatch):
    def fragile(html, **options):
        if "crash" in html:
            raise RecursionError
        return "fine"

    monkeypatch.setattr(trafilatura, "extract", fragile)
    assert extract("crash", "other") == ["failed", "fine"]


def test_it_works_outside_the_main_thread():
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(extract, page(EN1)).result() == [EN1]
