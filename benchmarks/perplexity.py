"""Neural perplexity beside transformers: how far they agree, and tokens per CPU second on one and the same core."""

import argparse
import json
import os
import subprocess
import tempfile
import time
from collections.abc import Callable
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from mindsieve.config.ingest import IngestSettings
from mindsieve.config.ppl import PplSettings
from mindsieve.documents import Documents
from mindsieve.io.readers.dispatch import read_records
from mindsieve.layers.ppl.neural_scorer import FILES, NeuralScorer, load_scorer, neural_models
from mindsieve.models.hub import fetch_folder
from mindsieve.models.model_tokenizer import TOKENIZER_FILES

MODELS = ["distilbert/distilgpt2", "HuggingFaceTB/SmolLM2-135M"]
KINDS = {"short": (200, 2000, 10), "long": (4500, 8000, 2)}  # the least and most characters, and how many documents


def sample(path: Path, least: int, most: int, count: int) -> list[str]:
    texts = (record.text or "" for record in read_records(path, IngestSettings()))
    return list(islice((text for text in texts if least <= len(text) <= most), count))


def scores(layer: NeuralScorer, texts: list[str]) -> np.ndarray:
    """Each text's perplexity and tokens."""
    windows = layer.schema.field(0)
    measured = {windows.name: layer.measure(Documents.of(texts))[windows.name]}
    table = layer.derive(Documents.of(texts, **measured, ppl_ngram=[1.0] * len(texts)))
    return np.column_stack([table["ppl"], table["ppl_tokens"]])


def timed(work: Callable[[], Any]) -> tuple[Any, float]:
    start = time.process_time()
    return work(), time.process_time() - start


def profile(layer: NeuralScorer) -> str:
    """Where a first window's time goes, and how long its products with the weights take by themselves."""
    from mindspore import jit, mutable, ops

    scorer, ids, matmul = load_scorer(layer.by_language["any"], "cpu", None), np.arange(513), ops.MatMul()
    matrices = [tuple(each for each in weights if each.ndim == 2) for weights in scorer.layers]
    inputs = tuple(ops.ones((512, each.shape[0])) for each in matrices[0])

    @jit
    def corners(inputs: Any, weights: Any) -> Any:
        return ops.addn([matmul(inputs[at], weights[at])[:1, :1] for at in range(len(weights))])

    def products() -> None:
        for weights in matrices:
            corners(mutable(inputs), mutable(weights)).asnumpy()

    parts = [partial(scorer.losses, [ids], [512], [512], 512), partial(scorer.stream, ids[None, :-1]), products]
    whole, layers, alone = (min(timed(part)[1] for _ in range(2)) for part in parts)
    speed = 2 * 512 * sum(each.size for weights in matrices for each in weights) / alone / 1e9
    return (
        f"{whole:.2f} s a window: the layers' weight products {alone / whole:.0%} (at {speed:.0f} GFLOP/s), the rest "
        f"of the layers {(layers - alone) / whole:.0%}, logits and log-softmax {1 - layers / whole:.0%}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="a file of English documents")
    parser.add_argument("--peer", required=True, help="the Python of an environment with torch and transformers")
    parser.add_argument("--models", nargs="+", default=MODELS)
    call = parser.parse_args()
    os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])
    os.environ.update(OMP_NUM_THREADS="1", TOKENIZERS_PARALLELISM="false", HF_HUB_DISABLE_PROGRESS_BARS="1")
    texts = {kind: sample(call.corpus, *limits) for kind, limits in KINDS.items()}
    models = {name: str(fetch_folder("--models", name, FILES, TOKENIZER_FILES)) for name in call.models}
    with tempfile.TemporaryDirectory() as folder:
        random = {family: f"{folder}/{family}" for family in ("qwen2", "qwen3")}
        asked = json.dumps({"models": models, "random": random, "texts": texts})
        command = [call.peer, str(Path(__file__).with_name("transformers_loop.py"))]
        peer = json.loads(subprocess.run(command, input=asked.encode(), stdout=subprocess.PIPE, check=True).stdout)
        print(f"{peer['version']}\n\n| Model | Texts | Tokens | Largest gap | Tokens/s | transformers | Ratio |")
        print("|---|---|--:|--:|--:|--:|--:|")
        profiles = []
        for name, path in (models | random).items():
            layer = NeuralScorer(settings := PplSettings(model=path), neural_models(settings, ["any"]))
            for kind, some in texts.items():
                alone = np.vstack([scores(layer, [text]) for text in some])  # loads and compiles, too
                together, seconds = timed(partial(scores, layer, some))
                theirs, their_seconds = np.array(peer[f"{name} {kind}"]["scores"]), peer[f"{name} {kind}"]["seconds"]
                gap, tokens = np.abs(np.array([alone, together]) / theirs - 1).max(), together[:, 1].sum()
                speeds = f"{tokens / seconds:,.0f} | {tokens / their_seconds:,.0f} | {their_seconds / seconds:.2f}x"
                shown = f"{name} | {kind} | {tokens:,.0f} | {gap:.4%} | {speeds}"
                print(f"| {'tiny random ' * (name in random)}{shown} |", flush=True)
            profiles += [f"{name}: {profile(layer)}"] if name in models else []
    print("", *profiles, sep="\n")


if __name__ == "__main__":
    main()
