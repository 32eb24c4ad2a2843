"""The peer: datatrove with FineWeb's recipe for English and FineWeb-2's for Chinese. Runs in datatrove's environment.

usage: datatrove_recipe.py CORPUS OUT LID_MODEL TOKENIZER WORKERS
"""

import sys
from pathlib import Path
from typing import Any

from datatrove.executor import LocalPipelineExecutor
from datatrove.pipeline import dedup, extractors, filters, formatters, readers, tokens, writers
from datatrove.utils.hashing import HashConfig
from datatrove.utils.lid import FT176LID
from fasttext.FastText import _FastText

SPLITTERS = {"en": "en", "zh": "cmn_Hani"}  # datatrove's names for word splitters; the second is jieba
MINHASH = dedup.minhash.MinhashConfig(hash_config=HashConfig(hash_fc="xxhash", precision=64))

# From FineWeb-2's configs/cmn_Hani.yml. Zero, or a limit out of reach, turns a rule off.
CHINESE_REPETITION = {
    "dup_line_frac": 0.287,
    **dict.fromkeys(["dup_para_frac", "dup_line_char_frac", "dup_para_char_frac"], 0),
    "top_n_grams": list(enumerate([0.256, 0.201, 0.171], 2)),
    "dup_n_grams": list(enumerate([0.198, 0.182, 0.167, 0.154, 0.140, 0.127], 5)),
}
CHINESE_LINES = {"line_punct_thr": 0.106, "short_line_thr": 999, "char_duplicates_ratio": 0.1, "new_line_ratio": 0.178}
CHINESE_WORDS = {
    "min_avg_word_length": 1,
    "max_avg_word_length": 5,
    "max_non_alpha_words_ratio": 0.735,
    "stop_words": [*"的年在月是和日了於為有被人中为他與後也而由"],
}


class LidFromFile(FT176LID):
    file = ""

    @property
    def model(self) -> Any:
        self._model: Any = self._model or _FastText(self.file)
        return self._model


def quality_filters(language: str) -> list[Any]:
    if language == "zh":
        return [
            filters.GopherRepetitionFilter(language=SPLITTERS["zh"], **CHINESE_REPETITION),
            filters.FineWebQualityFilter(language=SPLITTERS["zh"], **CHINESE_LINES),
            filters.GopherQualityFilter(language=SPLITTERS["zh"], **CHINESE_WORDS),
        ]
    c4 = filters.C4QualityFilter(filter_no_terminal_punct=False)
    return [filters.GopherRepetitionFilter(), filters.GopherQualityFilter(), c4, filters.FineWebQualityFilter()]


def reader(corpus: str) -> Any:
    if any(Path(corpus).glob("*.warc*")):
        return readers.WarcReader(corpus, glob_pattern="*.warc*")
    return readers.JsonlReader(corpus, glob_pattern="*.jsonl*")


def main(corpus: str, out: str, lid: str, tokenizer: str, workers: int) -> None:
    def execute(name: str, *steps: Any, tasks: int = 2 * workers) -> None:
        options = {"workers": min(workers, tasks), "logging_dir": f"{out}/logs/{name}", "start_method": "fork"}
        LocalPipelineExecutor(list(steps), tasks, **options).run()

    def store(folder: str, *name: str) -> Any:
        return writers.JsonlWriter(f"{out}/{folder}", *name, compression=None)

    reading = [reader(corpus)]
    if isinstance(reading[0], readers.WarcReader):
        reading.append(extractors.Trafilatura(favour_precision=True, timeout=10))
    sorter = filters.LanguageFilter(languages=list(SPLITTERS))
    sorter.model = LidFromFile(list(SPLITTERS))
    sorter.model.file = lid
    execute("language", *reading, sorter, store("sorted", "${language}/${rank}.jsonl"))

    for language in sorted(path.name for path in Path(out, "sorted").iterdir()):
        signatures, pairs, copies = (f"{out}/{name}/{language}" for name in ("signatures", "pairs", "copies"))
        execute(
            f"filter-{language}",
            readers.JsonlReader(f"{out}/sorted/{language}"),
            *quality_filters(language),
            store(f"filtered/{language}"),
            dedup.MinhashDedupSignature(signatures, MINHASH, language=SPLITTERS[language]),
        )
        if not any(Path(out).glob(f"filtered/{language}/*")):  # its reader refuses an empty folder
            continue
        buckets = dedup.MinhashDedupBuckets(signatures, pairs, config=MINHASH)
        execute(f"pair-{language}", buckets, tasks=MINHASH.num_buckets)
        execute(f"cluster-{language}", dedup.MinhashDedupCluster(pairs, copies, MINHASH), tasks=1)
        execute(
            f"tokenise-{language}",
            readers.JsonlReader(f"{out}/filtered/{language}"),
            dedup.MinhashDedupFilter(copies),
            formatters.PIIFormatter(),
            store(f"kept/{language}"),
            tokens.DocumentTokenizer(f"{out}/tokens/{language}", tokenizer, eos_token="<|endoftext|>"),
        )


if __name__ == "__main__":
    main(*sys.argv[1:5], int(sys.argv[5]))
