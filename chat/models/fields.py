"""Fields that read back what was stored, the same on SQLite and on PostgreSQL."""

import json
from datetime import datetime
from typing import Any

from django.conf import settings
from django.db import models
from django.utils import timezone

from chat.agent.notices import Notice, notice_as_json, notice_from_json

LARGEST_INTEGER = 2**31 - 1  # in PostgreSQL's column; a setting may be larger, to mean "no limit"


class ExactJSONField(models.JSONField):
    """JSON kept as text, so it has no key lookups.

    PostgreSQL's `jsonb` sorts keys, rewrites numbers and refuses NUL. A request that is built
    from such a value would differ from the one that was recorded.
    """

    def db_type(self, connection: Any) -> str:
        return "text"

    def get_db_prep_value(self, value: Any, connection: Any, prepared: bool = False) -> str:
        return json.dumps(value)


class NoticeField(models.TextField):
    """Text that may be a `Notice`, and is one again when it is read.

    The column holds the English, then `MARK`, then the code and the parameters as JSON, which
    never holds that character. Plain text that holds it gets another at its end.
    """

    MARK = "\x1f"

    def get_prep_value(self, value: Any) -> Any:
        text = super().get_prep_value(value)
        if isinstance(text, Notice):
            parameters = {name: notice_as_json(each) for name, each in text.parameters.items()}
            return text + self.MARK + json.dumps([text.code, parameters])
        return text + self.MARK if text and self.MARK in text else text

    def from_db_value(self, value: str | None, expression: Any, connection: Any) -> str | None:
        if not value or self.MARK not in value:
            return value
        text, _, rest = value.rpartition(self.MARK)
        try:
            code, parameters = json.loads(rest)
            return notice_from_json({"text": text, "code": code, "parameters": parameters})
        except (TypeError, ValueError):
            return text


class NoticeListField(ExactJSONField):
    """A list of texts, of which each may be a `Notice`."""

    def get_db_prep_value(self, value: Any, connection: Any, prepared: bool = False) -> str:
        return json.dumps([notice_as_json(each) for each in value])

    def from_db_value(self, value: Any, expression: Any, connection: Any) -> list[str]:
        return [notice_from_json(each) for each in json.loads(value)]


def storable(moment: datetime) -> datetime:
    """`moment` has a zone."""
    if settings.USE_TZ:
        return moment
    return timezone.make_naive(moment, timezone.get_default_timezone())


def with_zone(stored: datetime) -> datetime:
    if timezone.is_aware(stored):
        return stored
    return timezone.make_aware(stored, timezone.get_default_timezone())
