"""Try: an unsaved draft answers a question, in a conversation like any other."""

from uuid import uuid5

from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_POST

from chat.models import Agent, AgentVersion, Conversation
from chat.runs import start
from chat.runs.refusals import AlreadySent, Refused
from chat.runtime import runtime
from chat.views.agents.access import find_editable
from chat.views.agents.editor import editor
from chat.views.agents.forms import AgentForm, posted_base
from chat.views.agents.pages import as_new
from chat.views.http.access import signed_in
from chat.views.notices import translated

# No agent can have this name, so these runs are never counted as another's.
UNSAVED = "(new)"


@require_POST
@signed_in
async def try_draft(request: HttpRequest, name: str | None = None) -> HttpResponse:
    agent = await runtime.read(find_editable, request, name) if name else None
    if name and agent is None:
        return await runtime.read(as_new, request, name)
    base = await runtime.read(posted_base, agent, request.POST) if agent else AgentVersion()
    form, status = AgentForm(base, request.POST), 400
    if form.is_valid():
        try:
            return redirect(await _ask(request, agent, form))
        except ValidationError as error:
            form.refuse(error)
        except Refused as error:
            form.add_error("question", translated(str(error)))
            status = error.status
    return await runtime.read(editor, request, agent, form, status)


async def _ask(request: HttpRequest, agent: Agent | None, form: AgentForm) -> Conversation:
    draft, data = form.applied_to(form.base), form.cleaned_data
    draft.clean_content()
    conversation = Conversation(owner_id=request.user.pk)
    conversation.begin_with(agent or Agent(name=UNSAVED), pinned=draft)
    conversation.agent = agent
    # The page stays open with its one ticket, and each new draft of it is another try.
    ticket = data["ticket"] and uuid5(data["ticket"], ascii(draft.content))
    try:
        await start.send(conversation, data["question"], ticket=ticket)
    except AlreadySent as resent:
        return resent.conversation
    return conversation
