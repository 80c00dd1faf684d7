"""Recordings: the exact request of a model call and the exact bytes that came back."""

import json
import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import fields
from datetime import datetime
from hashlib import blake2b
from itertools import chain
from uuid import UUID

from django.db import connection, models

from chat.agent.context import Request
from chat.agent.messages import ToolSchema
from chat.models.bulk import batches, in_batches, short_transaction, sizes
from chat.models.conversation import Conversation
from chat.models.model_call import ModelCall
from chat.models.run import Run

LARGEST_COPY = 64 * 1024  # bytes; a larger part is stored once, however often a request has it


def digest_of(data: bytes) -> str:
    return blake2b(data, digest_size=16).hexdigest()


class RequestPartManager(models.Manager["RequestPart"]):
    def store(
        self, conversation_id: UUID, parts: Sequence[bytes], among_many: bool = False
    ) -> list[int]:
        """Store the parts that are new to the conversation, and return the number of each.

        `among_many` is for one that may hold far more than this request, as when all the calls
        of a program begin with the same examples. It takes more queries, and reads fewer rows.
        """
        _lock_parts(conversation_id)
        rows = self.filter(conversation_id=conversation_id).values_list("number", "digest")
        keys = list(_keys(parts))
        stored = dict(rows.order_by("-number")[:1] if among_many else rows)
        if among_many and stored:
            for batch in batches((each, 0) for each in {*chain(*keys)}):
                stored.update(rows.filter(digest__in=batch))
        known = {stored[number]: number for number in sorted(stored, reverse=True)}
        last = max(stored, default=0)
        numbers: list[int] = []
        new = []
        for data, (digest, key) in zip(parts, keys, strict=True):
            # An import has its copies in order, but under their plain digests.
            if numbers and stored.get(numbers[-1] + 1) == digest:
                numbers.append(numbers[-1] + 1)
                continue
            if key not in known:
                known[key] = last = last + 1
                new.append(
                    RequestPart(conversation_id=conversation_id, number=last, digest=key, data=data)
                )
            numbers.append(known[key])
        self.bulk_create(new)
        return numbers

    def drop_unused(self, conversation_id: UUID) -> None:
        recordings = Recording.objects.filter(call__conversation=conversation_id).defer("response")
        used: set[int] = set()
        seen: set[int] = set()

        def note_use(some: Iterable[Recording]) -> None:
            for recording in some:
                seen.add(recording.pk)
                used.update([recording.inputs_part, *recording.part_numbers()])
                used.update(recording.caller_numbers())

        note_use(recordings)
        parts = self.filter(conversation_id=conversation_id)
        numbers = dict(parts.values_list("pk", "number"))
        unused = {pk for pk, number in numbers.items() if number not in used}
        for batch in batches(each for each in sizes(parts) if each[0] in unused):
            with short_transaction():
                _lock_parts(conversation_id)
                # A request may have taken up an old part in the meantime.
                if new := set(recordings.values_list("pk", flat=True)) - seen:
                    note_use(recordings.filter(pk__in=new))
                self.filter(pk__in=[pk for pk in batch if numbers[pk] not in used]).delete()


class RequestPart(models.Model):
    """Each request repeats the history, so a conversation's requests share their parts."""

    conversation = models.ForeignKey(
        "chat.Conversation", models.CASCADE, related_name="request_parts", db_index=False
    )
    number = models.PositiveIntegerField()
    digest = models.CharField(max_length=32)
    data = models.BinaryField()

    objects = RequestPartManager()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["conversation", "number"], name="chat_part_number")
        ]
        indexes = [models.Index(fields=["conversation", "digest"], name="chat_part_digest")]

    def __str__(self) -> str:
        return f"request part {self.number}"


class RecordingManager(models.Manager["Recording"]):
    def begin(
        self,
        call: ModelCall,
        request: Request,
        body_parts: Sequence[bytes],
        caller_parts: Sequence[bytes] = (),
    ) -> None:
        # Not `asdict`, which would copy each schema.
        names = [field.name for field in fields(ToolSchema)]
        tools = [{name: getattr(tool, name) for name in names} for tool in request.tools]
        inputs = {"system": request.system, "tools": tools}
        parts = [json.dumps(inputs, ensure_ascii=False).encode(), *body_parts]
        first, *numbers = RequestPart.objects.store(call.conversation_id, parts, call.is_relayed)
        recording = Recording(call=call, inputs_part=first, request_spans=_spans(numbers))
        if caller_parts:  # most of them went on as they came, and are stored by now
            received = RequestPart.objects.store(call.conversation_id, caller_parts, True)
            recording.caller_spans = _spans(received)
        recording.save(force_insert=True)

    def end(self, call: ModelCall, tape: bytes) -> None:
        self.filter(pk=call.pk).update(response=zlib.compress(tape))

    def prune(self, before: datetime) -> int:
        """Drop the recordings of calls that began before then, and return how many there were.

        A live run keeps its own, which recovery needs. So does a conversation that is still being
        imported, whose parts arrive before the recordings that use them.
        """
        calls = ModelCall.objects.filter(started_at__lt=before, conversation__hidden_at=None)
        calls = calls.exclude(run__in=Run.objects.live())
        # Not only those that still have such recordings: an earlier prune may have been killed.
        ids = list(calls.order_by().values_list("conversation", flat=True).distinct())
        count = 0
        for batch in batches((id, 0) for id in ids):
            old = calls.filter(conversation__in=batch)
            for recordings in in_batches(self.filter(call__in=old)):
                with short_transaction():
                    count += recordings.delete()[0]
            for entries in in_batches(JournalEntry.objects.filter(call__in=old)):
                with short_transaction():
                    entries.delete()
            parts = RequestPart.objects.filter(conversation__in=batch)
            for id in list(parts.values_list("conversation", flat=True).distinct()):
                RequestPart.objects.drop_unused(id)
        return count


class Recording(models.Model):
    call = models.OneToOneField(ModelCall, models.CASCADE, primary_key=True)
    inputs_part = models.PositiveIntegerField(help_text="The system prompt and the tool schemas.")
    request_spans = models.JSONField(help_text="The body, as [first, last] spans of part numbers.")
    caller_spans = models.JSONField(
        default=list, blank=True, help_text="The same for the body that a caller of /v1/ sent."
    )
    response = models.BinaryField(null=True, help_text="Empty while the call is in flight.")

    objects = RecordingManager()

    def __str__(self) -> str:
        return f"recording of model call {self.pk}"

    def part_numbers(self) -> list[int]:
        return _numbers(self.request_spans)

    def caller_numbers(self) -> list[int]:
        return _numbers(self.caller_spans)

    def request_parts(self) -> list[bytes]:
        """Joined, these are the body that was sent, byte for byte."""
        data = dict(self._parts().values_list("number", "data"))
        return [bytes(data[number]) for number in self.part_numbers()]

    def inputs(self) -> tuple[str, list[ToolSchema]]:
        """The system prompt and the tools as they were at the time."""
        inputs = json.loads(bytes(self._parts().get(number=self.inputs_part).data))
        return inputs["system"], [ToolSchema(**tool) for tool in inputs["tools"]]

    def tape(self) -> bytes:
        """The response so far, in the form of `chat.providers.tape`."""
        if self.response is not None:
            return zlib.decompress(self.response)
        entries = JournalEntry.objects.filter(call_id=self.pk)
        return b"".join(entries.values_list("data", flat=True))

    def _parts(self) -> models.QuerySet[RequestPart]:
        return RequestPart.objects.filter(conversation__model_calls=self.pk)


class JournalEntry(models.Model):
    """A batch of response pieces of a call in flight."""

    call = models.ForeignKey(ModelCall, models.CASCADE, related_name="+")
    data = models.BinaryField()

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        return f"journal entry {self.pk}"


def _lock_parts(conversation_id: UUID) -> None:
    """Until the transaction ends, so that a part is not dropped just as a request reuses it."""
    if connection.features.has_select_for_update:  # SQLite has one writer at a time
        this = Conversation.objects.filter(pk=conversation_id)
        list(this.select_for_update(no_key=True).values_list("pk"))


def _keys(parts: Sequence[bytes]) -> Iterator[tuple[str, str]]:
    """Each part's digest, and the key to store it under.

    A part that a request repeats, such as "Go on.", gets a copy for the place where it stands.
    Pointing back at the first would split a span in every later request.
    """
    seen, key = set(), ""
    for data in parts:
        digest = digest_of(data)
        is_copy = digest in seen and len(data) <= LARGEST_COPY
        key = digest_of((key + digest).encode()) if is_copy else digest
        seen.add(digest)
        yield digest, key


def _numbers(spans: Sequence[Sequence[int]]) -> list[int]:
    return [n for first, last in spans for n in range(first, last + 1)]


def _spans(numbers: Sequence[int]) -> list[list[int]]:
    spans: list[list[int]] = []
    for number in numbers:
        if spans and spans[-1][1] == number - 1:
            spans[-1][1] = number
        else:
            spans.append([number, number])
    return spans
