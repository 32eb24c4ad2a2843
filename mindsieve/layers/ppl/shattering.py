"""Refuses a model whose tokenizer shatters a language, as an English one does Chinese.

Such a model mostly predicts the next byte of a character, which is as easy in word salad as in prose.
"""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow.compute as pc

from mindsieve.config.errors import WrongCall
from mindsieve.engine.runner import Runner
from mindsieve.io.hashing import key_of
from mindsieve.layers.ppl.checkpoints import load_tokenizer
from mindsieve.layers.ppl.layer import ANY_LANGUAGE
from mindsieve.layers.ppl.neural import NeuralPpl
from mindsieve.models.model_tokenizer import ModelTokenizer
from mindsieve.workspace.columns import open_documents
from mindsieve.workspace.folder import Workspace
from mindsieve.workspace.jobs import Job, JobResult
from mindsieve.workspace.shard import Shard, crawl_drop_of

MOST_FRAGMENTS = 0.7  # on Chinese, English tokenizers have over 0.8, and small multilingual ones about 0.5
_MOST_SHARDS, _DOCUMENTS_A_SHARD, _CHARACTERS = 16, 64, 2000  # the sample of each language


def fragment_share(tokenizer: ModelTokenizer, texts: list[str]) -> float:
    """Of the tokens beyond ASCII, those that are unknown or hold only part of a character.

    So code amid Chinese hides nothing. They count as at least a quarter of all, so a few odd signs show nothing.
    """
    tokens, beyond_ascii, broken = tokenizer.spelling(texts).sum(axis=1)
    return float(broken / max(beyond_ascii, tokens / 4, 1))


def refuse_shattering(runner: Runner, layer: NeuralPpl, shards: Sequence[Shard]) -> None:
    """It looks at the documents that would be scored, so a language that is kept but absent stops nothing."""
    inputs = [([found.key for found in shard.measurements.values()], shard.live_key) for shard in shards]
    key = key_of("shattering", layer.models, layer.settings.deciding_settings(), layer.decision_inputs, inputs)
    (result,) = runner.run([Job("ppl", "tokenizer", crawl_drop_of(shards), key, partial(_sample, layer, shards))])
    if not result.entered and any(shard.live_count for shard in shards):
        runner.note(
            f"ppl.model scored nothing in {crawl_drop_of(shards)}: its languages and selection fit no document."
        )
    for language, share in result.facts.items():
        if share > MOST_FRAGMENTS:
            text = "this text" if language == ANY_LANGUAGE else f"the {language} text"
            raise WrongCall(
                f"ppl.model: the tokenizer of {layer.by_language[language].path} shatters {text}: {share:.0%} of the "
                "tokens beyond ASCII are unknown or only part of a character, so its scores would mean nothing. "
                "Name a model that knows the language, or give this one only its own, as in ppl.model={en: NAME}."
            )


def _sample(layer: NeuralPpl, shards: Sequence[Shard], workspace: Workspace, folder: Path) -> JobResult:
    shares, seen = {}, 0
    for one_pass in layer.passes():
        ((language, model),) = one_pass.by_language.items()
        samples: list[list[str]] = []
        for shard in shards:
            documents = open_documents(workspace, shard)
            if len(documents) and len(wanted := np.flatnonzero(one_pass.wanted(documents))):
                texts = documents.where(wanted[:: -(-len(wanted) // _DOCUMENTS_A_SHARD)]).text
                samples.append(pc.utf8_slice_codeunits(texts, 0, _CHARACTERS).to_pylist())
            if len(samples) == _MOST_SHARDS:
                break
        sample = [text for some in samples for text in some]
        shares[language], seen = fragment_share(load_tokenizer(model), sample), seen + len(sample)
    return JobResult(seen, seen, facts=shares)
