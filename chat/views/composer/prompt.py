"""The dialog for a conversation's system prompt.

Before the first message there is no conversation to store it in. The page then keeps the prompt,
and sends it with that message.
"""

from collections.abc import Mapping
from typing import Any
from uuid import UUID

from django.contrib.auth.decorators import login_required
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST, require_safe

from chat.models import Conversation
from chat.models.agent import MAX_PROMPT_LENGTH
from chat.models.conversation import FROM_AGENT
from chat.runs.refusals import Refused, check_writable, not_stored
from chat.runtime.database import DATABASE_ERRORS
from chat.views.composer.agents import agent_changes, agent_context, settings_context
from chat.views.composer.forms import posted_prompt
from chat.views.http.access import own_or_new_conversation


@require_safe
@login_required
@never_cache
def dialog(request: HttpRequest, id: UUID | None = None) -> HttpResponse:
    context = agent_context(own_or_new_conversation(request, id))
    return render(
        request, "chat/prompt.html", context | {"id": id, "limit": f"{MAX_PROMPT_LENGTH:,}"}
    )


@require_POST
@login_required
def save(request: HttpRequest, id: UUID | None = None) -> HttpResponse:
    """Give the conversation a prompt of its own or, with `follow`, its agent's again."""
    conversation = own_or_new_conversation(request, id)
    follows = "follow" in request.POST
    try:
        check_writable(conversation)
        prompt = None if follows else posted_prompt(request.POST)
        with transaction.atomic():
            if id:
                Conversation.objects.lock_one(id)
                conversation = own_or_new_conversation(request, id)
            _set_prompt(conversation, prompt)
            if id:
                conversation.save(update_fields=["own_settings", *FROM_AGENT])
    except (Refused, *DATABASE_ERRORS) as error:
        status, why = (
            (error.status, str(error)) if isinstance(error, Refused) else (503, not_stored(error))
        )
        template = "chat/alert.html" if follows else "chat/prompt_refused.html"
        return render(request, template, {"alert": why, "oob": True}, status=status)
    if id and conversation.agent_name:
        return HttpResponse(agent_changes(request, conversation))
    context = settings_context(conversation, request.user)
    is_own = conversation.has_own_prompt or context.get("prompt_differs")
    context |= {"conversation": id and conversation, "has_first_prompt": is_own, "oob": True}
    return render(request, "chat/agent_note.html", context)


def take_first_prompt(conversation: Conversation, data: Mapping[str, Any]) -> None:
    if conversation._state.adding and "system_prompt" in data:
        conversation.choose(system_prompt=posted_prompt(data))


def _set_prompt(conversation: Conversation, prompt: str | None) -> None:
    """The agent's very words are no prompt of one's own."""
    agent = conversation.usable_agent()
    if agent and conversation.keeps_to_version and prompt is None:
        conversation.begin_with(agent)
    elif (
        agent and not conversation.keeps_to_version and prompt in (None, agent.current.instructions)
    ):
        conversation.leave_to_agent("system_prompt")
        conversation.follow(agent.current)
    elif prompt is not None:
        conversation.choose(system_prompt=prompt)
