"""Reads a recipe and `--set` overrides, and says exactly what is wrong with them."""

import difflib
import re
from collections.abc import Iterable, Iterator, Mapping
from io import StringIO
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError
from ruamel.yaml import YAML, YAMLError
from ruamel.yaml.comments import CommentedMap
from ruamel.yaml.reader import ReaderError

from mindsieve.config.errors import WrongCall
from mindsieve.config.ineffective import dotted_keys, section_names
from mindsieve.config.on_request import OnRequest
from mindsieve.config.recipe import Recipe

SHIPPED = Path(__file__).parent / "recipes"
MAX_RECIPE_BYTES = 1 << 20
PATH_SETTINGS = [
    ("language", "model"),
    ("junk", "model"),
    ("ppl", "ngram"),
    ("ppl", "model"),
    ("quality", "model"),
    ("semantic", "model"),
    ("export", "tokenizer"),
    ("export", "copy_to"),
]
PATH_SETTINGS += [("language", "domain_model"), ("language", "domains_file")]
_SLIPS = {
    r"^ *\t": "indent with spaces, not tabs",
    r"^ *[\w.]+：": "write : for the full-width ：",
    r"^ *(?:[\w.]+: *)?[\xa0\u3000]": "replace the no-break or full-width space with a plain one",
    r"^ *[\w.]+:\S": "put a space after each colon",
}


def load_recipe(recipe: str = "default", overrides: Mapping[str, Any] | None = None) -> Recipe:
    """`recipe` is a shipped name or a YAML file. `overrides` has dotted keys: {"rules.min_chars": 200}."""
    return build_recipe(_read(recipe), overrides or {}, recipe)


def written_keys(recipe: str | None) -> set[str]:
    """Those of a user's own file. A shipped recipe has none."""
    return dotted_keys(_read(recipe)) - {"name"} if recipe and locate(recipe).parent != SHIPPED else set()


def recipe_yaml(values: Mapping[str, Any]) -> str:
    yaml, text = YAML(pure=True), StringIO()
    yaml.default_flow_style, yaml.width = None, 120
    yaml.representer.add_representer(type(None), lambda it, _: it.represent_scalar("tag:yaml.org,2002:null", "null"))
    sections = {name: CommentedMap(each) for name, each in values.items() if isinstance(each, dict)}
    for section in sections.values():
        section.fa.set_block_style()  # a setting on each line
    yaml.dump({**values, **sections}, text)
    return text.getvalue()


def _read(recipe: str) -> dict[str, Any]:
    path = locate(recipe)
    if path.stat().st_size > MAX_RECIPE_BYTES:
        raise WrongCall(f"{recipe} is over 1 MB, which is too large for a recipe")
    written = parse_yaml(path.read_bytes(), recipe) or {}
    if not isinstance(written, dict):
        hint = _typing_slip(str(written)) or ", such as `rules: {min_chars: 200}`"
        raise WrongCall(f"{recipe}: a recipe is a mapping of layers to settings{hint}")
    values: dict[str, Any] = {"name": path.stem}
    _merge(values, written, recipe)
    return values


def build_recipe(values: dict[str, Any], overrides: Mapping[str, Any], origin: str) -> Recipe:
    """A recipe from the values that `origin` gave. Its paths are absolute, so that it can be resumed from anywhere."""
    for section, default in Recipe().sections().items():
        own = values.get(section, {})
        if isinstance(default, OnRequest) and own.get("enabled") is default.is_requested(own):
            del own["enabled"]  # it follows the request, which --set can make or take back
    _merge(values, overrides, "--set")
    for section, name in PATH_SETTINGS:
        if given := values.get(section, {}).get(name):
            values[section][name] = _absolute(given, even_if_missing=name == "copy_to")
    try:
        return Recipe.model_validate(values)
    except ValidationError as error:
        raise WrongCall("\n".join(dict.fromkeys(_explain(error, origin, overrides, section_names(values))))) from None


def _absolute(given: Any, even_if_missing: bool = False) -> Any:
    if isinstance(given, dict):  # a model for each language
        return {key: _absolute(each) for key, each in given.items()}
    if not given or not isinstance(given, str) or "://" in given:
        return given
    path = Path(given).expanduser()
    return str(path.absolute()) if path.exists() or even_if_missing else given


def parse_overrides(assignments: Iterable[str]) -> dict[str, Any]:
    """KEY=VALUE words, whose values are YAML."""
    overrides = {}
    for assignment in assignments:
        key, equals, value = assignment.partition("=")
        if not equals or not value.strip():
            raise WrongCall(f"--set {assignment}: write KEY=VALUE, such as rules.min_chars=200; null unsets a value")
        # In YAML, tokens such as [SEP] are lists.
        is_token = key.strip().endswith("_token") and value.startswith("[")
        overrides[key.strip()] = value if is_token else parse_yaml(value, f"--set {key}")
    return overrides


def locate(recipe: str) -> Path:
    shipped = {path.stem: path for path in SHIPPED.glob("*.yaml")}
    path = shipped.get(recipe, Path(recipe).expanduser())
    if not path.is_file():
        raise WrongCall(f"recipe {recipe} is neither a file nor one of: {', '.join(sorted(shipped))}")
    return path


def parse_yaml(text: str | bytes, place: str) -> Any:
    try:
        return YAML(typ="safe", pure=True).load(text)
    except ReaderError:
        raise WrongCall(f"{place} is not UTF-8 text, or holds a control character; save it as UTF-8") from None
    except (YAMLError, RecursionError, ValueError, TypeError, KeyError) as error:  # such as the date 2024-13-45
        mark = getattr(error, "problem_mark", None)
        line = f", line {mark.line + 1}" if mark and isinstance(text, bytes) else ""
        problem = str(getattr(error, "problem", error)).removeprefix("but ")
        raise WrongCall(f"{place}{line}: not valid YAML: {problem}{_typing_slip(text)}") from None


def _typing_slip(text: str | bytes) -> str:
    """What the eye misses, and what YAML's own messages do not name."""
    text = text.decode(errors="replace") if isinstance(text, bytes) else text
    return next((f"; {advice}" for slip, advice in _SLIPS.items() if re.search(slip, text, re.M)), "")


def _merge(values: dict[str, Any], given: Mapping[str, Any], place: str) -> None:
    """Takes `rules.min_chars: 1` and `rules: {min_chars: 1}` alike, and leaves a section's other settings."""
    sections = section_names(values, given)
    for key, value in given.items():
        section, dot, name = str(key).partition(".")
        if section not in sections:
            values[key] = value
            continue
        if value is None and not dot and section not in Recipe.model_fields:  # takes a user's layer out
            del values[section]
            continue
        settings = {name: value} if dot else {} if value is None else value
        if not isinstance(settings, Mapping):
            hint = _typing_slip(value) if isinstance(value, str) else ""
            raise WrongCall(f"{place}: {key} is a section" + (hint or f"; to turn it on or off, set {key}.enabled"))
        values.setdefault(section, {}).update(settings)


def _explain(error: ValidationError, recipe: str, overrides: Mapping[str, Any], sections: set[str]) -> Iterator[str]:
    for problem in error.errors():
        section = str(problem["loc"][0]) if problem["loc"] else ""
        is_unknown = bool(section) and section not in Recipe.model_fields and section not in sections
        key = section if is_unknown else ".".join(str(part) for part in problem["loc"][:2])
        place = "--set" if key in overrides or key.partition(".")[0] in overrides else recipe
        if is_unknown or problem["type"] == "extra_forbidden":
            yield f"{place}: {key} is not a setting; {_suggest(key, sections)}"
        else:
            message = problem["msg"].removeprefix("Value error, ").replace("Input should", "should")
            is_scalar = not isinstance(problem["input"], dict | list)
            yield f"{place}: {key}: {message}" + (f" (got {problem['input']!r})" if is_scalar else "")


def _suggest(key: str, named_sections: set[str]) -> str:
    key = key.lower()
    section, _, name = key.partition(".")
    sections = Recipe().sections()
    model: BaseModel = sections.get(section) or Recipe()
    known = list(type(model).model_fields)
    known += [] if section in sections else sorted(named_sections - {*known})  # the user's own layers
    elsewhere = [f"{owner}.{key}" for owner, settings in sections.items() if key in type(settings).model_fields]
    close = elsewhere or difflib.get_close_matches(name if section in sections else section, known, 1)
    return f"did you mean {close[0]}?" if close else f"the choices are {', '.join(known)}"
