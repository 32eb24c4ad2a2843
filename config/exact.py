"""The `exact` section of a recipe."""

from typing import Literal

from mindsieve.config.dedup import DedupSettings
from mindsieve.config.section import setting


class ExactSettings(DedupSettings):
    """Drops exact duplicates, ignoring case, white space and NFKC differences."""

    method: Literal["hash", "bloom"] = setting(
        "hash",
        "`hash` compares 128-bit hashes. `bloom` needs less memory and disk, but drops a few unique documents and "
        "cannot name the kept copy.",
    )
    error_rate: float = setting(1e-6, "The false positive rate of `bloom`.", ge=1e-9, le=0.1)
