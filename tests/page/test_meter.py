import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from chat.models import Conversation, ModelCall
from chat.runs import start
from chat.views.conversation.meter import meter_of
from tests.support.provider import Call, Reply
from tests.support.runs import ask, branch, finished, in_database


@pytest.fixture(autouse=True)
def small_window(monkeypatch):
    monkeypatch.setenv("AGENT_CONTEXT_WINDOW", "8000")


async def meter(conversation):
    leaf = (await branch(conversation))[-1]
    tree = await in_database(conversation.tree)

    def read():
        with CaptureQueriesContext(connection) as queries:
            found = meter_of(conversation, tree, leaf.pk)
        assert len(queries) == 0
        return found

    return await in_database(read)


async def test_the_meter_shows_the_last_call_and_not_the_sum(runs, provider, conversation):
    sums = [Call("calculate", {"expression": f"{n}+1"}) for n in range(4)]
    steps = enumerate([*sums, "Done."])
    provider.script(*(Reply(piece, usage=(2000 + 100 * n, 20, 1100)) for n, piece in steps))
    await ask(conversation, "Add.")
    found = await meter(conversation)
    assert (found.used, found.percent, found.is_estimate) == (2420, 30, False)
    assert (found.tokens, found.hit_rate) == (11_100, 50)


async def test_after_a_compaction_it_is_an_estimate(runs, provider, conversation):
    provider.script(Reply("word " * 2000), Reply("ok", usage=(3500, 5, 0)), Reply("The gist."))
    await ask(conversation, "one")
    await ask(conversation, "two")
    await finished(await start.compact(conversation))
    found = await meter(conversation)
    assert found.is_estimate
    assert 0 < found.used < 2000
    assert not found.can_compact


async def test_a_learnt_window_counts_and_one_turn_cannot_be_compacted(
    runs, provider, conversation
):
    provider.script(Reply("ok"), Reply("ok", usage=(1000, 0, 0)))
    await ask(conversation, "one")
    assert not (await meter(conversation)).can_compact
    await ask(conversation, "two")
    await ModelCall.objects.aupdate(options={"window": 4000})
    found = await meter(conversation)
    assert (found.percent, found.can_compact) == (25, True)


async def test_a_calls_warning_is_shown(runs, provider, conversation, client, owner):
    provider.script(Reply("ok"))
    await ask(conversation, "one")
    await ModelCall.objects.aupdate(warning="It drops <history>.")
    await in_database(client.force_login, owner)
    url = (await Conversation.objects.aget()).get_absolute_url()
    assert "It drops &lt;history&gt;." in (await in_database(client.get, url)).text
