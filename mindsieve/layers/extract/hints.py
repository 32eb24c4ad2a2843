"""A fixed table of what an element's tag, class names and id suggest that it is: a menu, a comment, and so on."""

import numpy as np

from mindsieve.layers.extract.blocks import stem
from mindsieve.layers.extract.tags import NAMES
from mindsieve.text.kernel import kernel

# Words of class names, ids and roles, which match by their first six letters; and tags, in brackets.
_HINTS = {
    "comment": "comment cmt disqus respond pinglun",
    "reply": "reply replies answer thread topic forum message msg postbit posts bbp discussion floor",
    "menu": "<nav> <menu> nav navbar navbox navigation menu menus submenu breadcrumb crumb crumbs pagination pager "
    "toc toolbar skip prev next previous",
    "footer": "<footer> footer foot copyright bottom colophon legal disclaimer",
    "header": "<header> header masthead banner topbar head hero",
    "side": "<aside> sidebar aside side rail complementary widget",
    "related": "related recommend popular trending more hot recent latest similar teaser rank outbrain taboola also",
    "promotion": "ad ads adv advert sponsor promo newsletter subscribe signup cta donate paywall",
    "social": "share sharing social follow like likes vote rating reaction print actions tools",
    "byline": "<time> author byline date time meta tags tag category info source editor published bio",
    "user": "user username profile avatar signature sig sign member poster",
    "overlay": "<dialog> modal popup cookie consent gdpr dialog dropdown tooltip login overlay drawer",
    "article": "article entry story prose markdown rich richtext wysiwyg blog post",
    "content": "content body text txt detail description main",
    "caption": "<figure> <figcaption> caption credit gallery photo image slide slider carousel video",
    "card": "card cards grid item tile product price",
    "faq": "faq faqs accordion tab tabs <details>",
    "review": "review testimonial",
    "reference": "footnote reference reflist citation bibliography",
    "unseen": "hidden hide sr invisible visually offscreen",
    "title": "title headline heading",
    "quote": "<blockquote> quote",
    "code": "<pre> <code> code highlight syntax hljs",
    "<nav>": "<nav>",
    "<article>": "<article>",
    "<main>": "<main>",
    "<form>": "<form>",
    "<control>": "<button> <label> button btn",
    "<list>": "<li> <dd> <dt>",
    "<table>": "<table>",
    "<noscript>": "<noscript>",
}
HINTS = tuple(_HINTS)
TAG_HINTS = np.array(
    [sum(1 << bit for bit, words in enumerate(_HINTS.values()) if f"<{name}>" in words.split()) for name in NAMES]
)
_STEMS = sorted(
    (stem(word), 1 << bit) for bit, words in enumerate(_HINTS.values()) for word in words.split() if word.isalpha()
)
_SORTED_STEMS, _STEM_HINTS = np.array(_STEMS).T.copy()
_HALVINGS = len(_STEMS).bit_length()


@kernel
def hint_of(name: int) -> int:
    """The bit of HINTS for a stem, or 0. It is a binary search without branches."""
    place = 0
    for step in range(_HALVINGS - 1, -1, -1):
        ahead = min(place + (1 << step), len(_SORTED_STEMS) - 1)
        place += (ahead - place) * (_SORTED_STEMS[ahead - 1] < name)
    return _STEM_HINTS[place] if _SORTED_STEMS[place] == name else 0
