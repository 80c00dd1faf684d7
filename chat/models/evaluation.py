"""One state of an agent held to a list of cases, and how each attempt at each case went."""

import uuid
from collections.abc import Iterable
from datetime import timedelta
from decimal import Decimal

from django.conf import settings
from django.db import models
from django.db.models.functions import Now
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from chat.agent.notices import Notice
from chat.models.agent import AgentVersion
from chat.models.conversation import Conversation
from chat.models.fields import ExactJSONField, NoticeField, NoticeListField
from chat.models.model_call import Cost
from chat.models.run import LONGEST_LEASE


def _is_leased() -> models.Q:
    return models.Q(
        lease_expires_at__isnull=False, lease_expires_at__range=(Now(), Now() + LONGEST_LEASE)
    )


class EvaluationQuerySet(models.QuerySet["Evaluation"]):
    def running(self) -> "EvaluationQuerySet":
        return self.filter(_is_leased())

    def idle(self) -> "EvaluationQuerySet":
        """No process holds them. Those with no `ended_at` were interrupted, or have not begun."""
        return self.filter(~_is_leased())


class Evaluation(models.Model):
    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    owner = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.CASCADE, related_name="chat_evaluations"
    )
    # Empty for an agent that is only a file.
    agent = models.ForeignKey(
        "chat.Agent", models.CASCADE, null=True, blank=True, related_name="evaluations"
    )
    agent_name = models.CharField(max_length=60, blank=True)
    agent_version = models.PositiveIntegerField(
        null=True, blank=True, help_text="Empty for a draft or a file."
    )
    content = ExactJSONField(default=dict, help_text="That of the version, draft or file.")
    name = NoticeField(blank=True, help_text="What it changed.")
    suite = models.TextField(blank=True, help_text="The file's path. Empty for stored cases.")
    model = models.TextField(help_text="The one that answers, whatever the content says.")
    judge_model = models.TextField(blank=True, help_text="Empty if there is no judge.")
    repeat = models.PositiveIntegerField(default=1)
    live_tools = models.BooleanField(default=False)
    # It has no messages. It holds the documents of an agent that is only a file.
    library = models.ForeignKey(
        "chat.Conversation", models.SET_NULL, null=True, blank=True, related_name="+"
    )
    holder = models.CharField(max_length=32, blank=True, help_text="Whoever has the lease.")
    lease_expires_at = models.DateTimeField(null=True, blank=True)
    stop_requested = models.BooleanField(default=False)
    duration = models.DurationField(default=timedelta, help_text="Without its interruptions.")
    created_at = models.DateTimeField(default=timezone.now)
    ended_at = models.DateTimeField(null=True, blank=True, help_text="When nothing was pending.")

    objects = EvaluationQuerySet.as_manager()

    class Meta:
        ordering = ["-created_at"]
        default_permissions = ()

    def __str__(self) -> str:
        return f"evaluation {str(self.pk)[:8]}"

    def is_running(self) -> bool:
        return Evaluation.objects.running().filter(pk=self.pk).exists()

    def undecided(self) -> Notice | None:
        """A warning if cases passed on verdicts that changed with the order of the answers."""
        # A pass has no other reason.
        doubted = self.results.filter(outcome=Result.Outcome.PASSED).exclude(reasons=[])
        count = doubted.values("name").order_by().distinct().count()
        return Notice("cases_undecided", count=count) if count else None

    def version(self) -> AgentVersion:
        """What is evaluated, as an unsaved version."""
        return AgentVersion(**self.content)


class Result(models.Model):
    """All of an evaluation's are stored when it is made, as pending."""

    class Outcome(models.TextChoices):
        PENDING = "pending", _("Pending")
        PASSED = "passed", _("Passed")
        FAILED = "failed", _("Failed")
        ERROR = "error", _("Error")

    evaluation = models.ForeignKey(Evaluation, models.CASCADE, related_name="results")
    name = models.TextField(help_text="The case's.")
    digest = models.CharField(max_length=64, blank=True, help_text="Changes with the case.")
    case = models.ForeignKey("chat.Case", models.SET_NULL, null=True, blank=True, related_name="+")
    # Its conversations hold copies of the rated branch, even when the case is gone.
    rating = models.ForeignKey(
        "chat.Rating", models.CASCADE, null=True, blank=True, related_name="+"
    )
    attempt = models.PositiveIntegerField(default=1)
    outcome = models.CharField(max_length=20, choices=Outcome, default=Outcome.PENDING)
    reasons = NoticeListField(default=list, blank=True)
    # The one that answered. `conversations` has this and the judge's.
    conversation = models.ForeignKey(
        "chat.Conversation", models.SET_NULL, null=True, blank=True, related_name="+"
    )
    cost = models.DecimalField(
        max_digits=20,
        decimal_places=10,
        default=Decimal(0),
        help_text="In US dollars, with the judge's calls.",
    )
    is_cost_whole = models.BooleanField(default=True, help_text="Whether every call had a price.")
    duration_ms = models.PositiveIntegerField(
        null=True, blank=True, help_text="Of the answer, without the judge."
    )
    ended_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        ordering = ["pk"]
        default_permissions = ()

    def __str__(self) -> str:
        return f"result {self.pk}"

    def add_cost(self, cost: Cost) -> None:
        self.cost += cost.dollars
        self.is_cost_whole = self.is_cost_whole and cost.is_whole

    def judge_conversations(self) -> models.QuerySet[Conversation]:
        others = self.conversations.filter(~models.Q(pk=self.conversation_id))
        return others.filter(kind=Conversation.Kind.EVALUATION).order_by("created_at")


def total_cost(results: Iterable[Result]) -> Cost:
    results = list(results)
    dollars = sum((result.cost for result in results), Decimal(0))
    return Cost(dollars, all(result.is_cost_whole for result in results))
