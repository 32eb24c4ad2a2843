"""The n-gram models that `mindsieve train ngram` fitted on a reference corpus: a folder with a file a language."""

import json
from pathlib import Path

from mindsieve.config.errors import WrongCall
from mindsieve.io.hashing import remembered_digest
from mindsieve.layers.ppl.layer import LanguageModel
from mindsieve.models.trained_folder import REPORT

REFERENCE_FILES = "ngram-*.bin"


def reference_file(folder: Path, language: str) -> Path:
    return folder / REFERENCE_FILES.replace("*", language)


def reference_models(name: str | None) -> dict[str, LanguageModel]:
    if name is None:
        return {}
    try:
        digests = json.loads(Path(name, REPORT).read_bytes())["hash"]
        files = {language: reference_file(Path(name), language) for language in digests.keys()}  # noqa: SIM118
    except (OSError, ValueError, KeyError, TypeError, AttributeError):
        raise WrongCall(f"ppl.ngram: {name} is not a folder that `mindsieve train ngram` wrote") from None
    for language, path in files.items():
        if not path.is_file() or remembered_digest(path) != digests[language]:
            raise WrongCall(f"ppl.ngram: {path} is missing or damaged; copy it again")
    return {language: LanguageModel(str(path), digests[language]) for language, path in files.items()}
