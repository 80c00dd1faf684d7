"""The model that a user last chose in the page, which their next empty page begins with."""

from django.contrib.auth.decorators import login_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_POST

from chat import conf
from chat.calls.providers import choose, is_local
from chat.models import Conversation, Preferences
from chat.runs.refusals import Refused
from chat.runtime import runtime
from chat.views.composer.forms import ComposerForm, checked


@require_POST
@login_required
def remember(request: HttpRequest) -> HttpResponse:
    try:
        switches = checked(ComposerForm(request.POST)).switches()
    except Refused as error:
        context = {"alert": str(error), "oob": True}
        return render(request, "chat/alert.html", context, status=error.status)
    posted = {"model": switches.model, "thinking": switches.thinking, "effort": switches.effort}
    # To switch the thinking of an agent's own model is not to choose that model.
    is_agents = "model" in switches.from_agent and switches.model not in ("", choose().model_name)
    if switches.model is not None and not is_agents:
        chosen = {name: value for name, value in posted.items() if value is not None}
        Preferences.objects.remember(request.user.pk, **chosen)
    return HttpResponse(status=204)


def with_last_model(conversation: Conversation) -> Conversation:
    """Fills in what the agent of a conversation that is not saved yet leaves open."""
    if conversation.model:
        return conversation
    last = Preferences.objects.of(conversation.owner_id)
    if _is_offered(last.model):
        conversation.choose(model=last.model)
        if conversation.thinking is None:
            conversation.choose(thinking=last.thinking)
        if not conversation.effort:
            conversation.choose(effort=last.effort)
    return conversation


def _is_offered(model_name: str) -> bool:
    if not model_name:
        return is_local(choose())
    name, _, model = model_name.partition(":")
    provider = next((each for each in conf.providers() if each.name == name), None)
    if provider is None or is_local(provider):
        return False
    if model in provider.named_models:
        return True
    # A list that has not come, or has failed, says nothing against the model.
    listed = runtime.model_lists.kept(provider)
    return provider.offers_its_list and (not listed or model in listed)
