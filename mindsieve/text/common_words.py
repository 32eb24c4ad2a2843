"""The stop words and other common words that identify a language. Each entry is one word or one Chinese character."""

ENGLISH_STOP_WORDS = """
the of and to in is that for it with was as be by at are this from or not have has had but they you we she his her
their its our your my him them which who what when where why how there these those were been being will would can
could should may might must than then if into about after before between through during without because while also
only very more most some any all each other such both does did just over under out up off again here
"""

# Stop words that are as common in other languages, and so say nothing about which language a text is in.
AMBIGUOUS_STOP_WORDS = "a i an on no do so me he am us"

# Further evidence of English, for text with few stop words: stubs, lists, manuals and source code.
ENGLISH_WORDS = """
one two three four five six seven eight nine ten first second third last next new old good great best better little
small large big long short high low early late many much few own same different another every never always often now
today still well even back down away however although since until against within above below around near along across
people person woman women children family life world country city town village county state states united north south
east west river lake island school university church house home water year years day days week month night time times
january february march june july october december monday friday sunday english american british french german
make makes made take took get got give given go goes going went come came see seen know known think say says said use
used uses using find found want need like love look work works help show read write written called named born died
played player won became become live lives keep let try buy start end open close please thanks thank welcome yes
thing things way part place name names number numbers list book books story history news music song movie movies game
games team league season series company business government health free price prices shop sale search page pages
related websites website references links example following available including based white black blue green
return returns import class def self function const static void struct public private true false null none else elif
break continue switch default throw raise except catch async await yield include define ifdef endif typedef sizeof
unsigned string bool boolean integer float char value values key keys size length width height type types object
array file files path line lines error errors warning failed result results output input user users request response
create update delete remove add check copy load save run print select insert join field method source target assert
impl enum match func package interface require exports
"""

# Modern, in both scripts; then classical; then Cantonese.
CHINESE_STOP_WORDS = """
的了是在和有我你他她它们們这這那就也都而及与與或但并並很不没沒个個为為以于於对對把被
从從到给給让讓向由因所之其此该該等着著过過得要会會能可还還又再才已将將应應吗嗎呢吧啊
者乎矣焉哉兮曰则則乃亦且若何无無未非皆故吾汝尔爾遂既莫勿如
嘅咗唔係喺佢哋啲冇咁嘢啦嚟嗰
"""

# UTF-8's replacement characters read as GBK give 锟斤拷, whose first character has next to no other use.
GARBLED = "锟"

# Common words of other languages in Latin script, less those that English or source code uses too.
OTHER_LANGUAGES = {
    "fr": "le la les de des du un une et est que qui qu dans pour pas sur au aux avec ce cette ces il elle nous vous "
    "je ne se sont mais ou où à en été être très leur votre tout comme aussi fait",
    "de": "der das und ist nicht ein eine einen einem einer den dem des von zu mit sich auf für im auch es sie ich wir "
    "wird werden sind bei nach oder aber aus wie zum zur über dass noch nur kann",
    "es": "el la los las de del que en un una es por con para se su sus al lo como más pero este esta está fue muy "
    "también sobre entre cuando todo ser hay desde",
    "pt": "de da dos das que em um uma é não para com por se na nas nos ao à mais como mas foi são seu sua você "
    "também pelo pela muito está ou",
    "it": "il lo la le gli di del della dei delle che è un una con si da nel nella sono al alla più anche ma questo "
    "essere ha dal sul",
    "nl": "de het een van en dat op te zijn voor niet aan er ook als bij naar uit maar om wordt deze je ik heeft nog",
    "sv": "och att det som en på är av för med den har inte ett om jag från kan så",
    "da": "og det som en på er af til med den har ikke et om jeg fra kan så å ved",
    "pl": "się nie na że jest jak po od za przez dla oraz czy tak ale są jego tym może",
    "cs": "se na je že ve pro jako ale od po za jsou které který také nebo byl jsem",
    "ro": "și şi de la în cu pe din un este că pentru nu mai sunt fost se să",
    "hu": "az és hogy nem egy meg van ez de csak már volt vagy még",
    "fi": "ja ei että oli se hän mutta ovat kun myös niin tai joka sekä kanssa ole",
    "tr": "ve bir bu için ile da de olarak çok daha olan gibi en ne sonra kadar",
    "id": "yang dan di ini itu dengan untuk dari tidak dalam akan pada juga ke ada adalah atau oleh bisa saya",
    "tl": "ang ng mga sa na ay ito hindi siya ako kung niya nang",
    "sw": "na ya wa kwa katika ni za kuwa hii kama lakini",
    "vi": "và của là có không được các cho trong với những một người này để đã khi về từ cũng",
    "la": "et est cum quod qui quae sed ut enim esse sunt ipsum dolor amet",
}
