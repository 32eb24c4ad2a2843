"""Fits and pins a bigram model for each language that is kept."""

from collections.abc import Sequence

from mindsieve.config.ppl import PplSettings
from mindsieve.engine.pins import Trainee, pin_models, read_pins
from mindsieve.engine.runner import Runner
from mindsieve.layers.ppl import bigrams
from mindsieve.layers.ppl.layer import ANY_LANGUAGE, LanguageModel
from mindsieve.layers.ppl.reference import reference_models
from mindsieve.workspace.folder import Workspace
from mindsieve.workspace.shard import Shard

LEAST_BYTES = 500_000


def fit_models(
    runner: Runner, settings: PplSettings, languages: Sequence[str], shards: Sequence[Shard]
) -> dict[str, LanguageModel]:
    given = reference_models(settings.ngram)
    if given and (lacking := [language for language in languages if language not in given]):
        runner.note(f"ppl.ngram has no model for {', '.join(lacking)}, so this corpus's own is used there.")
    pin_models(runner, [_trainee(settings, language) for language in languages if language not in given], shards)
    return pinned_models(runner.workspace, settings, languages)


def pinned_models(workspace: Workspace, settings: PplSettings, languages: Sequence[str]) -> dict[str, LanguageModel]:
    """For the languages that have one, which those with too little text do not."""
    if not settings.enabled:
        return {}
    pins = read_pins(workspace, [_trainee(settings, language) for language in languages])
    found, given = zip(languages, pins, strict=True), reference_models(settings.ngram)
    own = {name: LanguageModel(str(workspace.store / pin.file), pin.digest) for name, pin in found if pin}
    return own | {language: given[language] for language in languages if language in given}


def bytes_to_refit(workspace: Workspace, settings: PplSettings, languages: Sequence[str]) -> dict[str, int]:
    """For the languages whose model is missing or provisional, the text from which a run fits one."""
    given = reference_models(settings.ngram)
    trainees = {language: _trainee(settings, language) for language in languages if language not in given}
    found = zip(trainees, trainees.values(), read_pins(workspace, list(trainees.values())), strict=True)
    return {language: each.needs(pin) for language, each, pin in found if pin is None or pin.provisional}


def _trainee(settings: PplSettings, language: str) -> Trainee:
    return Trainee(
        layer="ppl",
        name=f"n-gram model ({language})",
        settings=bigrams.VERSION,
        language=None if language == ANY_LANGUAGE else language,
        least_bytes=LEAST_BYTES,
        sample_bytes=int(settings.sample_mb * 1e6),
        train=bigrams.fit,
        load=bigrams.load,
    )
