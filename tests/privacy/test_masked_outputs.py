"""No personal data leaves the workspace, and everything else leaves it as it came."""

import json
import os
import random
import stat
import subprocess
import sys
import uuid
from decimal import Decimal
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from tokenizers import Tokenizer

import mindsieve
from mindsieve.config.clean import CleanSettings
from mindsieve.documents import Documents
from mindsieve.privacy.masking import mask_message
from mindsieve.privacy.outputs import mask_column, mask_ids, mask_json
from mindsieve.workspace.output_columns import json_lines, shown_column
from tests.conftest import wait_until
from tests.layers.clean.test_clean import TOKENS
from tests.support.inputs import page, write_jsonl
from tests.support.texts import EN1, EN2, EN3, FR1, ZH1, prose

ALL = CleanSettings().mask
EMAIL, PHONE, ID, CARD, IP = (
    "xiaohe@example.com",
    "13912345678",
    "110101199003074514",
    "6222021234567894",
    "93.184.216.34",
)
PLANTED = [EMAIL, PHONE, ID, CARD, IP, TOKENS[0], "13812345678", "xiaohe%40example.com"]
CONTACT = f"Ask {EMAIL} or {PHONE} about {ID} and {CARD} at {IP} with the key {TOKENS[0]} today."


def leaks(content):
    content = content if isinstance(content, bytes) else str(content).encode()
    return [planted for planted in PLANTED if planted.encode() in content]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", ""),
        (f"a\0b  \x1b ＡＢ\r\n/in/{EMAIL}.jsonl.gz \udcff", "a\0b  \x1b ＡＢ\r\n/in/<EMAIL>.jsonl.gz \\udcff"),
        ("http://a.org/%E6%BD%AE?x=a%20b", "http://a.org/%E6%BD%AE?x=a%20b"),
        ("http://a.org/?q=tel%20139%201234%205678&to=ana%40example%2Eorg", "http://a.org/?q=tel <PHONE>&to=<EMAIL>"),
        (f"http://a.org/f?X-Amz-Signature={'ae9b' * 16}&v=2", "http://a.org/f?X-Amz-Signature=<SECRET>&v=2"),
        (f"http://a.org/;jsessionid={'1A5F' * 8}?sid=12", "http://a.org/;jsessionid=<SECRET>?sid=12"),
        (f"http://a.org/?sn={'ae9b' * 8}&design={'x' * 20}", f"http://a.org/?sn={'ae9b' * 8}&design={'x' * 20}"),
        ("<p>139<b>1234</b>5678</p>", "<p><PHONE></p>"),
        ("<p>ana<span>@</span>example.org</p>", "<p><EMAIL></p>"),
        ('"ana\\u0040example.org" 139\u200b1234\xa05678', '"<EMAIL>" <PHONE>'),
    ],
)
def test_a_message_loses_personal_data_and_nothing_else(text, expected):
    assert mask_message(text) == expected


def test_masking_loads_no_kernel():
    code = "import sys, mindsieve.query.why; assert 'numba' not in sys.modules"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_a_long_column_is_masked_row_by_row():
    values = [None if row % 7 == 0 else f"{row}\0 {EMAIL * (row % 2)} {'x' * 900}" for row in range(3000)]
    expected = [value and value.replace(EMAIL, "<EMAIL>") for value in values]
    assert mask_column(pa.array(values), ALL).to_pylist() == expected


def test_ordinary_ids_are_unchanged():
    rng = random.Random(3)

    def mostly_digits(length):
        return "".join(rng.choices("0123456789" * 3 + "abcdef", k=length - 1)) + rng.choice("abcdef")

    ids = [mostly_digits(length) for length in (16, 24, 32, 40, 64) for _ in range(3000)]
    ids += [f"<{uuid.UUID(mostly_digits(32)).urn}>" for _ in range(5000)]
    ids += [
        str(rng.randrange(low, 2 * low)) for low in (1, 10**9, 10**12, 4 * 10**15 // 2, 10**18) for _ in range(2000)
    ]
    ids += ["4111111111111111", "news:4111111111111111", "part-00012.jsonl:1391234"]
    assert mask_ids(pa.array(ids), "drop-1/shard-0000", np.arange(len(ids)), ALL).to_pylist() == ids


def test_fields_are_masked_at_any_depth_with_their_keys_as_context():
    same = {"order_id": int(PHONE), "version": IP, "score": 0.13912345678, "ok": True, "none": None, "n": [1, 2.0]}
    fields = {"a": [{"b": EMAIL}, int(PHONE), float(PHONE)], "phone": "62345678", EMAIL: 1, "b@example.com": 2}
    masked = {"a": [{"b": "<EMAIL>"}, "<PHONE>", "<PHONE>"], "phone": "<PHONE>", "<EMAIL>": 1, "<EMAIL>~4": 2}
    assert mask_json(fields | same, ALL) == masked | same


@pytest.fixture(scope="module")
def planted(cli, tmp_path_factory):
    """The workspace of a real run, and what the run printed."""
    folder = tmp_path_factory.mktemp("planted")
    shuffled = " ".join(random.Random(0).sample(EN3.split(), len(EN3.split())))
    first = prose("en", 1000)
    labels = {"source": f"from {EMAIL}", "url": f"http://{IP}/?to=xiaohe%40example.com&tel={PHONE}", "domain": PHONE}
    fields = {"author": {EMAIL: [int(PHONE), {"card": CARD}]}, "note": CONTACT}
    records = [
        {"id": EMAIL, "text": f"{first}\n{CONTACT}", **labels, **fields},
        {"id": f"user-{PHONE}", "text": f"{ZH1}手机{PHONE}，身份证{ID}。"},
        {"id": "user-13812345678", "html": page(f"{EN2}\n{CONTACT}")},
        {"id": f"exact {ID}", "text": f"{first}\n{CONTACT}", **labels},
        {"id": f"near {CARD}", "text": f"{first}\n{CONTACT} Thanks."},
        {"text": f"<html><body><script>tell('{CONTACT}')</script></body></html>", **labels, **fields},
        {"text": f"<html><body>{'<p>' * 300}{CONTACT}</body></html>"},
        {"text": f"<!-- {CONTACT} -->"},
        {"text": f"{FR1} {EMAIL}"},
        {"text": f"Call me on {PHONE}"},
        {"text": f"{shuffled} {EMAIL}"},
        {EMAIL: CONTACT},
        f'{{"text": "{CONTACT}'.encode(),
        *(f"{prose('en', seed)}\n{CONTACT}" for seed in range(500)),
    ]
    write_jsonl(folder / "in" / PHONE / f"{EMAIL}.jsonl", records)
    damaged = write_jsonl(folder / "in" / PHONE / f"{ID}.jsonl.gz", [prose("zh", seed) for seed in range(20)])
    damaged.write_bytes(damaged.read_bytes()[:-200])
    settings = ["export.formats=[mindrecord,megatron,jsonl,parquet]", "export.seq_length=256", "extract.max_tags=200"]
    settings += ["ppl.quantile=0.9"]
    options = [word for setting in settings for word in ("--set", setting)]
    done = cli("run", folder / "in", "--out", folder / "out", "--workers", 1, *options, env={})
    return folder / "out", done.stdout + done.stderr


def documents(cli, out, *options):
    return [json.loads(line) for line in cli("docs", out, *options).stdout.splitlines()]


def test_no_file_of_the_version_holds_personal_data(planted):
    version = planted[0] / "latest"
    files = [path for path in version.resolve().rglob("*") if path.is_file()]
    assert {path.suffix for path in files} >= {".json", ".jsonl", ".parquet", ".bin", ".mindrecord"}
    for path in files:
        assert not leaks(pq.read_table(path).to_pylist() if path.suffix == ".parquet" else path.read_bytes()), path
    tokenizer = Tokenizer.from_file(str(version / "tokenizer.json")).compile()
    rows = mindsieve.load_dataset(version).create_dict_iterator(num_epochs=1, output_numpy=True)
    packed = np.concatenate([row["input_ids"] for row in rows])
    for ids in (packed, np.fromfile(version / "megatron/part-00000.bin", np.uint16)):
        text = tokenizer.decode(ids.tolist())
        assert "Ask <EMAIL> or <PHONE> about <ID> and <CARD> at <IP> with the key <SECRET> today." in text
        assert not leaks(text)


def test_no_reader_shows_personal_data(planted, cli):
    out = planted[0]
    lines = documents(cli, out)
    layers = {line["reason"].partition(".")[0] for line in lines if line["reason"]}
    assert layers >= {"ingest", "extract", "clean", "language", "rules", "exact", "near", "ppl"}
    corpus = mindsieve.open(out)
    assert not leaks([lines, corpus.to_arrow(columns=["domain", "fields", *corpus.measures]).to_pylist()])
    for line in {line["reason"]: line for line in lines}.values():
        assert not leaks(cli("why", out, line["id"]).stdout)


def test_masked_ids_stay_apart_and_are_the_same_everywhere(planted, cli):
    out = planted[0]
    lines = documents(cli, out)
    assert len({line["id"] for line in lines}) == len(lines)
    kept = {line["id"] for line in lines if line["kept"]}
    assert {line["duplicate_of"] for line in lines} - {None} <= kept
    for folder in ("index", "parquet"):
        assert set(pq.read_table(out / "latest" / folder)["id"].to_pylist()) == kept
    first, _ = [line["id"] for line in lines if line["id"].startswith("user-<PHONE>")]
    assert cli("why", out, first).stdout == cli("why", out, f"user-{PHONE}").stdout
    cli("why", out, first.replace("user", "other"), status=2)


def test_summaries_hold_no_personal_data(planted, cli):
    out, printed = planted
    assert "damaged" in printed
    assert not leaks([printed, cli("stats", out).stdout, cli("stats", out, "--json").stdout])


def test_prefects_database_holds_no_personal_data(planted):
    def stored():
        return b"".join(path.read_bytes() for path in Path(os.environ["PREFECT_HOME"]).rglob("*") if path.is_file())

    wait_until(lambda: str(planted[0]).encode() in stored(), "the run's records")
    assert not leaks(stored())


def test_unmasked_files_are_for_their_owner_alone(planted):
    out = planted[0]
    assert stat.S_IMODE((out / "store").stat().st_mode) == 0o700
    assert any(leaks(pq.read_table(path).to_pylist()) for path in (out / "store/ingest").rglob("*.parquet"))
    outside = [path for path in out.rglob("*") if path.is_file() and not path.is_relative_to(out / "store")]
    assert outside
    assert not [path for path in outside if leaks(path.read_bytes())]


TEXT_ONLY = {"export.enabled": True, "export.formats": ["jsonl", "parquet"]}


def exported(out):
    lines = [json.loads(line) for path in sorted(out.glob("latest/jsonl/*")) for line in path.read_bytes().splitlines()]
    return lines, pq.read_table(out / "latest/parquet").to_pylist()


def test_output_follows_the_recipe(curate, tmp_path):
    inputs, out = [write_jsonl(tmp_path / "a.jsonl", [{"text": CONTACT, "by": f"{EMAIL} {PHONE}"}])], tmp_path / "out"
    for settings, text, by in [
        ({}, CONTACT, "<EMAIL> <PHONE>"),
        ({"clean.mask": []}, CONTACT, f"{EMAIL} {PHONE}"),
        ({"clean.mask": ["phone"], "clean.enabled": True}, CONTACT.replace(PHONE, "<PHONE>"), f"{EMAIL} <PHONE>"),
    ]:
        curate(inputs, out, "bare", TEXT_ONLY | settings)
        (line,), (row,) = exported(out)
        assert (line["text"], line["by"], json.loads(row["fields"])) == (text, by, {"by": by})


def test_late_field_and_name_clashes(curate, tmp_path):
    records = [{"text": f"Text {number} {'x' * 900}", "licence": None} for number in range(3000)]
    late = {"licence": "cc0", "year": 2021, "lang": "en-GB", "original_lang": "de", "tags": [{"a": 1.5}]}
    write_jsonl(tmp_path / "in/a.jsonl", [*records, {"text": EN1, "domain": "law", **late}])
    write_jsonl(tmp_path / "in/b.jsonl", [EN2 * 1500])
    curate([tmp_path / "in"], tmp_path / "out", "bare", TEXT_ONLY | {"ingest.shard_mb": 1})
    lines, rows = exported(tmp_path / "out")
    schemas = [pq.read_schema(path) for path in (tmp_path / "out/latest/parquet").iterdir()]
    assert len(schemas) > 1
    assert all(schema == schemas[0] for schema in schemas)
    assert (len(lines), len(rows), lines[0]["licence"], "domain" in lines[0]) == (3002, 3002, None, False)
    assert (json.loads(rows[3000]["fields"]), rows[3000]["domain"], rows[3001]["fields"]) == (late, "law", None)
    assert lines[3000].items() >= (late | {"lang": None, "original_original_lang": "en-GB", "domain": "law"}).items()


def test_emptied(curate, tmp_path):
    texts = [EN1, "", " \n\t", "\u200b\ufeff", "<html><body><script>x=1</script></body></html>", "![a](b.png)\n|---|"]
    formats = {"export.formats": ["jsonl", "parquet", "megatron"]}
    stats = curate([write_jsonl(tmp_path / "a.jsonl", texts)], tmp_path / "out", settings=formats)
    assert (stats["read"], stats["kept"]) == (6, 1)
    assert [[each["text"] for each in part] for part in exported(tmp_path / "out")] == [[EN1.strip()]] * 2


@pytest.mark.parametrize(
    "frame",
    [
        '{"phoneNumber": @, "phone1": @, "user.phone": @, "WhatsApp": @, "home_phone_2": @}',
        '{"phone": {"home": @, "updated": 1700000000}, "visits": {"home": 62345678}}',
        '{"map": [["phone", @], ["size", 62345678]], "phone": [["work", @]], "tel": [@, @]}',
    ],
)
def test_keys_identify_a_phone_however_they_are_written(frame):
    assert mask_json(json.loads(frame.replace("@", "62345678")), ALL) == json.loads(frame.replace("@", '"<PHONE>"'))


@pytest.mark.parametrize("key", ["password", "passWord", "dbPassword", "db.password"])
def test_a_password_in_a_map_is_masked(key):
    assert mask_json({"map": [[key, "hunter22abc9"]]}, ALL) == {"map": [[key, "<SECRET>"]]}


@pytest.mark.parametrize("number", ["1E+999", "12345678901234567890123", "0.12345678901234567890123"])
@pytest.mark.parametrize("other", ['"a":1', '"lang":"en"', f'"a":{PHONE}'])
def test_carried_numbers_keep_their_digits(number, other):
    documents = Documents.of(["text"], fields=[f'{{"n":{number},{other}}}'])
    (line,) = json_lines(pa.table({"lang": ["zh"], "fields": shown_column(documents, None, "fields", ALL)}))
    assert json.loads(line, parse_float=Decimal)["n"] == Decimal(number)
    assert not leaks(line)
