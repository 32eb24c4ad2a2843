"""Settings of the `clean` layer."""

from typing import Literal

from mindsieve.config.section import Section, measuring

PersonalData = Literal["email", "phone", "id", "card"]


class CleanSettings(Section):
    """Repairs and normalises text, and masks URLs and personal data."""

    full_width: bool = measuring(True, "Turn full-width letters and digits into ASCII. Punctuation stays as it is.")
    markup: bool = measuring(True, "Decode HTML entities and remove leftover HTML tags, outside code.")
    white_space: bool = measuring(
        True,
        "Remove trailing space, and shorten runs of spaces and of blank lines outside code. "
        "Line ends and unusual spaces are unified either way.",
    )
    urls: Literal["placeholder", "space", "keep"] = measuring(
        "placeholder",
        "What a URL in prose becomes: `placeholder` keeps its sentence whole, `space` leaves a gap, `keep` leaves "
        "the URL. Under the first two, a Markdown or reStructuredText link becomes its text. URLs in code stay.",
    )
    url_placeholder: str = measuring(
        "<URL>",
        "What stands for a URL when `urls` is `placeholder`: one line of up to 64 characters.",
        pattern=r"^[^\x00-\x1f]{1,64}$",
    )
    mask: list[PersonalData] = measuring(
        ["email", "phone", "id", "card"],
        "The personal data to replace, in prose and in code: `email` by `<EMAIL>`, `phone` by `<PHONE>`, "
        "`id` (Chinese ID numbers) by `<ID>` and `card` (bank cards) by `<CARD>`. `[]` masks nothing.",
    )
