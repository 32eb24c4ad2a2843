"""`mindsieve serve` with its real server, worker, trigger and UI."""

import json
import os
import shutil
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing, suppress

import httpx
import psutil
import pytest
from playwright.sync_api import expect
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

import mindsieve
from mindsieve.config.quality import QualitySettings
from mindsieve.deployments.register import ON_EVERY_POOL
from mindsieve.flows.on_pools import check_in
from mindsieve.flows.score_ppl import score_ppl
from mindsieve.layers.quality.layer import Classifier
from mindsieve.tasks.model_requests import LayerSpec
from mindsieve.tasks.preflight import Preflight
from mindsieve.workspace.deliveries import deliveries
from mindsieve.workspace.folder import Workspace
from tests.conftest import wait_until
from tests.layers.quality.test_quality import train_classifier
from tests.support.browser import chromium_page
from tests.support.decoders import tiny_checkpoint
from tests.support.inputs import ROOT, write_jsonl
from tests.support.outputs import kept, on
from tests.support.serving import environment, serving
from tests.support.texts import EN1, EN2, EN3, EN4, ZH1, prose
from tests.support.tiny_bert import write_bert
from tests.support.without_prefect import plain_functions

EXAMPLES = ROOT / "examples"


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    folder = tmp_path_factory.mktemp("serve")
    (folder / "inbox").mkdir()
    with serving(folder, "--inbox", folder / "inbox", "--out", folder / "daily") as running:
        yield running


@pytest.fixture
def page():
    with chromium_page() as page:
        expect.set_options(timeout=120_000)
        yield page


def photograph(page, name):
    """MINDSIEVE_SCREENSHOTS=docs/images renews the manual's pictures."""
    if folder := os.environ.get("MINDSIEVE_SCREENSHOTS"):
        page.wait_for_timeout(2000)
        page.screenshot(path=f"{folder}/{name}.png")


def checksums(out):
    return json.loads((out / "latest/manifest.json").read_text())["files"]


def test_the_ui_starts_a_run_shows_its_retention_and_retries_it(served, page, tmp_path):
    out, inputs = (
        tmp_path / "dataset",
        shutil.copytree(EXAMPLES, tmp_path / "crawl", ignore=shutil.ignore_patterns("layers")),
    )
    obstacle = Workspace.create(out).store / "rules/measurements"
    obstacle.parent.mkdir()
    obstacle.touch()

    page.goto(f"{served.ui}/deployments/deployment/{served.deployment('curate/curate')['id']}/run")
    page.get_by_placeholder("admin:pass").fill(served.password)
    page.get_by_role("button", name="Login").click()
    expect(page.get_by_text("The new files become one crawl drop")).to_be_visible()
    page.get_by_role("button", name="Add item").first.click()
    input_box, out_box = (page.get_by_role("tabpanel", name="Form").get_by_role("textbox").nth(at) for at in (0, 1))
    input_box.fill("s3://crawls/week-01")
    out_box.fill("/data/dataset")
    photograph(page, "form")
    input_box.fill(str(inputs))
    out_box.fill(str(out))
    for _ in range(10):  # while SQLite is locked the server answers 503, and the UI leaves it to the user to try again
        with page.expect_response("**/create_flow_run") as answer:
            page.get_by_role("button", name="Submit").click()
        if answer.value.status != 503:
            break
    (run,) = wait_until(lambda: served.runs("curate dataset"), "the run's start")
    assert "rules drop-1/shard-0000" in served.ended(run["id"])["state"]["message"]

    obstacle.unlink()
    page.goto(f"{served.ui}/runs/flow-run/{run['id']}?tab=Artifacts")
    page.get_by_role("button", name="Open menu").first.click()
    page.get_by_role("menuitem", name="Retry").click()
    page.get_by_role("alertdialog").or_(page.get_by_role("dialog")).get_by_role("button", name="Retry").click()
    assert served.ended(run["id"], run_count=2)["state_type"] == "COMPLETED"
    stats = mindsieve.open(out).stats()
    assert [stats["computed"][layer] for layer in ("ingest", "extract", "clean", "language", "rules")] == [0] * 4 + [1]

    page.goto(f"{served.ui}/runs/flow-run/{run['id']}?tab=Artifacts")
    page.get_by_role("link").filter(has_text="retention-rules").click()
    rules = next(stage for stage in stats["funnel"] if stage["layer"] == "rules")
    total = page.get_by_role("row").filter(has_text="rules drop-1/shard-0000")
    for count in (rules["entered"], rules["left"]):
        expect(total.get_by_role("cell", name=str(count), exact=True).first).to_be_visible()
    expect(page.get_by_role("cell", name="min_chars")).to_be_visible()


def test_crawl_drops_in_the_inbox_are_published_in_order_with_no_command(served):
    inbox, out = served.folder / "inbox", served.folder / "daily"

    def deliver(name, **texts):
        write_jsonl(inbox / name / "a.jsonl", [{"id": id_, "text": text} for id_, text in texts.items()])
        (inbox / name / "_SUCCESS").touch()

    deliver("monday", one=EN1, two=EN2)
    wait_until(lambda: served.runs("crawl drop monday"), "the first run's start")
    deliver("tuesday", copy=EN1, near_copy=f"{EN2} Reprinted.", three=EN3)
    wait_until((out / "versions/00001").exists, "the first version")
    shutil.rmtree(inbox / "monday")
    wait_until(lambda: served.runs("crawl drop tuesday"), "the second run's start")

    ended = [served.ended(run["id"]) for run in served.runs("crawl drop")]
    assert [(run["name"], run["state_type"]) for run in ended] == [
        ("crawl drop monday", "COMPLETED"),
        ("crawl drop tuesday", "COMPLETED"),
    ]
    found = mindsieve.open(out).to_pandas().set_index("id")
    assert list(found[found.kept].index) == ["one", "two", "three"]
    assert found.duplicate_of.dropna().to_dict() == {"copy": "one", "near_copy": "two"}
    assert (out / "latest").resolve().name == "00002"


def test_a_cancelled_delivery_stays_out_of_the_next_one(served):
    inbox, workspace = served.folder / "inbox", Workspace.open(served.folder / "daily")
    write_jsonl(inbox / "cancelled/a.jsonl", [{"id": "cancelled", "text": EN4}])
    (inbox / "cancelled/_SUCCESS").touch()
    wait_until((workspace.store / "pending.json").exists, "the run to take its input")
    (run,) = served.runs("crawl drop cancelled")
    served.post(f"/flow_runs/{run['id']}/set_state", state={"type": "CANCELLING"})
    wait_until(lambda: not deliveries(workspace, only_waiting=True), "the delivery to leave the queue")

    write_jsonl(inbox / "next/a.jsonl", [{"id": "next", "text": ZH1}])
    (inbox / "next/_SUCCESS").touch()
    (run,) = wait_until(lambda: served.runs("crawl drop next"), "the next run's start")
    assert served.ended(run["id"])["state_type"] == "COMPLETED"
    assert kept(workspace.root)[-1] == "next" and "cancelled" not in kept(workspace.root)


def test_every_form_describes_its_parameters_and_both_pools_exist(served, cli):
    cli("deploy", "--out", served.folder / "daily", "--workers", 1, env=served.client)
    deployments = served.post("/deployments/filter")
    assert {each["name"]: each["work_pool_name"] for each in deployments} == {
        **dict.fromkeys(["curate", "crawl-drop", "resume", "export"], "cpu"),
        **{f"{flow.name}-{pool}": pool for flow in ON_EVERY_POOL for pool in ("cpu", "ascend")},
    }
    forms = [each["parameter_openapi_schema"] for each in deployments if "check-in" not in each["name"]]
    assert all(field["description"] for form in forms for field in form["properties"].values())
    assert len(served.post("/automations/filter")) == 1


def three_models(folder):
    tiny_checkpoint(folder / "decoder", "gpt2")
    (folder / "bert").mkdir()
    models = {
        "ppl": folder / "decoder",
        "quality": train_classifier(folder / "a.bin"),
        "semantic": write_bert(folder / "bert"),
    }
    return (
        on("ppl", "semantic")
        | {f"{layer}.model": path for layer, path in models.items()}
        | {"ppl.window": 64, "ppl.stride": 32}
    )


def test_models_on_the_ascend_pool_give_the_local_result(served, curate, cli, tmp_path):
    texts = [prose(language, seed, sentences=30) for language in ("en", "zh") for seed in range(400)]
    path = write_jsonl(tmp_path / "a.jsonl", texts)
    with plain_functions():
        curate(path, tmp_path / "local", settings={"ingest.shard_mb": 1.2, "export.vocab_size": 1000})
    out, settings = tmp_path / "pooled", ["ppl.pool=ascend", "ingest.shard_mb=1.2", "export.vocab_size=1000"]

    failed = served.ended(served.start("curate/curate", inputs=[str(path)], out=str(out), settings=settings))
    assert failed["state_type"] == "FAILED"
    assert "ascend has no live worker" in failed["state"]["message"]
    assert "ascend has no live worker" in cli("status", out).stdout

    with served.worker("ascend"):
        assert served.ended(served.start("resume/resume", out=str(out)))["state_type"] == "COMPLETED"
        scored = [(run["work_pool_name"], run["state_type"]) for run in served.runs("ppl drop-1")]
        assert ("ascend", "COMPLETED") in scored
        assert checksums(out) == checksums(tmp_path / "local")
        ppl = mindsieve.open(out).to_arrow()["ppl"]
        assert ppl == mindsieve.open(tmp_path / "local").to_arrow()["ppl"]
        assert (ppl.null_count, mindsieve.open(out).stats()["measured"]["ppl"]) == (0, 800)

        few = write_jsonl(tmp_path / "few.jsonl", [EN1, EN2])
        models = three_models(tmp_path) | {"semantic.pool": "ascend", "quality.pool": "ascend", "ppl.pool": "ascend"}
        call = ["run", few, "--out", tmp_path / "models", "--recipe", "bare", "--workers", 1]
        call += [f"--set={key}={value}" for key, value in models.items()]
        assert "has no Ascend NPU" in cli(*call, status=1, env=served.client).stderr
        call += ["--set=ppl.device=cpu", "--set=semantic.device=cpu"]
        cli(*call, env=served.client)
        pools = [run["work_pool_name"] for name in ("quality", "semantic") for run in served.runs(f"{name} drop-1")]
        assert pools == ["ascend", "ascend"]
        scored = mindsieve.open(tmp_path / "models")
        assert [column.null_count for column in scored.to_arrow(columns=["ppl", "quality_score"]).columns] == [0, 0]
        assert scored.stats()["measured"]["semantic"] == 2

    with plain_functions():
        curate(path, tmp_path / "alone", settings={"ppl.enabled": False, "export.enabled": False})
    score_ppl(str(tmp_path / "alone"), workers=1)
    assert mindsieve.open(tmp_path / "alone").to_arrow()["ppl"] == ppl


def test_a_host_that_checks_in_names_all_that_it_lacks(tmp_path):
    preflight = Preflight(version="0.0.0", token=str(tmp_path / "unseen/store/tmp/token"), files={__file__: 1})
    with pytest.raises(mindsieve.RunFailed, match=r"not 0\.0\.0.*cannot see or write.*does not have the same"):
        check_in.fn(preflight)


def test_a_host_with_another_copy_of_a_model_refuses_the_work(tmp_path):
    order = LayerSpec.of(Classifier(QualitySettings(model=str(train_classifier(tmp_path / "a.bin")))))
    assert order.build().models == order.models
    train_classifier(tmp_path / "a.bin", bad="spam")
    with pytest.raises(mindsieve.RunFailed, match=r"another copy of quality\.model"):
        order.build()


def test_a_run_refuses_a_relative_path_and_another_version(served, cli, tmp_path):
    run = served.ended(served.start("curate/curate", inputs=[str(EXAMPLES)], out="out"))
    assert "relative path" in run["state"]["message"]

    deployments = [served.deployment(name) for name in ("export/export", "check-in/check-in-ascend")]
    for each in deployments:
        served.request("PATCH", f"/deployments/{each['id']}", json={"version": "0.0.0"})
    run = served.ended(served.start("export/export", out=str(tmp_path)))
    worker = cli("worker", "--pool", "ascend", status=2, env=served.client)
    for each in deployments:
        served.request("PATCH", f"/deployments/{each['id']}", json={"version": each["version"]})
    assert "the deployment is of 0.0.0" in run["state"]["message"]
    assert "deployments are of 0.0.0" in worker.stderr


def test_the_server_listens_on_loopback_and_answers_its_own_origin_only(served):
    family = psutil.Process(served.process.pid).children(recursive=True)
    listening = {each.laddr.ip for process in family for each in process.net_connections() if each.status == "LISTEN"}
    assert listening == {"127.0.0.1"}

    def status(**headers):
        return served.http.post("/flows/filter", content=b"{}", headers=headers).status_code

    assert (status(), status(Origin=served.ui)) == (200, 200)
    assert {status(Origin="http://example.org"), status(Origin="null"), status(Host="example.org")} == {403}


def test_nothing_is_answered_without_the_password(served, cli, tmp_path):
    for auth in (None, ("mindsieve", "wrong")):
        for method, path in [("POST", "/deployments/"), ("POST", "/events"), ("GET", "/admin/settings")]:
            assert httpx.request(method, served.api + path, json={}, auth=auth, trust_env=False).status_code == 401
    another_user = environment(tmp_path / "home", PREFECT_API_URL=served.api)
    assert "set PREFECT_API_AUTH_STRING" in cli("deploy", status=2, env=another_user).stderr


@pytest.mark.parametrize(
    "path",
    ["events/in", "events/out", "logs/out", "task_runs/subscriptions/scheduled", "work_pools/cpu/workers/connect"],
)
def test_websockets_need_the_password_too(served, path):
    def log_in(token, subprotocols=("prefect",)):
        with connect(f"ws{served.api.removeprefix('http')}/{path}", subprotocols=subprotocols, proxy=None) as socket:
            socket.send(json.dumps({"type": "auth", "token": token}))
            return json.loads(socket.recv(60))["type"]

    assert log_in(served.password) == "auth_success"
    for attempt in [(None,), ("mindsieve:wrong",), (None, None)]:
        with pytest.raises((ConnectionClosed, InvalidStatus)):
            log_in(*attempt)


def test_the_owners_python_finds_the_password_and_nothing_else_gives_it_away(served, tmp_path):
    path, secret = write_jsonl(tmp_path / "a.jsonl", [EN1]), served.password.partition(":")[2]
    script = f"import mindsieve; mindsieve.curate({str(path)!r}, {str(tmp_path / 'python')!r}, 'bare', workers=1)"
    by_name = {"PREFECT_API_URL": served.api.replace("127.0.0.1", "localhost")}
    subprocess.run([sys.executable, "-c", script], env=os.environ | served.client | by_name, check=True)
    (run,) = served.runs("curate python")
    assert run["state_type"] == "COMPLETED"
    wait_until(lambda: served.post("/task_runs/filter", flow_runs={"id": {"any_": [run["id"]]}}), "its task runs")
    assert served.post("/logs/filter", logs={"flow_run_id": {"any_": [run["id"]]}})

    for process in psutil.Process(served.process.pid).children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            assert secret not in str(process.cmdline())
    files = [path for folder in (served.folder, tmp_path) for path in folder.rglob("*") if path.is_file()]
    holders = [path for path in files if secret.encode() in path.read_bytes()]
    assert {path.parent.name: path.name for path in holders if path.parent.name != "servers"} == {
        "home": "mindsieve.password",
        served.folder.name: "serve.log",
    }
    assert {path.stat().st_mode & 0o077 for path in [*holders, *served.folder.glob("home/prefect.db*")]} == {0}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--host", "0.0.0.0"], "PREFECT_SERVER_API_AUTH_STRING"),
        (["--inbox", "."], "needs --out"),
        (["--inbox", "missing", "--out", "out"], "cannot list the inbox"),
        (["--set", "rules.min_char=1"], "did you mean min_chars"),
    ],
)
def test_a_wrong_call_starts_nothing(cli, arguments, message, tmp_path):
    assert message in cli("serve", *arguments, status=2, env={"PREFECT_API_URL": None}, cwd=tmp_path).stderr
    assert list(tmp_path.iterdir()) == []


def test_a_password_guards_the_server_and_ctrl_c_ends_everything_even_in_a_run(tmp_path):
    (tmp_path / "home").mkdir()
    (tmp_path / "home/prefect.db").touch()
    (tmp_path / "home/prefect.db").chmod(0o644)  # as earlier releases left it
    with serving(tmp_path, auth=("team", "open sesame"), PREFECT_SERVER_API_AUTH_STRING="team:open sesame") as served:
        assert httpx.post(f"{served.api}/flows/filter", json={}, trust_env=False).status_code == 401
        assert {path.stat().st_mode & 0o077 for path in tmp_path.glob("home/prefect.db*")} == {0}
        path = write_jsonl(tmp_path / "a.jsonl", [prose("en", seed) for seed in range(3000)])
        served.start("curate/curate", inputs=[str(path)], out=str(tmp_path / "out"), settings=["ingest.shard_mb=0.05"])
        wait_until((tmp_path / "out/store/ingest").exists, "the run's first result")
        family = psutil.Process(served.process.pid).children(recursive=True)
        served.process.send_signal(signal.SIGINT)
        assert served.process.wait(60) == 0
        assert len(family) > 3
        assert [each.cmdline() for each in family if each.is_running() and each.status() != "zombie"] == []
        assert not (tmp_path / "out/latest").exists()
        assert "Traceback" not in served.log.read_text()
        with closing(sqlite3.connect(tmp_path / "home/prefect.db")) as database:
            assert database.execute("SELECT state_type FROM flow_run").fetchall() == [("CRASHED",)]
        assert "sesame" not in served.log.read_text()
        assert served.password is None and not (tmp_path / "state").exists()
