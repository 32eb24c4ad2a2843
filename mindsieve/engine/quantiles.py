"""Quantiles of a score in a crawl drop, for each language and domain.

Simplified and Traditional Chinese get separate quantiles, where each has enough documents.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from mindsieve.config.overrides import Grouped
from mindsieve.documents import Documents
from mindsieve.engine.groups import group_keys, labels, thresholds
from mindsieve.io.hashing import key_of
from mindsieve.workspace.columns import open_documents, read_table, write_table
from mindsieve.workspace.folder import Workspace
from mindsieve.workspace.jobs import Job, JobResult
from mindsieve.workspace.shard import Shard, crawl_drop_of

if TYPE_CHECKING:
    import pandas as pd

LEAST_GROUP = 30  # a domain with fewer scored documents takes its language's cut
LEAST_LABELLED_GROUP = 100  # the same for a domain that is only a label, so that a small corpus is not cut in scraps
# The first group that is large enough gives the cut. A model fitted mostly on Simplified finds all Traditional odd.
_TABLES = {"variant": ["lang", "domain", "traditional"], "domain": ["lang", "domain"], "lang": ["lang"]}


@dataclass(frozen=True)
class Cut:
    """Keeps a share of each group: the lowest scores, or else the highest. Null scores take no part."""

    layer: str
    column: str
    settings: Grouped
    share: str  # the name of the setting, which overrides can change
    keeps_highest: bool = False

    def job(self, shards: Sequence[Shard]) -> Job[JobResult]:
        keys = [found and found.key for found in (each.measurement_of(self.column) for each in shards)]
        scores = [(key, each.live_key, group_keys(each.measurements)) for key, each in zip(keys, shards, strict=True)]
        key = key_of("cuts", _TABLES, self.column, self._shares(), self.keeps_highest, scores)
        return Job(self.layer, "quantiles", crawl_drop_of(shards), key, partial(self._write, shards))

    def limits(self, folder: Path, documents: Documents) -> np.ndarray:
        """Each document's limit from the job's folder. NaN where it has no share, or its language no scores."""
        groups = _groups(documents).assign(share=thresholds(self.settings, self.share, documents))
        script, own, wider = (
            groups.merge(read_table(folder / f"{name}.parquet").to_pandas(), "left", on=[*keys, "share"])["limit"]
            for name, keys in _TABLES.items()
        )
        return script.fillna(own).fillna(wider).to_numpy(float)

    def _shares(self) -> list[float]:
        given = [getattr(self.settings, self.share), *(entry.get(self.share) for entry in self.settings.overrides)]
        return sorted({float(share) for share in given if share is not None})

    def _scores(self, documents: Documents) -> "pd.DataFrame":
        given = documents.values("domain_given") if documents.has("domain_given") else True
        return _groups(documents).assign(limit=documents.values(self.column).astype(float), given=given)

    def _write(self, shards: Sequence[Shard], workspace: Workspace, folder: Path) -> JobResult:
        return self.write_limits((open_documents(workspace, shard) for shard in shards), folder)

    def write_limits(self, opened: Iterable[Documents], folder: Path) -> JobResult:
        import pandas as pd

        scores = pd.concat(self._scores(each) for each in opened)
        scores = scores.dropna()
        for name, keys in _TABLES.items():
            groups = scores.groupby(keys)["limit"]
            large = groups.size() >= (1 if name == "lang" else LEAST_LABELLED_GROUP)
            if name == "domain":
                large |= scores.groupby(keys)["given"].sum() >= LEAST_GROUP
            limits = [
                groups.quantile(1 - share if self.keeps_highest else share)[large].reset_index().assign(share=share)
                for share in self._shares()
            ]
            write_table(pa.Table.from_pandas(pd.concat(limits), preserve_index=False), folder / f"{name}.parquet")
        return JobResult(len(scores), len(scores))


def _groups(documents: Documents) -> "pd.DataFrame":
    groups = pa.table({group: labels(documents, group) for group in ("lang", "domain", "variant")}).to_pandas()
    return groups.assign(traditional=groups.pop("variant") == "traditional")
