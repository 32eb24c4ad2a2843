"""Runs mindsieve and its peers by turns on one corpus, and prints the ratios as Markdown tables.

    run        the whole run, against datatrove and Data-Juicer
    layers     each layer against the peers that have it
    shapes     corpora of other shapes, which benchmarks.corpora derives, against datatrove
    scale      ten times the corpus, one worker, a rerun, and the workspace's size
    commands   the commands that only read

A WARC corpus has no shapes or scale. It needs Linux, uv, a C++ compiler and CMake for KenLM, and `unshare` and `ip` to
keep Data-Juicer off the network. A cell is the median, with the least and the most in brackets.
"""

import argparse
import tempfile
from datetime import datetime
from pathlib import Path

from benchmarks import corpora
from benchmarks.compare import commands, layers, matches, run, scale, shapes
from benchmarks.compare.bench import Bench
from benchmarks.compare.figures import Figures
from benchmarks.compare.ours import WAYS, Ours
from benchmarks.compare.theirs import PEERS

PARTS = {"run": run, "layers": layers, "shapes": shapes, "scale": scale, "commands": commands}


def _path(name: str) -> Path:
    return Path(name).expanduser().resolve()


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "python -m benchmarks", description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )

    def add(name: str, default: object, text: str, **options: object) -> None:
        parser.add_argument(name, default=default, help=f"{text} (default: %(default)s)", **options)

    def choose(name: str, choices: list[str], text: str) -> None:
        parser.add_argument(name, nargs="+", choices=choices, default=choices, help=f"{text} (default: all)")

    parser.add_argument("corpus", type=_path, help="a folder of JSONL files, or of WARC files")
    parser.add_argument("--lid", type=_path, required=True, help="fastText's lid.176.ftz, for the peers")
    parser.add_argument("--tokenizer", type=_path, required=True, help="a tokenizer.json with <|endoftext|>, for all")
    choose("--only", list(PARTS), "the parts to run")
    choose("--peer", list(PEERS), "the pipelines to compare with in `run` and `layers`")
    choose("--way", list(WAYS), "how `run` starts mindsieve")
    choose("--shape", shapes.SHAPES, "for `shapes`")
    choose("--layer", list(matches.OF_PAGES | matches.OF_TEXT), "for `layers`")
    add("--workers", 2, "for every tool", type=int)
    add("--repeats", 2, "of mindsieve's runs, which stand before and after the peers'", type=int)
    add("--peer-repeats", 1, "of the peers' runs", type=int)
    add("--large-repeats", 1, "of the runs on ten times the corpus", type=int)
    add("--mb", 10.0, "the sample for `layers`", type=float)
    add("--shape-mb", corpora.SAMPLE_MB, "the size of the shapes that are samples", type=float)
    add("--slice-mb", 3.0, "what datatrove gets of each shape", type=float)
    add("--peers", "~/.cache/mindsieve-peers", "keeps the peers' environments", type=_path, metavar="DIR")
    parser.add_argument("--corpora", type=_path, metavar="DIR", help="keeps this corpus's shapes, as --results needs")
    results = f"benchmark-{datetime.now():%Y%m%d-%H%M%S}.jsonl"
    add("--results", results, "gets each figure; those it has are not measured again", type=_path, metavar="FILE")
    parser.add_argument("--again", action="store_true", help="take only the peers' figures from --results")
    return parser


def main() -> None:
    call = (parser := _parser()).parse_args()
    if missing := [path for path in (call.corpus, call.lid, call.tokenizer) if not path.exists()]:
        parser.error(f"{missing[0]} does not exist")
    if (
        min(call.workers, call.repeats, call.peer_repeats, call.large_repeats, call.mb, call.shape_mb, call.slice_mb)
        <= 0
    ):
        parser.error("workers, repeats and sizes must be above 0")
    with tempfile.TemporaryDirectory(prefix="benchmark-") as scratch:
        bench = Bench(call, Path(scratch), Figures(call.results, call.again))
        ours = Ours(bench)
        for name in call.only:
            if not (bench.has_pages and name in ("shapes", "scale")):
                print(f"## {name}: {call.corpus.name}\n\n{PARTS[name].compare(bench, ours)}\n", flush=True)


if __name__ == "__main__":
    main()
