"""PDF files, and text that came from PDF or OCR."""

import os
import random
import re
import signal

import numpy as np
import pyarrow as pa
import pytest

import mindsieve
from mindsieve.config.extract import ExtractSettings
from mindsieve.documents import Documents
from mindsieve.layers.extract import pdf_reader
from mindsieve.layers.extract.layer import Extract
from mindsieve.layers.extract.pdf_pass import PdfPass
from mindsieve.layers.extract.repair.converted_text import repair_converted
from mindsieve.layers.extract.repair.hyphenation import Joiner
from mindsieve.layers.extract.repair.ocr import correct_ocr
from tests.support.inputs import page, shared_data, write_jsonl
from tests.support.pdfs import LOCKED, PICTURE, column, pdf, text, wrapped
from tests.support.texts import EN1, EN2, EN3, ZH1, ZH2, ZH3, prose

ENGLISH = f"{EN1}\n{EN2}\n{EN3}".split("\n")
CHINESE = f"{ZH1}\n{ZH2}\n{ZH3}".split("\n")
VERSE = [
    "The lamps go out along the harbour wall tonight\nAnd every boat has turned its face toward the sea\n"
    "The keeper climbs the stair to trim the failing light\nAnd no one on the quay will stay awake but me",
    "青石桥边水自流，孤舟一叶系残秋。\n渔人不问城中事，只把寒灯挂柳头。\n夜半潮来声渐远，天明雾散雁初收。",
    "so little rain\nand still the barrel\nby the door\nkeeps its piece\nof sky",
]
CODE = "import os\n\n\ndef names(at):\n    for name in os.listdir(at):\n        yield name\n\f\nprint(*names(1))\n"


def measured(texts, pdfs=None, **settings):
    count = len(texts)
    columns = {"is_page": [False] * count, "is_code": [False] * count, "source": [f"s{at}" for at in range(count)]}
    documents = Documents.of(texts, pdf=pa.array(pdfs or [None] * count, pa.large_binary()), **columns)
    layer = PdfPass(ExtractSettings(**settings), Extract.schema)
    wanted = layer.wanted(documents)
    found, results = layer.measure(documents.where(wanted)), [(given, None) for given in texts]
    for row, changed, status in zip(np.flatnonzero(wanted), found["text"], found["extract_status"], strict=True):
        results[row] = (changed or texts[row], status)
    return results


def read(data, **settings):
    return measured([""], [data], **settings)[0]


def paragraphs(found):
    return [line for line in found.split("\n") if line]


def split(lines, rows):
    return [lines[first : first + rows] for first in range(0, len(lines), rows)]


@pytest.mark.parametrize("footer", ["{}", "- {} -", "Page {} of 9", "{} | Harbour Office"])
def test_paragraphs_are_whole_across_pages_and_the_margins_are_gone(footer):
    pages = [
        [text("Annual report 2021", 60, 790), *column(lines), text(footer.format(number), 280, 40)]
        for number, lines in enumerate(split(wrapped(ENGLISH, 80), 11), 1)
    ]
    found, status = read(pdf(pages))
    assert status == "ok"
    assert " ".join(paragraphs(found)) == " ".join(ENGLISH)
    assert all(line.endswith((".", '"')) for line in paragraphs(found))
    assert len(set(paragraphs(found)) & set(ENGLISH)) >= len(ENGLISH) - 2  # a page's last line can look full


def test_chinese_lines_join_without_a_space():
    pages = [
        [text("港务年报", 60, 790, "han"), *column(lines, font="han"), text(f"第{number}页", 280, 40, "han")]
        for number, lines in enumerate(split(wrapped(CHINESE, 37), 14), 1)
    ]
    assert paragraphs(read(pdf(pages))[0]) == CHINESE


@pytest.mark.parametrize("order", ["down", "across", "right first"])
def test_columns_are_read_in_order_however_the_file_holds_them(order):
    lines = wrapped(ENGLISH[:5], 48)
    first, second = split(lines, len(lines) // 2 + 1)
    left, right = column(first, 50), column(second, 305)
    across = sorted(left + right, key=lambda command: -float(command.split()[5]))
    body = {"down": left + right, "across": across, "right first": right + left}[order]
    title = "A title that is long enough to stand over both of the columns"
    assert read(pdf([[text(title, 100, 780, size=15), *body]]))[0].split() == " ".join([title, *ENGLISH[:5]]).split()


def test_headings_lists_tables_and_code_stay_apart():
    item = "• " + ENGLISH[1]
    rows = [["Boat", "Length", "Berth"], ["Heron", "twelve metres", "north"], ["Tern", "nine metres", "south"]]
    commands = [
        text("Tides", 60, 770, size=16),
        *column([*wrapped(ENGLISH[:1], 90), "• Bring rope", *wrapped([item], 90)]),
    ]
    commands += [text(cell, 60 + 200 * at, 400 - 12 * row) for row in range(3) for at, cell in enumerate(rows[row])]
    commands += [
        text(line, 60 + 24 * row, 300 - 12 * row, "code") for row, line in enumerate(["def f(x):", "if x:", "return 1"])
    ]
    code = ["```", "def f(x):", "    if x:", "        return 1", "```"]
    expected = ["Tides", ENGLISH[0], "• Bring rope", item, *map(" ".join, rows), *code]
    assert paragraphs(read(pdf([commands]))[0]) == expected


def test_verse_keeps_its_lines_and_typewritten_prose_is_no_code():
    assert read(pdf([column(VERSE[0].split("\n"))]))[0] == VERSE[0]
    assert read(pdf([column(VERSE[1].split("\n"), font="han")]))[0] == VERSE[1]
    assert paragraphs(read(pdf([column(wrapped(ENGLISH[:3], 70), font="code")]))[0]) == ENGLISH[:3]


def test_ligatures_are_undone_and_rare_characters_shift_nothing():
    found, _ = read(pdf([[text("The %rst ####### value", 60, 780, "rare"), *column(wrapped(ENGLISH[:2], 80))]]))
    assert paragraphs(found) == [f"The first {'𝑥' * 7} value", *ENGLISH[:2]]


def test_numbered_headings_at_the_top_of_each_page_stay():
    pages = [[text(f"Chapter {at + 1}", 60, 790), *column(wrapped([each], 80))] for at, each in enumerate(ENGLISH[:5])]
    assert re.findall(r"Chapter (\d)", read(pdf(pages))[0]) == list("12345")


SOUND = pdf([column(wrapped(ENGLISH[:2], 80))] * 3)


@pytest.mark.parametrize(
    ("data", "reason"),
    [
        (pdf([[PICTURE]] * 2), "no_text_layer"),
        (pdf([[PICTURE, text("Scanned with a phone", 400, 20)]] * 2), "no_text_layer"),
        (pdf([[]]), "empty"),
        (pdf([column(ENGLISH[:1])], LOCKED), "encrypted"),
        (b"", "damaged"),
        (b"<html>Not found</html>", "damaged"),
        (SOUND[: len(SOUND) // 3], "damaged"),
        (pdf([[]] * 4), "too_many_pages"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_without_text_has_its_true_reason(data, reason):
    assert read(data, max_pdf_pages=3) == ("", reason)


def test_a_file_with_random_damage_gives_text_or_a_reason():
    chance = random.Random(1)
    for _ in range(40):
        data = bytearray(SOUND)
        for at in chance.sample(range(len(data)), 12):
            data[at] = chance.randrange(256)
        found, status = read(bytes(data))
        assert status in ("ok", "damaged", "empty", "no_text_layer")
        assert bool(found) == (status == "ok")


@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        (lambda *_: sum(range(10**15)), "timeout"),
        (lambda *_: os.kill(os.getpid(), signal.SIGSEGV), "failed"),
        (lambda *_: bytes(2 * pdf_reader.MOST_MEMORY) and ([], "ok"), "failed"),
    ],
)
def test_a_reader_that_hangs_or_crashes_costs_only_its_file(monkeypatch, fault, reason):
    real = pdf_reader.read_pages
    monkeypatch.setattr(pdf_reader, "read_pages", lambda data, most: (fault if data == SOUND else real)(data, most))
    assert read(SOUND, timeout_seconds=0.2) == ("", reason)


@pytest.mark.parametrize(
    ("lines", "joined"),
    [
        (["the docu-", "ment"], "the document"),
        (["a well-", "known case"], "a well-known case"),
        (["state-of-the-", "art"], "state-of-the-art"),
        (["Anglo-", "Saxon"], "Anglo-Saxon"),
        (["a 32-", "bit word"], "a 32-bit word"),
        (["pre-", "and post-war"], "pre- and post-war"),
        (["evapotranspi-", "ration"], "evapotranspiration"),
        (["to co-", "operate, as we co-operate"], "to co-operate, as we co-operate"),
        (["soft\xad", "ware"], "software"),
        (["a dash -", "then"], "a dash - then"),
        (["图书", "馆", "API", "接口"], "图书馆API接口"),
        (["https://example.org/a/", "b.html"], "https://example.org/a/b.html"),
        (["https://example.org/", "has it"], "https://example.org/ has it"),
    ],
)
def test_what_stands_between_two_lines(lines, joined):
    assert Joiner("\n".join(lines)).join(lines) == joined


def converted(originals, width, between="\f"):
    pages = split(wrapped(originals, width), 13)
    return between.join("\n".join(["Harbour report", "", *lines, "", f"{at}", ""]) for at, lines in enumerate(pages, 1))


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize(("language", "width"), [("en", 72), ("zh", 34)])
def test_converted_text_gets_its_words_back(language, width, seed):
    originals = prose(language, seed, 60).split("\n")
    space = " " * (language == "en")
    for found in (
        repair_converted(converted(originals, width), asked_for=False),
        repair_converted(converted(originals, width, "\n"), asked_for=True),
        repair_converted(converted(originals, width).replace("\n", "\r\n"), asked_for=False),
    ):
        assert space.join(paragraphs(found)) == space.join(originals)
        assert len(set(paragraphs(found)) & set(originals)) >= 0.7 * len(originals)


@pytest.mark.parametrize(
    "given", [*(f"{poem}\n\f{poem}\n" for poem in VERSE), CODE, f"{EN1}\n\f{EN2}", f"{ZH1}\f{ZH2}", "\f"]
)
def test_a_form_feed_alone_changes_no_verse_code_or_ordinary_text(given):
    assert measured([given])[0][0] == given


def test_text_without_form_feeds_is_repaired_only_on_request():
    given = "\n".join(wrapped(ENGLISH, 72))

    def repaired(**settings):
        return [paragraphs(found) == ENGLISH for found, _ in measured([given, given], **settings)]

    assert repaired() == [False, False]
    assert repaired(repair_sources=["s1"]) == [False, True]
    assert repaired(repair="all") == [True, True]
    assert [found for found, _ in measured(VERSE, repair="all")] == VERSE
    assert measured([converted(ENGLISH, 72)], repair="none")[0][0] == converted(ENGLISH, 72)


def test_any_text_keeps_its_words_through_the_repair():
    chance = random.Random(2)
    parts = [
        "word ",
        "another ",
        "Name",
        "中文",
        "。",
        ".",
        "-",
        "\n",
        "\n",
        "\n\n",
        "\f",
        "  ",
        "\t",
        "12",
        "• ",
        "\0",
        "```",
    ]
    for _ in range(300):
        given = "".join(chance.choices(parts, [30, 30] + [3] * 15, k=chance.randrange(400)))
        given = re.sub("word|other|Name|文", lambda _: "".join(chance.choices("abcdefgh", k=6)), given)  # no headers
        assert sorted(filter(str.isalpha, repair_converted(given, True))) == sorted(filter(str.isalpha, given))


def test_ocr_confusions_are_corrected_on_request_only():
    given = "Tbe c0mpany left its rnodern bui1ding in 2O19. 我门的工作己经完成，图 书 馆 开 放。"
    right = "The company left its modern building in 2019. 我们的工作已经完成，图书馆开放。"
    assert measured([given])[0][0] == given
    assert [found for found, _ in measured([given, given], ocr=True)] == [right, right]
    assert [found for found, _ in measured([given, given], ocr=True, repair_sources=["s0"])] == [right, given]


@pytest.mark.parametrize(
    "given",
    [
        *ENGLISH[:3],
        ZH1,
        "Iain Dorn burns corn; H2O, 5l, i18n, sha1, IoT, foo1, a.c0m/w0rd and `c0de`.",
        "自己经常说，子曰本立。",
    ],
)
def test_ocr_correction_spares_what_is_right(given):
    assert correct_ocr(given) == given


@pytest.mark.parametrize(
    ("name", "margin", "whole"),
    [
        ("en-manual", r"CHAPTER \d|^\d\d$", r"^• i386: .* Pentium, Pentium Pro.* others\.$"),
        ("en-spec", r"(?<=\n)Shared MIME-info Database$|^\d+$", r"^For example, when using .* definition\.$"),
        ("en-paper-two-column", r"Lane et al\. / Journal|[ﬀ-ﬆ]", r"^Widespread .* establishment .* land use\.$"),
        ("zh-hans-manual", r"手册 (\d+ /|[iv]+$)", r"^可以看到文件被放到了.*按如下方式修改：$"),
        ("zh-hant-manual", r"手冊 (\d+ /|[iv]+$)", r"^你一定會注意到.{100,}。$"),
        ("zh-research-report", r"请务必阅读正文之后|\d / 4", r"^• 事件：.*不确定性。$"),
    ],
)
def test_real_files(name, margin, whole):
    found, status = read(shared_data(f"formats/pdf/{name}.pdf").read_bytes())
    assert status == "ok"
    assert not re.findall(margin, re.sub(r"(?s)```.*?```", "", found), re.M)
    assert re.search(whole, found, re.M)


def test_a_real_scan_has_no_text_layer():
    assert read(shared_data("formats/pdf/scan-no-text-layer.pdf").read_bytes()) == ("", "no_text_layer")


def test_a_run_takes_files_pages_and_converted_text_together(curate, tmp_path):
    records = [{"id": "page", "html": page(EN2)}, {"id": "text", "text": EN3}]
    write_jsonl(tmp_path / "in/a.jsonl", [*records, {"id": "converted", "text": converted(CHINESE, 34)}])
    for name, data in {"sound": pdf([column(wrapped(EN1.split("\n"), 80))]), "scan": pdf([[PICTURE]])}.items():
        (tmp_path / f"in/{name}.pdf").write_bytes(data)
    stats = curate(tmp_path / "in", tmp_path / "out", "bare")
    assert stats["dropped"] == {"extract.no_text_layer": 1}
    texts = mindsieve.open(tmp_path / "out").to_arrow(kept=True)["text"].to_pylist()
    assert sorted("".join(each.split()) for each in texts) == sorted(
        "".join(each.split()) for each in (EN1, EN2, EN3, "".join(CHINESE))
    )
