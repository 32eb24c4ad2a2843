"""Whether a rerun could fit another n-gram model, which would make every stored score void."""

from collections import Counter

import numpy as np
import pyarrow.compute as pc

from mindsieve.config.recipe import Recipe
from mindsieve.engine.groups import labels
from mindsieve.engine.sampling import size_of
from mindsieve.text.language_codes import short_code
from mindsieve.tuning.outcomes import Outcomes
from mindsieve.workspace.shard import crawl_drop_of


def may_be_refitted(outcomes: Outcomes, recipe: Recipe, arriving: np.ndarray) -> bool:
    """A missing or provisional model gives way once enough text of its language arrives in one crawl drop."""
    from mindsieve.layers.ppl.fitting import bytes_to_refit
    from mindsieve.layers.ppl.layer import ANY_LANGUAGE

    languages = list(map(short_code, recipe.language.keep)) if recipe.language.enabled else [ANY_LANGUAGE]
    needed = bytes_to_refit(outcomes.corpus.workspace, recipe.ppl, languages)
    sizes = Counter[tuple[str, str]]()  # by crawl drop and language
    for _, documents in outcomes.documents(arriving) if needed else ():
        for language, least in needed.items():
            is_own = pc.equal(labels(documents, "lang"), language if recipe.language.enabled else "")
            if pc.any(is_own).as_py():
                group = crawl_drop_of([outcomes.shards[documents.shard_number]]), language
                sizes[group] += size_of(documents.text.filter(is_own))
                if sizes[group] >= least:
                    return True
    return False
