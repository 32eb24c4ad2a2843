"""The other layouts and packings, and what a trainer reads a version with: the card, settings and loader."""

import json
import random
import shutil
from itertools import pairwise

import numpy as np
import pyarrow.parquet as pq
import pytest
from ruamel.yaml import YAML

import mindsieve
from mindsieve.cli.main import main
from mindsieve.layers.export import dataset_card
from mindsieve.layers.export.bin_packing import LINE, PARAGRAPH, SENTENCE, add_rows, fit_rows
from mindsieve.layers.export.dataset_card import merge_types
from mindsieve.layers.export.file_layout import rows_to_add
from mindsieve.query import loader
from mindsieve.query.verify import find_problems
from tests.support.inputs import write_jsonl
from tests.support.outputs import byte_tokenizer, manifest, on, rows, rows_of

pytestmark = pytest.mark.usefixtures("without_prefect")

END, PAD, START, LENGTH, RANKS = 256, 257, 258, 64, 3
_rng = random.Random(0)
TEXTS = {
    "long": "\n\n".join(f"Line {at}.\n" + "w" * _rng.randrange(1, 20) for at in range(150)),
    "unbroken": "x" * 200,
    "odd": "\x1b[2J好",
    **{f"short-{at}": f"{at} " + "s" * _rng.randrange(50) for at in range(60)},
}
TOKENS = {name: [START, *text.encode(), END] for name, text in TEXTS.items()}
CARRIED = {"long": {"stars": 1, "lang": "x"}, "odd": {"stars": 2.5, "tags": ["a"], "<b>": None}}
KINDS = [("shifted", "paragraphs"), ("legacy", "stream"), ("legacy", "documents")]


@pytest.fixture(scope="module")
def workspace(curate, tmp_path_factory):
    """It has a version for each of KINDS."""
    folder = tmp_path_factory.mktemp("packings")
    records = [{"id": name, "text": text, **CARRIED.get(name, {})} for name, text in TEXTS.items()]
    path = write_jsonl(folder / "![a](b) <script>`|\nme@example.org.jsonl", records)
    settings = on("export") | {"export.seq_length": LENGTH, "export.ranks": RANKS, "export.bos_token": "<s>"}
    settings |= {"export.tokenizer": byte_tokenizer(folder / "t.json", ("</s>", "<pad>", "<s>"))}
    settings |= {"export.formats": ["mindrecord", "megatron", "jsonl"], "report.enabled": False}
    for layout, packing in KINDS:
        curate(path, folder / "out", "bare", settings | {"export.layout": layout, "export.packing": packing})
    return folder / "out"


def version_of(workspace, kind):
    return workspace / f"versions/{KINDS.index(kind) + 1:05d}"


def pieces_by_row(version):
    found = {}
    for path in sorted(version.glob("index/*")):
        for piece in pq.read_table(path).to_pylist():
            found.setdefault((path, piece["row"]), []).append(piece)
    return list(found.values())


@pytest.mark.parametrize("kind", KINDS, ids=" ".join)
def test_each_token_is_an_input_once_and_has_its_label_mask_and_position(workspace, kind):
    version, (layout, packing) = version_of(workspace, kind), kind
    found, covered = rows_of(mindsieve.load_dataset(version)), {name: [] for name in TOKENS}
    assert len(found) % RANKS == 0 and find_problems(version) == []
    for row, pieces in zip(found, pieces_by_row(version), strict=True):
        places = [(each["id"], each["document_start"] + at) for each in pieces for at in range(each["tokens"])]
        ids, labels = [TOKENS[name][at] for name, at in places], [[*TOKENS[name], -100][at + 1] for name, at in places]
        room = 0 if packing == "documents" else LENGTH - len(ids)
        assert len(ids) <= LENGTH and (packing != "documents" or len(pieces) == 1)
        if layout == "legacy":
            seen, scored = row["input_ids"][:-1], row["labels"][1:]
            assert (row["input_ids"][1:] == scored)[(scored != -100) & (row["input_ids"][1:] != PAD)].all()
        else:
            seen, scored = row["input_ids"], np.where(row["loss_mask"], row["labels"], -100)
        assert (seen.tolist(), scored.tolist()) == (ids + [PAD] * room, labels + [-100] * room)
        assert row["position_ids"].tolist() == [at for each in pieces for at in range(each["tokens"])] + [0] * room
        assert row["attention_mask"].tolist() == [1] * len(ids) + [0] * room
        assert all(ids[each["start"] - 1] == END for each in pieces[1:])  # so `eod_reset` finds every boundary
        for name, at in places:
            covered[name].append(at)
    assert all(sorted(covered[name]) == list(range(len(ids))) for name, ids in TOKENS.items())


def test_only_long_documents_are_split_and_after_a_blank_line(workspace):
    pieces = [piece for row in pieces_by_row(version_of(workspace, KINDS[0])) for piece in row]
    cuts = [(each["id"], each["document_start"]) for each in pieces if each["document_start"]]
    assert {name for name, _ in cuts} == {"long", "unbroken"}
    assert all(bytes(TOKENS[name][at - 2 : at + 1]) == b"\n\nL" for name, at in cuts if name == "long")


def test_plans_cover_the_stream_once_and_can_suit_any_ranks():
    rng = np.random.default_rng(0)
    for _ in range(200):
        length, together = int(rng.choice([2, 3, 16, 100])), bool(rng.integers(2))
        sizes = rng.integers(2, rng.choice([4, 30, 400]), rng.integers(1, 20))
        offsets, share = np.append(0, sizes.cumsum()), rng.choice([0, 0.05, 0.5])
        kinds = [SENTENCE, LINE, PARAGRAPH]
        strengths = [rng.choice(kinds, size) * (rng.random(size) < share) for size in sizes if size > length]
        planned = fit_rows(offsets, strengths, length, together)
        ranks = int(rng.integers(1, offsets[-1] // 2 + 1))
        if len(planned) + -len(planned) % ranks > offsets[-1]:
            continue
        plan = add_rows(planned, *rows_to_add([len(planned)], [int(offsets[-1])], ranks))
        pieces = sorted(piece for row in plan for piece in row)
        assert len(plan) % ranks == 0 and all(0 < sum(size for _, size in row) <= length for row in plan)
        assert [start + size for start, size in pieces] == [*(start for start, _ in pieces[1:]), offsets[-1]]
        assert {start for start, _ in pieces} >= set(offsets[:-1])
        assert all(start + size in offsets for row in plan for start, size in row[:-1])


def test_short_documents_fill_the_gaps_that_paragraphs_leave():
    rng = np.random.default_rng(0)
    sizes = rng.lognormal(5.5, 1.3, 2000).astype(int) + 2
    strengths = [(rng.random(size) < 1 / 80) * PARAGRAPH for size in sizes if size > 1024]
    assert len(fit_rows(np.append(0, sizes.cumsum()), strengths, 1024, True)) * 1024 < 1.01 * sizes.sum()


@pytest.mark.parametrize("kind", KINDS[:2], ids=" ".join)
def test_why_decodes_a_row_with_its_documents(workspace, capsys, kind):
    version = version_of(workspace, kind)
    everything = pieces_by_row(version)
    odd = next(at for at, row in enumerate(everything) if any(each["id"] == "odd" for each in row))
    for number in (odd, len(everything) - 1):
        assert main(["why", str(version), "--row", str(number)]) == 0
        printed = capsys.readouterr().out
        assert "\x1b" not in printed
        for each in everything[number]:
            own = TOKENS[each["id"]][each["document_start"] :][: each["tokens"]]
            text = bytes(token for token in own if token < END).decode(errors="replace").replace("\x1b", "\\x1b")
            assert f": {each['id']}, source" in printed and all(f"| {line}" in printed for line in text.split("\n"))
    assert main(["why", str(version), "--row", str(len(everything))]) == 2


def test_the_settings_name_the_version_and_weigh_parts_by_tokens(workspace, capsys):
    version, yaml = (workspace / "latest").resolve(), YAML(typ="safe")
    loader = yaml.load(version / "mindformers/megatron.yaml")["train_dataset_task"]["dataset_config"]["data_loader"]
    path = loader["config"]["data_path"]
    weights = {f"00003/megatron/{part.stem}": str(part.stat().st_size // 2) for part in version.glob("megatron/*.bin")}
    assert dict(zip(path[1::2], path[::2], strict=True)) == weights
    assert 0 <= loader["sizes"][0] * LENGTH - sum(map(len, TOKENS.values())) < LENGTH
    settings = yaml.load(version / "mindformers/mindrecord.yaml")
    assert settings["use_legacy"] and settings["train_dataset"]["pad_token_id"] == [PAD, -100]
    assert settings["train_dataset"]["data_loader"]["dataset_dir"] == "00003/mindrecord"
    assert main(["mindformers", str(workspace)]) == 0
    assert yaml.load(capsys.readouterr().out)["train_dataset"]["data_loader"]["dataset_dir"] == f"{version}/mindrecord"


def test_the_card_shows_names_as_text_and_lists_every_jsonl_field(workspace):
    text = (workspace / "latest/README.md").read_text()
    assert "# Version 00003" in text and "\\u003cscript" in text
    assert not [word for word in ("<script", "![", "<b>", "example.org", "latest", str(workspace)) if word in text]
    info = YAML(typ="safe").load(text.split("---\n")[1])["dataset_info"]
    types = {each["name"]: each["dtype"] for each in info["features"]}
    lines = [json.loads(line) for path in workspace.glob("latest/jsonl/*") for line in path.read_bytes().splitlines()]
    assert types.keys() == {name for line in lines for name in line}
    assert [types[name] for name in ("stars", "tags", "original_lang", "ppl")] == [
        "float64",
        "json",
        "string",
        "float32",
    ]
    assert merge_types([{"a": "string"}, {"a": ""}, {"a": "bool"}]) == {"a": "json"}
    assert merge_types({str(at): "bool"} for at in range(2000)) is None
    assert YAML(typ="safe").load(dataset_card._quoted(name := 'a\x85\u2028😀"\\<')) == name


def test_load_dataset_projects_and_pads_batches(workspace):
    columns, single = ["labels", "input_ids"], rows(workspace)
    dataset = mindsieve.load_dataset(workspace, columns=columns, batch_size=4)
    assert (dataset.get_col_names(), dataset.get_dataset_size()) == (columns, -(-len(single) // 4))
    width, batch = max(len(row["labels"]) for row in single[:4]), rows_of(dataset)[0]
    for name, pad in (("labels", -100), ("input_ids", PAD)):
        assert batch[name].tolist() == [[*row[name], *[pad] * (width - len(row[name]))] for row in single[:4]]
    for wrong, words in (
        ({"columns": ["ids"]}, "input_ids"),
        ({"batch_size": 0}, "batch_size"),
        ({"max_ppl": 9}, "ppl"),
    ):
        with pytest.raises(mindsieve.WrongCall, match=words):
            mindsieve.load_dataset(workspace, **wrong)


@pytest.mark.parametrize("shuffle", [False, True])
def test_a_score_filter_gives_each_rank_and_epoch_the_same_steps(workspace, tmp_path, shuffle):
    from mindspore.mindrecord import FileWriter

    (tmp_path / "mindrecord").mkdir()
    schema = {"n": {"type": "int32"}, "ppl": {"type": "float32"}, "quality_score": {"type": "float32"}}
    scores = [{"n": n, "ppl": n * 7 % 10 - 1.0, "quality_score": n % 4 / 4} for n in range(40)]
    names = [f"mindrecord/part-{at}.mindrecord" for at in range(2)]
    for name, (first, end) in zip(names, pairwise([0, 15, 40]), strict=True):
        writer = FileWriter(str(tmp_path / name))
        writer.add_schema(schema)
        writer.write_raw_data(scores[first:end])
        writer.commit()
    listed = manifest(workspace) | {"files": dict.fromkeys(names), "mindrecord": schema}
    (tmp_path / "manifest.json").write_text(json.dumps(listed))
    passing, dealt = [row["n"] for row in scores if row["ppl"] <= 5 and row["quality_score"] >= 0.25], []
    for rank in range(3):
        dataset = loader.load_dataset(tmp_path, 3, rank, max_ppl=5, min_quality=0.25, batch_size=2, shuffle=shuffle)
        iterator = dataset.create_dict_iterator(num_epochs=2, output_numpy=True)
        first, second = ([batch["n"].tolist() for batch in iterator] for _ in range(2))
        assert len(first) == len(second) == dataset.get_dataset_size() == -(-(len(passing) // 3) // 2)
        assert sorted(np.concatenate(first)) == sorted(np.concatenate(second))
        assert (sorted(first) != first) == shuffle
        dealt += np.concatenate(first).tolist()
    assert len(passing) % 3 and sorted(dealt) == passing[: len(passing) // 3 * 3]


def test_following_verifys_advice_repairs_a_file_damaged_in_place(workspace, tmp_path, capsys):
    out = tmp_path / "moved"
    shutil.copytree(workspace, out, symlinks=True)
    damaged = next(out.glob("latest/megatron/*.bin"))
    sound = damaged.read_bytes()
    damaged.chmod(0o644)
    damaged.write_bytes(sound[::-1])
    for stored in out.glob(f"store/export/results/*/megatron/{damaged.name}"):  # as they were linked before the copy
        stored.unlink()
        stored.hardlink_to(damaged)
    assert main(["verify", str(out)]) == 1 and "--discard" in capsys.readouterr().err
    assert main(["verify", str(out), "--discard"]) == 1 and "mindsieve resume" in capsys.readouterr().err
    assert main(["resume", str(out), "--workers", "1"]) == main(["verify", str(out)]) == 0
    assert ((out / "latest").resolve().name, damaged.read_bytes()) == ("00004", sound)
