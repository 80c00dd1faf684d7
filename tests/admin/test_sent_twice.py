"""Django's own forms in the admin, sent twice as a double click sends them."""

from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy

import pytest
from django.contrib import admin
from django.contrib.admin.models import LogEntry
from django.contrib.auth.models import Group, User
from django.contrib.messages import SUCCESS
from django.db import connection
from django.test import Client
from django.urls import reverse

from tests.accounts.rows import everything, furnish
from tests.admin.pages import LIST, chain

FORM = {"csrfmiddlewaretoken": "of one page"}
PASSWORDS = dict.fromkeys(["password1", "password2"], "battery staple")
NO_IDENTITIES = {"identities-TOTAL_FORMS": 0, "identities-INITIAL_FORMS": 0}


def send_twice(client, address, form):
    first = client.post(address, FORM | form, follow=True)
    rows = everything()
    second = client.post(address, FORM | form, follow=True)
    assert second.redirect_chain == first.redirect_chain != []
    assert [note for note in second.context["messages"] if note.level > SUCCESS] == []
    assert everything() == rows


def test_adding_and_changing(staff):
    send_twice(staff, "/admin/auth/group/add/", {"name": "团队"})
    send_twice(staff, "/admin/auth/user/add/", {"username": "anna", **PASSWORDS, **NO_IDENTITIES})
    anna = User.objects.get(username="anna")
    form = {"username": "anna", "date_joined_0": "2026-01-01", "date_joined_1": "00:00"}
    form |= NO_IDENTITIES | {"identities-TOTAL_FORMS": 1}
    form |= {"identities-0-issuer": "https://id.example.com", "identities-0-subject": "1"}
    send_twice(staff, f"/admin/auth/user/{anna.pk}/change/", form)
    assert anna.identities.count() == 1


def test_a_like_form_from_another_page_is_no_repeat(staff):
    staff.post("/admin/auth/group/add/", FORM | {"name": "team"})
    again = staff.post("/admin/auth/group/add/", {"csrfmiddlewaretoken": "other", "name": "team"})
    assert "already exists" in again.text


def test_deleting_anything(staff, stranger):
    chain(stranger, 2)
    furnish(stranger)
    ours = ["chat_share", "chat_conversation", "chat_agent", "chat_apitoken"]
    names = [*ours, "axes_accessattempt", "auth_group", "auth_user"]
    models = {f"{m._meta.app_label}_{m._meta.model_name}": m for m in admin.site._registry}
    assert models.keys() - {"chat_run", "chat_modelcall", "chat_rating"} == set(names)
    for name in names:
        row = stranger if name == "auth_user" else models[name].objects.first()
        send_twice(staff, reverse(f"admin:{name}_delete", args=[row.pk]), {"post": "yes"})
        assert not models[name].objects.filter(pk=row.pk).exists()


def test_deleting_a_selection(staff, owner):
    chosen = {"_selected_action": chain(owner, 2).pk}
    send_twice(staff, LIST, {"action": "delete_selected", "post": "yes"} | chosen)
    assert not owner.chat_conversations.exists()


def test_changing_ones_password(client, clerk):
    (user := clerk()).set_password("correct horse")
    user.save()
    client.force_login(user)
    address = reverse("admin:password_change")
    assert client.get(address).url == "/accounts/"
    form = {f"new_{name}": value for name, value in PASSWORDS.items()}
    for _ in range(2):
        page = client.post(address, form | {"old_password": "correct horse"}, follow=True)
        assert "Your password is saved" in page.text


@pytest.mark.django_db(transaction=True)
def test_two_at_once(staff):
    def add(_):
        (tab := Client()).cookies = deepcopy(staff.cookies)
        try:
            return tab.post("/admin/auth/group/add/", FORM | {"name": "team"}).status_code
        finally:
            connection.close()

    with ThreadPoolExecutor() as pool:
        assert list(pool.map(add, range(3))) == [302] * 3
    assert (Group.objects.count(), LogEntry.objects.count()) == (1, 1)


@pytest.mark.django_db(transaction=True)
def test_deleting_oneself_leads_to_the_sign_in_page(staff, owner):
    User.objects.create_superuser("next")
    page = staff.post(f"/admin/auth/user/{owner.pk}/delete/", FORM | {"post": "yes"}, follow=True)
    assert (page.status_code, page.request["PATH_INFO"]) == (200, "/admin/login/")


def test_signing_in(owner):
    owner.set_password("correct horse")
    owner.save()
    browser = Client(enforce_csrf_checks=True)
    token = str(browser.get("/admin/login/").context["csrf_token"])
    form = {"csrfmiddlewaretoken": token, "username": "owner", "password": "correct horse"}
    assert [browser.post("/admin/login/", form | {"next": LIST}).url for _ in "12"] == [LIST] * 2
