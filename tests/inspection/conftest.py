import pytest

from chat.models import ModelCall
from tests.support.provider import Call, Reply, Think
from tests.support.runs import ask, in_database


@pytest.fixture
def reader(client, owner):
    client.force_login(owner)
    return client


@pytest.fixture
async def calls(either_protocol, runs, conversation):
    """The two model calls of a run with a tool call, on each protocol."""
    either_protocol.script(
        Reply(Think("需要查天气。"), Call("get_weather", {"address": "杭州"}), usage=(306, 79, 64)),
        Reply("今天", "多云。", usage=(400, 20, 300)),
    )
    await ask(conversation, "杭州的天气怎么样？", thinking=True)
    return await in_database(lambda: list(ModelCall.objects.select_related("run")))
