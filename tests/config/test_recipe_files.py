"""A recipe as editors save it loads the same; a mistyped one is refused with the cause."""

import pytest

from mindsieve.config.errors import WrongCall
from mindsieve.config.loading import load_recipe

RECIPE = "# 中文\nrules:\n  min_chars: 123\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r", "  \n\n"])
def test_as_editors_save_it(tmp_path, encoding, newline):
    (tmp_path / "A.YML").write_bytes(RECIPE.replace("\n", newline).encode(encoding))
    assert load_recipe(str(tmp_path / "A.YML")).rules.min_chars == 123


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (RECIPE.encode("gbk"), "save it as UTF-8"),
        (RECIPE.replace("  ", "\t").encode(), "line 3.*not tabs"),
        (RECIPE.replace(":", "：").encode(), "full-width"),
        (RECIPE.replace(": ", ":\xa0").encode(), "no-break"),
        (RECIPE.replace(": ", ":").encode(), "a space after each colon"),
        (RECIPE.replace("min_chars", "MIN_CHARS").encode(), "did you mean min_chars"),
        (RECIPE.encode() * 2, "duplicate key"),
        (b"name: 2024-13-45", "not valid YAML: month"),
    ],
)
def test_the_cause_is_named(tmp_path, content, cause):
    (tmp_path / "a.yaml").write_bytes(content)
    with pytest.raises(WrongCall, match=cause):
        load_recipe(str(tmp_path / "a.yaml"))
