"""Loads and runs the Transformer's MindIR graphs.

There is a graph of static shape for each window width, in float32 for the CPU and in float16 for an NPU.
"""

from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from mindsieve.config.errors import RunFailed, WrongCall
from mindsieve.config.section import Device
from mindsieve.heartbeat import model_batch
from mindsieve.layers.quality.unit_windows import WIDTHS, Windows
from mindsieve.layers.quality.window_features import Features, Reference, compute_features
from mindsieve.models.device import start

BATCH_UNITS: dict[Device, int] = {"cpu": 2048, "ascend": 16384}
# Only these are accepted, since MindIR can also hold operators that call Python or load a library.
_OPERATORS = {
    *("Add", "BatchMatMul", "BiasAdd", "Cast", "Concat", "Depend", "Div", "Gather", "LayerNorm", "Load", "MakeTuple"),
    *("MatMul", "Maximum", "Mul", "Muls", "ReLU", "RealDiv", "ReduceSum", "Reshape", "Slice", "Softmax", "Sub"),
    *("Transpose", "TupleGetItem", "UpdateState"),
}


def probabilities(
    network_for: Callable[[int], Any], device: Device, reference: Reference, windows: Windows
) -> np.ndarray:
    """Each window's probability, or NaN where the log-odds are not finite. `network_for` gives a width's graph."""
    odds, buckets = np.empty(len(windows)), np.searchsorted(WIDTHS, windows.lengths)
    compiled: set[object] = set()  # this call cannot tell which graphs the process has run before
    for bucket in np.unique(buckets):
        width, members = WIDTHS[bucket], np.flatnonzero(buckets == bucket)
        rows = BATCH_UNITS[device] // width
        for chosen in np.split(members, range(rows, len(members), rows)):
            with model_batch(compiled, width):
                features = compute_features(reference, windows.where(chosen), rows, width)
                odds[chosen] = _run(network_for(width), features)[: len(chosen)]
    return np.where(np.isfinite(odds), (1 + np.tanh(odds / 2)) / 2, np.nan)


def graph_file(folder: Path, device: Device, width: int) -> Path:
    return folder / f"{device}-{width}.mindir"


@lru_cache(maxsize=2 * len(WIDTHS))
def load_graph(path: Path, digest: str, device: Device) -> Any:
    """`digest` keeps a long-lived worker from using a graph whose file has since been replaced."""
    try:
        start(device)
    except WrongCall as error:  # no document is at fault
        raise RunFailed(str(error)) from None
    import mindspore

    if foreign := sorted(_foreign_parts(path)):
        raise RunFailed(f"{path} holds {foreign[0]}, which `mindsieve train quality` never writes; it was not loaded")
    return mindspore.nn.GraphCell(mindspore.load(str(path)))


def _run(network: Any, features: Features) -> np.ndarray:
    from mindspore import Tensor

    return network(*map(Tensor.from_numpy, features)).asnumpy()


def _foreign_parts(path: Path) -> set[str]:
    """Whatever the file has besides one graph of plain arithmetic and its weights."""
    from mindspore.train.mind_ir_pb2 import AttributeProto, ModelProto

    model = ModelProto.FromString(path.read_bytes())
    known = {f"REF::{each.name}": each.op_type for each in model.primitives}
    found = {*known.values(), *(known.get(node.op_type, node.op_type) for node in model.graph.node)}
    found -= {*_OPERATORS, "Constant"}
    plain = AttributeProto.AttributeType.keys()[: AttributeProto.NONE + 1]
    pending = [model]
    while pending:
        for field, value in (message := pending.pop()).ListFields():
            if field.name in ("functions", "preprocessor", "external_data", "functor", "g", "graphs"):
                found.add(field.name)
            elif field.message_type:
                pending += [value] if hasattr(value, "ListFields") else value
        if isinstance(message, AttributeProto):
            found |= {AttributeProto.AttributeType.Name(message.type)} - {*plain}
    return found
