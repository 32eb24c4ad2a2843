"""Finds a model by its folder or hub name. One that is already on this host is used without asking the hub."""

import hashlib
import os
import re
import shutil
import urllib.request
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from http.client import HTTPException
from pathlib import Path
from typing import Any

from mindsieve.config.errors import WrongCall
from mindsieve.io.locations import draft_of, without_credentials

MODELS_VARIABLE = "MINDSIEVE_MODELS"  # a folder that `mindsieve models fetch` filled
_NAME = re.compile(r"(?:\w[\w.-]*/)?\w[\w.-]*")
_REPOSITORY_AND_FILE = re.compile(r"(\w[\w.-]*/\w[\w.-]*)(?:/(.+))?")
_FASTTEXT_SUFFIXES = (".bin", ".ftz")
_ANSWER_SECONDS = 8
_ADVICE = (
    "Name a folder that holds the model, or set HF_ENDPOINT to a mirror, or run `mindsieve models fetch` on a "
    f"connected host and set {MODELS_VARIABLE} to a copy of its folder."
)
_CONVERTING = (
    ". A pytorch_model.bin is never read, since it can run code: load the model once with transformers or "
    "sentence-transformers, call `save_pretrained`, and name that folder."
)
_gathering: ContextVar[tuple[Path, list[str]] | None] = ContextVar("gathering", default=None)


def fetch_folder(setting: str, name: str, needed: Sequence[str], optional: Sequence[str] = ()) -> Path:
    """A folder with a match for each glob in `needed`. Only the files that the globs name are downloaded."""
    folder = Path(name).expanduser()
    if not folder.is_dir():
        if folder.exists():
            raise WrongCall(f"{setting}: {name} is a file; name the folder that holds the model")
        if not _NAME.fullmatch(name):
            raise WrongCall(f"{setting}: there is no folder called {name}")
        folder = _prefetched(name, needed) or _from_hub(setting, name, needed, [*needed, *optional])
        _copy_if_gathering(name, folder, [*needed, *optional])
    if missing := _missing(folder, needed):
        hint = _CONVERTING * any(pattern.endswith(".safetensors") for pattern in missing)
        raise WrongCall(f"{setting}: {name} has no {' and no '.join(missing)}{hint}")
    return folder


def fetch_fasttext(setting: str, name: str, beside: Sequence[str] = ()) -> Path:
    """A fastText model from a file, a folder, or the hub's OWNER/REPOSITORY[/FILE]. `beside` is fetched too."""
    path = Path(name).expanduser()
    if path.is_file():
        return path.absolute()
    if name and path.is_dir():
        return path.absolute() / _only_fasttext(setting, name, [file.name for file in path.iterdir()])
    on_hub = _REPOSITORY_AND_FILE.fullmatch(name)
    if not on_hub or on_hub[1].endswith(_FASTTEXT_SUFFIXES) or Path(path.parts[0]).exists():
        raise WrongCall(f"{setting}: there is no file or folder called {name!r}")
    repository = on_hub[1]
    file = on_hub[2] or _only_fasttext(setting, repository, list_files(setting, repository, _FASTTEXT_SUFFIXES))
    return fetch_folder(setting, repository, [file], beside) / file


def fetch_published(setting: str, name: str, url: str, sha256: str) -> Path:
    """Downloads a file that its makers publish outside the hub, and checks its hash."""
    file = url.rpartition("/")[2]
    cache = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache").expanduser() / "mindsieve" / name
    folder = _prefetched(name, [file]) or cache
    if not (folder / file).exists():
        try:
            if os.environ.get("HF_HUB_OFFLINE", "").upper() in ("1", "ON", "YES", "TRUE"):
                raise OSError("HF_HUB_OFFLINE is set")
            with urllib.request.urlopen(url, timeout=_ANSWER_SECONDS) as response:
                content = response.read()
        except (OSError, HTTPException) as error:
            raise WrongCall(f"{setting}: {url} cannot be downloaded ({error}). {_ADVICE}") from None
        if hashlib.sha256(content).hexdigest() != sha256:
            raise WrongCall(f"{setting}: {url} gave another file than {name}. {_ADVICE}")
        with draft_of(folder / file) as draft:
            draft.write_bytes(content)
    _copy_if_gathering(name, folder, [file])
    return folder / file


def list_files(setting: str, name: str, suffixes: tuple[str, ...]) -> list[str]:
    """A hub model's files with those suffixes. The hub is asked only if this host has none."""
    for folder in filter(None, [_prefetched(name, []), _cached(name, [])]):
        if found := [path.name for path in folder.iterdir() if path.name.endswith(suffixes)]:
            return found
    with _hub_request(setting, name):
        return [file for file in _client().list_repo_files(name) if file.endswith(suffixes)]


def model_files(folder: Path, patterns: Iterable[str]) -> list[Path]:
    return sorted({path for pattern in patterns for path in folder.glob(pattern) if path.is_file()})


@contextmanager
def gathering(folder: str) -> Iterator[list[str]]:
    """For `mindsieve models fetch`: copies each model fetched inside the block into a folder, and lists them."""
    names: list[str] = []
    token = _gathering.set((Path(folder), names))
    try:
        yield names
    finally:
        _gathering.reset(token)


def _only_fasttext(setting: str, place: str, files: Iterable[str]) -> str:
    models = sorted(file for file in files if file.endswith(_FASTTEXT_SUFFIXES))
    if "model.bin" in models:  # the hub's convention for the current one of several
        return "model.bin"
    if not models:
        raise WrongCall(f"{setting}: {place} has no .bin or .ftz file")
    if len(models) > 1:
        raise WrongCall(f"{setting}: {place} has several models; name one, as in {place}/{models[0]}")
    return models[0]


def _copy_if_gathering(name: str, folder: Path, patterns: Sequence[str]) -> None:
    if under_way := _gathering.get():
        target, names = under_way
        if name not in names:
            names.append(name)
        for path in model_files(folder, patterns):
            with draft_of(target / name / path.relative_to(folder)) as draft:
                shutil.copyfile(path, draft)


def _prefetched(name: str, needed: Sequence[str]) -> Path | None:
    """The model's folder under $MINDSIEVE_MODELS, if it is there and has the needed files."""
    folder = Path(os.environ.get(MODELS_VARIABLE, ""), name).expanduser().absolute()
    return folder if os.environ.get(MODELS_VARIABLE) and folder.is_dir() and not _missing(folder, needed) else None


def _missing(folder: Path, needed: Sequence[str]) -> list[str]:
    return [pattern for pattern in needed if not any(folder.glob(pattern))]


def _from_hub(setting: str, name: str, needed: Sequence[str], patterns: list[str]) -> Path:
    folder = _cached(name, patterns)
    if folder is None or _missing(folder, needed):
        return _download(setting, name, patterns, None)
    if _missing(folder, patterns) and not _is_listed(name, folder.name):
        # transformers caches only what it reads itself, which leaves out how an embedding model pools.
        with suppress(WrongCall):
            return _download(setting, name, patterns, folder.name)
    return folder


def _download(setting: str, name: str, patterns: list[str], revision: str | None) -> Path:
    with _hub_request(setting, name):
        return Path(_client().snapshot_download(name, allow_patterns=patterns, revision=revision))


def _is_listed(name: str, revision: str) -> bool:
    """Whether the cache knows which files the hub has, so that `_cached` has checked for them."""
    with suppress(Exception):  # its error has no narrower public base
        return bool(_client().get_cached_repo_tree(name, revision=revision))
    return False


def _cached(name: str, patterns: list[str]) -> Path | None:
    with suppress(OSError, ValueError):  # not cached, or only in part
        return Path(_client().snapshot_download(name, allow_patterns=patterns, local_files_only=True))
    return None


@contextmanager
def _hub_request(setting: str, name: str) -> Iterator[None]:
    """Checks that the hub answers, and turns any error inside the block into advice."""
    try:
        _client().model_info(name, timeout=_ANSWER_SECONDS)  # other calls would wait for ever on a blocked host
        yield
    except Exception as error:  # the hub's errors have no common base: some are its HTTP client's
        first_line = without_credentials(str(error)).strip().partition("\n")[0]
        cause = f"{type(error).__name__}: {first_line}"
        raise WrongCall(f"{setting}: {name} is no folder, and the hub did not give it ({cause}). {_ADVICE}") from None


def _client() -> Any:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    if os.environ.get("HF_ENDPOINT"):  # Xet fetches weights from Hugging Face's own hosts, past the mirror
        os.environ.setdefault("HF_HUB_DISABLE_XET", "1")
    import huggingface_hub

    return huggingface_hub
