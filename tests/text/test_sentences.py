from itertools import pairwise

import pyarrow as pa
import pytest

from mindsieve.text.sentence_kernels import sentence_bounds
from mindsieve.text.sentences import ends_sentence, nearest_break, split_column, split_sentences
from mindsieve.text.utf8 import buffers

SENTENCES = ["It rose 3.5 metres. ", "Why? ", "潮水涨了。", "船走了！\n", "The end"]
TEXT = "".join(SENTENCES)


def test_the_splitters_agree_on_plain_text():
    column = pa.array([TEXT], pa.large_string())
    bounds = sentence_bounds(*buffers(column))
    assert [TEXT.encode()[start:stop].decode() for start, stop in pairwise(bounds)] == SENTENCES
    assert split_sentences(TEXT) == SENTENCES
    assert split_column(column).to_pylist() == [[sentence.rstrip(".?。！ \n") for sentence in SENTENCES]]


@pytest.mark.parametrize(("reach", "expected"), [(10, 20), (2, 12), (0, 13)])
def test_the_nearest_break_is_a_sentence_end_or_else_a_space(reach, expected):
    assert nearest_break(TEXT, 13, reach) == expected


def test_closing_quotes_do_not_hide_a_stop():
    assert [ends_sentence(token) for token in ('."', "。”", "? ", "3.5", ",")] == [True, True, True, False, False]
