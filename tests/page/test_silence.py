"""A model that sends nothing for long is not waited for in silence."""

import asyncio
import io

from chat.management.console import dialogue
from chat.runs import progress, start
from chat.runs.file_links import file_links
from chat.terminal.text import TextPrinter
from chat.views.http import sse
from tests.support.provider import Gate, Reply
from tests.support.runs import finished


async def test_the_page_says_how_long_until_words_come(
    runs, async_client, conversation, provider, monkeypatch
):
    monkeypatch.setattr(sse, "HEARTBEAT_SECONDS", 0.01)
    await async_client.aforce_login(conversation.owner)
    provider.script(Reply(first := Gate(), "here", last := Gate()))
    live = await start.send(conversation, "hi")
    frames = aiter(await async_client.get(f"{conversation.get_absolute_url()}stream"))

    async def frame_with(text):
        async with asyncio.timeout(30):
            while text not in (frame := (await anext(frames)).decode()):
                pass
        return frame

    await frame_with("<article")
    live.progress.changed_at -= 200
    await frame_with("Still waiting for the model after 2")
    first.open()
    frame = await frame_with("here")
    assert ("<footer" in frame, "Still waiting" in frame) == (True, False)
    last.open()
    await finished(live)
    await frame_with("event: close")


def test_the_terminal_says_so_beside_the_answer(conversation, provider, monkeypatch):
    class Errors(io.StringIO):
        def write(self, text):
            if "half" in out.getvalue():
                gate.open()
            return super().write(text)

    monkeypatch.setattr(dialogue, "QUIET_SECONDS", 0.01)
    monkeypatch.setattr(progress.Progress, "silent_ms", 15_000)
    provider.script(Reply("half", gate := Gate(), "way"))
    out, errors = io.StringIO(), Errors()
    talk = dialogue.Dialogue(conversation, start.KEEP, TextPrinter(out, file_links, errors))
    talk.ask("hi")
    talk.close()
    assert out.getvalue().startswith("halfway\n")
    assert errors.getvalue().startswith("[waiting] Still waiting for the model after 15 s.\n")
