"""The libraries that do one layer's work, each with the least Python around it. Runs in their environment."""

import math
import re
from collections import Counter
from itertools import pairwise
from pathlib import Path

from benchmarks.peers.trial import Trial, main

_HAN_AND_KANA = "\u3041-\u30fa\u3400-\u9fff"
_UNIT = re.compile(rf"[{_HAN_AND_KANA}]|[^\W_{_HAN_AND_KANA}]+")
_PERMUTATIONS, _BANDS, _THRESHOLD = 128, 16, 0.8


def _units(text: str) -> list[str]:
    return _UNIT.findall(text.lower())


def _shingles(text: str) -> list[str]:
    units = _units(text)
    return list(map(" ".join, zip(*(units[at:] for at in range(5)), strict=False))) or [" ".join(units)]


def trafilatura(trial: Trial) -> int:
    from trafilatura import extract

    with trial.timed():
        return sum(bool(extract(page)) for page in trial.texts)


def resiliparse(trial: Trial) -> int:
    from resiliparse.extract.html2text import extract_plain_text

    with trial.timed():
        return sum(bool(extract_plain_text(page, main_content=True, alt_texts=False)) for page in trial.texts)


def fasttext(trial: Trial) -> int:
    from fasttext import load_model

    model = load_model(trial.lid)
    with trial.timed():
        labels, _ = model.predict([text.replace("\n", " ") for text in trial.texts])
    return sum(label in ("__label__zh", "__label__en") for (label,) in labels)


def datasketch(trial: Trial) -> int:
    from datasketch import MinHash

    with trial.timed():
        sets = (map(str.encode, _shingles(text)) for text in trial.texts)
        return len(MinHash.bulk(sets, num_perm=_PERMUTATIONS))


def _rensa_signatures(trial: Trial) -> list[object]:
    from rensa import RMinHash

    signatures = []
    with trial.timed():
        for text in trial.texts:
            signatures.append(RMinHash(_PERMUTATIONS, 0))
            signatures[-1].update(_shingles(text))
    return signatures


def rensa(trial: Trial) -> int:
    return len(_rensa_signatures(trial))


def rensa_near(trial: Trial) -> int:
    from rensa import RMinHashLSH

    signatures, index, left = _rensa_signatures(trial), RMinHashLSH(_THRESHOLD, _PERMUTATIONS, _BANDS), 0
    with trial.timed():
        for at, own in enumerate(signatures):
            if not any(own.jaccard(signatures[other]) >= _THRESHOLD for other in index.query(own)):
                index.insert(at, own)
                left += 1
    return left


def _write_bigrams(texts: list[str], path: Path) -> None:
    """An ARPA file with absolute discounting. KenLM's package can score, but not fit."""
    discount, runs = 0.75, [["<s>", *_units(text), "</s>"] for text in texts]
    words = Counter(word for run in [*runs, ["<unk>"]] for word in run)
    pairs = Counter(pair for run in runs for pair in pairwise(run))
    successors, total = Counter(first for first, _ in pairs), words.total()
    lines = ["\\data\\", f"ngram 1={len(words)}", f"ngram 2={len(pairs)}", "", "\\1-grams:"]
    for word, count in words.items():
        lines.append(f"{math.log10(count / total)}\t{word}\t{math.log10(discount * successors[word] / count or 1)}")
    lines += ["", "\\2-grams:"]
    lines += [f"{math.log10((count - discount) / words[pair[0]])}\t{' '.join(pair)}" for pair, count in pairs.items()]
    path.write_text("\n".join([*lines, "", "\\end\\", ""]))


def kenlm(trial: Trial) -> int:
    from kenlm import Model

    _write_bigrams(trial.texts[::2], path := trial.folder / "bigrams.arpa")
    model = Model(str(path))
    with trial.timed():
        return len([model.score(" ".join(_units(text))) for text in trial.texts])


if __name__ == "__main__":
    main(globals())
