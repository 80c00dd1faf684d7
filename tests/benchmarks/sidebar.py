"""The time to read and render the sidebar alone, for `tests.benchmarks.page`."""

import os
import time
from datetime import timedelta
from statistics import median

import django

ROUNDS = 41
TARGET = 2.0
# Conversations, folders, how many are in those, and how many are archived. The first is the unit.
USERS = {
    "100, no folders": (100, 0, 0, 0),
    "10,000, half in 100 folders": (10_000, 100, 5000, 0),
    "10,000, all but 50 in 100 folders": (10_000, 100, 9950, 0),
    "10,000, all but 50 archived": (10_000, 100, 5000, 9950),
}


def _request(name, count, folder_count, filed, archived):
    from django.contrib.auth.models import User
    from django.test import RequestFactory
    from django.utils import timezone

    from chat.models import Conversation, Folder

    request, now = RequestFactory().get("/list"), timezone.now()
    owner = request.user = User.objects.create(username=name)
    folders = Folder.objects.bulk_create(Folder(owner=owner, name=n) for n in range(folder_count))
    # The newest are the ones put away, so a query that read through them would pay for it.
    Conversation.objects.bulk_create(
        Conversation(
            owner=owner,
            title=f"Conversation {n}",
            folder=folders[n % folder_count] if n < filed else None,
            is_archived=n < archived,
            updated_at=now - timedelta(hours=n),
        )
        for n in range(count)
    )
    return request


def measure_sidebars():
    """The median seconds for each of `USERS`."""
    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"  # which makes a throwaway home
    django.setup()
    from agentsite.database.migrating import migrate
    from chat.views.sidebar.listing import more

    def seconds(request):
        began = time.perf_counter()
        response = more(request)
        elapsed = time.perf_counter() - began
        assert response.text.count("<li data-row") == 40
        return elapsed

    migrate()
    requests = [_request(name, *sizes) for name, sizes in USERS.items()]
    # In turns, so that a busy machine slows all alike.
    rounds = [[seconds(request) for request in requests] for _ in range(ROUNDS)]
    return dict(zip(USERS, map(median, zip(*rounds, strict=True)), strict=True))
