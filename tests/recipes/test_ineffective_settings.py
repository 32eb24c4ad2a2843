"""A setting that can have no effect is refused, and what only looks like one is not."""

import json

import pytest

from mindsieve.config.errors import WrongCall
from mindsieve.config.ineffective import dotted_keys, refuse_ineffective, settings_of
from mindsieve.config.loading import SHIPPED, build_recipe, load_recipe
from mindsieve.config.prerequisites import LIST_RULES, NEEDS, WITHOUT_THEIR_LAYER
from mindsieve.config.recipe import Recipe
from mindsieve.config.rules import RulesSettings
from mindsieve.recipes.choosing import editable
from mindsieve.recipes.data_prerequisites import DATA_NEEDS, LANGUAGE_NEEDS, refuse_ineffective_on_data
from mindsieve.recipes.entries import describe_sources
from mindsieve.workspace.folder import SAMPLE, Workspace
from mindsieve.workspace.state import Dataset
from tests.support.direct import rerun, run_directly
from tests.support.inputs import write_jsonl

# A new setting belongs here only if nothing but its layer's `enabled` can leave it without effect.
NEEDS_ONLY_ITS_LAYER = {
    "ingest": "shard_mb text_field source_field max_record_mb max_archive_depth max_expansion",
    "clean": "mojibake full_width markup list_numbers markdown_marks punctuation nfkc chinese_script only white_space "
    "urls",
    "language": "keep model min_share min_score min_script_share review_margin domain_model",
    "rules": " ".join(RulesSettings.threshold_names()),
    "exact": "method",
    "near": "threshold min_chars prefer method bands ngram",
    "ppl": "pool min_gain quantile max_ppl sample_mb model",
    "quality": "pool model max_windows",
    "decontaminate": "sets skip_fields ngram_words ngram_hanzi min_words max_items",
    "semantic": "pool device model prefix chunk_bytes min_bytes max_bytes similarity drop_share translations",
    "passages": "min_words min_left",
    "mix": "budget validation_share validation_tokens seed",
    "export": "formats",
    "report": "language samples",
    "alarms": "max_layer_drop max_run_drop max_group_drop max_duplicates max_entropy_fall max_drift min_documents "
    "expected",
}
CHECKED_BY_ITS_SECTION = "ppl.sources ppl.doubtful ppl.passage_ppl ppl.passage_quantile"
CHECKED_BY_THE_PIPELINE = "ppl.band_quantile ppl.band_ppl ppl.ngram quality.device quality.student quality.good_label"
CHECKED_BY_THE_PIPELINE += " quality.space_hanzi"
CHECKED_ENTRY_BY_ENTRY = "rules.overrides rules.custom passages.overrides near.ngram_by_language semantic.sources"
CHECKED_ENTRY_BY_ENTRY += " mix.shares boilerplate.overrides junk.overrides"


def test_every_setting_is_classed():
    listed = [need.settings for need in (*NEEDS, *DATA_NEEDS)]
    listed += [CHECKED_BY_ITS_SECTION, CHECKED_BY_THE_PIPELINE, CHECKED_ENTRY_BY_ENTRY]
    classed = {*" ".join(listed).split(), *WITHOUT_THEIR_LAYER, *LANGUAGE_NEEDS}
    classed |= {f"{layer}.{name}" for layer, names in NEEDS_ONLY_ITS_LAYER.items() for name in names.split()}
    schema = settings_of(Recipe()).keys()
    assert classed == {key for key in schema if not key.endswith(".enabled")}
    assert {cause for need in NEEDS for cause in need.causes.split()} <= schema


def call(typed=None, file=None, remembered=None, shipped="default"):
    """The recipe of a call, and the other arguments of the two checks."""
    typed, before = typed or {}, None if remembered is None else load_recipe(shipped, remembered)
    if file is not None:
        base = load_recipe("default", file).model_dump(mode="json") if typed else {}
        recipe = build_recipe(base, typed or file, "recipe.yaml")
    else:
        recipe = build_recipe((before or load_recipe(shipped)).model_dump(mode="json"), typed, "the workspace")
    keys = dotted_keys(typed)
    return recipe, {"given": keys | dotted_keys(file or {}), "typed": keys, "before": before}


def check(**how):
    recipe, stated = call(**how)
    refuse_ineffective(recipe, **stated)


ZH = [{"lang": "zh", "min_chars": 9}]
INEFFECTIVE = [  # the ineffective setting comes first, and then what would give it an effect
    ({"quality.top_share": 0.5}, {"quality.model": "m"}),
    ({"quality.min_score": 0.5}, {"quality.model": "m"}),
    ({"quality.pool": "ascend"}, {"quality.model": "m"}),
    ({"quality.overrides": [{"domain": "law", "top_share": 0.5}]}, {"quality.model": "m"}),
    ({"quality.overrides": [{"domain": "law", "enabled": False}], "quality.model": "m"}, {"quality.min_score": 0.1}),
    ({"decontaminate.enabled": True}, {"decontaminate.sets": ["a"]}),
    ({"decontaminate.min_words": 8}, {"decontaminate.sets": ["a"]}),
    ({"mix.enabled": "yes"}, {"mix.budget": 9}),
    ({"mix.by": "source", "mix.budget": 9}, {"mix.shares": {"a": 1}}),
    ({"mix.max_copies": 2, "mix.validation_share": 0.1}, {"mix.budget": 9}),
    ({"mix.validation_similarity": 0.9, "mix.budget": 9}, {"mix.validation_tokens": 9}),
    ({"semantic.similarity": 0.9}, {"semantic.enabled": True}),
    ({"semantic.flag_share": 0.9, "semantic.enabled": True}, {"semantic.drop_share": None}),
    ({"passages.min_words": 20}, {"passages.enabled": True}),
    ({"near.permutations": 64, "near.method": "simhash"}, {"near.method": "minhash"}),
    ({"near.ngram_by_language": {"zh": 8}, "language.enabled": False}, {"language.enabled": True}),
    ({"exact.error_rate": 0.01}, {"exact.method": "bloom"}),
    ({"exact.source_priority": ["a"], "exact.scope": "source", "near.scope": "source"}, {"near.scope": "global"}),
    ({"rules.overrides": ZH, "language.enabled": False}, {"language.enabled": True}),
    ({"rules.overrides": [{"source": "a", "max_blocked_words": 2}]}, {"rules.block_words": ["x"]}),
    (
        {
            "rules.custom": [{"function": "a:b", "max": 1, "overrides": [{"lang": "zh", "max": 2}]}],
            "language.enabled": False,
        },
        {"language.enabled": True},
    ),
    ({"rules.block_words": ["x"], "rules.max_blocked_words": None}, {"rules.max_blocked_words": 3}),
    ({"rules.c4_end_punctuation": True}, {"rules.overrides": [{"input": "web", "c4_min_line_words": 3}]}),
    ({"rules.keep_verse": False} | {f"rules.{name}": None for name in LIST_RULES}, {"rules.min_mean_line": 4}),
    ({"templates.max_footer_bytes": 900, "templates.by_source": False}, {"templates.by_source": True}),
    ({"clean.url_placeholder": "[link]", "clean.urls": "keep"}, {"clean.urls": "placeholder"}),
    ({"extract.min_confidence": 0.5, "extract.engine": "trafilatura"}, {"extract.engine": "fast"}),
    ({"extract.fallbacks": False, "extract.min_confidence": 0}, {"extract.min_confidence": 0.1}),
    ({"extract.repair_sources": ["a"], "extract.repair": "all"}, {"extract.ocr": True}),
    ({"ppl.window": 1024}, {"ppl.model": "m"}),
    ({"ppl.min_units": 5, "ppl.min_gain": None}, {"ppl.min_gain": -0.1}),
    ({"ppl.band_quality": 0.9}, {"ppl.band_ppl": 90}),
    ({"ppl.max_removed": 0.1, "ppl.model": "m"}, {"ppl.passage_ppl": 90}),
    ({"ppl.overrides": [{"source": "a", "band_quality": 0.9}]}, {"ppl.band_ppl": 90}),
    ({"export.vocab_size": 500, "export.tokenizer": "t"}, {"export.tokenizer": None}),
    ({"export.tokenizer": "t", "export.formats": ["jsonl"]}, {"mix.budget": 9}),
    ({"export.ranks": 8, "export.formats": ["parquet"]}, {"export.formats": ["megatron"]}),
    ({"export.packing": "documents", "export.formats": ["megatron"]}, {"export.formats": ["mindrecord"]}),
    ({"export.token_bits": 32, "export.formats": ["mindrecord"]}, {"export.formats": ["megatron"]}),
    ({"alarms.hold": ["run"], "alarms.max_run_drop": None}, {"alarms.max_run_drop": 0.5}),
]


@pytest.mark.parametrize("way", ["typed", "file"])
@pytest.mark.parametrize(("settings", "remedy"), INEFFECTIVE, ids=[next(iter(each)) for each, _ in INEFFECTIVE])
def test_an_ineffective_setting_is_refused_until_it_has_what_it_needs(way, settings, remedy):
    with pytest.raises(WrongCall, match=rf"^{next(iter(settings))} would do nothing: .+\. .+, or go back to"):
        check(**{way: settings})
    check(**{way: settings | remedy})


@pytest.mark.parametrize("key", ["near.threshold", "rules.max_digit_share", "language.min_score", "alarms.max_drift"])
def test_a_setting_of_a_layer_that_is_off(key):
    off = {f"{key.partition('.')[0]}.enabled": False}
    for how in ({"remembered": off}, {"file": off}):
        with pytest.raises(WrongCall, match=rf"{key} would do nothing: \w+ is off\. Set \w+\.enabled=true"):
            check(typed={key: 0.6}, **how)
    check(typed={key: 0.6} | off)
    check(file={key: 0.6} | off)
    check(file={key: 0.6}, typed=off)
    check(remembered={key: 0.6}, typed=off)
    check(remembered={key: 0.6} | off, typed={"note": "again"})
    check(remembered={key: 0.6} | off, typed={key: settings_of(Recipe())[key]})


def test_a_whole_section_can_be_set():
    with pytest.raises(WrongCall, match=r"quality\.top_share"):
        check(typed={"quality": {"top_share": 0.5}})


@pytest.mark.parametrize("start", ["file", "remembered"])
def test_a_call_may_switch_methods_but_not_leave_a_cut_without_its_model(start):
    check(**{start: {"near.permutations": 64}}, typed={"near.method": "simhash"})
    check(**{start: {"rules.overrides": ZH}}, typed={"language.enabled": False})
    check(**{start: {"mix.budget": 9, "mix.max_copies": 2}}, typed={"mix.enabled": False})
    scored = {start: {"quality.model": "m", "quality.top_share": 0.5}}
    check(**scored, typed={"quality.enabled": False})
    check(**scored, typed={"quality.model": None, "quality.top_share": None})
    with pytest.raises(WrongCall, match=r"quality\.top_share would do nothing"):
        check(**scored, typed={"quality.model": None})


def test_a_printed_recipe_does_not_excuse_a_cut_that_loses_its_model():
    printed = load_recipe("default", {"quality.model": "m", "quality.top_share": 0.5}).model_dump(mode="json")
    with pytest.raises(WrongCall, match=r"quality\.top_share would do nothing"):
        check(file=printed, typed={"quality.model": None})


def test_what_an_older_workspace_remembers_stops_no_run():
    check(remembered={"quality.top_share": 0.5, "exact.error_rate": 0.01}, typed={"rules.min_chars": 9})


def test_saying_none_or_masking_is_no_ineffective_setting():
    check(remembered={"mix.validation_share": 0.1}, typed={"mix.validation_share": 0})
    check(shipped="bare", typed={"clean.mask": [], "export.copy_to": "/copies"})


@pytest.mark.parametrize("path", sorted(SHIPPED.glob("*.yaml")), ids=lambda path: path.stem)
def test_a_shipped_recipe_passes_even_as_a_file_of_ones_own(path):
    recipe = load_recipe(path.stem)
    refuse_ineffective(
        recipe, {key for key, value in settings_of(recipe).items() if value != settings_of(Recipe())[key]}
    )


def test_a_printed_recipe_can_be_fed_back():
    leftovers = {"near.method": "simhash", "language.enabled": False, "export.formats": ["jsonl"], "export.ranks": 8}
    check(file=load_recipe("fineweb", leftovers).model_dump(mode="json"))
    check(file={"export.formats": ["jsonl"], "export.ranks": 8}, remembered=leftovers)


@pytest.mark.parametrize(
    "edit", [{"passages.min_words": 20}, {"ppl.max_removed": 0.1}, {"semantic.drop_share": 0.9}, {"mix.max_copies": 3}]
)
def test_an_ineffective_edit_of_a_workspaces_printed_recipe_is_refused(edit):
    printed = editable(load_recipe("default", edit))
    with pytest.raises(WrongCall, match=f"^{next(iter(edit))} would do nothing"):
        check(file=printed, remembered={})
    check(file=printed, remembered=edit)


@pytest.mark.parametrize("off", [{"near.enabled": False}, {"near.method": "simhash"}])
def test_a_printed_recipe_may_itself_switch_off_what_it_edits(off):
    check(file=editable(load_recipe("default", {"near.permutations": 64} | off)), remembered={})


def stored(folder, **files):
    paths = [write_jsonl(folder / f"{name}.jsonl", records) for name, records in files.items()]
    workspace = run_directly(paths, folder / "out", {}).workspace
    return workspace, Dataset.load(workspace).shards


def records(*sources, **fields):
    return [{"text": f"Text of {source}.", "source": source, **fields} for source in sources]


@pytest.fixture(scope="module")
def books(tmp_path_factory):
    return stored(tmp_path_factory.mktemp("books"), a=records("handbook", "week1", "news-zh"))


@pytest.fixture(scope="module")
def crawl_then_books(tmp_path_factory):
    pages = [{"id": "p", "html": "<p>Hello</p>", "source": "week1", "url": "https://a.org/", "domain": "recipes"}]
    return stored(tmp_path_factory.mktemp("both"), a=pages, b=records("handbook", "week2"))


def check_on(data, **how):
    recipe, stated = call(**how)
    refuse_ineffective_on_data(data[0], recipe, shards=data[1], **stated)


def override(**selectors):
    return {"rules.overrides": [{**selectors, "min_chars": 9}]}


@pytest.mark.parametrize(
    ("settings", "in_a_file_too"),
    [
        ({"rules.block_hosts": ["a.org"]}, True),
        ({"rules.block_hosts_files": ["hosts.txt"]}, True),
        ({"near.scope": "domain", "language.enabled": False}, True),
        (override(domain="recipes") | {"language.enabled": False}, True),
        (override(domain="recipes"), False),
        (override(input="page"), False),
        (override(input="web"), False),
        ({"language.domains": {"host": {"a.org": "law"}}}, False),
        ({"templates.min_pages": 9, "templates.by_source": False}, False),
        ({"extract.focus": "recall"}, False),
        *(({f"ingest.{name}_field": "other"}, False) for name in ("id", "url", "domain", "html")),
    ],
)
def test_a_setting_needs_one_record_of_its_kind(books, crawl_then_books, settings, in_a_file_too):
    check_on(crawl_then_books, typed=settings)
    check_on(books, remembered=settings)
    for way in ["typed", "file"] if in_a_file_too else ["typed"]:
        with pytest.raises(WrongCall, match=f"^{next(iter(settings))} "):
            check_on(books, **{way: settings})
    if not in_a_file_too:
        check_on(books, file=settings)


def test_a_block_list_needs_urls_when_its_layer_is_switched_on(books, crawl_then_books):
    how = {"remembered": {"rules.block_hosts": ["a.org"], "rules.enabled": False}, "typed": {"rules.enabled": True}}
    check_on(crawl_then_books, **how)
    with pytest.raises(WrongCall, match=r"^rules\.block_hosts would do nothing: no record has a URL"):
        check_on(books, **how)


@pytest.mark.parametrize("setting", ["ingest.url_field", "ingest.source_field"])
def test_a_reader_setting_is_judged_by_all_the_named_files_and_no_others(tmp_path, setting):
    folder = write_jsonl(tmp_path / "in/a.jsonl", [{"text": "One.", "link": "https://a.org/"}]).parent
    rerun(out := tmp_path / "out", {setting: "link"}, [folder], "bare")
    write_jsonl(folder / "b.jsonl", [{"text": "Two."}])
    rerun(out, {setting: "link"}, [folder], "bare")
    assert Dataset.load(Workspace.open(out)).counts()["kept"] == 2
    with pytest.raises(WrongCall, match=f"^{setting} would do nothing"):
        rerun(out, {setting: "link"}, [write_jsonl(tmp_path / "other/c.jsonl", [{"text": "Three."}])], "bare")


NAMING = [
    lambda name: override(source=name),
    lambda name: {"ppl.overrides": [{"source": ["week1", name], "max_ppl": 90}]},
    lambda name: {"rules.custom": [{"function": "a:b", "max": 1, "overrides": [{"source": name, "max": 2}]}]},
    lambda name: {"exact.source_priority": ["week1", name]},
    lambda name: {"semantic.sources": [name]},
    lambda name: {"ppl.sources": [name], "ppl.model": "m"},
    lambda name: {"extract.repair_sources": [name]},
    lambda name: {"language.domains": {"source": {name: "law"}}},
    lambda name: {"mix.shares": {name: 0.5, "*": 0.5}, "mix.by": "source"},
]


@pytest.mark.parametrize("naming", NAMING)
def test_a_source_must_be_there_unless_a_file_provides_for_it(books, naming):
    for name in ("handbook", "hand*", "week[0-9]"):
        check_on(books, typed=naming(name))
    for later in ("forums", "week2", "week11", "news-en", "month*", "handbooks*"):
        check_on(books, file=naming(later))
        with pytest.raises(WrongCall, match=r"which no record has; there are .*handbook"):
            check_on(books, typed=naming(later))
    slips = {"handbok": "handbook", "Handbook": "handbook", "nwes_zh": "news-zh", "newszh": "news-zh"}
    for slip, meant in slips.items():
        with pytest.raises(WrongCall, match=f"did you mean '{meant}'"):
            check_on(books, file=naming(slip))


def test_an_entry_that_the_workspace_has_may_be_repeated(books):
    old = override(source="forgotten")
    check_on(books, remembered=old, typed={"rules.overrides": [*old["rules.overrides"], *ZH]})


def test_domains_and_languages_must_be_possible(books):
    check_on(books, typed=override(domain="law", lang="zho"))
    check_on(books, typed=override(domain="manuals") | {"language.domains": {"source": {"handbook": "manuals"}}})
    check_on(books, typed=override(lang="ja") | {"language.min_share": 0.1})
    check_on(books, file=override(domain="law"), typed={"language.enabled": False})
    with pytest.raises(WrongCall, match="did you mean 'encyclopedia'"):
        check_on(books, file=override(domain="encyclopaedia"))
    for settings in (override(lang="ja"), {"language.variant": "simplified", "language.keep": ["en"]}):
        with pytest.raises(WrongCall, match=r"would do nothing: .*language\.keep"):
            check_on(books, typed=settings)


def test_a_sample_is_refused_only_for_a_misspelling(tmp_path):
    sample = stored(tmp_path, a=records("handbook"))
    (sample[0].store / SAMPLE).touch()
    check_on(sample, typed=override(source="small", input="pdf") | {"rules.block_hosts": ["a.org"]})
    with pytest.raises(WrongCall, match="did you mean"):
        check_on(sample, typed=override(source="handbok"))


def test_no_more_is_read_than_a_check_needs(tmp_path):
    workspace, shards = data = stored(tmp_path, a=records("old"), b=records("new", url="https://a.org/"))
    (workspace.store / shards[0].records).unlink()
    check_on(data, typed=override(source="new") | {"rules.block_hosts": ["a.org"]})
    (workspace.store / shards[1].records).unlink()
    check_on(data, typed={"rules.min_chars": 9})
    assert describe_sources(workspace, load_recipe("fineweb"), shards) == []


def test_each_source_is_told_its_entries(crawl_then_books, tmp_path):
    (mapping := tmp_path / "domains.yaml").write_text(json.dumps({"source": {"week*": "news", "week2": "forum"}}))
    settings = {
        "rules.overrides": [{"source": "week*", "lang": "zh", "min_chars": 9}, {"input": "page", "enabled": False}],
        "rules.block_hosts": ["b.org"],
        "language.domains_file": str(mapping),
    }
    workspace, shards = crawl_then_books
    weeks = "rules.overrides {lang: zh, source: week*, min_chars: 9}"
    assert describe_sources(workspace, load_recipe("default", settings), shards) == [
        f"The source week1 gets {weeks}; rules.overrides {{input: page, enabled: false}}; "
        "language.domains_file week* = news.",
        "The source handbook gets none of the recipe's entries for a source or an input.",
        "The source handbook has no URLs, so the list of blocked hosts does not apply to it.",
        f"The source week2 gets {weeks}; language.domains_file week2 = forum.",
        "The source week2 has no URLs, so the list of blocked hosts does not apply to it.",
    ]


def test_many_sources_take_few_lines(tmp_path):
    workspace, shards = stored(tmp_path, a=records(*(f"site{number}" for number in range(100))))
    lines = describe_sources(workspace, load_recipe("default", override(source="site?")), shards)
    assert len(lines) == 11 and lines[-1] == "90 more sources are not shown. In all, 90 get no entry."
