"""A link that shows a branch of a conversation as it was, to people who do not own it."""

import secrets
from typing import Any

from django.db import models
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from chat import conf
from chat.models.fields import ExactJSONField

SHARED_FILES = "shared_files"  # stands in for whichever tool returned them


def new_token() -> str:
    return secrets.token_urlsafe(24)


class ShareQuerySet(models.QuerySet["Share"]):
    def standing(self) -> "ShareQuerySet":
        """Not those whose conversation is being deleted. `messages` is read only when asked for."""
        return self.filter(conversation__hidden_at=None).defer("messages")

    def of(self, user: Any) -> "ShareQuerySet":
        return self.standing().filter(conversation__owner=user)

    def opened_by(self, token: str) -> "Share | None":
        share = self.standing().select_related("conversation__owner").filter(token=token).first()
        owner = share.conversation.owner if share else None
        return share if owner and owner.is_active else None


class Share(models.Model):
    conversation = models.ForeignKey(
        "chat.Conversation", models.CASCADE, related_name="shares", verbose_name=_("conversation")
    )
    token = models.CharField(max_length=32, unique=True, default=new_token, editable=False)
    title = models.CharField(max_length=200, blank=True)
    messages = ExactJSONField(default=list, help_text="All that it shows. They never change.")
    digest = models.CharField(max_length=64, help_text="Of what it shows, and to whom.")
    has_steps = models.BooleanField(_("With reasoning and tool calls"), default=False)
    is_public = models.BooleanField(_("Anyone with the link"), default=False)
    created_at = models.DateTimeField(_("created at"), default=timezone.now)

    objects = ShareQuerySet.as_manager()

    class Meta:
        verbose_name = _("shared link")
        verbose_name_plural = _("shared links")
        ordering = ["-pk"]
        default_permissions = ("view", "delete")
        constraints = [
            models.UniqueConstraint(fields=["conversation", "digest"], name="chat_shared_once")
        ]

    def __str__(self) -> str:
        return _("Shared link %s") % self.pk

    @property
    def address(self) -> str:
        """Not `get_absolute_url`, which the admin would give to staff who may not read it."""
        return reverse("chat:shared", args=[self.token])

    @property
    def needs_sign_in(self) -> bool:
        return not (self.is_public and conf.allows_public_shares())
