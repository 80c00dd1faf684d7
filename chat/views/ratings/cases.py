"""An agent's cases: listed, made from a rating or by hand, edited, deleted and downloaded."""

from io import BytesIO
from zipfile import ZIP_DEFLATED, ZipFile

from django.contrib.auth.decorators import login_required
from django.core.exceptions import ObjectDoesNotExist
from django.core.paginator import Paginator
from django.db import transaction
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST, require_safe

from chat import conf
from chat.evaluation.suites.stored import case_from
from chat.evaluation.suites.writing import suite_files
from chat.models import Agent, Case
from chat.views.agents.access import own_agent, rights
from chat.views.http.downloads import inert_file
from chat.views.ratings.access import shared_rating
from chat.views.ratings.forms import CaseForm

PAGE_SIZE = 50


@require_safe
@login_required
@never_cache
def listing(request: HttpRequest, name: str) -> HttpResponse:
    return _list(request, own_agent(request, name))


@require_POST
@login_required
def from_rating(request: HttpRequest, rating_id: int) -> HttpResponse:
    agent, rating = shared_rating(request, rating_id)
    try:
        return redirect("chat:agent_case", agent.name, case_from(agent, rating.pk).pk)
    except ObjectDoesNotExist:
        raise Http404 from None


@require_safe
@login_required
@never_cache
def edit(request: HttpRequest, name: str, case_id: int | None = None) -> HttpResponse:
    agent = own_agent(request, name)
    case = get_object_or_404(Case.objects.of(agent), pk=case_id) if case_id else Case(agent=agent)
    return _editor(request, agent, CaseForm(case))


@require_POST
@login_required
@transaction.atomic
def save(request: HttpRequest, name: str, case_id: int | None = None) -> HttpResponse:
    agent = own_agent(request, name)
    list(Agent.objects.select_for_update().filter(pk=agent.pk))  # so that the name stays free
    cases = Case.objects.of(agent)
    case = cases.filter(pk=case_id).first() if case_id else Case(agent=agent)
    if case is None:
        alert = _("This case is gone. You can save your text as a new one.")
        return _editor(request, agent, CaseForm(Case(agent=agent), request.POST), 404, alert)
    if not (form := CaseForm(case, request.POST)).is_valid():
        return _editor(request, agent, form, 400)
    if namesake := agent.cases.filter(name=case.name).exclude(pk=case.pk).first():
        came_twice = not case_id and all(
            getattr(namesake, key) == value for key, value in form.cleaned_data.items()
        )
        if not came_twice:
            form.add_error("name", _("That name is taken. Choose another."))
            return _editor(request, agent, form, 400)
    elif case_id:
        agent.cases.filter(pk=case_id).update(**form.cleaned_data)  # never back from a withdrawal
    else:
        case.save()
    return redirect("chat:agent_cases", name)


@require_POST
@login_required
def delete(request: HttpRequest, name: str, case_id: int) -> HttpResponse:
    own_agent(request, name).cases.filter(pk=case_id).delete()
    return redirect("chat:agent_cases", name)


@require_safe
@login_required
@never_cache
def download(request: HttpRequest, name: str) -> HttpResponse:
    agent, data = own_agent(request, name), BytesIO()
    try:
        with ZipFile(data, "w", ZIP_DEFLATED) as archive:
            for path, pieces in suite_files(agent):
                with archive.open(path, "w") as member:
                    member.writelines(pieces)
    except conf.OptionError as error:
        return _list(request, agent, 503, str(error))
    return inert_file(f"{agent.name}-suite.zip", data.getvalue())


def _list(request: HttpRequest, agent: Agent, status: int = 200, alert: str = "") -> HttpResponse:
    cases = Case.objects.of(agent).select_related("rating__message")
    page = Paginator(cases, PAGE_SIZE).get_page(request.GET.get("page"))
    context = {"agent": agent, "page": page, "alert": alert, **rights(request.user, agent)}
    return render(request, "chat/ratings/cases.html", context, status=status)


def _editor(
    request: HttpRequest, agent: Agent, form: CaseForm, status: int = 200, alert: str = ""
) -> HttpResponse:
    context = {"agent": agent, "form": form, "case": form.case, "alert": alert}
    return render(
        request, "chat/ratings/case.html", context | rights(request.user, agent), status=status
    )
