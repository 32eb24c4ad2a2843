"""Derives a corpus of another shape from a folder of JSONL files.

    chinese, english   random documents in that language
    short              a million distinct texts of 50 to 200 characters, cut at sentence ends from `tenfold`'s parts
    books              four documents, two in each language, each joined from long ones
    tiny-files         a file for each document, of those under 1,000 bytes
    huge-file          every document in one file
    duplicates         a tenth originals; the rest are copies, half of them exact and half with a small edit
    tenfold            the corpus, and nine parts in which words and hanzi are swapped

A part of `tenfold` is a substitution cipher of the corpus, and not meaningful text. Each English word and each hanzi is
replaced throughout by another of the same length and about the same frequency, and by a different one in each part.
The 150 commonest words, the 60 commonest hanzi, numbers, markup and other scripts stay. So the parts share little with
each other, which is measured and printed, while each has the original's lengths, lines and duplicates.
"""

import argparse
import random
import re
import tempfile
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from pathlib import Path

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.compute as pc

from benchmarks.substitution import overlap, variants
from mindsieve.config.ingest import IngestSettings
from mindsieve.io.readers.dispatch import read_records

SCHEMA = pa.schema(dict.fromkeys(["id", "text", "source", "url"], pa.large_string()))
SAMPLE_MB = 12
WHOLE = ("short", "huge-file", "tenfold")  # the shapes that are not samples
_FILES, _SHORT_TEXTS = 8, 1_000_000
_SENTENCES = re.compile(r"\S.{48,198}?(?:[。！？]|[.!?](?!\S))")

Files = Iterator[tuple[str, pa.Table]]


def rows(corpus: Path) -> Iterator[dict[str, str | None]]:
    """A page's text is its HTML. `file` is the name of a document's file, without endings."""
    for path in sorted([*corpus.glob("*.jsonl*"), *corpus.glob("*.warc*")]):
        for record in read_records(path, IngestSettings()):
            if text := record.text or record.page:
                name, file = record.id or f"{path.name}:{record.position}", path.name.partition(".jsonl")[0]
                yield {"id": name, "text": text, "source": record.source, "url": record.url, "file": file}


def read(corpus: Path) -> pa.Table:
    table = pa.Table.from_pylist(list(rows(corpus)), SCHEMA.append(pa.field("file", pa.string())))
    if not len(table):
        raise SystemExit(f"{corpus} has no JSONL or WARC files with documents")
    return table


def write(files: Iterable[tuple[str, pa.Table]], out: Path) -> None:
    out.mkdir(parents=True)
    for name, table in files:
        write_lines(table.select(SCHEMA.names), out / name)


def write_lines(table: pa.Table, path: Path) -> None:
    with pa.output_stream(path) as stream:  # compresses by the name
        for batch in table.to_batches(1000):
            stream.write(b"".join(orjson.dumps(row) + b"\n" for row in batch.to_pylist()))


def sizes(table: pa.Table) -> np.ndarray:
    return pc.binary_length(table["text"]).to_numpy()


def sample(table: pa.Table, mb: float, seed: int) -> pa.Table:
    """Random documents up to that size, and at least one, in their order."""
    order = np.random.default_rng(seed).permutation(len(table))
    return table.take(np.sort(order[: max(1, sizes(table)[order].cumsum().searchsorted(mb * 1e6))]))


def in_files(table: pa.Table, ending: str = "jsonl.zst") -> Files:
    for number in range(min(_FILES, len(table))):
        yield f"{number}.{ending}", table.take(np.arange(number, len(table), _FILES))


def is_chinese(table: pa.Table) -> np.ndarray:
    return (_density(table, r"\p{Han}{4}") > 0.08) & (_density(table, r"\p{Hiragana}") < 0.01)


def is_english(table: pa.Table) -> np.ndarray:
    return (_density(table, " (the|and|of) ") > 0.005) & (_density(table, r"\p{Han}") == 0)


def _density(table: pa.Table, pattern: str) -> np.ndarray:
    start = pc.utf8_slice_codeunits(table["text"], 0, 300)
    return pc.count_substring_regex(start, pattern).to_numpy() / pc.utf8_length(start).to_numpy()


def _of(texts: Iterable[str], source: str) -> pa.Table:
    made = [{"id": f"{source}-{at}", "text": text, "source": source} for at, text in enumerate(texts)]
    return pa.Table.from_pylist(made, SCHEMA)


def chinese(table: pa.Table, mb: float, seed: int) -> Files:
    return in_files(sample(table.filter(is_chinese(table)), mb, seed))


def english(table: pa.Table, mb: float, seed: int) -> Files:
    return in_files(sample(table.filter(is_english(table)), mb, seed))


def short(table: pa.Table, mb: float, seed: int) -> Files:
    text = sample(table.filter(is_chinese(table) | is_english(table)), mb, seed)["text"].combine_chunks()
    found: dict[str, None] = {}
    for part in variants(text, seed):
        found |= dict.fromkeys(piece for each in part.to_pylist() for piece in _SENTENCES.findall(each))
        if len(found) >= _SHORT_TEXTS or len("".join(found).encode()) >= mb * 1e6:
            break
    return in_files(sample(_of(islice(found, _SHORT_TEXTS), "short"), mb, seed))


def books(table: pa.Table, mb: float, seed: int) -> Files:
    for name, chosen in (("zh", is_chinese(table)), ("en", is_english(table))):
        chapters = sample(table.filter(chosen & (sizes(table) > 3000)), mb / 2, seed)["text"].unique().to_pylist()
        for half in range(min(2, len(chapters))):
            yield f"{name}-{half}.jsonl.zst", _of(["\n\n".join(chapters[half::2])], f"{name}-{half}")


def tiny_files(table: pa.Table, mb: float, seed: int) -> Files:
    small = sample(table.filter(sizes(table) < 1000), mb, seed)
    return ((f"{at:06}.jsonl", small.slice(at, 1)) for at in range(len(small)))


def huge_file(table: pa.Table, mb: float, seed: int) -> Files:
    yield "all.jsonl.zst", sample(table, mb, seed)


def duplicates(table: pa.Table, mb: float, seed: int) -> Files:
    chance, originals = random.Random(seed), sample(table, mb / 10, seed)["text"].to_pylist()
    texts = list(originals)
    for text in chance.choices(originals, k=9 * len(originals)):
        at = chance.randrange(len(text))
        texts.append(chance.choice([text, f"{text[:at]} {chance.randrange(10**6)} {text[at:]}"]))
    chance.shuffle(texts)
    return in_files(_of(texts, "duplicates"))


def tenfold(table: pa.Table, mb: float, seed: int) -> Files:
    table, probes = sample(table, mb, seed), []
    probed = sample(table.append_column("row", [np.arange(len(table))]), 2, seed)["row"].combine_chunks()
    for number, text in enumerate(variants(table["text"].combine_chunks(), seed)):
        # Another site for each part, since `templates` counts lines by site.
        url = pc.replace_substring_regex(table["url"], r"://(www\.)?", f"://p{number}-", max_replacements=1)
        ids = pc.utf8_replace_slice(table["id"], 0, 0, f"{number}-")
        part = pa.table([ids, text, table["source"], url], SCHEMA.names)
        probes.append(text.take(probed))
        for name in table["file"].unique().to_pylist():
            yield f"{number}-{name}.jsonl.zst", part.filter(pc.equal(table["file"], name))
    for name, share in overlap(probes).items():
        print(
            f"tenfold: {share:.1%} of a part's {name} are in another part too, over {len(probed):,} documents of each"
        )


SHAPES: dict[str, Callable[[pa.Table, float, int], Files]] = {
    shape.__name__.replace("_", "-"): shape
    for shape in (chinese, english, short, books, tiny_files, huge_file, duplicates, tenfold)
}


def derive(table: pa.Table, out: Path, shape: str, mb: float | None = None, seed: int = 0) -> None:
    """`out` appears only once it is whole."""
    if out.exists():
        raise SystemExit(f"{out} is there already; name a new folder")
    out.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=out.parent) as folder:
        write(SHAPES[shape](table, mb or (np.inf if shape in WHOLE else SAMPLE_MB), seed), Path(folder, "new"))
        Path(folder, "new").rename(out)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("out", type=Path, help="a new folder")
    parser.add_argument("shape", choices=SHAPES)
    whole = ", ".join(WHOLE)
    parser.add_argument(
        "--mb", type=float, help=f"of text, or of a part of tenfold ({SAMPLE_MB}; no limit for {whole})"
    )
    parser.add_argument("--seed", type=int, default=0)
    call = parser.parse_args()
    derive(read(call.corpus), call.out, call.shape, call.mb, call.seed)


if __name__ == "__main__":
    main()
