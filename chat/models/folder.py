"""A folder: a name under which a user keeps some of their conversations."""

import uuid
from typing import Any

from django.conf import settings
from django.db import models, transaction
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from chat.models.locks import take_turn

MAX_FOLDERS = 1000
NAME_LENGTH = 200


class TooManyFolders(Exception):
    """The user has `MAX_FOLDERS` already."""


class FolderQuerySet(models.QuerySet["Folder"]):
    def held_by(self, owner_id: Any) -> "FolderQuerySet":
        """Their folders, which nobody else adds to, renames or deletes in this transaction."""
        take_turn(f"folders of {owner_id}")
        return self.filter(owner=owner_id)

    @transaction.atomic
    def named(self, owner_id: Any, name: str) -> "Folder":
        """Their folder of this name, which is made if they have none."""
        own = self.held_by(owner_id)
        if folder := own.filter(name=name).first():
            return folder
        if own.count() >= MAX_FOLDERS:
            raise TooManyFolders
        return self.create(owner_id=owner_id, name=name)

    def names_of(self, user: Any) -> dict[uuid.UUID, str]:
        """By id, in an order that does not depend on the database's collation."""
        found = self.filter(owner=user).values_list("pk", "name")
        return dict(sorted(found, key=lambda each: (each[1].casefold(), each[1])))


class Folder(models.Model):
    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="chat_folders")
    name = models.CharField(max_length=NAME_LENGTH)

    objects = FolderQuerySet.as_manager()

    class Meta:
        verbose_name = gettext_lazy("folder")
        verbose_name_plural = gettext_lazy("folders")
        constraints = [models.UniqueConstraint(fields=["owner", "name"], name="chat_folder_name")]

    def __str__(self) -> str:
        # Django may show this to staff who may not read the name.
        return _("Folder %s") % str(self.pk)[:8]
