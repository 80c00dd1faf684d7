"""Citations in an answer's Markdown: whole, streamed, copied and printed."""

import random
from html import escape

import pytest

from chat.render import MarkdownStream, render_markdown
from chat.render.citations import number_citations
from chat.terminal.citations import CitedText
from tests.render.page import cut, parse

A, B, INVENTED = "0a1b2c3d", "ffee0011", "12345678"


class Known:
    def supports(self, id):
        return id in (A, B)

    def citation(self, id, number):
        return f'<cite title="{escape(id)}">[{number or "?"}]</cite>'

    def ending(self, ids):
        return f"<footer>{' '.join(ids)}</footer>"

    def file(self, name):
        return None


def whole(text):
    return parse(render_markdown(text, Known()))


def marks(page):
    return "".join(each.text for each in page.find("cite"))


def frames(pieces):
    page, stream = parse(""), MarkdownStream("answer", Known())
    for piece in pieces:
        page.apply(stream.feed(piece))
        yield page
    page.apply(stream.finish())
    yield page


PROSE = {
    f"One[cite:{B}]. Two [cite:{A}][cite:{B}]!": "[1][2][1]",
    f"[cite:{A},{B}] [cite: {B} ; cite: {A} ] [cite:{A} {B} {A}]": "[1][2][2][1][1][2]",
    f"退款【cite:{A}】。［cite：{B}、{A}］，（cite:{B}）【cite:{A}†source】": "[1][2][1][2][1]",
    f"[CITE:{A.upper()}] [^cite:{B}] [[cite:{A}]] ([cite:{B}]) (cite:{A})": "[1][2][1][2][1]",
    f"**Bold[cite:{A}]**, [cite:{B}](see above) and https://example.com[cite:{A}]": "[1][2][1]",
    f"[cite:{A}]: says so\n\n# Head [cite:{B}]\n\n> quote [cite:{A}]": "[1][2][1]",
    f"| a [cite:{B}] | b |\n|-|-|\n| c[cite:{A}] | [cite:{B}] |\n\n- [cite:{A}]": "[1][2][1][2]",
    f"[cite:{INVENTED}, {A}] [cite:policy.pdf] [cite:{A}0] [cite:<b>]": "[?][1][?][?][?]",
    f"[a link [cite:{B}]](https://example.com) [cite:{A}]": "[1][2]",
    "long " * 200 + f"[cite:{A}] and 【cite:{B}】 end": "[1][2]",
    f"Stopped here [cite:{A}] [cite:{B[:3]}": "[1]",
}
CODE = [
    f"`[cite:{B}]` and ``a ` [cite:{B}]`` then [cite:{A}]",
    f"```\n[cite:{B}]\n```\n[cite:{A}]",
    f"- item\n\n  ~~~\n  [cite:{B}]\n  ~~~\n\n[cite:{A}]",
    f"[cite:{A}]\n\n```\n[cite:{B}] [cite:ff",
]


@pytest.mark.parametrize(("text", "expected"), PROSE.items(), ids=range(len(PROSE)))
def test_a_marker_is_a_numbered_citation_and_half_of_one_never_shows(text, expected):
    assert marks(whole(text)) == expected
    for page in frames(text):
        shown = page.text.lower()
        assert not any(half in shown for half in ("[c", "【", "［", "cite")), shown
    assert page.outline() == whole(text).outline()


@pytest.mark.parametrize(("text", "expected"), PROSE.items(), ids=range(len(PROSE)))
def test_the_terminal_and_a_copy_have_the_same_numbers(text, expected):
    cited = CitedText({A, B})
    printed = "".join(map(cited.feed, text)) + cited.finish()
    copied, ids = number_citations(text, {A, B}, "[unsupported citation]")
    assert printed == copied.replace("] (see", "](see").removesuffix(f"[cite:{B[:3]}")
    assert ids == list(cited.numbers) == whole(text).find("footer")[0].text.split()


@pytest.mark.parametrize("text", CODE)
def test_code_cites_nothing(text):
    *_, page = frames(text)
    assert (marks(page), page.find("footer")[0].text) == ("[1]", A)
    assert f"[cite:{B}]" in page.find("code")[0].text
    cited, expected = CitedText({A, B}), text.replace(f"[cite:{A}]", "[1]")
    assert "".join(map(cited.feed, text)) + cited.finish() == expected
    assert number_citations(text, {A, B}, "?") == (expected, [A])


@pytest.mark.parametrize(
    "text", ["a [", "f(c", "[cite", "(cite: Smith 2020)", "x[i] 【注】 note: y"]
)
def test_other_text_is_as_it_was(text):
    *_, page = frames(text)
    assert page.outline() == parse(render_markdown(text)).outline()


def test_in_a_copy_no_citation_takes_what_follows_for_its_address():
    text = f"Yes![cite:{A}](a.png) [cite:{INVENTED}](b)"
    assert number_citations(text, {A}, "[?]")[0] == "Yes![1] (a.png) [?] (b)"


def test_an_answer_cannot_put_a_citation_into_a_tag():
    forged = "&#xFDD0;&#xFDD0;99&#xFDD1;0&#xFDD1;"
    page = whole(f'[cite:{A}] [x](https://example.com "{forged}") ![a [cite:{B}] b](https://a.b/c)')
    assert marks(page) == "[1]"
    assert not any("<" in value for link in page.find("a") for value in link.attributes.values())


def test_any_mixture_streams_to_what_it_is_whole():
    parts = [f"[cite:{A}]", f"【cite:{B}】", f"[cite:{INVENTED}]", "[cite:", "[", "]", "(", ")"]
    parts += ["`", "```\n", "\n", "\n\n", "- ", "|", "\n|-|-|\n", "**", "$", "word ", "    ", "[x]"]
    parts += ["\n\n[x]: https://example.com\n"]
    for seed in range(400):
        chance = random.Random(seed)
        text = "".join(chance.choices(parts, k=20))
        *_, page = frames(cut(text, chance.randint(1, 9)))
        assert page.outline() == whole(text).outline(), text
