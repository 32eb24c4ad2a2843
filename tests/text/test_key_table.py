import numpy as np
import pytest

from mindsieve.text import key_table
from mindsieve.text.key_table import KeyTable


@pytest.mark.parametrize("size", [0, 1, 2, 3, 7, 100, 20_000])
@pytest.mark.parametrize("most", [1 << 16, 1 << 32, 1 << 64])
def test_a_table_answers_as_a_dict_does(size, most):
    chance = np.random.default_rng(size)
    keys = np.unique(chance.integers(0, most, size, np.uint64))
    values = chance.integers(0, 1 << 32, len(keys), np.uint32)
    asked = np.concatenate([keys, keys ^ 1, keys ^ 1 << 32, keys ^ 1 << 63, np.arange(50, dtype=np.uint64)])
    plain = dict(zip(keys.tolist(), values.tolist(), strict=True))
    assert KeyTable.of(keys, values).get(asked).tolist() == [plain.get(key, 0) for key in asked.tolist()]


def test_keys_that_share_a_bucket_get_another_multiplier():
    keys = np.arange(500, dtype=np.uint64) * np.uint64(pow(key_table._SPREAD, -1, 1 << 64)) << 8
    table = KeyTable.of(keys, np.arange(500))
    assert table.multiplier != key_table._SPREAD
    assert table.get(keys).tolist() == list(range(500))
