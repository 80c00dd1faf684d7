"""Checks that a conversation's rows fit together, whatever format they came from."""

from collections.abc import Iterator
from itertools import accumulate

from pydantic import BaseModel, ValidationError

from chat.agent.messages import ToolSchema
from chat.transfer.errors import BadFile
from chat.transfer.tables import (
    CONVERSATION,
    MESSAGES,
    MODEL_CALLS,
    RECORDINGS,
    REQUEST_PARTS,
    ROWS,
    RUNS,
    TABLE_OF,
    TABLES,
    Chat,
)
from chat.transfer.values import STRICT

# Spans can repeat parts, so a small file could describe a request that fills the memory.
MAX_REQUEST_BYTES = 256 * 1024 * 1024
MAX_REQUEST_PARTS = 1_000_000


class Inputs(BaseModel):
    model_config = STRICT

    system: str
    tools: list[ToolSchema]


def check(chat: Chat) -> None:
    # Each of these relies on those before it.
    for faults in (_repeats, _dangling_references, _cycles, _runs, _requests, _inputs):
        for fault in faults(chat):
            raise BadFile(f"conversation {chat.id}, {fault}.")


def _repeats(chat: Chat) -> Iterator[str]:
    for table in ROWS:
        key, rows = table.exported[0], chat.rows[table]
        if len({row[key] for row in rows}) < len(rows):
            yield f"{table.name}: two have the same {key!r}"


def _dangling_references(chat: Chat) -> Iterator[str]:
    for table in TABLES:
        for field in table.fields:
            target = TABLE_OF.get(field.related_model)
            if target is None or target is CONVERSATION:  # that one may be in another file
                continue
            ids = {None, *(row["id"] for row in chat.rows[target])}
            for n, row in enumerate(chat.rows[table], 1):
                if row.get(field.name) not in ids:
                    where = "" if table is CONVERSATION else f"{table.name} {n}, "
                    yield f"{where}{field.name!r}: it names none of the {target.name}"


def _cycles(chat: Chat) -> Iterator[str]:
    earlier = {None}
    for n, message in enumerate(chat.rows[MESSAGES], 1):
        if message.get("parent") not in earlier:
            yield f"messages {n}: its parent should come before it, so that there is no cycle"
        earlier.add(message["id"])


def _runs(chat: Chat) -> Iterator[str]:
    messages = {message["id"]: message for message in chat.rows[MESSAGES]}
    replies = {id: row.get("run") for id, row in messages.items() if row["role"] != "user"}
    answered = set(replies.values())
    for n, run in enumerate(chat.rows[RUNS], 1):
        if run["id"] not in answered:
            yield f"runs {n}: no reply belongs to it"
    for n, call in enumerate(chat.rows[MODEL_CALLS], 1):
        if replies.get(call.get("message")) != call.get("run"):
            yield f"model_calls {n}: its message should be a reply of its run"


def _requests(chat: Chat) -> Iterator[str]:
    sizes = sorted((part["number"], len(part["data"])) for part in chat.rows[REQUEST_PARTS])
    place = {number: index for index, (number, _) in enumerate(sizes)}
    offsets = [0, *accumulate(size for _, size in sizes)]
    for n, recording in enumerate(chat.rows[RECORDINGS], 1):
        size = count = 0
        for first, last in (*recording["request_spans"], *recording.get("caller_spans", ())):
            if not (
                first in place and place.get(last) == place[first] + last - first >= place[first]
            ):
                yield f"recordings {n}: a part of its request is missing"
            size += offsets[place[last] + 1] - offsets[place[first]]
            count += last - first + 1
        if size > MAX_REQUEST_BYTES or count > MAX_REQUEST_PARTS:
            yield (
                f"recordings {n}: its request is past the limit of "
                f"{MAX_REQUEST_BYTES // 2**20} MB or {MAX_REQUEST_PARTS:,} parts"
            )


def _inputs(chat: Chat) -> Iterator[str]:
    parts = {part["number"]: part["data"] for part in chat.rows[REQUEST_PARTS]}
    for number in {recording["inputs_part"] for recording in chat.rows[RECORDINGS]}:
        if len(data := parts.get(number, b"")) > MAX_REQUEST_BYTES:
            yield f"request part {number}: it is past the limit of {MAX_REQUEST_BYTES // 2**20} MB"
        try:
            Inputs.model_validate_json(bytes(data))
        except ValidationError:
            yield f"request part {number}: it should hold a system prompt and tool schemas"
