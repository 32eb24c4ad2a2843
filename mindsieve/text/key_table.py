"""A perfect hash table from 64-bit keys to 32-bit values. A look-up is one probe without a branch.

Keys fall into small buckets, and each bucket has a pilot: a number that sends all of its keys to free slots.
"""

from itertools import count
from typing import Any, NamedTuple

import numba
import numpy as np
from llvmlite import ir

from mindsieve.text.kernel import kernel

_SPREAD = 0x2545F4914F6CDD1D
_KEYS_A_BUCKET, _SLOTS_A_KEY = 3, 1.3
_MOST_PILOTS = 1 << 16


class KeyTable(NamedTuple):
    """Kernels take its fields one by one. A key that it lacks has the value 0."""

    multiplier: np.uint64
    pilots: np.ndarray  # uint16, by bucket
    slots: np.ndarray  # uint32: each slot's key, in two halves, and value, so that one cache line has all three

    @classmethod
    def of(cls, keys: np.ndarray, values: np.ndarray) -> "KeyTable":
        """The keys must be distinct."""
        keys, buckets = keys.astype(np.uint64), len(keys) // _KEYS_A_BUCKET + 1
        size = int(len(keys) * _SLOTS_A_KEY) + 1
        for attempt in count(1):  # the first succeeds, unless many keys share a bucket
            multiplier = np.uint64(pow(_SPREAD, attempt, 1 << 64))
            table = cls(multiplier, np.zeros(buckets, np.uint16), np.zeros(3 * size, np.uint32))
            owners = ((keys * multiplier >> 32) * buckets >> 32).view(np.int64)
            order = np.sort(owners << 32 | np.arange(len(keys))) & 0xFFFFFFFF  # faster than argsort
            sizes = np.bincount(owners, minlength=buckets)
            turns = np.argsort(-sizes.clip(max=127).astype(np.int8), kind="stable")  # large ones while there is room
            entries = keys.take(order), values.astype(np.uint32).take(order)
            if _place(*entries, np.append(0, sizes.cumsum()), turns, *table, np.zeros(size, bool)):
                break
        return table

    def get(self, keys: np.ndarray) -> np.ndarray:
        values = np.empty(len(keys), np.uint32)
        look_up(keys, *self, values)
        return values


@kernel
def look_up(keys: np.ndarray, multiplier: np.uint64, pilots: np.ndarray, slots: np.ndarray, values: np.ndarray) -> None:
    """Fills the start of `values`. All slots are asked for before any is read, so their waits overlap."""
    size = len(slots) // 3
    for at in range(len(keys)):
        values[at] = _slot(np.uint64(keys[at]), multiplier, pilots, size)
        _prefetch(slots, 3 * np.int64(values[at]))
    for at in range(len(keys)):
        values[at] = _value(np.uint64(keys[at]), np.uint64(values[at]), slots)


@kernel
def value_of(key: np.uint64, multiplier: np.uint64, pilots: np.ndarray, slots: np.ndarray) -> np.int64:
    return _value(key, _slot(key, multiplier, pilots, len(slots) // 3), slots)


@kernel
def _slot(key: np.uint64, multiplier: np.uint64, pilots: np.ndarray, size: int) -> np.uint64:
    mixed, half = key * multiplier, np.uint64(32)
    return _piloted(mixed, np.int64(pilots[(mixed >> half) * np.uint64(len(pilots)) >> half]), size)


@kernel
def _piloted(mixed: np.uint64, pilot: int, size: int) -> np.uint64:
    spread, half = np.uint64(_SPREAD), np.uint64(32)
    return ((mixed ^ np.uint64(pilot) * spread) * spread >> half) * np.uint64(size) >> half


@kernel
def _value(key: np.uint64, slot: np.uint64, slots: np.ndarray) -> np.int64:
    """Masks, since the compiler would turn a choice into a branch."""
    at, one = np.uint64(3) * slot, np.uint64(1)
    differs = np.int64(slots[at] ^ np.uint32(key) | slots[at + one] ^ key >> np.uint64(32))
    return np.int64(slots[at + one + one]) & differs - 1 >> 32


@numba.extending.intrinsic
def _prefetch(typing: Any, array: Any, index: Any) -> Any:
    """Starts to bring array[index] into the processor's cache, and does not wait for it."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        address = builder.gep(context.make_array(array)(context, builder, values[0]).data, [values[1]])
        arguments = [address, *map(ir.IntType(32), (0, 3, 1))]  # to read, into every level, as data
        function = ir.FunctionType(ir.VoidType(), [each.type for each in arguments])
        builder.call(builder.module.declare_intrinsic("llvm.prefetch.p0", fnty=function), arguments)

    return numba.void(array, index), generate


@kernel
def _place(
    keys: np.ndarray,
    values: np.ndarray,
    starts: np.ndarray,
    turns: np.ndarray,
    multiplier: np.uint64,
    pilots: np.ndarray,
    slots: np.ndarray,
    taken: np.ndarray,
) -> bool:
    """Fills the table, unless some bucket has no pilot. Bucket i has the keys starts[i]:starts[i + 1]."""
    for bucket in turns:
        at, pilot = starts[bucket], np.int64(0)
        while at < starts[bucket + 1]:
            slot = _piloted(keys[at] * multiplier, pilot, len(taken))
            if not taken[slot]:
                taken[slot], at = True, at + 1
                continue
            while at > starts[bucket]:
                at -= 1
                taken[_piloted(keys[at] * multiplier, pilot, len(taken))] = False
            pilot += 1
            if pilot == _MOST_PILOTS:
                return False
        pilots[bucket] = pilot
    for at in range(len(keys)):
        first = 3 * np.int64(_slot(keys[at], multiplier, pilots, len(taken)))
        slots[first], slots[first + 1], slots[first + 2] = keys[at], keys[at] >> np.uint64(32), values[at]
    return True
