"""Reads checkpoints. Only safetensors, since the pickles of other formats can run code."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from mindsieve.config.errors import WrongCall
from mindsieve.io.hashing import key_of, remembered_digest

WEIGHTS = "model*.safetensors"  # one file, or numbered shards


def read_weights(folder: Path) -> Iterator[tuple[str, np.ndarray]]:
    """Yields each tensor with its name, one at a time. Floating-point ones are converted to float32."""
    import ml_dtypes  # teaches NumPy bfloat16
    from safetensors import SafetensorError, safe_open

    for path in sorted(folder.glob(WEIGHTS)):
        try:
            with safe_open(path, "numpy") as file:
                for name in file.offset_keys():
                    values = file.get_tensor(name)
                    fractional = values.dtype.kind == "f" or values.dtype == ml_dtypes.bfloat16
                    yield name, values.astype(np.float32, copy=False) if fractional else values
        except SafetensorError as error:
            raise WrongCall(f"{path} is damaged or cut short ({error}); fetch it again") from None


def read_json(path: Path) -> Any:
    """Empty if there is no such file."""
    try:
        return json.loads(path.read_bytes()) if path.exists() else {}
    except ValueError as error:
        raise ValueError(f"{path.name} is not JSON: {error}") from None


def model_digest(files: Iterable[Path]) -> str:
    """A hash of the files' names and content."""
    return key_of([(path.name, remembered_digest(path)) for path in files])
