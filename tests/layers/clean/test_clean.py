"""The clean layer, from text in to text out."""

import json
import random
import unicodedata

import numpy as np
import pyarrow as pa
import pytest
from pydantic import ValidationError

from mindsieve.config.clean import CleanSettings
from mindsieve.documents import Documents
from mindsieve.layers.clean.layer import Clean
from mindsieve.text.urls import count_urls
from mindsieve.workspace.patches import patched
from tests.support.texts import EN1, EN2, ZH1, ZH2


def measure(texts, **settings):
    return pa.table(dict(Clean(CleanSettings(**settings)).measure(Documents.of(texts))), Clean.schema)


def clean(text, **settings):
    patches = measure([text], **settings)["text"].combine_chunks()
    return patched(pa.array([text], pa.large_string()), patches)[0].as_py()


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

# Made up, and put together here so that no scanner takes this file for a leak.
CHANCE = "q7Zr2LmX9vB4tK1wN8cY5hD3"
KEY = "-----BEGIN RSA {0}-----\n{1}\n{1}\nQQ==\n-----END RSA {0}-----".format("PRIVATE KEY", CHANCE * 2)
TOKENS = [
    *(prefix + (CHANCE * 2)[:36] for prefix in ("ghp_", "hf_", "sk-", "sk-proj-", "glpat-", "xoxb-1", "sk_live_")),
    "AKIA" + CHANCE[:16].upper(),
    "LTAI" + CHANCE[:20],
    "AIza" + (CHANCE * 2)[:35],
    f"eyJ{CHANCE}.eyJ{CHANCE}.{CHANCE}",
]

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
    "logo@2x.png, 16@27.htm, left-pad@1.3.0, git@example.org:a/b, a@b.dot(c) and @name",
    "ISBN 978-7-111-12345-6, 1990-1995, 192.168.100.1000, 100 200 3000, 3.13912345678, 5e13912345678fa0",
    "订单号：13912345678，售价13912345678元，$13912345678，order #4111111111111111",
    "x = +2147483647, 1+12345678901, +1.23456789012, +1 000 000 000\n+2024-03-15 12",
    "Wrong check digits: 110101199003074515, 6222021234567895, 4111 1111 1111 1112.",
    "blk_4111111111111111 and 电话：2024-03-15",
    "Duruflé’s, Tomáš, ‘ß’, Spécialisé®, NÃO, 3 × 3, «é», ÀÁÂÃÄÅÆÇÈÉÊË, Ђорђе, 锛子和凿子, shown as `cafÃ©`",
    "handlers[name](event), a[i](x/y), C[C@H](N)C(=O)O, [净饺]($27), [1](1672–1727) and [x] or [ ].",
    "Callable[[int], str], [[1, 2], [3]], [[nodiscard]], [[ -f x ]], [[:alnum:]], x[[a]], {{ count | round }}",
    "[[bin]]\nname = x\n\n'''Returns the sum'''",
    "a[i] and b[i], [b] is a sound, [I] said, sure [/s] 点击[编辑] 按钮, click the [edit] link",
    "Title\n=====\n\n---\n\n# Head\n\n- **bold** item\n1. first\n\nSee PEP\n8.\n\nso a\n-\nb.\n\n1.\nFirst point",
    "```\n|---|---|\n![a](b.png) [[Link]] [b]x[/b]\n-\n```",
    "10.0.0.1 192.168.1.10 172.16.0.9 127.0.0.1 169.254.1.1 100.64.0.1 224.0.0.1 255.255.255.0 203.0.113.7 0.0.0.0",
    "::1, fe80::1:2, fd00:1:2::3, 2001:db8::1:2, a[2000::2], 2016:03:59:06, 20:ab:cd:ef:01:23, std::vector",
    "v93.184.216.34, version 52.1.14.200, Chrome/120.0.0.0, kernel 2.6.32.2, 工具6.3.4.4, §7.7.3.2, 第41.10.1.4条",
    "1.3.6.1.4.1.311, 45.1.2.3.4, 1.500.000.000, 01.10.08.20, 12.3.2.2, numpy==81.26.4.1",
    "token = next_token, api_key = YOUR_API_KEY, password = sha256(x), sk-learn, `db://user:${PASS}@db`",
    "It opens with -----BEGIN RSA PRIVATE KEY----- and ends likewise.",
    "ab13912345678cde 13912345-678a-4111-8111-13912345678a 41111111-1111-1111-1111-111111111111",
    "It is sold at example dot com, isn't (at) all bad, see page#top.com, 编码110101900307451",
]

CHANGED = {
    "characters": [
        ("\ufeffsoft\xadware\u200b\x00 is\x07\u202e fi\u200dne\U000e0041", "software is fine"),
        ("好\u200d的 🤷\u200d怎么", "好的 🤷怎么"),
        ("ＡＢＣ１２３ｘｙｚ，（好）！", "ABC123xyz，（好）！"),
        ("good\x97very good\x85", "good—very good…"),
        ("\x1b[1;31mfailed\x1b[0m", "failed"),
    ],
    "mojibake": [
        ("The cafÃ© is open.", "The café is open."),
        ("Itâ€™s â€œfineâ€\x9d, Ã\xa0 5â‚¬", "It’s “fine”, à 5€"),
        ("A naïve line.\nA cafÃƒÂ© twice over.", "A naïve line.\nA café twice over."),
        ("中文里的cafÃ©。", "中文里的café。"),
        ("itвЂ™s", "it’s"),
        ("it‚Äôs", "it’s"),
        *((ZH1.strip().encode(right).decode("latin-1"), ZH1.strip()) for right in ("utf-8", "gbk")),
        ("你好，我的朋友们".encode().decode("gb18030"), "你好，我的朋友们"),
    ],
    "residue": [
        ("![map](img/m.png)\nSee [a](#top), [b](../b.md 'B'), [c]( http://c.org ) ![](x).", "See a, b, c."),
        (f"A ![x](data:image/png;base64,{'QUJD' * 9000}) B", "A B"),
        ("== Life ==\n'''Ana''' saw [[Paris]], [[River Seine|it]] and [[北京]].", "Life\nAna saw Paris, it and 北京."),
        ("A[citation needed].{{cite web|a={{b}}}} [[File:a.jpg|[[B]]]]历史[编辑]\n[[Category:C]]", "A. 历史"),
        (
            "[quote=ana][B]Hi[/B][/quote] a[i] [i]so[/i] [url=http://a.org]this[/url][img]a.png[/img]",
            "Hi\n a[i] so this",
        ),
        ("[list][*]one[*]two[/list]", "- one\n- two"),
        ("Try[code]<b>a</b>  [i]x[/i][/code]", "Try\n```\n<b>a</b>  [i]x[/i]\n```"),
        ("| a | b |\n|:--|--:|\n| 1 | 2 |\n+---+---+\n=== ===\n|-\nEnd", "| a | b |\n| 1 | 2 |\nEnd"),
        ("Needs:\n- tea\n-\n*\n•\n1. milk\n2.\n3. jam\n4、", "Needs:\n- tea\n1. milk\n3. jam"),
    ],
    "addresses and secrets": [
        (
            "From 93.184.216.34, IP：1.2.3.4，服务器8.8.8.8和5.6.7.8:8080.",
            "From <IP>, IP：<IP>，服务器<IP>和<IP>:8080.",
        ),
        ("[2606:4700:4700::1111]:53, 2a03:2880:f12f:83:face:b00c:0:25de.", "[<IP>]:53, <IP>."),
        (f"Key:\n{KEY}\nDone.", "Key:\n<SECRET>\nDone."),
        (json.dumps({"key": KEY}), '{"key": "<SECRET>"}'),
        (f"{KEY[:100]}\n\nCut short.", "<SECRET>\n\nCut short."),
        *((f"用{token}登录, or {token}.", "用<SECRET>登录, or <SECRET>.") for token in TOKENS),
        (
            "redis://:h0rse@cache postgres://ana:p@ss!@db.example.org/x",
            "redis://:<SECRET>@cache postgres://ana:<SECRET>@db.example.org/x",
        ),
        ("mysql://ana:hunter2@db.example.org", "mysql://ana:<SECRET>@db.example.org"),
        ("See https://ana:p!ss@example.org/a now", "See <URL> now"),
        (f'PASSWORD=hunter2 "api_key": "{CHANCE}"', 'PASSWORD=<SECRET> "api_key": "<SECRET>"'),
        (f"Authorization: Bearer {CHANCE}", "Authorization: Bearer <SECRET>"),
        ("ana [at] example [dot] org, ana(at)example.org, 12345#qq.com", "<EMAIL>, <EMAIL>, <EMAIL>"),
        ("Mail ana at example dot org or ben at gmail dot com.", "Mail <EMAIL> or <EMAIL>."),
        ("ana@example.org.json 身份证号：110101900307451", "<EMAIL>.json 身份证号：<ID>"),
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
            "A guide and.",
        ),
        ("[![badge](https://example.org/b.svg)](https://example.org) [`a[0]`](https://example.org)", "`a[0]`"),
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
    (stored,) = measure([text]).drop_columns("kind").to_pylist()
    assert stored == {"text": None, "urls": 0, "url_chars": 0, "masked": 0, "blank": False}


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
        ({"mojibake": False}, "cafÃ©", "cafÃ©"),
        ({"markup": False}, "[[Paris]] [a](#b)\n|---|", "[[Paris]] [a](#b)\n|---|"),
        (
            {"list_numbers": True},
            "1. a\n(2) b\n三、丙\n（四）丁\n1.5 kg\n2024. Then",
            "a\nb\n丙\n丁\n1.5 kg\n2024. Then",
        ),
        (
            {"markdown_marks": True},
            "## A **b** *c* _d_ `e*f*`\n---\n> - 2*3*4, a_b_c, __init__\n| g | h |\n```py\n# i  *j*\n```\n#tag",
            "A b c d e*f*\n2*3*4, a_b_c, __init__\ng\th\n# i  *j*\n#tag",
        ),
        (
            {"punctuation": True},
            "他说: 好, 用Go,行吗?(是的)见a.txt和1,200.5元,`f(甲,乙)`完.\nHello，“world”（yes）！",
            '他说：好，用Go，行吗？（是的）见a.txt和1,200.5元，`f(甲,乙)`完。\nHello, "world" (yes)!',
        ),
        (
            {"punctuation": True},
            "Budai (布袋), a monk of old.\n„Gut“, sagte er.",
            "Budai (布袋), a monk of old.\n„Gut“, sagte er.",
        ),
        ({"markdown_marks": True}, "首页_新闻_本地 好~~真好~~ **粗**", "首页_新闻_本地 好~~真好~~ 粗"),
        ({"nfkc": True}, "ﬁne m²，① `m²`", "fine m2,1 `m²`"),
        ({"nfkc": True, "punctuation": True}, "好，ﬁne㎡", "好，finem2"),
        ({"chinese_script": "simplified"}, "頭髮很乾淨 `乾淨`", "头发很干净 `乾淨`"),
        ({"chinese_script": "traditional"}, "头发很干净", "頭髮很乾淨"),
        ({"chinese_script": "simplified"}, "東京の図書館です", "東京の図書館です"),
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


ON_REQUEST = dict.fromkeys(("list_numbers", "markdown_marks", "punctuation", "nfkc"), True)


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"urls": "space", "full_width": False, "white_space": False, "only": "code"},
        {**ON_REQUEST, "chinese_script": "traditional", "only": "prose"},
    ],
)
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


@pytest.mark.parametrize(
    "piece",
    [
        "<!--",
        "<script>",
        '<a b="',
        "&amp",
        "a@",
        "1",
        "1-",
        "[",
        "www-",
        "`: ``",
        "[[",
        "](",
        "{{cite a|",
        "[code]",
        "1.",
        "2a00:",
        "sk-",
        "eyJ",
        "://a:",
        "%20",
        "a(at)",
        "''''",
        " dot ",
        "PRIVATE KEY",
        "token=",
    ],
)
def test_long_runs_of_unfinished_constructs_are_left_alone(piece):
    """A search that started again from each piece would not end."""
    text = f"x {piece * 100_000}".replace("  ", " ").strip()
    assert clean(text) == text


@pytest.mark.parametrize(
    ("frame", "number", "mark"),
    [
        ("手机 {} 元旦照常营业", "13912345678", "<PHONE>"),
        ("手机 {} 元朗分店", "13912345678", "<PHONE>"),
        ("电话 {} 元朗分店", "62345678", "<PHONE>"),
        ("身份证号{}元月办理", "110101199003074514", "<ID>"),
        ("户主{}元某", "110101199003074514", "<ID>"),
        ("1.{0} 王\n2.{0} 李", "13912345678", "<PHONE>"),
        ("1.{0} Wang\n2.{0}, Mr Smith", "13912345678", "<PHONE>"),
        ("电话：{0}.{0}", "13912345678", "<PHONE>"),
    ],
)
def test_numbers_that_only_look_like_amounts_or_decimals_are_masked(frame, number, mark):
    assert clean(frame.format(number)) == frame.format(mark)


@pytest.mark.parametrize(
    "text",
    [
        *("3.14159265358 是圆周率", "0.13912345678 是均值", "1.13912345678", "约 1.13912345678 倍"),
        *("1.13912345678 is the mean", "1.13912345678 Hz", "1.13912345678 Linear", "1.13912345678 ms"),
    ],
)
def test_decimals_are_no_listed_phones(text):
    assert clean(text) == text


@pytest.mark.parametrize("text", ["The café in Việt Nam.", "ガラスのパン", "한국어 문장", "Ещё один день, 20m²。"])
def test_decomposed_text_cleans_to_the_composed_one(text):
    decomposed = unicodedata.normalize("NFD", text)
    assert decomposed != text
    assert clean(decomposed) == clean(text) == text
