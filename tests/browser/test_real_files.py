"""Other projects' files, from the folder that REAL_FILES names, sent through the page."""

import json
import os
import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.browser.actions import answers, wait_until_idle
from tests.support.provider import Reply
from tests.support.site import ROOT

LIST = Path(os.environ.get("REAL_FILES") or ROOT.parent / "shared" / "files", "expected.json")
EXPECTED = json.loads(LIST.read_text("utf-8"))["attachments"] if LIST.exists() else {}


def check(content, expected):
    parts = [{"type": "text", "text": content}] if isinstance(content, str) else content
    text = "\n".join(part["text"] for part in parts if part["type"] == "text")
    flat, lines = " ".join(text.split()), text.split("\n")
    assert [each for each in expected.get("has", []) if each not in flat] == []
    assert [each for each in expected.get("lacks", []) if each in flat] == []
    for group in expected.get("same_line", []):
        assert re.search(".*".join(map(re.escape, group)), text), group
    for group in expected.get("same_column", []):
        columns = (
            {line.partition(cell)[0].count("|") for line in lines if cell in line} for cell in group
        )
        assert set.intersection(*columns), group
    assert any(part["type"] == "image_url" for part in parts) == expected.get("picture", False)


@pytest.mark.skipif(not EXPECTED, reason="REAL_FILES names no folder of real files")
def test_each_reaches_the_model_with_its_meaning(page, provider):
    provider.respond = lambda body: Reply(f"Seen {len(body['messages']) // 2}.")
    for count, (name, expected) in enumerate(EXPECTED.items(), 1):
        page.locator("#attach input").set_input_files(LIST.with_name(name))
        page.locator("#send").click()
        expect(answers(page).last).to_have_text(f"Seen {count}.")
        wait_until_idle(page)
        check(provider.requests[-1]["messages"][-1]["content"], expected)
