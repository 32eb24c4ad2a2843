"""Telling code from prose, and what the rules make of each."""

import json
import textwrap

import numpy as np
import pyarrow as pa
import pytest

from mindsieve.config.clean import CleanSettings
from mindsieve.config.rules import RulesSettings
from mindsieve.documents import Documents
from mindsieve.layers.clean.layer import Clean
from mindsieve.layers.rules.layer import Rules
from mindsieve.workspace.patches import patched
from tests.support.texts import EN1, ZH1

PROGRAM = (
    "void fill(int *t) {\n" + "".join(f"    t[{i}] = {i * 7919} << {i * 104729};\n    f(t);\n" for i in range(60)) + "}"
)
LOG = "\n".join(f"2024-03-15 12:30:{i:02} INFO worker.start(id={i});" for i in range(40))
DUMP = json.dumps([{"id": 7919**3 * i, "xy": [i * 104729**2, i * 31]} for i in range(40)], indent=2)
GOODS = ("hats", "bags", "maps", "toys", "pens", "cups")
MENU = "\n".join(f"{look} {good}" for look in ("Red", "Blue", "Old", "New") for good in GOODS)


def fenced(code):
    return f"```\n{code}\n```"


def sieved(text, clean=True, is_code=False, **settings):
    """The stored columns, and the reason of the drop."""
    columns = {"text": pa.array([text], pa.large_string()), "is_code": pa.array([is_code])}
    for layer in [Clean(CleanSettings(**settings))] * clean + [Rules(RulesSettings())]:
        table = pa.table(dict(layer.measure(Documents(columns.get, np.arange(1)))), layer.schema)
        new = {name: table[name].combine_chunks() for name in table.column_names}
        columns |= new | {"text": patched(columns["text"], new["text"]) if "text" in new else columns["text"]}
        reason = next((hit.rule for hit in layer.decide(Documents(columns.get, np.arange(1))) if hit.dropped[0]), None)
        if reason:
            break
    return {name: column[0].as_py() for name, column in columns.items()} | {"reason": reason}


CASES = {
    "prose": (EN1, "prose", True),
    "inline code": (f"{ZH1}调用`load()`即可。", "prose", True),
    "program": (PROGRAM, "code", True),
    "program with a caption": (f"For example:\n{fenced(PROGRAM)}", "code", True),
    "article with much code": (f"{EN1}\n\n{fenced(PROGRAM * 3)}", "mixed", True),
    "menu with code": (f"{MENU}\n\n{fenced(PROGRAM[:900])}", "mixed", False),
    "indented menu": (textwrap.indent(MENU, "    "), "prose", False),
    "short program": ("int x;\nf(x);\ng(x);", "code", False),
    "broken program": (PROGRAM.replace("t", "\ufffd"), "code", False),
    "log": (LOG, "prose", False),
    "fenced log": (f"Output:\n{fenced(LOG)}", "prose", False),
    "dump": (DUMP, "prose", False),
    "fenced dump": (fenced(DUMP), "prose", False),
    "dump on one line": (fenced(json.dumps(json.loads(DUMP))), "prose", False),
}


@pytest.mark.parametrize("name", CASES)
def test_only_prose_and_dumps_face_the_prose_rules(name):
    text, kind, kept = CASES[name]
    found = sieved(text)
    assert (found["kind"], found["reason"] is None) == (kind, kept)
    assert (sieved(text, clean=False)["reason"] is None) == kept


@pytest.mark.parametrize("clean", [True, False])
def test_a_source_file_is_code_whatever_it_looks_like(clean):
    text = f"{MENU}\n<b>a</b>  &amp; https://example.org"
    found = sieved(text, clean, is_code=True)
    assert (found["text"], found["all_code"], found["reason"]) == (text, True, None)


def test_a_mixed_document_has_the_values_of_its_prose_and_the_length_of_the_whole():
    text = f"{EN1.strip()}\n\n{fenced(PROGRAM)}"
    mixed, prose = sieved(text), sieved(EN1)
    assert (mixed["digit_share"], mixed["prose_units"]) == (prose["digit_share"], prose["units"])
    assert mixed["chars"] == len(text)


def test_only_prose_or_only_code():
    text = f"{EN1.strip()}\n\n{fenced(PROGRAM)}\n\nThat is `all`."
    assert sieved(text, only="prose")["text"] == f"{EN1.strip()}\n\nThat is `all`."
    assert sieved(text, only="code")["text"] == PROGRAM
    assert [sieved(each, only="prose")["reason"] for each in (text, EN1, PROGRAM)] == [None, None, "only"]
    assert [sieved(each, only="code")["reason"] for each in (text, EN1, PROGRAM)] == [None, "only", None]
