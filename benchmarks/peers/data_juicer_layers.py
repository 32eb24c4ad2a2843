"""The operators of data_juicer.yaml, called on one batch without its executor. Runs in Data-Juicer's environment."""

from functools import cache
from pathlib import Path
from typing import Any

import yaml
from data_juicer.core.data import NestedDataset
from data_juicer.format.json_formatter import JsonFormatter
from data_juicer.ops import load_ops
from data_juicer.utils.constant import Fields

from benchmarks.peers.trial import Trial, main


@cache
def _operators(ending: str) -> list[Any]:
    steps = yaml.safe_load(Path(__file__).with_name("data_juicer.yaml").read_text())["process"]
    return load_ops([step for step in steps for name in step if name.endswith(ending) and "language" not in name])


def ingest(trial: Trial) -> int:
    with trial.timed():
        return len(JsonFormatter(str(trial.files)).load_dataset(num_proc=None))


def clean(trial: Trial) -> int:
    batch, mappers = {"text": list(trial.texts)}, _operators("_mapper")
    with trial.timed():
        for mapper in mappers:
            batch = mapper.process_batched(batch)
    return len(batch["text"])


def rules(trial: Trial) -> int:
    texts, filters = trial.texts, _operators("_filter")
    with trial.timed():
        for each in filters:
            batch = each.compute_stats_batched({"text": texts, Fields.stats: [{} for _ in texts]})
            texts = [text for text, kept in zip(texts, each.process_batched(batch), strict=True) if kept]
    return len(texts)


def _deduplicate(trial: Trial, name: str) -> int:
    (operator,) = _operators(name)
    with trial.timed():
        hashed = [operator.compute_hash({"text": text}) for text in trial.texts]
        return len(operator.process(NestedDataset.from_list(hashed))[0])


def exact(trial: Trial) -> int:
    return _deduplicate(trial, "document_deduplicator")


def near(trial: Trial) -> int:
    return _deduplicate(trial, "document_minhash_deduplicator")


if __name__ == "__main__":
    main(globals())
