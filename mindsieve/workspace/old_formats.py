"""Reads what earlier releases stored, and gives it the shape that this release writes.

Readers call these functions where they parse a file, so a workspace opens without being changed, even on a read-only
disk. What has to be rewritten on disk is in `migration`. This module imports nothing of the package, because the
lowest readers need it.
"""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import numpy as np
    import pyarrow as pa

OLD_FORMATS = (1,)  # releases 0.1.0 to 0.3.0 wrote format 1


def plain_json(data: bytes) -> Any:
    """Format 1 stored JSON once and without a checksum. Raises ValueError if the data is not such a file."""
    if data.startswith(b'{"sum1":"') or data.startswith(b',"sum2":"', len(data) // 2):
        raise ValueError("the file has checksums")
    return json.loads(data)


def dataset_fields(stored: Mapping[str, Any]) -> dict[str, Any]:
    """Release 0.1.0 had no alarms."""
    return {"alarms": [], **stored, "recipe": recipe_sections(stored["recipe"])}


def recipe_sections(recipe: Mapping[str, Any]) -> dict[str, Any]:
    """Releases up to 0.3.0 had neither of these layers, and a plain run must not refilter what they published."""
    return {**recipe} | {name: {"enabled": False} for name in ("boilerplate", "junk") if recipe and name not in recipe}


def mix_section(recipe: Mapping[str, Any]) -> dict[str, Any]:
    """The `mix` section of a stored recipe. Release 0.1.0 had none, and format 1 had no `validation_round`."""
    return {"enabled": False, "validation_round": 1, **recipe.get("mix", {})}


def last_run_fields(stored: Mapping[str, Any]) -> dict[str, Any]:
    """Format 1 listed the run's `files`, which the ledger has too."""
    fields = {name: value for name, value in stored.items() if name != "files"}
    return fields | {"recipe": recipe_sections(stored.get("recipe", {}))}


def shard_fields(stored: Mapping[str, Any]) -> dict[str, Any]:
    """A shard's `decisions` were stored as `verdicts`."""
    return {"decisions" if name == "verdicts" else name: value for name, value in stored.items()}


def decision_columns(decisions: "pa.Table") -> "pa.Table":
    """Release 0.1.0 stored no `detail` for a dropped document."""
    import pyarrow as pa

    if "detail" in decisions.column_names:
        return decisions
    return decisions.append_column("detail", pa.nulls(len(decisions), pa.large_string()))


def hashed_bigrams(path: Path) -> "list[list[np.ndarray]] | None":
    """The two halves of an n-gram model that release 0.1.0 or 0.2.0 trained, or None for a newer model.

    Each half is four arrays: word hashes, their counts, pairs as two hashes in a uint64, and their counts. A model is
    pinned by its digest, so its file cannot be converted.
    """
    import numpy as np

    with path.open("rb") as file:
        if file.read(len(np.lib.format.MAGIC_PREFIX)) != np.lib.format.MAGIC_PREFIX:
            return None
        file.seek(0)
        return [[np.load(file) for _ in range(4)] for _ in range(2)]
