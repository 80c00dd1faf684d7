"""What `doctor` finds out about the settings, the network, the database and the tools."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from typing import Literal
from urllib.request import getproxies

from django.conf import settings
from django.db import Error, connection, transaction
from django.db.migrations.executor import MigrationExecutor
from django.utils import timezone

from chat import conf
from chat.conf import limits
from chat.conf.checks import check_options, check_prices
from chat.models import ModelCall, disk
from chat.net import CA_VARIABLES
from chat.runs.tools.sandbox import sandbox_problem, sandbox_tools
from chat.runtime import runtime

MCP_WAIT_SECONDS = 30
UNPRICED_WITHIN = timedelta(days=7)


@dataclass(frozen=True, slots=True)
class Finding:
    verdict: Literal["ok", "note", "FAIL"]
    text: str


def check_settings() -> Iterator[Finding]:
    yield Finding("ok", f"The home folder is {conf.home()}")
    for path in [*getattr(settings, "AGENT_ENV_FILES", ()), conf.providers_file()]:
        yield Finding("note", f"{path} is {'in use' if path.is_file() else 'not there'}")
    for error in check_options():
        yield Finding("FAIL", error.msg)
    if conf.option(limits.DAILY_DOLLARS):
        for warning in check_prices(used=_unpriced_models()):
            yield Finding("FAIL", f"{warning.msg} {warning.hint}")


def _unpriced_models() -> list[str]:
    """Users can also choose models that the settings do not name."""
    if is_yet_to_be_created():
        return []
    since = timezone.now() - UNPRICED_WITHIN
    calls = ModelCall.objects.filter(cost=None, input_tokens__isnull=False, started_at__gte=since)
    try:
        return list(calls.order_by("model").values_list("model", flat=True).distinct())
    except Error:
        return []  # `check_database` reports it


def check_network() -> Iterator[Finding]:
    proxies = getproxies()  # httpx asks the same function
    schemes = [scheme for scheme in ("https", "http", "all") if proxies.get(scheme)]
    for scheme in schemes:
        # Not a URL parser: a password may hold / or # unescaped.
        address = re.sub(r"^(\w+://)?.*@", r"\1", proxies[scheme], flags=re.S)
        yield Finding("note", f"The proxy for {scheme} addresses is {address}")
    if schemes:
        exceptions = ", ".join(filter(None, ["loopback", proxies.get("no")]))
        yield Finding("note", f"No proxy is used for: {exceptions}")
    else:
        yield Finding("note", "No proxy is in use")
    if name := next((name for name in CA_VARIABLES if os.environ.get(name)), None):
        yield Finding("note", f"Certificates are checked against {os.environ[name]} ({name})")


def check_database() -> Iterator[Finding]:
    name = connection.settings_dict["NAME"]
    if is_yet_to_be_created():
        yield Finding("ok", f"{name} will be created by `agentsite serve`")
        return
    if (free := disk.free_bytes()) is not None and free < disk.RESERVE_BYTES:
        yield Finding("FAIL", f"{name} has {free / 2**20:.1f} MB left to grow. {disk.WAY_OUT}")
        return
    try:
        _try_database()
        executor = MigrationExecutor(connection)
        pending = executor.migration_plan(executor.loader.graph.leaf_nodes())
    except Error as error:
        yield Finding("FAIL", f"{name} cannot be used: {error}. {_database_fix(error)}")
        return
    yield Finding("ok", f"{name} can be read and written ({connection.display_name})")
    if pending:
        yield Finding("note", "Its tables are out of date; `agentsite serve` updates them")


def is_yet_to_be_created() -> bool:
    """A query would create the file, which `doctor` must not do."""
    return connection.vendor == "sqlite" and not Path(connection.settings_dict["NAME"]).exists()


def _try_database() -> None:
    with connection.cursor() as cursor:
        if connection.vendor == "sqlite":
            cursor.execute("PRAGMA quick_check(1)")
            if cursor.fetchone()[0] != "ok":
                raise Error("it is malformed")
        with transaction.atomic():
            cursor.execute("CREATE TABLE chat_doctor_probe (id integer)")
            transaction.set_rollback(True)


def _database_fix(error: Error) -> str:
    if disk.is_to_blame(error):
        return disk.WAY_OUT
    if connection.vendor != "sqlite":
        return "Check that its server is running, and its address, user and password."
    if "locked" in str(error):
        return "Close the program that is writing to it."
    if "malformed" in str(error) or "not a database" in str(error):
        return "Restore a backup, or move the file away to begin with an empty one."
    return "Check the free disk space, and that you may write to the file and its folder."


def check_sandbox() -> Iterator[Finding]:
    """Everything else works without one, so its lack is no failure."""
    try:
        if sandbox_tools():
            yield Finding("ok", "run_python works, under bubblewrap")
        else:
            yield Finding("note", sandbox_problem() or "run_python is off (AGENT_SANDBOX)")
    except conf.OptionError:
        yield Finding("note", "Not checked until the settings above are fixed")


def check_mcp_servers() -> Iterator[Finding]:
    try:
        servers = runtime.mcp.configured()
    except conf.OptionError:
        yield Finding("note", "Not checked until the settings above are fixed")
        return
    if not servers or not servers.states():
        yield Finding("note", "No server is switched on")
        return
    servers.check(MCP_WAIT_SECONDS).result()
    for server in servers.states():
        if server.state == "ready":
            yield Finding("ok", f"{server.name} answers. Tools: {server.tool_count}")
        elif server.state == "personal":
            yield Finding("ok", f"{server.name} answers. Each user connects it under Tools")
        else:
            problem = server.problem or f"it did not answer within {MCP_WAIT_SECONDS} s"
            yield Finding("FAIL", f"{server.name}: {problem}")
    servers.close().result()
