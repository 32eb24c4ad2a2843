"""Fits and pins a bigram model for each language that is kept."""

from collections.abc import Sequence

from mindsieve.config.ppl import PplSettings
from mindsieve.pins import Trainee, pin_models
from mindsieve.ppl import bigrams
from mindsieve.ppl.layer import ANY_LANGUAGE, LanguageModel
from mindsieve.runner import Runner
from mindsieve.workspace.shard import Shard

LEAST_BYTES = 500_000


def fit_models(
    runner: Runner, settings: PplSettings, languages: Sequence[str], shards: Sequence[Shard]
) -> dict[str, LanguageModel]:
    """The languages that have a model, which those with too little text among the shards do not."""
    trainees = [
        Trainee(
            layer="ppl",
            name=f"n-gram model ({language})",
            settings=bigrams.VERSION,
            language=None if language == ANY_LANGUAGE else language,
            least_bytes=LEAST_BYTES,
            sample_bytes=int(settings.sample_mb * 1e6),
            train=bigrams.fit,
        )
        for language in languages
    ]
    pins = zip(languages, pin_models(runner, trainees, shards), strict=True)
    return {name: LanguageModel(str(runner.workspace.store / pin.file), pin.digest) for name, pin in pins if pin}
