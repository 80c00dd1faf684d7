"""How long a request to /v1/ takes to find its conversation, among 100,000 against 100.

Run it with `python -m tests.benchmarks.lookup`. It exits 1 if the target is missed.
All are one token's, and all begin with the same question and reply, which is the hard case.
The times are CPU time, which includes SQLite's.
"""

import os
import sys
import time
from statistics import median
from uuid import uuid4

import django

from chat.providers.relay.history import read_history
from chat.providers.relay.request import CallerRequest

SIZES = 100, 100_000
ROUNDS = 201
TARGET = 2.0


def turns_of(*texts):
    roles = "user", "assistant"
    messages = [{"role": roles[n % 2], "content": text} for n, text in enumerate(texts)]
    return read_history(CallerRequest({"messages": messages})).turns


def texts_of(number):
    return "Hello", "Hi.", f"Question {number}", f"Answer {number}"


def insert(template, names, rows):
    """Copies of an unsaved row, with other values in some columns. The ORM would take minutes."""
    from django.db import connection

    fields = (field for field in template._meta.concrete_fields if field.column not in names)
    rest = {f.column: f.get_db_prep_save(getattr(template, f.attname), connection) for f in fields}
    columns = ", ".join(f'"{name}"' for name in (*names, *rest))
    marks = ", ".join(["%s"] * (len(names) + len(rest)))
    with connection.cursor() as cursor:
        statement = f"INSERT INTO {template._meta.db_table} ({columns}) VALUES ({marks})"
        cursor.executemany(statement, [(*row, *rest.values()) for row in rows])


def add(token, scope, numbers):
    from django.db import transaction

    from chat.models import Conversation, Message, Prefix

    ids = {number: uuid4().hex for number in numbers}
    turns = [
        (4 * number + place, ids[number], turn)
        for number in numbers
        for place, turn in enumerate(turns_of(*texts_of(number)), 1)
    ]
    with transaction.atomic():
        insert(Conversation(owner=token.user, token=token, kind="relay"), ["id"], zip(ids.values()))
        messages = ((pk, id, turn.role, turn.message.content) for pk, id, turn in turns)
        insert(Message(), ["id", "conversation_id", "role", "content"], messages)
        prefixes = ((pk, pk, scope + turn.digest) for pk, _, turn in turns)
        insert(Prefix(), ["id", "message_id", "digest"], prefixes)


def measure():
    """For each kind of request and each size: its time, over that of a query by primary key."""
    from agentsite.database.migrating import migrate
    from chat.models import ApiToken
    from chat.models.users import command_user
    from chat.runs.relay.prefixes import longest_match, scope_of

    migrate()
    token = ApiToken.objects.find(ApiToken.objects.issue(command_user(None)))
    scope, count, found = scope_of(token.pk), 0, {}
    requests = {
        "goes on with one": (turns_of(*texts_of(7), "Next"), 3),
        "shares only the opening": (turns_of(*texts_of(-1), "Next"), 1),
        "matches none": (turns_of("Other", "Words", "Next"), None),
    }
    for size in SIZES:
        for first in range(count, size, 25_000):
            add(token, scope, range(first, min(first + 25_000, size)))
        count = size
        for name, (turns, place) in requests.items():
            rounds = []
            for _ in range(ROUNDS):  # in turns with a fixed query, which a busy machine slows alike
                began = time.thread_time()
                match = longest_match(scope, turns)
                between = time.thread_time()
                ApiToken.objects.get(pk=token.pk)
                rounds.append((between - began, time.thread_time() - between))
                assert (match and match.place) == place
            found.setdefault(name, []).append([*map(median, zip(*rounds, strict=True))])
    return found


def main():
    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"  # which makes a throwaway home
    django.setup()
    ratios = []
    for name, ((few, unit), (many, later_unit)) in measure().items():
        ratios.append((many / later_unit) / (few / unit))
        print(f"{name:<25}{few * 1000:6.2f} ms {many * 1000:6.2f} ms  ratio {ratios[-1]:.2f}")
    print(f"among {SIZES[0]} and {SIZES[1]:,}; medians of {ROUNDS}; target: at most {TARGET:g}")
    return 0 if max(ratios) <= TARGET else 1


if __name__ == "__main__":
    sys.exit(main())
