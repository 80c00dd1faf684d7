"""Makes the database full, locked or away."""

import sqlite3
from contextlib import asynccontextmanager, closing

from django.db import connection
from django.db.backends.signals import connection_created

from tests.support.runs import in_database


def sql(statement):
    with connection.cursor() as cursor:
        return cursor.execute(statement).fetchall()


@asynccontextmanager
async def pragma(setting):
    """It lasts as long as a connection, and the runs replace theirs after an error."""

    def apply(connection, **_):
        connection.connection.execute(f"PRAGMA {setting}")

    connection_created.connect(apply)
    await in_database(sql, f"PRAGMA {setting}")
    try:
        yield
    finally:
        connection_created.disconnect(apply)
        await in_database(lambda: connection.close())


@asynccontextmanager
async def full():
    await in_database(sql, "VACUUM")  # earlier tests left free pages
    async with pragma("max_page_count = 1"):  # SQLite raises this to the present size
        yield "disk is full"


@asynccontextmanager
async def locked():
    async with pragma("busy_timeout = 10"):
        with closing(sqlite3.connect(connection.settings_dict["NAME"])) as other:
            other.execute("BEGIN IMMEDIATE")
            yield "database is locked"


@asynccontextmanager
async def away():
    settings = connection.settings_dict
    path = settings["NAME"]
    await in_database(lambda: (settings.update(NAME=f"{path}.gone/x"), connection.close()))
    try:
        yield "unable to open"
    finally:
        settings["NAME"] = path
