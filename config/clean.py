"""Settings of the `clean` layer."""

from typing import Literal

from mindsieve.config.personal_data import PersonalData
from mindsieve.config.section import Section, measuring


class CleanSettings(Section):
    """Repairs and normalises text, and masks URLs and personal data."""

    mojibake: bool = measuring(True, "Repair text that was decoded with the wrong encoding, such as `cafÃ©`.")
    full_width: bool = measuring(True, "Turn full-width letters and digits into ASCII. Punctuation stays as it is.")
    markup: bool = measuring(
        True,
        "Outside code, decode HTML entities and remove what is left of markup: HTML, wiki and forum tags, Markdown "
        "images and link targets, table rules and empty list items.",
    )
    list_numbers: bool = measuring(False, "Remove the numbers that open list items: `1.`, `(2)`, `三、`.")
    markdown_marks: bool = measuring(
        False, "Remove all Markdown marks: headings, quotes, bullets, rules, cell borders, emphasis and fences."
    )
    punctuation: bool = measuring(
        False, "Make punctuation full-width next to Chinese, and ASCII in lines of Latin script. Code stays."
    )
    nfkc: bool = measuring(
        False,
        "Apply Unicode NFKC to prose. It turns `m²` into `m2`, and `，` into `,` unless `punctuation` is on too.",
    )
    chinese_script: Literal["simplified", "traditional"] | None = measuring(
        None, "Convert Chinese prose to `simplified` or `traditional` characters, with OpenCC."
    )
    only: Literal["prose", "code"] | None = measuring(
        None, "Keep only `prose` or only `code`: mixed documents are cut down to it, and the other kind is dropped."
    )
    white_space: bool = measuring(
        True,
        "Remove trailing space, and shorten runs of spaces and of blank lines outside code. "
        "Line ends and unusual spaces are unified either way.",
    )
    urls: Literal["placeholder", "space", "keep"] = measuring(
        "placeholder",
        "What a URL in prose becomes: `placeholder` keeps its sentence whole, `space` leaves a gap, `keep` leaves "
        "the URL. Under the first two, a Markdown or reStructuredText link becomes its text. "
        "URLs in code stay, and so do local ones, such as `http://localhost:8080`.",
    )
    url_placeholder: str = measuring(
        "<URL>",
        "What stands for a URL when `urls` is `placeholder`: one line of up to 64 characters.",
        pattern=r"^[^\x00-\x1f]{1,64}$",
    )
    mask: list[PersonalData] = measuring(
        ["email", "phone", "id", "card", "ip", "secret"],
        "The personal data to replace, in the text and in every other string that leaves the workspace: `email`, "
        "`phone`, `id` (ID numbers of the mainland, Taiwan and Hong Kong, and QQ and WeChat ids), `card` (bank cards), "
        "`ip` (public addresses) and `secret` (keys, tokens and passwords). "
        "Each becomes its name, as in `<EMAIL>`. `[]` masks nothing.",
    )
