"""A Chinese reader sees where a passage is in Chinese."""

import pytest
from django.template.loader import render_to_string
from django.utils import translation

from chat.files.passages import cut_passages


@pytest.mark.parametrize(
    ("text", "media_type", "name", "shown"),
    [
        ("[Page 1]\nTea", "application/pdf", "a.pdf", "第 1 页"),
        ("a,b\n1,2\n", "text/plain", "a.csv", "第 1-2 行"),
        ("x = 1", "text/plain", "a.py", "第 1 行"),
        ("# 100% of 3 rows\nTea", "text/plain", "a.md", "100% of 3 rows"),
    ],
)
def test_a_position_is_translated_and_a_heading_is_not(text, media_type, name, shown):
    [cut] = cut_passages(text, media_type, name)
    with translation.override("zh-hans"):
        title = render_to_string("chat/sources/title.html", {"source": cut})
    assert f"<bdi>{shown}</bdi>" in title
