"""Tools for `AGENT_TOOLS` that use the database."""

import asyncio
import weakref

from django.contrib.auth.models import Group

from agentsite import ToolContext, api, tool
from chat.runtime.ticker import TICK_SECONDS

loops = []


@tool
def add_group(name: str) -> list[str]:
    """Add a group, and list them all."""
    Group.objects.create(name=name)
    return list(Group.objects.order_by("name").values_list("name", flat=True))


@tool
async def count_groups() -> int:
    """Count the groups."""
    return await Group.objects.acount()


@tool(approval=True)
def erase() -> str:
    """Erase everything."""
    return "erased"


@tool
def delegate(context: ToolContext) -> str:
    """Ask another agent."""
    return api.ask(context.user, "Your turn.").text


@tool
async def linger() -> None:
    """Note the event loop, and stay for a whole tick."""
    loops.append(weakref.ref(asyncio.get_running_loop()))
    await asyncio.sleep(TICK_SECONDS)


@tool(approver="auth.change_group")
def pay() -> str:
    """Pay out."""
    return "paid"


@tool(permission="auth.delete_group")
def disband() -> str:
    """Disband the groups."""
    return "disbanded"
