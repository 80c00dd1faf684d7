"""What the page's forms and buttons do. Each also works as a plain form post."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from uuid import UUID, uuid4, uuid5

from django.db.models import F
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.views.decorators.http import require_POST
from django_htmx.http import HttpResponseClientRedirect, trigger_client_event
from django_htmx.middleware import HtmxDetails

from chat.models import Conversation, ToolCall
from chat.runs import control, start
from chat.runs.agents import new_conversation
from chat.runs.live import LiveRun
from chat.runs.refusals import AlreadySent, NotStored, Refused
from chat.runs.uploads import read_uploads
from chat.runtime import runtime
from chat.runtime.database import DATABASE_ERRORS
from chat.views.composer.agents import agent_changes
from chat.views.composer.cancelling import cancel_message, refuse_if_cancelled
from chat.views.composer.forms import ComposerForm, checked, posted_leaf
from chat.views.composer.local_state import awaits_its_model
from chat.views.composer.prompt import take_first_prompt
from chat.views.composer.tool_switches import switch_tools
from chat.views.conversation.pages import gone
from chat.views.conversation.tab import missed_live_run
from chat.views.conversation.updates import is_behind, refusal, show_current, show_start, update
from chat.views.http.access import aown_conversation, signed_in


@require_POST
@signed_in
async def create(request: HttpRequest) -> HttpResponse:
    """Start a conversation with its first message."""
    conversation = Conversation(owner_id=request.user.pk)
    form = ComposerForm(request.POST)
    try:
        if name := request.POST.get("agent"):
            conversation = await runtime.read(new_conversation, request.user, name)
        await _send(request, conversation, form)
    except AlreadySent as resent:
        conversation = resent.conversation
    except (Refused, *DATABASE_ERRORS) as error:
        return await runtime.read(refusal, request, conversation, error)
    return _as_sent(go_to(request, conversation.get_absolute_url()))


@require_POST
@signed_in
async def send(request: HttpRequest, id: UUID) -> HttpResponse:
    # Starting the run reads the conversation and checks its owner. Files are read before that.
    if request.FILES:
        conversation = await aown_conversation(request, id)
    else:
        conversation = Conversation.from_db(None, ["id", "owner_id"], [id, request.user.pk])
    try:
        live = await _send(request, conversation, ComposerForm(request.POST))
    except AlreadySent:
        conversation, live = await aown_conversation(request, id), None
    except (Refused, *DATABASE_ERRORS) as error:
        return await runtime.read(refusal, request, await aown_conversation(request, id), error)
    return _as_sent(await _show(request, conversation, live))


@require_POST
@signed_in
async def edit(request: HttpRequest, id: UUID, message_id: int) -> HttpResponse:
    """Ask a new version of a question."""
    conversation, live = await aown_conversation(request, id), None
    form = ComposerForm(request.POST)
    try:
        data = checked(form).cleaned_data
        live = await start.send(
            conversation, data["message"], form.switches(), data["ticket"], replacing=message_id
        )
    except AlreadySent:
        pass
    except (Refused, *DATABASE_ERRORS) as error:
        # The thread is left as it is, since catching up could take the open editor with it.
        return await runtime.read(refusal, request, conversation, error, catches_up=False)
    return await _show(request, conversation, live)


@require_POST
@signed_in
async def cancel(request: HttpRequest, id: UUID | None = None) -> HttpResponse:
    """Answer 204 if the ticket's message was not stored, and otherwise as its sending did."""
    shown = await aown_conversation(request, id) if id else None
    owner_id = request.user.pk
    try:
        ticket = checked(ComposerForm(request.POST)).cleaned_data["ticket"]
        holder = await cancel_message(owner_id, ticket) if ticket else None
    except (Refused, *DATABASE_ERRORS) as error:
        return await runtime.read(refusal, request, shown, error)
    if holder is None:
        return HttpResponse(status=204)
    if holder != shown:
        return _as_sent(go_to(request, holder.get_absolute_url()))
    return _as_sent(await _show(request, holder, None))


@require_POST
@signed_in
async def retry(request: HttpRequest, id: UUID, message_id: int) -> HttpResponse:
    return await _run(request, id, partial(start.retry, message_id=message_id))


@require_POST
@signed_in
async def resume(request: HttpRequest, id: UUID, message_id: int) -> HttpResponse:
    return await _run(request, id, partial(start.resume, message_id=message_id))


@require_POST
@signed_in
async def compact(request: HttpRequest, id: UUID) -> HttpResponse:
    return await _run(request, id, start.compact)


@require_POST
@signed_in
async def branch(request: HttpRequest, id: UUID, message_id: int) -> HttpResponse:
    conversation = await aown_conversation(request, id)
    try:
        await runtime.write(
            control.show_branch, conversation, message_id, posted_leaf(request.POST)
        )
    except (Refused, *DATABASE_ERRORS) as error:
        return await runtime.read(refusal, request, conversation, error)
    return await runtime.read(show_current, request, conversation)


@require_POST
@signed_in
async def refresh(request: HttpRequest, id: UUID) -> HttpResponse:
    """A tab that is shown again asks here. It posts, to say what it holds."""
    conversation = await aown_conversation(request, id)
    if await runtime.read(is_behind, request, conversation):
        return await runtime.read(update, request, conversation)
    return HttpResponse(status=204)


@require_POST
@signed_in
async def tools(request: HttpRequest, id: UUID) -> HttpResponse:
    """Store a switch at once, so that it outlives a reload."""
    conversation = await aown_conversation(request, id)
    try:
        await _switch_tools(conversation, ComposerForm(request.POST))
    except (Refused, *DATABASE_ERRORS) as error:
        return await runtime.read(refusal, request, conversation, error)
    return HttpResponse(status=204) if HtmxDetails(request) else redirect(conversation)


@require_POST
@signed_in
async def stop(request: HttpRequest, id: UUID) -> HttpResponse:
    conversation = await aown_conversation(request, id)
    try:
        if await runtime.read(missed_live_run, request, conversation):
            return await runtime.read(update, request, conversation)
        if trouble := await control.stop(conversation):
            raise NotStored(trouble)
    except (NotStored, *DATABASE_ERRORS) as error:
        return await runtime.read(refusal, request, conversation, error)
    # A run that waits has no stream to show its ending, and it may have paused since the click.
    denied = conversation.messages.filter(
        pk=F("conversation__leaf"), tool_calls__state=ToolCall.State.DENIED
    )
    if "unwatched" in request.POST or await runtime.read(denied.exists):
        return await runtime.read(update, request, conversation)
    return HttpResponse(status=204) if HtmxDetails(request) else redirect(conversation)


@require_POST
@signed_in
async def delete(request: HttpRequest, id: UUID) -> HttpResponse:
    try:
        conversation = await aown_conversation(request, id)
    except Http404:  # as for a second copy of the form, which ends where the first did
        if HtmxDetails(request):
            return HttpResponse(status=404, headers={"HX-Redirect": reverse("chat:home")})
        return await runtime.read(gone, request)
    try:
        await control.delete(conversation)
    except DATABASE_ERRORS as error:
        return await runtime.read(refusal, request, conversation, error)
    return go_to(request, reverse("chat:home"))


async def _send(request: HttpRequest, conversation: Conversation, form: ComposerForm) -> LiveRun:
    data = checked(form).cleaned_data
    take_first_prompt(conversation, form.data)
    switches = replace(form.switches(), tools=(data["tools_shown"], set(data["tools_on"])))
    is_off = switches.thinking is False and not switches.model
    if is_off and await runtime.read(awaits_its_model, conversation):
        switches = replace(switches, thinking=None)  # as the page showed it, so not a choice
    files = await read_uploads(request.FILES.getlist("files"), conversation, switches)
    switches = replace(switches, files=files)
    await refuse_if_cancelled(conversation.owner_id, data["ticket"])
    return await start.send(conversation, data["message"], switches, data["ticket"])


async def _switch_tools(conversation: Conversation, form: ComposerForm) -> None:
    data = checked(form).cleaned_data
    shown, on = data["tools_shown"], set(data["tools_on"])
    if shown and shown - on != shown.intersection(conversation.tools_off):
        await runtime.write(switch_tools, conversation, shown, on)


async def _run(
    request: HttpRequest, id: UUID, begin: Callable[..., Awaitable[LiveRun]]
) -> HttpResponse:
    """Start a run that has no new question."""
    conversation, live = await aown_conversation(request, id), None
    try:
        data = (form := checked(ComposerForm(request.POST))).cleaned_data
        # All buttons of a page come with one ticket, so each makes its own from that.
        ticket = data["ticket"] and uuid5(data["ticket"], f"{request.path} {data['model']}")
        live = await begin(conversation, switches=form.switches(), ticket=ticket)
    except AlreadySent:
        pass
    except (Refused, *DATABASE_ERRORS) as error:
        return await runtime.read(refusal, request, conversation, error)
    return await _show(request, conversation, live)


async def _show(
    request: HttpRequest, conversation: Conversation, live: LiveRun | None
) -> HttpResponse:
    """The run that this form has begun, or an earlier copy of it. The page gets a new ticket."""
    if live:
        conversation = live.run.conversation
        response = await show_start(request, live, ticket=uuid4())
    else:
        response = await runtime.read(show_current, request, conversation, ticket=uuid4())
    if conversation.agent_name and HtmxDetails(request):
        with suppress(*DATABASE_ERRORS):  # the message is stored, and the page must learn that
            response.write(await runtime.read(agent_changes, request, conversation))
    return response


def go_to(request: HttpRequest, url: str) -> HttpResponse:
    return HttpResponseClientRedirect(url) if HtmxDetails(request) else redirect(url)


def _as_sent(response: HttpResponse) -> HttpResponse:
    """The page empties its box on this event alone, so only stored text ever leaves it."""
    return trigger_client_event(response, "chat:sent")
