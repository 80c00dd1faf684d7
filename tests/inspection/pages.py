"""The addresses behind both doors, and what their pages say."""

import html
import re

import pytest

from chat.inspection.model_call import TABS
from chat.models import Run


def in_chat(subject):
    kind = "run" if isinstance(subject, Run) else "call"
    return f"/c/{subject.conversation_id}/inspect/{kind}/{subject.pk}"


def in_admin(subject):
    return f"/admin/chat/{subject._meta.model_name}/{subject.pk}/change/"


doors = pytest.mark.parametrize("door", [in_chat, in_admin])


def every_page(door, call):
    return [door(call.run), *(f"{door(call)}?tab={tab}" for tab in TABS)]


def words(response):
    assert response.status_code == 200
    return " ".join(html.unescape(re.sub(r"<[^>]*>", "", response.text)).split())


def in_order(text, *parts):
    return re.search(".*?".join(map(re.escape, parts)), text, re.S)
