"""Tests the extraction engines on built-in documents that are known to be harmless.

This runs before a corpus document is dropped for an error. If an engine fails here too, the installation is at fault,
so the task fails and nothing is dropped.
"""

from collections.abc import Callable
from functools import partial

import pyarrow as pa

from mindsieve.config.extract import ExtractSettings
from mindsieve.engine.faults import MachineFault
from mindsieve.layers.extract.deadline import OutOfTime

_LEAST_SECONDS = 5.0  # whatever time the recipe gives a document
_ENGLISH = "The harbour office posts the tides each Monday, and the pilots copy them before the first boat leaves."
_CHINESE = "港务处每周一公布潮汐，引航员在第一班船出港之前把它们抄录下来。"
_PAGES = [
    '<!DOCTYPE html><html><head><title>Tides</title></head><body><nav><a href="/">Home</a></nav><article>'
    f"<h1>Tides</h1>{f'<p>{_ENGLISH}</p><p>{_CHINESE}</p>' * 3}<ul><li>High water</li><li>Low water</li></ul>"
    "<table><tr><th>Day</th><th>Metres</th></tr><tr><td>Monday</td><td>4.2</td></tr></table>"
    "<pre><code>tides --week</code></pre></article><footer>All rights reserved</footer></body></html>",
    f"<p>{_ENGLISH}</p>",  # so short that trafilatura turns to its backup methods
]
PRINTED_TEXT = "\f".join(
    f"Tides\n\n{_ENGLISH[:76]}-\n{_ENGLISH[76:]}\n{_CHINESE[:20]}\n{_CHINESE[20:]}\n\n{number}\n"
    for number in (1, 2, 3)
)
PDF = b"""%PDF-1.4
1 0 obj <</Type /Catalog /Pages 2 0 R>> endobj
2 0 obj <</Type /Pages /Kids [3 0 R] /Count 1>> endobj
3 0 obj <</Type /Page /Parent 2 0 R /MediaBox [0 0 595 842] /Contents 4 0 R
/Resources <</Font <</F <</Type /Font /Subtype /Type1 /BaseFont /Helvetica>>>>>>>> endobj
4 0 obj <</Length 96>> stream
BT /F 11 Tf 60 700 Td (The harbour office posts the tides each Mon-) Tj 0 -14 Td (day.) Tj    ET
endstream endobj
trailer <</Root 1 0 R>>
%%EOF
"""


def check_engines(settings: ExtractSettings) -> None:
    """Raises MachineFault unless each engine that a page can reach works. It takes a few milliseconds."""
    fast = settings.model_copy(update={"min_confidence": 0.0})
    fallback = with_enough_time(settings).model_copy(update={"engine": "trafilatura"})
    for page in _PAGES:
        if settings.engine == "fast":
            check("the fast engine", partial(_main_text, page, fast))
        if settings.engine == "trafilatura" or settings.min_confidence:
            check("trafilatura", partial(_main_text, page, fallback))


def with_enough_time(settings: ExtractSettings) -> ExtractSettings:
    return settings.model_copy(update={"timeout_seconds": max(settings.timeout_seconds, _LEAST_SECONDS)})


def check(engine: str, read: Callable[[], str]) -> str:
    """Returns the text that `read` gives. Raises MachineFault if it fails or gives none."""
    try:
        text = read()
    except (OSError, MachineFault):
        raise
    except (Exception, OutOfTime) as error:
        cause = f"{type(error).__name__}: {error}".partition("\n")[0].removesuffix(": ")
        raise MachineFault(f"{engine} fails on a harmless document too: {cause}") from error
    if not text.strip():
        raise MachineFault(f"{engine} finds no text in a harmless document")
    return text


def _main_text(page: str, settings: ExtractSettings) -> str:
    from mindsieve.layers.extract.main_text import main_text  # a corpus without pages loads no parser
    from mindsieve.layers.extract.prescan import prescan

    scalar = pa.scalar(page, pa.large_string())
    return main_text(scalar, prescan(scalar).markup, settings).text
