"""Every form of the account and sign-in pages, sent twice."""

import re
from copy import deepcopy

import pytest
from django.contrib.auth import get_user
from django.contrib.auth.models import User
from django.test import Client

from chat.models import ApiToken
from tests.accounts.rows import everything

CHANGE = {"old_password": "correct horse"} | dict.fromkeys(
    ["new_password1", "new_password2"], "battery staple"
)
meanwhile = []


class Interrupting:
    """A validator, so that another request comes between a form's checks and its saving."""

    def validate(self, password, user):
        while meanwhile:
            meanwhile.pop()()

    def get_help_text(self):
        return ""


@pytest.fixture
def client(stranger):
    (client := Client()).force_login(stranger)
    return client


def twin(client):
    """The same browser, before it has had the first answer."""
    (other := Client()).cookies = deepcopy(client.cookies)
    return other


def hidden(page, name):
    return {name: re.search(f'name="{name}" value="([^"]+)', page.text)[1]}


def create(client, form):
    page = client.post("/accounts/tokens", form, follow=True)
    return "".join(re.findall(r'id="new-token">([^<]+)', page.text))


def test_a_token_is_made_once_and_shown_to_the_last_click(client):
    form = hidden(client.get("/accounts/"), "ticket")
    first, second, third = create(twin(client), form), create(client, form), create(client, form)

    assert first == second == third
    assert ApiToken.objects.find(first).user == ApiToken.objects.get().user
    assert form["ticket"] not in str(everything()) + str(dict(client.session))
    assert create(client, hidden(client.get("/accounts/"), "ticket")) not in ("", first)


def test_a_revoked_token_does_not_come_back(client, stranger):
    form = hidden(client.get("/accounts/"), "ticket")
    token = create(client, form)
    address = f"/accounts/tokens/{ApiToken.objects.get().pk}/revoke"
    client.post(address)
    assert client.post(address, follow=True).text.count("The token is revoked.") == 1

    assert create(client, form) == ""
    (later := Client()).force_login(stranger)
    assert create(later, form) != token
    assert ApiToken.objects.find(token) is None


def test_a_ticket_shows_no_token_to_the_next_user_of_the_browser(client, owner):
    client.post("/accounts/tokens", {"ticket": "a"})
    client.force_login(owner)
    assert "new-token" not in client.get("/accounts/").text
    assert not owner.chat_tokens.exists()


def test_a_password_change_that_comes_again_has_succeeded(client, stranger):
    client.post("/accounts/password", CHANGE)
    page = client.post("/accounts/password", CHANGE, follow=True)
    assert (page.text.count("Your password is saved"), 'role="alert"' in page.text) == (1, False)

    stranger.refresh_from_db()
    (other := Client()).force_login(stranger)
    assert other.post("/accounts/password", CHANGE).status_code == 400


@pytest.mark.parametrize(("slower", "status"), [("battery staple", 302), ("another one", 400)])
def test_two_password_changes_at_once_keep_the_first(client, stranger, settings, slower, status):
    settings.AUTH_PASSWORD_VALIDATORS = [{"NAME": f"{__name__}.Interrupting"}]
    (other := Client()).force_login(stranger)
    meanwhile.append(lambda: client.post("/accounts/password", CHANGE))

    form = CHANGE | dict.fromkeys(["new_password1", "new_password2"], slower)
    assert other.post("/accounts/password", form).status_code == status

    assert User.objects.get(pk=stranger.pk).check_password("battery staple")
    assert get_user(client) == stranger
    assert get_user(other).is_authenticated == (status == 302)


def test_a_sign_in_and_a_sign_out_that_come_again_lead_to_the_same_page(stranger):
    browser = Client(enforce_csrf_checks=True)
    form = hidden(browser.get("/accounts/login/"), "csrfmiddlewaretoken")
    form |= {"username": "Stranger", "password": "correct horse", "next": "/accounts/"}
    assert [browser.post("/accounts/login/", form).url for _ in "12"] == ["/accounts/"] * 2
    assert browser.post("/accounts/login/", form | {"next": "//other.example"}).url == "/"
    assert browser.post("/accounts/login/", form | {"username": "owner"}).status_code == 403

    form = hidden(browser.get("/accounts/"), "csrfmiddlewaretoken")
    assert [browser.post("/accounts/logout/", form).url for _ in "12"] == ["/accounts/login/"] * 2
