"""The manual's examples of `output=` and `approve`."""

from agentsite.testing import Call, scripted_model
from tests.host.project.shop.tickets import Ticket, triage
from tests.host.project.shop.unattended import ask_unattended


def test_triage(owner, settings, tmp_path):
    (file := tmp_path / "orders.py").write_text(
        'from agentsite import tool\n@tool\ndef order_status() -> str:\n "Status."\n return "lost"'
    )
    settings.AGENT_TOOLS = [str(file)]
    with scripted_model(Call("order_status"), '{"topic": "delivery", "urgency": 3}'):
        assert triage(owner, "我的茶呢？") == Ticket(topic="delivery", urgency=3)


def test_ask_unattended(owner):
    with scripted_model(Call("erase"), "I may not.") as requests:
        assert ask_unattended(owner, "Erase it.").text == "I may not."
    assert "Nobody is here" in requests[1]["messages"][-1]["content"]
