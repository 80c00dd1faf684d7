"""The guides' code is the code of the project that the other tests run."""

import re
from pathlib import Path

import pytest

from tests.support.site import ROOT

PROJECT = Path(__file__).parent / "project"


@pytest.mark.parametrize("page", ["embedding.md", "python.md"])
def test_each_block_is_the_file_that_it_names(page):
    text = (ROOT / "docs" / page).read_text("utf-8")
    blocks = re.findall(r"^```(\w*)\n(.*?)^```", text, re.M | re.S)
    files = [code for language, code in blocks if language != "sh"]

    assert files
    for code in files:
        heading, body = code.split("\n", 1)
        source = (PROJECT / heading.split()[1]).read_text("utf-8")
        if "...\n" in body:
            assert all(part in source for part in body.split("...\n"))
        else:
            assert code == source


def test_the_guide_lists_every_check():
    sources = "".join(path.read_text("utf-8") for path in ROOT.glob("chat/**/*checks.py"))
    guide = (ROOT / "docs/embedding.md").read_text("utf-8")

    assert set(re.findall(r"chat\.[EW]\d+", guide)) == set(re.findall(r"chat\.[EW]\d+", sources))
