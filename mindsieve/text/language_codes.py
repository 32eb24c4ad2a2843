"""Language codes: one spelling for what users type and what models call their labels."""

import re

from mindsieve.config.errors import WrongCall

UNKNOWN = "und"
# The languages that can be kept without a model. Other labels only explain a drop: Catalan may get `es`.
RELIABLE = ("zh", "en", "ja", "ko")

# ISO 639-3 and 639-1, for the languages that have both in lid.176, NLLB's model, OpenLID or GlotLID. An individual
# language takes its macrolanguage's code where it is the written standard.
_PAIRS = """
afr:af aka:ak amh:am ara:ar arb:ar arg:an asm:as ava:av aym:ay ayr:ay aze:az azj:az bak:ba bam:bm bel:be ben:bn bod:bo
bos:bs bre:br bul:bg cat:ca ces:cs che:ce chv:cv cor:kw cos:co cym:cy dan:da deu:de div:dv dzo:dz ekk:et ell:el eng:en
epo:eo est:et eus:eu ewe:ee fao:fo fas:fa fij:fj fil:tl fin:fi fra:fr fry:fy gaz:om gla:gd gle:ga glg:gl glv:gv grn:gn
guj:gu hat:ht hau:ha heb:he hin:hi hrv:hr hun:hu hye:hy ibo:ig ido:io ile:ie ina:ia ind:id isl:is ita:it jav:jv jpn:ja
kan:kn kas:ks kat:ka kaz:kk khk:mn khm:km kik:ki kin:rw kir:ky kmr:ku kom:kv kon:kg kor:ko kur:ku lao:lo lat:la lav:lv
lim:li lin:ln lit:lt ltz:lb lug:lg lvs:lv mal:ml mar:mr mkd:mk mlg:mg mlt:mt mon:mn mri:mi msa:ms mya:my nep:ne nld:nl
nno:nn nob:no nor:no npi:ne nya:ny oci:oc ori:or orm:om ory:or oss:os pan:pa pbt:ps pes:fa plt:mg pol:pl por:pt pus:ps
que:qu quy:qu roh:rm ron:ro run:rn rus:ru sag:sg san:sa sin:si slk:sk slv:sl smo:sm sna:sn snd:sd som:so sot:st spa:es
sqi:sq srd:sc srp:sr ssw:ss sun:su swa:sw swe:sv swh:sw tam:ta tat:tt tel:te tgk:tg tgl:tl tha:th tir:ti tsn:tn tso:ts
tuk:tk tur:tr twi:tw uig:ug ukr:uk urd:ur uzb:uz uzn:uz vie:vi vol:vo wln:wa wol:wo xho:xh ydd:yi yid:yi yor:yo zho:zh
zsm:ms zul:zu cmn:zh
"""
CHINESE_VARIETIES = ("lzh", "wuu", "yue", "yue_Hant", "zho_Hans", "zho_Hant", "cmn_Hans", "cmn_Hant")
_SHORT = dict(pair.split(":") for pair in _PAIRS.split()) | dict.fromkeys(CHINESE_VARIETIES, "zh")
KNOWN = frozenset(_SHORT.values())
_NOT_LATIN = """
am ar arz as av azb ba be bg bh bn bo bpy bxr ce ckb cv dty dv dz el fa glk gom gu he hi hy ka kk km kn krc ks kv ky lez
lo lrc mai mhr mk ml mn mr mrj my myv mzn ne new or os pa pnb ps ru rue sa sah sd si sr ta te tg th ti tt tyv ug uk ur
xal xmf yi
"""
NOT_LATIN = _NOT_LATIN.split()  # as they are mostly written; Chinese, Japanese and Korean aside


def short_code(label: str) -> str:
    """`en` for `en`, `EN`, `eng`, `eng_Latn` and `__label__en`. Other codes only lose their prefix and script."""
    code = label.removeprefix("__label__").partition("_")[0].lower()
    if code == "als" and label.endswith("_Latn"):  # Tosk Albanian in ISO 639-3, but Alemannic in lid.176
        return "sq"
    return _SHORT.get(code, code)


def checked_code(setting: str, written: str) -> str:
    """`short_code`, refusing what would match no document, or far more than was meant."""
    if written in CHINESE_VARIETIES:
        raise WrongCall(f"{setting}: {written!r} is not told apart from other Chinese; use zh")
    if (code := short_code(written)) == "cn" or not re.fullmatch("[a-z]{2,3}", code):
        raise WrongCall(f"{setting}: {written!r} is not a language code; use codes such as zh and en")
    return code
