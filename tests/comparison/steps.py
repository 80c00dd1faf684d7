"""What the tests of comparisons do again and again."""

from chat.models import Conversation, ToolCall
from chat.runs import approval, start
from tests.support.runs import finished, in_database

OTHER = "deepseek:deepseek-v4-pro"


async def compare(conversation, message, model=OTHER):
    """To the end of the second answer, or to its first approval."""
    await finished(live := await start.compare(conversation, message.pk, model))
    return live


async def decide(conversation, decision="allowed"):
    call = await in_database(ToolCall.objects.get, state="waiting")
    verdict = approval.Verdict(call.call_id, ToolCall.Decision(decision), conversation.owner)
    await finished(live := await approval.decide(conversation, verdict))
    return live


async def stored(conversation):
    """All of it that a comparison must leave alone."""
    rows = Conversation.objects.filter(pk=conversation.pk)
    return await in_database(rows.values("leaf", "left_leaves", "model", "own_settings").get)


def calls_of(live):
    replies = live.progress.stored.replies
    return [(call.result, call.source) for reply in replies for call in reply.tool_call_list]
