"""Emits a run's alarms as Prefect events, for automations to act on."""

from prefect.events import emit_event

from mindsieve.io.hashing import key_of
from mindsieve.tasks.messages import last_name, safe
from mindsieve.workspace.alarm import most_important
from mindsieve.workspace.folder import Workspace
from mindsieve.workspace.state import Dataset

_ANNOUNCED = "announced.json"
_MOST_OF_A_KIND = 20


def emit_alarms(workspace: Workspace, dataset: Dataset) -> None:
    """Each alarm is emitted once, so a rerun that changes nothing notifies nobody."""
    by_key = {key_of(dataset.version, dataset.held, vars(alarm)): alarm for alarm in dataset.alarms}
    announced, out = set(workspace.read_json(_ANNOUNCED) or []), safe(str(workspace.root))
    for alarm in most_important([alarm for key, alarm in by_key.items() if key not in announced], _MOST_OF_A_KIND):
        resource = {
            "prefect.resource.id": f"mindsieve.workspace.{key_of(out)}",
            "prefect.resource.name": last_name(out),
            "mindsieve.holds": str(alarm.holds).lower(),
        }
        place = {"out": out, "version": None if dataset.held else dataset.version}
        emit_event(f"mindsieve.alarm.{alarm.kind}", resource, payload=alarm.described(out) | place)
    if by_key.keys() != announced:
        workspace.write_json(_ANNOUNCED, list(by_key))
