"""The index by which a request to `/v1/` finds the messages that it repeats."""

from django.db import models


class Prefix(models.Model):
    """A token's history that ends in this message. A reply's results make a second one."""

    message = models.ForeignKey("chat.Message", models.CASCADE, related_name="prefixes")
    digest = models.CharField(max_length=120, help_text="Of the whole history, after its scope.")
    reply_digest = models.CharField(
        max_length=64,
        blank=True,
        db_index=True,
        help_text="Of the user and this reply alone, if it came with reasoning.",
    )

    class Meta:
        indexes = [models.Index(fields=["digest", "id"], name="chat_prefix_latest")]

    def __str__(self) -> str:
        return f"prefix {self.digest[:8]}"
