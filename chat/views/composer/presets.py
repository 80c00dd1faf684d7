"""The routes that version 0.1 had for presets, kept for scripts. A preset is now an agent.

No page shows their answers. These keep the ids, fields and classes that a script can read.
"""

import json
from dataclasses import asdict
from typing import Any
from uuid import UUID

from asgiref.sync import async_to_sync
from django import forms
from django.contrib.auth.decorators import login_required
from django.contrib.auth.models import Group
from django.core.exceptions import ValidationError
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST, require_safe

from chat import conf
from chat.calls.providers import choose, is_local, thinks_by_default
from chat.models import Agent, AgentVersion, Conversation
from chat.models.agent import AgentQuerySet
from chat.models.locks import take_turn
from chat.models.users import is_staff
from chat.runs.refusals import Refused, check_writable, not_stored
from chat.runs.tools.available import available_tools
from chat.runs.tools.offer import usable_tools
from chat.runtime import runtime
from chat.runtime.database import DATABASE_ERRORS
from chat.views.composer.agents import agent_context
from chat.views.composer.forms import ComposerForm, checked, posted_prompt
from chat.views.composer.picker import WAIT_SECONDS, picker_context
from chat.views.http.access import own_conversation

Context = dict[str, Any]


class PresetForm(forms.Form):
    """The prompt comes beside these fields, and so do the composer's switches."""

    action = forms.ChoiceField(
        choices=[(name, name) for name in ("prompt", "apply", "save", "update", "share", "delete")]
    )
    preset = forms.IntegerField(required=False)
    name = forms.CharField(required=False, max_length=60)
    group = forms.ModelChoiceField(Group.objects.all(), required=False)


@require_safe
@login_required
@never_cache
def dialog(request: HttpRequest, id: UUID | None = None) -> HttpResponse:
    conversation = own_conversation(request, id) if id else Conversation()
    context = {"id": id, "prompt": agent_context(conversation)["upcoming"].system_prompt}
    return render(request, "chat/presets/dialog.html", context | _list_context(request.user))


@require_POST
@login_required
def change(request: HttpRequest, id: UUID | None = None) -> HttpResponse:
    conversation = own_conversation(request, id) if id else Conversation()
    try:
        status, context = 200, _act(request.user, conversation, checked(PresetForm(request.POST)))
    except Refused as error:
        status, context = error.status, {"notes": [str(error)]}
    except ValidationError as error:
        status, context = 400, {"notes": error.messages}
    except DATABASE_ERRORS as error:
        status, context = 503, {"notes": [not_stored(error)]}
    context |= _list_context(request.user)
    return render(request, "chat/presets/changed.html", context, status=status)


def _list_context(user: Any) -> Context:
    agents = Agent.objects.usable_by(user).select_related("current").prefetch_related("groups")
    return {
        "agents": agents.defer("current__instructions").order_by("current__title", "pk"),
        "groups": Group.objects.order_by("name") if is_staff(user) else [],
    }


def _act(user: Any, conversation: Conversation, form: PresetForm) -> Context:
    action = form.cleaned_data["action"]
    if action == "prompt":
        _store(conversation, system_prompt=(prompt := posted_prompt(form.data)))
        return {"chosen": json.dumps({"prompt": prompt})}
    if action == "save":
        return _save(user, conversation, form)
    named = Agent.objects.usable_by(user).filter(pk=form.cleaned_data["preset"])
    if action == "apply":
        return _apply(user, conversation, _found(named))
    with transaction.atomic():  # these name no version, so none may be saved in between
        return _edit(user, conversation, _found(named.select_for_update()), form)


def _found(named: AgentQuerySet) -> Agent:
    if agent := named.first():
        return agent
    raise Refused(_("That preset has been deleted, or is not shared with you."))


def _edit(user: Any, conversation: Conversation, agent: Agent, form: PresetForm) -> Context:
    if agent.owner_id != user.pk:
        raise Refused(_("Only its owner can change a preset. Apply it and save your own."))
    action, group = form.cleaned_data["action"], form.cleaned_data["group"]
    title, draft = agent.title, agent.draft()
    if action == "delete":
        agent.delete()
        return {"done": _("Deleted “%s”.") % title}
    if action == "share":
        draft.groups, draft.everyone = [group.name] if group else [], False
    else:
        vars(draft).update(_current(conversation, form))
    agent.save_version(draft, user)
    return {"done": _("Updated “%s”.") % title}


def _save(user: Any, conversation: Conversation, form: PresetForm) -> Context:
    if not (title := form.cleaned_data["name"]):
        raise Refused(_("Give the preset a name."))
    draft = AgentVersion(title=title, **_current(conversation, form))
    with transaction.atomic():
        take_turn("name_agent")
        saved = Agent.objects.filter(owner=user, current__title=title).first()
        saved = saved or Agent.objects.create_from(Agent.objects.free_name(title), user, draft)
    # A second copy of the form finds the very agent that it asks for.
    if saved.current.content != draft.content:
        taken = _("You already have a preset named “%s”. Update it, or choose another name.")
        raise Refused(taken % title)
    return {"done": _("Saved “%s”.") % title}


def _current(conversation: Conversation, form: PresetForm) -> dict[str, Any]:
    """What was posted, which the conversation may not have stored yet."""
    composer = checked(ComposerForm(form.data))
    switches, shown = composer.switches(), composer.cleaned_data["tools_shown"]
    on = shown & set(composer.cleaned_data["tools_on"])
    return {
        "instructions": posted_prompt(form.data),
        "model": switches.model or "",
        "thinking": switches.thinking,
        "effort": switches.effort or "",
        "tools_on": sorted(on),
        "tools_off": sorted((set(conversation.tools_off) | shown) - on),
    }


def _apply(user: Any, conversation: Conversation, agent: Agent) -> Context:
    """Only the tools that are off are copied, so a preset has no way to grant one."""
    preset, usable = (
        agent.current,
        {tool.name for tool in usable_tools(user, available_tools(user.pk))},
    )
    unlisted = set() if preset.tools is None else usable - set(preset.tools)
    notes, model, tools_off = [], preset.model, sorted({*preset.tools_off, *unlisted})
    if _is_gone(model):
        notes.append(_("%s is not available, so the default model is used.") % model)
        model = ""
    if missing := {*preset.tools_on, *(preset.tools or ())} - usable:
        notes.append(
            _("These tools are not available to you now: %s.") % ", ".join(sorted(missing))
        )
    provider = choose(model)
    effort = preset.effort if preset.effort in provider.traits.efforts else ""
    _store(
        conversation,
        system_prompt=preset.instructions,
        model=model,
        thinking=preset.thinking,
        effort=effort,
        tools_off=tools_off,
    )
    switches = {
        "model": asdict(picker_context(provider)["current"]),
        "thinking": thinks_by_default(provider) if preset.thinking is None else preset.thinking,
        "effort": effort,
        "toolsOff": tools_off,
    }
    chosen = json.dumps({"prompt": preset.instructions, "switches": switches})
    return {"chosen": chosen, "done": _("Applied “%s”.") % agent.title, "notes": notes}


def _is_gone(model: str) -> bool:
    """A provider that gives no list in time has the benefit of the doubt."""
    name, _colon, bare = model.partition(":")
    provider = next((each for each in conf.providers() if each.name == name), None)
    if provider is None:
        return bool(model)
    if is_local(provider) or not provider.profile.lists_models:
        return False
    if bare in (provider.model, *provider.models):
        return False
    models = async_to_sync(runtime.model_lists.of)([provider], WAIT_SECONDS).get(name)
    return bare not in models if models else False


def _store(conversation: Conversation, **values: Any) -> None:
    """For a conversation that has not begun, this matches no row."""
    check_writable(conversation)
    changed = {name: getattr(conversation, name) for name in conversation.choose(**values)}
    Conversation.objects.filter(pk=conversation.pk).update(**changed)
