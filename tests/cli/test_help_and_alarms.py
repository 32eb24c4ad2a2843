"""The command line's help, and how it prints alarms."""

import re
from dataclasses import replace
from importlib.metadata import version

import pytest

from mindsieve.cli.main import main
from mindsieve.cli.output import describe_alarms
from mindsieve.workspace.alarm import Alarm


def test_every_command_has_its_help(capsys):
    def commands_under(*words):
        with pytest.raises(SystemExit, match="0"):
            main([*words, "--help"])
        named = re.findall(r"^ {4}([a-z]+)\b", capsys.readouterr().out.partition("positional arguments:")[2], re.M)
        return [words, *(found for name in named for found in commands_under(*words, name))]

    assert {("run",), ("review",), ("train", "quality"), ("models", "fetch")} <= set(commands_under())


def test_no_command_gives_the_help_and_the_release_can_be_asked_for(capsys):
    assert main([]) == 2
    assert "Show the funnel" in capsys.readouterr().err
    with pytest.raises(SystemExit, match="0"):
        main(["--version"])
    assert capsys.readouterr().out == f"mindsieve {version('mindsieve')}\n"


def test_sources_that_vanish_through_one_rule_share_an_alarm():
    many = [Alarm("vanishing", f"source s{number}", 1, 0.9, "language.keep", []) for number in range(30)]
    others = [replace(many[0], subject="domain law"), replace(many[0], rule="rules.min_chars", holds=True)]
    holding, sources, domain = describe_alarms([alarm.described("out") for alarm in many + others])[::2]
    assert holding == f"Alarm (holds): {others[1].message()}" and domain == f"Alarm: {others[0].message()}"
    assert sources.startswith("Alarm: 30 sources each lost over 90%") and sources.endswith("s2, s3 and 26 more.")


def test_alarms_beyond_a_few_are_counted():
    lines = describe_alarms([Alarm("drift", f"drop-{n}", 0.5, 0.15, "rules", []).described("out") for n in range(9)])
    assert len(lines) == 12 and "not shown: 4" in lines[-2] and "only warn" in lines[-1]
