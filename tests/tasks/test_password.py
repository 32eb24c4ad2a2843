"""The password that `serve` generates is kept, is private, and goes to no other server."""

import os
import threading
from contextlib import closing, contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import urlsplit

import pytest
from prefect.settings import (
    PREFECT_API_AUTH_STRING,
    PREFECT_API_URL,
    PREFECT_HOME,
    PREFECT_SERVER_API_AUTH_STRING,
    temporary_settings,
)

from mindsieve import WrongCall
from mindsieve.tasks.password import advertise, advertisement, find_own_server, stored_password
from mindsieve.tasks.server import ServerProcess, UsersServer


@pytest.fixture(autouse=True)
def own_folders(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    monkeypatch.delenv("PREFECT_API_URL", raising=False)
    with temporary_settings({PREFECT_HOME: tmp_path / "home"}):
        yield


@contextmanager
def recording_server():
    """Its port, and the credentials that it has been sent. It refuses them all."""
    received = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            received.append(self.headers["Authorization"])
            self.send_error(401)

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server.server_port, received
        server.shutdown()


def call(port, password=None):
    settings = {PREFECT_API_URL: f"http://127.0.0.1:{port}/api", PREFECT_API_AUTH_STRING: password}
    with temporary_settings(settings), pytest.raises(WrongCall, match="needs its password"):
        UsersServer()


def test_a_restarted_server_has_the_same_password_and_it_is_found_only_while_it_runs():
    passwords = []
    for _ in range(2):
        with closing(ServerProcess.with_ui("localhost", 0)) as server:
            passwords.append(server.generated_password)
            assert find_own_server(server.url) == (server.url, passwords[0])
        assert find_own_server(server.url) is None
    assert passwords[0] == passwords[1] and len(passwords[0]) > 40


def test_a_killed_server_leaves_its_password_to_no_successor():
    with closing(ServerProcess.with_ui("127.0.0.1", 0)) as server:
        server._process.kill()
        server._process.wait()
        assert advertisement("127.0.0.1", urlsplit(server.url).port).exists()
        assert find_own_server(server.url) is None


def test_a_password_in_prefects_settings_wins_and_is_not_stored(tmp_path):
    with (
        temporary_settings({PREFECT_SERVER_API_AUTH_STRING: "team:secret"}),
        closing(ServerProcess.with_ui("127.0.0.1", 0)) as server,
    ):
        assert server.generated_password is None
        assert list(tmp_path.iterdir()) == []


def test_a_password_that_others_could_read_is_replaced(tmp_path):
    first = stored_password(tmp_path)
    (path := tmp_path / "mindsieve.password").chmod(0o644)
    assert stored_password(tmp_path) not in (first, stored_password(tmp_path / "another"))
    assert path.stat().st_mode & 0o777 == 0o600


def test_only_the_servers_own_address_is_given_its_password(monkeypatch):
    with advertise("127.0.0.1", 4200, "a:b"):
        assert find_own_server("http://localhost:4200/api/") == ("http://127.0.0.1:4200/api", "a:b")
        others = ["127.0.0.1:4201", "127.0.0.2:4200", "[::1]:4200", "prefect.test:4200", "127.0.0.1:4200@prefect.test"]
        assert {find_own_server(f"http://{other}/api") for other in others} == {None}
        monkeypatch.setattr(os, "uname", lambda: os.uname_result(["another host with this home"] * 5))
        assert find_own_server("http://127.0.0.1:4200/api") is None


def test_a_command_sends_it_to_no_proxy_and_no_later_listener_and_prefers_the_users(monkeypatch):
    with recording_server() as (port, received), recording_server() as (proxy, received_by_proxy):
        with advertise("127.0.0.1", port, "a:b"):
            call(port, "c:d")
            assert set(received) == {"Basic Yzpk"}
            received.clear()
            with monkeypatch.context() as patch:
                patch.setenv("http_proxy", f"http://127.0.0.1:{proxy}")
                patch.setenv("no_proxy", "prefect.test")
                call(port)
            assert (set(received), received_by_proxy) == ({"Basic YTpi"}, [])
        received.clear()
        call(port)
        assert set(received) == {None}


def test_a_home_that_cannot_keep_it_is_a_wrong_call(tmp_path):
    (tmp_path / "state").touch()
    with pytest.raises(WrongCall, match="XDG_STATE_HOME"):
        ServerProcess.with_ui("127.0.0.1", 0)
