"""The report, the alarms and the reading commands know a layer only from what the dataset has stored."""

import json
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest

from mindsieve.cli.main import main
from mindsieve.config.alarms import AlarmSettings
from mindsieve.config.report import ReportSettings
from mindsieve.layer import Hit
from mindsieve.report.alarms import AlarmCheck
from mindsieve.report.page import render
from mindsieve.report.shard_statistics import ShardCollector
from mindsieve.report.statistics import Statistics
from mindsieve.report.summarising import summarise
from mindsieve.workspace.columns import write_table
from mindsieve.workspace.decisions import write_decision
from mindsieve.workspace.folder import Workspace
from mindsieve.workspace.shard import Measurement
from mindsieve.workspace.state import Dataset, LastRun
from tests.support.direct import rerun
from tests.support.inputs import write_jsonl

REWRITER, FILTER = "strip_signatures", "count_exclamations"
SIGNATURE = " Sent from my phone"


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    """A real run, followed by what a rewriter and a filter would have stored. No code has their names."""
    folder, rows = tmp_path_factory.mktemp("unknown"), np.arange(10, dtype=np.int32)
    texts = [f"Hello{'!' * count}" for count in range(10)]
    records = [{"id": str(row), "text": text + SIGNATURE} for row, text in enumerate(texts)]
    rerun(folder / "out", None, [write_jsonl(folder / "a.jsonl", records)], "bare")
    dataset = Dataset.load(workspace := Workspace.open(folder / "out"))
    (shard,) = dataset.shards
    for layer, columns, hits in (
        (REWRITER, {"text": pa.array(texts, pa.large_string())}, []),
        (FILTER, {"marks": rows, "loudness": rows / 10}, [Hit("max_marks", rows > 1, rows, 1)]),
    ):
        (workspace.store / layer).mkdir()
        write_table(pa.table({"row": rows, **columns}), workspace.store / layer / "values.parquet")
        measured = {layer: Measurement(layer, list(columns), [f"{layer}/values.parquet"])}
        shard = write_decision(workspace.store / layer, layer, rows, hits).apply(shard, layer)
        shard = replace(shard, measurements=shard.measurements | measured)
    dataset = replace(dataset, layers=[*dataset.layers, REWRITER, FILTER], shards=[shard])
    dataset.recipe[FILTER] = {"layer": "mine:Exclamations"}
    dataset.save(workspace)
    replace(LastRun.load(workspace), layers=dataset.layers).save(workspace)
    return workspace, dataset


def test_the_report_and_the_alarms_show_them(stored):
    workspace, dataset = stored
    summary = summarise(Statistics.merge([ShardCollector(workspace, dataset, *dataset.shards).collect(10)]), dataset)
    assert (summary.rules[-1].reason, summary.rules[-1].dropped) == (f"{FILTER}.max_marks", 8)
    assert {f"{FILTER}.max_marks", f"{FILTER}: loudness"} <= {each.name for each in summary.histograms}
    assert summary.groups["source"][0].lost[REWRITER] == 10 * len(SIGNATURE)
    page = render(workspace, dataset, summary, ReportSettings(), "")
    assert page.index(f'"name">{REWRITER}<') < page.index(f'"name">{FILTER}<')
    assert f"Before and after {REWRITER}" in page
    alarms = AlarmCheck(AlarmSettings(min_documents=1, max_layer_drop=0.5), dataset, summary).alarms([], [])
    assert [(each.subject, each.rule) for each in alarms if each.kind == "layer"] == [(FILTER, f"{FILTER}.max_marks")]


def test_the_commands_show_them(stored, capsys, tmp_path):
    def printed(command, *options):
        assert main([command, str(stored[0].root), *options]) == 0
        return capsys.readouterr().out

    assert [each["layer"] for each in json.loads(printed("stats", "--json"))["funnel"][-2:]] == [REWRITER, FILTER]
    table = printed("status").partition("\n\n")[0].splitlines()
    assert table[-1].startswith(FILTER) and len(set(map(len, table))) == 1
    dropped = [json.loads(line) for line in printed("docs", "--reason", FILTER).splitlines()]
    assert [(each["text"], each["value"]) for each in dropped] == [(f"Hello{'!' * at}", at) for at in range(2, 10)]
    trace = printed("why", "3")
    assert f"{REWRITER} passed" in trace and f"dropped: {FILTER}.max_marks, value 3, limit 1" in trace
    assert "loudness = 0.3" in trace
    assert "Wrote 8 questions" in printed("review", "--kinds", "dropped", "--write", str(tmp_path / "review.csv"))
