"""The report says which PDF pages gave no text, and shows nothing of a blocked host."""

import re

import pytest

from tests.support.inputs import good_records, write_jsonl
from tests.support.outputs import documents
from tests.support.pdfs import PICTURE, column, pdf, text, wrapped
from tests.support.texts import EN1, FR1, prose

pytestmark = pytest.mark.usefixtures("without_prefect")


def test_picture_pages_beside_text_are_counted(curate, cli, tmp_path):
    (folder := tmp_path / "in").mkdir()
    printed = column(wrapped(EN1.split("\n"), 80))
    (folder / "mixed.pdf").write_bytes(pdf([printed, [PICTURE], [], [PICTURE, text("Scanned", 400, 20)]]))
    (folder / "sound.pdf").write_bytes(pdf([[*printed, PICTURE]]))
    (folder / "scan.pdf").write_bytes(pdf([[PICTURE]]))
    stats = curate(folder, out := tmp_path / "out", "bare", {"extract.enabled": True, "report.enabled": True})
    assert any("on 2 pages of 1 PDF file " in note for note in stats["notes"])
    assert "gave no text: 2. Files with such pages beside their text: 1." in (out / "latest/report.html").read_text()
    (mixed,) = [each["id"] for each in documents(out) if "mixed" in each["file"]]
    assert re.search(r"pages_without_text\W+2\b", cli("why", out, mixed).stdout)


def test_a_blocked_host_is_not_shown_whichever_layer_dropped_it(curate, tmp_path):
    footer = "Copyright 2024 Withdrawn Post. All rights reserved."
    site = [{"text": f"{prose('en', at, 16)}\n{footer}", "url": f"http://withdrawn.example/{at}"} for at in range(4)]
    french = [{"text": f"{name}. {FR1}", "url": f"http://a.{name}.example/"} for name in ("withdrawn", "allowed")]
    path, out = write_jsonl(tmp_path / "a.jsonl", good_records("a", 5) + site + french), tmp_path / "out"
    for hosts in ([], ["withdrawn.example"], []):
        curate(path, out, settings={"export.enabled": False, "ppl.enabled": False, "rules.block_hosts": hosts})
        page = (out / "latest/report.html").read_text().lower()
        assert "a.allowed.example" in page
        assert ("withdrawn" in page) == (not hosts)
