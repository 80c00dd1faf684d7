"""Everyone's ratings, those without an agent included, for staff who may read others' text."""

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest
from django.urls import reverse
from django.utils.html import format_html
from django.utils.translation import gettext_lazy as _

from chat.admin.access import ModelAdmin, reads_others
from chat.models import Rating


@admin.register(Rating)
class RatingAdmin(ModelAdmin):
    list_display = ["created_at", "is_good", "note", "agent", "agent_version", "transcript"]
    list_filter = ["is_good", ("agent", admin.RelatedOnlyFieldListFilter), "agent_version"]
    list_select_related = ["agent"]
    fields = ["created_at", "is_good", "note", "agent", "agent_version", "transcript", "answer"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Rating]:
        return Rating.objects.standing()

    @admin.display(description=_("conversation"))
    def transcript(self, rating: Rating) -> str:
        address = reverse("admin:chat_conversation_change", args=[rating.conversation_id])
        link = '<a href="{0}?message={1}#m{1}">{2}</a>'
        return format_html(link, address, rating.message_id, str(rating.conversation_id)[:8])

    @admin.display(description=_("Rated answer"))
    def answer(self, rating: Rating) -> str:
        return rating.message.content

    def has_view_permission(self, request: HttpRequest, obj: Rating | None = None) -> bool:
        return reads_others(request)

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Rating | None = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Rating | None = None) -> bool:
        return False
