"""Model calls in the admin: a list, and each one's request and stream."""

from typing import Any

from django.contrib import admin
from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.utils.translation import gettext_lazy as _

from chat.admin.access import may_read
from chat.admin.filters import ErrorFilter, ToolFilter
from chat.admin.recorded import RecordedAdmin
from chat.inspection.model_call import CallPage, download
from chat.models import ModelCall
from chat.templatetags.chat import dollars, duration


@admin.register(ModelCall)
class ModelCallAdmin(RecordedAdmin):
    list_display = [
        *("id", "user", "model", "outcome"),
        *("tokens", "price", "first_token", "took", "started_at"),
    ]
    list_display_links = ["id", "model"]
    list_select_related = ["conversation__owner"]
    list_filter = [
        ("run__conversation__owner", admin.RelatedOnlyFieldListFilter),
        "model",
        "state",
        ToolFilter,
        ErrorFilter,
        "purpose",
        "started_at",
    ]
    date_hierarchy = "started_at"

    def get_queryset(self, request: HttpRequest) -> QuerySet[ModelCall]:
        return super().get_queryset(request).filter(conversation__hidden_at=None)

    def change_view(
        self, request: HttpRequest, object_id: str, *args: Any, **kwargs: Any
    ) -> HttpResponse:
        call = self.find(request, object_id)
        if "download" not in request.GET:
            return self.page(request, call, call.run, call_page=CallPage(call, request.GET))
        if not may_read(request, call.conversation):
            raise PermissionDenied
        return download(call, request.GET["download"])

    @admin.display(description=_("user"))
    def user(self, call: ModelCall) -> str:
        return str(call.conversation.owner)

    @admin.display(description=_("state"), ordering="state")
    def outcome(self, call: ModelCall) -> str:
        status = f" ({call.status})" if call.status not in (200, None) else ""
        return call.get_state_display() + status

    @admin.display(description=_("in / out"), ordering="input_tokens")
    def tokens(self, call: ModelCall) -> str | None:
        return f"{call.input_tokens} / {call.output_tokens}" if call.usage else None

    @admin.display(description=_("cost"), ordering="cost")
    def price(self, call: ModelCall) -> str | None:
        return dollars(call.bill) if call.status == 200 else None

    @admin.display(description=_("first token"), ordering="first_token_ms")
    def first_token(self, call: ModelCall) -> str | None:
        return None if call.first_token_ms is None else duration(call.first_token_ms)

    @admin.display(description=_("duration"), ordering="duration_ms")
    def took(self, call: ModelCall) -> str | None:
        return None if call.duration_ms is None else duration(call.duration_ms)
