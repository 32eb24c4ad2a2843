"""Opens MindRecord files with MindSpore's own reader."""

from pathlib import Path
from typing import Any


def open_mindrecord(paths: list[Path], **options: Any) -> Any:
    from mindspore.dataset import MindDataset

    return MindDataset([str(path) for path in paths], **options)


def row_sampler(rows: list[int], shuffle: bool = False) -> Any:
    """Has MindDataset read these rows only."""
    from mindspore.dataset import SubsetRandomSampler, SubsetSampler

    return (SubsetRandomSampler if shuffle else SubsetSampler)(rows)
