"""Messages and their tool calls."""

from collections.abc import Callable, Iterable, Sequence
from copy import copy
from functools import partial
from itertools import chain, count
from typing import Any

from django.conf import settings
from django.db import models
from django.utils import timezone
from django.utils.functional import cached_property
from django.utils.translation import gettext_lazy as _

from chat.agent.events import Compacted, Passback, ToolResult, Usage
from chat.agent.files import Label, ReadFile
from chat.agent.messages import AssistantMessage, Node, ToolUse
from chat.agent.tree import Tree
from chat.files.file import question_with
from chat.models.attachment import Attachment
from chat.models.bulk import batches
from chat.models.fields import ExactJSONField, NoticeField
from chat.models.model_call import Cost, ModelCall, total_usage

LoadFiles = Callable[[Sequence[Label]], tuple[ReadFile, ...]]

ROLE_NAMES = {
    "user": _("User"),
    "assistant": _("Assistant"),
    "system": _("System"),
    "developer": _("Developer"),
    "tool": _("Tool"),
}


class MessageQuerySet(models.QuerySet["Message"]):
    def create_without_calls(self, **values: Any) -> "Message":
        message = self.create(**values)
        message.tool_call_list, message.model_call_list = [], []
        return message

    def with_ratings(self) -> "MessageQuerySet":
        return self.annotate(is_rated_good=models.F("rating__is_good"))

    def to_show(self) -> list["Message"]:
        """With all that a page shows of them, so that rendering takes no query."""
        rows = list(self.with_ratings())
        ids = [message.pk for message in rows]
        tool_calls = ToolCall.objects.filter(message__in=ids).select_related("decided_by")
        messages = with_calls(rows, tool_calls, ModelCall.objects.filter(message__in=ids))
        for message in messages:
            _ = message.can_go_on
        return messages


class Message(models.Model):
    is_rated_good: bool | None = None  # from `with_ratings`

    class Role(models.TextChoices):
        USER = "user", _("User")
        ASSISTANT = "assistant", _("Assistant")
        SUMMARY = "summary", _("Summary")

    class State(models.TextChoices):
        STREAMING = "streaming", _("Streaming")
        COMPLETE = "complete", _("Complete")
        INCOMPLETE = "incomplete", _("Incomplete")  # cut off, filtered, refused or empty
        FAILED = "failed", _("Failed")
        STOPPED = "stopped", _("Stopped")
        INTERRUPTED = "interrupted", _("Interrupted")

    conversation = models.ForeignKey("chat.Conversation", models.CASCADE, related_name="messages")
    parent = models.ForeignKey("self", models.DO_NOTHING, null=True, blank=True, related_name="+")
    run = models.ForeignKey(
        "chat.Run", models.DO_NOTHING, null=True, blank=True, related_name="replies"
    )
    role = models.CharField(max_length=20, choices=Role)
    sent_as = models.TextField(
        blank=True, help_text="The role that a caller of /v1/ gave it, if that is none of ours."
    )
    state = models.CharField(max_length=20, choices=State, default=State.COMPLETE)
    content = models.TextField(blank=True)
    files = ExactJSONField(default=list, blank=True, help_text="Labels of the attached files.")
    reasoning_content = models.TextField(blank=True)
    reasoning_ms = models.PositiveIntegerField(default=0)
    passback = ExactJSONField(default=list, blank=True)
    model = models.TextField(blank=True)
    notice = NoticeField(blank=True, help_text="Why the run ended here without an answer.")
    summarised = models.PositiveIntegerField(
        default=0, help_text="For a summary: how many messages, from the root, it stands for."
    )
    clipped = models.PositiveIntegerField(
        default=0, help_text="For a summary: in how many messages tool results are cut very short."
    )
    created_at = models.DateTimeField(default=timezone.now)

    objects = MessageQuerySet.as_manager()

    class Meta:
        verbose_name = _("message")
        verbose_name_plural = _("messages")
        ordering = ["pk"]

    def __str__(self) -> str:
        return f"{self.role} message {self.pk}"

    @cached_property
    def tool_call_list(self) -> list["ToolCall"]:
        """Whoever holds the calls already sets this and the next, and spares the query."""
        return list(self.tool_calls.all())

    @cached_property
    def model_call_list(self) -> list[ModelCall]:
        return list(self.model_calls.all())

    def changed(self, **values: Any) -> "Message":
        """A copy with these values, which is not saved yet."""
        vars(message := copy(self)).update(values)
        return message

    @property
    def speaker(self) -> str:
        """The name of its role, as it was sent."""
        role = self.sent_as or self.role
        return str(ROLE_NAMES.get(role, role))

    @property
    def short_model(self) -> str:
        """Without its provider, which another product's export or a copy does not name."""
        return self.model.split(":", 1)[-1] if self.run_id else self.model

    @property
    def is_waiting(self) -> bool:
        return any(call.state == ToolCall.State.WAITING for call in self.tool_call_list)

    @property
    def can_go_on(self) -> bool:
        """Whether an answer ended early here. A summary asked for by hand holds none up."""
        if not self.notice or self.role != self.Role.SUMMARY:
            return bool(self.notice)
        if self.state == self.State.FAILED:
            return False  # the run goes on without the summary, if it has a question to answer
        before = self.parent
        return before is not None and (
            before.role == self.Role.USER or bool(before.notice or before.tool_call_list)
        )

    @property
    def can_be_rated(self) -> bool:
        """Whether an answer to a question ends here."""
        has_ended = self.role == self.Role.ASSISTANT and self.state != self.State.STREAMING
        return has_ended and bool(self.parent_id and (self.notice or not self.tool_call_list))

    @cached_property
    def messages_summarised(self) -> int:
        """Whoever holds the conversation's tree sets this, and spares the query."""
        rows = Message.objects.filter(conversation=self.conversation_id)
        return self.count_summarised(Tree(rows.values_list("pk", "parent_id", "role", named=True)))

    def count_summarised(self, tree: Tree[Any]) -> int:
        """For a reader, to whom the earlier summaries among them are dividers and no messages."""
        covered = tree.path(self.pk)[: self.summarised]
        return sum(each.role != self.Role.SUMMARY for each in covered)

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
        return [call for call in self.model_call_list if call.purpose != call.Purpose.TITLE]

    @property
    def retry(self) -> ModelCall | None:
        """The failed call after which this message waits, or is being tried again."""
        failed = [call for call in self.model_call_list if call.retry_in_ms]
        return failed[-1] if failed and self.state == self.State.STREAMING else None

    @property
    def labels(self) -> list[Label]:
        return [Label.from_json(label) for label in self.files]

    @property
    def all_labels(self) -> list[Label]:
        """With those of what its tools returned, and of the pictures made of each."""
        labels = chain(self.labels, *(call.labels for call in self.tool_call_list))
        return [each for label in labels for each in (label, *label.pictures)]

    def load_files(self, as_sent: bool = False) -> tuple[ReadFile, ...]:
        labels = self.labels
        return Attachment.objects.load(self.conversation_id, labels, as_sent) if labels else ()

    def value(self, with_files: bool = True) -> Node:
        """Files cost a query and their bytes, which an estimate can do without."""
        if self.role == self.Role.USER:
            return question_with(self.content, self.load_files(as_sent=True) if with_files else ())
        if self.role == self.Role.SUMMARY:
            problem = "" if self.state == self.State.COMPLETE else self.notice or self.state
            return Compacted(self.content, self.summarised, self.clipped, problem)
        load = partial(Attachment.objects.load, self.conversation_id)
        return self.as_reply(load if with_files else None)

    def as_reply(self, load: LoadFiles | None) -> AssistantMessage:
        return AssistantMessage(
            content=self.content,
            reasoning_content=self.reasoning_content,
            tool_calls=tuple(call.value(load) for call in self.tool_call_list),
            passback=tuple(Passback(item["kind"], item["data"]) for item in self.passback),
            model=self.model,
        )


class ToolCall(models.Model):
    class State(models.TextChoices):
        PENDING = "pending", _("Pending")
        WAITING = "waiting", _("Needs approval")
        RUNNING = "running", _("Running")
        DONE = "done", _("Done")
        ERROR = "error", _("Error")
        NOT_RUN = "not_run", _("Not run")
        STOPPED = "stopped", _("Stopped")
        UNKNOWN = "unknown", _("Outcome unknown")
        DENIED = "denied", _("Denied")
        RELAYED = "relayed", _("Left to the caller")  # of /v1/, who has sent no result

    class Decision(models.TextChoices):
        ALLOWED = "allowed", _("Allowed")
        ALWAYS = "always", _("Always allowed")
        DENIED = "denied", _("Denied")

    class Source(models.TextChoices):
        LIVE = "live", _("Live")
        GIVEN = "given", _("Given by the case")
        RECORDED = "reused", _("Reused")
        APPROXIMATE = "approximate", _("Approximate")
        NOT_RUN = "not run", _("Not run")

    message = models.ForeignKey(Message, models.CASCADE, related_name="tool_calls")
    call_id = models.TextField()
    name = models.TextField()
    arguments = models.TextField(blank=True, help_text="As the model sent them.")
    state = models.CharField(max_length=20, choices=State, default=State.PENDING)
    result = models.TextField(blank=True)
    source = models.CharField(
        max_length=20,
        choices=Source,
        blank=True,
        help_text="Where the result came from, in a rerun or an evaluation.",
    )
    files = ExactJSONField(default=list, blank=True, help_text="Labels of the returned files.")
    started_at = models.DateTimeField(null=True, blank=True)
    duration_ms = models.PositiveIntegerField(null=True, blank=True)
    approver = models.TextField(
        blank=True, help_text="The permission of those who decide it. Empty if the asker does."
    )
    decision = models.CharField(max_length=20, choices=Decision, blank=True)
    decided_by = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.SET_NULL, null=True, blank=True, related_name="+"
    )
    decided_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        ordering = ["pk"]
        indexes = [
            models.Index(
                fields=["approver"], condition=models.Q(state="waiting"), name="chat_waiting_calls"
            )
        ]

    def __str__(self) -> str:
        return f"{self.name} ({self.call_id})"

    @property
    def has_result(self) -> bool:
        return self.state not in (self.State.PENDING, self.State.WAITING, self.State.RUNNING)

    @property
    def is_routine(self) -> bool:
        """Whether it went as it should, so that a reader need not see it."""
        return self.state in (self.State.DONE, self.State.RELAYED)

    @property
    def labels(self) -> list[Label]:
        return [Label.from_json(label) for label in self.files]

    def load_files(self) -> tuple[ReadFile, ...]:
        labels = self.labels
        return Attachment.objects.load(self.message.conversation_id, labels) if labels else ()

    def result_with(self, files: tuple[ReadFile, ...]) -> ToolResult:
        is_error = self.state != self.State.DONE
        return ToolResult(self.call_id, self.result, is_error, files, self.source)

    def value(self, load: LoadFiles | None = None) -> ToolUse:
        """Of its files a request needs only the pictures, which `load` gives."""
        files = (
            ReadFile(label, b"", pictures=load(label.pictures) if load and label.pictures else ())
            for label in self.labels
        )
        result = self.result_with(tuple(files))
        return ToolUse(self.call_id, self.name, self.arguments, result if self.has_result else None)


def with_calls(
    messages: list[Message], tool_calls: Iterable[ToolCall], model_calls: Iterable[ModelCall]
) -> list[Message]:
    """Hand each message its own. `prefetch_related` would make two querysets for each."""
    by_id: dict[int | None, Message] = {message.pk: message for message in messages}
    for message in messages:
        message.tool_call_list, message.model_call_list = [], []
    for tool_call in tool_calls if messages else ():
        if found := by_id.get(tool_call.message_id):  # it may be newer than the messages
            tool_call.message = found
            found.tool_call_list.append(tool_call)
    for model_call in model_calls if messages else ():
        if found := by_id.get(model_call.message_id):
            found.model_call_list.append(model_call)
    return messages


def path_to(leaf: Message, depth: int = 0) -> list[Message]:
    """Without reading the other branches, of which a shared opening can have any number.

    `depth` is about how long it is, if that is known.
    """
    found = {leaf.pk: leaf}
    within = Message.objects.filter(conversation=leaf.conversation_id)
    ids, parent_id = [leaf.pk], leaf.parent_id
    while parent_id is not None:
        if parent_id not in found:
            # A loop's messages follow each other, so this mostly fetches the rest of the path.
            earlier = within.filter(pk__lte=parent_id).order_by("-pk")
            found |= {each.pk: each for each in earlier[: max(depth + 2 - len(ids), len(ids), 20)]}
            if parent_id not in found:
                return []  # it is being erased
        ids.append(parent_id)
        parent_id = found[parent_id].parent_id
    calls = [
        call
        for batch in batches((id, 0) for id in ids)
        for call in ToolCall.objects.filter(message__in=batch)
    ]
    return with_calls([found[id] for id in reversed(ids)], calls, ())


def branch_labels(path: Iterable[Message]) -> list[Label]:
    """The files along a path, oldest first. One replaces those of its name in earlier steps."""
    newest: dict[str, list[tuple[int, Label]]] = {}
    places = count()
    for message in path:
        for labels in (message.labels, *(call.labels for call in message.tool_call_list)):
            newest |= {label.name: [] for label in labels}
            for label in labels:
                newest[label.name].append((next(places), label))
    return [label for _place, label in sorted(chain(*newest.values()))]


def call_ids(tree: Tree[Message]) -> set[str]:
    """The tool call ids in use on any branch."""
    return ids_among(tree.messages.values())


def ids_among(messages: Iterable[Message]) -> set[str]:
    """A relayed call avoids only those of its own path, which are all that its caller knows."""
    return {call.call_id for each in messages for call in each.tool_call_list}
