"""Users and groups in the admin. In Django's own, `change_user` can make a superuser."""

from typing import TYPE_CHECKING, Any

import axes.admin  # noqa: F401 - registers the models that are taken out below
from axes.models import AccessFailureLog, AccessLog
from django.contrib import admin
from django.contrib.auth import admin as auth_admin
from django.contrib.auth.models import Group, User
from django.db import transaction
from django.db.models import QuerySet
from django.http import HttpRequest

from agentsite.models import Identity
from chat.models import ApiToken, Conversation, Preset
from chat.models.hidden import delete_conversations_of

if TYPE_CHECKING:
    TabularInline = admin.TabularInline[Identity, User]
    BaseUserAdmin = auth_admin.UserAdmin[User]
else:
    TabularInline = admin.TabularInline
    BaseUserAdmin = auth_admin.UserAdmin

RIGHTS = ["is_staff", "is_superuser", "groups", "user_permissions"]

admin.site.unregister([User, Group])
admin.site.unregister([AccessLog, AccessFailureLog])  # neither is written


def is_superuser(request: HttpRequest) -> bool:
    return isinstance(request.user, User) and request.user.is_superuser


def may_manage(request: HttpRequest, user: User | None) -> bool:
    """Whoever sets a user's password can use that user's rights."""
    return is_superuser(request) or user is None or not (user.is_staff or user.is_superuser)


class IdentityInline(TabularInline):
    model = Identity
    extra = 0


@admin.register(User)
class UserAdmin(BaseUserAdmin):
    def get_readonly_fields(self, request: HttpRequest, obj: User | None = None) -> list[str]:
        return [] if is_superuser(request) else RIGHTS

    def get_inlines(self, request: HttpRequest, obj: User | None = None) -> list[Any]:
        return [IdentityInline] if obj and is_superuser(request) else []

    def has_change_permission(self, request: HttpRequest, obj: User | None = None) -> bool:
        return may_manage(request, obj) and super().has_change_permission(request, obj)

    def has_delete_permission(self, request: HttpRequest, obj: User | None = None) -> bool:
        return may_manage(request, obj) and super().has_delete_permission(request, obj)

    def delete_model(self, request: HttpRequest, obj: User) -> None:
        self.delete_queryset(request, User.objects.filter(pk=obj.pk))

    @transaction.atomic
    def delete_queryset(self, request: HttpRequest, queryset: QuerySet[User]) -> None:
        delete_conversations_of(queryset)
        queryset.delete()

    def get_deleted_objects(
        self, objs: Any, request: HttpRequest
    ) -> tuple[list[str], dict[str, int], set[str], list[str]]:
        """Count what goes. Django's own page would load every row, and name private presets."""
        querysets: list[Any] = [
            Conversation.objects.filter(owner__in=objs),
            Preset.objects.filter(owner__in=objs),
            ApiToken.objects.filter(user__in=objs),
        ]
        counts = {str(self.opts.verbose_name_plural): len(objs)}
        counts |= {str(rows.model._meta.verbose_name_plural): rows.count() for rows in querysets}
        forbidden = {str(user) for user in objs if not self.has_delete_permission(request, user)}
        return [str(user) for user in objs], counts, forbidden, []


@admin.register(Group)
class GroupAdmin(auth_admin.GroupAdmin):
    def get_readonly_fields(self, request: HttpRequest, obj: Group | None = None) -> list[str]:
        return [] if is_superuser(request) else ["permissions"]
