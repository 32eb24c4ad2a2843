"""Waiting for a work pool, against a model of the server on which time passes at once."""

from contextlib import nullcontext
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime
from math import inf
from types import SimpleNamespace
from uuid import uuid4

import httpx
import pytest
from prefect.exceptions import PrefectHTTPStatusError
from prefect.states import Cancelling, Completed, Crashed, Failed, Pending, Running, Scheduled

from mindsieve import RunFailed
from mindsieve.deployments.worker import close_lost_runs
from mindsieve.tasks import lost_workers as heartbeats
from mindsieve.tasks import work_pools

REQUEST = httpx.Request("GET", "http://prefect.test")
ERRORS = [
    httpx.ConnectError("refused"),
    PrefectHTTPStatusError("500", request=REQUEST, response=httpx.Response(500, request=REQUEST)),
]


class Server:
    """The first live worker takes a run after a second, and works on it for `work_seconds`."""

    def __init__(self):
        self.now, self.start, self.runs = 0.0, datetime.now(UTC), []
        self.dies_at, self.beats = {"first": inf, "second": inf}, {"first": 0, "second": 0}
        self.work_seconds, self.outcome, self.taken_as, self.labels_runs = 20, Completed(), Running(), True
        self.is_away, self.error, self.is_paused = lambda: False, ERRORS[0], False

    def monotonic(self):
        return self.now

    def sleep(self, seconds):
        self.now += seconds
        assert self.now < 3600, "it waits for ever"
        live = [name for name, end in self.dies_at.items() if self.now < end]
        if self.now % 5 == 0 and not self.is_away():
            self.beats |= dict.fromkeys(live, self.now)
        for run in self.runs:
            if run.state.is_scheduled() and live and not self.is_paused and self.now >= run.due + 1:
                run.state, run.worker, run.ends = self.taken_as, live[0], self.now + self.work_seconds
                run.labels = {"prefect.worker.name": live[0]} if self.labels_runs else {}
            elif not run.state.is_final() and run.worker in live and self.now >= run.ends:
                run.state = self.outcome

    def answer(self, value):
        if self.is_away():
            raise self.error
        return value

    def hello(self):
        return self.answer(SimpleNamespace(headers={"date": format_datetime(self.start + timedelta(seconds=self.now))}))

    def run_deployment(self, name, scheduled_time=None, **_):
        due = (scheduled_time - self.start).total_seconds() if scheduled_time else self.now
        run = SimpleNamespace(id=uuid4(), state=Scheduled(), labels={}, worker=None, due=due, work_queue_id=None)
        self.runs.append(self.answer(run))
        return run

    def read_flow_run(self, run_id):
        return self.answer(next(run for run in self.runs if run.id == run_id))

    def read_flow_runs(self, **_):
        return self.answer([run for run in self.runs if run.worker and not run.state.is_final()])

    def set_flow_run_state(self, run_id, state, force):
        self.read_flow_run(run_id).state = state

    def read_work_pool(self, name):
        return self.answer(SimpleNamespace(is_paused=self.is_paused))

    def read_workers_for_work_pool(self, pool):
        stamps = sorted(((self.start + timedelta(seconds=at), name) for name, at in self.beats.items()), reverse=True)
        workers = [
            SimpleNamespace(name=name, last_heartbeat_time=at, heartbeat_interval_seconds=5) for at, name in stamps
        ]
        return self.answer(workers)

    def history(self):
        return [(run.worker, run.state.name) for run in self.runs]


@pytest.fixture
def model(monkeypatch):
    server = Server()
    monkeypatch.setattr(work_pools, "get_client", lambda **_: nullcontext(server))
    monkeypatch.setattr(work_pools, "run_deployment", server.run_deployment)
    for module in (work_pools, heartbeats):
        monkeypatch.setattr(module, "time", server)
    return server


def hand_over():
    work_pools.run_on_pool("run-model", "ascend", "quality drop-1", {})


@pytest.mark.parametrize(("state", "is_labelled"), [(Running(), True), (Pending(), True), (Pending(), False)])
@pytest.mark.parametrize("hours_ahead", [0, 3, -3])
def test_the_other_worker_takes_over_whatever_the_servers_clock(model, state, is_labelled, hours_ahead):
    model.start += timedelta(hours=hours_ahead)
    model.dies_at["first"], model.taken_as, model.labels_runs = 10, state, is_labelled
    hand_over()
    assert model.history() == [("first", "Crashed"), ("second", "Completed")]
    assert model.now < 10 + 60 + model.work_seconds


def test_a_long_run_is_left_alone_when_another_worker_dies(model):
    model.dies_at["second"], model.work_seconds = 10, 1000
    hand_over()
    assert model.history() == [("first", "Completed")]


@pytest.mark.parametrize(
    ("dies_at", "history"), [(0, [(None, "Cancelled")]), (10, [("first", "Crashed"), (None, "Cancelled")])]
)
def test_a_pool_that_loses_every_worker_fails_the_run_and_leaves_no_work_behind(model, dies_at, history):
    model.dies_at = dict.fromkeys(model.dies_at, dies_at)
    with pytest.raises(RunFailed, match="ascend has no live worker"):
        hand_over()
    assert model.history() == history and model.now < dies_at + 60


@pytest.mark.parametrize("beats", [{}, {"yesterday's": -86_400}])
def test_a_pool_that_has_long_had_no_worker_fails_at_once(model, beats):
    model.beats = beats
    with pytest.raises(RunFailed, match="ascend has no live worker"):
        hand_over()
    assert (model.now, model.runs) == (0, [])


@pytest.mark.parametrize("error", ERRORS)
@pytest.mark.parametrize("outage", [(0, 1), (0.5, 1), (12, 12.5), (12, 90)])
def test_a_server_that_is_away_is_no_dead_pool(model, error, outage):
    model.is_away, model.error, model.work_seconds = lambda: outage[0] <= model.now < outage[1], error, 200
    hand_over()
    assert model.history() == [("first", "Completed")]


def test_frequent_errors_do_not_hide_a_lost_worker(model):
    model.is_away, model.dies_at["first"] = lambda: model.now % 5 == 2, 10
    hand_over()
    assert model.history() == [("first", "Crashed"), ("second", "Completed")]


def test_a_server_that_stays_away_is_named(model):
    model.is_away = lambda: model.now > 10
    with pytest.raises(RunFailed, match=r"Prefect server has given only errors.*refused"):
        hand_over()
    assert model.now < 10 + 120


@pytest.mark.parametrize(("outcome", "attempts"), [(Failed(message="bad"), 1), (Crashed(message="bad"), 3)])
def test_only_a_crash_is_tried_again_and_not_for_ever(model, outcome, attempts):
    model.outcome = outcome
    with pytest.raises(RunFailed, match=f"ended {outcome.name}.*bad"):
        hand_over()
    assert len(model.runs) == attempts


def test_a_run_that_was_being_cancelled_is_not_handed_over(model):
    model.dies_at["first"], model.taken_as = 10, Cancelling()
    with pytest.raises(RunFailed, match="ended Cancelled"):
        hand_over()
    assert model.history() == [("first", "Cancelled")]


def test_a_paused_pool_fails_the_run(model):
    model.is_paused = True
    with pytest.raises(RunFailed, match="is paused"):
        hand_over()


@pytest.mark.parametrize(
    ("watcher", "dies_at", "has_process", "state"),
    [
        ("second", 10, False, "Crashed"),
        ("second", inf, False, "Running"),
        ("first", inf, False, "Crashed"),
        ("first", 10, True, "Running"),  # its own heartbeats may fail, but it knows better
    ],
)
def test_a_worker_closes_the_lost_runs_that_nobody_waits_for(model, watcher, dies_at, has_process, state):
    model.dies_at["first"], model.work_seconds = dies_at, inf
    run, silences = model.run_deployment("curate/curate"), heartbeats.Silences()
    own = SimpleNamespace(name=watcher, running={run.id} if has_process else set())
    while model.now < 70:
        model.sleep(5)
        close_lost_runs(model, "cpu", own, silences)
    assert model.history() == [("first", state)]
