"""API tokens. Only a hash is stored, so a token is shown once."""

import secrets
from collections.abc import Sequence
from hashlib import sha256
from typing import Any

from django.conf import settings
from django.db import models, transaction
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

PREFIX = "as-"


def digest(secret: str) -> str:
    # These secrets are long and random, so a slow password hash would add nothing.
    return sha256(secret.encode()).hexdigest()


class ApiTokenManager(models.Manager["ApiToken"]):
    def issue(self, user: Any, **terms: Any) -> str:
        token = PREFIX + secrets.token_urlsafe(32)
        self.store(user, token, **terms)
        return token

    @transaction.atomic
    def store(self, user: Any, token: str, agents: Sequence[Any] = (), **fields: Any) -> None:
        """With `agents`, it is limited to those."""
        fields |= {"begins_with": token[:8], "is_limited": bool(agents)}
        row, is_new = self.get_or_create(user=user, digest=digest(token), defaults=fields)
        if is_new:
            row.agents.add(*agents)

    def find(self, token: str) -> "ApiToken | None":
        """None if it is unknown or its user is inactive. It may have expired."""
        found = self.select_related("user").filter(digest=digest(token)).first()
        return found if found and found.user.is_active else None


class ApiToken(models.Model):
    user = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.CASCADE, related_name="chat_tokens", verbose_name=_("user")
    )
    digest = models.CharField(max_length=64, unique=True, editable=False)
    begins_with = models.CharField(_("begins with"), max_length=8)
    name = models.CharField(_("name"), max_length=60, blank=True)
    expires_at = models.DateTimeField(_("expires at"), null=True, blank=True)
    # A field of its own, so that deleting the last of its agents does not lift the limit.
    is_limited = models.BooleanField(_("only for these agents"), default=False)
    agents = models.ManyToManyField(
        "chat.Agent", blank=True, related_name="+", verbose_name=_("agents")
    )
    created_at = models.DateTimeField(_("created at"), default=timezone.now)

    objects = ApiTokenManager()

    class Meta:
        verbose_name = _("API token")
        verbose_name_plural = _("API tokens")
        ordering = ["-pk"]

    def __str__(self) -> str:
        return f"{self.begins_with}…"

    @property
    def label(self) -> str:
        return self.name or str(self)

    @property
    def is_expired(self) -> bool:
        return self.expires_at is not None and self.expires_at <= timezone.now()
