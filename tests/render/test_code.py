"""How fenced code is coloured."""

import random

import pytest

from chat.render import render_markdown
from chat.render.languages import LANGUAGES
from tests.benchmarks.markdown import CODE
from tests.render.page import Element, parse


def render(language: str, source: str) -> Element:
    [code] = parse(render_markdown(f"~~~{language}\n{source}\n~~~")).find("code")
    return code


@pytest.mark.parametrize(
    ("language", "source", "colours"),
    [
        ("Python", 'def f(): "a # \\" b" # 1', 'k:def f:f s:"a # \\" b" c:# 1'),
        ("py", "'''a\nif'''; x1 = 2.5", "s:'''a\nif''' m:2.5"),
        ("c", "#include <a>\nint c = '\"'; /* a\nb */", "k:#include k:int s:'\"' c:/* a\nb */"),
        ("ts", "const a: Map = `b`", "k:const t:Map s:`b`"),
        ("rust", "fn f<'a>(b: &'a str)", "k:fn k:str"),
        ("sql", "SELECT 'a\\' from t -- b", "k:SELECT s:'a\\' k:from c:-- b"),
        ("bash", "echo $A a#b # c", "k:echo m:$A c:# c"),
        ("json", '{"a": "b", "c": null}', 'f:"a" s:"b" f:"c" m:null'),
        ("yaml", "a: it's 1", "f:a m:1"),
        ("html", '<a href="b">it\'s 1</a>', 'f:<a t:href s:"b" f:</a'),
        ("diff", "-a\n+b\n c", "d:-a s:+b"),
        ("unheard-of", "if 1", ""),
    ],
)
def test_ordinary_code(language: str, source: str, colours: str) -> None:
    spans = render(language, source).find("span")
    assert " ".join(f"{span.attributes['class']}:{span.text}" for span in spans) == colours


def test_any_code_in_any_language_is_copied_exactly() -> None:
    chance = random.Random(0)
    for language in LANGUAGES:
        source = "".join(chance.choices([*CODE, "&lt;", "&", "\xa0", " />", "if"], k=200))
        assert render(language, source).text == source + "\n", language


def test_long_code_is_coloured_to_its_end() -> None:
    code = render("c", "a" + "\n" * 60_000 + ";" + "x " * 1_000 + "return")
    assert [span.text for span in code.find("span")] == ["return"]
