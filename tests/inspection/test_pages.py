import re
import zlib

import pytest
from django.contrib.auth.models import Permission

from chat.agent.events import TextDelta
from chat.models import Conversation, Message, ModelCall, Recording, RequestPart, ToolCall
from chat.providers.tape import Opened, pack
from chat.runs import start
from tests.admin.pages import page_of
from tests.inspection.pages import doors, every_page, in_admin, in_chat, in_order, words
from tests.support.provider import Call, Gate, Reply, Response
from tests.support.runs import ask, finished, in_database, until


@doors
def test_a_call_shows_its_request_changes_and_stream(reader, calls, either_protocol, door):
    first, second = map(door, calls)
    assert in_order(
        words(reader.get(second)),
        *("Tokens in400 300 cached", "Cost$0.0", "Options", "System prompt", "Tools"),
        *("Message 1 杭州的天气怎么样？", "Message 2", "需要查天气。", "call get_weather"),
        *("Message 3", "result of"),
    )
    changes = words(reader.get(f"{second}?tab=changes"))
    assert in_order(changes, "everything before them is the same", "2 Added", "3 Added")
    assert "Message 1" not in changes
    assert "first request" in words(reader.get(f"{first}?tab=changes"))
    rows = reader.get(f"{second}?tab=stream").text.split("<tr>")
    assert sum(bool(in_order(row, "今天", "TextDelta", "今天")) for row in rows) == 1
    assert '"stream": true' in words(reader.get(f"{second}?tab=json"))
    assert reader.get(f"{second}?download=request").content == either_protocol.bodies[1]
    assert "多云。".encode() in reader.get(f"{second}?download=response").content


def test_inspect_leads_from_an_answer_to_its_call(reader, calls, conversation):
    page = reader.get(conversation.get_absolute_url()).text
    (link,) = re.findall(r'href="([^"]+)">Inspect<', page)
    assert reader.get(link).url == in_chat(calls[-1])
    steps = re.findall(r'<p class="usage"><a [^>]*href="([^"]+)"', page)
    assert [reader.get(link).url for link in steps] == [in_chat(call) for call in calls]


def test_an_id_from_another_conversation_is_not_found(client, calls, stranger):
    client.force_login(stranger)
    own, call = Conversation.objects.create(owner=stranger), calls[0]
    for tail in (f"call/{call.pk}", f"run/{call.run_id}", call.message_id):
        assert client.get(f"/c/{own.pk}/inspect/{tail}?download=request").status_code == 404


@pytest.fixture
async def marked(runs, provider, conversation, monkeypatch):
    """A run with markup in every place that holds text."""
    text = "<i onclick=x>"
    monkeypatch.setenv("AGENT_RETRIES", "1")
    busy = Response(503, {"error": {"message": text}})
    provider.script(busy, Reply(text, Call("get_weather", {text: text}, id=text)), Response(400))
    await ask(conversation, text)
    await in_database(lambda: Message.objects.update(notice=text, reasoning_content=text))
    await in_database(lambda: ToolCall.objects.update(result=text))
    return await in_database(lambda: list(ModelCall.objects.select_related("run")))


@doors
def test_markup_stays_text_and_nothing_is_inline(reader, marked, door):
    for address in {address for call in marked for address in every_page(door, call)}:
        page = reader.get(address).text
        assert "&lt;i onclick=x&gt;" in page
        assert not re.search(r"<i |<style|\sstyle=|<script(?![^>]*\ssrc=)", page)


def test_another_users_text_takes_a_permission(client, marked, stranger, conversation):
    stranger.is_staff = True
    stranger.save()
    client.force_login(stranger)
    pages = {address for call in marked for address in every_page(in_admin, call)}
    assert {client.get(address).status_code for address in pages} == {403}
    pages.add(page_of(conversation))
    download = f"{in_admin(marked[0])}?download=request"

    stranger.user_permissions.add(Permission.objects.get(codename="view_conversation"))
    for address in (*pages, "/admin/chat/run/", "/admin/chat/modelcall/"):
        assert "onclick" not in words(client.get(address)), address
    assert client.get(download).status_code == 403
    for lookup in ("error", "message__content", "conversation__title"):
        assert client.get(f"/admin/chat/modelcall/?{lookup}__contains=x").status_code == 400

    stranger.user_permissions.add(Permission.objects.get(codename="read_others"))
    assert all("onclick" in words(client.get(address)) for address in pages)
    assert client.get(download).status_code == 200


async def test_a_call_in_flight_shows_what_has_come(runs, provider, reader, conversation):
    provider.script(Reply("Half", gate := Gate()))
    live = await start.send(conversation, "Hello")
    await until(lambda: TextDelta("Half") in live.progress.events)
    call = await in_database(lambda: ModelCall.objects.select_related("run").get())
    shown = ("in flight", 'TextDelta "Half"')
    await until(lambda: in_order(words(reader.get(f"{in_chat(call)}?tab=stream")), *shown))
    assert "still going" in words(await in_database(reader.get, in_chat(call.run)))
    gate.open()
    await finished(live)


def store_tape(tape):
    return Recording.objects.update(response=zlib.compress(tape))


REQUEST_TABS = {"request", "changes", "json", "curl"}
LOSSES = [
    (lambda: Recording.objects.all().delete(), "pruned", {*REQUEST_TABS, "stream"}),
    (lambda: Recording.objects.update(response=b"junk"), "damaged", {"stream"}),
    (lambda: store_tape(b"short"), "damaged", {"stream"}),
    (lambda: RequestPart.objects.update(data=b"\xff{"), "damaged", REQUEST_TABS),
    (lambda: RequestPart.objects.all().delete(), "damaged", REQUEST_TABS),
]


@pytest.mark.parametrize(("lose", "word", "tabs"), LOSSES)
def test_what_is_lost_is_named_and_the_rest_is_shown(reader, calls, lose, word, tabs):
    lose()
    run, *pages = every_page(in_chat, calls[1])
    assert "今天多云。" in words(reader.get(run))
    assert {page.split("=")[1] for page in pages if word in words(reader.get(page))} == tabs


def test_a_provider_that_is_gone_still_shows_its_bytes(reader, calls):
    ModelCall.objects.update(profile="gone")
    assert "多云。" in words(reader.get(f"{in_chat(calls[1])}?tab=stream"))
    assert "no command" in words(reader.get(f"{in_chat(calls[1])}?tab=curl"))


async def test_huge_recordings_make_small_pages(runs, provider, reader, conversation):
    provider.script(Reply("ok"))
    await ask(conversation, "hi")
    await in_database(lambda: Message.objects.update(content="长" * 400_000))
    provider.script(Reply("ok"))
    await ask(conversation, "again")
    frame = b'data: {"choices": [{"delta": {"content": "w%d"}}]}\n\n'
    pieces = [Opened(200), *(frame % n for n in range(10_000))]
    await in_database(store_tape, b"".join(pack(n, piece) for n, piece in enumerate(pieces)))
    call = await in_database(lambda: ModelCall.objects.select_related("run").last())
    for address in every_page(in_chat, call):
        assert len((await in_database(reader.get, address)).text) < 250_000
    last = await in_database(reader.get, f"{in_chat(call)}?tab=stream&page=50")
    assert 'TextDelta "w9999"' in words(last)
