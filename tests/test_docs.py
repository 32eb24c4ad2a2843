"""The manual's links, commands and settings are real, and the two READMEs have the same commands."""

import re
import shlex
from pathlib import Path

import pytest

from mindsieve.cli.main import build_parser
from mindsieve.config.loading import load_recipe
from mindsieve.config.recipe import Recipe
from mindsieve.config.reference import reference

ROOT = Path(__file__).parent.parent
READMES = [ROOT / "README.md", ROOT / "README.zh.md"]
PAGES = [*READMES, *ROOT.glob("docs/*.md"), *ROOT.glob("benchmarks/*.md")]
REFERENCE = {"README.md", "architecture.md", "extending.md", "settings.md"}
GUIDES = sorted(page for page in ROOT.glob("docs/*.md") if page.name not in REFERENCE)


def code_blocks(pages, language=r"\w*"):
    return [
        block for page in pages for block in re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.S | re.M)
    ]


def links(page):
    """(page, anchor)"""
    targets = re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", re.sub(r"`[^`]*`", "", page.read_text()))
    return [((page.parent / name).resolve() if name else page, anchor) for name, anchor in targets]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text().lower(), re.M)
    return {re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings}


def test_the_settings_page_is_current_and_every_setting_is_described():
    assert (ROOT / "docs/settings.md").read_text() == reference()
    fields = [field for section in Recipe().sections().values() for field in type(section).model_fields.values()]
    assert all(field.description for field in fields)


def test_links_between_pages_lead_somewhere():
    found = [link for page in PAGES for link in links(page)]
    assert found
    assert [
        (page, anchor) for page, anchor in found if not page.exists() or (anchor and anchor not in anchors(page))
    ] == []


def test_the_index_and_both_readmes_lead_to_every_page():
    for index in (*READMES, ROOT / "docs/README.md"):
        assert {page.resolve() for page in ROOT.glob("docs/*.md") if page != index} <= set(dict(links(index)))


def test_the_readmes_have_the_same_commands():
    blocks = r"```(?:sh|python)\n(.*?)```"
    english, chinese = (re.findall(blocks, re.sub(r"  +#.*", "", page.read_text()), re.S) for page in READMES)
    assert english and english == chinese


def test_the_commands_that_pages_show_can_be_parsed():
    blocks = "\n".join(code_blocks(PAGES)).replace("\\\n", "")
    commands = re.findall(r"^(?:\$ |uv run )?mindsieve (.*?)(?:   .*| #.*| [|>] .*)?$", blocks, re.M)
    parser = build_parser()
    assert len(commands) > 40
    assert [command for command in commands if parser.parse_known_args(shlex.split(command))[1]] == []


def test_the_guides_show_every_command():
    commands = re.findall(r"^    (\w+)", build_parser().format_help(), re.M)
    shown = set(re.findall(r"mindsieve (\w+)", "\n".join(page.read_text() for page in GUIDES)))
    assert len(commands) > 20
    assert set(commands) - shown == set()


def test_the_recipes_that_guides_show_can_be_loaded(tmp_path):
    recipes = code_blocks(GUIDES, "yaml")
    assert recipes
    for recipe in recipes:
        (tmp_path / "recipe.yaml").write_text(recipe)
        load_recipe(str(tmp_path / "recipe.yaml"))


def test_the_layers_that_the_manual_shows_are_the_examples():
    shown = code_blocks([ROOT / "docs/extending.md"], "python")
    examples = [path.read_text().partition('"""\n\n')[2] for path in ROOT.glob("examples/layers/*.py")]
    assert sorted(shown) == sorted(examples)


def test_the_settings_and_reasons_that_guides_name_exist():
    """A reason that is not a setting must be a string in the library."""
    sections = Recipe().sections()
    source = "\n".join(path.read_text() for path in (ROOT / "mindsieve").rglob("*.py"))
    strings = {*re.findall(r'"(?:\w+\.)?(\w+)"', source), "max_shouting"}
    text = "\n".join(page.read_text() for page in GUIDES)
    named = set(re.findall(rf"(?:`|--set '?|--reason )({'|'.join(sections)})\.(?!html)(\w+)", text))
    assert len(named) > 100
    unknown = [(layer, name) for layer, name in named if name not in type(sections[layer]).model_fields]
    assert [(layer, name) for layer, name in unknown if name not in strings] == []


@pytest.mark.parametrize("page", GUIDES, ids=lambda page: page.name)
def test_a_guide_opens_with_its_task_and_an_example(page):
    title, _task, example, *_ = page.read_text().split("\n\n")
    assert title.startswith("# ") and example.startswith("```")
