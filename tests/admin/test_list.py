import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from chat.models import Conversation, Message, ModelCall, Run, ToolCall
from tests.admin.pages import LIST, OVERVIEW, chain, page_of


def found(client, **query):
    return list(client.get(LIST, query).context["cl"].result_list)


def test_search(staff, answered, stranger):
    other = Conversation.objects.create(owner=stranger, title="Packing list")
    searches = {
        "packing": [other],
        "stranger": [other],
        "多云": [answered],
        "多云 umbrella": [answered],
        '"Bring an"': [answered],
        '"an Bring"': [],
        "多云 packing": [],
        "%": [],
        '"': [other, answered],
        str(other.pk): [other],
        str(answered.pk)[:8]: [answered],
    }
    assert {search: found(staff, q=search) for search in searches} == searches


def test_filters(staff, answered, stranger):
    other = chain(stranger, 4)
    Conversation.objects.filter(pk=other.pk).update(updated_at="2020-02-03T00:00Z")
    assert found(staff, owner__id__exact=stranger.pk) == [other]
    assert found(staff, run_model="deepseek:deepseek-flash") == [answered]
    assert found(staff, run_state="failed") == [answered]
    assert found(staff, run_state="done", _facets="True") == [answered, other]
    assert found(staff, updated_at__year=2020) == [other]


def test_filters_by_tool_and_error(staff, answered, stranger):
    broken, limited, looping, _ = (chain(stranger, 2) for _ in range(4))
    ToolCall.objects.filter(message__conversation=broken).update(state="error")
    ModelCall.objects.filter(conversation=limited).update(state="failed", status=429)
    Run.objects.filter(conversation=looping).update(state="failed")
    assert found(staff, tool="get_weather", _facets="True") == [answered]
    errors = {
        "any": [looping, limited, broken, answered],
        "model": [limited, answered],
        "tool": [broken],
        "429": [limited],
        "²": [],
    }
    assert {error: found(staff, error_in=error) for error in errors} == errors


def test_a_row_sums_up_its_conversation(staff, answered):
    [row] = found(staff)
    assert (row.last_model, row.last_state, row.size) == ("deepseek:deepseek-flash", "done", 6)


@pytest.mark.parametrize(
    "address", [lambda _: f"{LIST}?q=words", page_of, lambda one: page_of(one, "delete")]
)
def test_the_number_of_queries_does_not_grow(staff, owner, stranger, address):
    def count(conversation):
        with CaptureQueriesContext(connection) as queries:
            assert staff.get(address(conversation)).status_code == 200
        return len(queries)

    count(short := chain(owner, 2))  # fills Django's cache of content types
    few = count(short)
    conversations = [chain(stranger, 20) for _ in range(5)]
    assert count(conversations[0]) == few


@pytest.mark.slow
def test_ten_thousand_conversations_take_as_many_queries_as_ten(staff, owner):
    def add(number):
        conversations = Conversation.objects.bulk_create(
            Conversation(owner=owner, system_prompt="") for _ in range(number)
        )
        messages = Message.objects.bulk_create(
            Message(conversation=one, role="user", content="words") for one in conversations
        )
        settings = {"state": "done", "thinking": False, "max_steps": 5}
        runs = Run.objects.bulk_create(
            Run(conversation=m.conversation, question=m, model=f"m{m.pk % 20}", **settings)
            for m in messages
        )
        ModelCall.objects.bulk_create(
            ModelCall(
                conversation=r.conversation,
                run=r,
                message=r.question,
                leaf=r.question,
                model=r.model,
                options={},
            )
            for r in runs
        )

    def counts():
        for address in (LIST, f"{LIST}?q=words&run_state=done", OVERVIEW):
            with CaptureQueriesContext(connection) as queries:
                assert staff.get(address).status_code == 200
            yield len(queries)

    add(10)
    few = list(counts())
    add(9990)
    assert list(counts()) == few
