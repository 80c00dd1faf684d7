"""A run: everything that one user message sets off."""

from datetime import timedelta

from django.db import models
from django.db.models.functions import Now
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from chat.models.agent import validate_temperature

LEASE = timedelta(seconds=10)
LONGEST_LEASE = LEASE + timedelta(seconds=1)  # another process may renew one during a query
LIVE = models.Q(state__in=["running", "waiting"])


class RunQuerySet(models.QuerySet["Run"]):
    def live(self) -> "RunQuerySet":
        return self.filter(LIVE)

    def held_by(self, holder: str, **more: object) -> "RunQuerySet":
        return self.filter(state=Run.State.RUNNING, holder=holder, **more)

    def lapsed(self) -> "RunQuerySet":
        # The database's clock is the only one that all processes share.
        return self.filter(state=Run.State.RUNNING, lease_expires_at__lt=Now())

    def leased(self) -> "RunQuerySet":
        until = Now(), Now() + LONGEST_LEASE
        return self.filter(state=Run.State.RUNNING, lease_expires_at__range=until)

    def in_doubt(self) -> "RunQuerySet":
        """Those whose lease has lapsed, or is too long because the clock was set back."""
        lapsed = models.Q(lease_expires_at__lt=Now())
        too_long = models.Q(lease_expires_at__gt=Now() + LONGEST_LEASE)
        return self.filter(lapsed | too_long, state=Run.State.RUNNING)

    def renew(self) -> int:
        return self.update(lease_expires_at=Now() + LEASE)


class Run(models.Model):
    class State(models.TextChoices):
        RUNNING = "running", _("Running")
        WAITING = "waiting", _("Waiting")  # for approval
        DONE = "done", _("Done")
        INCOMPLETE = "incomplete", _("Incomplete")
        FAILED = "failed", _("Failed")
        STOPPED = "stopped", _("Stopped")
        INTERRUPTED = "interrupted", _("Interrupted")

    conversation = models.ForeignKey("chat.Conversation", models.CASCADE, related_name="runs")
    question = models.ForeignKey("chat.Message", models.DO_NOTHING, related_name="+")
    compared_with = models.ForeignKey(
        "chat.Message",
        models.DO_NOTHING,
        null=True,
        blank=True,
        related_name="+",
        help_text="The end of the answer that it stands beside. Such a run moves no leaf.",
    )
    state = models.CharField(_("state"), max_length=20, choices=State, default=State.RUNNING)
    model = models.TextField(_("model"))
    thinking = models.BooleanField()
    effort = models.CharField(max_length=20, blank=True)
    temperature = models.FloatField(null=True, blank=True, validators=[validate_temperature])
    agent_name = models.CharField(_("agent"), max_length=60, blank=True)
    agent_version = models.PositiveIntegerField(
        _("version"),
        null=True,
        blank=True,
        help_text="Empty for a draft, or a prompt of the user's own.",
    )
    max_steps = models.PositiveIntegerField()
    ticket = models.UUIDField(
        null=True, blank=True, help_text="Comes with a form, so that resending it starts nothing."
    )
    holder = models.CharField(max_length=32, blank=True, help_text="The process with the lease.")
    lease_expires_at = models.DateTimeField(null=True, blank=True)
    stop_requested = models.BooleanField(default=False)
    revision = models.PositiveIntegerField(default=0, help_text="Rises when its rows change.")
    created_at = models.DateTimeField(_("created at"), default=timezone.now)
    ended_at = models.DateTimeField(null=True, blank=True)

    objects = RunQuerySet.as_manager()

    class Meta:
        verbose_name = _("run")
        verbose_name_plural = _("runs")
        ordering = ["pk"]
        constraints = [
            models.UniqueConstraint(
                fields=["conversation"], condition=LIVE, name="chat_one_live_run"
            ),
            models.UniqueConstraint(fields=["ticket"], name="chat_ticket_used_once"),
        ]
        indexes = [models.Index(fields=["state"])]

    def __str__(self) -> str:
        return f"run {self.pk}"

    @property
    def is_live(self) -> bool:
        return self.state in (self.State.RUNNING, self.State.WAITING)

    @property
    def is_running(self) -> bool:
        return self.state == self.State.RUNNING
