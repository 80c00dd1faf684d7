"""The parts of a continued answer reach a page together."""

import pytest

from chat.models import Conversation
from tests.page.test_thread import holding, shown
from tests.support.chains import add_chain


@pytest.fixture
def parts(client, owner, conversation, provider):
    """A question, its cut answer, a summary and the answer's rest."""
    client.force_login(owner)
    question, first = add_chain(conversation, 2)
    conversation.messages.filter(pk=first).update(content="```\n__a", notice="Cut.")
    run = conversation.runs.create(question_id=question, state="done", thinking=False, max_steps=1)
    add = conversation.messages.create
    summary = add(parent_id=first, run=run, role="summary", content="Gist.", summarised=1)
    rest = add(parent=summary, run=run, role="assistant", content="__\n```")
    Conversation.objects.update(leaf=rest)
    return [question, first, summary.pk, rest.pk]


def test_a_page_never_begins_within_an_answer(client, conversation, parts):
    later = add_chain(conversation, 18, parts[-1])
    response = client.get(conversation.get_absolute_url())
    assert shown(response) == parts[1:] + later
    assert "<code>__a__\n</code>" in response.text


def test_a_link_to_the_rest_leads_to_the_text(client, conversation, parts):
    response = client.get(conversation.get_absolute_url(), {"at": parts[-1]})
    assert f'id="m{parts[1]}" class="assistant found folded"' in response.text


def test_moving_to_or_from_the_rest_sends_the_text_again(client, conversation, parts):
    url, other = conversation.get_absolute_url(), add_chain(conversation, 2, parts[1])
    there = client.post(f"{url}branch/{parts[2]}", headers=holding(parts[0], other[1], other[1]))
    assert (shown(there), "<code>__a__\n" in there.text) == (parts[1:], True)
    back = client.post(f"{url}branch/{other[0]}", headers=holding(parts[0], parts[3], other[1]))
    assert (shown(back), "<code>__a\n" in back.text) == ([parts[1], *other], True)


async def test_a_stream_that_is_read_back_joins_the_text(parts, runs, async_client, conversation):
    await async_client.aforce_login(conversation.owner)
    frames = await async_client.get(f"{conversation.get_absolute_url()}stream")
    sent = b"".join([frame async for frame in frames]).decode()
    assert f"innerHTML:#m{parts[1]}-text" in sent
    assert "<code>__a__\n" in sent
    assert "Summary of the first message" in sent
