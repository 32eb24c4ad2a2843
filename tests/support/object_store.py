"""A real S3 server (SeaweedFS) on loopback, behind a relay that notes each request and can refuse some."""

import http.client
import json
import os
import secrets
import shutil
import socket
import subprocess
import tempfile
import threading
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import urlsplit

import psutil
import s3fs

from tests.conftest import wait_until
from tests.support.requirements import missing

BUCKET = "corpus"
KEY_ID, SECRET = f"AKID{secrets.token_hex(8).upper()}", f"{secrets.token_hex(10)}/{secrets.token_hex(10)}"
_REFUSAL = b"<Error><Code>AccessDenied</Code><Message>Refused for %s</Message></Error>" % KEY_ID.encode()


@dataclass(frozen=True)
class Request:
    method: str
    path: str
    headers: dict


class Relay(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def relay(self):
        body, url = self.rfile.read(int(self.headers["Content-Length"] or 0)), urlsplit(self.path)
        request = Request(self.command, url.path, {name.lower(): value for name, value in self.headers.items()})
        if self.server.refuses(request):  # and quotes the key, as some stores do
            status, headers, content = 403, [("Content-Length", len(_REFUSAL))], _REFUSAL
        else:
            self.server.requests.append(request)
            with closing(http.client.HTTPConnection("127.0.0.1", self.server.store_port)) as store:
                store.request(self.command, url.path + f"?{url.query}" * bool(url.query), body, request.headers)
                reply = store.getresponse()
                status, content = reply.status, reply.read()
                headers = [header for header in reply.getheaders() if header[0] != "Transfer-Encoding"]
                headers += [("Content-Length", len(content))] * (reply.getheader("Content-Length") is None)
        self.send_response_only(status)
        for header in headers:
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(content * (self.command != "HEAD"))

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = relay


@contextmanager
def s3_server():
    """The relay. Its `files` go straight to the server, and its `environment` is what a user would set."""
    if not (weed := shutil.which("weed")):
        missing("SeaweedFS (weed) on PATH")
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="weed-")))
        user = {"name": "team", "credentials": [{"accessKey": KEY_ID, "secretKey": SECRET}], "actions": ["Admin"]}
        (folder / "users.json").write_text(json.dumps({"identities": [user]}))
        names = [f"{part}.port{kind}" for part in ("s3", "master", "volume", "filer") for kind in ("", ".grpc")]
        with ExitStack() as probes:
            ports = {
                name: probes.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for name in names
            }
        options = ports | {
            **{"dir": folder, "ip": "127.0.0.1", "ip.bind": "127.0.0.1", "master.telemetry": "false"},
            **{"s3.config": folder / "users.json", "s3.domainName": "localhost", "s3.port.iceberg": 0},
            **{"s3.localSocket": folder / "s3", "filer.localSocket": folder / "filer"},
            **{"master.volumeSizeLimitMB": 64, "volume.max": 30, "volume.minFreeSpace": "100MiB"},
            "master.electionTimeout": "1s",  # a lone master waits that long before it leads
        }
        log = stack.enter_context((folder / "log").open("wb"))
        command = [weed, "server", "-s3", *(f"-{name}={value}" for name, value in options.items())]
        bare = {"HOME": str(folder)}  # no proxy, and nobody's keys
        process = stack.enter_context(subprocess.Popen(command, cwd=folder, env=bare, stdout=log, stderr=log))
        stack.callback(process.kill)
        wait_until(lambda: process.poll() is not None or _listens(ports["s3.port"]), "the S3 server's start")
        assert process.poll() is None, (folder / "log").read_text()
        assert {each.laddr.ip for each in psutil.Process(process.pid).net_connections()} == {"127.0.0.1"}

        relay = stack.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), Relay))
        threading.Thread(target=relay.serve_forever, daemon=True).start()
        stack.callback(relay.shutdown)
        relay.store_port, relay.requests, relay.refuses = ports["s3.port"], [], lambda request: False
        relay.environment = {
            "AWS_ENDPOINT_URL": f"http://127.0.0.1:{relay.server_port}",
            "AWS_ACCESS_KEY_ID": KEY_ID,
            "AWS_SECRET_ACCESS_KEY": SECRET,
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_CONFIG_FILE": os.devnull,
            "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        }
        endpoint = f"http://127.0.0.1:{ports['s3.port']}"
        relay.files = s3fs.S3FileSystem(key=KEY_ID, secret=SECRET, endpoint_url=endpoint, use_listings_cache=False)
        yield relay


def _listens(port):
    with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
        return True
    return False
