"""Finds and checks the recipe's neural models before any work, and loads them once in each worker."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from mindsieve.config.errors import WrongCall
from mindsieve.config.ppl import PplSettings
from mindsieve.config.section import Device
from mindsieve.layers.ppl.layer import ANY_LANGUAGE, LanguageModel
from mindsieve.models.decoder_files import Unsupported, check_checkpoint, read_checkpoint, read_config
from mindsieve.models.device import start
from mindsieve.models.hub import fetch_folder, model_files
from mindsieve.models.model_tokenizer import TOKENIZER_FILES, ModelTokenizer, read_tokenizer
from mindsieve.models.weights import WEIGHTS, model_digest
from mindsieve.text.language_codes import KNOWN, short_code

if TYPE_CHECKING:
    from mindsieve.models.decoder_scoring import Scorer

FILES = ("config.json", WEIGHTS)


def neural_models(settings: PplSettings, languages: Sequence[str]) -> dict[str, LanguageModel]:
    """For those of the kept languages that the recipe gives one. Each path is a folder."""
    if not settings.enabled or settings.model is None:
        return {}
    if isinstance(settings.model, str):
        names = dict.fromkeys(languages, settings.model)
    elif ANY_LANGUAGE in languages:
        raise WrongCall(
            "ppl.model: a model for each language needs the `language` layer; turn it on, or name one model"
        )
    else:
        if unknown := [code for code in settings.model if short_code(code) not in {*KNOWN, *languages}]:
            raise WrongCall(f"ppl.model: {unknown[0]!r} is not a known language code; use codes such as zh and en")
        names = {short_code(code): name for code, name in settings.model.items() if short_code(code) in languages}
        if not names:
            raise WrongCall(f"ppl.model has no model for any language that is kept ({', '.join(languages)})")
    found = {name: _checked(name, settings.window) for name in set(names.values())}
    return {language: found[name] for language, name in sorted(names.items())}


def files_of(model: LanguageModel) -> list[Path]:
    return _files_in(Path(model.path))


def _files_in(folder: Path) -> list[Path]:
    """Only those that are read, so that two copies of a model have one hash."""
    return model_files(folder, [*FILES, *TOKENIZER_FILES[: 1 if (folder / TOKENIZER_FILES[0]).exists() else None]])


def _checked(name: str, window: int) -> LanguageModel:
    try:
        read_config(fetch_folder("ppl.model", name, FILES[:1]))  # before gigabytes are downloaded in vain
        folder = fetch_folder("ppl.model", name, FILES, TOKENIZER_FILES).absolute()
        check_checkpoint(folder, config := read_config(folder))
        model = LanguageModel(str(folder), model_digest(_files_in(folder)))
        if config.positions < window:
            raise Unsupported(f"it knows {config.positions} positions; lower ppl.window and ppl.stride to fit")
        if (size := load_tokenizer(model).size) > config.vocabulary:
            raise Unsupported(f"its tokenizer has {size:,} ids, and its network only {config.vocabulary:,}")
    except (Unsupported, OSError) as error:
        raise WrongCall(f"ppl.model: {name} cannot be used: {error}") from None
    return model


@cache
def load_tokenizer(model: LanguageModel) -> ModelTokenizer:
    try:
        return read_tokenizer(Path(model.path))
    except Exception as error:  # the library raises no narrower type
        raise Unsupported(f"its tokenizer is not usable: {error}") from None


@cache
def load_scorer(model: LanguageModel, device: Device, precision: str | None) -> "Scorer":
    usual = start(device)
    import mindspore

    from mindsieve.models.decoder_scoring import Scorer

    config = read_config(folder := Path(model.path))
    return Scorer(config, read_checkpoint(folder, config), getattr(mindspore, precision) if precision else usual)
