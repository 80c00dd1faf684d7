# shop/tickets.py
from typing import Literal

from agentsite import api
from pydantic import BaseModel, Field


class Ticket(BaseModel):
    topic: Literal["delivery", "refund", "other"]
    urgency: int = Field(ge=1, le=3)
    order: int | None = None


def triage(user, email: str) -> Ticket:
    answer = api.ask(user, email, output=Ticket, tools=["order_status"], temperature=0)
    return answer.output
