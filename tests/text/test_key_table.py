import numpy as np
import pytest

from mindsieve.text.key_table import build_table, values_of


@pytest.mark.parametrize("size", [0, 1, 7, 20_000, 300_000])
@pytest.mark.parametrize("most", [1 << 16, 1 << 32, 1 << 64])
def test_a_table_answers_as_a_dict_does(size, most):
    chance = np.random.default_rng(size)
    keys = np.unique(chance.integers(0, most, size, np.uint64))
    values = chance.integers(0, 1 << 32, len(keys), np.uint32)
    asked = np.concatenate([keys, keys ^ 1, keys ^ 1 << 32, keys ^ 1 << 63, np.arange(50, dtype=np.uint64)])
    plain = dict(zip(keys.tolist(), values.tolist(), strict=True))
    assert values_of(asked, build_table(keys, values)).tolist() == [plain.get(key, 0) for key in asked.tolist()]
