"""Passwords and API tokens, looked after by their user."""

import re

from django.contrib.auth import get_user
from django.contrib.auth.models import User
from django.test import Client
from django.urls import include, path

from chat.models import ApiToken
from tests.accounts.rows import everything

NEW = {"new_password1": "电池 staple 马", "new_password2": "电池 staple 马"}
urlpatterns = [path("", include("chat.urls"))]  # a host project with no account page


def password_is(name, password):
    return User.objects.get(username=name).check_password(password)


def test_the_sidebar_links_to_the_page_where_there_is_one(client, owner, provider, settings):
    client.force_login(owner)
    assert 'href="/accounts/"' in client.get("/").text
    settings.ROOT_URLCONF = __name__
    assert "<span>owner</span>" in client.get("/").text


def test_the_owner_sets_a_first_password_and_then_needs_it(client, owner):
    client.force_login(owner)
    assert "old_password" not in client.get("/accounts/").text

    page = client.post("/accounts/password", NEW, follow=True)

    assert "Your password is saved" in page.text
    assert password_is("owner", NEW["new_password1"])
    assert client.post("/accounts/password", dict.fromkeys(NEW, "another one")).status_code == 400


def test_a_change_signs_the_other_browsers_out(client, stranger):
    client.force_login(stranger)
    (other := Client()).force_login(stranger)
    client.post("/accounts/password", NEW | {"old_password": "correct horse"})
    assert password_is("stranger", NEW["new_password1"])
    assert (get_user(client), get_user(other).is_anonymous) == (stranger, True)


def test_a_bad_change_is_refused_with_its_cause(client, stranger):
    client.force_login(stranger)
    for wrong, cause in [
        ({"old_password": "wrong"}, "entered incorrectly"),
        ({"new_password2": "another one"}, "match"),
        (dict.fromkeys(NEW, "x9"), "at least 8 characters"),
        (dict.fromkeys(NEW, "password"), "too common"),
    ]:
        page = client.post("/accounts/password", NEW | {"old_password": "correct horse"} | wrong)
        assert (page.status_code, cause in page.text) == (400, True)
        assert 'aria-invalid="true" autofocus' in page.text
    assert password_is("stranger", "correct horse")


def test_every_cause_is_given_in_chinese(client, stranger):
    client.force_login(stranger)
    for new in (dict.fromkeys(NEW, "1234"), NEW | {"new_password2": "another one"}):
        form = new | {"old_password": "wrong"}
        page = client.post("/accounts/password", form, headers={"Accept-Language": "zh-CN"})
        causes = re.findall(r'role="alert">([^<]+)', page.text)
        assert len(causes) >= 2
        assert [cause for cause in causes if cause.isascii()] == []


def test_a_form_sent_after_the_session_has_ended_leads_on_to_a_page(client, stranger, provider):
    for action in ("password", "tokens", "tokens/1/revoke"):
        client.logout()
        sign_in = client.post(f"/accounts/{action}").url
        page = client.post(sign_in, {"username": "stranger", "password": "correct horse"})
        assert client.get(page.url).status_code == 200


def test_a_token_is_shown_once_and_works_until_it_is_revoked(client, stranger):
    client.force_login(stranger)
    shown = client.post("/accounts/tokens", follow=True)
    token = re.search(r'id="new-token">([^<]+)', shown.text)[1]

    def call():
        bearer = {"Authorization": f"Bearer {token}"}
        return Client().post("/api/create_context", {}, "application/json", headers=bearer)

    page = client.get("/accounts/").text
    assert "no-store" in shown["Cache-Control"]
    assert token[:8] in page
    assert token not in page + str(everything())
    assert call().status_code == 200

    client.post(re.search(r'action="([^"]+/revoke)"', page)[1])
    assert call().status_code == 401


def test_a_double_click_and_a_reload_leave_one_token(client, stranger):
    client.force_login(stranger)
    client.post("/accounts/tokens", {"ticket": "a"})
    address = client.post("/accounts/tokens", {"ticket": "a"}).url
    client.head(address)

    shown, reloaded = client.get(address), client.get(address)

    assert ApiToken.objects.find(re.search(r'id="new-token">([^<]+)', shown.text)[1])
    assert "new-token" not in reloaded.text
    assert ApiToken.objects.count() == 1
