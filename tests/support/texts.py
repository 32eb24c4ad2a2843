"""Good prose for tests: a few unrelated texts, a line a paragraph, and a generator of many more."""

import random

EN1 = (
    "The ferry to the outer islands leaves at seven, but the crew is on board long before that. They check the "
    "bilge pumps, count the life jackets and read the forecast that the harbour office pins beside the ticket "
    "window. In winter the crossing takes almost two hours, because the captain has to keep well clear of a "
    "sandbank that moves a little with every storm.\n"
    "Most of the passengers know each other. There is a nurse who visits three villages in a single day, a teacher "
    "with a box of marked essays, and a farmer who has been to the mainland for a spare part. The post travels "
    "with them, along with fresh bread and whatever the island shop has run out of.\n"
    "A bridge has been promised for forty years, and people are no longer sure that they want one. It would bring "
    "the hospital closer, they admit, but it would also take away the only hour of the week in which neighbours "
    "have nothing to do except talk."
)
EN2 = (
    "Sourdough rises because wild yeasts and bacteria feed on the sugars in wet flour. The yeasts give off carbon "
    "dioxide, which is trapped by a stretchy web of gluten, while the bacteria make the acids that give the loaf "
    "its flavour. Temperature decides which of the two gets ahead, so the same recipe can taste mild in August and "
    "sharp in January.\n"
    "Beginners tend to watch the clock when they should be watching the dough. It is ready for shaping once it has "
    "grown by about half and wobbles when the bowl is shaken. If it collapses under a finger, it has gone too far, "
    "although it will still make a perfectly good flatbread with some oil and rosemary.\n"
    "Steam matters during the first twenty minutes in the oven, since it keeps the crust soft while the inside "
    "expands. A heavy pot with a lid does this job at no extra cost. The hardest step comes last: the bread must "
    "cool completely before anyone is allowed to cut it."
)
EN3 = (
    "Astronomers cannot lay a tape measure across the sky, so they build their distances in stages. For nearby "
    "stars they use parallax, the small shift in position that appears as the Earth swings from one side of its "
    "orbit to the other. The angle is tiny, roughly the width of a coin seen from several kilometres away, yet "
    "satellites have now recorded it for more than a billion objects.\n"
    "Farther out, the method fails and pulsating stars take over. Their rhythm reveals how much light they really "
    "emit, and comparing that figure with their apparent brightness shows how remote they must be. Beyond those, "
    "exploding white dwarfs serve as beacons that can be seen across much of the visible universe.\n"
    "Each rung of this ladder rests on the one below, which means that an early mistake is carried all the way to "
    "the top. That is why researchers still argue over dust, detectors and calibration, and why an independent "
    "check is always welcome news."
)
EN4 = (
    "When my grandmother gave up her piano, nobody in the family had room for it, so we offered it to the primary "
    "school at the end of her street. Four volunteers rolled it there on a borrowed trolley one Saturday morning. "
    "It lost a castor at the kerb and arrived badly out of tune, but the head seemed delighted all the same.\n"
    "The tuner who came the following month found a bus ticket, two hairpins and a pencilled date under the keys. "
    "He told us that the instrument was older than we had thought, and that its felt hammers had been replaced by "
    "somebody with great patience and very little training. We suspect our grandfather, who mended everything "
    "himself and never mentioned it afterwards.\n"
    "These days it stands in the dining hall, where children are free to play it after lunch. She can hear them "
    "from her garden if the windows are open, and she claims to know by ear which of them has been practising."
)

ZH1 = (
    "山里的茶园每年清明前后最忙。天还没有亮，采茶的人就背着竹篓上了坡，因为带着露水的嫩芽最容易分辨。"
    "有经验的师傅只取一芽一叶，手指轻轻向上一提，从来不用指甲去掐，否则断口很快就会发红，泡出来的汤色也不好看。\n"
    "鲜叶运回村里以后，要先在通风的屋子里摊放几个小时，让水分慢慢散去。接下来的杀青是最考验功夫的一步，"
    "铁锅的温度全凭手掌来判断。火太大了会有焦味，火太小了又留着青草气，所以学徒往往要练上三四年才能独自掌锅。\n"
    "这些年合作社添置了机器，产量比过去高了不少，年轻人也学会了在网上接订单。不过价钱最好的那一批仍然是手工做的，"
    "老主顾每到春天就会打电话来问。他们说机器炒的茶样子整齐，可是喝到第三泡，味道就显得有些单薄了。\n"
    "到了五月，园子渐渐安静下来，大家开始修剪枝条，并且在行间种上豆子来养地。村里的老人常说，今年的收成其实是去年秋天定下的。"
    "只要肯在没有人看见的时候下力气，茶树到了第二年自然会给出回答，这个道理放在别的事情上也是一样。"
)
ZH2 = (
    "地铁隧道是怎样在城市下面挖出来的？如今大多数工程依靠盾构机来完成。这种设备有上百米长，最前端是一个缓缓转动的刀盘，"
    "它把泥土和碎石切削下来，再由传送带送往后方。与此同时，机械臂把预制的混凝土管片拼成圆环，撑住刚刚形成的洞壁。\n"
    "施工中最大的困难并不是坚硬的岩层，而是软硬不均又含水丰富的地段。如果前方的压力控制得不准，路面就可能下沉或者隆起，"
    "附近的楼房也会出现裂缝。因此工程师沿线布置了许多监测点，每隔一段时间读取数据，并根据变化调整推进的速度。\n"
    "方向同样不能出错。地下收不到卫星信号，测量人员只好从竖井把坐标一站一站地引进去，用激光指示前进的路线。"
    "两个车站之间相距一公里多，而贯通时允许的偏差只有几厘米，这就要求每一次观测都经过不同小组的独立复核。\n"
    "隧道打通以后，还需要铺设轨道、安装供电和通信系统，然后进行几个月的空车试验。乘客从一站坐到下一站不过两三分钟，"
    "很少有人会想到，窗外那段黑漆漆的路程，曾经让几百名建设者日夜轮班，整整忙碌了一年半。"
)
ZH3 = (
    "很多人以为睡觉只是让身体停下来休息，其实大脑在夜间依然十分活跃。研究发现，白天学到的知识会在熟睡时被重新整理，"
    "重要的部分得到巩固，无关的细节则逐渐淡忘。所以考试之前通宵看书，效果常常还不如按时上床，第二天早起再复习一遍。\n"
    "人的作息受到体内生物钟的调节，而光线是校准它的主要信号。早晨到户外走一走，晚上就比较容易产生困意；"
    "相反，临睡前长时间盯着明亮的屏幕，会使身体误以为天色尚早。下午喝的咖啡也可能带来影响，因为其中的成分代谢得相当缓慢。\n"
    "对于偶尔失眠的人，医生通常建议先从习惯入手，而不是急着吃药。比如每天在固定的时刻起床，周末也不要相差太多；"
    "卧室尽量保持凉爽和昏暗；假如躺了很久仍然清醒，不妨起来读几页轻松的小说，等到眼皮发沉再回去。\n"
    "当然，每个人需要的睡眠长短并不相同，没有必要为了某个数字而焦虑。判断的标准很简单，就是看白天有没有精神。"
    "要是连续几个星期都感到疲倦，或者家人发现你打鼾时呼吸会暂停，那就应该及时去医院做一次检查。"
)
ZH4 = (
    "我第一次走进古籍修复室，是在大学三年级的暑假。房间里没有什么声音，桌上摆着毛笔、镊子和一碗稀薄的浆糊。"
    "指导我们的老师正在处理一部被虫蛀过的家谱，纸页脆得像秋天的落叶，她连说话都要把头转到一边，生怕气息吹走了碎片。\n"
    "头一个月，我的任务只是认纸。不同产地的纸张，纤维的长短和帘纹的宽窄都有区别，补上去的材料必须与原件相近，颜色还得略浅一点。"
    "起初我觉得它们全都差不多，后来对着窗户看得多了，竟然也能说出个大概，心里别提有多高兴。\n"
    "这一行有条规矩，叫作所有的操作都要能够撤回。今天认为妥当的办法，也许几十年后会被证明有害，因此不能使用揭不下来的胶，"
    "更不可以凭自己的猜测去添补缺失的文字。哪里动过，用了什么，都得详细地写进档案，留给将来的同行参考。\n"
    "假期结束时，我总共只补好了十七页，但是性子比从前沉稳了许多。毕业以后我并没有从事这个职业，然而每当工作催得人心烦，"
    "我总会想起那间朝北的小屋，想起老师把书合上的时候说，它已经等了三百年，不在乎多等我们一个下午。"
)

FR1 = (
    "Le marché du village se tient chaque jeudi sur la place de la mairie, quel que soit le temps. Les maraîchers "
    "arrivent avant l'aube pour monter leurs étals, puis ils prennent un café ensemble en attendant les premiers "
    "clients. On y trouve des légumes de saison, du fromage de chèvre et parfois des champignons ramassés la veille "
    "dans les bois voisins.\n"
    "Depuis la fermeture de la dernière épicerie, ce rendez-vous est devenu indispensable pour les habitants qui ne "
    "conduisent plus. La commune a donc mis en place une navette gratuite, qui dessert les hameaux les plus éloignés "
    "et repart vers midi. Le chauffeur aide volontiers à porter les paniers trop lourds jusqu'à la porte des maisons.\n"
    "En été, les vacanciers font doubler la fréquentation et il devient difficile de circuler entre les tables. Les "
    "habitués viennent alors plus tôt, mais personne ne se plaint vraiment, car ces deux mois permettent aux "
    "producteurs de passer l'hiver sans trop d'inquiétude."
)
JA1 = (
    "わたしの町には、百年ほど前から続いている小さな銭湯があります。夕方になると煙突から細い煙が上がり、近所の人たちが"
    "タオルを持って集まってきます。家にお風呂があっても、広い湯船で足を伸ばしたいという人は少なくありません。\n"
    "店を切り盛りしているのは三代目の夫婦で、毎朝早くから床を磨き、まきを割ってお湯を沸かしています。燃料の値段が上がった"
    "ときには閉めることも考えたそうですが、常連のお客さんが掃除を手伝ってくれるようになり、続けることに決めました。\n"
    "最近では、壁に描かれた山の絵を見るために遠くから訪れる若者も増えています。初めての人には、隣に座ったお年寄りが"
    "入り方を教えてくれます。湯上がりに冷たい牛乳を飲みながら話をしていると、知らない人どうしでもすぐに仲良くなれるのです。\n"
    "建物はずいぶん古くなりましたが、来年の春には屋根を直す予定だと聞きました。これからも長く残ってほしいと思います。"
)

# A template's slots are letters in braces. Slots are dense, so that two documents share hardly any 5-gram.
_EN_TEMPLATES = (
    "The {a} {p} {v} the {t} near the {l}, and the {p} {v} a {t} {w}.",
    "{w}, a {p} from the {l} {v} some {t}s that the {p} had {v}.",
    "Although the {t} was {a}, the {p} {d} {v} it with a {t} from the {l}.",
    "No {p} at the {l} had {v} such {a} {t}s before, so they {v} them {d}.",
    "Because the {l} is {a} {w}, most {p}s have {v} their {t}s in the {l}.",
    "We {d} {v} the {t} for our {p}, who {v} it behind the {a} {l}.",
    "After the {p} {v} her {t}, she {v} two {a} {t}s on the way to the {l}.",
    "It seemed {a} to the {p} that his {t} should be {v} by {p}s {w}.",
    "Several {a} {t}s were {v} {w}, but the {p} of the {l} {v} only one.",
    "If a {p} has {v} your {t}, ask the {p} whether it can be {v} {d}.",
    "This {t} is more {a} than the {t} which those {p}s {v} outside the {l}.",
    "Between the {l} and the {l} there are {a} {t}s, all {d} {v} by one {p}.",
)
_EN_WORDS = {
    "a": "quiet careful narrow modern famous heavy bright dusty useful plain curious gentle sturdy rare warm damp "
    "simple cheerful distant fragile humble lively neat pale proud rough smooth strange tidy valuable wide young "
    "crooked faded golden hollow modest patient serious small",
    "p": "baker teacher farmer sailor doctor painter student driver gardener carpenter librarian musician nurse "
    "pilot tailor visitor writer engineer merchant neighbour porter ranger scientist shepherd surveyor weaver "
    "builder clerk cook dancer editor guide inspector judge keeper lawyer miner officer potter reporter",
    "t": "basket ladder lantern letter map engine blanket bottle camera candle carpet chair clock compass curtain "
    "drum fence hammer helmet jacket kettle mirror notebook parcel pencil photograph pillow plate radio rope saddle "
    "shovel statue table telescope ticket trumpet umbrella violin wagon wheel window barrel bicycle boat cabinet",
    "l": "harbour market library station village museum orchard bridge castle cottage factory forest garden hospital "
    "island kitchen lake meadow mill office palace quarry river school square stable theatre tower valley warehouse "
    "workshop bakery canal chapel college courtyard farm gallery hotel lighthouse",
    "v": "repaired painted carried measured borrowed cleaned counted covered delivered described examined fetched "
    "found guarded inspected lifted marked moved noticed offered ordered packed polished prepared protected "
    "received replaced returned saved selected sketched sold stored studied tested traded washed weighed wrapped",
    "d": "slowly carefully gladly quietly quickly proudly patiently finally eagerly calmly neatly openly politely "
    "promptly secretly suddenly gently happily honestly cautiously",
    "w": "yesterday today overnight last_spring last_winter in_autumn at_dawn at_noon after_lunch before_sunset "
    "on_Monday on_Friday in_March in_October this_morning that_evening last_week during_the_storm at_midnight",
}
_ZH_TEMPLATES = (
    "{w}，{l}的{p}{d}{v}了{a}的{t}，又把{t}送到了{l}。",
    "因为{l}里的{t}太{a}，所以{p}和{p}在{w}{v}了它。",
    "这位{p}说，{a}的{t}是{p}从{l}带来的，已经{v}过了。",
    "虽然{p}没有{v}{t}，但是他在{l}{d}{v}了一些{t}。",
    "我们在{l}看到{p}正在{v}{t}，旁边还有{a}的{t}。",
    "如果{t}不够{a}，{p}就会请{l}的{p}来{v}。",
    "{p}们{d}{v}着{t}，直到{w}才离开{a}的{l}。",
    "那个{p}不但{v}了{t}，而且为{l}{v}了很多{t}。",
    "从{l}到{l}的路上，{p}一直想着怎样{v}{a}的{t}。",
    "大家都认为{l}的{t}比较{a}，可以让{p}在{w}去{v}。",
    "等{p}把{t}{v}好以后，{l}也变得{a}起来了。",
    "对于{p}来说，{v}{t}并不难，难的是{d}{v}这些{t}。",
)
_ZH_WORDS = {
    "a": "安静 干净 结实 漂亮 普通 特别 明亮 整齐 古老 精致 轻便 宽大 简单 贵重 陈旧 新鲜 朴素 温暖 沉重 光滑 "
    "鲜艳 实用 粗糙 小巧 牢固 独特 完整 柔软 笨重 美观",
    "p": "老师 学生 医生 农民 工人 司机 画家 记者 木匠 厨师 护士 邻居 游客 商人 作家 船长 园丁 裁缝 会计 律师 "
    "演员 警察 店主 队长 编辑 导游 教练 渔民 乘客 孩子 工程师 研究员 志愿者 管理员 摄影师 邮递员",
    "t": "桌子 椅子 地图 灯笼 雨伞 书包 相机 钟表 竹篮 木箱 窗帘 镜子 茶壶 花瓶 毛毯 梯子 绳子 帽子 外套 信件 "
    "照片 乐器 工具 家具 图纸 机器 风筝 玩具 报纸 课本 瓷碗 水桶 电脑 屏风 帐篷 自行车 收音机 望远镜 笔记本",
    "l": "学校 医院 车站 码头 市场 工厂 公园 村庄 广场 剧院 仓库 农场 果园 书店 饭馆 旅馆 小镇 山谷 河边 海岛 "
    "城里 厨房 教室 院子 礼堂 车间 营地 商店 图书馆 博物馆 体育场 实验室 火车站 办公室",
    "v": "修理 检查 整理 搬运 清洗 挑选 购买 收藏 测量 设计 制作 保管 介绍 研究 登记 更换 包装 安排 准备 寻找 "
    "展示 使用 改造 观察 记录 分发 归还 布置 擦拭 比较 出售 借用 清点 描绘 保护 运送",
    "d": "认真地 仔细地 慢慢地 高兴地 悄悄地 耐心地 小心地 顺利地 熟练地 主动地 迅速地 热情地 从容地 反复地 默默地",
    "w": "昨天 今天 上午 傍晚 清晨 周末 去年 春天 夏天 秋天 冬天 中午 月底 年初 深夜 上个月 星期三 节日前 放假时",
}
_GRAMMARS = {"en": (_EN_TEMPLATES, _EN_WORDS, " "), "zh": (_ZH_TEMPLATES, _ZH_WORDS, "")}
_PARAGRAPH = 4  # sentences


class _Slots:
    """Gives `str.format_map` a fresh word each time a slot is named."""

    def __init__(self, words, chance):
        self.words = {slot: listed.split() for slot, listed in words.items()}
        self.chance = chance

    def __getitem__(self, slot):
        return self.chance.choice(self.words[slot]).replace("_", " ")


def prose(language: str, seed: int, sentences: int = 16) -> str:
    """A grammatical "en" or "zh" document, the same for the same seed and unlike that of any other seed."""
    templates, words, space = _GRAMMARS[language]
    chance = random.Random(f"{language} {seed}")
    slots = _Slots(words, chance)
    chosen = []
    while len(chosen) < sentences:
        chosen += chance.sample(templates, len(templates))
    written = [template.format_map(slots) for template in chosen[:sentences]]
    written = [sentence[0].upper() + sentence[1:] for sentence in written]
    for vowel in "aeio":
        written = [sentence.replace(f" a {vowel}", f" an {vowel}") for sentence in written]
    return "\n".join(space.join(written[start : start + _PARAGRAPH]) for start in range(0, sentences, _PARAGRAPH))
