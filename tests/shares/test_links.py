"""Making, listing and revoking links."""

from uuid import uuid4

import pytest
from django.contrib.auth.models import Permission

from chat.conf.checks import check_options
from chat.models import Share
from chat.views.shares import branch
from tests.shares.conftest import add, browser, share


def test_the_same_click_gives_the_same_link_until_it_is_revoked(full, owner):
    first, client = share(full), browser(owner)
    assert share(full) == first
    with_steps = share(full, "steps")
    add(full, "user", "More")
    links = [first, with_steps, share(full)]
    for page in (f"/c/{full.pk}/share", "/shares/"):
        text = client.get(page).text
        assert [text.count(f"http://testserver{each.address}") for each in links] == [1, 1, 1]
    for _click in range(2):
        assert client.post(f"/shares/{links[2].pk}/revoke")["Location"] == "/shares/"
    assert share(full).token != links[2].token


def test_only_the_site_allows_a_public_link(full, owner, settings):
    client, dialog = browser(owner), f"/c/{full.pk}/share"
    assert 'name="public"' not in client.get(dialog).text
    assert client.post(f"{dialog}/create", {"public": "on"}).status_code == 400
    assert not Share.objects.exists()
    settings.AGENT_SHARE = "anyone"
    assert 'name="public"' in client.get(dialog).text
    settings.AGENT_SHARE = "yes"
    assert "must be signed-in or anyone" in check_options()[0].msg


@pytest.mark.parametrize("limit", ["MAX_MESSAGES", "MAX_CHARACTERS", "MAX_SHARES"])
def test_past_a_limit(full, owner, monkeypatch, limit):
    share(full)
    monkeypatch.setattr(branch, limit, 1)
    response = browser(owner).post(f"/c/{full.pk}/share/create", {"steps": "on"})
    assert (response.status_code, "at most" in response.text) == (400, True)
    assert Share.objects.count() == 1


def test_an_empty_conversation(conversation, owner):
    response = browser(owner).post(f"/c/{conversation.pk}/share/create")
    assert (response.status_code, response.text) == (400, "There is nothing to share yet.")


def test_a_missing_conversation_and_someone_elses_look_alike(full, stranger):
    theirs, missing = (browser(stranger).get(f"/c/{id}/") for id in (full.pk, uuid4()))
    assert (theirs.status_code, theirs.text) == (missing.status_code, missing.text)
    assert (theirs.status_code, "ask them for a link" in theirs.text) == (404, True)


def test_staff_revoke_a_link_that_they_may_not_open(full, stranger):
    link, address = share(full), "/admin/chat/share/"
    type(stranger).objects.update(is_staff=True)
    stranger.user_permissions.set(Permission.objects.filter(codename__endswith="_share"))
    client = browser(stranger)
    for page in (address, f"{address}{link.pk}/change/", f"{address}{link.pk}/delete/"):
        response = client.get(page)
        assert response.status_code == 200
        assert link.token not in response.text
        assert link.title not in response.text
    assert client.get(address, {"token__startswith": "a"}).status_code == 400
    stranger.user_permissions.add(Permission.objects.get(codename="read_others"))
    assert link.token in client.get(address).text
    client.post(f"{address}{link.pk}/delete/", {"post": "yes"})
    assert not Share.objects.exists()
