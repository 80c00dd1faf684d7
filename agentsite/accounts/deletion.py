"""Removes the rows that name a deleted user without a foreign key, which no cascade reaches."""

from functools import partial
from typing import Any

from axes.models import AccessAttempt
from django.contrib.auth import SESSION_KEY
from django.contrib.auth.models import User
from django.contrib.sessions.models import Session
from django.db import transaction


def forget(instance: User, **signal: Any) -> None:
    AccessAttempt.objects.filter(username=instance.get_username()).delete()
    # Every session has to be decoded, which is too slow to do under the write lock.
    transaction.on_commit(partial(_end_sessions, str(instance.pk)))


def _end_sessions(user_id: str) -> None:
    for session in Session.objects.all():
        if session.get_decoded().get(SESSION_KEY) == user_id:
            session.delete()
