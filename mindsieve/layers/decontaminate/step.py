"""Runs the layer, if it is on, and says what it looked for."""

from typing import TYPE_CHECKING

from mindsieve.engine.runner import Runner
from mindsieve.workspace.shard import Shard

if TYPE_CHECKING:
    from mindsieve.layers.decontaminate.layer import Decontaminate


def decontaminate(runner: Runner, layer: "Decontaminate | None", shards: list[Shard]) -> list[Shard]:
    if layer is None:
        return shards
    runner.note(layer.summary())
    return runner.apply([layer], shards)
