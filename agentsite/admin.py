"""Accounts in the admin. In Django's own, `change_user` can make a superuser."""

from typing import TYPE_CHECKING, Any

from axes import admin as axes_admin
from axes.models import AccessAttempt, AccessFailureLog, AccessLog
from django.contrib import admin
from django.contrib.admin.forms import AdminAuthenticationForm
from django.contrib.auth import admin as auth_admin
from django.contrib.auth.forms import AdminUserCreationForm, UserChangeForm
from django.contrib.auth.models import Group, User
from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.translation import gettext_lazy

from agentsite.accounts import page
from agentsite.accounts.names import namesakes
from agentsite.accounts.permissions import NamedPermissions
from agentsite.accounts.sign_in import SignInForm
from agentsite.models import Identity
from chat.admin.resending import SentOnce
from chat.admin.search import LimitedSearch
from chat.models import Agent, ApiToken, Conversation, Folder
from chat.models.locks import take_turn
from chat.runs.deletion import delete_conversations_of

if TYPE_CHECKING:
    TabularInline = admin.TabularInline[Identity, User]
    BaseUserAdmin = auth_admin.UserAdmin[User]
else:
    TabularInline = admin.TabularInline
    BaseUserAdmin = auth_admin.UserAdmin

RIGHTS = ["is_staff", "is_superuser", "groups", "user_permissions"]
IN_CHARGE = {"is_active": True, "is_staff": True, "is_superuser": True}
NOBODY_LEFT = gettext_lazy(
    "No active superuser would be left to manage the site. Make someone else one first."
)

admin.site.unregister([User, Group, AccessAttempt])
admin.site.unregister([AccessLog, AccessFailureLog])  # neither is written


def is_superuser(request: HttpRequest) -> bool:
    return isinstance(request.user, User) and request.user.is_superuser


def may_manage(request: HttpRequest, user: User | None) -> bool:
    """Whoever sets a user's password can use that user's rights."""
    return is_superuser(request) or user is None or not (user.is_staff or user.is_superuser)


def leaves_nobody_in_charge(users: list[User]) -> bool:
    """Without these. In a transaction, two superusers cannot each count on the other."""
    take_turn("superusers")
    in_charge = set(User.objects.filter(**IN_CHARGE))
    return bool(in_charge) and in_charge <= set(users)


def unused(name: str, instance: User) -> str:
    """Names that differed only in case before that was refused can stay as they are."""
    if name != instance.username and set(namesakes(name)) - {instance.username}:
        raise ValidationError(instance.unique_error_message(User, ["username"]))
    return name


class AdminSignInForm(SignInForm, AdminAuthenticationForm):
    pass


def change_password(request: HttpRequest) -> HttpResponse:
    """The account page's form, which unlike the admin's own can be sent twice."""
    return page.set_password(request) if request.method == "POST" else redirect("account")


admin.site.login_form = AdminSignInForm
admin.site.password_change = change_password  # type: ignore[assignment]


class AddForm(AdminUserCreationForm):  # type: ignore[type-arg]
    def clean_username(self) -> str:
        return unused(self.cleaned_data["username"], self.instance)


class ChangeForm(UserChangeForm):  # type: ignore[type-arg]
    def clean_username(self) -> str:
        return unused(self.cleaned_data["username"], self.instance)

    def clean(self) -> None:
        super().clean()
        steps_down = not all(self.cleaned_data.get(flag, True) for flag in IN_CHARGE)
        if steps_down and leaves_nobody_in_charge([self.instance]):
            raise ValidationError(NOBODY_LEFT)


class IdentityInline(TabularInline):
    model = Identity
    extra = 0


@admin.register(User)
class UserAdmin(NamedPermissions, SentOnce, LimitedSearch, BaseUserAdmin):
    add_form = AddForm
    form = ChangeForm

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
        """Count what goes. Django's own page would load every row, and name private agents."""
        querysets: list[Any] = [
            Conversation.objects.filter(owner__in=objs),
            Folder.objects.filter(owner__in=objs),
            Agent.objects.filter(owner__in=objs),
            ApiToken.objects.filter(user__in=objs),
        ]
        counts = {str(self.opts.verbose_name_plural): len(objs)}
        counts |= {str(rows.model._meta.verbose_name_plural): rows.count() for rows in querysets}
        forbidden = {str(user) for user in objs if not self.has_delete_permission(request, user)}
        protected = [str(NOBODY_LEFT)] if leaves_nobody_in_charge(list(objs)) else []
        return [str(user) for user in objs], counts, forbidden, [] if forbidden else protected


@admin.register(Group)
class GroupAdmin(NamedPermissions, SentOnce, LimitedSearch, auth_admin.GroupAdmin):
    def get_readonly_fields(self, request: HttpRequest, obj: Group | None = None) -> list[str]:
        return [] if is_superuser(request) else ["permissions"]


@admin.register(AccessAttempt)
class AccessAttemptAdmin(SentOnce, LimitedSearch, axes_admin.AccessAttemptAdmin):
    @admin.display(description=gettext_lazy("status"))
    def status(self, attempt: AccessAttempt) -> Any:
        return super().status(attempt)


# Django's Chinese lacks the first five, and django-axes has none. This puts them in our catalog.
BORROWED_LABELS = [
    gettext_lazy("Add link"),
    gettext_lazy("After you’ve created a user, you’ll be able to edit more user options."),
    gettext_lazy("Change or view list link"),
    gettext_lazy("Error:"),
    gettext_lazy("Model name"),
    gettext_lazy("access attempt expiration"),
    gettext_lazy("access attempt"),
    gettext_lazy("access attempts"),
    gettext_lazy("Attempt Remaining"),
    gettext_lazy("Attempt Time"),
    gettext_lazy("Clean up expired attempts"),
    gettext_lazy("Failed Logins"),
    gettext_lazy("Form Data"),
    gettext_lazy("GET Data"),
    gettext_lazy("HTTP Accept"),
    gettext_lazy("IP Address"),
    gettext_lazy("Locked Out"),
    gettext_lazy("Meta Data"),
    gettext_lazy("Not set"),
    gettext_lazy("Path"),
    gettext_lazy("POST Data"),
    gettext_lazy("User Agent"),
]
