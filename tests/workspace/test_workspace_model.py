"""Plays random sequences of commands against a small model of what a workspace should hold."""

import json
import random
from dataclasses import dataclass, field

import pytest

from tests.support.inputs import write_jsonl
from tests.support.outputs import byte_tokenizer, documents, megatron_texts, on, sequences
from tests.support.shell import BARE, flip, run, stopped_before_publishing
from tests.support.texts import prose

pytestmark = pytest.mark.usefixtures("without_prefect")
ARTICLES = [prose("en", seed, 10 if seed % 3 else 24) for seed in range(14)]
CUT = 1500  # characters, between the short articles and the long ones
STEPS = 22


def article_of(text):
    return ARTICLES.index(text.removesuffix(" Reposted."))


@dataclass
class Held:
    """What a workspace holds, or will once a run has published."""

    crawl_drops: dict[int, list[dict]] = field(default_factory=dict)
    settings: dict = field(default_factory=lambda: {"rules.min_chars": 50, "near.enabled": True})
    last_number: int = 0

    def with_run(self, records, settings):
        number = self.last_number + bool(records)
        return Held(self.crawl_drops | ({number: records} if records else {}), self.settings | settings, number)

    def records(self):
        return [record for records in self.crawl_drops.values() for record in records]


class Play:
    def __init__(self, cli, folder, seed):
        self.cli, self.folder, self.out, self.chance = cli, folder, folder / "out", random.Random(seed)
        self.held, self.pending, self.shown = Held(), None, Held()
        self.removed, self.files, self.is_damaged, self.count = set(), {}, False, 0
        settings = on("clean", "rules", "exact", "near", "export") | {"export.formats": ["megatron"]}
        self.deliver(*BARE, first=settings | {"export.tokenizer": byte_tokenizer(folder / "t.json")})

    def _records(self):
        self.count += 1
        texts = [self.chance.choice(ARTICLES) + self.chance.choice(["", "", " Reposted."]) for _ in range(4)]
        return [{"id": f"{self.count}-{at}", "text": text} for at, text in enumerate(texts)]

    def _setting(self):
        name, values = self.chance.choice([("rules.min_chars", [50, CUT]), ("near.enabled", [True, False])])
        return {name: self.chance.choice(values)}

    def _published(self, held):
        self.held, self.shown, self.pending = held, held.with_run([], {}), None
        self.check()

    def deliver(self, *words, first=None):
        records = self._records()
        path = write_jsonl(self.folder / f"{self.count}.jsonl", records)
        run(self.cli, path, self.out, *words, settings=first)
        self.files[path] = records
        self._published(self.held.with_run(records, {}))

    def grow(self):
        self._mend()  # what was stored of it is compared with it
        known = [path for path, records in self.files.items() if any(each in self.held.records() for each in records)]
        if known:
            path, records = self.chance.choice(known), self._records()
            self.files[path] = self.files[path] + records
            run(self.cli, write_jsonl(path, self.files[path]), self.out)
            self._published(self.held.with_run(records, {}))

    def set_one(self):
        run(self.cli, self.out, settings=(settings := self._setting()))
        self._published(self.held.with_run([], settings))

    def get_refused(self):
        path = write_jsonl(self.folder / "no-text.jsonl", [{"body": ARTICLES[0]}])
        run(self.cli, path, self.out, settings=self._setting(), status=2)

    def interrupt(self):
        records, settings = self._records(), self._setting()
        with stopped_before_publishing():
            path = write_jsonl(self.folder / f"{self.count}.jsonl", records)
            run(self.cli, path, self.out, settings=settings, status=130)
        self.pending = self.held.with_run(records, settings)

    def resume(self):
        self.cli("resume", self.out, "--workers", 1)
        self._published(self.pending or self.held)

    def forget(self):
        if self.held.crawl_drops:
            self.cli("forget", self.out, number := self.chance.choice(list(self.held.crawl_drops)))
            for held in filter(None, [self.held, self.pending]):
                del held.crawl_drops[number]

    def remove(self):
        self._mend()
        if self.shown.records():
            record, erase = self.chance.choice(self.shown.records()), ["--erase"] * self.chance.randrange(2)
            self.cli("remove", self.out, "--workers", 1, "--id", record["id"], *erase)
            self.removed.add(article_of(record["text"]))
            pending = self.pending
            self._published(self.held)
            self.pending = pending

    def export(self):
        seed = f"export.seed={self.chance.randrange(3)}"
        self.cli("export", self.out, "--workers", 1, "--set", seed, status=2 if self.pending else 0)
        if not self.pending:
            self._published(self.held)

    def gc(self):
        older = [path.name for path in sorted(self.out.glob("versions/0*"))[:-1]]
        self.cli("gc", self.out, "--yes", *(["--version", *older] if older and self.chance.randrange(2) else []))

    def damage(self):
        if not self.is_damaged:
            files = [path for path in sorted(self.out.glob("store/**/*")) if path.is_file() and path.stat().st_size]
            for path in self.chance.sample([path for path in files if path.name != "lock"], min(12, len(files) // 3)):
                flip(path, self.chance.randrange(path.stat().st_size), self.chance.randrange(8))
            self.is_damaged = True

    def _mend(self):
        if self.is_damaged:
            self.is_damaged = False
            self.cli("verify", self.out, "--discard", status=None)
            self.resume()
            self.cli("verify", self.out)

    def check(self):
        """The version's own files are read first, which damage that is still in the store must not have reached."""
        records, settings = self.held.records(), self.held.settings
        fit = [each["text"] for each in records if len(each["text"]) >= settings["rules.min_chars"]]
        fit = {text for text in fit if article_of(text) not in self.removed}
        self.cli("verify", self.out / "latest")
        written = megatron_texts(self.out) if sequences(self.out) else []
        if settings["near.enabled"]:
            assert sorted(map(article_of, written)) == sorted(set(map(article_of, fit))) and set(written) <= fit
        else:
            assert sorted(written) == sorted(fit)
        assert json.loads(self.cli("stats", self.out, "--json").stdout)["read"] == len(records)
        if not self.is_damaged:
            lines = documents(self.out)
            assert [each["id"] for each in lines] == [each["id"] for each in records]
            assert [each["text"] for each in lines] == [
                None if article_of(each["text"]) in self.removed else each["text"] for each in records
            ]


def play(cli, folder, seed):
    game = Play(cli, folder, seed)
    moves = [game.deliver, game.set_one, game.forget, game.remove, game.export, game.gc, game.damage, game.resume]
    moves += [game.grow, game.get_refused, game.interrupt]
    for move in game.chance.sample(moves * 2, STEPS):
        print(move.__name__)
        move()
    game.is_damaged = True
    game._mend()


@pytest.mark.parametrize("seed", range(3))
def test_no_document_is_lost_or_comes_back_unasked(cli, tmp_path, seed):
    play(cli, tmp_path, seed)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3, 40))
def test_nor_in_many_more_sequences(cli, tmp_path, seed):
    play(cli, tmp_path, seed)
