"""Only a document's own fault may drop it. Such a drop is logged and can be retried; any other fault fails the task."""

import importlib
import logging
import os
import shutil
import signal

import pytest

import mindsieve
from mindsieve.config.errors import RunFailed
from mindsieve.config.extract import ExtractSettings
from mindsieve.config.rules import RulesSettings
from mindsieve.documents import Documents
from mindsieve.engine.filtering import after_filter, filter_job
from mindsieve.engine.isolation import CRASHED, supervise
from mindsieve.layers.extract import MainText, main_text, pdf_reader
from mindsieve.layers.extract.layer import Extract
from mindsieve.layers.extract.trafilatura import trafilatura
from mindsieve.layers.rules.layer import Rules
from mindsieve.tasks.pool import Worker, WorkerLost
from mindsieve.workspace.folder import Workspace
from mindsieve.workspace.state import Dataset
from tests.support.direct import rerun
from tests.support.faults import Light
from tests.support.inputs import named, page, write_jsonl
from tests.support.outputs import documents
from tests.support.pdfs import column, pdf, wrapped
from tests.support.texts import EN1, EN2, EN3, ZH1

MENU = '<html><body><nav><a href="/">Home</a> <a href="/news">News</a> <a href="/in">Sign in</a></nav></body></html>'
PDFS = {name: pdf([column(wrapped([text], 80))]) for name, text in (("a", EN1), ("b", EN2))}


def raising(error, real=None, when=lambda *_: True):
    def broken(*arguments, **options):
        if when(*arguments):
            raise error
        return real(*arguments, **options)

    return broken


def reasons(out):
    return {each["id"]: each["reason"] for each in documents(out)}


def retry_dropped(out, settings=None):
    shutil.rmtree(out / "store" / CRASHED, ignore_errors=True)
    return rerun(out, settings, recipe="bare")


@pytest.fixture
def pages(tmp_path):
    return write_jsonl(tmp_path / "pages.jsonl", named(a=page(EN1), b=page(EN2), c=page(ZH1), menu=MENU))


@pytest.fixture
def pdfs(tmp_path):
    (folder := tmp_path / "pdfs").mkdir()
    for name, data in PDFS.items():
        (folder / f"{name}.pdf").write_bytes(data)
    return folder


def fails_and_stores_nothing(inputs, out, monkeypatch, message, settings=None):
    with pytest.raises((RunFailed, OSError), match=message):
        rerun(out, settings, [inputs], "bare")
    assert not list(out.glob("versions/*")) and not list(out.glob(f"store/{CRASHED}/*"))
    monkeypatch.undo()
    rerun(out, settings, [inputs], "bare")
    assert set(reasons(out).values()) == {None}


def wrapping(error):
    try:
        raise RuntimeError("no backend") from error
    except RuntimeError as wrapper:
        return wrapper


@pytest.mark.parametrize(
    ("error", "message"),
    [
        (ImportError("No module named 'lexbor'"), "ImportError: No module named 'lexbor'"),
        (wrapping(ImportError("libxml2.so")), "ImportError: libxml2.so"),
        (MemoryError(), "MemoryError"),
        (FileNotFoundError("stoplists"), "stoplists"),
        (LookupError("unknown encoding: gb18030"), "unknown encoding"),
        (AttributeError("module 'os' has no attribute 'x'", name="x", obj=os), "no attribute 'x'"),
    ],
)
def test_a_fault_of_the_machine_that_one_page_meets_fails_the_task(pages, tmp_path, monkeypatch, error, message):
    monkeypatch.setattr(main_text, "parse", raising(error, main_text.parse, lambda html: EN2[:30] in html))
    fails_and_stores_nothing(pages, tmp_path / "out", monkeypatch, message)


def test_a_module_that_does_not_load_is_no_fault_of_the_page_that_needs_it(pages, tmp_path, monkeypatch):
    (tmp_path / "half_installed.py").write_text("raise ValueError('numpy.dtype size changed')")
    monkeypatch.syspath_prepend(tmp_path)
    real = main_text.parse

    def parse(html):
        return importlib.import_module("half_installed") if EN2[:30] in html else real(html)

    monkeypatch.setattr(main_text, "parse", parse)
    fails_and_stores_nothing(pages, tmp_path / "out", monkeypatch, "dtype size changed")


@pytest.mark.parametrize(
    ("owner", "name", "engine"), [(main_text, "load", "the fast engine"), (trafilatura, "extract", "trafilatura")]
)
def test_an_engine_that_fails_on_every_page_that_it_gets_fails_the_task(
    pages, tmp_path, monkeypatch, owner, name, engine
):
    monkeypatch.setattr(owner, name, raising(ValueError("broken")))
    fails_and_stores_nothing(pages, tmp_path / "out", monkeypatch, f"{engine} fails on a harmless .*: broken")


def test_an_engine_that_finds_nothing_in_any_page_fails_the_task(pages, tmp_path, monkeypatch):
    monkeypatch.setattr(trafilatura, "extract", lambda *_, **__: None)
    fails_and_stores_nothing(pages, tmp_path / "out", monkeypatch, "finds no text", {"extract.engine": "trafilatura"})


def test_a_fault_of_the_machine_that_trafilatura_only_logs_fails_the_task(pages, tmp_path, monkeypatch):
    def extract(*_, **__):
        logging.getLogger("trafilatura.external").warning("readability_lxml failed: %s", MemoryError())
        return "less text"

    monkeypatch.setattr(trafilatura, "extract", extract)
    fails_and_stores_nothing(pages, tmp_path / "out", monkeypatch, "MemoryError")


@pytest.mark.parametrize(("bad", "sound"), [(25, 5), (25, 30)])
def test_most_of_a_shard_cannot_be_at_fault_but_many_pages_can(tmp_path, monkeypatch, bad, sound):
    path, out = write_jsonl(tmp_path / "a.jsonl", [page(EN2)] * bad + [page(EN1)] * sound), tmp_path / "out"
    monkeypatch.setattr(main_text, "parse", raising(ValueError(), main_text.parse, lambda html: EN2[:30] in html))
    if bad > sound:
        return fails_and_stores_nothing(path, out, monkeypatch, "25 of its 30 documents fail")
    rerun(out, inputs=[path], recipe="bare")
    retry_dropped(out)
    assert list(reasons(out).values()) == ["extract.failed"] * bad + [None] * sound


def spin(*_, **__):
    while True:
        sum(range(10_000))


@pytest.mark.parametrize(
    ("fault", "reason", "logged"),
    [
        (raising(ValueError(f"bad token {EN2[5:60]} in {EN2[:4]!r}")), "extract.failed", "ValueError: bad token"),
        (spin, "extract.timeout", "it took over extract.timeout_seconds"),
    ],
)
def test_a_pages_own_fault_is_logged_and_can_be_retried(pages, tmp_path, monkeypatch, fault, reason, logged):
    out, real = tmp_path / "out", trafilatura.extract
    settings = {"extract.engine": "trafilatura", "extract.timeout_seconds": 0.5}
    monkeypatch.setattr(trafilatura, "extract", lambda html, **kw: (fault if EN2[:30] in html else real)(html, **kw))
    rerun(out, settings, [pages], "bare")
    assert reasons(out) == {"a": None, "b": reason, "c": None, "menu": None}
    log = (out / "store/workers.log").read_text()
    assert f"Document b ({pages}, record 2) is dropped as {reason}: {logged}" in log
    assert EN2[20:40] not in log and repr(EN2[:4]) not in log

    monkeypatch.undo()
    assert not rerun(out, settings, recipe="bare")
    (job,) = retry_dropped(out, settings)
    assert job.result(Workspace.open(out)).measured == 1
    assert [each["text"] for each in documents(out, kept=True)][:3] == [EN1, EN2, ZH1]


def test_what_release_0_3_stored_as_failed_is_measured_again(pages, tmp_path, monkeypatch):
    monkeypatch.setattr(Extract, "version", 3)
    monkeypatch.setattr(Extract, "_extract", lambda *_: (MainText(""), "failed"))
    rerun(out := tmp_path / "out", inputs=[pages], recipe="bare")
    assert set(reasons(out).values()) == {"extract.failed"}
    monkeypatch.undo()
    rerun(out, recipe="bare")
    assert set(reasons(out).values()) == {None}


def segfault(*_):
    os.kill(os.getpid(), signal.SIGSEGV)


@pytest.mark.parametrize(
    ("owner", "name", "fault", "message"),
    [
        (pdf_reader, "_confine", raising(FileNotFoundError("/proc/self/statm")), "cannot start"),
        (pdf_reader, "read_pages", raising(ImportError("pdfium")), "ImportError: pdfium"),
        (pdf_reader, "read_pages", raising(TypeError("broken")), "fails on a harmless document too"),
        (pdf_reader, "read_pages", segfault, "fails on a harmless document too"),
        (pdf_reader, "PageReader", raising(pdf_reader.pdfium.PdfiumError("broken")), "finds no text"),
    ],
)
def test_a_pdf_reader_that_cannot_work_fails_the_task(pdfs, tmp_path, monkeypatch, owner, name, fault, message):
    monkeypatch.setattr(owner, name, fault)
    fails_and_stores_nothing(pdfs, tmp_path / "out", monkeypatch, message)


def test_a_pdf_that_crashes_its_reader_is_logged_and_can_be_retried(pdfs, tmp_path, monkeypatch):
    out, real = tmp_path / "out", pdf_reader.read_pages
    monkeypatch.setattr(pdf_reader, "read_pages", lambda data, n: (segfault if data == PDFS["b"] else real)(data, n))
    rerun(out, inputs=[pdfs], recipe="bare")
    assert reasons(out) == {"a.pdf:1": None, "b.pdf:1": "extract.failed"}
    assert "b.pdf, record 1) is dropped as extract.failed: the process" in (out / "store/workers.log").read_text()
    monkeypatch.undo()
    retry_dropped(out)
    assert set(reasons(out).values()) == {None}


class Crash(BaseException):
    """Stands for a segmentation fault."""


class InProcess(Worker):
    """Spares each of the supervisor's trials the start of a process."""

    def call(self, work, is_stalled):
        try:
            work()
        except Exception as error:
            if "Crash" in str(error):
                raise WorkerLost("crashed") from None
            raise


def supervised(layer, records, tmp_path):
    """The reasons for which the layer drops some of the records."""
    path, out = write_jsonl(tmp_path / "a.jsonl", records), tmp_path / "out"
    rerun(out, {"extract.enabled": False}, [path], "bare")
    workspace = Workspace.open(out)
    (shard,) = Dataset.load(workspace).shards
    supervise(InProcess(workspace.log), workspace, job := filter_job(layer, shard), 60)
    return after_filter(layer, shard, job.result(workspace)).dropped


def light(error):
    class Failing(Light):
        def measure(self, documents):
            if EN2 in documents.text.to_pylist():
                raise error
            return {"bytes": [0] * len(documents)}

    return Failing(RulesSettings())


@pytest.mark.parametrize("error", [ImportError("jieba"), MemoryError(), wrapping(OSError("libm.so"))])
def test_no_layer_convicts_a_document_of_the_machines_fault(tmp_path, error):
    with pytest.raises(RunFailed, match="No document was dropped"):
        supervised(light(error), named(a=EN1, b=EN2), tmp_path)
    assert not list(tmp_path.glob(f"out/store/{CRASHED}/*"))


def test_a_conviction_is_logged_with_its_document_and_without_its_text(tmp_path):
    assert supervised(light(ValueError(f"cannot parse {EN2}")), named(a=EN1, b=EN2), tmp_path) == {"rules.crashed": 1}
    log = (tmp_path / "out/store/workers.log").read_text()
    assert f"Document b ({tmp_path}/a.jsonl, record 2) is dropped as rules.crashed: ValueError: cannot parse" in log
    assert EN2[10:30] not in log


def test_a_fallback_that_crashes_on_every_page_convicts_none(tmp_path, monkeypatch):
    monkeypatch.setattr(trafilatura, "extract", raising(Crash()))
    with pytest.raises(RunFailed, match="its worker crashed"):
        supervised(Extract(ExtractSettings()), named(a=page(EN1), menu=MENU), tmp_path)


def test_a_page_that_alone_crashes_the_worker_is_still_dropped(tmp_path, monkeypatch):
    monkeypatch.setattr(main_text, "parse", raising(Crash(), main_text.parse, lambda html: EN2[:30] in html))
    assert supervised(Extract(ExtractSettings()), named(a=page(EN1), b=page(EN2)), tmp_path) == {"extract.crashed": 1}


def test_a_fault_of_the_machine_keeps_its_words_across_processes(tmp_path):
    rerun(out := tmp_path / "out", {"extract.enabled": False}, [write_jsonl(tmp_path / "a.jsonl", [EN2])], "bare")
    workspace = Workspace.open(out)
    job = filter_job(light(ImportError("jieba")), Dataset.load(workspace).shards[0])
    worker = Worker(workspace.log)
    try:
        with pytest.raises(RunFailed) as failure:
            supervise(worker, workspace, job, 60)
    finally:
        worker.end()
    assert (
        str(failure.value).count("No document was dropped") == 1 and "ImportError: jieba" in workspace.log.read_text()
    )


@pytest.mark.parametrize("action", ["raise SystemExit(text)", "int(text)"])
def test_a_users_rule_that_fails_names_the_document_and_not_its_text(tmp_path, action):
    (tmp_path / "mine.py").write_text(f"def rule(text):\n    if len(text) > 200:\n        {action}\n    return 0\n")
    layer = Rules(RulesSettings(custom=[{"function": f"{tmp_path}/mine.py:rule", "max": 1}]))
    with pytest.raises(mindsieve.RunFailed, match="fails on document b") as failure:
        layer.measure(Documents.of(["x", EN3], id=["a", "b"]))
    assert EN3[10:30] not in str(failure.value)
