"""The conversation's plot of request sizes, and its reasons for cache misses."""

import re

from chat.models import Conversation, ModelCall, Recording
from chat.runs import start
from chat.views.composer.tool_switches import switch_tools
from tests.support.provider import Reply
from tests.support.runs import ask, finished, in_database


def reasons(client, conversation):
    html = client.get(f"/admin/chat/conversation/{conversation.pk}/change/").text
    assert "SECRET" not in html
    assert html.count('<rect class="whole"') == ModelCall.objects.count()
    return re.findall(r'<td class="why">(.*?)</td>', html)


async def test_each_miss_is_explained_without_any_text(runs, provider, conversation, clerk, client):
    async def turn(cached=0, **switches):
        provider.script(Reply("SECRET answer. " * 50, usage=(1000, 10, cached)))
        await ask(conversation, "SECRET question", **{"thinking": False} | switches)

    await turn()
    await turn(cached=960)
    await turn()
    await Conversation.objects.aupdate(system_prompt="SECRET prompt")
    await turn()
    await in_database(switch_tools, conversation, {"calculate"}, set())
    await turn()
    provider.script(Reply("SECRET summary", usage=(700, 10, 0)))
    await finished(await start.compact(conversation))
    await turn()
    await turn(thinking=True)
    await turn(model="deepseek-v4-pro")
    await in_database(clerk)
    expected = [
        "Nothing on our side",
        "The system prompt changed",
        "The tools changed",
        "Compaction",
        "The options changed, such as thinking",
        "Another model",
    ]
    assert await in_database(reasons, client, conversation) == expected

    await Recording.objects.all().adelete()
    expected[:3] = ["Unknown: a recording is pruned or damaged"] * 3
    assert await in_database(reasons, client, conversation) == expected


def test_a_call_has_its_colour_in_any_language(answered, staff):
    ModelCall.objects.update(purpose="summary")
    url = f"/admin/chat/conversation/{answered.pk}/change/"
    assert 'class="for-summary"' in staff.get(url, headers={"Accept-Language": "zh-hans"}).text
