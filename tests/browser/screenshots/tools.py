"""The shop's tool, for `AGENT_TOOLS`."""

import os

from agentsite import tool


@tool(label=os.environ["ORDER_LABEL"])
def find_order(number: str) -> dict:
    """Look up an order by its number."""
    return {"number": number, "status": "shipped", "items": 2, "total": 86, "days_left": 2}
