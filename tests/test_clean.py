"""The clean layer, from text in to text out."""

import random

import numpy as np
import pyarrow as pa
import pytest
from pydantic import ValidationError

from mindsieve.clean.layer import Clean
from mindsieve.clean.urls import count_urls
from mindsieve.config.clean import CleanSettings
from mindsieve.documents import Documents
from tests.texts import EN1, EN2, ZH1, ZH2


def measure(texts, **settings):
    return pa.table(dict(Clean(CleanSettings(**settings)).measure(Documents.of(texts))), Clean.schema)


def clean(text, **settings):
    changed = measure([text], **settings)["text"][0].as_py()
    return text if changed is None else changed


PYTHON = '''"""Fetches the tide table; see https://example.org/docs for its <b>format</b>."""

import json


def fetch(day):
    address  = base + day  # https://example.org/tides
    return json.loads(read(address).replace("&amp;", "&"))'''

C = """static int total;
int add(int x) {
  total  += x;
  report(total);
}
see_also: www.example.org/adders"""

UNCHANGED = [
    *(text.strip() for text in (EN1, EN2, ZH1, ZH2)),
    "他问：“明天开门吗？”（上午九点，别迟到！）面积是20m²……",
    "订单号202413912345678001，时间戳1700000000000，日期2024-03-15 12:30:45，版本10.2.300.4，"
    "金额1,391,234.56元，写法是@property和std::vector。",
    "👩\u200d🔬 👩🏽\u200d🔬 ❤\ufe0f\u200d🔥 1\ufe0f\u20e3 می\u200cخواهم क्\u200dष",
    "🏴\U000e0067\U000e0062\U000e0077\U000e006c\U000e0073\U000e007f",
    "broken \ufffd and private \ue000",
    "If a < b and c > d, or a<b and c>d, use vector<int>, Box<P> or List<String>.",
    "AT&T sells R&D; the query is ?a=1&copy=2 and &nosuchname; stays.",
    "Run cp <source> <a> and put the <br> tag in a <div> element. 使用<p>标签。",
    'Read it like this: <form><input id="x"></form> and <b>then</b> submit.',
    "Write `<b>x</b> &amp;  https://example.org` or ``a ` https://example.org``.",
    "Try:\n```html\n<p>a  &amp; b</p>\n\n\n\n<a href=x>https://example.org</a>\n```\nDone.",
    "Try:\n\n~~~\nget https://example.org\n~~~",
    "Cut short:\n```\nget  https://example.org",
    "Try:\n\n    get  https://example.org <br>\n\n\n    again\n\nDone.",
    "Like so::\n\n  get  https://example.org",
    'reply = fetch("https://example.org/a")\ngit clone https://example.org/a.git',
    "def f(x):\n    if x:\n        return 1",
    "- one\n  - two\n    - three",
    "name\tage\t\tcity",
    "├── a    first\n│   └── b",
    PYTHON,
    C,
    "Awww. The http:// prefix and www. alone are no address.",
    "logo@2x.png, left-pad@1.3.0, git@example.org:a/b, a@b.dot(c) and @name",
    "ISBN 978-7-111-12345-6, 1990-1995, 192.168.100.1000, 100 200 3000, 3.13912345678, 5e13912345678fa0",
    "订单号：13912345678，售价13912345678元，$13912345678，order #4111111111111111",
    "x = +2147483647, 1+12345678901, +1.23456789012, +1 000 000 000\n+2024-03-15 12",
    "Wrong check digits: 110101199003074515, 6222021234567895, 4111 1111 1111 1112.",
    "blk_4111111111111111 and 电话：2024-03-15",
]

CHANGED = {
    "characters": [
        ("\ufeffsoft\xadware\u200b\x00 is\x07\u202e fi\u200dne\U000e0041", "software is fine"),
        ("好\u200d的 🤷\u200d怎么", "好的 🤷怎么"),
        ("ＡＢＣ１２３ｘｙｚ，（好）！", "ABC123xyz，（好）！"),
        ("good\x97very good\x85", "good—very good…"),
        ("\x1b[1;31mfailed\x1b[0m", "failed"),
    ],
    "white space": [
        ("a\r\nb\rc\u2028d", "a\nb\nc\nd"),
        ("\n  a\xa0\u2003b   c \t\n\n \n\nd  \n", "a b c\n\nd"),
        ("\u3000\u3000第一段。\n\u3000\u30002、第二段。", "第一段。\n2、第二段。"),
        ("```\na  = 1  \n```\nb  c", "```\na  = 1\n```\nb c"),
    ],
    "markup": [
        ("One.<br /><br />Two.<BR>\nThree.\n<br>Four.", "One.\n\nTwo.\nThree.\nFour."),
        ("Fish &amp; chips&nbsp;&#8212; caf&eacute; &#x4E2D;&amp;quot;&#8203;&#xFF21;", 'Fish & chips — café 中"A'),
        ("&#0;&#xD800;&#9999999;", "\ufffd" * 3),
        ('<p class="x">A <b>bold</b> <a href="https://example.org">link</a></p><p>B</p>', "A bold link\n\nB"),
        ("<ul>\n<li>a</li>\n<li>b</li>\n</ul>c", "a\nb\n\nc"),
        ("<table><tr><td>a</td><td>b</td></tr></table>", "a b"),
        ("a<!-- note --> b<script>if (x<y) go()</script><style>p {}</style> c", "a b c"),
        ("10<sup>6</sup> H<sub>2</sub>O", "10^6 H2O"),
        ("a &lt; b, `&lt;`", "a < b, `&lt;`"),
        ("&amp;amp; &amp;lamp;", "& &lamp;"),
    ],
    "urls": [
        ("See https://example.org/a?b=1&c=2#d, or WWW.EXAMPLE.ORG.", "See <URL>, or <URL>."),
        (
            "详见http://example.cn/a.html，或访问www.example.cn了解（https://example.cn）。",
            "详见<URL>，或访问<URL>了解（<URL>）。",
        ),
        ("(https://example.org/Tide_(sea)) <ftp://example.org/ü>", "(<URL>) <URL>"),
        ("http://a.example.comhttp://b.example.com", "<URL><URL>"),
        (
            'A [guide](https://example.org/潮汐 "https://example.org") and ![map](http://example.org/m.png).',
            "A guide and map.",
        ),
        ("[![badge](https://example.org/b.svg)](https://example.org) [`a[0]`](https://example.org)", "badge `a[0]`"),
        ("[https://example.org](https://example.org)", "<URL>"),
        ("The `tide\ntable <https://example.org>`__ helps.", "The tide\ntable helps."),
        ("- a\n\n    - see https://example.org", "- a\n\n    - see <URL>"),
        ("Title\n~~~\nhttps://example.org\n\nMore\n~~~", "Title\n~~~\n<URL>\n\nMore\n~~~"),
        ("I don`t like www.example.org and won`t go.", "I don`t like <URL> and won`t go."),
    ],
    "personal data": [
        (
            "请联系王小禾，手机13912345678或+86 139-1234-5678，邮箱xiaohe@example.com，"
            "身份证110101199003074514，卡号6222021234567894谢谢。",
            "请联系王小禾，手机<PHONE>或<PHONE>，邮箱<EMAIL>，身份证<ID>，卡号<CARD>谢谢。",
        ),
        ("Ana <ana.o'neil+x@mail.example.org>, josé@example.es.Then", "Ana <EMAIL>, <EMAIL>.Then"),
        ("13912345678@example.com www.ana@example.com", "<EMAIL> <EMAIL>"),
        ("010-62345678、（0571）87654321、0394--6796121、139 1234 5678", "<PHONE>、<PHONE>、<PHONE>、<PHONE>"),
        ("(415) 555-0132, 415.555.0132, 1-800-555-0199.", "<PHONE>, <PHONE>, <PHONE>."),
        ("+44 20 7946 0958, +33 1 23 45 67 89, +49 (0)30 1234567, +14155550132", "<PHONE>, <PHONE>, <PHONE>, <PHONE>"),
        ("电话：62345678，Phone: 415 555 0132", "电话：<PHONE>，Phone: <PHONE>"),
        ("2024-03-15 13912345678 13812345678", "2024-03-15 <PHONE> <PHONE>"),
        ("11010519491231002x、110101 19900307 4514", "<ID>、<ID>"),
        ("4111-1111-1111-1111 12/30, 3782 822463 10005", "<CARD> 12/30, <CARD>"),
        ("１３９－１２３４－５６７８，ａｎａ＠ｅｘａｍｐｌｅ．ｏｒｇ", "<PHONE>，<EMAIL>"),
        ("139\u200b1234\ufe0f5678 ana&#64;exam\u200dple.org 139<b>1234</b>5678", "<PHONE> <EMAIL> <PHONE>"),
        ("`ana&#64;example&#46;org` `139 1234 &#53;678` `a&#64;b`", "`<EMAIL>` `<PHONE>` `a&#64;b`"),
        (
            "`https://example.org/?to=ana%40example.org&tel=13912345678`",
            "`https://example.org/?to=<EMAIL>&tel=<PHONE>`",
        ),
    ],
}
PAIRS = [pair for pairs in CHANGED.values() for pair in pairs]


@pytest.mark.parametrize("text", UNCHANGED, ids=range(len(UNCHANGED)))
def test_good_text_is_not_stored_again(text):
    assert measure([text]).to_pylist() == [{"text": None, "urls": 0, "url_chars": 0, "masked": 0, "blank": False}]


@pytest.mark.parametrize(("text", "expected"), PAIRS, ids=[kind for kind, pairs in CHANGED.items() for _ in pairs])
def test_cleaning_once_or_twice(text, expected):
    assert clean(text) == expected
    assert clean(expected) == expected


def test_escaped_html_is_shown_not_removed():
    assert clean("Write &lt;b&gt;x&lt;/b&gt;.") == "Write <b>x</b>."


def test_marks_are_counted():
    assert measure(["a@example.org 13912345678", "none", "a＠example.org"])["masked"].to_pylist() == [2, 0, 1]


def test_long_pii():
    assert clean("ana@example.org " + "word " * 600_000 + "ben@example.org") == f"<EMAIL> {'word ' * 600_000}<EMAIL>"


def test_emptied_documents_are_dropped_without_reading_text():
    texts = [EN1, "", " \n\t", "\u200b\ufeff", "<html><body><script>x=1</script></body></html>", "&nbsp;<br>"]
    for white_space in (True, False):
        stored = {"blank": measure(texts, white_space=white_space)["blank"].combine_chunks()}
        (hit,) = Clean(CleanSettings()).decide(Documents(stored.__getitem__, np.arange(len(texts))))
        assert (hit.rule, hit.dropped.tolist()) == ("empty", [False, True, True, True, True, True])


@pytest.mark.parametrize("urls", ["placeholder", "space", "keep"])
def test_urls_are_counted_first_and_alike_with_the_layer_off(urls):
    texts = ["见www.example.cn和[书](http://example.cn/ü)", "`http://example.org`", "", "\0http://a.org"]
    columns = measure(texts, urls=urls)
    counted = [column.tolist() for column in count_urls(pa.array(texts, pa.large_string()))]
    assert counted == [columns["urls"].to_pylist(), columns["url_chars"].to_pylist()] == [[2, 0, 0, 1], [33, 0, 0, 12]]


@pytest.mark.parametrize(
    ("settings", "text", "expected"),
    [
        ({"urls": "space"}, "见www.example.cn了解 http://a.org now\nhttp://a.org next", "见 了解 now\nnext"),
        ({"urls": "keep"}, "[a](http://a.org/?tel=13912345678)", "[a](http://a.org/?tel=<PHONE>)"),
        ({"url_placeholder": "[链接]"}, "见www.example.cn", "见[链接]"),
        ({"mask": ["phone"]}, "a@example.org 13912345678", "a@example.org <PHONE>"),
        ({"mask": []}, "a@example.org 13912345678", "a@example.org 13912345678"),
        ({"markup": False}, "a<br>&amp;, ana&#64;example.org", "a<br>&amp;, <EMAIL>"),
        ({"full_width": False}, "ＡＢ１，１３９１２３４５６７８", "ＡＢ１，<PHONE>"),
        ({"white_space": False}, " a  b \r\n\n\n", " a  b \n\n\n"),
    ],
)
def test_settings(settings, text, expected):
    assert clean(text, **settings) == expected


def test_every_setting_is_part_of_the_key():
    assert set(CleanSettings().measuring_settings()) == set(CleanSettings.model_fields) - {"enabled"}


@pytest.mark.parametrize("settings", [{"url_placeholder": "a\0b"}, {"url_placeholder": ""}, {"mask": ["name"]}])
def test_wrong_settings_are_refused(settings):
    with pytest.raises(ValidationError):
        CleanSettings(**settings)


def test_no_documents():
    assert len(measure([])) == 0


@pytest.mark.parametrize("settings", [{}, {"urls": "space", "full_width": False, "white_space": False}])
def test_any_text_gives_valid_text_whatever_its_neighbours(settings):
    rng = random.Random(1)
    whole = [text for text, _ in PAIRS] + UNCHANGED[4:]

    def fragment():
        text = rng.choice(whole)
        start = rng.choice([0, rng.randrange(len(text))])
        return text[start : start + rng.choice([2, 8, 30, 200])]

    texts = ["".join(fragment() for _ in range(rng.randrange(6))) for _ in range(600)]
    together = measure(texts, **settings)
    together.validate(full=True)
    assert together.to_pylist() == [measure([text], **settings).to_pylist()[0] for text in texts]


@pytest.mark.parametrize("piece", ["<!--", "<script>", '<a b="', "&amp", "a@", "1", "1-", "[", "www-", "`: ``"])
def test_long_runs_of_unfinished_constructs_are_left_alone(piece):
    """A search that started again from each piece would not end."""
    text = f"x {piece * 100_000}"
    assert clean(text) == text
