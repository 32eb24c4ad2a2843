"""The extract layer keeps a page's main text, and drops a page with a true reason."""

import pickle
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

import mindsieve
from mindsieve.config.extract import ExtractSettings
from mindsieve.documents import Documents
from mindsieve.layers.extract.layer import Extract
from mindsieve.layers.extract.trafilatura import trafilatura
from tests.layers.clean.test_clean import clean
from tests.support.inputs import page, response, write_warc
from tests.support.texts import EN1, EN2, EN3, EN4, FR1, JA1, ZH1, ZH2

ENGINES = pytest.mark.parametrize("engine", ["fast", "trafilatura"])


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


def paragraphs(text, form="<p>{}</p>"):
    return "".join(map(form.format, text.split("\n")))


def links(*names):
    return "<ul>" + "".join(f'<li><a href="/{number}">{name}</a></li>' for number, name in enumerate(names)) + "</ul>"


def test_only_pages_are_measured_or_dropped():
    layer = Extract(ExtractSettings(max_tags=10, max_depth=5))
    documents = Documents.of(
        [EN1, "", "", ""],
        is_page=[False, True, True, True],
        extract_status=[None, "empty", "too_large", "too_deep"],
        page_bytes=[None, 9, 500, 50],
        page_tags=[None, 1, 11, 7],
        page_depth=[None, 1, 2, 6],
    )
    assert layer.wanted(documents).tolist() == [False, True, True, True]
    hits = {hit.rule: hit for hit in layer.decide(documents)}
    dropped = {rule: hit.dropped.nonzero()[0].tolist() for rule, hit in hits.items() if hit.dropped.any()}
    assert dropped == {"too_large": [2], "too_deep": [3], "empty": [1]}
    assert (hits["too_large"].value[2], hits["too_large"].limit[2]) == (11, 10)
    assert (hits["too_deep"].value[3], hits["too_deep"].limit) == (6, 5)


def test_a_shard_without_pages_loses_nothing():
    layer = Extract(ExtractSettings())
    documents = Documents.of([EN1], **{name: [None] for name in layer.schema.names if name != "text"})
    assert {tuple(hit.dropped) for hit in layer.decide(documents)} == {(False,)}


def numbered(form, count):
    return "".join(map(form.format, range(count)))


@pytest.mark.parametrize(
    ("build", "rule"),
    [
        (lambda: "<table>" + "<tr><td>x</td><td>1</td></tr>" * 1_000_000, "too_large"),
        (lambda: "<br>" * 200_000, "too_large"),
        (lambda: "x</p>" * 200_000, "too_large"),
        (lambda: "<p>" + "word " * 3_000_000, "too_large"),
        (lambda: "<div>" * 90_000, "too_deep"),
        (lambda: "<span>" * 40_000 + "</x>" * 40_000, "too_deep"),
        (lambda: "<table><tr><td>" * 20_000, "too_deep"),
        (lambda: "<span><div></span>" * 40_000, "too_deep"),
        (lambda: "<x/>" * 50_000 + "</y>" * 500_000, "too_deep"),
        (lambda: "<p>" + numbered("<b id={}>", 900) + "<p>x" * 50_000, "too_tangled"),
        (lambda: f"<p><b title='{'x' * 1_000_000}'>" + "<p>x" * 50_000, "too_tangled"),
        (lambda: f"<p {numbered('a{}=1 ', 300_000)}>", "too_tangled"),
        (lambda: numbered("<body a{}=1>", 90_000), "too_tangled"),
        (lambda: "<select>" + "<option>x" * 90_000, "too_tangled"),
    ],
)
def test_huge_page(build, rule):
    assert extract(page(EN1), build(), page(EN2)) == [EN1, rule, EN2]


@pytest.mark.parametrize(
    ("limit", "rule"),
    [({"max_tags": 20}, "too_large"), ({"max_page_mb": 0.0015}, "too_large"), ({"max_depth": 9}, "too_deep")],
)
def test_each_limit_holds_alone(limit, rule):
    assert extract(page(EN1), after_article("<div>More of it." * 50), **limit) == [EN1, rule]


@pytest.mark.parametrize(
    "form",
    [
        "<p><font size=2>{}",
        "<p><a name=here>{}",
        "<li><span>{}",
        "<table><tr><td><font color=#{1}><b>{0}</table>",
        "<div><span>{}</div>",
        "<p>{}<svg><path/><path/></svg></p><!-- <div> --><script>'<div>'</script>",
    ],
)
def test_a_long_sloppy_page_is_within_the_limits(form):
    lines = [f"{EN1.split('.')[number % 7].strip()}, on day {number}." for number in range(6_000)]
    (text,) = extract("<article>" + "".join(form.format(line, number) for number, line in enumerate(lines)))
    assert [line.removeprefix("- ") for line in text.split("\n")] == lines


@ENGINES
@pytest.mark.parametrize("depth", [100, 300, 3_000])
@pytest.mark.parametrize("tag", ["div", "span", "font", "section", "blockquote"])
def test_deep_nesting_loses_no_text(engine, depth, tag):
    html = f"<article>{paragraphs(EN1)}{f'<{tag}>' * depth}{paragraphs(EN2)}{f'</{tag}>' * depth}{paragraphs(EN3)}"
    assert extract(html, engine=engine) == [f"{EN1}\n{EN2}\n{EN3}"]


@ENGINES
@pytest.mark.parametrize("span", ['colspan="4000000000"', 'rowspan="4000000000"', "colspan=-1", 'colspan="1e9"'])
def test_wide_cell(engine, span):
    (text,) = extract(after_article(f'<table><tr><td {span}>a</td><td colspan="">b</td></tr></table>'), engine=engine)
    assert EN1 in text
    assert len(text) < 10_000


def test_a_wide_cell_takes_no_memory_and_a_plain_page_needs_no_trafilatura():
    script = """
import resource, sys
from mindsieve.config.extract import ExtractSettings
from mindsieve.documents import Documents
from mindsieve.layers.extract.layer import Extract
for html in sys.argv[1:]:
    Extract(ExtractSettings()).measure(Documents.of([html]))
    print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
assert "trafilatura" not in sys.modules
"""
    wide = after_article('<table><tr><td colspan="4000000000">a</td><td colspan="">b</td></tr></table>')
    before, after = map(int, subprocess.check_output([sys.executable, "-c", script, page(EN1), wide]).split())
    assert after - before < 100_000  # kilobytes


@pytest.mark.parametrize(
    "frame",
    [
        "<nav>Home</nav><article>{}</article>",
        "<nav>Home</nav><main>{}</main><footer>Home office</footer>",
        '<div class="menu"><a href="/">Home</a></div><div class="content">{}</div>',
        '<header><a href="/">Home</a></header>{}',
        "{}",
    ],
)
@pytest.mark.parametrize(
    "lines",
    [
        ["The harbour office posts the tides each Monday.", "Boats over ten metres should wait for high water."],
        ["港务处每周一张贴潮汐表。", "十米以上的船只应等到涨潮再进港。"],
        ["The library is closed on Friday."],
    ],
)
def test_short_article(frame, lines):
    (text,) = extract(frame.format("<h1>Tide tables</h1>" + paragraphs("\n".join(lines))))
    assert text.removeprefix("Tide tables\n").split("\n") == lines


@ENGINES
def test_same_page(engine):
    pages = [page(EN1), page(ZH1), page(EN1), "<p>Hello", page(EN1)] * 4
    assert extract(*pages, engine=engine) == [extract(html, engine=engine)[0] for html in pages]
    assert extract(*[page(EN1)] * 12, engine=engine) == [EN1] * 12


def test_a_run_gives_each_host_the_same_text_and_counts_its_drops(curate, tmp_path):
    pages = [page(EN1)] * 12 + ["<div>" * 9_000, "<script>x=1</script>"]
    crawl = write_warc(tmp_path / "a.warc", [response(f"http://host{n}.test/", html) for n, html in enumerate(pages)])
    assert curate([crawl], tmp_path / "out", "bare")["dropped"] == {"extract.too_deep": 1, "extract.empty": 1}
    assert mindsieve.open(tmp_path / "out").to_arrow(columns=["text"])["text"].to_pylist()[:12] == [EN1] * 12


@pytest.mark.parametrize("text", [ZH1, ZH2, JA1, EN4, FR1], ids=["zh1", "zh2", "ja", "en", "fr"])
@pytest.mark.parametrize("footer", ["<footer>版权所有</footer>", '<div id="footer">Copyright © 2024 版权所有</div>'])
@pytest.mark.parametrize(
    ("frame", "form"),
    [
        ("<div>{}</div>", "<p>{}</p>"),
        ("<div>{}</div>", "\u3000\u3000{}<br><br>"),
        ("<div>{}</div>", "<div>&nbsp; {}</div>"),
        ("<table><tr><td><a href=/>返回</a><td>{}</table>", "<P><FONT size=2>{}"),
        ("<form id=page><section>{}</section></form>", "<p><span>{}</span></p>"),
    ],
)
def test_chinese_page(text, footer, frame, form):
    body = links("首页", "新闻", "登录") + frame.format(paragraphs(text, form)) + footer
    assert extract(f"<html><body>{body}</body></html>") == [text]


CODE = "def f(x):\n    if x:\n        return 1"


@pytest.mark.parametrize(
    "listing",
    [
        f"<pre>{CODE}</pre>",
        f"<pre>\n{CODE}\n</pre>".replace("\n", "\r\n"),
        f'<div class="highlight"><pre><code>{CODE.replace("if", "<span class=k>if</span>")}</code></pre></div>',
        "<pre>" + CODE.replace("\n", "<br>") + "</pre>",
        "<pre>" + paragraphs(CODE, "<div>{}</div>") + "</pre>",
        "<p><code>" + CODE.replace("\n", "<br>").replace(" ", "&nbsp;") + "</code></p>",
    ],
)
@pytest.mark.parametrize("after", ["", paragraphs(EN2)], ids=["last", "inside"])
def test_code_block(listing, after):
    (text,) = extract(after_article(f"<p>Call <code>load()</code> first.</p>{listing}{after}"))
    assert f"{EN1}\nCall `load()` first.\n{CODE}" in text.replace("```\n", "")


@ENGINES
def test_code_survives_cleaning(curate, tmp_path, engine):
    html = after_article(f"<p>Call <code>load()</code> first.</p><pre>{CODE}</pre>")
    crawl = write_warc(tmp_path / "a.warc", [response("http://host.test/", html)])
    curate([crawl], tmp_path / "out", "bare", {"clean.enabled": True, "extract.engine": engine})
    (text,) = mindsieve.open(tmp_path / "out").to_arrow(columns=["text"])["text"].to_pylist()
    assert "Call load() first." in text.replace("`", "").split("\n")
    assert f"\n{CODE}" in text


@pytest.mark.parametrize(
    "form",
    [
        "Put <code>{}</code> at the end of the page, and close it with <code>{}</code> as usual.",
        "Put<code>{}</code>_ at the end of the page, and close it with<code><b>{}</b></code> as usual.",
        "把<code>{}</code>放在页面的末尾，然后像往常一样用<code>{}</code>来结束它。",
        "<code>{}<br>load()<br>{}</code>",
    ],
)
def test_inline_code_survives_cleaning(form):
    markup = form.format('&lt;script src="a.js"&gt;', "&lt;/script&gt;")
    (text,) = extract(after_article(f"<p>{markup}</p>{paragraphs(EN2)}"))
    assert '<script src="a.js">' in clean(text)
    assert "</script>" in clean(text)


def test_a_fence_is_longer_than_any_in_its_code():
    (text,) = extract(after_article(f"<pre>```\n&lt;b&gt;a&lt;/b&gt;\n```</pre>{paragraphs(EN2)}"))
    assert "\n````\n```\n<b>a</b>\n```\n````\n" in text


def test_a_plain_document_in_pre_is_not_fenced():
    assert extract(f"<pre>{EN1}</pre>") == [EN1]


@pytest.mark.parametrize("cell", ["<td>{}</td>", "<td><p>{}</p></td>", "\n  <th><b>{}</b>"])
@pytest.mark.parametrize("after", ["", paragraphs(EN2)], ids=["last", "inside"])
def test_a_table_row_is_a_line(cell, after):
    rows = [["Day", "High water", "Height"], ["Monday", "12:10", "4.1 m"], ["Tuesday", "", "4.3 m"]]
    table = "".join("<tr>" + "".join(map(cell.format, row)) + "</tr>" for row in rows)
    html = after_article(f"<table>{table}</table>{after}")
    assert f"{EN1}\nDay | High water | Height\nMonday | 12:10 | 4.1 m\nTuesday | | 4.3 m" in extract(html)[0]
    assert "Monday |" not in extract(html, tables=False)[0]


def test_an_empty_first_cell_keeps_its_column():
    rows = "<tr><td>Day<td>Boats<td>Ferries<tr><td></td><td>5</td><td>1</td><tr><td><td><td>2<td>3"
    (text,) = extract(after_article(f"<table>{rows}</table>{paragraphs(EN2)}"))
    assert "\nDay | Boats | Ferries\n| 5 | 1\n| | 2 | 3\n" in text


@pytest.mark.parametrize(
    ("tag", "bullets"),
    [
        ("ul", ["-", "-", "-"]),
        ("ol", ["1.", "2.", "3."]),
        ("ol start=9", ["9.", "10.", "11."]),
        ("ol start=x", ["1.", "2.", "3."]),
    ],
)
@pytest.mark.parametrize("item", ["<li>{}</li>", "<li><p>{}</p>"])
@pytest.mark.parametrize("after", ["", paragraphs(EN2)], ids=["last", "inside"])
def test_a_list_item_is_a_line(tag, bullets, item, after):
    things = ["a warm coat", "exact change", "patience"]
    items = "".join(map(item.format, things))
    (text,) = extract(after_article(f"<h2>What to bring</h2><{tag}>{items}</{tag[:2]}>{after}"))
    assert "\n".join([EN1, "What to bring", *map("{} {}".format, bullets, things)]) in text


@pytest.mark.parametrize(
    "post",
    [
        '<div class="post"><div class="author"><a href="/u">user{0}</a></div><div class="content">{1}</div></div>',
        '<div class="reply"><span class="user">user{0}</span><p>{1}</p></div>',
        '<div class="comment"><a href="/u">user{0}</a><div class="comment-body"><p>{1}</p></div></div>',
        '<article class="message"><h4><a href="/u">user{0}</a></h4><div class="bbWrapper">{1}</div></article>',
        '<table id="pid{0}"><tr><td class="pls"><a href="/u">user{0}</a><br>Posts: 12<td class="t_f">{1}</table>',
    ],
)
@pytest.mark.parametrize(
    "posts",
    [
        [*EN1.split("\n"), "Thanks, that worked.", *EN2.split("\n")],
        [*ZH1.split("\n"), "谢谢，很有用。", ZH2[:60]],
    ],
    ids=["en", "zh"],
)
def test_forum_replies_are_kept(post, posts):
    thread = "".join(post.format(number, text) for number, text in enumerate(posts))
    (text,) = extract(f"<nav>{links('Home', 'Forums')}</nav><h1>A question</h1><div>{thread}</div><footer>©</footer>")
    assert [post for post in posts if post not in text] == []
    assert "Forums" not in text


@ENGINES
def test_comments_are_kept_or_dropped_on_request(engine):
    reply = EN3.split("\n")[0]
    html = page(EN1).replace("<footer>", f'<div id="comments"><p>{reply}</p></div><footer>')
    assert extract(html, comments="keep", engine=engine) == [f"{EN1}\n{reply}"]
    assert extract(html, comments="drop", engine=engine) == [EN1]


def test_an_article_is_not_dropped_for_being_called_commentary():
    assert extract(page(EN1).replace("<article>", '<article class="commentary">'), comments="drop") == [EN1]


@ENGINES
def test_a_fragment_is_a_page_too(engine):
    assert extract(f"<p>{ZH1[:100]}</p>", engine=engine) == [ZH1[:100]]


@ENGINES
@pytest.mark.parametrize("html", ["", " \n", "<html><body><script>x=1</script></body></html>", "<html>", "<p a='"])
def test_a_page_without_text_is_empty(engine, html):
    assert extract(html, engine=engine) == ["empty"]


def test_only_unsure_pages_go_to_trafilatura(monkeypatch):
    monkeypatch.setattr(trafilatura, "extract", lambda html, **options: "theirs")
    assert extract(page(EN1), f"<nav>{links('Home', 'News', 'Sign in')}</nav>") == [EN1, "theirs"]
    assert extract(page(EN1), min_confidence=1.0) == ["theirs"]
    assert extract("<script>x=1</script>", min_confidence=0.0) == ["empty"]
    monkeypatch.setattr(trafilatura, "extract", lambda html, **options: None)
    assert extract(page(EN1), min_confidence=1.0) == [EN1]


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
    assert extract("spin", page(EN1), timeout_seconds=0.5, engine="trafilatura") == ["timeout", EN1]
    assert signal.getitimer(signal.ITIMER_VIRTUAL) == (0, 0)
    assert signal.getsignal(signal.SIGVTALRM) == handler


def test_a_crash_costs_only_its_page(monkeypatch):
    def fragile(html, **options):
        if "crash" in html:
            raise RecursionError
        return "fine"

    monkeypatch.setattr(trafilatura, "extract", fragile)
    assert extract("crash", "other", engine="trafilatura") == ["failed", "fine"]


def test_it_works_outside_the_main_thread():
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(extract, page(EN1)).result() == [EN1]
