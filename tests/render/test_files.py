"""An answer's links and images that name files."""

from urllib.parse import quote

import pytest

from chat.render import MarkdownStream, render_markdown
from chat.render.files import LinkedFile
from tests.render.page import cut, parse
from tests.render.test_citations import A, Known

NAMES = ["chart.png", "销售 图 (1).png", "清洗后.xlsx", "a~b_c.png", "5%20.png", "a&'<b>.csv"]


class WithFiles(Known):
    def file(self, name):
        if name not in NAMES:
            return None
        address = f"/file/{NAMES.index(name)}"
        return LinkedFile(name, address, address if name.endswith(".png") else "")


def whole(text):
    """Checked against the same text as it streams."""
    page = parse(render_markdown(text, WithFiles()))
    for size in (1, 7):
        streamed, stream = parse(""), MarkdownStream("answer", WithFiles())
        streamed.apply([patch for piece in cut(text, size) for patch in stream.feed(piece)])
        streamed.apply(stream.finish())
        assert streamed.outline() == page.outline()
    return page


def addresses(page, tag, attribute):
    return [each.attributes[attribute] for each in page.find(tag) if attribute in each.attributes]


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize(
    "form", ["{}", "./{}", "sandbox:/mnt/data/{}", "out/{}", "sandbox:{}", ' {} "A title"']
)
def test_a_name_is_found_however_it_is_written(name, form):
    for spelling in (name, quote(name)):
        page = whole(f"See [**it**]({form.format(spelling)}).")
        assert addresses(page, "a", "href") == [f"/file/{NAMES.index(name)}"]
        assert (page.text, page.find("a")[0].find("strong")[0].text) == ("See it.", "it")


@pytest.mark.parametrize(
    "text",
    [
        "![](chart.png)",
        "![a $x$ ~ b](<chart.png>)",
        "- In a list: ![x](chart.png)",
        "| a |\n|---|\n| ![x](chart.png) |",
        "[![x](chart.png)](清洗后.xlsx)",
        "[![](chart.png)](https://example.com)",
        f"![x](chart.png)[cite:{A}] ![y](https://example.com/chart.png)",
    ],
)
def test_a_picture_is_shown(text):
    page = whole(text)
    assert addresses(page, "img", "src") == ["/file/0"]
    assert all(len(link.find("a")) == 1 for link in page.find("a"))
    assert "\ufdd0" not in page.outline()


def test_what_is_no_picture_is_a_link_and_its_name_stays_text():
    page = whole("![](a&'<b>.csv) [](a&'<b>.csv) ![\"><i>](chart.png)")
    assert [link.text for link in page.find("a")] == ["a&'<b>.csv", "a&'<b>.csv", ""]
    assert addresses(page, "img", "alt") == ['"><i>']


def test_a_citation_in_a_link_follows_it():
    page = whole(f"[see [cite:{A}] https://example.com](清洗后.xlsx)")
    [link] = page.find("a")
    assert (link.text, len(page.find("cite"))) == ("see  https://example.com", 1)


@pytest.mark.parametrize(
    "text",
    [
        "![x](other.png) [x](other file.csv) [x](sandbox:/mnt/data/other.csv)",
        "![x](/file/0) [x](/file/0) [x](chart.png/..) [x](mailto:chart.png)",
        "![x](https://example.com/chart.png) ![x](//example.com/chart.png)",
        "`![x](chart.png)` and $f[0](chart.png)$",
        "```\n![x](销售 图 (1).png)\n```\n\n- a\n\n      [x](out/a~b_c.png)",
        "no link](out/a~b_c.png) and \\[x](chart.png)",
        '<img src="chart.png"> $x$ ![x](%EF%B7%900%EF%B7%91)',
    ],
)
def test_anything_else_is_as_it_would_be_without_files(text):
    assert whole(text).outline() == parse(render_markdown(text, Known())).outline()
