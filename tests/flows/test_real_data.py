"""The main job on the shipped sample, and on a part of the real crawl and corpora."""

from collections import Counter
from pathlib import Path

import pytest

from tests.support.inputs import ROOT, shared_data
from tests.support.outputs import documents, kept, megatron_texts, rows, stream, texts

pytestmark = pytest.mark.usefixtures("without_prefect")


def test_the_sample(curate, tmp_path):
    examples, out = ROOT / "examples", tmp_path / "out"
    stats = curate([examples / "crawl", examples / "corpus"], out)
    assert set(kept(out, "lang")) == {"zh", "en"} and set(kept(out, "source")) > {"crawl"}
    assert {"rules", "exact", "near"} <= {reason.partition(".")[0] for reason in stats["dropped"]}
    assert sorted(texts(out, stream(rows(out)))) == sorted(kept(out, "text"))


def test_real_pages_and_texts(curate, cli, tmp_path):
    good, foreign = ["zh-wiki-cmrc", "en-news-bbc"], "de-web-hplt2"
    inputs = [shared_data("crawl/cleaneval.warc.gz"), *(shared_data(f"text/{n}.jsonl.zst") for n in [*good, foreign])]
    out = tmp_path / "out"
    curate(inputs, out, settings={"ingest.shard_mb": 2.0, "export.ranks": 2}, workers=2)

    found = documents(out)
    read = Counter(Path(each["file"]).name.partition(".")[0] for each in found)
    left = Counter(Path(each["file"]).name.partition(".")[0] for each in found if each["kept"])
    assert all(left[name] > 0.8 * read[name] for name in [*good, "cleaneval"])
    assert left[foreign] < 0.1 * read[foreign]
    assert {each["duplicate_of"] for each in found} - {None} <= set(kept(out))

    packed = rows(out)
    assert texts(out, stream(packed)) == megatron_texts(out)
    assert sorted(megatron_texts(out)) == sorted(kept(out, "text"))
    scores = kept(out, "ppl")
    assert all(min(scores) <= row["ppl"] <= max(scores) for row in packed)
    cli("verify", out)
