"""Stores imported conversations under fresh ids, with nothing in them left to run."""

from collections import defaultdict
from hashlib import blake2b, sha256
from typing import Any, Self
from uuid import UUID

from django.db import IntegrityError
from django.db.models import QuerySet

from chat.models import Conversation, Folder, Message, ModelCall, RequestPart, Run, ToolCall
from chat.models.bulk import MAX_BYTES, batches, in_batches, link, short_transaction
from chat.models.folder import TooManyFolders
from chat.models.hidden import Erased, Unfinished, erase
from chat.models.recording import digest_of
from chat.providers.profiles import RECORDED_PROFILES
from chat.runs.settle import INTERRUPTED, UNKNOWN, settle
from chat.runs.writes import NOT_RUN
from chat.transfer.errors import STOOD_STILL, BadFile
from chat.transfer.streaming import blobs
from chat.transfer.streaming.spool import Spooled
from chat.transfer.tables import CONVERSATION, MESSAGES, ROWS, RUNS, Chat, Row, Table

STOOD_STILL = STOOD_STILL

# These name what has ended, so that a state which is added later counts as live.
ENDED_RUNS = ("done", "incomplete", "failed", "stopped", "interrupted")
ENDED_TOOL_CALLS = ("done", "error", "not_run", "stopped", "unknown", "denied", "relayed")


class Restorer:
    """Each conversation appears whole or not at all.

    A reference to another conversation is kept if that one is among them, when the block ends.
    """

    def __init__(self, owner: Any) -> None:
        self._owner = owner
        self._fresh_ids: dict[UUID, UUID] = {}
        self._reruns: dict[UUID, UUID] = {}
        self.folders_left_out: set[str] = set()  # as the owner has too many

    def __enter__(self) -> Self:
        erase()  # what killed processes have left: a host project has no sweep
        return self

    def __exit__(self, *exception: object) -> None:
        for pk, original in self._reruns.items():
            if self._fresh_ids.get(original, pk) != pk:
                with short_transaction():
                    kept = Conversation.objects.filter(pk=self._fresh_ids[original]).first()
                    Conversation.objects.filter(pk=pk).update(rerun_of=kept)

    def store(self, chat: Chat, key: str = "", copy_key: str = "") -> Conversation:
        conversation = Conversation(owner=self._owner)
        try:
            writer = _Writer(chat, conversation)
            if name := chat.rows[CONVERSATION][0].get("folder"):
                with short_transaction():
                    conversation.folder = self._folder(name)
                    Conversation.hidden.filter(pk=conversation.pk).update(
                        folder=conversation.folder
                    )
            writer.write(import_key=key, copy_key=copy_key)
        except Exception as error:
            erase([conversation.pk])
            if isinstance(error, Erased):
                raise BadFile(STOOD_STILL) from None
            raise
        self._fresh_ids[chat.id] = conversation.pk
        if original := chat.rows[CONVERSATION][0].get("rerun_of"):
            self._reruns[conversation.pk] = original
        return conversation

    def store_once(self, chat: Chat) -> Conversation | None:
        """None if the owner has imported it before."""
        while keys := self._free_keys(chat):
            try:
                return self.store(chat, *keys)
            except IntegrityError:
                if self._free_keys(chat) == keys:  # otherwise another import was quicker
                    raise
        return None

    def add_folders(self, names: list[str]) -> None:
        for name in names:
            with short_transaction():
                self._folder(name)

    def _folder(self, name: str) -> Folder | None:
        try:
            return Folder.objects.named(self._owner.pk, name)
        except TooManyFolders:
            self.folders_left_out.add(name)
            return None

    def _free_keys(self, chat: Chat) -> tuple[str, str] | None:
        """The `import_key` and the `copy_key` to store it under."""
        origin = chat.rows[CONVERSATION][0].get("import_key")
        earlier = self._having("import_key", chat.key).first()
        # One with a `copy_key` has only inherited this key, and is not what an export names by it.
        if (earlier and not (origin and earlier.copy_key)) or self._having("copy_key", chat.key):
            return None
        if not origin:
            return chat.key, ""
        if not (relative := self._having("import_key", origin).first()):
            return origin, chat.key
        # What it began as is here already, but nothing that was added since may be lost.
        has_more = chat.rows[RUNS] or len(chat.rows[MESSAGES]) > relative.messages.count()
        if has_more or Conversation.objects.filter(owner=self._owner, pk=chat.id).exists():
            return sha256(chat.key.encode()).hexdigest(), chat.key
        return None

    def _having(self, field: str, key: str) -> QuerySet[Conversation]:
        # The exclusion repeats the constraint's condition, so that its index is used.
        keyed = Conversation.objects.exclude(**{field: ""}).order_by()
        return keyed.filter(owner=self._owner, **{field: key})


class _Writer:
    def __init__(self, chat: Chat, conversation: Conversation) -> None:
        self._chat, self._conversation = chat, conversation
        # For each model, the primary keys by the ids that the rows had in the file.
        self._pks: dict[Any, dict[Any, Any]] = defaultdict(dict)
        self._fill(conversation, CONVERSATION, chat.rows[CONVERSATION][0])
        conversation.import_key = ""  # until it is whole, so that a kill does not use the key up
        self._unfinished = Unfinished(conversation)

    def write(self, **keys: str) -> None:
        for table in ROWS:
            for rows in batches((row, _size(row)) for row in self._chat.rows[table]):
                self._insert(table, rows)
        for table in ROWS:
            for field in table.fields:
                if field.is_relation and field.null:
                    self._point_forwards(table, field)
        leaf = self._pks[Message].get(self._chat.rows[CONVERSATION][0].get("leaf"))
        self._end_what_was_live()
        self._unfinished.finish(leaf_id=leaf, **keys)
        vars(self._conversation).update(leaf_id=leaf, hidden_at=None, **keys)

    def _insert(self, table: Table, rows: list[Row]) -> None:
        instances = [self._fill(table.model(), table, row) for row in rows]
        if isinstance(data := getattr(instances[0], "data", None), Spooled):
            blobs.insert(instances[0], len(data), data.pieces(), self._unfinished.writing)
        else:
            with self._unfinished.writing():
                table.model.objects.bulk_create(instances)
        for row, instance in zip(rows, instances, strict=True):
            self._pks[table.model][row.get("id")] = instance.pk

    def _fill(self, instance: Any, table: Table, row: Row) -> Any:
        if table.within == "conversation":
            instance.conversation_id = self._conversation.pk
        for field in table.fields:
            if field.name == "id" or field.name not in row:
                continue
            if not field.is_relation:
                setattr(instance, field.name, _loaded(field, row[field.name]))
            elif not field.null:
                setattr(instance, field.attname, self._pks[field.related_model][row[field.name]])
        if isinstance(instance, Conversation):
            # No report comes along to lead to an evaluation's. Version 0.1 wrote no `kind`.
            if instance.kind == Conversation.Kind.EVALUATION:
                instance.kind = Conversation.Kind.CHAT
            elif "kind" not in row and row.get("rerun_of"):
                instance.kind = Conversation.Kind.RERUN
        if isinstance(instance, RequestPart):
            instance.digest = _digest(instance.data)
        if isinstance(instance, Run) and instance.state not in ENDED_RUNS:
            instance.state, instance.ended_at = INTERRUPTED.state, None
        return instance

    def _point_forwards(self, table: Table, field: Any) -> None:
        """Fill in a reference that may be null, now that every row has its primary key."""
        own, targets = self._pks[table.model], self._pks[field.related_model]
        links = (
            (targets[row[field.name]], own[row["id"]])
            for row in self._chat.rows[table]
            if row.get(field.name) is not None
        )
        for batch in batches((each, 0) for each in links):
            with self._unfinished.writing():
                link(field, batch)

    def _end_what_was_live(self) -> None:
        conversation, State = self._conversation, ToolCall.State
        open_calls = ModelCall.objects.filter(conversation=conversation, state="open")
        readable = open_calls.filter(
            profile__in=RECORDED_PROFILES, recording__isnull=False, message__tool_calls=None
        )
        self._update(open_calls.exclude(pk__in=readable), state=INTERRUPTED.state)
        for run in conversation.runs.filter(state=INTERRUPTED.state, ended_at=None):
            with self._unfinished.writing():
                settle(run, INTERRUPTED)

        # A file that was edited may have unfinished rows anywhere, not just in a live run.
        self._update(open_calls, state=INTERRUPTED.state)
        streaming = conversation.messages.filter(state=Message.State.STREAMING)
        self._update(streaming, state=INTERRUPTED.state, notice=INTERRUPTED.notice)
        calls = ToolCall.objects.filter(message__conversation=conversation)
        unknown = UNKNOWN.format(how="interrupted")
        self._update(calls.filter(state=State.RUNNING), state=State.UNKNOWN, result=unknown)
        self._update(calls.exclude(state__in=ENDED_TOOL_CALLS), state=State.NOT_RUN, result=NOT_RUN)

    def _update(self, rows: QuerySet[Any], **values: str) -> None:
        for batch in in_batches(rows):
            with self._unfinished.writing():
                batch.update(**values)


def _size(row: Row) -> int:
    return sum(len(value) for value in row.values() if isinstance(value, str | bytes | Spooled))


def _loaded(field: Any, value: Any) -> Any:
    """`data` that is a batch by itself stays on disk, and is stored from there."""
    if not isinstance(value, Spooled) or (field.name == "data" and len(value) > MAX_BYTES):
        return value
    return bytes(value) if field.get_internal_type() == "BinaryField" else bytes(value).decode()


def _digest(data: Any) -> str:
    if not isinstance(data, Spooled):
        return digest_of(data)
    digest = blake2b(digest_size=16)  # as `digest_of` does
    for piece in data.pieces():
        digest.update(piece)
    return digest.hexdigest()
