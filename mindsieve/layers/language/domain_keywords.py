"""Words and phrases that show a text's domain: for each, the strong ones and the weak ones.

`_` joins words, and 0 stands for any number. Chinese is written in Simplified, and TRADITIONAL gives its other form.
"""

BY_DOMAIN = {
    "news": (
        """
        reuters associated_press told_reporters told_the spokesman spokeswoman spokesperson said_in_a_statement
        he_said she_said he_added she_added officials_said police_said has_said said_on said_the said_it said_he
        said_she said_they press_conference news_conference correspondent on_monday on_tuesday on_wednesday
        on_thursday on_friday declined_to_comment earlier_this chief_executive analysts
        记者 报道 新华社 中新网 本报 日电 日讯 日消息 据悉 据了解 通讯员 责任编辑 发布会 发言人 截至 同比 近日 日前
        据介绍 当地时间 北京时间 负责人表示 接受采访 总书记 今年以来 获悉 原标题 消息称 通报 回应称
        """,
        """
        said says mr ms told announced according_to last_year last_week last_month this_week this_year this_season
        next_year yesterday on_saturday on_sunday minister government officials police election expected_to reported
        warned insisted claimed percent per_cent million billion president coach campaign spokesmen investors shares
        has_been have_been is_expected plans_to set_to despite added statement the_firm the_company chairman leader
        0日 上涨 下跌 发生 调查 部门 声明 官方 近期 此前 目前已 将于
        表示 今年 去年 昨日 今日 昨天 上午 下午 目前 此次 本次 举行 举办 召开 发布 指出 强调 介绍 宣布 透露 消息 媒体
        采访 月0日 亿元 增长 推动 推进 开展 活动 现场 会议 全国 我国 全市 全省 我市 持续 进一步 高质量 建设 发展 企业
        市场 项目 总统 主席 警方 市民 群众 网友 近年来 上半年 下一步 预计 比赛 本赛季 公告 合作 助力 打造 工作人员
        """,
    ),
    "encyclopedia": (
        """
        also_known_as may_refer_to is_known_for best_known was_born was_founded is_located was_named is_named
        population_of census other_websites external_links see_also related_pages
        又称 又名 亦称 简称 学名 原名 旧称 俗称 全称 别名 又译 得名 出生于 是一种 世纪 西元 公元前 参考文献 所著
        """,
        """
        century known_as was_a was_an was_the was_released became born died during in_0 from_0 until_0 species
        empire ancient historians named called early later including was_first were is_a_0 bc war kingdom references
        located established consists_of refers_to released district region
        位于 称为 被称为 成为 年代 时期 于0年 在0年 0年 当时 其后 后来 最早 最初 早期 历史 著名 分布 面积 人口 属于
        之一 成立于 建于 帝国 王朝 战争 皇帝 曾经 担任 出版 因此 其中 以及 由于 主要 一般 通常 则是 并且 认为 包括
        """,
    ),
    "forum": (
        """
        i_think i_have i_am i_m i_ve i_was i_don i_would i_d i_can i_had i_just i_know i_love i_like i_guess i_found
        i_saw i_didn i_thought i_really imo imho lol btw anyone_know thanks_in_advance originally_posted posted_by
        楼主 楼上 回复 发表于 帖子 请问 求助 谢谢 追问 最佳答案 采纳 哈哈 呵呵 我觉得 感觉 不错 大家好 有没有 知乎
        贴吧 网友回答 好评 差评 下次 还可以 性价比 我哋 好食
        """,
        """
        i my me thanks really pretty maybe anyone stuff guys reply thread posts quote actually probably bad awful
        you_can you_re don_t didn_t doesn_t can_t that_s honestly definitely loved worst boring recommend guess
        我 吗 呢 吧 啊 呀 哦 啦 嘛 唔 嘅 咗 啲 冇 觉得 怎么 什么 为什么 知道 真的 有点 一点 比较 非常 很好 还是 就是
        但是 不过 喜欢 满意 失望 东西 朋友 推荐 不好 太 挺 很 买 回答 不是 没有 一下
        """,
    ),
    "technical": (
        """
        api apis python javascript typescript java linux sql json html css http compiler runtime syntax parameter
        parameters algorithm algorithms github git npm docker kubernetes backend debugging unicode cpu gpu sdk cli
        source_code command_line implementation interpreter boolean repository plugin config theorem equation
        voltage neural_network dataset datasets stdlib namespace metadata pip kernel async callback
        代码 函数 变量 编译 算法 数据库 服务器 接口 参数 数组 字符串 编程 源码 线程 调用 组件 框架 插件 开发者 程序员
        命令行 返回值 内存 调试 开源 浏览器 操作系统 应用程序 神经网络 机器学习 定理 方程 电路 电压 程式 伺服器 软体
        """,
        """
        function functions code module modules method methods object objects class variable argument arguments
        server client database interface library package packages install version file files directory default
        string array type types value values error exception configuration protocol specification example
        software developer developers data user users application framework component query request output input
        documentation import return def const var int void null
        对象 配置 文件 安装 运行 程序 模块 实现 方法 数据 用户 应用 系统 软件 版本 测试 示例 例如 属性 类型 定义 创建
        加载 请求 输入 输出 默认 设置 性能 开发 页面 模型 架构 执行 功能 工具 设计 使用 点击
        """,
    ),
    "medical": (
        """
        patients symptoms diagnosis clinical therapy syndrome dose dosage chronic infection infections medication
        medications tumor tumour diabetes inflammation side_effects blood_pressure placebo antibiotics diagnosed
        患者 症状 临床 诊断 治疗 药物 服用 剂量 并发症 肿瘤 炎症 血压 糖尿病 综合征 不良反应 病因 病变 用药 疗效 慢性
        急性 发病 抗生素 病情
        """,
        """
        patient disease diseases treatment treatments cancer surgery doctor physician medical medicine drug drugs
        blood pain acute disorder disorders immune vaccine virus cells tissue liver kidney lung muscle mg health
        疾病 医生 手术 感染 细胞 病毒 血管 血液 疼痛 病人 检查 医院 疫苗 免疫 饮食 预防 中医 癌 肝 肾 肺 胃 激素 皮肤
        健康 就医 医学 药
        """,
    ),
    "law": (
        """
        shall pursuant_to hereby herein thereof hereunder hereinafter thereto notwithstanding plaintiff plaintiffs
        defendant defendants appellant respondent petitioner subsection this_act this_agreement these_terms
        this_regulation this_section u_s_c indemnify applicable_law in_accordance_with statute court_of_appeals
        provided_that not_limited_to without_limitation terms_and_conditions in_no_event you_agree to_the_extent
        this_license this_licence licensor licensee set_forth whereas thereunder herewith hereof foregoing null_and_void
        district_court supreme_court_held the_court_held summary_judgment member_states governed_by_the permitted_by
        第0条 第一条 第二条 第三条 第四条 第五条 第六条 第七条 第八条 第九条 十条 十一条 十二条 十三条 十四条 十五条
        十六条 十七条 十八条 十九条 本法 本条例 本办法 本规定 本规则 本准则 本细则 本标准 本院 本合同 本协议 前项
        前款 应当 施行 原告 被告 上诉人 甲方 乙方 当事人 主管机关 条规定 项规定 订定 判决如下 法释 所称
        """,
        """
        court section_0 article_0 paragraph clause provision provisions liability liable jurisdiction party parties
        agreement contract obligations damages statutory regulation regulations amended judgment appeal law laws
        legal rights consent applicable terms warranty breach prohibited
        subject_to license licence granted conditions warranties infringement enforce comply compliance notice waiver
        termination claims under_this of_this_section you_may you_must any_such counsel testimony petition act_0
        规定 不得 依照 依法 法律 法规 条例 法院 诉讼 裁定 判决 违反 罚款 处罚 责令 下列 申请 行政 机关 义务 权利 合同
        办理 规则 批准 修正 公布 有关 审判 情形 核定
        """,
    ),
    "classical": (
        "曰 矣 焉 哉 兮 吾 汝 乃 岂 寡人 却说 且说 下回分解 谓之 者也 之所 是以 何以 不亦",
        "之 也 者 乎 其 而 则 故 皆 亦 遂 弗 莫 勿 欲 谓 臣 君 尝 犹 虽 既 耳 若 所 以 于 无 未 云 何 此",
    ),
}

# Modern Chinese and Cantonese, which rule out `classical`.
MODERN = "的 了 是 们 这 个 你 她 很 没 吗 呢 吧 嘅 咗 唔 啲 係 佢 喺 哋"

# How an encyclopedia's entry defines its subject. These count only in the first words.
DEFINITIONS = """
is_a is_an is_the was_a was_an was_the are_a are_the were_a is_one_of born refers_to may_refer_to known_as
是一 是指 为一 是位于 位于 是中国 是日本 是美国 是香港 是台湾 是由 英语 学名 又称 又名 简称 原名 之一
"""

_PAIRS = """
记記 报報 华華 网網 电電 讯訊 据據 责責 编編 辑輯 发發 会會 当當 时時 间間 负負 采採 访訪 总總 书書 来來 获獲 绍紹
举舉 办辦 开開 强強 调調 体體 亿億 长長 动動 进進 现現 场場 议議 国國 续續 质質 设設 业業 项項 统統 众眾 预預 计計
赛賽 员員 称稱 简簡 学學 旧舊 别別 译譯 于於 种種 纪紀 参參 献獻 为為 后後 历歷 积積 属屬 战戰 争爭 经經 担擔 则則
并並 认認 楼樓 复覆 请請 问問 谢謝 纳納 觉覺 错錯 没沒 贴貼 评評 还還 价價 吗嗎 么麼 点點 较較 过過 欢歡 满滿 东東
荐薦 买買 码碼 数數 变變 库庫 务務 组組 线線 内內 试試 浏瀏 览覽 应應 络絡 机機 习習 压壓 软軟 对對 装裝 运運 块塊
实實 户戶 测測 类類 义義 创創 载載 输輸 页頁 构構 执執 击擊 状狀 临臨 诊診 断斷 疗療 药藥 剂劑 肿腫 综綜 医醫 术術
细細 检檢 饮飲 肾腎 肤膚 条條 规規 准準 标標 协協 诉訴 关關 订訂 决決 释釋 讼訟 违違 罚罰 处處 权權 审審 岂豈 谓謂
尝嘗 犹猶 虽雖 无無 们們 这這 个個 湾灣 语語 将將
却卻 说說 涨漲 题題
"""
TRADITIONAL = str.maketrans({pair[0]: pair[1] for pair in _PAIRS.split()})

# A site of one kind nearly always decides. Words in a host or path only add to the text's evidence.
SITES = {
    "news": "reuters.com apnews.com bbc.com bbc.co.uk cnn.com nytimes.com theguardian.com washingtonpost.com "
    "bloomberg.com wsj.com ft.com npr.org aljazeera.com foxnews.com nbcnews.com cnbc.com usatoday.com latimes.com "
    "xinhuanet.com news.cn people.com.cn chinanews.com chinanews.com.cn chinadaily.com.cn thepaper.cn caixin.com "
    "huanqiu.com gmw.cn cna.com.tw ltn.com.tw zaobao.com scmp.com",
    "encyclopedia": "wikipedia.org britannica.com encyclopedia.com wikiwand.com baike.baidu.com baike.com "
    "baike.sogou.com plato.stanford.edu",
    "forum": "reddit.com quora.com stackexchange.com news.ycombinator.com zhihu.com zhidao.baidu.com tieba.baidu.com "
    "douban.com tianya.cn v2ex.com ptt.cc dcard.tw lihkg.com",
    "technical": "stackoverflow.com serverfault.com superuser.com github.com gitlab.com readthedocs.io "
    "readthedocs.org docs.rs python.org developer.mozilla.org kernel.org ietf.org w3.org arxiv.org csdn.net "
    "cnblogs.com juejin.cn segmentfault.com oschina.net runoob.com",
    "medical": "nih.gov medlineplus.gov mayoclinic.org webmd.com healthline.com nhs.uk drugs.com medscape.com "
    "thelancet.com nejm.org bmj.com dxy.cn dxy.com haodf.com 39.net xywy.com",
    "law": "law.cornell.edu legislation.gov.uk eur-lex.europa.eu courtlistener.com justia.com findlaw.com ecfr.gov "
    "bailii.org canlii.org court.gov.cn flk.npc.gov.cn pkulaw.com law.moj.gov.tw judicial.gov.tw",
    "classical": "ctext.org gushiwen.cn gushiwen.org guoxue.com shidianguji.com",
}
URL_WORDS = {
    "news": "news xinwen press politics",
    "encyclopedia": "wiki baike encyclopedia",
    "forum": "forum forums bbs thread threads viewtopic showthread viewthread community discuss discussion questions "
    "zhidao wenda",
    "technical": "docs documentation developer developers api sdk manual tutorial tutorials",
    "medical": "health medical medicine diseases clinic jibing",
    "law": "law laws legal legislation statutes fagui falv",
    "classical": "guwen gushi guoxue",
}
