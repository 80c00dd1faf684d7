"""API tokens: listed, issued by a superuser, and revoked by deleting them."""

import secrets
from typing import Any

from django import forms
from django.contrib import admin
from django.contrib.auth import get_user_model
from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.text import capfirst
from django.utils.translation import gettext_lazy as _

from chat.admin.resending import SentOnce
from chat.admin.search import LimitedSearch
from chat.models import ApiToken
from chat.views.tokens import TokenForm, new_token_context


class UserForm(forms.Form):
    """The first step, since the agents on offer depend on the user."""

    user: Any = forms.ModelChoiceField(None, label=capfirst(_("user")))

    def __init__(self, data: Any) -> None:
        super().__init__(data)
        field: Any = self.fields["user"]
        field.queryset = get_user_model()._default_manager.all()


@admin.register(ApiToken)
class ApiTokenAdmin(SentOnce, LimitedSearch):
    list_display = ["__str__", "name", "user", "limit", "created_at", "expires_at"]
    fields = ["begins_with", "name", "user", "limit", "created_at", "expires_at"]
    list_filter = [("user", admin.RelatedOnlyFieldListFilter)]
    search_fields = ["begins_with", "name"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[ApiToken]:
        return super().get_queryset(request).prefetch_related("agents")

    @admin.display(description=_("only for these agents"))
    def limit(self, token: ApiToken) -> str | None:
        names = ", ".join(agent.name for agent in token.agents.all())
        return (names or str(_("Its agents have been deleted."))) if token.is_limited else None

    def has_add_permission(self, request: HttpRequest) -> bool:
        """A token acts as its user, so no lesser permission may give one for somebody else."""
        return bool(getattr(request.user, "is_superuser", False))

    def has_change_permission(self, request: HttpRequest, obj: ApiToken | None = None) -> bool:
        return False

    def add_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        if not self.has_add_permission(request):
            raise PermissionDenied
        context = self.admin_site.each_context(request)
        context |= {"opts": self.opts, "title": _("Create a token")}
        whose = UserForm(request.GET if "user" in request.GET else None)
        if whose.is_valid():
            context |= self._issue(request, whose.cleaned_data["user"])
        return render(request, "chat/admin/token.html", context | {"user_form": whose})

    def _issue(self, request: HttpRequest, user: Any) -> dict[str, Any]:
        ticket = request.POST.get("ticket") or secrets.token_hex()
        form = TokenForm(user, request.POST or None)
        if not form.is_valid():
            return {"subtitle": user, "form": form, "ticket": ticket}
        form.issue_once(request, own := f"{user.pk} {ticket}")
        return {"subtitle": user, "is_issued": True} | new_token_context(request, own)
