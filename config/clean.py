"""The `clean` section of a recipe."""

from typing import Literal

from mindsieve.config.personal_data import PersonalData
from mindsieve.config.section import Section, measuring


class CleanSettings(Section):
    """Repairs and normalises text, and masks URLs and personal data."""

    mojibake: bool = measuring(True, "Repairs wrongly decoded text, such as `cafÃ©`.")
    full_width: bool = measuring(True, "Turns full-width letters and digits into ASCII.")
    markup: bool = measuring(
        True,
        "Decodes HTML entities and removes leftover HTML, wiki, forum and Markdown markup, except in code.",
    )
    list_numbers: bool = measuring(False, "Removes the numbers of list items, such as `1.` and `三、`.")
    markdown_marks: bool = measuring(False, "Removes all Markdown marks, including headings, bullets and emphasis.")
    punctuation: bool = measuring(False, "Makes punctuation full-width next to Chinese, and ASCII in Latin text.")
    nfkc: bool = measuring(
        False,
        "Applies Unicode NFKC to prose, which turns `m²` into `m2`. Set `punctuation` too, or `，` becomes `,`.",
    )
    chinese_script: Literal["simplified", "traditional"] | None = measuring(
        None, "Converts Chinese prose to `simplified` or `traditional` characters."
    )
    only: Literal["prose", "code"] | None = measuring(
        None, "Keeps only `prose` or only `code`, and cuts the other out of mixed documents."
    )
    white_space: bool = measuring(
        True,
        "Removes trailing spaces, and shortens runs of spaces and blank lines outside code.",
    )
    urls: Literal["placeholder", "space", "keep"] = measuring(
        "placeholder",
        "Replaces URLs in prose with a `placeholder` or a `space`, or leaves them (`keep`). URLs in code and local "
        "URLs always stay.",
    )
    url_placeholder: str = measuring(
        "<URL>",
        "The text that replaces a URL.",
        pattern=r"^[^\x00-\x1f]{1,64}$",
    )
    mask: list[PersonalData] = measuring(
        ["email", "phone", "id", "card", "ip", "secret"],
        "The kinds of personal data to replace with a tag such as `<EMAIL>`, in all output. `id` means Chinese ID "
        "numbers and QQ and WeChat ids, `card` bank cards, and `secret` keys and passwords. `[]` masks nothing.",
    )
