"""A conversation: a tree of messages, its owner, its settings and its current leaf."""

import json
import re
import uuid
from dataclasses import asdict
from hashlib import sha256
from typing import Any

from django.conf import settings
from django.contrib.auth import get_user_model
from django.db import connection, models
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy, gettext_noop

from chat import conf
from chat.agent.messages import ToolSchema
from chat.agent.tree import HasParent, Tree
from chat.models.agent import Agent, AgentVersion, validate_temperature
from chat.models.fields import LARGEST_INTEGER, ExactJSONField, NoticeField
from chat.models.folder import Folder
from chat.models.message import Message, ToolCall, with_calls
from chat.models.model_call import ModelCall
from chat.models.run import Run

TITLE_LENGTH = 60
# What a conversation copies from its agent's version, and what that is called there.
FROM_AGENT = {
    "agent_title": "title",
    "agent_version": "number",
    "system_prompt": "instructions",
    "model": "model",
    "thinking": "thinking",
    "effort": "effort",
    "temperature": "temperature",
    "tools_allowed": "tools",
    "tools_barred": "tools_off",
}


class BadPrefix(Exception):
    """It names no conversation, or several."""


class TooManyMessages(Exception):
    """More than the caller was ready to wait for."""


class ConversationQuerySet(models.QuerySet["Conversation"]):
    def owned_by(self, user: Any, id: object) -> "Conversation":
        """The one lookup that checks ownership. Someone else's conversation does not exist."""
        try:
            return self.get(owner=user, pk=uuid.UUID(str(id)))
        except ValueError:
            raise Conversation.DoesNotExist from None

    def listed_for(self, user: Any) -> "ConversationQuerySet":
        """Their chats, and those of another kind that are pinned, archived or in a folder."""
        # Each part has an index. That of the owner alone would lead through all from /v1/ too.
        chats = models.Q(owner=user, kind=Conversation.Kind.CHAT)
        filed = models.Q(folder__in=Folder.objects.filter(owner=user))
        # SQLite takes the archive's index only for its order, which a subquery keeps if sliced.
        archive = self.filter(owner=user, is_archived=True).order_by("-updated_at", "-pk")
        archived = models.Q(pk__in=archive.values("pk")[:LARGEST_INTEGER])
        return self.filter(chats | filed | archived | models.Q(owner=user, is_pinned=True))

    def without_libraries(self) -> "ConversationQuerySet":
        """One that only holds an evaluation's documents has nothing to export."""
        return self.exclude(kind=Conversation.Kind.EVALUATION, leaf=None)

    def lock(self) -> None:
        """Keep other writers from these and from their live runs until the transaction ends.

        Whoever needs both takes them here: two that took them in different orders would deadlock.
        """
        if connection.features.has_select_for_update:  # SQLite has one writer at a time
            rows = Conversation.objects.filter(pk__in=self.values("pk")).order_by("pk")
            ids = list(rows.select_for_update().values_list("pk", flat=True))
            runs = Run.objects.live().filter(conversation__in=ids)
            list(runs.select_for_update().values_list("pk"))

    def lock_one(self, id: uuid.UUID) -> None:
        if connection.features.has_select_for_update:
            self.filter(pk=id).lock()

    def by_prefix(self, prefix: str) -> "Conversation":
        is_id = re.fullmatch(r"[0-9a-fA-F][0-9a-fA-F-]*", prefix)
        found = list(self.filter(pk__istartswith=prefix)[:2]) if is_id else []
        if not found:
            raise BadPrefix(f"No conversation's id starts with {prefix!r}. The admin lists them.")
        if len(found) > 1:
            raise BadPrefix(f"Several conversations' ids start with {prefix!r}. Give more of it.")
        return found[0]


class VisibleManager(models.Manager["Conversation"]):
    """A conversation does not exist while it is being imported or deleted."""

    def get_queryset(self) -> models.QuerySet["Conversation"]:
        return super().get_queryset().filter(hidden_at=None)


class HiddenManager(models.Manager["Conversation"]):
    def get_queryset(self) -> models.QuerySet["Conversation"]:
        return super().get_queryset().filter(hidden_at__isnull=False).order_by()


class Conversation(models.Model):
    class Kind(models.TextChoices):
        CHAT = "chat", gettext_lazy("Chat")
        RERUN = "rerun", gettext_lazy("Rerun")
        EVALUATION = "evaluation", gettext_lazy("Evaluation")
        RELAY = "relay", "/v1/"

    id = models.UUIDField(gettext_lazy("ID"), primary_key=True, default=uuid.uuid4, editable=False)
    # Empty once it is deleted, until its rows are erased.
    owner = models.ForeignKey(
        settings.AUTH_USER_MODEL,
        models.CASCADE,
        null=True,
        related_name="chat_conversations",
        verbose_name=gettext_lazy("owner"),
    )
    kind = models.CharField(max_length=20, choices=Kind, default=Kind.CHAT)
    title = models.CharField(max_length=200, blank=True)
    is_renamed = models.BooleanField(default=False, help_text="Whether the user chose the title.")
    is_pinned = models.BooleanField(default=False)
    # The sidebar shows it once: in the archive, or else as pinned, or else in its folder.
    is_archived = models.BooleanField(gettext_lazy("archived"), default=False)
    folder = models.ForeignKey(
        Folder, models.SET_NULL, null=True, blank=True, related_name="conversations"
    )
    import_key = models.CharField(
        max_length=64, blank=True, help_text="Names its origin, so that it is imported only once."
    )
    copy_key = models.CharField(
        max_length=64, blank=True, help_text="Names the exported conversation that it copies."
    )
    hidden_at = models.DateTimeField(
        null=True,
        blank=True,
        help_text="Set while it is imported or deleted: when that last wrote.",
    )
    spare_messages = models.JSONField(
        default=list,
        blank=True,
        help_text="Ids of the copies that an unfinished repair has yet to remove.",
    )
    # It keeps a copy of what it uses of the agent, and so can go on when that is gone.
    agent = models.ForeignKey(
        Agent, models.SET_NULL, null=True, blank=True, related_name="conversations"
    )
    agent_name = models.CharField(max_length=60, blank=True)
    agent_title = models.CharField(max_length=60, blank=True)
    agent_version = models.PositiveIntegerField(
        null=True, blank=True, help_text="Empty if its instructions are not those of a version."
    )
    own_settings = models.JSONField(
        default=list, blank=True, help_text="The fields that do not follow the agent."
    )
    system_prompt = models.TextField(blank=True, default=conf.system_prompt)
    model = models.TextField(blank=True, help_text="Empty for the default model.")
    thinking = models.BooleanField(null=True, help_text="Unknown leaves it to the model.")
    effort = models.CharField(max_length=20, blank=True)
    temperature = models.FloatField(null=True, blank=True, validators=[validate_temperature])
    tools_allowed = models.JSONField(
        null=True, blank=True, help_text="The agent's list. Empty if it has none."
    )
    tools_barred = models.JSONField(default=list, blank=True, help_text="The agent has these off.")
    tools_off = ExactJSONField(default=list, blank=True, help_text="Their names.")
    always_allowed = models.JSONField(
        default=list, blank=True, help_text="Digests of the schemas of tools that need not ask."
    )
    leaf = models.ForeignKey(
        "chat.Message", models.DO_NOTHING, null=True, blank=True, related_name="+"
    )
    left_leaves = models.JSONField(
        default=list,
        blank=True,
        help_text="Ids of the other messages that have been the leaf, the latest last.",
    )
    rerun_of = models.ForeignKey(
        "self", models.SET_NULL, null=True, blank=True, related_name="reruns"
    )
    # Not an id, which an import would change.
    rerun_leaf = models.PositiveIntegerField(
        null=True,
        blank=True,
        help_text="The original's leaf then, as an index in its messages.",
    )
    rerun_notice = NoticeField(blank=True, help_text="Why a rerun's next question was refused.")
    token = models.ForeignKey(
        "chat.ApiToken", models.SET_NULL, null=True, blank=True, related_name="conversations"
    )
    token_name = models.CharField(
        max_length=60, blank=True, help_text="Of the token that began it, which may be gone."
    )
    # What it answered or judged for.
    result = models.ForeignKey(
        "chat.Result", models.SET_NULL, null=True, blank=True, related_name="conversations"
    )
    created_at = models.DateTimeField(gettext_lazy("created at"), default=timezone.now)
    updated_at = models.DateTimeField(gettext_lazy("updated at"), default=timezone.now)

    objects = VisibleManager.from_queryset(ConversationQuerySet)()
    hidden = HiddenManager()

    class Meta:
        verbose_name = gettext_lazy("conversation")
        verbose_name_plural = gettext_lazy("conversations")
        ordering = ["-updated_at"]
        constraints = [
            models.UniqueConstraint(
                fields=["owner", "import_key"],
                condition=~models.Q(import_key=""),
                name="chat_imported_once",
            ),
            models.UniqueConstraint(
                fields=["owner", "copy_key"],
                condition=~models.Q(copy_key=""),
                name="chat_copied_once",
            ),
        ]
        indexes = [
            models.Index(fields=["owner", "-updated_at"]),
            models.Index(fields=["owner", "kind", "-updated_at"], name="chat_by_kind"),
            models.Index(
                fields=["owner", "token_name", "-updated_at"],
                condition=models.Q(kind="relay"),
                name="chat_by_token",
            ),
            models.Index(fields=["owner"], condition=models.Q(is_pinned=True), name="chat_pinned"),
            # Each list of the sidebar reads a page of its own index, however long the others are.
            models.Index(
                fields=["owner", "kind", "-updated_at", "-id"],
                condition=models.Q(folder=None, is_archived=False, is_pinned=False),
                name="chat_unfiled",
            ),
            models.Index(
                fields=["folder", "-updated_at", "-id"],
                condition=models.Q(is_archived=False, is_pinned=False),
                name="chat_in_folder",
            ),
            models.Index(
                fields=["owner", "-updated_at", "-id"],
                condition=models.Q(is_archived=True),
                name="chat_archived",
            ),
            models.Index(
                fields=["hidden_at"],
                condition=models.Q(hidden_at__isnull=False),
                name="chat_hidden",
            ),
        ]
        permissions = [
            ("read_others", gettext_noop("Can read the text of other users' conversations")),
            ("rerun", gettext_noop("Can rerun a conversation against a live model")),
        ]

    def __str__(self) -> str:
        # Django shows this to staff, and logs it, whether or not they may read the title.
        return _("Conversation %s") % str(self.pk)[:8]

    def get_absolute_url(self) -> str:
        return reverse("chat:conversation", args=[self.pk])

    @property
    def name(self) -> str:
        return self.title or _("New conversation")

    @property
    def is_listed(self) -> bool:
        is_kept = self.is_pinned or self.is_archived or self.folder_id is not None
        return self.kind == self.Kind.CHAT or is_kept

    @property
    def is_read_only(self) -> bool:
        """A verdict rests on it, or the program that wrote it keeps the history."""
        return self.kind in (self.Kind.EVALUATION, self.Kind.RELAY)

    @property
    def agent_label(self) -> str:
        return self.agent_title or self.agent_name

    @property
    def has_own_prompt(self) -> bool:
        return "system_prompt" in self.own_settings

    @property
    def keeps_to_version(self) -> bool:
        """Whether it began with a pinned version or draft, and so follows in nothing."""
        return set(FROM_AGENT) <= set(self.own_settings)

    def begin_with(self, agent: Agent, pinned: AgentVersion | None = None) -> None:
        """Follow the agent, or keep to one version or draft of it. Nothing is saved."""
        self.agent, self.agent_name, self.own_settings = agent, agent.name, []
        self.follow(pinned or agent.current)
        if pinned:
            self.own_settings = list(FROM_AGENT)
            self.agent_version = pinned.number if pinned.pk else None

    def follow(self, version: AgentVersion) -> None:
        for name, source in FROM_AGENT.items():
            if name not in self.own_settings:
                setattr(self, name, getattr(version, source))

    def choose(self, **values: Any) -> list[str]:
        """Set these, whatever the agent says from now on. Returns the fields to save."""
        if self.agent_name:
            if "system_prompt" in values:
                values["agent_version"] = None
            self.own_settings = sorted({*self.own_settings, *values})
        vars(self).update(values)
        return [*values, "own_settings"]

    def leave_to_agent(self, *names: str) -> None:
        """Undo `choose`, from the next `follow`."""
        left = {*names, "agent_version"} if "system_prompt" in names else set(names)
        self.own_settings = [name for name in self.own_settings if name not in left]

    def usable_agent(self) -> Agent | None:
        """With `current` and `has_documents`, unless it is deleted or not shared. One query."""
        if self.agent_id is None:
            return None
        agents = Agent.objects.usable_by(get_user_model()(pk=self.owner_id)).with_documents()
        return agents.select_related("current").filter(pk=self.agent_id).first()

    def allows_tool(self, name: str) -> bool:
        """Whether it is inside the agent's boundary. The user may still have switched it off."""
        is_listed = self.tools_allowed is None or name in self.tools_allowed
        return is_listed and name not in self.tools_barred

    def tree(self, at_most: int | None = None) -> Tree[Message]:
        """Every message, with its tool calls and its model calls."""
        rows = Message.objects.filter(conversation_id=self.pk).with_ratings()
        messages = list(rows if at_most is None else rows[: at_most + 1])
        if at_most is not None and len(messages) > at_most:
            raise TooManyMessages
        tool_calls = ToolCall.objects.filter(message__conversation_id=self.pk)
        model_calls = ModelCall.objects.filter(conversation_id=self.pk)
        return Tree(with_calls(messages, tool_calls, model_calls))

    def tree_since(self, earlier: Tree[Message]) -> Tree[Message]:
        """`earlier`, brought up to date. Of its messages, only the last can have changed."""
        last = max(earlier.messages, default=0)
        rows = Message.objects.filter(conversation_id=self.pk, pk__gte=last)
        tool_calls = ToolCall.objects.filter(message__in=rows)
        model_calls = ModelCall.objects.filter(message__in=rows)
        news = with_calls(list(rows.with_ratings()), tool_calls, model_calls)
        return Tree([*earlier.messages.values(), *news])

    def turn_to(self, path: list[int]) -> None:
        """Make this the current branch, and remember the one that is left. Nothing is saved."""
        on_path, leaves = set(path), [*self.left_leaves, self.leaf_id]
        self.left_leaves = [id for id in leaves if id is not None and id not in on_path]
        self.leaf_id = path[-1]

    def turn_through(self, tree: Tree[HasParent], message_id: int) -> None:
        """Below that message, each fork is taken as it was last time."""
        self.turn_to(tree.branch(message_id, self.leaf_id, self.left_leaves))

    def live_run(self) -> Run | None:
        return self.runs.live().first()

    def always_allows(self, tool: ToolSchema) -> bool:
        return _digest(tool) in self.always_allowed

    def allow_always(self, tool: ToolSchema) -> None:
        self.always_allowed.append(_digest(tool))
        self.save(update_fields=["always_allowed"])

    def ask_again(self, tool: ToolSchema) -> None:
        self.always_allowed = [each for each in self.always_allowed if each != _digest(tool)]
        self.save(update_fields=["always_allowed"])

    def call_ids(self, before: int) -> set[str]:
        """The tool call ids in use on any branch before a given message."""
        calls = ToolCall.objects.filter(message__conversation=self, message_id__lt=before)
        return set(calls.values_list("call_id", flat=True))


def _digest(tool: ToolSchema) -> str:
    return sha256(json.dumps(asdict(tool), sort_keys=True).encode()).hexdigest()


def title_from(text: str) -> str:
    words = " ".join(text[: TITLE_LENGTH * 10].split())
    return words if len(words) <= TITLE_LENGTH else words[: TITLE_LENGTH - 1] + "…"
