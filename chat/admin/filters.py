"""Filters the lists of conversations, runs and model calls alike, by tool and by error."""

from typing import Any

from django.contrib import admin
from django.db.models import Q, QuerySet
from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _

from chat.models import ModelCall, Run, ToolCall

# Calls that were tried again, and those for a title, share a message with the one that wrote it.
WROTE_ITS_MESSAGE = Q(purpose=ModelCall.Purpose.ANSWER, retry_in_ms=None)


class ToolFilter(admin.SimpleListFilter):
    title = _("tool")
    parameter_name = "tool"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        calls = ToolCall.objects.filter(message__conversation__hidden_at=None)
        return list(calls.order_by("name").values_list("name", "name").distinct())

    def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        if self.value() is None:
            return queryset
        return queryset.filter(_with_tool_call(queryset.model, name=self.value()))


class ErrorFilter(admin.SimpleListFilter):
    """By kind and status, as the wording of an error can quote the conversation."""

    title = _("error")
    parameter_name = "error_in"  # `error` is a model call's own field

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, Any]]:
        refused = ModelCall.objects.filter(status__gte=300, conversation__hidden_at=None)
        statuses = refused.order_by("status").values_list("status", flat=True).distinct()
        return [
            ("none", _("None")),
            ("any", _("Any error")),
            ("tool", _("From a tool")),
            ("model", _("From the provider")),
            *((str(status), f"HTTP {status}") for status in statuses),
        ]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        listed = queryset.model
        tool = _with_tool_call(listed, state=ToolCall.State.ERROR)
        model = _with_failed_call(listed)
        any_error = tool | model | _with_failed_run(listed)
        match self.value():
            case None:
                return queryset
            case "none":
                return queryset.exclude(any_error)
            case "any":
                return queryset.filter(any_error)
            case "tool":
                return queryset.filter(tool)
            case "model":
                return queryset.filter(model)
            case status if status in dict(self.lookup_choices):
                return queryset.filter(_with_failed_call(listed, status=status))
        return queryset.none()


def _with_tool_call(listed: Any, **fields: Any) -> Q:
    calls = ToolCall.objects.filter(**fields)
    if listed is ModelCall:
        return Q(message__in=calls.values("message")) & WROTE_ITS_MESSAGE
    if listed is Run:  # one NULL in the list would make `NOT IN` match nothing
        return Q(pk__in=calls.filter(message__run__isnull=False).values("message__run"))
    return Q(pk__in=calls.values("message__conversation"))


def _with_failed_call(listed: Any, **fields: Any) -> Q:
    failed = Q(state=ModelCall.State.FAILED, **fields)
    if listed is ModelCall:
        return failed
    way = "run" if listed is Run else "conversation"
    return Q(pk__in=ModelCall.objects.filter(failed).exclude(**{way: None}).values(way))


def _with_failed_run(listed: Any) -> Q:
    """A run can fail with no failed call, as when it cannot be stored."""
    if listed is ModelCall:
        return Q()
    way = "pk" if listed is Run else "conversation"
    return Q(pk__in=Run.objects.filter(state=Run.State.FAILED).values(way))
