"""Every format gives the same text in every encoding, declared or not."""

import json

import pytest

from mindsieve.io.encoding import decode_text
from tests.support.inputs import page, response, shared_data, write_members, write_warc
from tests.support.records import outcomes, read
from tests.support.texts import EN1, FR1, JA1, ZH1, ZH2

HANT = "這座圖書館去年秋天搬進了舊糧倉，館員把兩萬冊書按年代重新上架，又在二樓留出一間給孩子做手工的屋子。"
SAMPLES = {
    "gbk": ZH1 + "陈镕堃",
    "gb18030": ZH1 + "\U00020000",
    "big5": HANT,
    "shift_jis": JA1,
    "cp1252": FR1,
    "utf-8-sig": ZH1,
    "utf-16": ZH1,
    "utf-16-le": ZH1,
    "utf-16-be": ZH1,
    "utf-32": EN1,
}
FORMATS = {
    "a.txt": lambda text: text,
    "a.html": lambda text: text,
    "a.jsonl": lambda text: json.dumps({"text": text}, ensure_ascii=False),
    "a.json": lambda text: json.dumps([{"text": text}], ensure_ascii=False),
    "a.csv": lambda text: 'id,text\n1,"{}"\n'.format(text.replace('"', '""')),
}


@pytest.mark.parametrize("name", FORMATS)
@pytest.mark.parametrize("encoding", SAMPLES)
def test_undeclared(tmp_path, name, encoding):
    text = SAMPLES[encoding]
    assert outcomes(write_members(tmp_path / name, [FORMATS[name](text).encode(encoding)])) == [text]


@pytest.mark.parametrize("meta", ["", '<meta charset="gb2312">'])
@pytest.mark.parametrize("kilobytes", [40, 1500])
@pytest.mark.parametrize("name", [*FORMATS, "a.warc"])
def test_late_gbk(tmp_path, meta, kilobytes, name):
    style = "p { margin: 0; }    " * 50 * kilobytes
    html = f"<html><head>{meta}<style>{style}</style></head><body><p>{ZH1}陈镕堃</p></body></html>"
    if name == "a.warc":
        write_warc(tmp_path / name, [response("https://example.com/", html.encode("gbk"))])
    else:
        write_members(tmp_path / name, [FORMATS[name](html).encode("gbk")])
    assert outcomes(tmp_path / name) == [html]


@pytest.mark.parametrize("label", ["utf-8", "iso-8859-1", "gbk", "big5", "utf-16", "none"])
@pytest.mark.parametrize("encoding", ["gbk", "big5", "shift_jis"])
def test_a_wrong_label_loses_to_the_text(label, encoding):
    html = f'<meta charset="{label}">{SAMPLES[encoding]}'
    assert decode_text(html.encode(encoding), label) == html


@pytest.mark.parametrize(("text", "encoding"), [("學", "big5"), ("ł", "iso-8859-2"), ("да", "koi8-r")])
def test_a_label_decides_where_there_is_little_text(text, encoding):
    html = f"<meta http-equiv=Content-Type content='text/html; charset={encoding}'><p>{text}</p>"
    assert decode_text(html.encode(encoding)) == html
    assert decode_text(f"<p>{text}</p>".encode(encoding), encoding) == f"<p>{text}</p>"


@pytest.mark.parametrize("encoding", ["utf-8", "gbk", "big5"])
def test_a_stray_byte_is_marked_and_costs_nothing_else(encoding):
    text = SAMPLES.get(encoding, ZH1)
    assert decode_text(text.encode(encoding) + b"\xff\n" + text.encode(encoding)) == f"{text}\ufffd\n{text}"


def test_the_euro_sign_of_windows_gbk():
    assert decode_text(ZH1.encode("gbk") + b"\x805" + ZH2.encode("gbk")) == f"{ZH1}€5{ZH2}"


@pytest.mark.parametrize("encoding", ["utf-8", "gbk"])
def test_a_line_of_megabytes_is_never_cut_inside_a_character(tmp_path, encoding):
    text = "a" + "".join(ZH1.split()) * 3000
    assert outcomes(write_members(tmp_path / "a.jsonl", [FORMATS["a.jsonl"](text).encode(encoding)])) == [text]


def test_files_of_two_encodings_joined(tmp_path):
    lines = [(ZH1, "utf-8"), (ZH2, "gbk"), (FR1, "utf-8"), (ZH1, "gbk")]
    content = b"\n".join(FORMATS["a.jsonl"](text).encode(encoding) for text, encoding in lines)
    assert outcomes(write_members(tmp_path / "a.jsonl", [content])) == [text for text, _ in lines]


def test_a_gbk_line_that_is_also_valid_utf8(tmp_path):
    texts = [*ZH1.split("\n"), "学校"]
    assert outcomes(write_members(tmp_path / "a.csv", ["\n".join(["text", *texts]).encode("gbk")])) == texts


def test_zero_bytes_do_not_make_utf16():
    for text in (EN1 + "\0", "\0" + page(ZH1), ZH1.replace("。", "\0")):
        assert decode_text(text.encode()) == text


def test_real_files():
    codecs = {"big5": "cp950", "cp1252": "cp1252", "euc": "cp949", "gb": "gb18030", "latin": "cp1252"}
    codecs |= {"shift": "cp932", "utf-16le-nobom": "utf-16-le", "utf-16": "utf-16"}
    for path in shared_data("formats/encodings").iterdir():
        right = path.read_bytes().decode(next(codec for name, codec in codecs.items() if path.name.startswith(name)))
        assert decode_text(path.read_bytes()) == right
        assert {record.reason for record in read(path)} == {None}
