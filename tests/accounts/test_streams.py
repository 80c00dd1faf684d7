"""A run's first stream is not signed in again, so only the session that started it may have it."""

from django.test import AsyncClient

from chat.runs.held import held_runs
from tests.support.provider import Gate, Reply


async def test_only_the_sender_gets_the_stream_that_waits_for_them(
    runs, conversation, provider, stranger
):
    sender, other, nobody = AsyncClient(), AsyncClient(), AsyncClient()
    await sender.aforce_login(conversation.owner)
    await other.aforce_login(stranger)
    provider.script(Reply(Gate()))
    page = conversation.get_absolute_url()
    await sender.post(f"{page}send", {"message": "Secret"}, headers={"HX-Request": "true"})
    [run_id] = held_runs().runs
    url = f"{page}stream?run={run_id}"

    statuses = [(await each.get(url)).status_code for each in (other, nobody, sender)]
    assert statuses == [404, 302, 200]

    conversation.owner.is_active = False
    await conversation.owner.asave()
    assert (await sender.get(url)).status_code == 302
