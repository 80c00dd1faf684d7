"""The catalogs are whole, and each reader gets the page in their own language."""

import ast
import os
import re
import shutil

import polib
import pytest
from django.utils import translation

from chat.models import Import
from chat.providers.complaint import Complaint
from chat.providers.errors import explain
from chat.providers.profiles import PROFILES
from chat.views.notices import translated
from chat.views.wording import PHRASES
from tests.page.catalog import CATALOGS, ROOT, source_strings
from tests.support.chains import add_chain

FIELD = re.compile(r"%(?:\(\w+\))?[sd%]|\{\w+\}|</?\w+>")
REMEDY = "Run `python -m tests.page.catalog`, translate what it adds, and run it again."
catalogs = pytest.mark.parametrize("path", CATALOGS, ids=lambda path: path.parents[1].name)


@pytest.fixture(autouse=True)
def english_afterwards():
    """The test client leaves its request's language active."""
    yield
    translation.deactivate()


def texts(entries):
    return {e.msgid_with_context: list(e.msgstr_plural.values()) or [e.msgstr] for e in entries}


@catalogs
def test_the_catalog_has_the_strings_of_the_source(path, tmp_path):
    if not shutil.which("xgettext"):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("xgettext is not on PATH")
    assert texts(polib.pofile(path)).keys() == texts(source_strings(tmp_path)).keys(), REMEDY


@catalogs
def test_each_string_is_translated_and_compiled(path):
    catalog = polib.pofile(path)
    assert [entry.msgid for entry in catalog if not entry.translated()] == []  # or fuzzy
    assert texts(polib.mofile(path.with_suffix(".mo"))) == texts(catalog), REMEDY
    for entry in catalog:
        fields = sorted(FIELD.findall(entry.msgid_plural or entry.msgid))
        for text in texts([entry])[entry.msgid_with_context]:
            assert sorted(FIELD.findall(text)) == fields, entry.msgid


def test_the_recognised_sentences_are_still_written_that_way():
    paths = [path for path in ROOT.glob("chat/**/*.py") if "views" not in path.parts[-3:]]
    nodes = [node for path in paths for node in ast.walk(ast.parse(path.read_text("utf-8")))]
    written = "\n".join(str(node.value) for node in nodes if isinstance(node, ast.Constant)).lower()
    joint = re.compile(f"{FIELD.pattern}|: |(?<=was )(?:allowed|denied)")  # where f-strings join
    pieces = [piece.strip().lower() for phrase in PHRASES for piece in joint.split(phrase)]
    assert [piece for piece in pieces if piece not in written] == []


@pytest.mark.parametrize("status", [400, 401, 402, 403, 404, 429, 500])
def test_a_providers_error_is_translated_but_not_its_own_words(status):
    english, _ = explain(PROFILES["deepseek"], status, Complaint("Stopped. Try again. 100%"))
    with translation.override("en"):
        assert translated(english) == english
    with translation.override("zh-hans"):
        ours, theirs = translated(english).split("。服务商返回：")
    assert theirs == "Stopped. Try again. 100%"
    assert f"(HTTP {status})。" in ours
    assert not re.search("[a-z]", ours.replace("DeepSeek", ""))


def test_each_reason_for_refusing_a_file_is_translated():
    paths = [*ROOT.glob("chat/files/**/*.py"), ROOT / "chat/transfer/archive.py"]
    nodes = [node for path in paths for node in ast.walk(ast.parse(path.read_text("utf-8")))]
    reasons = [
        "".join(
            part.value if isinstance(part, ast.Constant) else "7"
            for part in getattr(text, "values", [text])
        )
        for node in nodes
        if isinstance(node, ast.Call) and ast.unparse(node.func) in ("Unusable", "BadFile")
        if isinstance(text := node.args[0], ast.Constant | ast.JoinedStr)
    ]
    assert len(reasons) > 20
    with translation.override("zh-hans"):
        assert [each for each in map(translated, reasons) if re.search("[a-z] [a-z]", each)] == []
        assert translated("“1. Plan.pdf” cannot be attached.") == "无法添加“1. Plan.pdf”。"


def test_an_imports_problems_are_translated_but_not_their_titles(client, owner):
    problems = ["'Stopped. Tea': the parents of its messages form a cycle."]
    Import.objects.create(
        owner=owner, state="failed", error="the zip is damaged.", problems=problems
    )
    client.force_login(owner)
    page = client.get("/transfer", headers={"Accept-Language": "zh-CN"}).text
    assert "zip 文件已损坏。" in page
    assert "Stopped. Tea&#x27;: 消息的父子关系构成了循环。" in page


@pytest.mark.parametrize("text", ["", "Run away.", "One.  Two.\nThree. ", "a (" * 100_000], ids=len)
def test_unknown_text_stays_as_it_is(text):
    with translation.override("zh-hans"):
        assert translated(text) == text


def test_the_browser_chooses_until_the_reader_does(client, owner, conversation, provider):
    client.force_login(owner)
    client.defaults["HTTP_ACCEPT_LANGUAGE"] = "zh-CN,zh;q=0.9"
    ids, url = add_chain(conversation, 2), conversation.get_absolute_url()
    conversation.messages.filter(pk=ids[1]).update(notice="Stopped. <b>")
    page = client.get(url).text
    assert '<html lang="zh-hans"' in page
    assert "已停止。&lt;b&gt;" in page
    assert "消息不能为空。" in client.post(url + "send", {"message": " "}).text
    assert "模型调用" in client.get(f"{url}inspect/{ids[1]}", follow=True).text
    assert "对话记录" in client.get(f"/admin/chat/conversation/{conversation.pk}/change/").text

    chosen = client.post("/language", {"language": "en"}, HTTP_REFERER=f"http://testserver{url}")
    assert chosen.url.endswith(url)
    assert chosen.cookies["django_language"]["max-age"] > 0
    page = client.get(url).text
    assert '<html lang="en"' in page
    assert "Stopped. &lt;b&gt;" in page


def test_a_project_without_the_middleware_has_no_switch(client, owner, provider, settings):
    settings.MIDDLEWARE = [name for name in settings.MIDDLEWARE if "Locale" not in name]
    client.force_login(owner)
    assert "简体中文" not in client.get("/").text
