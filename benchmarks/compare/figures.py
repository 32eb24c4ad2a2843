"""Every figure, saved the moment that it is measured, so that an interrupted benchmark goes on where it was."""

import json
import sys
from collections.abc import Callable
from datetime import datetime
from pathlib import Path
from typing import Any

OURS = "mindsieve"


class Figures:
    def __init__(self, path: Path, again: bool) -> None:
        """With `again`, only the peers' figures are taken from the file."""
        self.path = path
        self._values: dict[tuple[str, str], dict[int, Any]] = {}
        lines = [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []
        for line in lines:
            self._enter(line)
        if again:
            self._values = {key: turns for key, turns in self._values.items() if key[0] != OURS}

    def take(self, who: str, what: str, turn: int, measure: Callable[[], Any]) -> Any:
        """`what` names everything that the figure depends on."""
        if turn not in self._values.get((who, what), {}):
            now = datetime.now().isoformat(timespec="seconds")
            print(f"{now} {who}: {what}", file=sys.stderr, flush=True)
            line = json.dumps({"who": who, "what": what, "turn": turn, "at": now, "value": measure()}, default=vars)
            with self.path.open("a") as file:
                file.write(line + "\n")
            self._enter(json.loads(line))
        return self._values[who, what][turn]

    def _enter(self, line: dict[str, Any]) -> None:
        self._values.setdefault((line["who"], line["what"]), {})[line["turn"]] = line["value"]
