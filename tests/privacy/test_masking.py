"""What is masked and what is left, in the text and beside it. In a case, «» marks what goes. All of it is invented."""

import json
import random
import re
import subprocess
import sys
import tracemalloc
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from mindsieve.config.clean import CleanSettings
from mindsieve.layers.clean.steps import clean_documents
from mindsieve.privacy.masking import mask_message, mask_personal_data, mask_strings
from mindsieve.privacy.outputs import mask_json
from mindsieve.text.draft import Draft
from tests.layers.clean.test_clean import CHANCE, KEY, clean
from tests.support.direct import rerun
from tests.support.inputs import write_jsonl
from tests.support.texts import prose

ALL = CleanSettings().mask
SIGNATURE = "ae9b" * 16

MASKED = {
    "<PHONE>": [
        # spaces
        *("电话：«137  1234  5678»", "找«137   1234   5678»", "`«137  1234  5678»`", "«010 - 6234 5678»"),
        *("找«137\u30001234\u30005678»", "«(415)  555  0132»", "«+44  20  7946  0958»"),
        # cues
        *("联系方式：«01062345678»", "**Phone:** «4155550132»", "**Phone**: «4155550132»", "Mob: «07700 900123»"),
        *("电 话：«62345678»", "电\u3000\u3000话：«62345678»", "【電話】«2345 6789»", "电话2：«62345678»"),
        *("传真号码为«6234567»", "Tel. No.: «555 0132»", "Phone (home): «555-0132»", "Cell: «415 555 0132»"),
        *("电话：\n«62345678»", "☎ «62345678»", "Tel: «01.23.45.67.89»", "Tel.: «030/1234567»", "Fax «(030) 12 34 56»"),
        *("Телефон: «8 (495) 532-35-69»", "userPhone = «62345678»", 'phone_number="«4155550132»"', "手机«62345678»"),
        *("Call me on «07700 900123».", "call «4155550132» today", "Call Ana Lee at «415 555 0132»."),
        *("联系电话: 张清海(«02162345678»)", "手机：«13800000000»", "手机：«14012345678»", "电话：«６２３４５６７８»"),
        *("热线«400-0571-361»", "Phone: «415 555 0132» 24 hours", "电话：«6234 5678» 9:00开门", "Tel: «+1.4155550132»"),
        *("电话（«62345678»）", "电话：«0571-8765432» 24小时", "Tel: «555-123-4567»", "WhatsApp «919876543210»"),
        # lists and tables
        *("电话：«010-62345678»、«62345679»", "«010-62345678»/«62345679»/«62345670»", "Tel: «5550132» or «5550133»"),
        *("电话：«62345678» «62345679» «62345670»", "电话：«62345678»（办）、«62345679»（宅），邮编100080"),
        *("手机«13912345678»，«62345679»", "电话：«62345678»、«13912345678»、«62345679»", "电话：«62345678»，20240315"),
        "| 姓名 | 电话 | 销量 |\n| 甲 | «62345678» | 62345679 |\n| 乙 | «13812345678.0» | 7654321 |",
        "phone,order_id\n«4155550132»,13912345678\n«4155550133»,13912345679",
        # forms
        *(
            "李四 «13612345678» 元氏县",
            "«13612345678»元氏县",
            "«13612345678»张先生",
            "«13612345678» 台北",
            "«13812345678.0»",
        ),
        *("行動: «0912-345678»", "林小姐«0931-066-448»", "找林小姐 «0937048828»", "«02-2694-3674»", "«(07)2851330»"),
        *("«+886 912 345 678»", "«886-2-2345-6789»", "«+852 2345 6789»", "«(852) 9123 4567»", "«00852-23456789»"),
        *("«020 7946 0958»", "«+44 7700 900123»", "«(555) 123-4567»", "«86-0595-86729765»", "«0086 10 6234 5678»"),
        *("王先生 «01062345678»", "user = «13912345678»", 'x = "«13912345678»"', "张三 = «13912345678»"),
        *("«+44 20 7946 0958» 2024", "微信«13912345678»", "«400-812-3123»"),
        *(
            "联系人：王先生 «62345678»",
            "«0912345678»",
            "Телефон: «8 (495) 532-35-69», «8(925)532-35-69»",
            "«0797-88384666»",
        ),
        # escapes
        *(r"\u7535\u8bdd«13912345678»\u3002", r"\u7535\u8bdd\uff1a«62345678»", r"\\u7535\\u8bdd«62345678»"),
        *(r"\xe7\x94\xb5\xe8\xaf\x9d«62345678»", r"«\uff11\uff13\uff19\u00312345678»", r"a\nTel:\t«62345678»\n"),
        r"{\"phone\": \"«62345678»\"}",
    ],
    "<ID>": [
        *("QQ:«123456789»", "我的qq是«284210953»", "客服QQ2：«85146894»", "Q Q：«54321»", "QQ群：«1234567»、«7654321»"),
        *(
            "加扣扣«123456789»",
            "【咨询 QQ 】 «877770871»",
            "QQ/微信:«79883025»",
            "微信号：«lanting_88»",
            "微信«abc12345»",
        ),
        *("加微信 «lanting»，谢谢", "微信ID:«LanTing»", "WeChat: «lan-ting88»", "My WeChat ID is «lanting88»."),
        *("加V：«lanting88»", "有意加vx«lanting88»", "VX：«lanting»", "«wxid_a1b2c3d4e5f6g7»", "微 信：«lanting88»"),
        *("«A123456789»", "身分證字號：«A123456789»", "他的«F131104093»已過期", "«A800000014»", "身分證«a123456780»"),
        *(
            "«A123456(3)»",
            "香港身份證：«AB987654（3）»",
            "«G123456(A)»",
            "HKID: «A1234563»",
            "«110101  19900307  4514»",
        ),
        *("身份证号：«110101199003074515»", "ID: «A123456789»", "微信/QQ：«abc12345»", "QQ：«2323965869»"),
    ],
    "<EMAIL>": [
        *("«john@example.Co.Uk»", "«JOHN@EXAMPLE.CO.UK»", "«ana@Example.Com.Au»", "«ana@example.De»", "«a@b.io»"),
        *("«zhangsan@163。com»", "«zhangsan@sina。com。cn»。", "«ana@example.org»。net是后缀", "«zhangsan@qq点com»"),
        *("«{alice,bob}@cs.example.edu»", "«{a.li, b.wu}@example.edu»", "«[alice|bob]@example.edu»"),
        *(r"«\{alice,bob\}@example.edu»", "«tilda@xn--bcher-kva.example.org»", "«jörg.weiß@example.org»"),
        *("«nora.o'quill@example.org»", "«orders@bücher-stube.example.org»", "«иван@пример.рф»", "«ana@corp.local»"),
        *(
            "王老师：«小禾@例子.中国»，或者发到 «baoming@示例公司.cn» 。",
            "请发给«张小禾@example.com»",
            "«ana @ gmail.com»",
        ),
        *("«ana.lee @ example.org»", "«zhangsan＠163。com»", "«{al, bo} @ cs.example.edu»", "«me@x.dev»"),
        *("«ana@gmail. com»", r"\u90ae\u7bb1«ana@example.org»", r"«ana\u0040example.org»"),
    ],
    "<SECRET>": [
        *('password: "«Ab$c12345xyz»"', "password: «Ab$c&12345.xyz»", "password = '«a(b)c;1»'"),
        *(
            "密码：«Abc12345xyz»",
            "密 码：«123456»",
            "密碼是«Abc12345»。",
            "初始密码为“«Ab#12345»”",
            "密码«Abc12345xyz»",
        ),
        *("**Password:** «hunter22»", "'password' => '«hunter22»'", "DB_PASS=«hunter22»", "pwd:   «hunter22»"),
        *("The password is «hunter22».", "login --password «hunter22» -v", 'password="«tidewater»"'),
        *("`/in?password=«hunter22»&user=ana`", r"{\"password\": \"«Ab$c12345»\"}", f"密钥：«{CHANCE}»"),
        f'```\ncurl "https://example.org/a?X-Amz-Signature=«{SIGNATURE}»&v=2"\n```',
        f"`https://example.org/a%20b?sv=1&sig=«{CHANCE}%2B{CHANCE}%3D»&b=c%2Fd`",
        *("password: '«p@ss w0rd!»'", "Password：«Abc12345»", "密码：«tidewater»", "`curl -u ana:«hunter22» a.org`"),
        f"curl https://example.org/maps?key=«{CHANCE}»",
        f"http://localhost:8888/?token=«{SIGNATURE}»",
    ],
}
UNCHANGED = [
    *("手机1000-2000元", "手机1000-2000", "手机：1500-2999元", "手机12345678部", "手机10000000", "电话12345678次"),
    *("15000000000人民币", "15000000000股", "13800000000年", "13612345678股", "13612345678 元", "人民币13612345678"),
    *("15000000000", "13612345678 shares", "13612345678年前", "总计13612345678", "size=13612345678", "19999999999"),
    *("2^34 = 17179869184", "2^34=17179869184", "17179869183", "```\nMAX = 17179869184\n```", "SEED_A = 13612345678"),
    *("x = 13612345678 * 2", "3 × 4537448559 = 13612345677", "return 13612345678L;", "14012345678", "16012345678"),
    *("are 13729, 1372933, and 18848997161.", "a 256-512-1024 network", "784-256-1024", "200-400-1600", "123-456-7890"),
    *("mobile 2019 2020 sales", "phone 2019-2020", "call 1000000 times", "call 2345678 times", "mobile 12345678"),
    *("iPhone 23456789", "hotel: 23456789", "call at 1700000000", "Phone: 10.2.300.4", "mobile 2345678.25"),
    *("x = +1 0 0 0 1 0 0 0 1", "+1 2 3 4 5 6 7 8 9 0 1", "+3.1415926535", "+1.4155550132", "a + 14155550132"),
    *("doi 10.1177/13623613211", "10.1016/j.x.13623613211", "4155550132", "2345 6789", "02 07 09 10 11 18 32"),
    *("013 015 018 124", "row 01062345678", "编号：01062345678", "03-17 161338"),
    *("W@x.mean", "X@self.weight", "attn@values.transpose", "y = A @ x.to", "后缀是@qq.com", "以@163.com结尾"),
    *("回复@张三.中国队加油", "follow us @ example.com", "http://localhost:8080/admin", "Open http://192.168.1.1/ now"),
    *("A123456788", "A123456(4)", "型号A123456789", "part_A123456789", "A1234563", "QQ2016", "QQ 20160119"),
    *(
        "微信10000元",
        "微信iPhone版",
        "微信 Android8",
        "微信支付alipay",
        "WeChat: Everything you need",
        "WeChat Moments",
    ),
    *("vx: velocity1", "wx = window1 # 窗口", "短信verify123", "微信公众号：tidetables"),
    *("密码是6-16位", "密码：至少8位", "密码为SHA256", "The password is base64-encoded", 'password: "${DB_PASSWORD}"'),
    *("password = $password1", "password = form.field1", "password = new_password2", 'password: "Password"'),
    *('password: "required"', "pwd=/home/user1", "password: ********", "a;token=next_token_in_the_line"),
    *(
        "+44 60 61 62 63 64",
        "population of 13912345678",
        "N=13912345678",
        "033 034 036 037 038 136",
        "password:!0,image:!0",
    ),
    *('password: "at least 8 characters"', "docker run -u 1000:1000 a", "token: android.os.BinderProxy@2bd79ce"),
    *("`/a?key=annual-report-2024`", r"\u7535\u8bdd \x00\xff C:\users"),
]


def masked(cases):
    return [
        pytest.param(re.sub("[«»]", "", case), re.sub("«.*?»", mark, case), id=f"{mark}{number}")
        for mark, some in cases.items()
        for number, case in enumerate(some)
    ]


@pytest.mark.parametrize(("text", "expected"), masked(MASKED))
def test_masked_whole_in_text_and_messages(text, expected):
    assert mask_message(text) == expected
    assert clean(text) == clean(expected) == clean(expected, mask=[])


@pytest.mark.parametrize("text", UNCHANGED, ids=range(len(UNCHANGED)))
def test_false_positives_are_left_in_text_and_messages(text):
    assert mask_message(text) == clean(text) == text


def test_what_tidying_puts_together_is_masked():
    assert clean(f"找137{' ' * 30}1234 \t 5678") == "找<PHONE>"


def test_only_the_right_check_digit_makes_an_id():
    for start, ends in [("B22134567", "0123456789"), ("Z683365(", [f"{digit})" for digit in "0123456789A"])]:
        assert [mask_message(start + end) for end in ends].count("<ID>") == 1


@pytest.mark.parametrize(
    ("key", "value", "mark"),
    [
        *(("phone", value, "<PHONE>") for value in ("13812345678.0", 13812345678.0, "4155550132", "07700 900123")),
        *(("联系方式", "01062345678", "<PHONE>"), ("contact_no", 62345678, "<PHONE>"), ("qq", 654321, "<ID>")),
        *(("wechatId", "lanting", "<ID>"), ("密码", "Abc12345", "<SECRET>"), ("password", "Ab$c12345", "<SECRET>")),
        *(("file_size", 13612345678, None), ("memory", 17179869184, None), ("doi", "10.1177/13623613211", None)),
    ],
)
def test_a_field_is_read_with_its_key(key, value, mark):
    assert mask_json({key: value}, ALL) == {key: mark or value}


@pytest.mark.parametrize("depth", [1, 2])
@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("电话13912345678。", "电话<PHONE>。"),
        ('邮箱ana@example.org\n"密码：Abc12345"\\', '邮箱<EMAIL>\n"密码：<SECRET>"\\'),
        ({"phone": 62345678, "n": 2**70}, {"phone": "<PHONE>", "n": 2**70}),
        ("q=%22ana%40example.org%22", 'q="<EMAIL>"'),
    ],
)
def test_a_field_that_holds_json_stays_json(value, expected, depth):
    for _ in range(depth):
        value = json.dumps({"note": value})
    found = mask_json({"raw": value}, ALL)["raw"]
    for _ in range(depth):
        found = json.loads(found, parse_float=Decimal)["note"]
    assert found == expected


def test_a_string_is_masked_alike_whatever_its_neighbours():
    rng = random.Random(5)
    cases = [re.sub("[«»]", "", case) for some in MASKED.values() for case in some] + UNCHANGED
    pieces = [piece for case in cases for cut in [rng.randrange(len(case))] for piece in (case[:cut], case[cut:])]
    pieces += ["加vx", "vx: velocity1"]
    pieces += ["".join(rng.choices(pieces, k=3)) for _ in range(500)]
    assert mask_strings(pieces, ALL) == [mask_message(piece) for piece in pieces]


@pytest.mark.parametrize("before_cut", [3, 12, 20, 40, 120])
def test_nothing_is_missed_where_a_long_document_is_cut(before_cut):
    padding = "." * ((1 << 20) - before_cut)
    draft = Draft.of([b"ana@example.org", f"{padding} 电话：62345678、62345679\n{KEY}".encode(), b"13912345678"])
    found, counts = mask_personal_data(draft, ALL)
    assert found.text.decode() == f"\0<EMAIL>\0{padding} 电话：<PHONE>、<PHONE>\n<SECRET>\0<PHONE>\0"
    assert counts.tolist() == [1, 3, 1]


def test_memory_does_not_follow_a_documents_digits():
    draft = Draft.of([b"1x" * (8 << 20)])
    tracemalloc.start()
    mask_personal_data(draft, ALL)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 4 * len(draft.text)


def test_the_phone_library_is_loaded_only_for_a_candidate():
    code = """import sys; from mindsieve.privacy.masking import mask_message
mask_message("drop-1/shard-0003 at 2024-03-15 12:30, 1700000000"); assert "phonenumbers" not in sys.modules
mask_message("13912345678"); assert "phonenumbers" in sys.modules"""
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_the_default_recipe_exports_none_of_it(without_prefect, tmp_path):
    line = "Mob: 07700 900123, QQ:123456789, A123456789 and {alice,bob}@cs.example.edu, for 15000000000 people."
    record = {
        "id": "tel-4155550132",
        "url": "http://example.org/?qq=123456789",
        "text": f"{prose('en', 1)}\n{line}",
        "phone": "13812345678.0",
        "raw": json.dumps({"note": "电话13912345678"}),
    }
    settings = {"export.enabled": True, "export.formats": ["jsonl", "parquet"]}
    rerun(tmp_path / "out", settings, [write_jsonl(tmp_path / "a.jsonl", [record])])
    found = json.loads((tmp_path / "out/latest/jsonl/part-00000.jsonl").read_text())
    (row,) = pq.read_table(tmp_path / "out/latest/parquet").to_pylist()
    for each in (found, row | json.loads(row["fields"])):
        assert each["text"].endswith("Mob: <PHONE>, QQ:<ID>, <ID> and <EMAIL>, for 15000000000 people.")
        assert each["id"].startswith("tel-<PHONE>~")
        assert (each["url"], each["phone"]) == ("http://example.org/?qq=<ID>", "<PHONE>")
        assert json.loads(each["raw"]) == {"note": "电话<PHONE>"}


def assert_masked(case, mark):
    text, expected = re.sub("[«»]", "", case), re.sub("«.*?»", mark, case)
    assert mask_message(text) == expected
    assert clean(text) == clean(expected, mask=[])


@pytest.mark.parametrize(
    ("case", "mark"),
    [
        ("| 序号 | 电话 |\n| 1 | «01062345678» |", "<PHONE>"),
        ("| name | age | phone | fax |\n| Ana | 32 | «4155550132» | «62345678» |", "<PHONE>"),
        ("| age |          phone |\n|  32 |       «62345678» |", "<PHONE>"),
        ("| 序号 | QQ | 积分 |\n| 1 | «123456789» | 654321 |\n| 2 | «654321» | 7 |", "<ID>"),
        ('name,phone,sales\n"Lee, Ana",«62345678»,62345679', "<PHONE>"),
    ],
)
def test_a_cell_is_read_apart_from_its_neighbours(case, mark):
    assert_masked(case, mark)


def clean_long(text):
    return clean_documents(pa.array([text], pa.large_string()), np.array([False]), CleanSettings())


@pytest.mark.parametrize("row", ["| {} | {} | {} |\n", "{},{},{}\n"])
def test_a_heading_holds_to_the_end_of_a_long_table(row):
    name, count = "Ana of the harbour office " * 20 + "Lee", 5000
    heading = row.format("name", "phone", "sales")
    cleaned = clean_long(heading + row.format(name, 62345678, 62345679) * count)
    assert cleaned.text[0].as_py().split() == (heading + row.format(name, "<PHONE>", 62345679) * count).split()
    assert cleaned.masked.tolist() == [count]


@pytest.mark.parametrize(
    "case",
    [
        *(f'password: "«{value}»"' for value in ("Yourdog1987", "$uperSecret123", "Ab%s12345xyz", "Ab1_pass")),
        *("密码：«Ab1(2345xyz»", "密码：«Abc123<45xyz»，好", "password: «Ab1:2345xyz»", "DB_PASSWORD=«Xy7(k2mQ9»"),
        *("password: «Abc123'xyz9»", "(password: «Abc12345»)", "<password>«tidewater»</password>"),
        *("mysql -u root -p«Abc12345xyz» shop", "mysqldump -p'«Ab(c)1»' shop"),
        "Cookie: lang=en; sessionid=«k2m9x7q1»; theme=dark",
    ],
)
def test_a_password_is_masked_whatever_it_holds(case):
    assert_masked(case, "<SECRET>")


@pytest.mark.parametrize(
    "text",
    [
        *("password = toSha256(userInput)", "password = Sha256(text1,\n salt)", "password: Vec<u8>", 'password: "%s"'),
        *('password: "your_password1"', "mysql -u root -p shop2024", "docker run --name mysql -p3306:3306 a"),
    ],
)
def test_code_about_passwords_is_left(text):
    assert mask_message(text) == text


@pytest.mark.parametrize("value", ["correcthorse", "hunter two", "Xy7(k2mQ9", "芝麻开门"])
def test_the_whole_value_of_a_password_field_is_masked(value):
    same = {"password_hint": "the dog", "has_password": "yes", "PWD": "/home", "passwd": ""}
    assert mask_json({"db_password": value} | same, ALL) == {"db_password": "<SECRET>"} | same
    assert mask_json({"password": value}, ["email"]) == {"password": value}


def test_memory_does_not_follow_a_fields_values(monkeypatch):
    monkeypatch.setattr("mindsieve.privacy.outputs._BATCH_VALUES", 500)
    ids = list(range(1_000_000, 1_030_000))
    mask_message("13912345678")  # loads the numbering plans
    tracemalloc.start()
    masked = mask_json({"ids": ids, "tel": 62345678}, ALL)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert masked == {"ids": ids, "tel": "<PHONE>"}
    assert peak < 60 * len(ids)


def test_counts_times_and_ids_of_things_are_no_phones():
    same = {"views": 13912345678, "tweet_id": "13912345678", "created_ms": 15000000123, "postId": 13912345678}
    personal = {"user_id": 13912345678, "time": "13912345678 after six"}
    assert mask_json(same | personal, ALL) == same | {"user_id": "<PHONE>", "time": "<PHONE> after six"}


def test_variables_are_no_accounts_or_passwords():
    code = "vx = 100000\nself.wx=123456\npassword = input1\nlogin(password=arg2)"
    assert mask_message(code) == code
    assert mask_message("加vx=123456 password = hunter2") == "加vx=<ID> password = <SECRET>"


@pytest.mark.parametrize(
    ("case", "mark"),
    [
        *((r"«john\@example.com»", "<EMAIL>"), (r"«john\_doe@example.com»", "<EMAIL>")),
        *(("电话：«137\t1234\t5678»", "<PHONE>"), ("手机：«137·1234·5678»", "<PHONE>")),
        ("a\tb\tc\n137\t1234\t5678", ""),
        ("| 姓名 | 微信 | 代号 |\n| 甲 | «lily_2020» | team_01 |\n| 乙 | «bo1990x» | team_02 |", "<ID>"),
        ("name,WeChat\nAna,«lily_2020»\nBo,unknown", "<ID>"),
    ],
)
def test_rarer_spellings(case, mark):
    assert_masked(case, mark)


def test_a_long_script_is_removed_where_a_document_is_cut():
    line = "The harbour office posts the tides each Monday.\n"
    before = line * (((2 << 20) - (256 << 10) - 500) // len(line))
    script = "<p>Tides</p><script>\n" + "zzz\n" * 9000 + "</script>\n"
    assert "zzz" not in clean_long(before + script + line * 12000).text[0].as_py()
