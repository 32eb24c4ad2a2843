import re
from pathlib import Path

from mindsieve.config.recipe import Recipe
from mindsieve.config.reference import reference

ROOT = Path(__file__).parent.parent


def test_the_settings_page_is_current_and_every_setting_is_described():
    assert (ROOT / "docs/settings.md").read_text() == reference()
    fields = [field for section in Recipe().sections().values() for field in type(section).model_fields.values()]
    assert all(field.description for field in fields)


def test_links_between_pages_lead_somewhere():
    pages = [ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("benchmarks/*.md")]
    prose = {page: re.sub(r"`[^`]*`", "", page.read_text()) for page in pages}
    links = [page.parent / target for page in pages for target in re.findall(r"\]\((?!http|#)([^)#]+)", prose[page])]
    assert links
    assert [link for link in links if not link.exists()] == []
