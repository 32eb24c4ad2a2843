"""Arrow imports pandas, if it can, for the first Python value that it converts. That takes longer than all of `why`."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


class _Refusal:
    def find_spec(self, name: str, path: Any, target: Any = None) -> None:
        if name == "pandas":  # None in sys.modules will not do: Arrow's compiled code takes it for the module
            raise ModuleNotFoundError(name=name)


@contextmanager
def without_pandas() -> Iterator[None]:
    sys.meta_path.insert(0, refusal := _Refusal())
    try:
        yield
    finally:
        sys.meta_path.remove(refusal)
