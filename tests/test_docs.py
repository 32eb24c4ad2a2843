"""The manual's links, commands and settings are real, and the two READMEs have the same commands."""

import re
import shlex
from pathlib import Path

from mindsieve.cli.main import build_parser
from mindsieve.config.recipe import Recipe
from mindsieve.config.reference import reference

ROOT = Path(__file__).parent.parent
READMES = [ROOT / "README.md", ROOT / "README.zh.md"]
PAGES = [*READMES, *ROOT.glob("docs/*.md"), *ROOT.glob("benchmarks/*.md")]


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
    text = "\n".join(page.read_text() for page in PAGES).replace("\\\n", "")
    blocks = "\n".join(re.findall(r"```\w*\n(.*?)```", text, re.S))
    commands, parser = (
        re.findall(r"^(?:\$ |uv run )?mindsieve (.*?)(?:   .*| #.*| [|>] .*)?$", blocks, re.M),
        build_parser(),
    )
    assert len(commands) > 40
    assert [command for command in commands if parser.parse_known_args(shlex.split(command))[1]] == []


def test_the_settings_that_stand_for_data_juicers_operators_exist():
    sections = Recipe().sections()
    named = re.findall(rf"`({'|'.join(sections)})\.(\w+)", (ROOT / "docs/from-data-juicer.md").read_text())
    assert named
    assert [(layer, name) for layer, name in named if name not in type(sections[layer]).model_fields] == []
