"""What a user has chosen in the page, kept for their other conversations and devices."""

from typing import Any

from django.conf import settings
from django.db import models


class PreferencesQuerySet(models.QuerySet["Preferences"]):
    def of(self, user_id: Any) -> "Preferences":
        """A user who has chosen nothing has no row, and gets the defaults."""
        return self.filter(pk=user_id).first() or self.model(user_id=user_id)

    def remember(self, user_id: Any, **choices: Any) -> None:
        """Stores these fields and leaves the others, in one statement."""
        row = self.model(user_id=user_id, **choices)
        self.bulk_create(
            [row], update_conflicts=True, update_fields=list(choices), unique_fields=["user"]
        )


class Preferences(models.Model):
    user = models.OneToOneField(
        settings.AUTH_USER_MODEL, models.CASCADE, primary_key=True, related_name="chat_preferences"
    )
    model = models.CharField(max_length=300, blank=True, help_text="Empty for the default.")
    thinking = models.BooleanField(null=True)
    effort = models.CharField(max_length=20, blank=True)
    steps_open = models.BooleanField(default=False, help_text="Of a finished answer.")

    objects = PreferencesQuerySet.as_manager()

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"preferences of user {self.pk}"
