"""Exports a corpus in each layout, and 100 crawl drops, and has MindFormers' own loaders read them.

The loaders run in an environment of their own: `uv venv ENV && uv pip install -p ENV mindformers==1.9.0`. Its Megatron
loader compiles a helper, which needs make, g++ and python3-config. Then install pyarrow 19.0.1 there: the 19.0.0 that
it pins cannot read the Parquet of newer releases.
"""

import argparse
import json
import os
import subprocess
import sys
from itertools import product
from pathlib import Path

import mindsieve
from mindsieve.layers.ingest.admission import Admission
from mindsieve.layers.ingest.inputs import find_inputs
from mindsieve.workspace.folder import Workspace
from mindsieve.workspace.ledger import Ledger

QUIET = {"extract.enabled": False, "report.enabled": False, "alarms.enabled": False}
EXPORT = QUIET | {"export.enabled": True, "export.formats": ["mindrecord", "megatron", "jsonl"]}
DROPS = 100


def layouts(corpus: list[str], out: Path) -> list[Path]:
    """One part in 20 is held out, so the published `eval_dataset` is read too."""
    shared = EXPORT | {"export.seq_length": 256, "export.ranks": 24, "export.vocab_size": 4000}
    versions = []
    for layout, packing in product(["shifted", "legacy"], ["stream", "paragraphs", "documents"]):
        settings = shared | {"export.layout": layout, "export.packing": packing}
        if (layout, packing) == ("shifted", "paragraphs"):
            settings |= {"mix.enabled": True, "mix.validation_share": 0.05}
        mindsieve.curate(corpus, out, "bare", settings, workers=1)
        versions.append((out / "latest").resolve())
    return versions


def many_drops(texts: list[str], scratch: Path) -> Path:
    """Enters the crawl drops into the ledger, as 100 runs would have. One run then replays them, in order."""
    out, ledger = scratch / "drops", Ledger()
    workspace = Workspace.create(out)
    for number in range(DROPS):
        own, path = texts[number::DROPS][: 1 + number % 7], scratch / f"drop-{number}.jsonl"
        path.write_text("".join(json.dumps({"id": f"{number}-{at}", "text": t}) + "\n" for at, t in enumerate(own)))
        Admission(workspace, ledger).admit(find_inputs([str(path)], out))
    ledger.save(workspace)
    settings = EXPORT | {"export.seq_length": 64, "export.ranks": 8, "export.vocab_size": 4000}
    assert len(mindsieve.curate([], out, "bare", settings, workers=1)["crawl_drops"]) == DROPS
    return (out / "latest").resolve()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", nargs="+", help="a few MB of text, in at least 100 documents with distinct ids")
    parser.add_argument("--env", type=Path, required=True, help="the environment that has MindFormers")
    parser.add_argument("--scratch", type=Path, required=True)
    parser.add_argument("--only", choices=["layouts", "drops"])
    call = parser.parse_args()
    call.scratch.mkdir(parents=True, exist_ok=True)
    versions = layouts(call.corpus, call.scratch / "layouts") if call.only != "drops" else []
    if call.only != "layouts":
        mindsieve.curate(call.corpus, call.scratch / "texts", "bare", QUIET, workers=1)
        texts = [text[:600] for text in mindsieve.open(call.scratch / "texts").to_arrow(kept=True)["text"].to_pylist()]
        versions.append(many_drops(texts, call.scratch))
    programs, reader = call.env.absolute() / "bin", Path(__file__).absolute().with_name("mindformers_reader.py")
    environment = os.environ | {"PATH": f"{programs}:{os.environ['PATH']}"}
    return subprocess.run([programs / "python", reader, *versions], env=environment, cwd=call.scratch).returncode


if __name__ == "__main__":
    sys.exit(main())
