"""The report and the lists, drawn from stored results."""

import re

import pytest
from django.contrib.auth.models import Permission
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from chat.models import Agent, Rating
from tests.admin.pages import chain
from tests.reports.conftest import stored

TOO_SMALL = "too small to tell from chance"


@pytest.fixture
def show(client, owner, provider):
    client.force_login(owner)
    return lambda of, **query: client.get(reverse("chat:evaluation", args=[of.pk]), query)


def groups(page):
    return [(group.value, [row.name for row in rows]) for group, _, rows in page.context["groups"]]


def test_what_broke_and_what_was_mended_come_first(agent, show):
    stored(agent, dict(zip("abcdefgh", "+-+-++++", strict=True)))
    after = dict(zip("abcdefgi", "++--!-?+", strict=True))
    page = show(stored(agent, after, 2, edited="f"))
    assert groups(page) == [
        ("broke", ["c"]),
        ("mended", ["b"]),
        ("failing", ["d"]),
        ("error", ["e"]),
        ("passing", ["a"]),
        ("edited", ["f"]),
        ("added", ["i"]),
        ("removed", ["h"]),
        ("pending", ["g"]),
    ]
    assert "Cases compared: 4. Broke: 1. Mended: 1." in page.text


def test_repeats_of_one_case_count_once(agent, show):
    stored(agent, {"a": "+" * 10, "b": "+++", "c": "+++"})
    page = show(stored(agent, {"a": "-" * 10, "b": "++-", "c": "++!"}, 2))
    assert groups(page) == [("broke", ["a", "b"]), ("error", ["c"])]
    assert all(text in page.text for text in (TOO_SMALL, "p = 0.500", "Failed · 2 of 3 passed"))


def test_six_cases_that_move_one_way_are_more_than_chance(agent, show):
    good, bad = (stored(agent, dict.fromkeys("abcdef", sign)) for sign in "+-")
    assert "is worse, by more than chance" in show(bad).text
    assert "is better, by more than chance" in show(good, against=bad.pk).text
    assert "chance" not in show(bad, against="").text
    assert show(bad, against="nonsense").status_code == 404


def test_a_draft_is_set_beside_the_last_saved_version(agent, show):
    saved, _, draft = (stored(agent, {"a": "+"}, version) for version in (1, None, None))
    assert show(draft).context["baseline"] == saved


def test_two_thousand_cases_take_no_more_queries_and_one_page(agent, show):
    counts = []
    for size in (2, 2_000):
        cases = dict.fromkeys(map(str, range(size)), "+")
        stored(agent, cases)
        evaluation = stored(agent, cases | {str(size - 1): "-"}, 2)
        with CaptureQueriesContext(connection) as queries:
            page = show(evaluation)
        counts.append(len(queries))
    assert counts[1] <= counts[0]
    assert groups(page)[0] == ("broke", ["1999"])
    assert page.text.count('class="case"') == 100


def test_the_chart_has_each_version_s_last_finished_evaluation(agent, show, client):
    stored(agent, {"a": "-", "b": "-"})
    stored(agent, {"a": "++", "b": "+-"})
    stored(agent, {"a": "+", "b": "+"}, 2)
    stored(agent, {"a": "-", "b": "?"}, 2, ended_at=None)
    stored(agent, {"a": "-"}, 2, suite="suite.toml")
    stored(agent, {"a": "-"}, None)
    page = client.get(reverse("chat:agent_evaluations", args=[agent.name])).text
    assert re.search("<desc>(.*)</desc>", page)[1] == "Version 1: 50%. Version 2: 100%. "
    assert re.findall(r'<rect .*height="(\d+)"', page) == ["71", "142"]


def test_one_that_the_command_made_is_listed_and_only_the_command_resumes_it(agent, show, client):
    made = stored(agent, {"a": "?"}, None, suite="/ci/suite.toml", ended_at=None)
    made.agent = None
    made.save()
    assert reverse("chat:evaluations") in client.get(reverse("chat:agents")).text
    assert str(made.pk) in client.get(reverse("chat:evaluations")).text
    assert "Go on<" not in show(made).text
    assert client.post(reverse("chat:evaluation_resume", args=[made.pk])).status_code == 400


def test_someone_who_may_edit_the_agent_reads_none(agent, show, client, stranger):
    theirs = stored(agent, {"秘密": "+"})
    own = stored(agent, {"a": "+"}, owner=stranger, suite="suite.toml")
    rights = Permission.objects.filter(codename__in=["change_agent", "read_others"])
    stranger.user_permissions.set(rights)
    client.force_login(stranger)
    assert show(theirs).status_code == 404
    assert "秘密" not in show(own, against=theirs.pk).text
    case = reverse("chat:evaluation_case", args=[own.pk, theirs.results.get().pk])
    assert client.get(case, {"against": theirs.pk}).status_code == 404
    assert client.get(reverse("chat:agent_evaluations", args=[agent.name])).status_code == 404


def test_a_former_owner_loses_those_that_copy_a_rated_branch(agent, show, stranger):
    rated = chain(stranger, 2)
    rating = Rating.objects.create(
        conversation=rated, message=rated.leaf, is_good=True, agent=agent
    )
    plain, copying = stored(agent, {"a": "+"}), stored(agent, {"a": "+"})
    copying.results.update(rating=rating)
    assert show(copying).status_code == 200
    Agent.objects.update(owner=stranger)
    assert [show(each).status_code for each in (plain, copying)] == [200, 404]
