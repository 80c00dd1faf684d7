"""The types that docs/python.md promises, for mypy to check. Nothing imports this."""

from decimal import Decimal
from typing import assert_type

from pydantic import BaseModel

from agentsite import api


class Ticket(BaseModel):
    topic: str


async def check(user: object) -> api.Answer:
    assert_type(api.ask(user, "", output=Ticket, tools=["calculate"]).output, Ticket)
    assert_type((await api.aask(user, "", output=Ticket)).output, Ticket)
    assert_type(api.approve(user, "", "", output=Ticket), api.Answer[Ticket] | None)
    assert_type(await api.aapprove(user, "", "", False, "No."), api.Answer[None] | None)
    assert_type(api.ask(user, "").output, None)
    assert_type(api.ask(user, "").cost, Decimal | None)
    return api.Answer("Text", "id")
