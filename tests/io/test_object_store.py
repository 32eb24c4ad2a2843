"""Inputs, the inbox and copies of versions, in a real S3 server that checks credentials."""

import json
import os
import socket
import uuid
from pathlib import Path

import pytest

import mindsieve
from mindsieve import RunFailed, WrongCall
from mindsieve.deployments.inbox import Inbox
from mindsieve.flows.crawl_drop import crawl_drop
from mindsieve.io.locations import list_folders
from mindsieve.layers.ingest.inputs import find_inputs
from mindsieve.workspace.deliveries import deliveries
from mindsieve.workspace.folder import Workspace
from tests.support.inputs import PNG, ROOT, write_jsonl
from tests.support.object_store import BUCKET, KEY_ID, SECRET, s3_server
from tests.support.texts import prose

EXPORT = {"export.enabled": True, "export.formats": ["jsonl", "megatron"], "export.part_tokens": 1000}


@pytest.fixture(scope="module")
def s3():
    with s3_server() as s3, pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith(("AWS_", "FSSPEC_"))]:
            patch.delenv(name)
        for name, value in s3.environment.items():
            patch.setenv(name, value)
        s3.files.mkdir(BUCKET)
        yield s3


@pytest.fixture
def place(s3):
    """A prefix of the test's own."""
    s3.requests.clear()
    yield f"s3://{BUCKET}/{uuid.uuid4().hex}"
    s3.refuses = lambda request: False


def put(s3, url, seeds):
    s3.files.pipe_file(url, "".join(f"{json.dumps({'id': n, 'text': prose('en', n)})}\n" for n in seeds).encode())


def ids(out):
    return mindsieve.open(out).to_arrow(columns=["id"])["id"].to_pylist()


def downloads(s3):
    """The names of the objects read since the last look."""
    requests, s3.requests = s3.requests, []
    return sorted(Path(each.path).name for each in requests if each.method == "GET" and each.path.count("/") > 1)


def writes(s3, within_store):
    puts = [each for each in s3.requests if each.method == "PUT"]
    return [each.path.split("/", 4)[4] for each in puts if ("x-amz-copy-source" in each.headers) == within_store]


def contents(folder):
    files = [path for path in folder.resolve().rglob("[!.]*") if path.is_file()]
    return {str(path.relative_to(folder.resolve())): path.read_bytes() for path in files}


def assert_no_credentials(*folders):
    files = [path for folder in (*folders, Path(os.environ["PREFECT_HOME"])) for path in folder.rglob("*")]
    assert any(path.name == "prefect.db" for path in files)
    leaks = [path for path in files if path.is_file() for key in (KEY_ID, SECRET) if key.encode() in path.read_bytes()]
    assert not leaks


@pytest.fixture
def crawl(s3, place, tmp_path):
    """The same files on disk and in the store."""
    names = ["a.jsonl", "b.jsonl.gz", "2024 五月/c+d.jsonl.zst", "e[1].jsonl", ".hidden/f.jsonl", "_SUCCESS"]
    for number, name in enumerate(names):
        write_jsonl(tmp_path / "crawl" / name, [prose("en", number), prose("zh", number), b"{broken"])
    (tmp_path / "crawl/picture.png").write_bytes(PNG)
    write_jsonl(tmp_path / "crawl-2/g.jsonl", [prose("en", 9)])
    for path in [path for path in tmp_path.rglob("*") if path.is_file()]:
        s3.files.put_file(str(path), f"{place}/{path.relative_to(tmp_path)}")
    return f"{place}/crawl"


@pytest.mark.parametrize(
    "name", ["crawl", "crawl/", "crawl/a.jsonl", "crawl/e[1].jsonl", "crawl/*.jsonl*", "crawl/**/*.zst", "cr*"]
)
def test_a_url_names_the_files_that_the_same_path_does(crawl, place, tmp_path, name):
    def named(root):
        files = find_inputs([f"{root}/{name}"], tmp_path / "out").files
        return [(file.location.removeprefix(str(root)), file.source, file.by_name, file.size) for file in files]

    assert named(place) == named(tmp_path) != []


def test_a_prefix_a_file_and_a_glob_give_the_local_version(curate, crawl, place, tmp_path):
    names = ["crawl-2", "crawl/a.jsonl", "crawl/**/*.jsonl.*"]
    for root, out in ((place, "remote"), (tmp_path, "local")):
        stats = curate([f"{root}/{name}" for name in names], tmp_path / out)
        assert (stats["read"], stats["kept"]) == (10, 7)
    remote, local = contents(tmp_path / "remote/latest"), contents(tmp_path / "local/latest")
    manifests = [json.loads(files.pop("manifest.json")) | {"result": None} for files in (remote, local)]
    assert manifests[0] == manifests[1]
    assert remote.pop("report.html") and local.pop("report.html")  # they have times
    assert remote == local
    assert_no_credentials(tmp_path)


def test_only_new_and_rewritten_objects_are_read_and_a_url_can_be_forgotten(curate, cli, s3, place, tmp_path):
    put(s3, f"{place}/a.jsonl", [1])
    put(s3, f"{place}/b.jsonl", [2])
    curate(place, tmp_path, "bare")
    assert downloads(s3) == ["a.jsonl", "b.jsonl"]
    put(s3, f"{place}/a.jsonl", [1])
    assert curate(place, tmp_path, "bare")["version"] == 1
    assert downloads(s3) == []

    put(s3, f"{place}/b.jsonl", [3])
    curate(place, tmp_path, "bare", changed="replace")
    assert (sorted(set(downloads(s3))), ids(tmp_path)) == (["b.jsonl"], ["1", "3"])

    cli("forget", tmp_path, f"{place}/a.jsonl")
    curate(place, tmp_path, "bare")
    assert (downloads(s3), ids(tmp_path)) == ([], ["3"])


def test_a_prefix_is_an_inbox(server, s3, place, tmp_path):
    workspace = Workspace.create(tmp_path)
    inbox = Inbox(place, workspace, None, lambda message: None)

    def waiting(*times):
        for now in times:
            inbox.look(now)
        return [delivery.location for delivery in deliveries(workspace, only_waiting=True)]

    assert waiting(0) == []
    put(s3, f"{place}/monday/a.jsonl", [1, 2])
    assert waiting(1, 10) == []
    s3.files.pipe_file(f"{place}/monday/_SUCCESS", b"")
    assert waiting(11, 20) == [f"{place}/monday"]
    crawl_drop(f"{place}/monday", str(tmp_path), "bare", ["exact.enabled=true"], 1)

    s3.files.rm_file(f"{place}/monday/a.jsonl")
    put(s3, f"{place}/tuesday[2]/a.jsonl", [2, 3])
    s3.files.pipe_file(f"{place}/tuesday[2]/_SUCCESS", b"")
    assert waiting(21, 30) == [f"{place}/tuesday[2]"]
    crawl_drop(f"{place}/tuesday[2]", str(tmp_path), "bare", ["exact.enabled=true"], 1)
    stats = mindsieve.open(tmp_path).stats()
    assert (stats["version"], stats["kept"], stats["dropped"]) == (2, 3, {"exact.duplicate": 1})
    assert waiting(1000, 2000) == []


def test_a_copy_resumes_shares_parts_within_the_store_and_passes_verify(curate, cli, s3, place, tmp_path):
    out, settings = tmp_path / "out", {"export.enabled": True, "export.seq_length": 64, "export.copy_to": place}
    first, second = (write_jsonl(tmp_path / f"{n}.jsonl", [prose("en", n + k) for k in range(60)]) for n in (0, 100))
    settings |= {"export.part_tokens": 8000}
    s3.refuses = lambda request: request.method == "PUT" and request.path.endswith(".mindrecord")
    with pytest.raises(RunFailed, match=f"{place}: Refused for <AWS_ACCESS_KEY_ID>"):
        curate(first, out, "bare", settings)
    assert not s3.files.exists(f"{place}/00001/manifest.json")
    assert_no_credentials(out)

    sent, s3.requests, s3.refuses = set(writes(s3, False)), [], lambda request: False
    assert f"A copy is at {place}/00001." in cli("resume", out).stdout
    assert any(name.endswith(".bin") for name in sent)
    assert not sent & set(writes(s3, False))
    assert writes(s3, False)[-1] == "manifest.json"

    s3.requests.clear()
    curate(second, out, "bare", settings)
    number = mindsieve.open(out).stats()["version"]
    before, now = contents(out / f"versions/{number - 1:05d}"), contents(out / "latest")
    shared = {name for name in now if now[name] in before.values()}
    assert set(writes(s3, True)) == shared
    assert any(name.endswith(".mindrecord") for name in shared)
    assert not shared & set(writes(s3, False))

    s3.files.get(f"{place}/{number:05d}", str(tmp_path / "download"), recursive=True)
    assert contents(tmp_path / "download") == now
    cli("verify", tmp_path / "download")


def test_a_copy_never_writes_over_other_files(curate, s3, place, tmp_path):
    s3.files.pipe_file(f"{place}/00001/tokenizer.json", b"theirs")
    crawl = write_jsonl(tmp_path / "a.jsonl", [prose("en", 1)])
    with pytest.raises(RunFailed, match="holds files that are not this version's"):
        curate(crawl, tmp_path / "out", "bare", EXPORT | {"export.copy_to": place})
    assert [s3.files.cat_file(name) for name in s3.files.find(place)] == [b"theirs"]


def test_a_folder_takes_copies_too(curate, tmp_path):
    crawl, copies = write_jsonl(tmp_path / "a.jsonl", [prose("en", n) for n in range(9)]), tmp_path / "copies"
    settings = EXPORT | {"export.copy_to": copies}
    curate(crawl, tmp_path / "out", "bare", settings)
    version = contents(tmp_path / "out/latest")
    assert contents(copies / "00001") == version

    for name in ("manifest.json", "megatron/part-00000.bin"):  # as a full disk leaves them
        (copies / "00001" / name).write_bytes(version[name][:10])
    curate(crawl, tmp_path / "out", "bare", settings)
    assert contents(copies / "00001") == version

    with pytest.raises(RunFailed, match="holds files that are not this version's"):
        curate(crawl, tmp_path / "other", "bare", settings | {"export.seed": 1})
    assert contents(copies / "00001") == version
    with pytest.raises(WrongCall, match="is a file"):
        curate(crawl, tmp_path / "out", "bare", EXPORT | {"export.copy_to": crawl})


@pytest.mark.parametrize(
    ("variables", "cause"),
    [
        ({"AWS_SECRET_ACCESS_KEY": SECRET[::-1]}, "signature"),
        ({"AWS_ACCESS_KEY_ID": KEY_ID[::-1]}, "access key"),
        ({"AWS_ACCESS_KEY_ID": None, "AWS_SECRET_ACCESS_KEY": None}, "credentials"),
        ({"AWS_ENDPOINT_URL": "closed"}, "could not connect"),
    ],
)
def test_a_store_that_will_not_answer_is_a_wrong_call(cli, place, tmp_path, variables, cause):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        if "AWS_ENDPOINT_URL" in variables:
            variables = {"AWS_ENDPOINT_URL": f"http://127.0.0.1:{closed.getsockname()[1]}"}
        done = cli("run", place, "--out", tmp_path / "out", env=variables, status=2)
    assert done.stderr.startswith(f"mindsieve: cannot list {place}: ")
    assert cause in done.stderr.lower()
    assert not any(key in done.stdout + done.stderr for key in (KEY_ID, SECRET, KEY_ID[::-1], SECRET[::-1]))
    assert not (tmp_path / "out").exists()


def test_a_mistyped_address_is_refused_before_any_work(curate, place, tmp_path):
    crawl, out = write_jsonl(tmp_path / "a.jsonl", ["text"]), tmp_path / "out"
    with pytest.raises(WrongCall, match="does not exist"):
        curate(place, out)
    with pytest.raises(WrongCall, match=r"export\.copy_to: cannot list s3://no-such/data: .*bucket does not exist"):
        curate(crawl, out, settings={"export.copy_to": "s3://no-such/data"})
    with pytest.raises(OSError, match="bucket does not exist"):
        list_folders("s3://no-such/inbox")
    url = f"s3://{KEY_ID}:{SECRET}@{BUCKET}/crawl"
    for call in ((url, out), (crawl, out, "default", {"export.copy_to": url})):
        with pytest.raises(
            WrongCall, match=r"^a s3:// address must not hold credentials; put them in the environment$"
        ):
            curate(*call)
    assert not out.exists()


def test_a_refused_download_fails_the_run_without_quoting_the_key(cli, s3, place, tmp_path):
    put(s3, f"{place}/a.jsonl", [1])
    s3.refuses = lambda request: request.method == "GET" and request.path.endswith("a.jsonl")
    done = cli("run", place, "--out", tmp_path, "--recipe", "bare", status=1, env={})
    assert f"{place}/a.jsonl: Refused for <AWS_ACCESS_KEY_ID>" in done.stderr
    assert KEY_ID not in done.stdout + done.stderr + cli("status", tmp_path, status=None).stdout
    assert_no_credentials(tmp_path)


def test_the_manual_s_settings_give_virtual_hosts_and_no_checksum_trailers(cli, s3, place, tmp_path):
    manual = (ROOT / "docs/inputs.md").read_text()
    (tmp_path / "config").write_text(manual.split("```ini\n")[1].partition("```")[0])
    put(s3, f"{place}/crawl/a.jsonl", [1])
    relay = s3.environment["AWS_ENDPOINT_URL"]  # as the proxy, so that no name has to be looked up
    variables = {"AWS_CONFIG_FILE": tmp_path / "config", "AWS_ENDPOINT_URL": "http://localhost", "http_proxy": relay}
    variables |= {"no_proxy": "127.0.0.1", "NO_PROXY": None, "HTTP_PROXY": None}
    arguments = ["--recipe", "bare", "--set", f"export.copy_to={place}/copies"]
    cli("run", f"{place}/crawl", "--out", tmp_path / "out", *arguments, env=variables)
    assert s3.files.exists(f"{place}/copies/00001/manifest.json")
    assert {request.headers["host"] for request in s3.requests} == {f"{BUCKET}.localhost"}
    assert not [name for request in s3.requests for name in request.headers if "checksum" in name]
