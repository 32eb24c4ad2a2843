"""`mindsieve.load_dataset`: opens a published version as a MindSpore dataset, with equally many rows for each rank."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from mindsieve.config.errors import WrongCall
from mindsieve.formats.mindrecord import NO_SCORE, SCORE_COLUMNS, open_mindrecord, padding_values, row_sampler
from mindsieve.query.version_files import find_version, mindrecord_files
from mindsieve.workspace.versions import TRAIN, counts_of, read_manifest


def load_dataset(
    folder: str | Path,
    num_shards: int = 1,
    shard_id: int = 0,
    split: str = TRAIN,
    *,
    columns: Sequence[str] | None = None,
    batch_size: int | None = None,
    drop_remainder: bool = False,
    max_ppl: float | None = None,
    min_quality: float | None = None,
    **options: Any,
) -> Any:
    version = find_version(folder)
    manifest = read_manifest(version)
    paths, schema = [version / name for name in mindrecord_files(version, manifest, split)], manifest["mindrecord"]
    if not 0 <= shard_id < num_shards:
        raise WrongCall(f"shard_id {shard_id} is not one of {num_shards} shards, which count from 0")
    if columns is not None:
        if isinstance(columns, str) or not columns or not schema.keys() >= set(columns):
            raise WrongCall(f"columns is {columns!r}; it must list some of {', '.join(schema)}")
        options["columns_list"] = list(columns)
    rows = counts_of(manifest, split)["rows"]
    if max_ppl is not None or min_quality is not None:
        passing = _passing_rows(paths, max_ppl, min_quality)
        if (rows := len(passing) - len(passing) % num_shards) == 0:
            raise WrongCall(f"{len(passing)} rows of {version} pass the filter, too few for {num_shards} shards")
        options["sampler"] = row_sampler(passing[shard_id:rows:num_shards].tolist(), options.pop("shuffle", False))
    elif rows % num_shards:
        raise WrongCall(
            f"{version} has {rows:,} rows, and MindSpore would repeat some to fill {num_shards} shards; "
            f"run again with --set export.ranks={num_shards}"
        )
    else:
        options = {"shuffle": False, "num_shards": num_shards, "shard_id": shard_id, **options}
    dataset = open_mindrecord(paths, **options)
    if columns is not None:
        dataset = dataset.project(list(columns))  # in that order, for a model that takes them by position
    if batch_size is None:
        return dataset
    if batch_size < 1 or (drop_remainder and batch_size > rows // num_shards):
        raise WrongCall(f"batch_size is {batch_size}, and each shard has {rows // num_shards:,} rows")
    varying = [name for name in options.get("columns_list") or schema if schema[name].get("shape") == [-1]]
    if not varying:
        return dataset.batch(batch_size, drop_remainder)
    filling = padding_values(manifest["recipe"]["export"]["layout"], manifest["models"]["tokenizer"]["pad_id"])
    return dataset.padded_batch(batch_size, drop_remainder, pad_info={name: (None, filling[name]) for name in varying})


def _passing_rows(paths: list[Path], max_ppl: float | None, min_quality: float | None) -> np.ndarray:
    """The rows within the limits. They are chosen up front, since filtering in training would leave ranks uneven."""
    scores = open_mindrecord(paths, columns_list=list(SCORE_COLUMNS), shuffle=False).batch(4096)
    batches = list(scores.create_dict_iterator(num_epochs=1, output_numpy=True))
    passes = []
    for name, limit, holds in (("ppl", max_ppl, np.less_equal), ("quality_score", min_quality, np.greater_equal)):
        if limit is not None:
            values = np.concatenate([batch[name] for batch in batches])
            if (values == NO_SCORE).all():
                raise WrongCall(f"no row has a {name} to filter by; the layer that measures it was off")
            passes.append(holds(values, limit) | (values == NO_SCORE))
    return np.flatnonzero(np.all(passes, axis=0))
