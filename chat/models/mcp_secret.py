"""What users' accounts at MCP servers need kept: tokens, unfinished sign-ins and tool lists."""

from base64 import urlsafe_b64encode
from collections.abc import Iterable
from datetime import timedelta
from typing import TYPE_CHECKING, Any

from django.conf import settings
from django.db import models, transaction
from django.utils import timezone
from django.utils.crypto import salted_hmac

from chat.models.locks import take_turn

if TYPE_CHECKING:
    from cryptography.fernet import MultiFernet


def _cipher(key: str) -> "MultiFernet":
    """Each row has its own, so a value that is copied to another user's row cannot be read."""
    from cryptography.fernet import Fernet, MultiFernet  # most servers never load it

    secrets = [settings.SECRET_KEY, *settings.SECRET_KEY_FALLBACKS]
    derived = (salted_hmac("chat.McpSecret", key, each, algorithm="sha256") for each in secrets)
    return MultiFernet([Fernet(urlsafe_b64encode(each.digest())) for each in derived])


class McpSecretManager(models.Manager["McpSecret"]):
    def read(self, keys: Iterable[str]) -> dict[str, str]:
        """Without those that have expired, or were written under another `SECRET_KEY`."""
        rows = self.filter(key__in=keys).exclude(expires_at__lte=timezone.now())
        return {row.key: value for row in rows if (value := row.decrypted()) is not None}

    @transaction.atomic
    def swap(
        self, user_id: Any, key: str, expected: str | None, value: str | None, seconds: int | None
    ) -> bool:
        """Store `value` if the present one is `expected`. None stands for no value."""
        take_turn(f"mcp {key}")
        if self.read([key]).get(key) != expected:
            return False
        if value is None:
            self.filter(key=key).delete()
            return True
        now = timezone.now()
        fields = {
            "encrypted": _cipher(key).encrypt(value.encode()).decode(),
            "expires_at": None if seconds is None else now + timedelta(seconds=seconds),
        }
        if not self.filter(key=key).update(**fields):
            self.filter(expires_at__lte=now).delete()
            self.create(user_id=user_id, key=key, **fields)
        return True


class McpSecret(models.Model):
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    key = models.CharField(max_length=200, unique=True)
    encrypted = models.TextField()
    expires_at = models.DateTimeField(null=True, blank=True, db_index=True)

    objects = McpSecretManager()

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return self.key

    def decrypted(self) -> str | None:
        from cryptography.fernet import InvalidToken

        try:
            return _cipher(self.key).decrypt(self.encrypted).decode()
        except InvalidToken:
            return None
