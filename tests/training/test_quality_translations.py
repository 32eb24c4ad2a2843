"""Reading `--translations`, and the pairs that are drawn from it."""

import csv
import json
import re
from collections import Counter, defaultdict

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from mindsieve.config.errors import WrongCall
from mindsieve.documents import Documents
from mindsieve.training.quality.corpus_sample import Role, samples_of
from mindsieve.training.quality.examples import draw_examples, learn_thesauri
from mindsieve.training.quality.translations import read_translations
from tests.support.inputs import shared_data, translation_records, write_jsonl
from tests.support.texts import EN1, EN2, EN3, FR1, ZH1, prose


def good(texts):
    return list(samples_of(Documents.of(texts), [Role.GOOD] * len(texts)))


@pytest.fixture(scope="module")
def samples():
    return good([prose(lang, seed, 4) for lang in ("en", "zh") for seed in range(60)])


@pytest.fixture
def read(tmp_path, samples):
    return lambda records: read_translations([str(write_jsonl(tmp_path / "pairs.jsonl", records))], samples)


def version(text, label, pair="a", **fields):
    return {"text": text, "label": label, "pair": pair, **fields}


def test_every_format_gives_the_same_passages(tmp_path, samples):
    records = [each | {"document": None} for each in translation_records(6)]
    write_jsonl(tmp_path / "a.jsonl.zst", records)
    pq.write_table(pa.Table.from_pylist(records), tmp_path / "a.parquet")
    with (tmp_path / "a.csv").open("w", newline="") as file:
        csv.writer(file).writerows([records[0], *(each.values() for each in records)])
    first, *others = (read_translations([str(path)] * 2, samples).passages for path in tmp_path.iterdir())
    assert others == [first, first]
    assert Counter((each.lang, len(each.human), len(each.machine)) for each in first) == {
        ("en", 1, 2): 3,
        ("zh", 1, 2): 3,
    }


@pytest.mark.parametrize("lang", ["zh", "en"])
def test_real_pairs_are_read_without_a_given_language(samples, lang):
    passages = read_translations([str(shared_data(f"translation/{lang}.jsonl.zst"))], samples).passages
    assert len(passages) > 200 and {each.lang for each in passages} == {lang}
    assert 0.05 < sum(each.held_out for each in passages) / len(passages) < 0.2


def test_texts_without_a_counterpart_are_counted_and_left_out(read):
    records = [version(EN1, "machine"), version(EN1, "human_translation"), version(EN2 + "\ud800", "machine")]
    records += [version(ZH1, "human_original"), version("Too short.", "machine"), version(EN3, "machine", "b")]
    records += [version(FR1, "human", "c"), version(f"Alors. {FR1}", "machine", "c")]
    found = read([*translation_records(4), *(json.dumps(each).encode() for each in records)])
    *_, last = found.passages
    assert [each.text for each in last.human + last.machine] == [EN1, EN2 + "\ufffd"]
    assert "gave 5 passages" in found.notes[0] and "6 of its 20 texts were not used" in found.notes[0]


def test_a_given_language_replaces_the_detected_one(read):
    assert {each.lang for each in read([each | {"lang": "zho"} for each in translation_records(6)]).passages} == {"zh"}


@pytest.mark.parametrize("by", ["pair", "document"])
def test_a_pair_or_document_is_on_one_side_and_in_one_fold(read, samples, by):
    records = translation_records(200)
    if by == "document":
        records = [each | {"document": each["pair"] // 4} for each in records]
    passages, thesauri = read(records).passages, learn_thesauri(samples)
    names, places = {each["text"]: each[by] for each in records}, defaultdict(set)
    for held_out in (False, True):
        examples = draw_examples(samples, thesauri, 1000, held_out, 0, passages)
        own = [(at, pair) for at, pair in enumerate(examples.pairs) if pair.kind == "machine_translated"]
        assert 0 < len(own) <= 150
        for at, pair in own:
            assert [origin.role for origin in pair.origins] == [Role.HUMAN, Role.MACHINE] and pair.is_relative
            assert len({names[origin.text] for origin in pair.origins}) == 1
            places[names[pair.origins[0].text]] |= {(held_out, examples.windows.folds[2 * at + n]) for n in (0, 1)}
    assert {len(each) for each in places.values()} == {1}


def test_a_passage_is_on_the_side_of_its_copy_in_the_corpus(read):
    passages = read(translation_records(20)).passages
    copies = good([each.human[0].text for each in passages])
    assert [each.machine[0].split_key for each in passages] == [each.split_key for each in copies]


def test_the_other_examples_stay_as_they_were(read, samples):
    passages, thesauri = read(translation_records(20)).passages, learn_thesauri(samples)
    before, after = (set(draw_examples(samples, thesauri, 200, False, 0, each).pairs) for each in ([], passages))
    assert before < after and {pair.kind for pair in after - before} == {"machine_translated"}


def test_long_versions_are_cut_at_the_same_place(read, samples):
    text = " ".join(f"This is the line {number} of a long report." for number in range(180))
    records = [version(text, "human"), version(text.replace("long", "lengthy"), "machine")]
    passages = read([*translation_records(4), *records]).passages[-1:]
    pairs = draw_examples(samples, learn_thesauri(samples), 200, passages[0].held_out, 0, passages).pairs
    starts = [[int(each.split()[4]) for each in (p.better, p.worse)] for p in pairs if p.kind == "machine_translated"]
    assert starts and all(abs(human - machine) <= 1 for human, machine in starts)


@pytest.mark.parametrize(
    ("record", "message"),
    [
        (b"{", " cannot be read: line 2 is not JSON"),
        (b"[1]", ", line 2: it has no `text`"),
        (version(7, "machine"), ", line 2: it has no `text`"),
        (version(EN2, None), ", line 2: it has no `label`; use one of machine, human,"),
        (version(EN2, "mt"), ", line 2: its `label` is 'mt'"),
        (version(EN2, ["machine"]), ", line 2: its `label` is"),
        (version(EN2, "machine", ""), ", line 2: it has no `pair`"),
        (version(EN2, "machine", [1]), ", line 2: its `pair` is neither a string nor a number"),
        (version(EN2, "machine", lang="English"), ", line 2: `lang`: 'English' is not a language code"),
        (version(EN2, "machine", document="d"), ", line 2: its `document` is not that of the earlier records"),
        (version(EN2, "machine", "b"), " has no `pair` with a human text and a different machine text"),
        (version(ZH1, "machine"), " has no `pair` with"),
        (version(EN1, "machine"), " has no `pair` with"),
        (version("", "machine"), " has no `pair` with"),
    ],
)
def test_a_bad_record_is_refused_with_its_place(read, tmp_path, record, message):
    with pytest.raises(WrongCall, match=re.escape(f"--translations: {tmp_path / 'pairs.jsonl'}{message}")):
        read([version(EN1, "human"), record])


def test_a_file_with_nothing_to_train_on_is_refused(read, tmp_path, samples):
    (tmp_path / "pairs.bin").touch()
    for name, message in (
        ("missing.jsonl", "is no local file"),
        ("", "is no local file"),
        ("pairs.bin", "not named as"),
    ):
        with pytest.raises(WrongCall, match=message):
            read_translations([str(tmp_path / name)], samples)
    with pytest.raises(WrongCall, match="is empty"):
        read([])
    with pytest.raises(WrongCall, match="are in fr, but the good text is in en, zh"):
        read([version(FR1, "human"), version(f"Alors. {FR1}", "machine")])
    held_out = next(each for each in samples if each.held_out)
    with pytest.raises(WrongCall, match="held-out tenth"):
        read([version(held_out.text, "human"), version(held_out.text * 2, "machine")])
