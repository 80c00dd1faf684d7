"""Twenty recorded conversations find a planted regression, and let a rewording pass."""

import pytest
from django.core.management import call_command

from agentsite.api import ask
from chat.models import ToolCall
from tests.suites import shop
from tests.support.site import command

KINDS = [
    ["Order {} came damaged."],
    ["Where is {}?"],
    ["Where is {}?", "订单 {} 到了，但是坏了。", "Thanks."],
    ["Order {} came damaged.", "Where is {}?"],
    ["Do you sell hats?"],
]


@pytest.mark.slow
def test_only_the_refunds_fail(folder, owner, monkeypatch):
    monkeypatch.setenv("AGENT_TOOLS", str(folder / "tools.py"))
    call_command("agents", "apply", "support.toml")
    (folder / "golden").mkdir()
    refunds, everything = set(), set()
    for number in range(20):
        id, file = None, f"golden/{number}.json"
        for turn, text in enumerate(KINDS[number % len(KINDS)], 1):
            answer = ask(owner, text.format(f"A-{number}"), conversation_id=id, agent="support")
            id = answer.conversation_id
            everything.add(f"{file} #{turn}")
            if answer.text.startswith("Refunded"):
                refunds.add(f"{file} #{turn}")
        call_command("export_chats", str(id), "-o", file)
    assert (len(refunds), len(everything)) == (12, 32)
    monkeypatch.delenv("AGENT_TOOLS")
    (folder / "suite.toml").write_text('agent = "support.toml"\nconversations = ["golden/*.json"]')

    shop.write_agent(folder, "Answer questions about orders.")
    done = command("eval", "suite.toml", "--json")
    assert done.returncode == 1, done.stderr
    expected = dict.fromkeys(everything, "passed") | dict.fromkeys(refunds, "failed")
    assert shop.outcomes(done) == expected
    failed = [line for line in shop.lines(done) if line.get("outcome") == "failed"]
    assert all("refund" in line["reasons"][0] for line in failed)

    shop.write_agent(folder, "Be kind. If an order came damaged, refund it.")
    done = command("eval", "suite.toml", "--json")
    assert (done.returncode, shop.outcomes(done)) == (0, dict.fromkeys(everything, "passed"))
    reworded = ToolCall.objects.filter(arguments__contains="damaged in transit")
    assert [call.source for call in reworded] == ["approximate"] * 12
