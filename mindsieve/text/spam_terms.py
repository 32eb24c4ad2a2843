"""The terms of gambling spam, adult spam and page boilerplate.

Commas separate the entries. Chinese is written in Simplified characters, and is also matched in Traditional ones.
"""

# What advertisements say, and an article about gambling seldom does.
GAMBLING_PITCH = """
时时彩, 秒速赛车, 幸运飞艇, 极速飞艇, pk拾, pc蛋蛋, 快三开奖, 快3开奖, 大发快三, 大发快3, 彩票开户, 心水论坛, 跑狗图,
马会开奖, 挂牌全篇, 管家婆彩图, 白小姐中特, 铁算盘玄机, 六合宝典, 娱乐开户, 娱乐老虎机, 娱乐城开户, 娱乐城官网,
娱乐城网址, 娱乐城注册, 真人荷官, 美女荷官, 真人百家乐, 现金棋牌, 送彩金, 博彩导航, 赌博网址, 赌场网址, 赌场官网,
赌场开户, 足球开户, 皇冠开户, 皇冠投注, 全讯网, 外围投注, 买球app, 太阳城娱乐, 申博太阳城, 申博娱乐, 亚博体育, 亚博app,
亚博官网, 亚博娱乐, ag真人, ag视讯, bb视讯, 环亚娱乐, 凯发娱乐, 尊龙娱乐, 必发88, 伟德体育, 金宝博, 九五至尊娱乐,
龙8国际, 优德w88, 乐虎国际, 大发888, 新葡京娱乐, 新葡京官网, 新葡萄京, 葡京娱乐, 威尼斯人娱乐, 威尼斯人网址,
贵宾会手机, pt老虎机, 老虎机平台, 开云体育, 乐鱼体育, 博彩公司排名, ag亚游, 真人真钱, 真钱赌, 真钱棋牌, 真钱游戏,
真钱娱乐, 一肖一码, 平特一肖, 特码资料, 今晚特码, 六合彩图, 六合彩资料, 王中王开奖, 百家乐娱乐, 百家乐玩法, 百家乐技巧,
真人赌博, 足球现金网, 博彩现金网, 真人娱乐注册, 永利贵宾会, 凤凰彩票, 快三彩票, 一码中特, 二码中特, 三码中特, 四码中特,
五码中特, 六码中特, 一肖中特, 二肖中特, 三肖中特, 四肖中特, 五肖中特, 六肖中特, manbetx, fun88, betvictor, 188bet,
bbin, no deposit bonus, no deposit bonuses, no deposit casino, casino bonus, casino bonuses, best online casino,
best online casinos, casino online, real money casino, real money slots, live casino, mobile casino, online pokies,
best betting sites, slot gacor, situs judi, judi online, togel, sbobet, 1xbet, mostbet, ufabet
"""

# Advertisements say these, but so does other text, if only across the border of two words, as in 张华|体会到.
# They count only in a document that has one of the terms above.
GAMBLING_AMBIGUOUS = """
分分彩, 三分彩, 五分彩, 北京赛车, 北京塞车, 幸运28, 快三平台, 快三计划, 快三走势, 快3平台, 快3计划, 快3走势, 江苏快3,
江苏快三, 一分快三, 彩票平台, 彩票网址, 彩票官网, 彩票app, 彩票注册, 彩票登录, 彩票计划, 彩票网站, 彩票投注, 购彩平台,
购彩大厅, 杀号, 码中特, 肖中特, 玄机图, 马会资料, 开奖记录, 曾道人, 娱乐官网, 娱乐官方网, 娱乐登录, 娱乐登陆, 娱乐网址,
娱乐手机版, 娱乐总代, 娱乐备用, 娱乐城, 国际娱乐城, 现金娱乐, 真人视讯, 棋牌官网, 棋牌平台, 棋牌app, 捕鱼平台, 开户送,
备用网址, 注册就送, 首存送, 皇冠体育, 皇冠现金, 皇冠手机, 皇冠网址, 皇冠比分, 买球网, 投注网, 投注平台, 太阳城官网,
申博官网, 万博体育, 万博app, 万博官网, ag平台, 利来国际, 必发娱乐, 必赢亚洲, 伟德国际, 千赢国际, 博天堂, 杏彩,
永利官网, 金沙官网, 银河官网, 永利娱乐, 金沙娱乐, 威尼斯人官网, mg电子, pt电子, 华体会, 九游会, 爱游戏体育, 半岛体育,
澳门网上, 腾讯分分, 捕鱼游戏下载, 棋牌游戏平台, 平台代理注册, 娱乐平台注册, 娱乐平台登录, 线上娱乐平台, 真人娱乐平台,
pk10, w88, 赌博网站, 博彩网, 博彩平台, 博彩游戏, 网上赌场, 线上赌场, 在线赌场, 亚游集团, 环亚游戏, 凯时娱乐, 真人棋牌,
六合彩开奖, deposit bonus, free spins, bonus spins, online slots, free slots, slots online, slot online, slot games,
live dealer, play for real money, win real money, casino site, casino sites, free bets, wagering requirements
"""

# The subject's plain names, and terms with an innocent reading. They count only beside a pitch.
GAMBLING_SUBJECT = """
博彩, 赌场, 赌博, 赌球, 百家乐, 老虎机, 六合彩, 彩票, 娱乐场, 娱乐平台, 棋牌, 投注, 下注, 开奖, 走势图, 彩金, 返水,
盘口, 炸金花, 龙虎斗, 葡京, 威尼斯人, 澳门永利, 澳门金沙, 澳门银河, 太阳城, 捕鱼游戏, 极速赛车, 加拿大28, 快乐十分,
11选5, 十一选五, 胆码, 定胆, 平特, 特码, 开码, 开奖直播, 开奖现场, 滚球, 亚游, 乐天堂, 娱乐在线, 娱乐国际, 线上娱乐,
真钱, 注册送, 首存, 赌博游戏, 电子游艺, 体验金, 博狗, 狗万, 人工计划, 娱乐app, 娱乐客户端, 娱乐注册, 一肖, 二肖,
两肖, 三肖, 四肖, 五肖, 六肖, 澳门葡京, 彩票软件, 现金网, 真人娱乐, bet365, casino, casinos, slots, jackpot,
jackpots, roulette, blackjack, baccarat, poker, betting, sportsbook, gambling, welcome bonus
"""

ADULT_PITCH = """
中文字幕av, 亚洲av, 欧美av, 成人av, av天堂, 国产精品久久, 自拍偷拍, 偷拍自拍, 亚洲色图, 欧美色图, 淫叫, 骚穴, 骚逼,
骚妇, 嫩穴, 大屌, 成人影院, 五月婷婷, 狠狠色, 草榴, 做爱视频, 乱伦小说, 免费a片, av无码, 无码av, 亚洲无码, 人妻少妇,
人妻熟女, 熟女人妻, 巨乳美女, 三级片在线, 快播电影, 伦理片在线, 大鸡巴, 成人视讯, 视讯美女, 情色视讯, 成人网站大全,
淫穴, 亚洲有码, 黄色网站大全, 操鸡巴, free porn, porn tube, porn pics, hd porn, xxx video, xxx videos, xxx movies,
sex tube, sex cam, sex cams, milfs, blowjob, blowjobs, handjob, cumshot, cumshots, bukkake, shemale, huge tits,
huge cock, hard cock, wet pussy, tight pussy, fucked hard, ass fucked, assfucked, xvideos, xhamster, xnxx, redtube,
youporn, escort girls, femdom
"""

ADULT_AMBIGUOUS = """
av在线, 在线av, 国产av, av网站, av视频, av电影, 一区二区三区, 国产自拍, 久久精品, 爆乳, 肉穴, 蜜穴, 操逼, 颜射, 潮吹,
一级黄色, 成人视频, 成人小说, 激情视频, 激情小说, 激情图片, 激情电影, 五月天色, 丁香五月, 狠狠撸, 狠狠干, 夜夜撸,
天天撸, 色老头, 午夜福利, 人体艺术网, 人体艺术照, 人体艺术图, 人体艺术摄影网, 大胆人体, h文, h漫, 外送茶, 定点茶,
情色网, 无码中文, 高清无码, 无码视频, 久久热, 色情电影, 色情视频, 色情小说, 情色小说, 性爱视频, 免费视讯, 校园春色,
乱伦故事, 三级黄色, 成人激情, 操女儿, 淫妻, porn video, porn videos, sex video, sex videos, sex chat, live sex,
free sex, cam girls, nude pics, creampie, deepthroat, hentai, big dick, big cock, black cock, his cock, her pussy,
big tits, big boobs, getting fucked, gets fucked, escort service, call girls, sex dating, adult dating, milf, gangbang
"""

ADULT_SUBJECT = """
色情, 情色, 性爱, 做爱, 乱伦, 口交, 肛交, 三级片, a片, 女优, 少妇, 丝袜, 偷拍, 人体艺术, 快播,
qvod, 影音先锋, 拳交, 色影院,
在线观看, 在线播放,
激情, 裸体, 高潮, 人妻, 熟女, 淫乱, 淫荡, 淫色, 色图, 色网, 色站, 色播, 色综合, 内射, 肏, 鸡巴, 肉棒, 毛片, 小穴,
特殊服务, 全套服务, 找小姐, 约炮, 裸聊, 成人电影, 成人漫画, 黄色小说, 黄色电影, 黄色视频, 伦理片, 伦理电影, 撸啊撸,
大香蕉, 东京热, 茶讯, 视讯聊天, 视频聊天室, 日本av, 久久久久, 巨乳, 无码, 激情五月, 一本道, 福利视频, 淫水, 口爆,
porn, xxx, pussy, cock, cocks, tits, boobs, fucked, fucks, fucking, anal, cum, slut, sluts, whore, horny, dildo,
busty, nude, naked, babe, babes, hardcore, bdsm, escorts, pornstar, orgy, threesome, porno, porn movies
"""

# The slang of explicit stories. Most have an innocent reading too, but no other text has many different ones.
EXPLICIT = """
肉棒, 鸡巴, 大鸡巴, 小穴, 肉穴, 蜜穴, 嫩穴, 淫穴, 骚穴, 浪穴, 肉洞, 淫水, 淫液, 爱液, 淫叫, 浪叫, 抽插, 骚货, 肏, 奶子,
大屌, 内射, 阳具, 娇喘, cock, hard cock, huge cock, big cock, his cock, pussy, wet pussy, tight pussy, her pussy,
cunt, clit, cum, cumming, tits, big tits, dildo, fucked, slut, horny, blowjob
"""

# How news, law, medicine, works of reference and those who warn of them speak of both subjects.
REPORTING = """
警方, 民警, 警察, 公安, 检察, 法院, 法庭, 被告, 嫌疑人, 涉嫌, 涉案, 犯罪, 违法, 非法, 依法, 刑法, 刑事, 有期徒刑, 判处,
判决, 罚款, 罚金, 处罚, 查处, 查获, 抓获, 逮捕, 拘留, 打击, 整治, 监管, 禁止, 取缔, 举报, 诈骗, 骗局, 受害, 被害, 立法,
条例, 淫秽, 低俗, 成瘾, 戒赌, 患者, 治疗, 症状, 临床, 诊断, 感染, 医学, 学者, 研究, 是指, 是一种, 一词, 俗称, 又称,
起源, 世纪, 财政部, 公益金, 体彩中心, 福彩中心, 同比, 财报, 网警, 团伙, 窝点, 扫黄, 涉黄, 涉赌, 警惕, 陷阱, 上当, 位于,
简称, 英语, 日语, 停售, 危害, 沉迷, 迷上, 输光, 输掉, 欠债, 欠下, 赌债, 赌徒, 赌瘾, 网赌, 倾家荡产, 家破人亡, 后悔,
戒掉, 远离, 抵制, 骗子, 被骗, 上瘾, 诱导, 诱骗, 引诱, 所谓, 打着, 幌子, 话术, 家长, 未成年, 青少年, 记者, 报道, 报警,
曝光, 垃圾邮件, 垃圾短信, 垃圾信息, 垃圾广告, 弹窗, 屏蔽, 拦截, 过滤, 敏感词, 黑名单, 黑产, 篡改, 语料, 性教育, police,
court, prosecutors, prosecutor, arrested, charged, convicted, sentenced, illegal, law, laws, legislation, regulator,
regulators, regulation, regulations, commission, ban, banned, fined, offence, offense, investigation, victims,
addiction, patients, treatment, symptoms, clinical, disorder, infection, researchers, study, studies, research,
according to, spokesman, spokeswoman, spokesperson, told, said, reported, refers to, the term, century, genre, revenue,
critics, pornography, pornographic, is a type of, is a form of, is a kind of, is a slang, slang, defined as, known as,
meaning, founded, addicted, addict, addicts, addictive, debt, debts, harm, harms, harmful, scam, scams, fraud, lure,
lured, lures, adverts, advertising, spam, spammers, blocklist, blacklist, parents, counsellor, counselor, therapist,
therapy, consent, sex education, survey, journalist, documentary
"""

# Words that bind a sentence together. A term among them is being spoken of, where spam pastes it in.
SENTENCE_WORDS = """
的了着著过過是和与與或把被让讓给給也都就还還却卻但而我他她们們这這那些从從及等叫嘅咗佢
i my me we they their them he was were had that who which because but about than such like
"""

# Everyday words that overlap a term. Matching goes from left to right and takes the longest, so these hide the term:
# 代码 ends where 码中特 would start, and h文件 is longer than h文.
INNOCENT = """
代码, 密码, 编码, 号码, 源码, 数码, 页码, 解码, 尺码, 条码, 维码, 验证码, 生肖, 水平, 公平, 和平, 以下, 如下, 之下,
路口, 人口, 出口, 进口, 港口, 接口, 窗口, 入口, 门口, 户口, 感情, 表情, 爱情, 热情, 风情, 个性, 女性, 男性, 理性, 天性,
生性, 成熟, 完成, 变成, 形成, 组成, 造成, 生成, 合成, 彩色, 红色, 绿色, 蓝色, 黑色, 白色, 灰色, 特色, 角色, 颜色, 景色,
三亚, 东南亚, 加快, 尽快, 中华, 体操, 情操, 节操, 贞操, 早操, 引爆, 火爆, h文件, h文档, h文本, h文字, h漫游, h漫反射,
天天撸猫, 天天撸狗, 天天撸铁, 天天撸串, 天天撸代码, 夜夜撸猫, 夜夜撸串, 狠狠撸猫, 狠狠撸铁, 狠狠干活, 狠狠干一,
时时彩排, 时时彩虹, 时时彩色, 时时彩云, 时时彩霞, 时时彩旗, 时时彩灯, 时时彩蝶, 曹操, 送彩金项链, 送彩金戒指, 娱乐城市,
投注网点, 彩票投注站, 北京赛车场, 华体会到, 外送茶饮, 外送茶叶, 外送茶点, 久久热泪, 五月天色彩, 丁香五月开, 国产自拍杆,
一级黄色预警, 三级黄色预警, 一本道德, 无码头, 情色彩, 性爱好, 大屌丝, 下注意, 下注册, 口交通, 口交易
"""

# What sites print around their content.
BOILERPLATE = """
注册会员, 免费注册, 点击查看, 点击进入, 点击下载, 点击这里, 点击数, 点击次数, 浏览次数, 阅读次数, 查看次数, 查看更多,
查看详情, 查看全文, 查看全部, 阅读全文, 更多信息, 详情, 详细信息, 上一篇, 下一篇, 上一页, 下一页, 返回顶部, 当前位置,
您的位置, 加入收藏, 收藏本站, 设为首页, 分享到, 发表于, 发表评论, 发布时间, 发布日期, 更新时间, 更新日期, 小时前,
分钟前, 条评论, 条点评, 人查看, 相关文章, 相关阅读, 相关推荐, 相关产品, 相关信息, 相关结果, 推荐阅读, 热门文章,
最新文章, 热门推荐, 猜你喜欢, 友情链接, 版权所有, 网站地图, 免责声明, 关于我们, 联系我们, 联系方式, 联系电话, 联系人,
在线咨询, 在线客服, 咨询电话, 服务热线, 立即购买, 立即下载, 立即预订, 加入购物车, 免费下载, 软件大小, 软件授权,
授权方式, 主营产品, 经营模式, 所在地区, 企业类型, 厂家直销, 电询, 面议, 询价, 起价, 为您找到, 搜索结果, 在线观看,
在线阅读, 在线播放, 最新章节, 全文阅读, 迅雷下载, 高清下载, 剧情介绍, 视频简介, 暂无, 本站, 哪家好, 在地图上查看,
read more, read full, continue reading, learn more, more info, see more, see all, view all, view more, view details,
show more, click here, back to top, log in, login, sign in, sign up, subscribe, newsletter, my account, add to cart,
add to basket, add to wishlist, add to compare, buy now, shop now, quick view, in stock, out of stock, free shipping,
regular price, sale price, list price, our price, sort by, results found, search results, per page, next page,
posted by, posted on, posted in, posted at, filed under, tagged, tags, tag archives, archives, permalink,
leave a comment, leave a reply, no comments, comments off, reblogged this, likes this, liked this, share this,
share on, pin it, follow us, contact us, about us, related posts, related searches, recent posts, privacy policy,
terms of use, all rights reserved, powered by, skip to, minutes ago, hours ago, days ago, weeks ago, months ago,
free download, download, downloads, keywords, reviews, shareware, freeware, file size, for sale, wholesale, cheap,
coupon, coupons, promo code
"""
