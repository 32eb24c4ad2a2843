"""A hash table from 64-bit keys to 32-bit values that kernels can read, with open addressing and linear probing.

The table is one uint32 array with a row for each slot: the key's two halves, and its value. The value 0 marks an empty
slot, and is also what a missing key gives.
"""

import numpy as np

from mindsieve.text.kernel import kernel

_SPREAD = 0x2545F4914F6CDD1D
_SLOTS_A_KEY, _SPARE_SLOTS = 3, 1 << 15  # the table is sparse, since each collision costs a mispredicted branch


def build_table(keys: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The keys must be distinct. The earlier ones are found faster."""
    table = np.zeros((_SLOTS_A_KEY * len(keys) + _SPARE_SLOTS, 3), np.uint32)
    _insert(keys.astype(np.uint64), values.astype(np.uint32), table)
    return table


def values_of(keys: np.ndarray, table: np.ndarray) -> np.ndarray:
    values = np.empty(len(keys), np.uint32)
    look_up(keys, table, values, np.empty(len(keys), np.uint32))
    return values


@kernel
def look_up(keys: np.ndarray, table: np.ndarray, values: np.ndarray, collided: np.ndarray) -> None:
    """Writes each key's value to the start of `values`. `collided` is scratch space of the same size.

    The first pass has no branches, so its cache misses overlap. The second probes for the few keys that collided.
    """
    count = 0
    for at in range(len(keys)):
        key = np.uint64(keys[at])
        slot = _first_slot(key, table)
        values[at], collided[np.uint64(count)] = table[slot, 2], at
        count += _holds_another(table, slot, key)
    for index in range(count):
        values[collided[index]] = value_of(np.uint64(keys[collided[index]]), table)


@kernel
def value_of(key: np.uint64, table: np.ndarray) -> np.int64:
    return np.int64(table[_slot(key, table), 2])


@kernel
def _slot(key: np.uint64, table: np.ndarray) -> np.uint64:
    """The slot that holds the key, or else the empty one where it would go."""
    slot, one = _first_slot(key, table), np.uint64(1)
    while _holds_another(table, slot, key):
        slot = slot + one if slot + one < len(table) else np.uint64(0)
    return slot


@kernel
def _first_slot(key: np.uint64, table: np.ndarray) -> np.uint64:
    half = np.uint64(32)
    return (key * np.uint64(_SPREAD) >> half) * np.uint64(len(table)) >> half


@kernel
def _holds_another(table: np.ndarray, slot: np.uint64, key: np.uint64) -> bool:
    """A product stands for `and`, which would be compiled to a branch."""
    differs = np.uint64(table[slot, 0] ^ np.uint32(key) | table[slot, 1] ^ key >> np.uint64(32))
    return differs * table[slot, 2] != 0


@kernel
def _insert(keys: np.ndarray, values: np.ndarray, table: np.ndarray) -> None:
    for at in range(len(keys)):
        slot = _slot(keys[at], table)
        table[slot, 0], table[slot, 1], table[slot, 2] = keys[at], keys[at] >> np.uint64(32), values[at]
