"""Starts MindSpore on the CPU or on an NPU. A process cannot change its device afterwards."""

import io
import os
from contextlib import redirect_stderr, suppress
from functools import cache
from typing import Any

from mindsieve.config.errors import WrongCall
from mindsieve.config.section import Device

NPUS_VARIABLE = "ASCEND_RT_VISIBLE_DEVICES"  # CANN shows a process these NPUs only, and numbers them from 0


def visible_npus() -> list[str]:
    """The NPUs that this process may give to its workers. The default is NPU 0, leaving the rest for training."""
    return os.environ.get(NPUS_VARIABLE, "").replace(",", " ").split() or ["0"]


@cache
def start(device: Device) -> Any:
    """Call it before any other use of MindSpore. Returns the type for matrix products: float16 on an NPU."""
    os.environ.setdefault("GLOG_v", "3")  # errors only
    import mindspore

    if device == "ascend" and not mindspore.device_context.ascend.is_available():
        raise WrongCall(
            f"{os.uname().nodename} has no Ascend NPU that MindSpore {mindspore.__version__} can use. Source CANN's "
            "set_env.sh and run `mindsieve doctor`, or set the layer's `device` to cpu."
        )
    mindspore.set_device(*(("Ascend", 0) if device == "ascend" else ("CPU",)))
    if (threads := os.environ.get("OMP_NUM_THREADS", "")).isdecimal():  # or each worker would start up to 25
        mindspore.device_context.cpu.op_tuning.threads_num(max(int(threads), 1))
    _look_for_numpy(mindspore)
    return mindspore.float16 if device == "ascend" else mindspore.float32


def _look_for_numpy(mindspore: Any) -> None:
    """MindSpore's argument parser is built against NumPy 1's C API, and looks for it once, on first use.

    Under NumPy 2 that call fails. Later ones work, but refuse NumPy scalars: pass operators `int` and `float`.
    """
    with suppress(SystemError), redirect_stderr(io.StringIO()):
        mindspore.Tensor([0.0, 0.0]).reshape(2, 1)


def count_npus() -> int:
    import mindspore

    ascend = mindspore.device_context.ascend
    return ascend.device_count() if ascend.is_available() else 0
