"""Who meets whom in each layer, and where their work differs. A case is `ENVIRONMENT.FUNCTION` of a driver."""

from typing import NamedTuple


class Match(NamedTuple):
    ours: dict[str, str]  # label → case
    peers: dict[str, str]
    note: str


_READ = Match(
    {"mindsieve": "mindsieve.read"},
    {"datatrove": "datatrove.read"},
    "from the files to what each passes on: Python strings in datatrove, and mostly checked UTF-8 in mindsieve.",
)
_INGEST = "reading and storing: as zstd Parquet, with the files' hashes, against datatrove's zstd JSONL"

OF_PAGES = {
    "reading": _READ._replace(note=f"{_READ.note} datatrove passes over some pages that mindsieve decodes."),
    "ingest": Match({"mindsieve": "mindsieve.ingest"}, {"datatrove": "datatrove.ingest"}, f"{_INGEST}."),
    "extract": Match(
        {"mindsieve": "mindsieve.extract"},
        {"trafilatura": "libraries.trafilatura", "Resiliparse": "libraries.resiliparse"},
        "from decoded pages. benchmarks/extraction.py scores the texts.",
    ),
}
OF_TEXT = {
    "reading": _READ,
    "ingest": Match(
        {"mindsieve": "mindsieve.ingest"},
        {"datatrove": "datatrove.ingest", "Data-Juicer": "data-juicer.ingest"},
        f"{_INGEST} and Data-Juicer's uncompressed Arrow.",
    ),
    "clean": Match(
        {"mindsieve": "mindsieve.clean"},
        {"datatrove": "datatrove.clean", "Data-Juicer": "data-juicer.clean"},
        "datatrove runs ftfy and masks emails and IP addresses. Data-Juicer runs ftfy, removes emails and links, and "
        "unifies spaces. mindsieve also removes markup, tells code from prose, and masks more.",
    ),
    "boilerplate": Match(
        {"mindsieve": "mindsieve.boilerplate"},
        {"datatrove": "datatrove.lines"},
        "against C4's filter, which removes lines by their length and words, and is meant only for English.",
    ),
    "language": Match(
        {"mindsieve": "mindsieve.language", "mindsieve with lid.176": "mindsieve.language_model"},
        {"fastText": "libraries.fasttext"},
        "both pipelines call fastText, which gives a document one label. mindsieve also gives shares by sentence, and "
        "a domain. Without the model it names fewer languages.",
    ),
    "rules": Match(
        {"mindsieve": "mindsieve.rules"},
        {"Data-Juicer": "data-juicer.rules"},
        "the default recipe's rules against four filters, which stop at a document's first failure.",
    ),
    "fineweb": Match(
        {"mindsieve": "mindsieve.fineweb"},
        {"datatrove": "datatrove.rules"},
        "that recipe's rules. datatrove stops at a document's first failure, and mindsieve takes every value.",
    ),
    "junk": Match(
        {"mindsieve": "mindsieve.junk"},
        {"datatrove": "datatrove.rules"},
        "against the rules of FineWeb and FineWeb-2. The sample has no URLs.",
    ),
    "exact": Match(
        {"mindsieve": "mindsieve.exact"},
        {
            "datatrove": "datatrove.exact",
            "datatrove, unfolded": "datatrove.exact_bytes",
            "Data-Juicer": "data-juicer.exact",
        },
        "mindsieve and datatrove fold for NFKC, case and white space. Unfolded, which is less work, finds only "
        "identical texts. Data-Juicer folds case only.",
    ),
    "signing": Match(
        {"mindsieve": "mindsieve.sign"},
        {"rensa": "libraries.rensa", "datasketch": "libraries.datasketch"},
        "from text to 128 permutations of 5-grams of words and hanzi. The libraries take shingles, which a regular "
        "expression makes for them, inside their time.",
    ),
    "near": Match(
        {"mindsieve": "mindsieve.near"},
        {"rensa": "libraries.rensa_near", "datatrove": "datatrove.near", "Data-Juicer": "data-juicer.near"},
        "signing, pairing and dropping. Only mindsieve checks a pair on its n-grams; rensa's index is in memory.",
    ),
    "ppl": Match(
        {"mindsieve": "mindsieve.ppl"},
        {"KenLM": "libraries.kenlm"},
        "scoring from text, under a bigram model of half the sample; fitting is left out. KenLM gets its words from "
        "that regular expression, and gives one score where mindsieve gives three.",
    ),
    "export": Match(
        {"mindsieve, default formats": "mindsieve.export", "mindsieve, Megatron only": "mindsieve.megatron"},
        {"datatrove": "datatrove.export"},
        "tokenising, shuffling and writing. datatrove writes one file of ids and its index, as Megatron's format has. "
        "The default adds MindRecord.",
    ),
}
