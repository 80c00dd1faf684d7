"""Everyone's shared links. Deleting one revokes it."""

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils.html import format_html
from django.utils.translation import gettext_lazy as _

from chat.admin.access import reads_others
from chat.admin.resending import SentOnce
from chat.models import Share


@admin.register(Share)
class ShareAdmin(SentOnce):
    list_filter = ["is_public", "has_steps"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Share]:
        return Share.objects.standing().select_related("conversation__owner")

    def get_fields(self, request: HttpRequest, obj: Share | None = None) -> tuple[str, ...]:
        """The link opens the text, so it is only for those who may read that anyway."""
        fields = "created_at", "owner", "conversation", "is_public", "has_steps"
        return (*fields, "link") if reads_others(request) else fields

    def get_list_display(self, request: HttpRequest) -> tuple[str, ...]:
        return self.get_fields(request)

    def lookup_allowed(self, lookup: str, value: str, request: HttpRequest | None = None) -> bool:
        """Or a token could be found letter by letter, with `?token__startswith=`."""
        return lookup in ("is_public__exact", "has_steps__exact")

    @admin.display(description=_("owner"))
    def owner(self, share: Share) -> str:
        return str(share.conversation.owner)

    @admin.display(description=_("Link"))
    def link(self, share: Share) -> str:
        return format_html('<a href="{}">{}</a>', share.address, share.title or share)

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Share | None = None) -> bool:
        return False
