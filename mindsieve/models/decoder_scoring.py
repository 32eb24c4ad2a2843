"""Scores windows of tokens with a decoder.

Only the head and one layer for each bucket width are compiled, so compiling takes no longer for a deep model.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, partial
from typing import Any

import mindspore
import numpy as np
from mindspore import Tensor

from mindsieve.heartbeat import model_batch
from mindsieve.models.buckets import bucketed
from mindsieve.models.decoder import Block, Head, on_device, position_tables
from mindsieve.models.decoder_files import DecoderConfig

_CHUNK = 512  # tokens whose logits exist at once


class Scorer:
    def __init__(self, config: DecoderConfig, weights: Iterable[tuple[str, np.ndarray]], dtype: Any) -> None:
        """`dtype` is the type of matrix products."""
        self.config, self._on_host, self._weights = config, {}, {}
        for name, values in weights:
            if name in ("embedding", "positions"):
                self._on_host[name] = values
            else:
                self._weights[name] = on_device(values, mindspore.float32 if "norm" in name else dtype)
        if "head" not in self._weights:
            self._weights["head"] = on_device(self._on_host["embedding"], dtype)
        block = Block(config)
        self.layers = [tuple(self._weights[f"{at}.{name}"] for name in block.names) for at in range(config.layers)]
        self._block, self._head = _compiled(block), _compiled(Head(config))
        self._tables = cache(partial(position_tables, config, dtype=dtype))
        self._shapes: set[object] = set()

    def losses(
        self, windows: Sequence[np.ndarray], counted: Sequence[int], widths: Sequence[int], batch_tokens: int
    ) -> np.ndarray:
        """-ln P of the last `counted` tokens of each window, one window after another."""
        losses, done = np.empty(sum(counted), np.float32), np.append(0, np.cumsum(counted, dtype=int))
        targets = np.zeros(len(losses), np.int32)
        for window, start, end in zip(windows, done, done[1:], strict=False):
            targets[start:end] = window[len(window) - (end - start) :]

        def streams() -> Iterator[tuple[np.ndarray, np.ndarray]]:
            for batch in bucketed([window[:-1] for window in windows], widths, batch_tokens):
                with model_batch(self._shapes, batch.ids.shape):
                    stream = self.stream(batch.ids)
                for row, (member, length) in enumerate(zip(batch.members, batch.lengths, strict=False)):
                    yield stream[row, length - counted[member] : length], np.arange(done[member], done[member + 1])

        head = [self._weights.get(name) for name in ("head", "last_norm", "last_norm_bias")]
        for stream, places in _in_chunks(streams(), self.config.width):
            wanted = Tensor(np.pad(targets[places], (0, _CHUNK - len(places))))
            with model_batch(self._shapes, "head"):
                losses[places] = self._head(Tensor(stream), wanted, *head).asnumpy()[: len(places)]
        return losses

    def stream(self, ids: np.ndarray) -> np.ndarray:
        """What the last layer gives for each of a batch's tokens."""
        embedded, length = self._on_host["embedding"][ids], ids.shape[1]
        stream = Tensor(embedded if self.config.rotary else embedded + self._on_host["positions"][:length])
        for weights in self.layers:
            stream = self._block(stream, weights, self._tables(length))
        return stream.asnumpy()


def _compiled(cell: Any) -> Callable[..., Tensor]:
    # `mutable`, or the tensors in a tuple would be compiled in as constants.
    graph = mindspore.jit(cell.construct)
    return lambda *inputs: graph(*(mindspore.mutable(each) if isinstance(each, tuple) else each for each in inputs))


def _in_chunks(pieces: Iterable[tuple[np.ndarray, np.ndarray]], width: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Regroups the scored tokens into full chunks, so that no logits are computed for context or padding."""
    rows, places = np.empty((0, width), np.float32), np.empty(0, int)
    for more_rows, more_places in pieces:
        rows, places = np.concatenate([rows, more_rows]), np.append(places, more_places)
        while len(rows) >= _CHUNK:
            yield rows[:_CHUNK], places[:_CHUNK]
            rows, places = rows[_CHUNK:], places[_CHUNK:]
    if len(rows):
        yield np.pad(rows, ((0, _CHUNK - len(rows)), (0, 0))), places
