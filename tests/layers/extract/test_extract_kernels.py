"""The fast engine's kernels agree with plain Python over the parser's own tree, and survive any markup."""

import random

import numpy as np
import pyarrow as pa
import pytest
from resiliparse.parse.html import HTMLTree

from mindsieve.config.extract import ExtractSettings
from mindsieve.layers.extract import hints
from mindsieve.layers.extract.blocks import DEPTH, FIRST, HOLDER, PARENT, STOP, parse, stem
from mindsieve.layers.extract.features import Outline
from mindsieve.layers.extract.main_text import fast_text, load
from mindsieve.layers.extract.prescan import prescan
from mindsieve.layers.extract.rendering import Layout, write
from mindsieve.layers.extract.tags import MUTE, NAMES, TRAITS
from mindsieve.models.trees import Trees
from tests.support.inputs import page
from tests.support.texts import EN1, ZH1

PIECES = ["word ", "中文", "é", " ", "\n", "&amp;", "&lt;b&gt;", "&nbsp;", "&", "<", ">", '"', "'", "\u3000", "`",
          "<!-- <p> -->", "<!-->", "<?x>", "<br/>", "<p title='a>b' x\"y>", "<a href=/ class=navBar>",
          "<x-y>", "</x-y>", "<script><!-- <script></script> x --></script>"]  # fmt: skip


def soup(seed, tags):
    chosen = random.Random(seed)
    pieces = [*PIECES * 3, *(f"<{end}{name}>" for name in chosen.sample(tags, 12) for end in ("", "", "/"))]
    return "".join(chosen.choices(pieces, k=chosen.randrange(150)))


def shape_of(html):
    return prescan(pa.scalar(html, pa.large_string()))


def seen_text(node):
    if node.node_name == "#text":
        return node.text
    name = node.node_name.lower()
    return "" if name in NAMES and TRAITS[NAMES.index(name)] & MUTE else "".join(map(seen_text, node.child_nodes))


def test_blocks_hold_all_of_the_parsers_text_and_nothing_else():
    for seed in range(1500):
        # Inside <math> and <svg>, the parser nests elements that elsewhere hold raw text.
        html = soup(seed, [name for name in NAMES[1:] if name not in ("math", "plaintext", "svg")])
        found = parse(shape_of(html).markup)
        found.text.validate(full=True)
        assert "".join("".join(found.text.to_pylist()).split()) == "".join(
            seen_text(HTMLTree.parse(html).document).split()
        ), html
        for number, node in enumerate(found.blocks[:, HOLDER]):
            while node:
                assert found.elements[node, FIRST] <= number < found.elements[node, STOP]
                node = found.elements[node, PARENT]


def test_any_markup_gives_text_and_a_confidence():
    for seed in range(500):
        html = soup(seed, [*NAMES[1:], "frameset"])
        assert shape_of(html).tags <= html.count("<")
        assert 0 <= fast_text(html, ExtractSettings()).confidence <= 1


@pytest.mark.parametrize(
    ("html", "blocks"),
    [
        ("<p>a <b>b</b>c\n  d<p>e<br>f", ["a bc d", "e", "f"]),
        ("<p>中\n  文<b>字</b> 词\nword", ["中文字 词 word"]),
        ("<p>&lt;a&gt; &amp;amp; &copy;&#x4e2d;", ["<a> &amp; ©中"]),
        ("<p>a<span style='DISPLAY: none'>trap</span>b<ruby>汉<rt>han</rt></ruby>", ["ab汉"]),
        ("<p>a <i hidden>trap</i>b <math><mi>x</mi><annotation>x</annotation></math>", ["a b x"]),
        ("<p>a<svg><style>b{}</style><title/><text>icon</text></svg><select><option>b</select>", ["a"]),
        ("<table>stray<tr><td>a<td>b</table>", ["stray", "a", "b"]),
        ("<xmp><b> &amp;</xmp><plaintext>a<b>", ["<b> &amp;", "a<b>"]),
        ("<p><span aria-hidden=true>$</span>5 <span hidden>" + "long " * 30, ["$5" + " long" * 30]),
    ],
)
def test_text_is_as_a_browser_shows_it(html, blocks):
    assert parse(html).text.to_pylist() == blocks


def written(html):
    found = parse(html)
    return write(found, Layout(found), np.ones(len(found.blocks), bool))


@pytest.mark.parametrize(
    ("html", "text"),
    [
        ("Use <code>a <b>b</b> </code> <code>c</code>.<code></code>", "Use `a b` `c`."),
        ("<code>a`b</code> or <code>`</code>", "``a`b`` or `` ` ``"),
        ("a<span hidden><code>trap</code></span>中文", "a中文"),
        ("<code>a<br>```</code><p><code>b</code>", "````\na\n```\n````\n`b`"),
        ("10<sup>6</sup>, 10<sup>-<i>1</i>2</sup> and 2<sup>n</sup>", "10^6, 10^-12 and 2^n"),
        ("1<sup>st</sup> in 1990<sup>[2]</sup>, 5 m<sup>2</sup><p>1<p><sup>2</sup>", "1st in 1990[2], 5 m2\n1\n2"),
        ("<ol start=0><li>a<ol><li>b</ol><li>c<ul><li>d</ul><li value=7>e<li>f", "0. a\n1. b\n1. c\n- d\n7. e\n8. f"),
    ],
)
def test_code_exponents_and_numbers_are_marked(html, text):
    assert written(html) == text


def test_rendering_adds_only_marks():
    marks = str.maketrans("", "", "`^|-.0123456789 \n")
    for seed in range(500):
        html = "x" + soup(seed, ["code", "code", "sup", "ol", "li", "br", "p", "pre", "table", "td", "tr", "i hidden"])
        html = html.replace("word", "2")
        assert written(html).translate(marks) == "".join(parse(html).text.to_pylist()).translate(marks), html


def test_names_are_cut_into_stems():
    names = parse('<div class="mainNav post-12 x" id=maincontent title=no>a').names
    assert names.tolist() == [stem(word) for word in ["main", "nav", "post", "mainco", "ontent"]]


def test_the_prescan_of_a_regular_page_is_exact():
    for seed in range(200):
        chosen, html = random.Random(seed), "x"
        for _ in range(count := chosen.randrange(1, 40)):
            tag = chosen.choice(["div", "SPAN", "section", "x-y"])
            start = "<" + tag + chosen.choice(["", " a=b", " a = '><i>'", " a/ b"]) + ">"
            html = chosen.choice([f"{start}{html}</{tag}>", f"{html}<!--<b>-->{start}</{tag}>"])
        shape = shape_of(html)
        assert (shape.tags, shape.depth) == (count, parse(html).elements[:, DEPTH].max() - 2)


def test_trees_add_up_their_leaves():
    chosen = np.random.default_rng(0)
    cuts, leaves = chosen.normal(size=(2, 7, 8)).astype(np.float32)
    trees = Trees(chosen.integers(0, 5, (7, 8)).astype(np.uint16), cuts, leaves)
    features = chosen.normal(size=(5, 50)).astype(np.float32)
    odds = np.zeros(50)
    for block, tree in np.ndindex(50, 7):
        node = 1
        while node < 8:
            node = 2 * node + (features[trees.features[tree, node], block] > cuts[tree, node])
        odds[block] += leaves[tree, node - 8]
    assert trees.probabilities(features) == pytest.approx(1 / (1 + np.exp(-odds)), abs=1e-6)


def test_a_stem_has_the_first_hint_that_lists_it():
    listed = dict(reversed(hints._STEMS))
    for name in [0, 1 << 30, *(name + step for name in listed for step in (-1, 0, 1))]:
        assert hints.hint_of(name) == listed.get(name, 0)


def test_densities_among_peers_and_in_runs():
    for seed in range(40):
        outline = Outline(parse("<p>a<p>a<p>" + soup(seed, ["p", "div", "li", "h2", "td", "b"] * 2)))
        values, length = np.random.default_rng(seed).random(len(outline.length)), outline.length
        runs = [[slice(*ends) for ends in zip(*run, strict=True)] for run in zip(*outline._spans, strict=True)]
        peers = [[kind == own for own in kind] for kind in outline._peers]
        expected = [[values[some].sum() / (length[some].sum() + 1e-9) for some in row] for row in runs + peers]
        shared = runs[: len(outline._ancestors)] + peers
        expected += [[values[some].sum() / values.sum() for some in row] for row in shared]
        assert outline._around(values, with_shares=True) == pytest.approx(np.array(expected), abs=1e-5)
        assert outline._copy_of[:2].tolist() == [0, 0]


def test_the_weights_fit_the_features():
    """Fails when features, tags or the hash of a word have changed without a new fit."""
    model, outline = load(), Outline(parse(page(f"{EN1}\n{ZH1}")))
    features = outline.features(model.scores)
    assert np.isfinite(features).all()
    assert model.first.features.max() < len(features)
    assert len(features) <= model.second.features.max() < len(features) + len(outline.context(outline.linked))
    labels = Outline(parse("<p>All rights reserved<p>Privacy Policy<p>版权所有"))
    assert (model.scores[labels.word_cues[[1, 2, 3, 6]]] < 0).all()
