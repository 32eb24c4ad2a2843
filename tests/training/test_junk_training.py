"""`mindsieve train junk` learns a crawl's own junk from the verdicts of a review."""

import csv
import json
import random

from tests.support.inputs import write_jsonl
from tests.support.outputs import documents, kept, on
from tests.support.shell import BARE, run
from tests.support.texts import EN1, EN2, EN3, EN4

SENTENCES = [each for text in (EN1, EN2, EN3, EN4) for each in text.replace("\n", " ").split(". ")]
OFFER = "Our partners at Brightwell will gladly value your old tractor this week."


def records(numbers):
    """Every other article ends with an offer, which the shipped model has no reason to mind."""
    for number in numbers:
        start = random.Random(number).randrange(len(SENTENCES) - 4)
        text = ". ".join(SENTENCES[start : start + 4]) + f". {OFFER}" * (number % 2)
        yield {"id": str(number), "text": text, "url": f"https://site{number}.example/"}


def review(cli, out, path):
    cli("review", out, "--size", 100, "--write", path)
    header, *rows = csv.reader(path.read_text("utf-8-sig").splitlines())
    with path.open("w") as file:
        csv.writer(file).writerows([header, *([row[0], "n" if OFFER in row[3] else "y", *row[2:]] for row in rows)])
    cli("review", out, "--read", path, status=1)


def test_verdicts_become_a_model_that_drops_the_same_junk_in_a_later_crawl_drop(cli, tmp_path):
    out, model = tmp_path / "out", tmp_path / "model"
    run(cli, write_jsonl(tmp_path / "a.jsonl", list(records(range(100)))), out, *BARE, settings=on("language", "junk"))
    assert len(kept(out)) > 90
    assert "training needs 10 of each" in cli("train", "junk", out, "--out", model, status=2).stderr
    assert not model.exists()

    review(cli, out, tmp_path / "review.csv")
    assert f"--set junk.model={model}" in cli("train", "junk", out, "--out", model).stdout
    report = json.loads((model / "training.json").read_text())
    assert report["verdicts"] == {"good": 50, "bad": 50}
    assert report["bad_dropped"]["before"] < 10 and report["bad_dropped"]["after"] > 45

    run(
        cli, write_jsonl(tmp_path / "b.jsonl", list(records(range(100, 120)))), out, settings={"junk.model": str(model)}
    )
    later = documents(out, crawl_drop=2)
    assert [each["kept"] for each in later] == [True, False] * 10
    assert all("your review marked as bad" in each["detail"] for each in later[1::2])
    assert "already holds a model" in cli("train", "junk", out, "--out", model, status=2).stderr
