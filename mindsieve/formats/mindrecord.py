"""The columns of a training row in MindRecord, and how to open the files with MindSpore's reader.

`mindrecord_writer` writes the files.
"""

from pathlib import Path
from typing import Any

from mindsieve.config.export import ExportSettings

NO_SCORE = -1.0
NO_LANGUAGE = "und"
NO_LABEL = -100  # MindFormers' `ignore_token_id`
TOKEN_COLUMNS = ("input_ids", "labels", "loss_mask", "position_ids", "attention_mask")
SCORE_COLUMNS = ("quality_score", "ppl")
_LEGACY_EXTRA = {"input_ids": 1, "labels": 1, "position_ids": 0, "attention_mask": 0}  # beyond `seq_length`


def row_schema(settings: ExportSettings) -> dict[str, dict[str, Any]]:
    """The columns, as the manifest lists them. A shape of -1 varies by row, and `none` stands for a missing value."""
    extra = dict.fromkeys(TOKEN_COLUMNS, 0) if settings.layout == "shifted" else _LEGACY_EXTRA
    varies = settings.packing == "documents"
    return {
        **{name: {"type": "int32", "shape": [-1 if varies else settings.seq_length + n]} for name, n in extra.items()},
        **{name: {"type": "float32", "none": NO_SCORE} for name in SCORE_COLUMNS},
        "lang": {"type": "string", "none": NO_LANGUAGE},
    }


def padding_values(layout: str, pad_id: int) -> dict[str, int]:
    """What each token column holds in padding."""
    labels = NO_LABEL if layout == "legacy" else pad_id
    return dict.fromkeys(TOKEN_COLUMNS, 0) | {"input_ids": pad_id, "labels": labels}


def open_mindrecord(paths: list[Path], **options: Any) -> Any:
    from mindspore.dataset import MindDataset

    return MindDataset([str(path) for path in paths], **options)


def row_sampler(rows: list[int], shuffle: bool = False) -> Any:
    """A sampler that makes MindDataset read only these rows."""
    from mindspore.dataset import SubsetRandomSampler, SubsetSampler

    return (SubsetRandomSampler if shuffle else SubsetSampler)(rows)
