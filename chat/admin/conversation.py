"""Conversations in the admin: found, read and deleted, but never changed.

Deleting one takes its messages, runs and recordings with it. A title is its owner's words, so it
is shown only where `may_read` holds.
"""

from typing import Any

from django.contrib import admin
from django.core.exceptions import PermissionDenied
from django.db.models import Case, Count, OuterRef, QuerySet, Subquery, When
from django.http import Http404, HttpRequest, HttpResponse
from django.urls import URLPattern, path
from django.utils.translation import gettext_lazy as _

from chat.admin.access import may_read, may_rerun, readable
from chat.admin.filters import AgentFilter, ErrorFilter, ToolFilter, agent_and_version
from chat.admin.overview import overview
from chat.admin.rerun import compare, rerun
from chat.admin.resending import SentOnce
from chat.admin.search import LimitedSearch, ModelFilter, RunStateFilter, matching
from chat.admin.transcript import Transcript
from chat.inspection.long_texts import whole_text
from chat.models import Conversation, Message, ModelCall, Run
from chat.runs.deletion import delete_conversations


@admin.register(Conversation)
class ConversationAdmin(SentOnce, LimitedSearch):
    list_display = ["name", "owner", "its_agent", "last_model", "last_state", "size", "updated_at"]
    list_select_related = ["owner"]
    list_filter = [
        ("owner", admin.RelatedOnlyFieldListFilter),
        AgentFilter,
        ModelFilter,
        RunStateFilter,
        ToolFilter,
        ErrorFilter,
        "is_archived",
        "updated_at",
    ]
    date_hierarchy = "updated_at"
    search_fields = ["title"]  # shows the box; `get_search_results` does the searching
    search_help_text = _("Searches owners and ids, and the titles and messages you may read.")
    change_list_template = "chat/admin/conversation_list.html"
    change_form_template = "chat/admin/conversation.html"
    view_on_site = False  # the chat page opens for its owner alone

    class Media:
        css = {"all": ["chat/admin.css"]}

    def get_urls(self) -> list[URLPattern]:
        def page(route: str, view: Any) -> URLPattern:
            def checked(request: HttpRequest, **kwargs: Any) -> Any:
                if not self.has_view_permission(request):
                    raise PermissionDenied
                return view(request, site=self.admin_site, **kwargs)

            name = f"chat_conversation_{view.__name__}"
            return path(route, self.admin_site.admin_view(checked), name=name)

        return [
            page("overview/", overview),
            page("<uuid:id>/rerun/", rerun),
            page("<uuid:id>/compare/", compare),
            *super().get_urls(),
        ]

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Conversation | None = None) -> bool:
        return False

    def lookup_allowed(self, lookup: str, value: str, request: Any = None) -> bool:
        """Django takes any of the model's own fields, and `?title__startswith=` reads a title."""
        is_text = lookup.partition("__")[0] in ("title", "system_prompt", "agent_title")
        return not is_text and super().lookup_allowed(lookup, value, request)

    def get_fields(self, request: HttpRequest, obj: Conversation | None = None) -> list[Any]:
        metadata = ["id", "owner", "its_agent", "is_archived", ("created_at", "updated_at")]
        return (
            [*metadata, "its_folder", "next_prompt"] if obj and may_read(request, obj) else metadata
        )

    def get_queryset(self, request: HttpRequest) -> QuerySet[Conversation]:
        last_run = Run.objects.filter(conversation=OuterRef("pk")).order_by("-pk")[:1]
        messages = Message.objects.filter(conversation=OuterRef("pk")).values("conversation")
        conversations: QuerySet[Conversation] = super().get_queryset(request)
        return conversations.annotate(
            is_readable=readable(request),
            sorted_title=Case(When(readable(request), then="title")),
            last_model=Subquery(last_run.values("model")),
            last_state=Subquery(last_run.values("state")),
            size=Subquery(messages.annotate(count=Count("pk")).values("count")),
        )

    def get_search_results(
        self, request: HttpRequest, queryset: QuerySet[Conversation], search_term: str
    ) -> tuple[QuerySet[Conversation], bool]:
        return queryset.filter(matching(search_term, readable(request))), False

    @admin.display(description=_("title"), ordering="sorted_title")
    def name(self, conversation: Any) -> str:
        return str(conversation.name if conversation.is_readable else conversation)

    @admin.display(description=_("agent"), ordering="agent_name")
    def its_agent(self, conversation: Conversation) -> str:
        return agent_and_version(conversation.agent_name, conversation.agent_version) or "-"

    @admin.display(description=_("folder"))
    def its_folder(self, conversation: Conversation) -> str:
        return conversation.folder.name if conversation.folder else "-"

    @admin.display(description=_("model"), ordering="last_model")
    def last_model(self, conversation: Any) -> Any:
        return conversation.last_model

    @admin.display(description=_("last run"), ordering="last_state")
    def last_state(self, conversation: Any) -> Any:
        return Run.State(conversation.last_state).label if conversation.last_state else None

    @admin.display(description=_("messages"), ordering="size")
    def size(self, conversation: Any) -> int:
        return conversation.size or 0

    @admin.display(description=_("system prompt for the next message"))
    def next_prompt(self, conversation: Conversation) -> str:
        return conversation.system_prompt

    def change_view(
        self, request: HttpRequest, object_id: str, *args: Any, **kwargs: Any
    ) -> HttpResponse:
        if "text" not in request.GET or request.method not in ("GET", "HEAD"):
            return super().change_view(request, object_id, *args, **kwargs)
        if not self.has_view_permission(request):
            raise PermissionDenied
        if (conversation := self.get_object(request, object_id)) is None:
            raise Http404
        if not may_read(request, conversation):
            raise PermissionDenied
        return whole_text(conversation, request.GET["text"])

    def render_change_form(
        self, request: HttpRequest, context: dict[str, Any], *args: Any, **kwargs: Any
    ) -> HttpResponse:
        conversation = context["original"]
        context["subtitle"] = self.name(conversation)
        context["may_read"] = may_read(request, conversation)
        context["may_rerun"] = may_rerun(request, conversation)
        context["reruns"] = conversation.reruns.filter(readable(request)).order_by("created_at")
        context["transcript"] = Transcript(conversation)
        return super().render_change_form(request, context, *args, **kwargs)

    def get_deleted_objects(
        self, objs: Any, request: HttpRequest
    ) -> tuple[list[str], dict[str, int], set[str], list[str]]:
        """Count what goes. Django's own page would load and list every row and recording."""
        querysets: list[QuerySet[Any]] = [
            Message.objects.filter(conversation__in=objs),
            ModelCall.objects.filter(conversation__in=objs),
        ]
        counts = {str(rows.model._meta.verbose_name_plural): rows.count() for rows in querysets}
        names = [self.name(conversation) for conversation in objs]
        return names, {str(self.opts.verbose_name_plural): len(names), **counts}, set(), []

    def delete_model(self, request: HttpRequest, obj: Conversation) -> None:
        self.delete_queryset(request, Conversation.objects.filter(pk=obj.pk))

    def delete_queryset(self, request: HttpRequest, queryset: QuerySet[Conversation]) -> None:
        delete_conversations(queryset)
