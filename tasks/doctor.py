"""The checks of `mindsieve doctor`: this host's package versions, its Prefect server, a workspace, and its NPUs."""

import os
import platform
import shutil
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from importlib import metadata

import numpy as np
from packaging.requirements import Requirement

from mindsieve.config.errors import RunFailed, WrongCall
from mindsieve.models.device import NPUS_VARIABLE, count_npus, visible_npus
from mindsieve.tasks.messages import describe, safe
from mindsieve.tasks.npus import on_each, trial_scores
from mindsieve.tasks.preflight import code_version
from mindsieve.tasks.server import UsersServer, configured_server
from mindsieve.workspace.folder import Workspace

TOLERANCE = 0.02  # nats a token, between half precision on an NPU and single precision on the CPU
_LEAST_FREE_BYTES = 1 << 30


@dataclass(frozen=True)
class Finding:
    subject: str
    is_well: bool
    message: str


def examine(folder: str | None, npus: Sequence[int] | None) -> Iterator[Finding]:
    yield _finding("versions", _versions)
    yield _finding("server", _server)
    if folder:
        yield _finding("workspace", partial(_workspace, folder))
    yield from _devices(npus)


def _finding(subject: str, check: Callable[[], str]) -> Finding:
    try:
        return Finding(subject, True, safe(check()))
    except Exception as error:
        return Finding(subject, False, describe(error))


def _versions() -> str:
    needs = [need for need in map(Requirement, metadata.requires("mindsieve") or []) if not need.marker]
    installed = {need.name: metadata.version(need.name) for need in needs}
    if wrong := [need for need in needs if not need.specifier.contains(installed[need.name], prereleases=True)]:
        raise WrongCall("; ".join(f"{need.name} is {installed[need.name]}, not {need.specifier}" for need in wrong))
    shown = ", ".join(f"{name} {installed[name]}" for name in ("mindspore", "prefect", "numpy"))
    return f"mindsieve {code_version()}, {shown}, Python {platform.python_version()} on {platform.machine()}"


def _server() -> str:
    if not configured_server():
        return "none is set in PREFECT_API_URL, so each run starts its own; work pools need one"
    server = UsersServer()
    from prefect import get_client

    with server.connected(), get_client(sync_client=True) as client:
        versions = {each.version for each in client.read_deployments() if "mindsieve" in each.tags}
    if others := sorted(map(str, versions - {code_version()})):
        raise WrongCall(f"its deployments are of mindsieve {others[0]}; install one version, and `mindsieve deploy`")
    return f"{server.url} answers, and has {'deployments of this version' if versions else 'no deployments yet'}"


def _workspace(folder: str) -> str:
    workspace = Workspace.open(folder)
    state = "a run holds it" if workspace.is_locked() else "no run holds it"
    with workspace.lock(f"doctor-{os.getpid()}"):
        (locked := workspace.store / f"doctor-{os.getpid()}").with_suffix(".link").hardlink_to(locked)
        locked.with_suffix(".link").unlink()
        locked.unlink()
    free = shutil.disk_usage(workspace.root).free
    if free < _LEAST_FREE_BYTES:
        raise RunFailed(f"{workspace.root} has only {free / 1e6:,.0f} MB free")
    return f"{workspace.root} takes writes, locks and hard links, has {free / 1e9:,.0f} GB free, and {state}"


def _devices(named: Sequence[int] | None) -> Iterator[Finding]:
    (result,) = on_each(_on_cpu, [None])
    if isinstance(result, Exception):
        yield Finding("cpu", False, f"MindSpore does not run: {describe(result)}")
        return
    found, expected = result
    yield Finding("cpu", bool(np.isfinite(expected).all()), f"a tiny language model scores {expected.mean():.3f} nats")
    npus = list(map(str, named or [])) or (
        visible_npus() if os.environ.get(NPUS_VARIABLE) else [*map(str, range(found))]
    )
    if not npus:
        yield Finding("NPUs", True, "MindSpore finds no Ascend NPU; if there is one, source CANN's set_env.sh")
    for npu, scores in zip(npus, on_each(partial(trial_scores, "ascend"), npus), strict=True):
        yield compare(f"NPU {npu}", scores, expected)


def _on_cpu() -> tuple[int, np.ndarray]:
    scores = trial_scores("cpu")
    return count_npus(), scores


def compare(subject: str, scores: np.ndarray | Exception, expected: np.ndarray) -> Finding:
    if isinstance(scores, Exception):
        return Finding(subject, False, describe(scores))
    gap = np.abs(scores - expected).max()
    return Finding(subject, bool(gap <= TOLERANCE), f"differs from the CPU by {gap:.4f} nats; {TOLERANCE} is allowed")
