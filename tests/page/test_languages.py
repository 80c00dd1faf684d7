"""The catalogs are whole, and each reader gets the page in their own language."""

import os
import re
import shutil

import polib
import pytest
from django.utils import translation

from chat.agent.notices import Notice, joined
from tests.page.catalog import CATALOGS, source_strings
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


def test_the_browser_chooses_until_the_reader_does(client, owner, conversation, provider):
    client.force_login(owner)
    client.defaults["HTTP_ACCEPT_LANGUAGE"] = "zh-CN,zh;q=0.9"
    ids, url = add_chain(conversation, 2), conversation.get_absolute_url()
    conversation.messages.filter(pk=ids[1]).update(notice=joined(Notice("stopped"), "<b>"))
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
