"""Not `dumpdata`, whose JSON cuts times to milliseconds, while replay orders events by them."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from django.apps import apps
from django.conf import settings
from django.contrib.auth.models import Permission
from django.contrib.contenttypes.models import ContentType
from django.core.management.base import BaseCommand, CommandError, CommandParser
from django.core.management.color import no_style
from django.db import connection, connections, transaction
from django.db.utils import ConnectionHandler

from agentsite.database.migrating import is_behind, migrate

SOURCE = "sqlite"
# Migrating fills these, with other ids than the ones that the copied rows point at.
PREFILLED = (Permission, ContentType)


class Command(BaseCommand):
    help = "Copy everything from SQLite into the empty PostgreSQL database in DATABASE_URL."
    requires_system_checks = []

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", nargs="?", type=Path, help="default: the one in AGENT_HOME")

    def handle(self, *, file: Path | None, **options: Any) -> None:
        if connection.vendor != "postgresql":
            raise CommandError("Set DATABASE_URL to the PostgreSQL database to copy into.")
        models = [
            model
            for model in apps.get_models(include_auto_created=True)
            if model._meta.managed and not model._meta.proxy
        ]
        with _reading(file or settings.SQLITE_DATABASE["NAME"]):
            migrate()
            with transaction.atomic(), connection.cursor() as cursor:
                _clear(models)
                counts = {model._meta.label: _copy(model) for model in models}
                for statement in connection.ops.sequence_reset_sql(no_style(), models):
                    cursor.execute(statement)
        for label, count in counts.items():
            if count:
                self.stdout.write(f"{count:>10,} {label}")
        self.stdout.write(f"Copied {sum(counts.values()):,} rows.")


@contextmanager
def _reading(file: Path) -> Iterator[None]:
    """Lend the file as the database `SOURCE`, in one snapshot."""
    if not file.is_file():
        raise CommandError(f"There is no database at {file}.")
    options = {"ENGINE": "django.db.backends.sqlite3", "NAME": file}
    connections[SOURCE] = source = ConnectionHandler({"default": {}, SOURCE: options})[SOURCE]
    try:
        with transaction.atomic(SOURCE):
            if is_behind(source):
                raise CommandError(
                    f"{file} lacks this version's tables. With it in AGENT_HOME and without "
                    "DATABASE_URL, run `agentsite migrate` first."
                )
            yield
    finally:
        source.close()
        del connections[SOURCE]


def _clear(models: list[Any]) -> None:
    for model in models:
        if model not in PREFILLED and model._base_manager.exists():
            raise CommandError(
                f"The database in DATABASE_URL is not empty: it has rows of {model._meta.label}. "
                "Create a new one, and copy before you start a server on it."
            )
    for model in PREFILLED:
        model._base_manager.all().delete()


def _copy(model: Any) -> int:
    """A row at a time, as one may hold a large file. `bulk_create` would renew `auto_now` times."""
    fields, quote = model._meta.local_concrete_fields, connection.ops.quote_name
    columns = ", ".join(quote(field.column) for field in fields)
    rows = model._base_manager.using(SOURCE).order_by()
    with (
        connection.wrap_database_errors,
        connection.cursor() as cursor,
        cursor.copy(f"COPY {quote(model._meta.db_table)} ({columns}) FROM STDIN") as copy,
    ):
        for row in rows.values_list(*(field.attname for field in fields)).iterator(chunk_size=1):
            values = zip(fields, row, strict=True)
            copy.write_row([field.get_db_prep_save(value, connection) for field, value in values])
    return int(rows.count())
