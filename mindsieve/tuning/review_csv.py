"""Writes a review's questions as a CSV file for a spreadsheet, and reads the labels back."""

import codecs
import csv
import io
import re
from collections.abc import Iterable
from pathlib import Path

from mindsieve.config.errors import WrongCall
from mindsieve.tuning.review import Question

_YES = ("y", "yes", "1", "true", "good", "是", "对", "好")
_NO = ("n", "no", "0", "false", "bad", "否", "不", "不是", "错", "差")
ANSWERS = dict.fromkeys(_YES, True) | dict.fromkeys(_NO, False)
_HEADER = ["item", "verdict", "question", "text", "other"]
_CELL_CHARACTERS = 3000
_MOST_BYTES = 1 << 28
# At the start of a cell, and wherever a spreadsheet that expects another separator would start one.
_FORMULA = re.compile(r"""(^|[;,])(?=[^\S\n]*"*[=+\-@＝＋－＠])""", re.M)


def questions_csv(questions: Iterable[Question]) -> str:
    """It starts with a byte order mark, so that spreadsheets read it as UTF-8."""
    writer = csv.writer(text := io.StringIO(), quoting=csv.QUOTE_ALL)
    writer.writerow(_HEADER)
    for each in questions:
        answer = {True: "y", False: "n", None: ""}[each.answer]
        writer.writerow([each.key, answer, *map(_cell, (each.wording, each.text, each.other or ""))])
    return "\ufeff" + text.getvalue()


def read_labels(path: Path) -> dict[str, bool]:
    """The labels by question, in any encoding and separator that spreadsheets save. Rows and columns can be in any
    order.
    """
    if not path.is_file() or path.stat().st_size > _MOST_BYTES:
        raise WrongCall(f"{path} is missing, or is no file of a review")
    # Only the labels matter, and the only ones beyond ASCII are Chinese, so a legacy encoding is taken for GBK.
    data = path.read_bytes()
    try:
        text = data.decode("utf-16" if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8-sig")
    except UnicodeDecodeError:
        text = data.decode("gb18030", "replace")
    csv.field_size_limit(_MOST_BYTES)
    for separator in ",;\t":
        rows = csv.reader(io.StringIO(text, newline=""), delimiter=separator)
        header = [name.strip().lower() for name in next(rows, [])]
        if {"item", "verdict"} <= set(header):
            break
    else:
        raise WrongCall(f"{path} has no columns `item` and `verdict`; save the file that --write made as CSV")
    answers = {}
    for number, row in enumerate(rows, 2):
        cells = dict(zip(header, map(str.strip, row), strict=False))
        if label := cells.get("verdict"):
            if label.lower() not in ANSWERS:
                raise WrongCall(f"{path}, row {number}: the label {label[:20]!a} is neither y nor n")
            answers[cells.get("item", "")] = ANSWERS[label.lower()]
    if not answers:
        raise WrongCall(f"{path} has no labels; write y or n in its column `verdict`, and save it")
    return answers


def _cell(text: str) -> str:
    """Shortens the text, and escapes what a spreadsheet would run as a formula."""
    text = text[:_CELL_CHARACTERS] + "…" * (len(text) > _CELL_CHARACTERS)
    return _FORMULA.sub(r"\1'", "".join(c if c.isprintable() or c == "\n" else " " for c in text))
