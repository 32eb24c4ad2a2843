"""Projects the size and cost of a full run from the run on a sample.

The sample goes through one worker in parts. The first part pays for start-up, the last is tiny and so shows the fixed
cost of a task, and those between give the cost of a byte. A step over the whole sample runs twice, and the second time
counts.

Prefect's own work, the report and the PDF reader's process are not counted. A tokenizer that was trained on the sample
fits it too well, so the projected number of tokens is then too low.
"""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from mindsieve.config.recipe import Recipe
from mindsieve.config.section import ModelSection
from mindsieve.io.readers.record import Record
from mindsieve.tuning.input_sample import Sample, size_of
from mindsieve.workspace import journal
from mindsieve.workspace.folder import Workspace
from mindsieve.workspace.jobs import TRAIN_STEP
from mindsieve.workspace.ledger import Ledger
from mindsieve.workspace.state import PINS, Dataset

_PARTS, _TINY = 3, 2  # ordinary parts, and the records of the last one


def split(records: list[Record]) -> list[list[Record]]:
    """Splits the sample into parts of similar make-up, and a tiny last one."""
    parts = [records[_TINY + first :: _PARTS] for first in range(_PARTS)]
    return [part for part in [*parts, records[:_TINY]] if part]


def project(workspace: Workspace, dataset: Dataset, sample: Sample) -> dict[str, Any]:
    recipe = Recipe.model_validate(dataset.recipe)
    sizes = np.array([sum(map(size_of, part)) for part in split(sample.records)])
    by_bytes, by_count = sample.all_bytes / sizes.sum(), sample.all_records / len(sample.records)
    cpu, npus = (_seconds(workspace, dataset, sizes, sample.all_bytes, clock) for clock in ("cpu_seconds", "seconds"))
    on_npus = [
        name for name, each in recipe.layers().items() if isinstance(each, ModelSection) and each.target == "ascend"
    ]
    layers = {
        stage.layer: {
            "kept": round(stage.left * by_count),
            "disk_bytes": _disk(workspace, stage.layer, by_bytes),
            "cpu_hours": cpu[stage.layer] / 3600,
            "card_hours": npus[stage.layer] / 3600 * (stage.layer in on_npus),
        }
        for stage in dataset.funnel()
    }
    return {
        "sample": {"documents": len(sample.records)}
        | {name: getattr(sample, name) for name in ("files", "files_read", "stored_bytes", "stored_bytes_read")},
        "read": round(sample.all_records),
        "kept": round(dataset.counts()["kept"] * by_count),
        "tokens": dataset.tokens and round(dataset.tokens * by_bytes),
        **{name: sum(each[name] for each in layers.values()) for name in ("disk_bytes", "cpu_hours", "card_hours")},
        "layers": layers,
        "caveats": list(_caveats(recipe, sample, bool(on_npus))),
    }


def _seconds(workspace: Workspace, dataset: Dataset, sizes: np.ndarray, total: float, clock: str) -> dict[str, float]:
    """By layer: what the sample took, and the rest of the input at the cost of a byte."""
    bundles = [bundle.stored for bundle in Ledger.load(workspace).bundles()]
    parts = {f"drop-1/bundle-{index}": index for index in range(len(bundles))}
    parts |= {shard.name: bundles.index(shard.records.rsplit("/", 2)[0]) for shard in dataset.shards}
    by_part: dict[str, np.ndarray] = defaultdict(lambda: np.zeros(len(sizes)))
    spent, rates = defaultdict[str, float](float), defaultdict[str, float](float)
    entries = [entry for entry in journal.read(workspace) if getattr(entry, clock)]
    for entry in entries:
        spent[entry.layer] += getattr(entry, clock)
        if entry.parts[0] in parts:
            by_part[entry.layer][parts[entry.parts[0]]] += getattr(entry, clock)
    for layer, seconds in by_part.items():
        rates[layer] = _cost_of_a_byte(seconds.tolist(), sizes.tolist())
    for entry in entries:  # steps over the whole crawl drop, less what any task costs
        if entry.parts[0] not in parts and entry.step != TRAIN_STEP:
            rates[entry.layer] += max(getattr(entry, clock) - by_part[entry.layer][-1], 0) / sizes.sum()
    rest = max(total - sizes.sum(), 0)
    return {layer: float(spent[layer] + rates[layer] * rest) for layer in dataset.layers}


def _cost_of_a_byte(seconds: list[float], sizes: list[int]) -> float:
    """The lowest cost among the parts, since any of them may have been the first to load something."""
    larger = [(spent, size) for spent, size in zip(seconds, sizes, strict=True) if size > sizes[-1]]
    return max(min(((spent - seconds[-1]) / (size - sizes[-1]) for spent, size in larger), default=0), 0)


def _disk(workspace: Workspace, layer: str, factor: float) -> int:
    """The layer's projected bytes. Trained models do not grow, and a version's files are only links to those of
    `export`.
    """
    models = {workspace.store / pin["file"] for pin in (workspace.read_json(PINS) or {}).values()}
    total = 0.0
    for path in filter(Path.is_file, (workspace.store / layer).rglob("*")):
        size = min(path.stat().st_size, 512 * path.stat().st_blocks)  # a small MindRecord file is mostly a hole
        total += size if path in models or path.suffix == ".json" else size * factor
    return round(total)


def _caveats(recipe: Recipe, sample: Sample, has_npus: bool) -> Iterator[str]:
    yield (
        "A sample understates duplicates and site templates, since it seldom holds both copies: "
        "the full run keeps fewer documents and tokens."
    )
    if sample.starts_only:
        yield (
            f"Only the start of {sample.starts_only:,} of the files was read, as their format allows nothing else. "
            "If a file is sorted, its start is not typical."
        )
    if recipe.export.enabled and not recipe.export.tokenizer:
        yield "The tokenizer was trained on the sample itself, so it needs fewer tokens than the full run's will."
    if recipe.mix.enabled:
        yield "mix.budget and the validation split's size are not scaled to the sample, so these figures are rough."
    if not has_npus and (recipe.ppl.model or recipe.quality.enabled or recipe.semantic.enabled):
        yield "The models ran on the CPU. For NPU hours, run the sample with the recipe's `pool` or `device`."
