"""Makes junk from good text in the ways that spammers do, and good pages that differ from it in nothing else.

The notices and the parts of brand names here are model-written.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from random import Random

from benchmarks.crawl_samples import LICENSED
from benchmarks.junk_examples import Example
from mindsieve.text import spam_terms
from mindsieve.text.sentences import split_sentences

_CLAUSE = re.compile(r"[^，。！？；,.!?;\n]+[，。！？；,.!?;\n]*\s*")
_WORD = re.compile(r"[\u3400-\u9fff]{1,2}|[A-Za-z']+")
# Each trade's search phrases are one word of each part. A dot stands for none.
_TRADES = {
    "zh": [
        (
            "亚博 乐鱼 开云 博鱼 半岛 江南 爱游戏 华体会 九游会 米乐 欧宝 火狐 环球 金沙 "
            "永利 澳门 皇冠 凯发 必威 万博 尊龙 利来 "
            "天博 雷竞技 太阳城 银河 葡京 乐动 星空 宝博 鸭脖 威尼斯人 大发 恒耀 杏耀 "
            "威廉希尔 立博 明升 优德 龙八 千亿 必赢 "
            "拉斯维加斯 澳门巴黎人 新濠天地 云顶 乐天堂 博天堂 和记 摩登 天辰 沐鸣 bob leyu kaiyun "
            "yabo bet365 ag pg ope m6 j9 888",
            "体育 娱乐 娱乐 彩票 棋牌 电竞 国际 真人 电子 贵宾会 娱乐城 娱乐场 买球 . .",
            "官网 app 下载 登录 首页 平台 入口 注册 官方网站 手机版 网页版 在线 "
            "网址 app下载 最新版 客户端 登录入口 开户 "
            "信誉最好 唯一官网 备用网址 手机版登录 . .",
        ),
        (
            "澳门 网上 真人 现金 手机 正规 香港 世界杯 欧洲杯 今晚 . .",
            "百家乐 老虎机 赌场 赌球 博彩 时时彩 六合彩 炸金花 斗牛 捕鱼 快三 赛车 "
            "盘口 外围 特码 跑狗图 轮盘 买球 竞猜",
            "技巧 网站 投注 开户 平台 开奖结果 计划 走势图 返水 送彩金 赢钱 出千 "
            "作弊器 必胜法 资料 下注 代理 玩法 提现",
        ),
        (
            "久久 国产 欧美 亚洲 日韩 日本 成人 激情 狠狠 天天 夜夜 色色 五月 丁香 午夜 "
            "草莓 香蕉 丝瓜 黄色 一级 无码 超碰 91",
            "精品 综合 av 色 撸 人妻 熟女 自拍 偷拍 伦理 三级 情色 福利 毛片 人体艺术 色图 裸聊 一区二区 sese .",
            "在线观看 视频 影院 小说 图片 种子 快播 免费 网站 导航 下载 影音先锋 迅雷 高清 小电影 在线播放 网 .",
        ),
        (
            "北京 上海 深圳 广州 成都 郑州 武汉 西安 昆明 长沙 哈尔滨 石家庄 济南 哪里有 哪里可以 专业 正规 . .",
            "代开发票 办假证 办证 代孕 助孕 上门服务 商务模特 外围 桑拿 迷药 透视麻将 "
            "信用卡套现 私家侦探 讨债 代写论文 "
            "刷单 私服 癫痫病医院 白癜风医院 牛皮癣医院 男科医院 无痛人流 股票配资 高仿 黑客接单",
            "联系方式 电话 微信 多少钱 哪家好 价格 公司 货到付款 包成功 QQ 排名 . .",
        ),
    ],
    "en": [
        (
            "Buy Cheap Best Order Generic Online Free Top Discount Instant",
            "viagra cialis levitra tramadol casino slots pokies essay-writing payday-loans replica-watches escorts "
            "hookup dissertation-help keto-gummies cbd-oil wholesale-jerseys dating-sites xanax poker betting",
            "online no-prescription for-sale near-me real-money uk usa canada bonus service overnight price . . .",
        )
    ],
}
_NOTICES = {
    "zh": """抱歉，您访问的页面不存在或已被删除。|
页面将在{n}秒后自动跳转，如果没有跳转请点击这里。|该域名已过期，请联系注册商续费。|
此域名正在出售中，有意者请联系我们。|网站正在建设中，敬请期待。|
系统维护中，给您带来的不便敬请谅解。|您需要登录后才能查看此内容。|
您的浏览器不支持脚本，请启用JavaScript后重试。|您的请求在Web服务器中没有找到对应的站点。|请检查您输入的网址是否正确。|
该网站未备案或已被关闭，暂时无法访问。|您的访问过于频繁，请完成验证后继续。|
指定的主题不存在或正在被审核。|返回首页|返回上一页|
没有找到相关内容，请换个关键词试试。|数据库连接失败，请稍后再试。|
您没有权限访问该页面，请联系管理员。|用户名|密码|忘记密码？|
还没有账号？立即注册|正在加载，请稍候……|本站使用Cookie以改善您的浏览体验。|
该商品已下架。|暂无内容|错误代码：{m}|提示信息|
恭喜，站点创建成功！这是系统自动生成的默认页面。|主机已到期，请及时续费。|如果您是网站管理员，请登录控制台查看原因。""",
    "en": """Sorry, the page you were looking for could not be found.|It may have been moved, renamed or deleted.|
Error {m}|Not Found|The requested URL was not found on this server.|You will be redirected in {n} seconds.|
This domain may be for sale. Make an offer today.|This domain has expired. If you are the owner, renew it now.|
Related searches|This website is under construction. Please check back soon.|We are down for scheduled maintenance.|
You must be logged in to view this content.|Please enable JavaScript and cookies to continue.|Forgot your password?|
Your browser is out of date and is no longer supported.|Checking your browser before you access the site.|
Access denied. You do not have permission to view this directory.|This account has been suspended.|Go to the home page|
We use cookies to improve your experience. By continuing you agree to our use of cookies.|Accept all|Manage settings|
No results matched your search. Please try again with other keywords.|Something went wrong. Please try again later.|
This is the default page of the web server. If you can read it, the server is working.|Sign in or create an account.|
Contact your hosting provider for more information.|This item is no longer available.|Subscribe to keep reading.|
Bad Request|Your browser sent a request that this server could not understand.|HTTP Error {m}.|Service Unavailable|
Internal Server Error|The server is temporarily unable to handle your request.|Bad Gateway|The connection timed out.|
Your shopping cart is empty.|There are no posts in this category yet.|Please verify that you are a human.|Loading...""",
}
_EDITED = {each for each in LICENSED if each[2] == "-" and not re.search("web|dureader", each)}
_MARKS = {
    "zh": [
        "",
        "",
        "{y}-{n}-{n}",
        "[{n}-{n}]",
        "阅读全文",
        "[详细]",
        "查看详情>>",
        "{m}人浏览",
        "¥{m}",
        "发布时间：{y}-{n}-{n}",
    ],
    "en": ["", "", "Read more", "Continue reading", "May {n}, {y}", "{n} comments", "${m}.99", "{n} days ago", "({m})"],
}


def made_up(real: list[Example], count: int) -> list[Example]:
    """About `count` examples for each language. One is made only of documents of its own fold."""
    pools = defaultdict(list)
    for one in real:
        if one.is_fitted_on and one.origin == "real":
            pools[one.fold, one.language].append(one)
    found = []
    for (fold, language), examples in sorted(pools.items()):
        maker = _Maker(language, examples, Random(f"{fold} {language}"))
        found += [maker.one() for _ in range(2 * count // len(pools))]
    return found


class _Maker:
    def __init__(self, language: str, examples: list[Example], random: Random) -> None:
        self.language, self.random, self.space = language, random, " " * (language == "en")
        self.by_source = defaultdict(list)
        for one in examples:
            if one.label == "good" and len(one.text) > (150 if language == "zh" else 400):
                self.by_source[one.source].append(one)
        self.frames = [one for one in examples if one.rest and one.label in ("good", "index")]
        self.urls = [one.url for one in examples if one.url and one.label in ("good", "index", "empty")]
        pitches = f"{spam_terms.GAMBLING_PITCH},{spam_terms.ADULT_PITCH}".split(",")
        self.pitches = [each.strip() for each in pitches if each.isascii() == (language == "en")]

    def one(self) -> Example:
        random = self.random
        sources = sorted(self.by_source)
        self.pool = self.by_source[
            random.choices(
                sources, [min(len(self.by_source[each]), 15 if each in _EDITED else 80) for each in sources]
            )[0]
        ]
        self.base = base = random.choice(self.pool)
        page = self._framed(replace(base, text=self._opening(base)))
        label, make = random.choices(list(self._ways()), [10, 1.5, 1.5, 3.5, 3, 1, 1.2, 2, 0.5, 1.5, 1, 1, 1])[0]
        return replace(make(page), label=label, origin=make.__name__, weight=0.25)

    def _ways(self) -> Iterator[tuple[str, Callable[[Example], Example]]]:
        yield from (("good", make) for make in (self.unchanged, self.abridged, self.itemised))
        yield from (("spam", make) for make in (self.branded, self.spliced, self.stuffed))
        yield from (("salad", make) for make in (self.stitched, self.scrambled, self.chained))
        yield from (("index", make) for make in (self.teasers, self.headlines, self.menus))
        yield "empty", self.notice

    def unchanged(self, page: Example) -> Example:
        """Some honest portals, too, link to a lottery or carry a casino's advertisement."""
        if page.rest and self.random.random() < 0.15:
            advertisements = [f"\n{self._brand()}\n" for _ in range(3)]
            return replace(page, rest=self._inserted(page.rest, advertisements, self.random.randint(1, 5)))
        return page

    def abridged(self, page: Example) -> Example:
        """Sentences from all over one text. Like an essay, it stays on its subject and seldom repeats a word."""
        sentences = split_sentences(self.base.text[:12_000])
        kept = sorted(self.random.sample(range(len(sentences)), min(self.random.randint(8, 20), len(sentences))))
        marks = [self.space] * 3 + ["\n"]
        return replace(page, text="".join(sentences[at].strip() + self.random.choice(marks) for at in kept))

    def itemised(self, page: Example) -> Example:
        """One text in the lines of a changelog or a chat, and not on a web page."""
        random, text = self.random, self.base.text[:9000]
        items = [each.strip() for each in random.choice([split_sentences(text), _CLAUSE.findall(text)])][:150]
        names = [self._phrase(text, 1, 1).title() for _ in range(2)]
        shape = random.choice(["* {0}", "- {0}", "  * {0}", "{1}: {0}", "- {1}: {0} (#{{m}})"])
        heading = "" if shape[0] == "{" else random.choice(["\n{n}.{n}.{n} ({y}-{n}-{n})\n\n", "\nv{n}.{n}\n"])
        lines = (
            self._filled(heading * (random.random() < 0.2) + shape.format("\0", "\1"))
            .replace("\0", item)
            .replace("\1", names[at % 2])
            for at, item in enumerate(items)
        )
        return replace(self.base, text="\n".join(lines), title=None, rest=None, url=None, link_share=None)

    def branded(self, page: Example) -> Example:
        """A copied article with a casino's or a pill's name in its title and a few sentences."""
        brand, random = self._brand(), self.random
        title = random.choice(["{0}-{1}", "{1}_{0}", "{0}：{1}", "{1}|{0}", "{1}-{0}"]).format(brand, self._title(page))
        text = self._inserted(page.text, [brand, brand, self._brand()], random.choice([0, 1, 2, 3, 5]))
        return self._titled(replace(page, text=text, rest=page.rest and self._inserted(page.rest, [brand], 2)), title)

    def spliced(self, page: Example) -> Example:
        """A search phrase on any subject, pasted all through another text."""
        random = self.random
        phrases = [self._phrase(random.choice(self.pool).text, 3, 6) for _ in range(3)]
        phrases = [self._brand() if random.random() < 0.15 else each for each in phrases]
        phrase = ",".join(phrases[: random.choice([1, 1, 2, 3])])
        count = random.randint(3, 6) + len(page.text.encode()) // random.randint(200, 900)
        page = replace(page, text=self._inserted(page.text, [phrase], count))
        page = replace(page, rest=page.rest and self._inserted(page.rest, [phrase], random.randint(0, 12)))
        return self._titled(
            page, random.choice(["{0}", "{0}", "{0}_{1}", "{0}-{0}"]).format(phrase, self._title(page)[:8])
        )

    def stuffed(self, page: Example) -> Example:
        """Search phrases in a row."""
        random, text = self.random, page.text + self.random.choice(self.pool).text
        make = random.choice([self._brand, lambda: self._phrase(text, 1, 4), lambda: self._phrase(text, 2, 5)])
        phrases = [make() for _ in range(random.randint(5, 80))]
        separator = random.choice([" ", ", ", "，" if self.language == "zh" else " - ", " | ", "\n", self.space])
        return replace(page, text=separator.join(random.choices(phrases, k=random.randint(20, 160))))

    def stitched(self, page: Example) -> Example:
        """A sentence or two from each of many texts."""
        random, run = self.random, self.random.choice([1, 1, 2, 3])
        runs = ["".join(self._sentences(run)).strip() for _ in range(random.randint(10, 30))]
        return replace(page, text="".join(each + random.choice([self.space, "\n"]) for each in runs))

    def scrambled(self, page: Example) -> Example:
        """Clauses, or pieces of them, from several texts in any order."""
        random = self.random
        text = " ".join(
            [page.text, *(self._opening(each) for each in random.choices(self.pool, k=random.randint(3, 20)))]
        )
        clauses = _CLAUSE.findall(text)
        if random.random() < 0.5:
            return replace(page, text="".join(random.choices(clauses, k=random.randint(30, 120))))
        marks = [self.space] * 6 + (["，", "。", "，", "。\n"] if self.language == "zh" else [", ", ". ", " ", ".\n"])
        pieces = (
            self._phrase(random.choice(clauses), 1, 3) + random.choice(marks) for _ in range(random.randint(60, 300))
        )
        return replace(page, text="".join(pieces))

    def chained(self, page: Example) -> Example:
        """A Markov chain over a few texts."""
        random = self.random
        text = " ".join([page.text, *(self._opening(each) for each in random.choices(self.pool, k=8))])
        words = list(text) if self.language == "zh" else text.split()
        places = defaultdict(list)
        for at, word in enumerate(words):
            places[word].append(at)
        at, said, jumps = 0, [], random.uniform(0.5, 1)
        for _ in range(random.randint(150, 700)):
            said.append(words[at])
            at = ((random.choice(places[words[at]]) if random.random() < jumps else at) + 1) % len(words)
        return replace(page, text=self.space.join(said))

    def teasers(self, page: Example) -> Example:
        """Headlines, each with the cut-off start of its article."""
        random, size = self.random, self.random.randint(40, 120) * (1 + len(self.space))
        mark, dots = random.choice(_MARKS[self.language]), random.choice(["...", "…", "……", " [...]", "..."])
        entries = [
            f"{self._title(each)}\n{' '.join(each.text[:size].split())}{dots}\n{self._filled(mark)}".strip()
            for each in random.choices(self.pool, k=random.randint(4, 15))
        ]
        return replace(page, text="\n".join(entries))

    def headlines(self, page: Example) -> Example:
        random = self.random
        mark, separator = random.choice(_MARKS[self.language]), random.choice(["\n", "\n", "\n", " ", " - "])
        chosen = random.choices(self.pool, k=random.randint(8, 40))
        return replace(
            page, text=separator.join(f"{self._title(each)} {self._filled(mark)}".strip() for each in chosen)
        )

    def menus(self, page: Example) -> Example:
        """What is left of a page without its main text."""
        lines = (self.random.choice(self.frames).rest or "").split("\n")
        start = self.random.randrange(max(len(lines) - 10, 1))
        separator = self.random.choice(["\n", "\n", "\n", " ", " | "])
        return replace(page, text=separator.join(lines[start : start + self.random.randint(10, 120)]))

    def notice(self, page: Example) -> Example:
        notices = [each.strip() for each in _NOTICES[self.language].split("|")]
        lines = [self._filled(each) for each in self.random.sample(notices, self.random.randint(2, 7))]
        return replace(page, text=self.random.choice(["\n", "\n", " "]).join(lines), title=page.title and lines[0])

    def _framed(self, page: Example) -> Example:
        """As it is, or under a title, or between the menus of a real page."""
        random = self.random
        if page.rest or random.random() < 0.2:
            return page
        frame, title = random.choice(self.frames), self._title(page)
        site = re.split("[-_|]", frame.title or "", maxsplit=1)[-1][:40]
        page = replace(page, url=random.choice([None, *[random.choice(self.urls)] * 3]))
        lines = (frame.rest or "").split("\n")
        above, below = (random.choices(lines, k=random.choice([0, 0, 1, 2, 5])) for _ in range(2))  # as if missed
        text = "\n".join([*[title] * random.choice([0, 1, 1, 2]), *above, page.text, *below])
        if random.random() < 0.35:
            return self._titled(replace(page, text=text), random.choice([title, f"{title}-{site}"]))
        return replace(page, text=text, title=f"{title}_{site}", rest=frame.rest, link_share=frame.link_share and 0.0)

    def _titled(self, page: Example, title: str) -> Example:
        return replace(page, title=title) if page.title else replace(page, text=f"{title}\n{page.text}")

    def _opening(self, page: Example) -> str:
        return page.text[:3000].rpartition("\n")[0] if "\n" in page.text[1000:3000] else page.text[:3000]

    def _title(self, page: Example) -> str:
        clauses = [each.strip("，。,.;；\n ") for each in _CLAUSE.findall(page.text[:400])]
        return next((each for each in clauses if len(each.encode()) >= 20), page.text)[: 25 + 45 * len(self.space)]

    def _sentences(self, count: int) -> list[str]:
        sentences = split_sentences(self._opening(self.random.choice(self.pool)))
        start = self.random.randrange(len(sentences))
        return sentences[start : start + count]

    def _phrase(self, text: str, least: int, most: int) -> str:
        words = _WORD.findall(text[:3000]) or [text]
        start = self.random.randrange(max(len(words) - least, 1))
        return self.space.join(words[start : start + self.random.randint(least, most)])

    def _brand(self) -> str:
        if self.random.random() < 0.2:
            return self.random.choice(self.pitches)
        parts = [
            self.random.choice(each.split()).replace("-", " ") for each in self.random.choice(_TRADES[self.language])
        ]
        return self.space.join(each for each in parts if each != ".")

    def _inserted(self, text: str, phrases: list[str], count: int) -> str:
        random, in_clauses = self.random, self.random.random() < 0.5
        breaks = [0, *(match.end() for match in (_WORD if in_clauses else _CLAUSE).finditer(text))]
        shape = random.choice(["{}", "{}", "{}", "{},", "{}:", "【{}】", "{}\n"] if self.language == "zh" else [" {} "])
        for at in sorted(random.choices(breaks, k=count), reverse=True):
            text = text[:at] + shape.format(random.choice(phrases)) + text[at:]
        return text.replace("  ", " ")

    def _filled(self, pattern: str) -> str:
        random = self.random
        return pattern.format(n=random.randint(1, 12), m=random.randint(100, 599), y=random.randint(2005, 2024))
