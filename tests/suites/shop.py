"""A shop's support desk: its files, and a model that does what its instructions say."""

import json
import re

from tests.support.provider import Call, Reply

TOOLS = '''
from agentsite import tool


@tool
def refund(order: str, reason: str) -> str:
    """Refund an order."""
    return f"Refunded $5 for {order}."


@tool
def track(order: str) -> str:
    """Find an order's parcel."""
    return f"{order} is in Hangzhou."
'''
REFUNDS = "Refund an order that came damaged."


def write_agent(folder, instructions=REFUNDS, name="support.toml"):
    text = f'name = "support"\ninstructions = "{instructions}"\ntools = ["refund", "track"]\n'
    (folder / name).write_text(text, "utf-8")


def respond(body):
    """It refunds only if it is told to, and words everything otherwise if told to be kind."""
    system, *_, last = (message["content"] for message in body["messages"])
    is_kind = "kind" in system
    if body["messages"][-1]["role"] == "tool":
        return Reply(f"Good news! {last}" if is_kind else last)
    order = "".join(re.findall(r"A-\d+", last))
    if re.search("damaged|坏", last) and "refund" in system.lower():
        reason = "damaged in transit" if is_kind else "damaged"
        return Reply(Call("refund", {"order": order, "reason": reason}))
    if "Where" in last:
        return Reply(Call("track", {"order": order}))
    return Reply("Thank you for writing." if is_kind else "I cannot help with that.")


def lines(done):
    return [json.loads(line) for line in done.stdout.splitlines()]


def outcomes(done):
    return {line["name"]: line["outcome"] for line in lines(done)[:-1]}
