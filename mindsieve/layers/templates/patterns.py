"""What a line's wording says about it, as RE2 patterns. Wording alone removes nothing: the line must repeat too.

The patterns cover Chinese and English only.
"""

LONGEST_NOTICE = 1000  # bytes
SHORT_NOTICE = 240  # bytes; a longer line must open like a notice, since articles mention these things too
OPENING = 40  # characters
_MARK = r"[^a-zA-Z\x{3400}-\x{9fff}]"  # \PL would take milliseconds to compile, for every batch

# Phrases of a site that speaks about itself.
NOTICE = "(?i)" + "|".join(
    [
        r"©|all rights reserved|copyright:? *(\(c\)|\d{4})|powered by|privacy (policy|notice|statement)",
        r"terms (of (use|service)|(and|&) conditions)|(uses?|accept( all)?) cookies|cookie (policy|settings)",
        r"\b(about|follow|advertise with) us\b|skip to (main )?(content|navigation)|back to top",
        r"(our|the|free|daily|weekly) newsletters?\b",
        r"subscribe (to our|now)",
        r"affiliate links?",
        r"^\W*(advertisement|sponsored|read more|continue reading|related (posts|articles|stories))\W*$",
        r"you (may|might) also like|appeared first on|\b(facebook|twitter)\W+(facebook|twitter|linkedin|pinterest)",
        r"版[权權](所有|[声聲]明|[归歸])|免[责責][声聲]明|[转轉][载載][请請]|(禁止|不得|[严嚴]禁|[谢謝][绝絕])[转轉][载載]",
        r"ICP[备備证證]|公网安备|[关關][于於]我[们們]|[网網]站地[图圖]",
        r"[责責]任[编編][辑輯]|[欢歡]迎[关關]注",
        r"不(代表|表明).{0,8}(立[场場]|[观觀][点點])|[仅僅]代表作者|本(站|[网網]|平台)(所有|[仅僅]|不|[内內]容|原[创創])",
        r"友情[链連鏈][接結]|广告服务",
        rf"^{_MARK}*(相[关關]([阅閱][读讀]|新[闻聞]|文章|推[荐薦])|[热熱][门門]推[荐薦]|猜你喜[欢歡]|[广廣]告){_MARK}*$",
    ]
)

# What a site tells its readers to do. The steps of a guide say the same.
PROMPT = "(?i)" + "|".join(
    [
        r"\b(contact|e-?mail) us\b|\bshare (this|on|via|to)\b|click (here|to)\b",
        r"\b(sign|log) ?(in|up) (to|for|or|now|here)\b|leave a (comment|reply)|enable javascript",
        r"[联聯][系繫絡]我[们們]|[设設][为為]首[页頁]|加入收藏|分享[到至]|(返回|回到)([顶頂]部|首[页頁]|列表)",
        r"[扫掃](一[扫掃]|[码碼]|描.{0,6}二[维維][码碼])|[点點][击擊](查看|[进進]入|下[载載]|[这這][里裡]|此[处處])",
        r"[请請][关關]注|打印本[页頁]|[关關][闭閉]窗口|[发發]表[评評][论論]|下[载載].{0,8}(客[户戶]端|APP)",
    ]
)

# How a publisher speaks of itself and of the text. Articles use these words too, so they count only at a text's edge.
IMPRINT = "(?i)" + "|".join(
    [
        r"https?://|\bwww\.|\w\.(com|org|net|cn)\b|\bsubscribe\b|\bnewsletter|thanks? (you )?for reading",
        r"\b(visit|download|support|join|follow) (us|our)\b|\bour (web)?site\b|\bbrought to you by\b",
        r"\bthis (article|post|story|e-?book|transcript) (was|is|first|originally)\b",
        r"\b(for|read) more (news|stories|at)\b",
        r"本(文|[书書]|[报報]|[内內]容|章[节節])(由|[来來][自源]|[转轉]|[选選]自|首[发發]|[系係为為])|本站|本[网網]|[仅僅]供[参參]考",
        r"更多.{0,12}([请請]|[尽盡]在)|公[众眾][号號]|官方(微博|微信|[网網]站)|意[见見]反[馈饋]|[欢歡]迎(到|[访訪][问問]|[订訂][阅閱]|投稿)",
        rf"^{_MARK}*([来來]源|[编編][辑輯]|[责責][编編]|校[对對]|[审審]核) ?[:：]",
    ]
)

# Words of menus. In an article they are headings, so they count only where several stand together.
_MENU_WORD = (
    r"home|menu|search|log ?in|sign ?(in|up)|register|subscribe|share|tweet|print|e-?mail|facebook|twitter|linkedin|"
    r"instagram|youtube|rss|about|contact|careers|privacy|terms|site ?map|next|previous|reply|news|blog|"
    r"首[页頁]|登[录錄入陆]|[注註][册冊]|搜[索尋]|分享|收藏|打印|[评評][论論]|微博|微信|[举舉][报報]|[上下]一[页頁篇]|新[闻聞]|更多"
)
MENU_ITEM = rf"(?i)^{_MARK}*({_MENU_WORD}){_MARK}*$"
MENU_BAR = rf"(?i)(^|{_MARK})({_MENU_WORD})[\s|｜·•»>›/]+({_MENU_WORD})($|{_MARK})|^({_MENU_WORD}) *[|｜·•»>›/]"

PROVISION = (
    r"^[\s#*]*(第 ?[\d一二三四五六七八九十百千零〇-]+ ?[条條]|"
    r"(Article|ARTICLE|Art\.|Section|SECTION|Sec\.|SEC\.|Rule|§) ?\d)"
)
_SECTION = (
    r"abstract|summary|introduction|overview|background|description|name|synopsis|definition|question|ingredients|"
    r"摘要|[简簡]介|概述|前言|引言|定[义義]|[释釋][义義]|原文|基本案情"
)
_NUMBERED = r"\d+(\.\d+)*[.)、]|[一二三四五六七八九十]+、|第.{1,6}[章节節]"
# A line that announces what follows it.
HEADING = rf"^#+ |[:：]\s*$|^{_MARK}*(?i:{_SECTION}){_MARK}*$|^\s*({_NUMBERED})|{PROVISION}"
STATEMENT = r"[;{}]\s*$|\w\(.*\)\s*$|\w = "  # code that has lost its fence and its neighbours
UNDERLINE = r"^(={3,}|-{3,}|~{3,})\s*$"
RULE = r"^\s*(-{2,}|[_=—─]{3,})\s*$"
COMMENT = r"^\s*(#|//|/\*|\*|;|%|--|<!--|\.\. )"  # or a Markdown heading or list item
CONTINUES = r"^\s*[a-z]+[,.;]?\s"  # a sentence that was wrapped
WORDS = r"[\pL\pN]"
