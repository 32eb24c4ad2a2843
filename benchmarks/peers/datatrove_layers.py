"""datatrove's steps, each alone and without an executor. Runs in datatrove's environment."""

import unicodedata
from collections.abc import Iterable
from functools import cache
from typing import Any

from datatrove.data import Document
from datatrove.pipeline import dedup, filters, formatters, tokens, writers
from datatrove.pipeline.dedup import exact_dedup

from benchmarks.peers.datatrove_recipe import MINHASH, SPLITTERS, quality_filters, reader
from benchmarks.peers.trial import Trial, main


def _documents(trial: Trial, language: str | None = None) -> list[Document]:
    pairs = enumerate(zip(trial.texts, trial.languages, strict=True))
    return [Document(text, str(at)) for at, (text, own) in pairs if language in (None, own)]


def _through(trial: Trial, documents: Iterable[Document] | None, *steps: Any) -> int:
    with trial.timed():
        for step in steps:
            documents = step(documents)
        return sum(1 for _ in documents or ())


def read(trial: Trial) -> int:
    return _through(trial, None, reader(str(trial.files)))


def ingest(trial: Trial) -> int:
    return _through(trial, None, reader(str(trial.files)), writers.JsonlWriter(str(trial.folder), compression="zstd"))


def clean(trial: Trial) -> int:
    return _through(trial, _documents(trial), formatters.FTFYFormatter(), formatters.PIIFormatter())


def lines(trial: Trial) -> int:
    return _through(trial, _documents(trial), filters.C4QualityFilter(filter_no_terminal_punct=False))


def rules(trial: Trial) -> int:
    return sum(_through(trial, _documents(trial, language), *quality_filters(language)) for language in SPLITTERS)


def _as_is(document: Document) -> str:
    return document.text


def _folded(document: Document) -> str:
    return " ".join(unicodedata.normalize("NFKC", document.text).casefold().split())


def exact(trial: Trial, content: Any = _folded) -> int:
    config, documents = exact_dedup.ExactDedupConfig(content), _documents(trial)
    hashes, copies = (str(trial.folder / name) for name in ("hashes", "copies"))
    _through(trial, documents, exact_dedup.ExactDedupSignature(hashes, config))
    _through(trial, None, exact_dedup.ExactFindDedups(hashes, copies, config))
    return _through(trial, documents, exact_dedup.ExactDedupFilter(copies, config))


def exact_bytes(trial: Trial) -> int:
    return exact(trial, _as_is)


def near(trial: Trial) -> int:
    left = 0
    for language in set(trial.languages):
        documents = _documents(trial, language)
        signatures, pairs, copies = (str(trial.folder / language / name) for name in ("signatures", "pairs", "copies"))
        _through(trial, documents, dedup.MinhashDedupSignature(signatures, MINHASH, language=SPLITTERS[language]))
        with trial.timed():
            for bucket in range(MINHASH.num_buckets):
                dedup.MinhashDedupBuckets(signatures, pairs, config=MINHASH)(None, bucket, MINHASH.num_buckets)
        _through(trial, None, dedup.MinhashDedupCluster(pairs, copies, MINHASH))
        left += _through(trial, documents, dedup.MinhashDedupFilter(copies))
    return left


@cache
def _tokenizing_step(folder: str, tokenizer: str) -> Any:
    return tokens.DocumentTokenizer(folder, tokenizer, eos_token="<|endoftext|>")


def export(trial: Trial) -> int:
    _through(trial, _documents(trial), _tokenizing_step(str(trial.folder), trial.tokenizer))
    return sum(path.stat().st_size for path in trial.folder.glob("*.index")) // 8  # where each document ends


if __name__ == "__main__":
    main(globals())
