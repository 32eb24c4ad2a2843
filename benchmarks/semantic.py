"""Embedder dedup: paraphrases found, distinct articles dropped, and embeddings beside sentence-transformers'.

paraphrases.jsonl is model-written. The default similarities were chosen with it and with these topics.
CORPUS is a folder of JSON lines files with `text`, named as in TOPICS. A second run with the same --out embeds nothing.
"""

import argparse
import json
import subprocess
from pathlib import Path

import numpy as np
from backports import zstd

import mindsieve
from mindsieve.config.loading import parse_overrides
from mindsieve.config.semantic import SemanticSettings
from mindsieve.layers.dedup.semantic.embedder import Embedder

PAIRS = [json.loads(line) for line in Path(__file__).with_name("paraphrases.jsonl").read_text().splitlines()]
TOPICS = {  # the file, a word that a text on the topic has, and the most texts
    "election": ("en-news-bbc", "election", 250),
    "universiade": ("zh-news-crud", "大运会", 250),
    "hotels": ("zh-reviews-hotel", "酒店", 100),
}
PEER = """
import json, sys
from sentence_transformers import SentenceTransformer
print(json.dumps(SentenceTransformer(sys.argv[1], device="cpu").encode(json.load(sys.stdin)).tolist()))
"""


def stage(corpus: Path, folder: Path) -> None:
    sources = {
        "pairs": {f"{side}-{at}": pair[side] for side in ("original", "paraphrase") for at, pair in enumerate(PAIRS)}
    }
    for topic, (name, word, most) in TOPICS.items():
        with zstd.open(corpus / f"{name}.jsonl.zst") as lines:
            texts = dict.fromkeys(json.loads(line)["text"] for line in lines)
        chosen = [text for text in texts if word in text and len(text.encode()) >= SemanticSettings().min_bytes]
        sources[topic] = {f"{topic}-{at}": text for at, text in enumerate(chosen[:most])}
    folder.mkdir(parents=True)
    for source, by_id in sources.items():
        records = (json.dumps({"id": name, "source": source, "text": text}) for name, text in by_id.items())
        (folder / f"{source}.jsonl").write_text("\n".join(records))


def report(out: Path) -> None:
    columns = ["id", "source", "reason", "duplicate_of", "semantic_flagged"]
    outcomes = mindsieve.open(out).to_pandas(columns=columns).set_index("id")
    print("pairs that MinHash found:", outcomes[outcomes.source == "pairs"].reason.isin(["near.duplicate"]).sum())
    found = np.array([outcomes.duplicate_of[f"paraphrase-{at}"] == f"original-{at}" for at in range(len(PAIRS))])
    for language in ("en", "zh"):
        own = found[[pair["lang"] == language for pair in PAIRS]]
        print(f"{language}: dropped {own.sum()} of {len(own)} paraphrases")
    for topic in TOPICS:
        reached = outcomes[(outcomes.source == topic) & ~outcomes.reason.isin(["exact.duplicate", "near.duplicate"])]
        dropped = reached.duplicate_of.dropna()
        print(f"{topic}: of {len(reached)}, flagged {reached.semantic_flagged.sum()}, dropped {len(dropped)}")
        print("".join(f"  {name} as a copy of {partner}\n" for name, partner in dropped.items()), end="")


def compare(model: str, python: str) -> None:
    from mindsieve.models.bert import Encoder

    texts = [pair["original"][: 20 + 7 * at] for at, pair in enumerate(PAIRS)][::4]
    texts += [" ".join(texts), "Café №5 — ＡＢＣ 😀 x\ty"]
    folder = Embedder(SemanticSettings(model=model)).folder
    done = subprocess.run(
        [python, "-c", PEER, folder], input=json.dumps(texts), stdout=subprocess.PIPE, text=True, check=True
    )
    theirs, encoder = np.array(json.loads(done.stdout)), Encoder(folder, "cpu")
    cosines = (encoder.embed(texts) * theirs).sum(axis=1) / np.linalg.norm(theirs, axis=1)
    print(f"{model}: the lowest cosine of {len(texts)} texts is {cosines.min():.6f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, nargs="?")
    parser.add_argument("--out", type=Path, default=Path("semantic-benchmark"))
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    parser.add_argument("--peer", metavar="PYTHON", help="an interpreter that has sentence-transformers")
    arguments = parser.parse_args()
    settings = {"exact.enabled": True, "near.enabled": True, "semantic.enabled": True, "ingest.shard_mb": 0.3}
    settings |= parse_overrides(arguments.set)
    if arguments.corpus:
        if not (inputs := arguments.out / "inputs").exists():
            stage(arguments.corpus, inputs)
        mindsieve.curate(inputs, arguments.out / "workspace", "bare", settings)
        report(arguments.out / "workspace")
    if arguments.peer:
        compare(settings.get("semantic.model", SemanticSettings().model), arguments.peer)


if __name__ == "__main__":
    main()
