"""Makes large conversations, and counts what each transaction writes."""

from collections import Counter
from contextlib import contextmanager
from itertools import count, pairwise

from django.apps import apps
from django.db import connection, transaction
from django.db.backends.utils import CursorWrapper

from chat.models import Conversation, Message, ModelCall, Recording, RequestPart, Run, ToolCall
from chat.models.bulk import link
from tests.transfer.exports import chatgpt, mark, node

MB = 2**20


class Killed(BaseException):
    """No handler of the product's tidies up after this."""


@transaction.atomic
def large(owner, messages=2, calls=1, files=0, **values):
    """One branch. Each of the first answers has a run and a recording; a file has 20 MB."""
    chat = Conversation.objects.create(owner=owner, **values)
    rows = Message.objects.bulk_create(
        Message(conversation=chat, role=("user", "assistant")[n % 2], content=f"needle {n} " * 20)
        for n in range(messages)
    )
    ids = [row.pk for row in rows]
    link(Message._meta.get_field("parent"), pairwise(ids))
    questions, answers = ids[::2][:calls], ids[1::2][:calls]
    runs = Run.objects.bulk_create(
        Run(conversation=chat, question_id=id, state="done", thinking=False, max_steps=1)
        for id in questions
    )
    link(Message._meta.get_field("run"), zip((run.pk for run in runs), answers, strict=True))
    ToolCall.objects.bulk_create(ToolCall(message_id=id, state="done") for id in answers)
    made = ModelCall.objects.bulk_create(
        ModelCall(conversation=chat, run=run, message_id=id, options={}, state="finished")
        for run, id in zip(runs, answers, strict=True)
    )
    Recording.objects.bulk_create(
        Recording(call=call, inputs_part=n, request_spans=[[n, n]], response=bytes(2000))
        for n, call in enumerate(made, 1)
    )
    RequestPart.objects.bulk_create(
        RequestPart(conversation=chat, number=n + 1, data=bytes(500)) for n in range(calls)
    )
    for n in range(files):
        chat.attachments.create(digest=str(n), data=b"x" * (20 * MB))
    chat.leaf_id = ids[-1]
    chat.save()
    return chat


def long_export(messages, *, is_whole):
    """Unless it is whole, it lacks a name in its first answer and the file that was sent next."""
    name = mark("entity", '["book","Dune"]') if is_whole else ""
    nodes = {
        "0": node("root", "user", "A book?"),
        "1": node("0", "assistant", f"Read {name}", at=1),
    }
    if is_whole:
        file = {"attachments": [{"id": "f", "name": "list.pdf"}]}
        nodes["2"] = node("1", "user", at=2, metadata=file)
    for n in range(3, messages):
        nodes[str(n)] = node(next(reversed(nodes)), ("assistant", "user")[n % 2], f"w{n}", at=n)
    return [chatgpt("Long", next(reversed(nodes)), **nodes)]


def all_rows():
    models = apps.get_app_config("chat").get_models()
    return +Counter({model.__name__: model._base_manager.count() for model in models})


@contextmanager
def transactions(monkeypatch, before=lambda number: None):
    """On every thread: a list of the rows that each transaction changed, counted by table.

    `before` is called with a transaction's number, just before its first change.
    """
    found, numbers, execute = [], count(1), CursorWrapper._execute_with_wrappers

    def counting(cursor, sql, params, many, executor):
        if not sql.startswith(("INSERT", "UPDATE", "DELETE")):
            return execute(cursor, sql, params, many, executor)
        if not (marks := [f.rows for _, f, _ in connection.run_on_commit if hasattr(f, "rows")]):
            before(next(numbers))

            def mark():
                pass

            mark.rows = Counter()
            transaction.on_commit(mark)
            found.append(mark.rows)
            marks = [mark.rows]
        result = execute(cursor, sql, params, many, executor)
        # SQLite counts the rows of an insert only when their ids have been fetched.
        rows = sql.count("), (") + 1 if sql.startswith("INSERT") else 0
        marks[0][sql.split('"')[1]] += max(rows, cursor.rowcount)
        return result

    with monkeypatch.context() as patch:
        patch.setattr(CursorWrapper, "_execute_with_wrappers", counting)
        yield found


def kill_at(wanted):
    def before(number):
        if number >= wanted:
            raise Killed

    return before


def most(found, table=None):
    return max(rows[table] if table else rows.total() for rows in found)
