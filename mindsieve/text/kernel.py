"""The decorator for numba kernels, which are compiled once per installation and kept on disk.

It replaces two attributes of numba's dispatcher that are not public, so pyproject.toml bounds numba's version.
"""

import fcntl
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numba

_locked_sources: set[str] = set()


def kernel(function: Callable[..., Any]) -> Any:
    """Compiles on first call. A worker that comes second waits for the first and loads its result."""
    dispatcher = numba.njit(cache=True, nogil=True, error_model="numpy", no_cfunc_wrapper=True)(function)
    source, compile_or_load = function.__code__.co_filename, dispatcher.compile

    def compile_in_turn(signature: Any) -> Any:
        if source in _locked_sources:  # a kernel that another one in its file calls
            return compile_or_load(signature)
        with Path(source).open("rb") as lock:
            with suppress(OSError):  # NFS cannot lock a file that is open for reading; each worker compiles then
                fcntl.flock(lock, fcntl.LOCK_EX)
            _locked_sources.add(source)
            try:
                return compile_or_load(signature)
            finally:
                _locked_sources.remove(source)

    dispatcher.compile = compile_in_turn
    # The hook imports the numba extensions of other packages, which no kernel uses.
    dispatcher._compilation_chain_init_hook = lambda: None
    return dispatcher
