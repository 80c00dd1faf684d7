"""What the app asks of a user, and which one a command acts as.

A host's model may lack `PermissionsMixin` and `is_staff`.
"""

from typing import Any

from django.apps import apps
from django.contrib.auth import get_user_model
from django.core.management import CommandError
from django.db import transaction

from chat import conf
from chat.models.locks import take_turn


def is_permitted(user: Any, permission: str) -> bool:
    """Whether the user has `permission`, where "" asks for none."""
    return not permission or (hasattr(user, "has_perm") and bool(user.has_perm(permission)))


def is_staff(user: Any) -> bool:
    return bool(getattr(user, "is_staff", False))


def groups_of(user: Any) -> Any:
    return user.groups.all() if hasattr(user, "groups") else []


OWNER_NAME = "owner"


def create_owner() -> None:
    """On a database with no user, add a superuser without a password. A host makes its own."""
    users: Any = get_user_model()._default_manager
    if apps.is_installed("agentsite") and not users.exists():
        with transaction.atomic():
            take_turn("create_owner")
            if not users.exists():
                users.create_superuser(OWNER_NAME)


def owner() -> Any:
    """The user that `AGENT_OWNER` names, or else the first active superuser, or None."""
    if name := conf.option("AGENT_OWNER"):
        return _active_user(name)
    model = get_user_model()
    if "is_superuser" not in {field.name for field in model._meta.fields}:
        return None
    superusers = model._default_manager.filter(is_superuser=True).order_by("pk")
    return next((user for user in superusers if user.is_active), None)


def command_user(name: str | None) -> Any:
    """The named user, or by default the owner."""
    create_owner()
    if not (name := name or conf.option("AGENT_OWNER")):
        if user := owner():
            return user
        raise CommandError(
            "There is no active superuser. Add one with createsuperuser, or set AGENT_OWNER."
        )
    if user := _active_user(name):
        return user
    raise CommandError(f"There is no active user named {name!r}.")


def _active_user(name: str) -> Any:
    model = get_user_model()
    user = model._default_manager.filter(**{model.USERNAME_FIELD: name}).first()
    return user if user and user.is_active else None
