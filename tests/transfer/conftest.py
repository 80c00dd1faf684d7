import pytest

from chat.runs import start
from tests.support.provider import Call, Raw, Reply, Response, Think
from tests.support.runs import ask, branch, finished, in_database


@pytest.fixture
async def answered(runs, provider, conversation):
    """A conversation with reasoning, a tool call, odd bytes, a failure and two branches."""
    provider.script(
        Reply(Think("查一下"), Call("get_weather", {"address": "杭州"})),
        Reply("多云", Raw(b": \xff\x00\n\n"), " 🙂\x9b"),
        Response(500, {"error": {"message": "Down."}}),
        Reply("Back."),
    )
    await ask(conversation, "杭州的天气？", thinking=True)
    await ask(conversation, "And tomorrow?")
    await finished(await start.retry(conversation, (await branch(conversation))[-1].pk))
    await in_database(conversation.refresh_from_db)
    return conversation
