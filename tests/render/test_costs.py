"""No text makes work out of proportion to its length. Time is in tests/benchmarks/markdown.py."""

import random

import comrak
import pytest

from chat.render import MarkdownStream, render_markdown
from tests.benchmarks.markdown import KNOWN, write
from tests.render.page import cut, parse, play


@pytest.fixture
def parsed(monkeypatch: pytest.MonkeyPatch) -> list[str]:
    """What goes into the Markdown parser, and what comes out of it, in turn."""
    texts, convert = [], comrak.markdown_to_html

    def record(markdown, *options):
        texts.extend([markdown, convert(markdown, *options)])
        return texts[-1]

    monkeypatch.setattr(comrak, "markdown_to_html", record)
    return texts


@pytest.mark.parametrize("shape", KNOWN, ids=range(len(KNOWN)))
def test_ten_times_the_text_is_not_a_hundred_times_the_work(shape, parsed: list[str]) -> None:
    def work(length: int) -> int:
        parsed.clear()
        text = write(shape, length)
        html = render_markdown(text) + "".join(patch.html for patch in play(cut(text, 200)))
        return len(html) + sum(map(len, parsed))

    # Over ten, because a block that arrives in few pieces is rendered again fewer times.
    assert work(20_000) <= 20 * work(2_000)


def test_a_short_row_is_filled_up() -> None:
    page = parse(render_markdown("|a|b|c|\n|-|-|-|\n|d\n|e||f|"))
    assert [cell.text for cell in page.find("td")] == ["d", "", "", "e", "", "f"]


def test_a_formula_may_define_a_macro_but_not_one_that_multiplies() -> None:
    assert parse(render_markdown(r"$$\def\a{xy}\a\a$$")).text == "xyxy"
    for formula in (r"$$\newcommand{\a}[1]{\a{#1#1}}\a{x}$$", r"$$\def\a{{{{\a}}}}\a$$"):
        assert [code.text for code in parse(render_markdown(formula)).find("code")] == [formula]


@pytest.mark.parametrize(
    ("text", "length"),
    [
        ("Done.\n\n", 0),
        ("Done.\n\n" + "word " * 600, 3000),
        ("```c\n" + "\n" * 3000, 3005),
        ("Done.\n\n```pyth", 7),
        ("- one\n- two", 3),
        ("See [1].\n\nMore", 4),
        ("See [1].\n\n[1]: https://a.example", 32),
    ],
    ids=range(7),
)
@pytest.mark.parametrize("size", [1, 5, 10_000])
def test_open_length_is_what_may_still_be_rendered(text: str, length: int, size: int) -> None:
    stream = MarkdownStream("answer")
    for piece in cut(text, size):
        stream.feed(piece)
    assert stream.open_length == length


def test_no_step_renders_more_than_open_length_and_its_own_text(parsed: list[str]) -> None:
    chance = random.Random(0)
    fragments = ["z" * 30, "zz [r]", "\n", "\n\n", "- ", "```", "*", "\n\n[r]: https://a.example\n"]
    for _ in range(100):
        stream = MarkdownStream("answer")
        for piece in [*cut("".join(chance.choices(fragments, k=30)), 9), ""]:
            most = stream.open_length + len(piece)
            parsed.clear()
            stream.feed(piece) if piece else stream.finish()
            assert "".join(parsed[::2]).count("z") <= most
