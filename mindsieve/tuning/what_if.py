"""What `mindsieve tune` reports for new settings: the predicted counts, examples, and caveats."""

from collections.abc import Iterator, Mapping
from importlib.metadata import version
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mindsieve.config.errors import WrongCall
from mindsieve.config.ineffective import dotted_keys, refuse_ineffective
from mindsieve.config.recipe import Recipe
from mindsieve.privacy.outputs import mask_json
from mindsieve.query.corpus import Corpus
from mindsieve.recipes.changes import changes, check_tunable, with_settings
from mindsieve.recipes.data_prerequisites import refuse_ineffective_on_data
from mindsieve.tuning.outcomes import KEPT, SHOWN, Outcomes, by_place
from mindsieve.tuning.prediction import CAUSES, Prediction
from mindsieve.workspace.ledger import Ledger
from mindsieve.workspace.state import Dataset, LastRun
from mindsieve.workspace.versions import MANIFEST, read_manifest

_DISPLACING = (
    "Documents that return meet dedup again, where one can take the place of a kept copy and free that one's copies. "
    "Those are not counted, so the range is an estimate."
)


class WhatIf:
    """Checks the settings, and predicts a rerun with them.

    `sides` has a mask each for the documents that would be lost, be gained, or cannot be decided without a run.
    """

    def __init__(self, outcomes: Outcomes, settings: Mapping[str, Any]) -> None:
        self.outcomes, stored = outcomes, outcomes.corpus.dataset.recipe
        self.old, self.new = with_settings(stored, {}), with_settings(stored, settings)
        check_tunable(self.old, self.new)
        typed = dotted_keys(settings)
        refuse_ineffective(self.new, typed, typed, self.old)
        refuse_ineffective_on_data(outcomes.corpus.workspace, self.new, typed, outcomes.shards, typed, self.old)
        try:
            self.prediction = found = Prediction(outcomes, self.old, self.new)
        except KeyError as error:
            raise WrongCall(f"{error.args[0]}, which these settings need; `mindsieve run` measures it") from None
        was_kept, sure = outcomes.codes == KEPT, found.alive & (found.uncertainty == 0)
        self.staying = was_kept & sure
        self.sides = {"lost": was_kept & ~found.alive, "gained": sure & ~was_kept, "undecided": found.alive & ~sure}

    def summary(self, examples: int) -> dict[str, Any]:
        outcomes, found, dataset = self.outcomes, self.prediction, self.outcomes.corpus.dataset
        counts = {side: int(np.count_nonzero(chosen)) for side, chosen in self.sides.items()}
        least = int(np.count_nonzero(self.staying)) + counts["gained"]
        caveats = [*[_DISPLACING] * found.may_displace, *_staleness(outcomes.corpus), *_unmeasured(dataset, self.new)]
        is_exact = not counts["undecided"] and not caveats
        causes = np.bincount(found.uncertainty[self.sides["undecided"]], minlength=len(CAUSES))
        chosen = outcomes.examples(list(self.sides.values()), examples) if examples else [np.empty(0, int)] * 3
        lines = by_place(self._tables(np.unique(np.hstack(chosen))))
        changed = changes(self.old.model_dump(mode="json"), self.new.model_dump(mode="json"))
        return {
            "changes": mask_json([each._asdict() for each in changed], dataset.mask, numbers=False),
            "read": len(outcomes.codes),
            "kept_before": dataset.counts()["kept"],
            "exact": is_exact,
            "kept": least if is_exact else None,
            "kept_range": [least, least + counts["undecided"]],
            **counts,
            "lost_tokens": dataset.tokens and int(np.nansum(outcomes.column("tokens", self.sides["lost"]))),
            "lost_by": outcomes.count(found.codes[self.sides["lost"]]),
            "gained_from": outcomes.count(outcomes.codes[self.sides["gained"]]),
            "undecided_by": {name: int(count) for name, count in zip(CAUSES, causes, strict=True) if count},
            "undecided_from": outcomes.count(outcomes.codes[self.sides["undecided"]]),
            "caveats": caveats,
            "examples": {side: [lines[at] for at in some] for side, some in zip(self.sides, chosen, strict=True)},
        }

    def documents(self, side: str) -> Iterator[pa.Table]:
        return (table for _, table in self._tables(np.flatnonzero(self.sides[side])))

    def _tables(self, places: np.ndarray) -> Iterator[tuple[np.ndarray, pa.Table]]:
        """`reason`, `value` and `limit` are the new ones of a lost document, and the old ones of any other."""
        found, reasons, causes = self.prediction, pa.array(self.outcomes.reasons), pa.array([None, *CAUSES[1:]])
        for some, table in self.outcomes.tables(places, SHOWN):
            is_lost, columns = self.sides["lost"][some], dict(zip(SHOWN, table.columns, strict=True))
            new = {"reason": reasons.take(found.codes[some])}
            for name, values in (("value", found.values), ("limit", found.limits)):
                new[name] = pa.array(values[some], from_pandas=True).cast(pa.string()).cast(pa.float64())  # 0.3 as 0.3
            columns |= {name: pc.if_else(is_lost, values, columns[name]) for name, values in new.items()}
            yield some, pa.table(columns | {"doubt": causes.take(found.uncertainty[some] * ~is_lost)})


def _unmeasured(dataset: Dataset, recipe: Recipe) -> Iterator[str]:
    """A caveat for each layer that is on in the recipe, and did not exist when the dataset was made."""
    for name, section in recipe.layers().items():
        if section.enabled and name not in dataset.recipe:
            yield f"The newest version was made without the layer {name}, so what that would drop is not counted."


def _staleness(corpus: Corpus) -> Iterator[str]:
    """Caveats for what would make a rerun differ even under the same recipe."""
    workspace, last_run = corpus.workspace, LastRun.load(corpus.workspace)
    if not (workspace.latest / MANIFEST).exists() or corpus.dataset.held:
        return
    manifest = read_manifest(workspace.latest)
    if (release := manifest["mindsieve_version"]) != version("mindsieve"):
        yield f"mindsieve {release} published the newest version, and this release may measure differently."
    published = sum(len(crawl_drop["files"]) for crawl_drop in manifest["crawl_drops"])
    if published != len(list(Ledger.load(workspace).files())) or not last_run.finished:
        yield "Files were added or forgotten, or a run was left unfinished. The figures are of the newest version."
