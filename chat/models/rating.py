"""What a user thought of an answer, and the cases that an agent is held to."""

from typing import Any

from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from chat.models.fields import ExactJSONField
from chat.models.message import Message


class RatingQuerySet(models.QuerySet["Rating"]):
    def standing(self) -> "RatingQuerySet":
        """Not those whose conversation is being imported or deleted."""
        return self.filter(conversation__hidden_at=None)


class CaseQuerySet(models.QuerySet["Case"]):
    def of(self, agent: Any) -> "CaseQuerySet":
        return self.filter(agent=agent, rating__conversation__hidden_at=None)


class Rating(models.Model):
    """It lets the agent's owner read the branch up to `message`, and nothing else."""

    conversation = models.ForeignKey("chat.Conversation", models.CASCADE, related_name="ratings")
    # The last message of the answer.
    message = models.OneToOneField("chat.Message", models.CASCADE, related_name="rating")
    is_good = models.BooleanField(_("good"))
    note = models.TextField(_("note"), blank=True)
    agent = models.ForeignKey(
        "chat.Agent",
        models.SET_NULL,
        null=True,
        blank=True,
        related_name="ratings",
        verbose_name=_("agent"),
    )
    agent_version = models.PositiveIntegerField(_("version"), null=True, blank=True)
    created_at = models.DateTimeField(_("created at"), default=timezone.now)

    objects = RatingQuerySet.as_manager()

    class Meta:
        verbose_name = _("rating")
        verbose_name_plural = _("ratings")
        ordering = ["-pk"]
        default_permissions = ()

    def __str__(self) -> str:
        return _("Rating %s") % self.pk

    def branch(self) -> list[Message]:
        """All that it shares."""
        return self.conversation.tree().path(self.message_id)

    @property
    def rubric(self) -> str:
        """What its case begins with. A note alone could be read as a wish or as a complaint."""
        if self.is_good or not self.note:
            return ""
        words = _("The answer gives no cause for this complaint about an earlier one: %(note)s")
        return words % {"note": self.note}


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

    objects = CaseQuerySet.as_manager()

    class Meta:
        ordering = ["pk"]
        default_permissions = ()
        constraints = [models.UniqueConstraint(fields=["agent", "name"], name="chat_case_name")]

    def __str__(self) -> str:
        return f"case {self.pk}"

    @property
    def is_standard(self) -> bool:
        """Whether new answers are held to the rated one, which was good and did not end early."""
        return bool(self.rating and self.rating.is_good and not self.rating.message.notice)

    @property
    def can_fail(self) -> bool:
        checks = self.calls, self.not_calls, self.contains, self.not_contains, self.rubric
        return any(checks) or self.is_standard
