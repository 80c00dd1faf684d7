"""The code in a tool call's arguments, whole and as it streams."""

import json

import pytest

from chat.render.arguments import CodeStream, render_code
from tests.render.page import cut, parse

CODE = 'import pandas as pd  # <b>\n\n"""Two\nif lines"""\nprint("销售😀\\n", 1 < 2)\t\nx = \'a'


def streamed(arguments, size):
    page, stream = parse('<span id="end"></span>'), CodeStream("end")
    for piece in cut(arguments, size):
        page.apply(stream.feed(piece))
        yield page


def colours(page):
    spans = page.find("span")
    return [(each.attributes["class"], each.text) for each in spans if "class" in each.attributes]


@pytest.mark.parametrize("escaped", [True, False])
@pytest.mark.parametrize("size", [1, 2, 5, 1000])
def test_code_is_coloured_as_it_arrives(size, escaped):
    arguments = json.dumps({"code": CODE}, ensure_ascii=escaped)
    for page in streamed(arguments, size):
        assert CODE.startswith(page.text)
    whole = parse(render_code(arguments))
    assert page.text == whole.text == CODE
    assert colours(page) == colours(whole)
    assert ("s", '"""Two\nif lines"""') in colours(page)


@pytest.mark.parametrize(
    ("arguments", "shown"),
    [
        ('{"code": "a\\xb and more"}', "a"),
        ('{"code": "a\\ud83db\\u0000\nc"}', "a\ufffdb\ufffd\nc"),
        ('{"note": "x", "code" : "a", "more": "b"}', "a"),
        ('{"code": 1}', ""),
    ],
)
def test_odd_arguments_show_what_can_be_read(arguments, shown):
    *_, page = streamed(arguments, 1)
    assert page.text == shown


@pytest.mark.parametrize("arguments", ['{"code": "a', '{"code": "a", "b": 1}', '{"code": 1}', "[]"])
def test_code_stands_alone_only_if_there_is_nothing_else(arguments):
    assert render_code(arguments) is None


@pytest.mark.parametrize(("start", "unit"), [("", "x = 1\n"), ('"""', "a line\n"), ("", "1, ")])
def test_what_is_sent_grows_as_the_code_does(start, unit):
    def sent(count):
        stream, arguments = CodeStream("end"), json.dumps({"code": start + unit * count})
        return sum(len(patch.html) for piece in cut(arguments, 8) for patch in stream.feed(piece))

    assert sent(8_000) < 5 * sent(2_000)
