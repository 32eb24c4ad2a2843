"""The spam rules drop advertisements, and neither text that holds their letters by chance nor text about them."""

import pytest

from mindsieve.documents import Documents
from mindsieve.text import spam_terms
from mindsieve.text.spam_scores import FoundTerms, Terms
from tests.layers.rules.test_rules import measure, reasons
from tests.support.texts import ZH1, ZH2

BY_CHANCE = [
    "把常量都写进.h文件以后，每个.h文件还要加上保护宏，否则两个.h文件互相包含就会报错。",
    "密码中特殊符号至少一个，验证码中特别容易看错的字母已经去掉。",
    "代码中特定分支从未执行，源码中特意留下注释，编码中特有的问题另行说明。",
    "天天撸猫，天天撸铁，周末夜夜撸串，这就是室友的全部爱好。",
    "天天撸羊驼，夜夜撸论文，狠狠干三个月，饲养员小周总算毕业。",
    "十二生肖中特别受欢迎的是龙，生肖中特立独行的是虎。",
    "北京塞车严重，北京赛车场周边尤其如此，北京塞车时段最好改乘地铁。",
    "加快三平台建设，加快三计划落地，打造文化娱乐城市。",
    "张华体会很深：申博官网信息要早看，顺利来国际会议作报告也很重要。",
    "星河娱乐登陆港股，星河娱乐官网同日改版，新用户注册就送月卡。",
    "券商开户送行情软件，银行首存送食用油，备用网址见短信。",
    "五月天色渐长，丁香五月盛放，校园春色正浓。",
    "停车场分一区二区三区，气象台发布三级黄色预警，外送茶水暂停。",
    "国产自拍神器测评：国产AV功放接上以后，AV视频线仍然可用。",
    "演出前时时彩排，后台时时彩旗飘扬。",
    "首页\n娱乐\n开户\n指南\n真人\n百家乐园\n足球 开户 须知",
    "The MILF signed the accord in 2014. MILF camps closed, and MILF fighters went home with an escort service.",
    "Great tits are big tits, as tits go. A black cock struts by a big cock pheasant, naked of its tail.",
    "便利店的鸡肉棒和蟹肉棒都在打折，我给猫买了两根肉棒，回家才发现它更爱吃罐头。",
    "Two free slots remain on Monday. Book slots online, since online slots fill early and free slots are rare.",
    "The W88 replaced an older warhead. W88 production ended early, and W88 parts are scarce.",
]
ABOUT_THE_SUBJECT = [
    "舅舅那年玩起了时时彩，后来又碰了幸运飞艇和北京赛车，每天盯着开奖记录下注，舅妈怎么劝都没有用。",
    "时时彩往事\n村口那家彩票店关门那天，老板把走势图一张张揭下来。常来投注的人站在门外，谁也不提开奖。",
    "我的邮箱里全是真人百家乐、美女荷官和送彩金之类的东西，删都删不完，博彩公司到底从哪里拿到了地址？",
    "小说的主角是一名真人荷官，她在线上赌场发了三年的牌，见过太多人把积蓄押在百家乐上。",
    "网站首页被篡改，标题变成“时时彩”“娱乐城开户”“真人百家乐”，站长只好重装系统。",
    "双色球本期分析：红球杀号03、17，蓝球杀号09，胆码05。开奖记录显示大号偏热，彩票投注请量力而行。",
    "清洗语料时，我们把含有“亚洲色图”“高清无码”“国产自拍”的网页整篇去掉。",
    "色情电影与情色小说：两种体裁处理裸体、性爱和激情各有传统，色情小说更依赖想象。",
    "孩子的平板上跳出了成人影院和免费a片的链接，我一时不知道该怎么和他谈色情这件事。",
    "My brother lost his flat to online slots. It was the free spins that drew him in, then a no deposit bonus, and "
    "soon he was at a live casino every night, on roulette, blackjack and poker.",
    "Our spam folder is all free porn, xxx videos and sex cams, so we wrote a small program to sort it.",
    "Teenagers who learn from free porn think that porn videos are like real life, and that a blowjob or anal sex is "
    "expected of them, because nobody talks about porn at school.",
]
ADVERTISEMENTS = [
    ("gambling", f"重庆时时彩计划_北京赛车开奖直播\n{ZH1}"),
    ("gambling", f"幸运飞艇官网\n{ZH1}\n幸运飞艇下载\n{ZH2}\n幸运飞艇登录"),
    ("gambling", f"一肖中特,香港马会资料,今晚特码\n{ZH1}"),
    ("gambling", f"{ZH1}\n真人百家乐，娱乐城，备用网址\n{ZH2}"),
    ("adult", f"{ZH1[:40]}欧美色图,天天撸,丁香五月,人妻在线播放{ZH1[40:]}\n欧美色图"),
]


def scores(text):
    values = measure([text])
    return {kind: values[f"{kind}_score"][0] for kind in ("gambling", "adult")}


@pytest.mark.parametrize("text", BY_CHANCE, ids=range(len(BY_CHANCE)))
def test_a_term_that_is_there_by_chance_scores_nothing(text):
    assert scores(text) == {"gambling": 0, "adult": 0}
    assert reasons([f"{text}\n{ZH1}"]) == [None]


@pytest.mark.parametrize("text", ABOUT_THE_SUBJECT, ids=range(len(ABOUT_THE_SUBJECT)))
def test_text_about_the_subject_stays(text):
    assert reasons([text], min_chars=None) == [None]


@pytest.mark.parametrize(("kind", "text"), ADVERTISEMENTS, ids=range(len(ADVERTISEMENTS)))
def test_pasted_terms_are_spam(kind, text):
    assert reasons([text]) == [f"max_{kind}_score"]


@pytest.mark.parametrize("listed", [spam_terms.GAMBLING_AMBIGUOUS, spam_terms.ADULT_AMBIGUOUS], ids=["bets", "adult"])
def test_no_number_of_ambiguous_terms_is_spam(listed):
    terms = {term.strip() for term in listed.split(",")} - {term.strip() for term in spam_terms.EXPLICIT.split(",")}
    assert not any(scores(", ".join(sorted(terms))).values())


def test_varied_explicit_slang_counts_even_inside_sentences():
    sentences = [f"他说的{term}是我们都知道的。" for term in ("肉棒", "小穴", "淫水", "抽插")]
    assert reasons([ZH1 + "".join(sentences), ZH1 + "".join(sentences[:3] * 3)]) == ["max_adult_score", None]


def test_one_term_is_spam_only_under_a_lower_limit():
    text = f"幸运飞艇\n{ZH1}"
    assert (reasons([text]), reasons([text], max_gambling_score=1)) == ([None], ["max_gambling_score"])


def test_an_everyday_word_hides_the_term_that_it_overlaps():
    found = FoundTerms(Documents.of(["路口交通", "感情色彩", "個性愛好", "口交"]).units)
    assert found.units_in(Terms.ADULT_SUBJECT).tolist() == [0, 0, 0, 2]


def test_a_sentence_does_not_reach_into_the_next_document():
    texts = ["这是我的", "时时彩 幸运飞艇", "是他们的"]
    assert measure(texts)["gambling_score"].tolist() == [scores(text)["gambling"] for text in texts] == [0, 8, 0]
