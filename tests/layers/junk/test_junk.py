"""`junk` drops each kind of junk with its evidence, and keeps good text wherever it comes from."""

import re

import numpy as np
import pytest

from mindsieve.documents import Documents
from mindsieve.layers.junk import WEIGHTS, evidence, model
from mindsieve.layers.junk.features import Description
from mindsieve.layers.junk.pages import Pages
from mindsieve.models.trained_folder import REPORT
from tests.layers.rules.test_spam_terms import BY_CHANCE
from tests.support.crawl_text import NOTICES, ZH_NEWS, doorway, salad, teasers, whole_page
from tests.support.inputs import page, write_jsonl
from tests.support.outputs import documents, kept, on
from tests.support.shell import BARE, run
from tests.support.texts import EN1, EN2, EN3, EN4, FR1, ZH1, ZH2, ZH3, ZH4, prose

pytestmark = pytest.mark.usefixtures("without_prefect")

JUNK = {
    "spam zh": doorway(ZH2, "宝利娱乐平台注册"),
    "spam zh, any subject": doorway(ZH1, "洛阳二手叉车哪家便宜"),
    "spam en": doorway(EN2, "cheap term papers online"),
    "salad zh": whole_page("zh", salad("zh")),
    "salad en": whole_page("en", salad("en")),
    "empty zh": NOTICES["zh"],
    "empty en": NOTICES["en"],
    "index zh": teasers([ZH1, ZH2, ZH3, ZH4], 54),
    "index en": teasers([EN1, EN2, EN3, EN4], 150),
}
GOOD = {"page en": whole_page("en", EN1), "page zh": whole_page("zh", ZH_NEWS), "plain en": EN3}
GOOD |= {f"essay {at}": text for at, text in enumerate([ZH1, ZH2, ZH3, ZH4])}
LAYERS = on("clean", "boilerplate", "language", "junk") | {"junk.max_score": 0.5}


def crawled(texts):
    return [
        {"id": name, "text": text, "url": f"https://{'abcdefghijklmnop'[at]}town.example/news/today.html"}
        for at, (name, text) in enumerate(texts.items())
    ]


@pytest.fixture(scope="module")
def crawl(tmp_path_factory):
    return write_jsonl(tmp_path_factory.mktemp("junk") / "crawl.jsonl", crawled(JUNK | GOOD))


def test_each_kind_is_named_with_its_evidence_and_good_pages_stay(cli, crawl, tmp_path):
    run(cli, crawl, out := tmp_path / "out", *BARE, settings=LAYERS)
    assert {each["id"]: each["reason"] for each in documents(out)} == {
        **{name: f"junk.{name.split()[0]}" for name in JUNK},
        **dict.fromkeys(GOOD),
    }
    for each in documents(out, kept=False):
        assert each["value"] > each["limit"] and set(each["detail"].split("; ")) <= set(evidence.FEATURES)
    assert "its title's phrase is pasted through the page" in cli("why", out, "spam zh, any subject").stdout
    assert "pasted through the page" in cli("docs", out, "--reason", "junk.spam", "--brief").stdout
    notice = cli("why", out, "empty en").stdout
    assert "it reads like an error or a notice" in notice and "pasted" not in notice


def test_thresholds_follow_overrides_and_tune_predicts_them(cli, crawl, tmp_path):
    run(cli, crawl, out := tmp_path / "out", *BARE, settings=LAYERS)
    assert "junk.salad" in cli("tune", out, "--set", "junk.max_score=null").stdout
    run(cli, out, settings={"junk.overrides": [{"lang": "zh", "enabled": False}]})
    assert kept(out) == [name for name in JUNK | GOOD if " zh" in name or name in GOOD]


def test_tune_proposes_a_limit(cli, tmp_path):
    write_jsonl(tmp_path / "a.jsonl", [prose("en", seed, 6) for seed in range(120)])
    run(cli, tmp_path / "a.jsonl", out := tmp_path / "out", *BARE, settings=LAYERS)
    cli("tune", out, "--propose", "junk.max_score", "--tail", 0.1, "--write", tmp_path / "tuned.yaml")
    run(cli, out, "--recipe", str(tmp_path / "tuned.yaml"))
    assert 108 <= len(kept(out)) < 115


@pytest.mark.parametrize("language", [{"language.keep": ["zh", "en", "und"]}, {"language.enabled": False}])
def test_code_and_other_languages_get_no_score(cli, tmp_path, language):
    write_jsonl(tmp_path / "in/a.jsonl", [{"id": "french", "text": FR1}, {"id": "english", "text": EN1}])
    (tmp_path / "in/b.py").write_text("def not_found():\n    return 'Sorry, the page could not be found.', 404\n")
    run(cli, tmp_path / "in", out := tmp_path / "out", *BARE, settings=LAYERS | language)
    assert [each["junk_score"] is None for each in documents(out, columns=["junk_score"])] == [True, False, True]


def test_a_page_of_html_is_judged_with_its_title_and_menus(cli, tmp_path):
    html = page(ZH_NEWS)
    spam = html.replace("A page", "真人百家乐开户_宝利娱乐官网").replace("Sign in", "时时彩计划 娱乐城注册 六合彩图")
    run(
        cli,
        write_jsonl(tmp_path / "pages.jsonl", [{"html": html}, {"html": spam}]),
        out := tmp_path / "out",
        *BARE,
        settings=LAYERS,
    )
    assert documents(out, columns=["kept", "link_share"]) == [
        {"kept": True, "link_share": 0},
        {"kept": False, "link_share": 0},
    ]
    assert "its title resembles those of spam" in documents(out)[1]["detail"]


def test_the_default_recipe_keeps_text_that_holds_a_spam_term_by_chance(cli, tmp_path):
    texts = [
        "写C程序的时候，我习惯把对外公开的函数声明放进.h文件，把只在内部使用的细节留在源文件里。别人只要读一遍头文件，就知道这个模块能做什么。",
        "性能分析工具会记录代码中特定函数的调用次数和耗时。我们先找出最慢的那几处，再决定是改进算法，还是干脆把结果缓存起来。",
        "搬家以后我领养了一只三花，从此天天撸猫，连加班都觉得没那么累了。它最喜欢趴在键盘旁边，等我一停手就把脑袋凑过来。",
        *(f"{text}\n{ZH1[: 60 + 25 * at]}" for at, text in enumerate(BY_CHANCE[:4])),
    ]
    settings = {"export.enabled": False, "near.enabled": False}
    run(
        cli,
        write_jsonl(tmp_path / "a.jsonl", [{"text": text} for text in texts]),
        out := tmp_path / "out",
        settings=settings,
    )
    assert [each["reason"] for each in documents(out)] == [None] * len(texts)


def test_a_model_must_be_a_whole_trained_folder(cli, crawl, tmp_path):
    (tmp_path / "junk.npz").write_bytes(WEIGHTS.read_bytes()[:1000])
    (tmp_path / REPORT).write_text("{}")
    refused = run(cli, crawl, tmp_path / "out", settings={"junk.model": str(tmp_path)}, status=2)
    assert "junk.model" in refused.stderr and "mindsieve train junk" in refused.stderr


def test_every_feature_belongs_to_one_piece_of_evidence_and_the_weights_fit_them():
    shipped = model.load()
    scored = shipped.score(Description(Pages.of(Documents.of([EN1]))))
    assert sorted(scored.names) == sorted(re.findall(r"\w+", " ".join(evidence.FEATURES.values())))
    assert len(shipped.usual) == len(scored.names) and np.all(scored.own == 0)
