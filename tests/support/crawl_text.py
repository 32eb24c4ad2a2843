"""Whole pages as text, as a WET file has them, and junk of each kind."""

import random
import re

from tests.support.texts import EN1, EN2, EN3, EN4, ZH1, ZH2, ZH3, ZH4

HEADERS = {
    "en": "Skip to content\nHome\nNews\nSport\nEvents\nAbout us\nContact\nLog in\nSearch\nHome > News > Local",
    "zh": "设为首页\n加入收藏\n登录\n注册\n首页\n新闻中心\n通知公告\n政策法规\n联系我们\n"
    "当前位置：首页 > 新闻中心 > 正文",
}
FOOTERS = {
    "en": "Share this:\nFacebook\nTwitter\nEmail\nRelated Posts\nCouncil delays the vote on parking\n"
    "School choir wins a county prize\nPrivacy Policy\nTerms of Use\nSitemap\n"
    "© 2021 Harbour Gazette. All rights reserved.",
    "zh": "分享到：\n上一篇：镇里召开防汛工作会议\n下一篇：图书馆暑期延长开放\n友情链接\n关于我们\n网站地图\n版权声明\n"
    "Copyright © 2021 青石镇新闻网 版权所有",
}
HEADLINES = {"en": "Forty years on, the island ferry still runs", "zh": "青石镇图书馆搬进旧粮仓"}
ZH_NEWS = (
    "3月12日上午，青石镇图书馆新馆正式开放。新馆由镇东头的旧粮仓改建而成，面积约八百平方米，是老馆的三倍，"
    "现有藏书四万余册。\n"
    "图书馆负责人介绍，老馆只有两间阅览室，每到周末就坐不下人。去年镇里决定把闲置多年的粮仓交给图书馆使用，"
    "改建时保留了粮仓的木梁和砖墙，并在一楼增设了少儿阅览室。\n"
    "开馆当天，不少居民带着孩子前来办理借书证。一位居民说，以前借书要坐车去县城，现在走十分钟就能到图书馆，"
    "少儿阅览室的绘本也比老馆多了不少。\n"
    "据了解，新馆每周二至周日开放，居民凭身份证即可免费办理借书证。今年暑期，图书馆还将延长开放时间，"
    "并为镇里的孩子举办读书会。"
)


def whole_page(language, article):
    title = HEADLINES[language] + {"en": " | Harbour Gazette", "zh": "_青石镇新闻网"}[language]
    return "\n".join([title, HEADERS[language], HEADLINES[language], article, FOOTERS[language]])


def doorway(article, phrase):
    """A copied article with a search phrase pasted into every other sentence."""
    sentences = re.findall(r".+?(?:。|\. |\n|$)", article)
    body = "".join(f"{phrase} {each}" if at % 2 else each for at, each in enumerate(sentences))
    language = "en" if article.isascii() else "zh"
    return "\n".join([f"{phrase}_{phrase}", HEADERS[language], phrase, body, phrase, FOOTERS[language]])


def salad(language, seed=0):
    """Pieces of the clauses of several texts, in any order."""
    chance = random.Random(seed)
    if language == "en":
        words = " ".join([EN1, EN2, EN3, EN4]).lower().replace(".", "").replace(",", "").split()
        return " ".join(" ".join(chance.choices(words, k=12)).capitalize() + "." for _ in range(25))
    pieces = re.findall(r"\w{2,3}", ZH1 + ZH2 + ZH3 + ZH4)
    return "".join("".join(chance.choices(pieces, k=4)) + chance.choice("，，。") for _ in range(60))


def teasers(texts, size):
    """The front page of a blog."""
    starts = [line for text in texts for line in text.split("\n")]
    more = "Read more" if starts[0].isascii() else "阅读全文"
    return "\n".join(
        f"{each[: size // 3]}\n{each[size // 3 : size]}...\n2021-03-{at + 10} {more}" for at, each in enumerate(starts)
    )


NOTICES = {
    "en": "Page not found\nWe could not find the page that you asked for. It may have been removed.\n"
    "Return to the homepage",
    "zh": "页面未找到\n很抱歉，您要查看的网页已经删除或者暂时不可用。\n"
    "请确认网址是否正确，或者点击这里返回网站首页，继续浏览其他内容。",
}
