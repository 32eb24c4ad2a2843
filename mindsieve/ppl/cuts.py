"""The perplexity quantile of each language and domain in a crawl drop."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from mindsieve.documents import Documents
from mindsieve.workspace.columns import open_documents, read_table, write_table
from mindsieve.workspace.folder import Workspace
from mindsieve.workspace.jobs import Job, Receipt
from mindsieve.workspace.keys import key_of
from mindsieve.workspace.shard import Shard, crawl_drop_of

if TYPE_CHECKING:
    import pandas as pd

LEAST_GROUP = 30  # a domain with fewer scored documents takes its language's cut
_GROUP = ["lang", "domain"]


def cuts_job(shards: Sequence[Shard], quantile: float) -> Job:
    key = key_of("cuts", quantile, [(shard.measurements["ppl"].key, shard.live_key) for shard in shards])
    return Job("ppl", "quantiles", crawl_drop_of(shards), key, partial(_write_cuts, shards, quantile))


def read_cuts(folder: Path, documents: Documents) -> np.ndarray:
    """Each document's highest allowed perplexity, or NaN where its language has no scores."""
    by_domain, by_language = (read_table(folder / f"{name}.parquet").to_pandas() for name in ("domain", "lang"))
    groups = _groups(documents)
    own = groups.merge(by_domain, "left", on=_GROUP)["ppl"]
    return own.fillna(groups.merge(by_language, "left", on="lang")["ppl"]).to_numpy()


def _groups(documents: Documents) -> "pd.DataFrame":
    labels = {name: documents.column(name) if documents.has(name) else pa.nulls(len(documents)) for name in _GROUP}
    return pa.table({name: values.cast(pa.large_string()).fill_null("") for name, values in labels.items()}).to_pandas()


def _write_cuts(shards: Sequence[Shard], quantile: float, workspace: Workspace, folder: Path) -> Receipt:
    import pandas as pd

    opened = (open_documents(workspace, shard) for shard in shards)
    scores = pd.concat(_groups(documents).assign(ppl=documents.values("ppl")).dropna() for documents in opened)
    domains = scores.groupby(_GROUP)["ppl"]
    cuts = {
        "domain": domains.quantile(quantile)[domains.size() >= LEAST_GROUP],
        "lang": scores.groupby("lang")["ppl"].quantile(quantile),
    }
    for name, values in cuts.items():
        write_table(pa.Table.from_pandas(values.reset_index()), folder / f"{name}.parquet")
    return Receipt(len(scores), len(scores))
