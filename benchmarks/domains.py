"""Domain labels without sources or URLs, and what a 90th-percentile perplexity cut spares with and without them.

Usage: python benchmarks/domains.py FOLDER WORK_FOLDER

FOLDER has JSONL files named LANGUAGE-KIND-SOURCE. The names only group the results: mindsieve gets one shuffled file.
"""

import random
import sys
from pathlib import Path

import orjson
import pandas as pd

import mindsieve
from mindsieve.config.ingest import IngestSettings
from mindsieve.io.readers.dispatch import read_records

SETTINGS = {"ppl.quantile": 0.9, "export.enabled": False}
ONE_DOMAIN = {"language.domains": {"source": {"unlabelled": "all"}}}


def run(corpus: Path, names: list[str], settings: dict[str, object]) -> pd.DataFrame:
    mindsieve.curate([corpus], corpus.with_name("workspace"), "default", settings)
    found = mindsieve.open(corpus.with_name("workspace")).to_pandas(columns=["domain", "reason", "kept"])
    return found.assign(file=names)


def survival(found: pd.DataFrame) -> pd.Series:
    """Of the documents that the cut scored, by file, and by LANGUAGE-KIND where that has several."""
    scored = found[found.kept | (found.reason == "ppl.quantile")]
    kinds = scored.file.str.rpartition("-")[0]
    kinds = kinds.where(scored.groupby(kinds).file.transform("nunique") > 1)
    return pd.concat([scored.groupby(by).kept.mean() for by in (kinds, "file")]).sort_index()


def main() -> None:
    folder, work = map(Path, sys.argv[1:])
    files = sorted(folder.glob("*.jsonl*"))
    rows = [(file.name.split(".")[0], record.text) for file in files for record in read_records(file, IngestSettings())]
    random.Random(0).shuffle(rows)
    work.mkdir(parents=True, exist_ok=True)
    corpus, names = work / "unlabelled.jsonl", [name for name, _ in rows]
    corpus.write_bytes(b"".join(orjson.dumps({"text": text}) + b"\n" for _, text in rows))

    labelled = run(corpus, names, SETTINGS)
    print("Labels, % of each file")
    print((100 * pd.crosstab(labelled.file, labelled.domain, normalize="index")).round().astype(int).to_string())
    kept = {"one domain": survival(run(corpus, names, SETTINGS | ONE_DOMAIN)), "by domain": survival(labelled)}
    print("\nSurvivors of the cut, %")
    print((100 * pd.DataFrame(kept)).round(1).to_string())


if __name__ == "__main__":
    main()
