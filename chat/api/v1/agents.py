"""Answers with a whole run of an agent. It goes on if the client leaves, as it does in the page."""

from collections.abc import Awaitable, Callable
from contextlib import aclosing, suppress
from dataclasses import replace
from functools import partial

from django.http import HttpRequest

from chat.agent.events import Done, Event, StopReason, Waiting
from chat.agent.files import File
from chat.api.v1.agent_request import for_agent, ignored_fields
from chat.api.v1.agent_text import AgentText
from chat.api.v1.errors import NO_RETRY
from chat.api.v1.models import find_agent
from chat.api.v1.responses import Answer, Batches
from chat.files.local import LocalUpload
from chat.models import Agent, ApiToken, Conversation, ToolCall
from chat.models.model_call import total_usage
from chat.providers.relay.history import parts_of, picture_url, read_history
from chat.providers.relay.request import CallerRequest
from chat.runs.live import LiveRun
from chat.runs.relay.agents import ask_agent, remember_answer
from chat.runs.start import KEEP
from chat.runs.uploads import read_uploads
from chat.runtime import runtime
from chat.runtime.database import DATABASE_ERRORS
from chat.views.http import sse


async def run_agent(request: HttpRequest, token: ApiToken, asked: CallerRequest) -> Answer:
    agent = await runtime.read(find_agent, token, asked.model)
    question, ignored = await runtime.read(for_agent, asked), ignored_fields(asked)
    request.get_host()  # the links need it, and a bad one must not cost a run
    await _check_pictures(token, agent, question)
    live = await ask_agent(token, question, agent)
    branch = live.tree.path(live.run.question_id)
    earlier = (call for message in branch for call in message.tool_call_list)
    text = AgentText(live.run.conversation_id, earlier, request.build_absolute_uri)
    batches = _follow(live, text, partial(remember_answer, token, question, live))
    headers = {"Agentsite-Ignored": ignored} if ignored else {}
    # A second try would run its tools again.
    return Answer(live.run.conversation_id, batches, NO_RETRY.copy, headers)


async def _check_pictures(token: ApiToken, agent: Agent, question: CallerRequest) -> None:
    """As the page checks a new question's, or a model that cannot see would answer without."""
    if not any(map(picture_url, parts_of(last := question.messages[-1]))):
        return
    history = await runtime.read(read_history, CallerRequest({"messages": [last]}))
    uploads = [
        LocalUpload(File(each.name, each.data)) for each in history.turns[0].message.pictures
    ]
    (conversation := Conversation(owner=token.user)).begin_with(agent)
    await read_uploads(uploads, conversation, KEEP)


async def _follow(
    live: LiveRun, text: AgentText, remember: Callable[[str], Awaitable[None]]
) -> Batches:
    async with aclosing(live.progress.follow(sse.HEARTBEAT_SECONDS)) as batches:
        async for batch in batches:
            yield [each for event in batch for each in text.convert(event)]
    calls = (call for reply in live.progress.stored.replies for call in reply.tool_call_list)
    rest = text.finish([call for call in calls if call.state == ToolCall.State.WAITING])
    with suppress(*DATABASE_ERRORS):  # the next message then begins another conversation
        await remember(text.content)
    yield [*rest, _ending(live)]


def _ending(live: LiveRun) -> Event:
    usage = total_usage(call for reply in live.progress.stored.replies for call in reply.own_calls)
    match last := live.progress.events[-1]:
        case Done():
            return replace(last, usage=usage)
        case Waiting():
            return Done(StopReason.END_TURN, usage)
    return last
