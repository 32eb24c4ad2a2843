"""Creates and finishes a trained model's folder. The report is written last, so a folder that has one is complete."""

import json
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from mindsieve.config.errors import WrongCall
from mindsieve.io.locations import draft_of

REPORT = "training.json"
SCRATCH = ".training"  # a folder that is there until the training has finished


def model_folder(name: str, model_files: str) -> Path:
    """Creates the folder. One that holds a model is refused, since replacing that would change recipes' results."""
    folder = Path(name).expanduser().absolute()
    unfinished = (folder / SCRATCH).exists()
    if (folder / REPORT).exists() or (not unfinished and any(folder.glob(model_files))):
        raise WrongCall(f"{name} already holds a model; choose another --out, or remove it")
    try:
        (folder / SCRATCH).mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise WrongCall(f"cannot write to {name}: {error.strerror}") from None
    return folder


def finish(folder: Path, report: Mapping[str, Any]) -> None:
    with draft_of(folder / REPORT) as draft:
        draft.write_text(json.dumps(report, indent=2, ensure_ascii=False) + "\n", "utf-8")
    shutil.rmtree(folder / SCRATCH)
