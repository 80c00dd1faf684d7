"""Messages and their tool calls."""

from django.conf import settings
from django.db import models
from django.utils import timezone

from chat.agent.events import Compacted, Passback, ToolResult, Usage
from chat.agent.messages import AssistantMessage, Node, ToolUse
from chat.files.file import File, Label, question_with
from chat.models.attachment import Attachment
from chat.models.fields import ExactJSONField
from chat.models.model_call import Cost, ModelCall, total_usage


class Message(models.Model):
    class Role(models.TextChoices):
        USER = "user"
        ASSISTANT = "assistant"
        SUMMARY = "summary"

    class State(models.TextChoices):
        STREAMING = "streaming"
        COMPLETE = "complete"
        INCOMPLETE = "incomplete"  # cut off, filtered, refused or empty
        FAILED = "failed"
        STOPPED = "stopped"
        INTERRUPTED = "interrupted"

    conversation = models.ForeignKey("chat.Conversation", models.CASCADE, related_name="messages")
    parent = models.ForeignKey("self", models.DO_NOTHING, null=True, blank=True, related_name="+")
    run = models.ForeignKey(
        "chat.Run", models.DO_NOTHING, null=True, blank=True, related_name="replies"
    )
    role = models.CharField(max_length=20, choices=Role)
    state = models.CharField(max_length=20, choices=State, default=State.COMPLETE)
    content = models.TextField(blank=True)
    files = ExactJSONField(default=list, blank=True, help_text="Labels of the attached files.")
    reasoning_content = models.TextField(blank=True)
    reasoning_ms = models.PositiveIntegerField(default=0)
    passback = ExactJSONField(default=list, blank=True)
    model = models.TextField(blank=True)
    notice = models.TextField(blank=True, help_text="Why the run ended here without an answer.")
    summarised = models.PositiveIntegerField(
        default=0, help_text="For a summary: how many messages, from the root, it stands for."
    )
    clipped = models.PositiveIntegerField(
        default=0, help_text="For a summary: in how many messages tool results are cut very short."
    )
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        return f"{self.role} message {self.pk}"

    @property
    def usage(self) -> Usage | None:
        """What the calls for this message used, or None if the provider did not say."""
        return total_usage(self.own_calls)

    @property
    def cost(self) -> Cost:
        return Cost.of(self.own_calls)

    @property
    def own_calls(self) -> list[ModelCall]:
        """The call for a title is filed under an answer, but had no part in it."""
        return [call for call in self.model_calls.all() if call.purpose != call.Purpose.TITLE]

    @property
    def retry(self) -> ModelCall | None:
        """The failed call after which this message waits, or is being tried again."""
        failed = [call for call in self.model_calls.all() if call.retry_in_ms]
        return failed[-1] if failed and self.state == self.State.STREAMING else None

    @property
    def labels(self) -> list[Label]:
        return [Label.from_json(label) for label in self.files]

    def load_files(self) -> tuple[File, ...]:
        return Attachment.objects.load(self.conversation_id, self.labels) if self.files else ()

    def value(self, with_files: bool = True) -> Node:
        """Files cost a query and their bytes, which an estimate can do without."""
        if self.role == self.Role.USER:
            return question_with(self.content, self.load_files() if with_files else ())
        if self.role == self.Role.SUMMARY:
            problem = "" if self.state == self.State.COMPLETE else self.notice or self.state
            return Compacted(self.content, self.summarised, self.clipped, problem)
        return AssistantMessage(
            content=self.content,
            reasoning_content=self.reasoning_content,
            tool_calls=tuple(call.value() for call in self.tool_calls.all()),
            passback=tuple(Passback(item["kind"], item["data"]) for item in self.passback),
            model=self.model,
        )


class ToolCall(models.Model):
    class State(models.TextChoices):
        PENDING = "pending"
        WAITING = "waiting", "Needs approval"
        RUNNING = "running"
        DONE = "done"
        ERROR = "error"
        NOT_RUN = "not_run", "Not run"
        STOPPED = "stopped"
        UNKNOWN = "unknown", "Outcome unknown"
        DENIED = "denied"

    class Decision(models.TextChoices):
        ALLOWED = "allowed"
        ALWAYS = "always", "Always allowed"
        DENIED = "denied"

    message = models.ForeignKey(Message, models.CASCADE, related_name="tool_calls")
    call_id = models.TextField()
    name = models.TextField()
    arguments = models.TextField(blank=True, help_text="As the model sent them.")
    state = models.CharField(max_length=20, choices=State, default=State.PENDING)
    result = models.TextField(blank=True)
    started_at = models.DateTimeField(null=True, blank=True)
    duration_ms = models.PositiveIntegerField(null=True, blank=True)
    decision = models.CharField(max_length=20, choices=Decision, blank=True)
    decided_by = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.SET_NULL, null=True, blank=True, related_name="+"
    )
    decided_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        return f"{self.name} ({self.call_id})"

    @property
    def has_result(self) -> bool:
        return self.state not in (self.State.PENDING, self.State.WAITING, self.State.RUNNING)

    def value(self) -> ToolUse:
        result = ToolResult(self.call_id, self.result, is_error=self.state != self.State.DONE)
        return ToolUse(self.call_id, self.name, self.arguments, result if self.has_result else None)
