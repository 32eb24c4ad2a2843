import numpy as np
import pyarrow as pa

from mindsieve.text import normalise
from mindsieve.text.byte_search import locate
from tests.support.drafts import random_texts


def test_normalising_equals_plain_python():
    table = normalise.replacements(True)

    def plain(text):
        out, before = "", "\0"
        text = text.replace("\r\n", "\n")
        for character, after in zip(text, text[1:] + "\0", strict=False):
            entry, left, right = (table[ord(each)] for each in (character, before, after))
            if entry > normalise.GOES:
                before = "\0" if entry > 0 else character
                out += chr(entry) if entry > 0 else character
            elif {
                normalise.JOINER: left == normalise.JOINING_LETTER or left == right == normalise.EMOJI,
                normalise.SELECTOR: not before.isascii() or after == "\u20e3",
                normalise.FLAG_TAG: before == "🏴",
            }.get(entry):
                out += character
        return out

    texts = random_texts("a1 é中م👩🏴Ａ\0\t\r\n\x7f\x97\xa0\u200b\u200d\ufe0f\u20e3\U000e0067")
    draft = normalise.normalise_characters(pa.array(["sliced off", *texts], pa.large_string())[1:])
    assert draft.documents().to_pylist() == [plain(text) for text in texts]


def test_no_character_that_changes_is_copied_unseen():
    changing = [chr(code) for code in np.flatnonzero(normalise.replacements(True))]
    data = np.frombuffer("".join(changing).encode(), np.uint8)
    assert len(locate(data, normalise._CHANGED_STARTS)) == len(changing)
