"""The rules for lists spare verse that has no punctuation, and still drop lists that have its shape."""

import random

import opencc
import pytest

from mindsieve.config.prerequisites import LIST_RULES
from mindsieve.layers.rules.layer import RULES
from tests.layers.rules.test_rules import HANZI, WORDS, measure, reasons

CHORUS = "别回头 别回头/路还长着呢/把昨天留在站台/我们往南走/"
LINES = {
    "five characters": "花间一壶酒/独酌无相亲/举杯邀明月/对影成三人/"
    "月既不解饮/影徒随我身/暂伴月将影/行乐须及春/我歌月徘徊/我舞影零乱/醒时同交欢/醉后各分散",
    "four characters": "关关雎鸠/在河之洲/窈窕淑女/君子好逑/参差荇菜/左右流之/窈窕淑女/寤寐求之/求之不得/寤寐思服/"
    "悠哉悠哉/辗转反侧",
    "a song lyric of old": "寒蝉凄切/对长亭晚/骤雨初歇/都门帐饮无绪/留恋处/兰舟催发/执手相看泪眼/竟无语凝噎/念去去/"
    "千里烟波/暮霭沉沉楚天阔",
    "no stop words": "风急天高猿啸哀 渚清沙白鸟飞回/千山鸟飞绝 万径人踪灭/孤舟蓑笠翁 独钓寒江雪/"
    "枯藤老树昏鸦 小桥流水人家/古道西风瘦马 夕阳西下",
    "modern": "父亲把秋天扛进院子/玉米一排一排/挂上屋檐/他不说话/只用袖口擦汗/炊烟绕过柿子树/母亲喊我的小名/"
    "多年以后/我在地铁里听见/回过头/只有陌生的肩膀",
    "modern, of the city": "凌晨的便利店/亮得像一只鱼缸/收银员数着硬币/一枚一枚/把时间放回抽屉/外卖骑手靠在门口/"
    "头盔里盛满雨声/没有人问他/下一单送往哪里/城市翻了个身/继续睡",
    "lyrics": f"车窗起了一层雾/你写下谁的名字/汽笛响过第三遍/行李轻得像心事/{CHORUS}隧道吞掉了黄昏/"
    f"信号只剩下一格/想说的话太多了/最后只发了晚安/{CHORUS}{CHORUS}",
    "english": "the ferry leaves at first light/and I am not on it/my father's coat hangs by the door/"
    "still shaped like his shoulders/gulls argue over nothing/the kettle ticks as it cools/"
    "somewhere a rope knocks on a mast/I count the knocks/until the island/goes under the rain/and comes back",
    "english, rhymed": "The miller's wheel is turning slow/The weir is white with foam/And all the barges moored below/"
    "Are dreaming of their home/The heron stands upon one leg/Beside the willow tree/The otter leaves a broken egg/"
    "And slips away to sea/So bank the fire and bar the gate/The year is growing late",
    "english, short lines": "all night/the snow/came down/on the shed/and the/two bicycles/we left/"
    "leaning there/like horses/that know/the way home",
}
VERSE = {name: lines.replace("/", "\n") for name, lines in LINES.items()}
VERSE["traditional"] = opencc.OpenCC("s2tw").convert(VERSE["a song lyric of old"])
LISTS = {
    "menu": "网站首页/公司简介/新闻中心/产品展示/工程案例/荣誉资质/人才招聘/在线留言/联系我们/下载专区/常见问题",
    "places": "黄山市/青岛市/秦皇岛市/连云港市/长春市/江门市/玉林市/柳州市/乐山市/丽水市/云浮市/松原市/锦州市/桂林市",
    "headlines": "本市地铁三号线年底通车/秋季招聘会周六在体育馆举行/老旧小区加装电梯有了新办法/气象台发布大风预警/"
    "青年歌手大赛落幕/新能源汽车销量继续增长/夜间公交增开两条线路/中心医院启用新门诊楼/江边公园完成改造/"
    "小学课后服务全面推开/农产品批发价格回落",
    "english headlines": "How to Choose the Right Mattress/Best Budget Laptops for Students/Council Approves Bridge/"
    "Ten Ways to Save on Heating/A Guide to Container Gardening/Why Interest Rates Keep Rising/"
    "Local Team Wins the Regional Final/What to Pack for a Winter Trip/Review of the Latest Electric Bikes/"
    "Tips for Better Phone Photos/Museum Reopens After Repairs",
}


@pytest.mark.parametrize("name", VERSE)
def test_verse_stays_unless_it_is_not_to_be_kept(name):
    assert reasons([VERSE[name]]) == [None]
    assert reasons([VERSE[name]], keep_verse=False) != [None]


@pytest.mark.parametrize("name", LISTS)
def test_a_list_in_the_shape_of_verse_goes(name):
    assert reasons([LISTS[name].replace("/", "\n")]) in (["max_short_line_share"], ["max_list_line_share"])


@pytest.mark.parametrize(("units", "space"), [(HANZI, ""), (WORDS, " ")], ids=["zh", "en"])
def test_scraps_of_prose_are_not_verse(units, space):
    chance = random.Random(0)
    scraps = [space.join(units[at : at + chance.randint(1, 4)]) for at in chance.sample(range(len(units) - 4), 60)]
    assert not measure(["\n".join(scraps)])["verse"]


def test_the_other_rules_apply_to_verse():
    assert reasons(["我在风里等你\n" * 20]) == ["max_repeated_line_share"]
    assert reasons([VERSE["modern"]], min_chars=500) == ["min_chars"]


def test_the_recipe_check_knows_which_rules_spare_verse():
    assert set(LIST_RULES) == {rule.name for rule in RULES if rule.of_lists}
