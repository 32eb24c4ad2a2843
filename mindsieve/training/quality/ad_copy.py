"""Model-written advertising, to be put into good text. Held-out examples get lines that training never sees."""

from random import Random

from mindsieve.layers.quality.unit_windows import FOLDS

_LINES = {
    "en": """Order {} today and get free shipping on everything in your basket.
Click here to see the best deals on {} before they are gone!
Looking for {} at the lowest prices? You have come to the right place.
Our friendly team has been the number one choice for {} for over {n} years.
Use the code SAVE{n} at checkout for an extra discount on {}.
Call us now for a free, no obligation quote.
Sign up to our newsletter and never miss another offer on {}.
Hurry, this limited time offer ends at midnight!
Thousands of happy customers already trust us for {}.
Visit our website to compare top rated {} and save up to {n}%.
Don't wait, claim your exclusive welcome bonus now.
We offer high quality {} with a {n} day money back guarantee.
Download the app and get {n}% off your first order.
Buy {} online with fast, discreet delivery to your door.
Why pay more? Nobody beats our prices on {}.
Contact our experts today to find out how {} can work for you.
Join now for free and start winning real cash prizes.
Shop our huge range of {} in store or online.
Sponsored: the simple trick with {} that they don't want you to know.
Book your free consultation today, as places are filling up fast.
Get instant approval in minutes, with no credit check and no hidden fees.
Subscribe now and enjoy unlimited access for just ${n} a month.
Check out our latest collection of {}, now on sale.
As a leading supplier of {}, we guarantee great service at factory prices.
Follow us on Facebook and Instagram for a chance to win {}!
Try it risk free, and cancel at any time.
Need {} in a hurry? We are open 24 hours a day, 7 days a week.
Buy one, get one free on all {} this weekend only.
Discover why our award winning {} gets five star reviews.
Tap the link below to unlock your special member price.
Whatever your budget, we have the perfect {} for you.
Stocks are low, so grab yours while you still can.
Earn up to ${n}00 a day from home, no experience needed!
Message us on WhatsApp for a price list and free samples of {}.
Upgrade to premium today and see the difference for yourself.
The best {} of the year, tested and ranked: see our top picks.
Treat yourself or someone you love to {}, starting from only ${n}.
Enter your email address to receive your free guide to {}.
Our licensed professionals deliver affordable {} in your area.
Huge clearance sale: everything must go, with prices slashed by {n}%.
Register an account today and we will double your first deposit.
Say goodbye to overpriced {} and switch to us in three easy steps.
Your satisfaction is our top priority, so please feel free to get in touch.
New customers get a free gift with every purchase of {}.
Want amazing results without the hassle? Learn more about our {} here.
Apply online now and pay nothing for the first {n} months.
Find cheap {} near you with our easy search tool.
Don't miss out on the biggest savings of the season, shop now!""",
    "zh": """{}厂家直销，价格优惠，欢迎来电咨询。
想了解更多{}的信息，请添加客服微信，免费领取资料。
现在下单立减{n}元，全国包邮，数量有限，先到先得！
本公司专业从事{}{n}年，品质保证，值得信赖。
点击下方链接，马上抢购{}。
{}哪家好？认准我们，正规平台，安全可靠。
新用户注册即送{n}元红包，每天还有惊喜好礼。
扫码关注公众号，回复关键词即可获得{}最新报价。
限时特价，{}低至三折，错过再等一年！
二十四小时在线客服，一对一为您解答{}问题。
下载官方客户端，随时随地畅享{}优质服务。
诚招全国代理，零门槛加盟，总部全程扶持，轻松月入过万。
无需抵押，当天放款，手续简单，有需要的朋友请联系我们。
{}火热报名中，名额有限，赶快预约吧！
我们提供各种规格的{}，支持定制，量大从优。
十万用户的共同选择，{}就找我们。
活动期间购买{}，买一送一，还可参与抽奖。
不满意全额退款，让您买得放心，用得安心。
还在为{}发愁吗？专家团队帮您一站式解决。
欢迎新老客户光临惠顾，洽谈合作。
首次充值赠送百分之{n}彩金，提现秒到账。
更多精彩内容尽在本站，请收藏网址并推荐给您的好友。
{}十大品牌排行榜出炉，点击查看详情。
留下您的电话，专属顾问将在十分钟内与您联系。
进直播间领取大额优惠券，{}到手价只要{n}元。
免费上门测量，免费设计方案，{}省心又省钱。
正品保障，假一赔十，支持货到付款。
开通会员即可享受{}专属折扣，首月仅需{n}元。
一个疗程就见效，无效退款，详情请拨打热线。
{}现货供应，库存充足，当天发货。
转发本文到朋友圈，集赞就能免费获得{}。
年终大促开始啦，全场{}清仓甩卖，手慢无！
加入我们的交流群，老师每天免费分享赚钱技巧。
选择{}，就是选择高品质的生活，快来体验吧。
我们秉承客户至上的宗旨，竭诚为您提供满意的{}服务。
在家用手机就能做的兼职，工资日结，多劳多得。
长按识别二维码，立即申请{}免费试用。
{}多少钱？输入您的需求，三秒获取精准报价。
前{n}名到店的顾客可获赠精美礼品一份。
官方授权旗舰店，{}新品上市，预订享好礼。
实力商家，信誉第一，多年老品牌，期待您的加入。
有意者请私信或者加QQ详聊，非诚勿扰。
全网最低价的{}都在这里，买贵了补差价。
名师授课，签约保过，现在咨询还送试听课。
心动不如行动，赶紧拿起电话订购吧！
本地{}服务，随叫随到，收费透明，售后无忧。
邀请好友一起拼团，{}半价带回家。
搜索我们的小程序，海量{}任您挑选。""",
}
_PRODUCTS = {
    "en": "car insurance,running shoes,diet pills,online slots,payday loans,web hosting,kitchen cabinets,essay writing,"
    "flights,replica watches,teeth whitening,solar panels,wedding dresses,crypto trading,carpet cleaning,sunglasses,"
    "hotel rooms,sports betting,protein powder,office furniture,roof repair,phone cases,dating services,mattresses,"
    "hair extensions,legal advice,used cars,skin care,garage doors,stone crushers,gift cards,pest control",
    "zh": "不锈钢管,装修,减肥产品,棋牌游戏,小额贷款,网站建设,全屋定制,论文代写,特价机票,高仿手表,种植牙,净水器,"
    "婚纱摄影,股票配资,家政保洁,白酒,出国留学,体育彩票,保健品,办公家具,防水补漏,手机配件,英语培训,床垫,"
    "医美整形,商标注册,二手车,护肤品,搬家,破碎机,茶叶,物流托运",
}
LANGUAGES = tuple(_LINES)


def advert(language: str, held_out: bool, fold: int, random: Random) -> list[str]:
    """One to three sentences about one product. Each fold has its own, so training also meets unseen wording."""
    banks = _LINES[language].split("\n"), _PRODUCTS[language].split(",")
    sides = ([each for at, each in enumerate(bank) if (at % 4 == 3) == held_out] for bank in banks)
    lines, products = (side if held_out else side[fold::FOLDS] for side in sides)
    product = random.choice(products)
    return [line.format(product, n=random.randrange(5, 80, 5)) for line in random.sample(lines, random.randint(1, 3))]
