"""The six alarms, and a publication that one holds back."""

import json
import random
import shlex
import subprocess
from dataclasses import replace
from pathlib import Path

import httpx
import pytest

import mindsieve
from mindsieve.cli.main import main
from mindsieve.config.alarms import AlarmSettings
from mindsieve.report.alarms import AlarmCheck, accept, with_holds
from mindsieve.report.statistics import Statistics
from mindsieve.report.summarising import summarise
from mindsieve.report.summary import Group
from mindsieve.workspace.alarm import Alarm, most_important
from mindsieve.workspace.folder import Workspace
from mindsieve.workspace.shard import Curated, Shard
from mindsieve.workspace.state import Dataset
from tests.conftest import COMMAND, wait_until
from tests.support.inputs import good_records, random_words, write_jsonl
from tests.support.outputs import on

EMPTY = Dataset(["ingest", "language", "rules", "near"], [], [], {"clean": {"mask": []}}, [])
SHORT = "rules.min_chars"


def raised(*crawl_drops, groups=(), health=(), published=(), **settings):
    """Each crawl drop is its documents and their drops."""
    curated = [
        Curated(f"drop-{number}", "", [Shard("", 0, rows, "", "", [], "", rows - sum(dropped.values()), [], dropped)])
        for number, (rows, dropped) in enumerate(crawl_drops, 1)
    ]
    dataset = replace(EMPTY, shards=[each.shards[0] for each in curated], crawl_drops=list(range(1, len(curated) + 1)))
    summary = summarise(Statistics.empty(), dataset)
    summary.groups |= dict(groups)
    summary.health = summary.health.model_copy(update=dict(health))
    alarms = AlarmCheck(AlarmSettings(**settings), dataset, summary).alarms(curated, published)
    assert all(alarm.rule in alarm.message(language) for alarm in alarms for language in ("en", "zh"))
    return {alarm.name: (alarm.rule, *alarm.options) for alarm in alarms}


def test_a_layer_or_the_run_drops_too_much():
    assert raised((1000, {SHORT: 300})) == {}
    assert raised((1000, {SHORT: 201, "rules.max_chars": 100})) == {"layer rules": (SHORT, f"--reason={SHORT}")}
    heavy = (1000, {"language.keep": 750, SHORT: 60})
    assert list(raised(heavy)) == ["run all text", "layer language"]
    assert list(raised(heavy, max_layer_drop=None)) == ["run all text"]
    assert raised(heavy, expected=["language.keep"]) == raised(heavy, expected="language") == {}


def test_a_source_or_domain_nearly_vanishes():
    sizes = [("gone", 200, 5), ("halved", 100, 100), ("tiny", 20, 0), ("", 200, 0), (None, 200, 0)]
    groups = [Group(label=label, kept=kept, dropped={SHORT: dropped}) for label, dropped, kept in sizes]
    assert raised((9000, {}), groups={"source": groups, "domain": groups}) == {
        f"vanishing {name} gone": (SHORT, f"--reason={SHORT}", f"--{name}=gone") for name in ("source", "domain")
    }


def test_copies_remain_or_entropy_falls():
    dropped, lost = {SHORT: 9, "near.duplicate": 50}, {"clean": 5, "rules": 90, "near": 500}
    groups = {"lang": [Group(label=lang, kept=500, dropped=dropped, lost=lost) for lang in ("en", "zh")]}
    health = {"duplicates": (0.3, 0.06), "entropy": {"en": (10, 9.5), "zh": (10, 8)}}
    assert raised((1000, {"near.duplicate": 100}), groups=groups, health=health) == {
        "duplicates all text": ("near.threshold", "--reason=near.duplicate"),
        "entropy language zh": (SHORT, f"--reason={SHORT}", "--lang=zh"),
    }
    assert raised((1000, {}), groups=groups, health=health, max_duplicates=0.1, max_entropy_fall=0.3) == {}


def test_a_fall_in_entropy_is_attributed_to_what_took_the_most_text():
    def blamed(dropped, **lost):
        group = Group(label="en", kept=500, dropped={SHORT: 1} | dropped, lost={"rules": 40} | lost)
        return raised((1000, {}), groups={"lang": [group]}, health={"entropy": {"en": (10, 8)}})

    assert blamed({}, passages=9000) == {"entropy language en": ("passages", "--kept", "--lang=en")}
    assert blamed({"exact.probable_duplicate": 300}, exact=9000)["entropy language en"][0] == SHORT
    assert blamed({"mix.no_share": 300}, mix=9000) == {}


def test_retention_drifts_either_way_and_a_later_crawl_drop_does_not_hide_it():
    usual, worse, better = (5000, {SHORT: 1000}), (500, {SHORT: 100, "near.duplicate": 100}), (500, {})
    found = {"drift drop-2": ("near.duplicate", "--reason=near.duplicate", "--crawl-drop=2")}
    assert raised(usual, worse) == raised(usual, worse, usual, published=[1]) == found
    assert raised(usual, worse, usual, published=[1, 2]) == {}
    assert raised(usual, better) == {"drift drop-2": (SHORT, f"--reason={SHORT}")}


def test_tiny_corpora_raise_nothing():
    groups = {"lang": [Group(label="en", kept=2, dropped={SHORT: 60})]}
    health = {"duplicates": (0.5, 0.5), "entropy": {"en": (10, 5)}}
    assert raised((50, {}), (49, {SHORT: 49}), groups=groups, health=health) == {}


def test_an_accepted_alarm_holds_again_once_it_is_worse(tmp_path):
    workspace, alarm = Workspace.create(tmp_path), Alarm("layer", "rules", 0.4, 0.3, SHORT, [])
    replace(EMPTY, alarms=with_holds(workspace, [alarm], ["layer"]), held=True).save(workspace)
    accept(workspace)
    later = [alarm, replace(alarm, value=0.5), replace(alarm, subject="ppl"), replace(alarm, kind="run")]
    assert [each.holds for each in with_holds(workspace, later, ["layer"])] == [False, True, True, False]


def test_many_alarms_of_one_rule_hide_no_other():
    many = [Alarm("vanishing", f"source {number}", 1, 0.9, "language.keep", []) for number in range(30)]
    other, holding, layer = replace(many[0], rule=SHORT), replace(many[1], holds=True), replace(many[2], kind="layer")
    assert most_important([*many, other, holding, layer], 4) == [holding, many[0], other, layer, many[1]]


def test_a_misspelt_layer_is_refused(tmp_path, capsys):
    (tmp_path / "a.txt").write_text("text")
    assert main(["run", str(tmp_path), "--out", str(tmp_path / "out"), "--set", "alarms.expected=[langauge]"]) == 2
    assert "langauge is no layer" in capsys.readouterr().err


def test_an_alarm_holds_back_publication_and_triggers_an_automation(server, curate, tmp_path, capsys):
    def events(name, **resource):
        query = {"filter": {"event": {"prefix": [name]}, "resource": {"labels": resource}}}
        return httpx.post(f"{server}/events/filter", json=query).raise_for_status().json()["events"]

    out, source = tmp_path / "held set", "-it's $(touch oops) `x`\n; 论坛"
    own = {"prefect.resource.name": out.name}
    trigger = {"type": "event", "posture": "Reactive", "expect": ["mindsieve.alarm.*"]}
    trigger["match"] = own | {"mindsieve.holds": "true"}
    automation = {"name": "page someone", "trigger": trigger, "actions": [{"type": "do-nothing"}]}
    httpx.post(f"{server}/automations/", json=automation).raise_for_status()

    settings = on("rules") | {"alarms.min_documents": 10, "alarms.hold": ["drift"]}
    assert curate(write_jsonl(tmp_path / "1.jsonl", good_records("a", 30)), out, "bare", settings)["alarms"] == []
    bad = [{"text": f"Short {number}.", "source": source} for number in range(20)] + ["Another source."]
    with pytest.raises(mindsieve.HeldBack, match=r"stays at version 1(?s:.*)--accept-alarms"):
        curate(write_jsonl(tmp_path / "2.jsonl", bad), out, "bare", settings)
    stats = mindsieve.open(out).stats()
    assert (stats["held"], stats["version"], (out / "latest").resolve().name) == (True, 1, "00001")
    assert "--accept-alarms" in Path(stats["report"]).read_text()
    alarms = {alarm["kind"]: alarm for alarm in stats["alarms"]}
    assert {kind: alarm["holds"] for kind, alarm in alarms.items()} == {
        "layer": False,
        "vanishing": False,
        "drift": True,
    }

    command = alarms["vanishing"]["command"].replace("mindsieve", shlex.quote(COMMAND), 1).replace("=20", "=99")
    lines = subprocess.run(command, shell=True, cwd=tmp_path, capture_output=True, check=True).stdout.splitlines()
    assert [json.loads(line)["source"] for line in lines] == [source] * 20 and not (tmp_path / "oops").exists()
    assert main(shlex.split(alarms["drift"]["command"])[1:]) == 0 and capsys.readouterr().out.count(SHORT) == 20
    assert main(["stats", str(out)]) == 0 and alarms["layer"]["command"] in capsys.readouterr().out
    assert main(["status", str(out)]) == 0 and "--accept-alarms" in capsys.readouterr().out

    wait_until(lambda: events("prefect.automation.action.executed", **{"prefect.resource.name": "page someone"}), "it")
    assert main(["gc", str(out), "--yes"]) == 0
    assert main(["resume", str(out)]) == 3
    assert main(["resume", str(out), "--accept-alarms"]) == 0
    assert (out / "latest").resolve().name == "00002" and not Path(stats["report"]).exists()
    wait_until(lambda: len(events("mindsieve.alarm.", **own)) >= 6, "the events")
    drifts = [event["payload"] for event in events("mindsieve.alarm.drift", **own)]
    assert [(each["version"], each["rule"]) for each in drifts] == [(2, SHORT), (None, SHORT)]

    assert curate([], out, "bare", settings | {"report.language": "zh"})["version"] == 2
    page = (out / "latest/report.html").read_text()
    assert 'id="zh" checked' in page and "mindsieve docs DIR " in page and tmp_path.name not in page


def test_a_rule_that_leaves_only_dull_text_holds_until_its_crawl_drop_is_forgotten(curate, tmp_path):
    chance, out = random.Random(0), tmp_path / "out"
    dull = [" ".join(chance.choices(["buy", "now", "cheap", "deal"], k=300)) for _ in range(20)]
    varied = [" ".join(random_words(chance, 40)) for _ in range(200)]
    settings = {"alarms.min_documents": 10, "alarms.hold": "entropy"}
    settings |= {"rules.enabled": True, "rules.min_chars": 1000, "export.copy_to": str(tmp_path / "copy")}
    settings["rules.overrides"] = [{"source": "dull", "enabled": False}]
    assert curate(write_jsonl(tmp_path / "dull.jsonl", dull), out, "bare", settings)["alarms"] == []
    with pytest.raises(mindsieve.HeldBack, match=f"unigram entropy of all text fell .* look at {SHORT}"):
        curate(write_jsonl(tmp_path / "varied.jsonl", varied), out, "bare", settings)
    assert [path.name for path in (tmp_path / "copy").iterdir()] == ["00001"]
    assert main(["gc", str(out), "--yes"]) == main(["forget", str(out), "2"]) == main(["verify", str(out)]) == 0
    stats = curate([], out, "bare", settings)
    assert (stats["version"], stats["held"], stats["alarms"], any(stats["measured"].values())) == (1, False, [], False)
