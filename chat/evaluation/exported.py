"""Reads an exported file's conversations as snapshots, with no database. Rows keep their ids."""

from os import PathLike
from pathlib import Path
from typing import Any

from chat.agent.tree import Tree
from chat.calls.recording import Recordings
from chat.evaluation.snapshot import Snapshot
from chat.models import Message, ModelCall, Run, ToolCall
from chat.models.message import call_ids, with_calls
from chat.providers.profiles import RECORDED_PROFILES
from chat.runs.settle import INTERRUPTED
from chat.runs.writes import NOT_RUN, filled, final_state
from chat.transfer import tables
from chat.transfer.formats import read_chats
from chat.transfer.streaming.spool import Spooled


def read_snapshots(path: str | PathLike[str]) -> list[Snapshot]:
    """One bad conversation raises `BadFile`."""
    return [_snapshot(chat) for chat in read_chats(Path(path))]


def _snapshot(chat: tables.Chat) -> Snapshot:
    def rows(table: tables.Table) -> list[Any]:
        return [_instance(table, row) for row in chat.rows[table]]

    calls = rows(tables.MODEL_CALLS)
    snapshot = Snapshot(
        rows(tables.CONVERSATION)[0],
        Tree(with_calls(rows(tables.MESSAGES), rows(tables.TOOL_CALLS), calls)),
        {run.pk: run for run in rows(tables.RUNS)},
        [call for call in calls if call.message_id is None],
        Recordings(rows(tables.RECORDINGS), rows(tables.REQUEST_PARTS)),
        rows(tables.ATTACHMENTS),
    )
    _interrupt(snapshot, calls)
    return snapshot


def _instance(table: tables.Table, row: tables.Row) -> Any:
    values = {}
    for field in table.fields:
        if isinstance(value := row.get(field.name), Spooled):
            is_binary = field.get_internal_type() == "BinaryField"
            value = bytes(value) if is_binary else bytes(value).decode()
        if field.name in row and field.name != "folder":  # a name, which a replay has no use for
            values[field.attname] = value
    return table.model(**values)


def _interrupt(snapshot: Snapshot, calls: list[ModelCall]) -> None:
    """What was live when the file was written ends as it would in an import."""
    for call in calls:
        if call.state == ModelCall.State.OPEN:
            call.state = INTERRUPTED.state
            _fill_reply(snapshot, call)
    last_replies = {message.run_id: message for message in snapshot.messages}
    for id, run in snapshot.runs.items():
        if run.state in (Run.State.RUNNING, Run.State.WAITING):
            ended_as = final_state(last_replies[id])
            run.state = ended_as or INTERRUPTED.state
            if not ended_as:
                last_replies[id].notice = INTERRUPTED.notice
    for message in snapshot.messages:
        if message.state == Message.State.STREAMING:
            message.state, message.notice = INTERRUPTED.state, INTERRUPTED.notice
        for tool_call in message.tool_call_list:
            if not tool_call.has_result:
                tool_call.state, tool_call.result = ToolCall.State.NOT_RUN, NOT_RUN


def _fill_reply(snapshot: Snapshot, call: ModelCall) -> None:
    """Until its call ends, a reply's words are only in the recording."""
    reply = snapshot.tree.messages.get(call.message_id)
    is_readable = call in snapshot.recordings and call.profile in RECORDED_PROFILES
    if reply and is_readable and call.purpose == call.Purpose.ANSWER and not reply.tool_call_list:
        response = snapshot.attempt(call).read(call_ids(snapshot.tree))
        snapshot.tree.messages[reply.pk] = filled(reply, response, INTERRUPTED.state)
