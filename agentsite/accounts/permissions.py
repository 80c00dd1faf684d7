"""Names permissions in the reader's language. Django stores their names in English."""

from typing import Any

from django.contrib.auth.models import Permission
from django.utils.translation import gettext, gettext_noop

STANDARD = {
    "add": gettext_noop("Can add %(name)s"),
    "change": gettext_noop("Can change %(name)s"),
    "delete": gettext_noop("Can delete %(name)s"),
    "view": gettext_noop("Can view %(name)s"),
}


class NamedPermissions:
    """For the admin of a model that holds permissions."""

    def formfield_for_manytomany(self, db_field: Any, request: Any = None, **kwargs: Any) -> Any:
        field = super().formfield_for_manytomany(db_field, request, **kwargs)  # type: ignore[misc]
        if field and db_field.related_model is Permission:
            field.label_from_instance = _label
        return field


def _label(permission: Permission) -> str:
    kind = permission.content_type
    action, _, model = permission.codename.partition("_")
    if action in STANDARD and model == kind.model:
        return f"{kind} | {gettext(STANDARD[action]) % {'name': kind.name}}"
    return f"{kind} | {gettext(permission.name)}"
