"""What a user thought of an answer, and the cases that an agent is held to."""

from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from chat.models.fields import ExactJSONField


class Rating(models.Model):
    """It lets the agent's owner read the branch up to `message`, and nothing else."""

    conversation = models.ForeignKey("chat.Conversation", models.CASCADE, related_name="ratings")
    # The last message of the answer.
    message = models.OneToOneField("chat.Message", models.CASCADE, related_name="rating")
    is_good = models.BooleanField()
    note = models.TextField(blank=True)
    agent = models.ForeignKey(
        "chat.Agent", models.SET_NULL, null=True, blank=True, related_name="ratings"
    )
    agent_version = models.PositiveIntegerField(null=True, blank=True)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["-pk"]
        default_permissions = ()

    def __str__(self) -> str:
        return f"rating {self.pk}"


class Case(models.Model):
    """It asks `question`, or else the rated turn with its original history."""

    agent = models.ForeignKey("chat.Agent", models.CASCADE, related_name="cases")
    name = models.CharField(_("name"), max_length=200)
    question = models.TextField(blank=True)
    rating = models.OneToOneField(
        Rating, models.CASCADE, null=True, blank=True, related_name="case"
    )
    calls = ExactJSONField(default=list, blank=True)
    not_calls = ExactJSONField(default=list, blank=True)
    contains = ExactJSONField(default=list, blank=True)
    not_contains = ExactJSONField(default=list, blank=True)
    rubric = models.TextField(blank=True)
    results = ExactJSONField(default=dict, blank=True, help_text="By the tool's name.")

    class Meta:
        ordering = ["pk"]
        default_permissions = ()
        constraints = [models.UniqueConstraint(fields=["agent", "name"], name="chat_case_name")]

    def __str__(self) -> str:
        return f"case {self.pk}"
