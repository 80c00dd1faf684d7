"""A stale form and a missing conversation say what happened, and lead somewhere."""

from uuid import uuid4

import pytest
from django.test import Client


@pytest.mark.parametrize(
    ("referer", "link"),
    [
        ("http://testserver/transfer", "http://testserver/transfer"),
        ("http://elsewhere.test/", "/"),
        ("", "/"),
    ],
)
def test_a_stale_form_leads_back_within_the_site(owner, referer, link):
    client = Client(enforce_csrf_checks=True)
    client.force_login(owner)
    page = client.post("/import", headers={"Referer": referer})
    assert page.status_code == 403
    assert f'class="button primary" href="{link}"' in page.text


def test_a_missing_conversation_looks_like_a_strangers(client, conversation, stranger):
    client.force_login(stranger)
    theirs, missing = (client.get(f"/c/{id}/") for id in (conversation.pk, uuid4()))
    assert theirs.status_code == missing.status_code == 404
    assert theirs.text == missing.text
    assert 'href="/">New conversation' in missing.text


@pytest.mark.parametrize(
    ("address", "status", "words"),
    [
        ("/nowhere", 404, "该页面不存在"),
        ("/agents/nobody/versions/", 404, "不存在"),
        ("/admin/auth/user/", 403, "无权"),
    ],
)
def test_any_other_error_page_is_translated_and_leads_home(
    client, stranger, address, status, words
):
    stranger.is_staff = True
    stranger.save()
    client.force_login(stranger)
    page = client.get(address, headers={"Accept-Language": "zh-CN"})
    assert page.status_code == status
    assert words in page.text
    assert 'class="button primary" href="/"' in page.text
