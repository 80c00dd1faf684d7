"""A model call: one HTTP request to a provider, with its options and its ending."""

from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal

from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from chat.agent.events import Usage
from chat.models.fields import ExactJSONField, NoticeField


class ModelCall(models.Model):
    class Purpose(models.TextChoices):
        ANSWER = "answer", _("Answer")
        SUMMARY = "summary", _("Summary")
        TITLE = "title", _("Title")

    class State(models.TextChoices):
        OPEN = "open", _("Open")
        FINISHED = "finished", _("Finished")
        FAILED = "failed", _("Failed")
        STOPPED = "stopped", _("Stopped")
        INTERRUPTED = "interrupted", _("Interrupted")

    conversation = models.ForeignKey(
        "chat.Conversation", models.CASCADE, related_name="model_calls"
    )
    run = models.ForeignKey(
        "chat.Run", models.CASCADE, null=True, blank=True, related_name="model_calls"
    )
    message = models.ForeignKey(
        "chat.Message", models.DO_NOTHING, null=True, blank=True, related_name="model_calls"
    )
    leaf = models.ForeignKey(
        "chat.Message",
        models.DO_NOTHING,
        null=True,
        blank=True,
        related_name="+",
        help_text="The request was derived from the path that ends here.",
    )
    purpose = models.CharField(_("purpose"), max_length=20, choices=Purpose, default=Purpose.ANSWER)
    profile = models.CharField(max_length=40)
    model = models.TextField(_("model"))
    url = models.TextField(blank=True)
    options = ExactJSONField()
    excerpt = ExactJSONField(null=True, blank=True, help_text="What a summary call reads.")
    request_digest = models.CharField(
        max_length=64, blank=True, help_text="Of the caller's request, if it came through /v1/."
    )
    estimated_tokens = models.PositiveIntegerField(default=0, help_text="Our count of the request.")
    window = models.PositiveIntegerField(default=0, help_text="The model's, as configured.")

    state = models.CharField(_("state"), max_length=20, choices=State, default=State.OPEN)
    status = models.PositiveSmallIntegerField(null=True, blank=True)
    stop_reason = models.CharField(max_length=20, blank=True)
    error = NoticeField(blank=True)
    warning = NoticeField(blank=True)
    input_tokens = models.PositiveIntegerField(null=True, blank=True)
    output_tokens = models.PositiveIntegerField(default=0)
    cached_tokens = models.PositiveIntegerField(default=0)
    reasoning_tokens = models.PositiveIntegerField(default=0)
    cache_written_tokens = models.PositiveIntegerField(default=0)
    cost = models.DecimalField(
        max_digits=20,
        decimal_places=10,
        null=True,
        blank=True,
        help_text="In US dollars, at the price of the day. Empty if unknown.",
    )
    retry_in_ms = models.PositiveIntegerField(
        null=True, blank=True, help_text="The wait before the next try; 0 after an overflow."
    )
    started_at = models.DateTimeField(_("started at"), default=timezone.now)
    first_token_ms = models.PositiveIntegerField(null=True, blank=True)
    duration_ms = models.PositiveIntegerField(null=True, blank=True)

    class Meta:
        verbose_name = _("model call")
        verbose_name_plural = _("model calls")
        ordering = ["pk"]
        indexes = [
            models.Index(
                fields=["request_digest", "started_at"],
                condition=~models.Q(request_digest=""),
                name="chat_relayed_request",
            )
        ]

    def __str__(self) -> str:
        return f"model call {self.pk}"

    @property
    def is_imported(self) -> bool:
        """Whether another installation made it, and paid. A file brings no address."""
        return not self.url

    @property
    def is_relayed(self) -> bool:
        """Whether its request is a caller's own, and not derived from the messages."""
        return bool(self.request_digest)

    @property
    def bill(self) -> "Cost":
        return Cost.of([self])

    @property
    def usage(self) -> Usage | None:
        if self.input_tokens is None:
            return None
        return Usage(
            self.input_tokens,
            self.output_tokens,
            self.cached_tokens,
            self.reasoning_tokens,
            self.cache_written_tokens,
        )

    @usage.setter
    def usage(self, usage: Usage) -> None:
        self.input_tokens = usage.input
        self.output_tokens = usage.output
        self.cached_tokens = usage.cached
        self.reasoning_tokens = usage.reasoning
        self.cache_written_tokens = usage.cache_written


@dataclass(frozen=True, slots=True)
class Cost:
    """The sum over some calls. If it is not whole, the price of one of them is unknown."""

    dollars: Decimal
    is_whole: bool

    @classmethod
    def of(cls, calls: Iterable[ModelCall]) -> "Cost":
        # A request that was refused, never arrived or is still open has no bill yet.
        costs = [call.cost for call in calls if call.status == 200]
        return cls(sum(filter(None, costs), Decimal(0)), None not in costs)


def total_usage(calls: Iterable[ModelCall]) -> Usage | None:
    """None if the provider reported it for none of them."""
    reported = [usage for call in calls if (usage := call.usage)]
    return sum(reported, Usage()) if reported else None
