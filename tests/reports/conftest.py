import pytest
from django.utils import timezone

from chat.models import Evaluation, Result
from tests.agents.conftest import make_agent
from tests.support.provider import Call, Reply

OUTCOMES = {"+": "passed", "-": "failed", "!": "error", "?": "pending"}


@pytest.fixture
def agent(owner):
    return make_agent(owner, instructions="Refund damaged orders.", tools=["calculate"])


def stored(agent, cases, version=1, edited=(), **values):
    """A finished evaluation. A case's attempts are written as signs, such as `++-`."""
    values = {"owner": agent.owner, "agent": agent, "ended_at": timezone.now()} | values
    evaluation = Evaluation.objects.create(agent_version=version, model="a:b", **values)
    Result.objects.bulk_create(
        Result(
            evaluation=evaluation,
            name=name,
            digest=str(name in edited),
            attempt=number,
            outcome=OUTCOMES[sign],
        )
        for name, signs in cases.items()
        for number, sign in enumerate(signs, 1)
    )
    return evaluation


def support(body):
    """A model that refunds only while its instructions say so."""
    if body["messages"][-1]["role"] == "user" and "damaged" in body["messages"][-1]["content"]:
        is_told = "Refund" in body["messages"][0]["content"]
        return Reply(Call("calculate", {"expression": "2+3" if is_told else "0+3"}))
    if body["messages"][-1]["role"] == "user":
        return Reply("<i>Hello</i>")
    return Reply(
        "已为您退款五元。" if "Refund" in body["messages"][0]["content"] else "已为您记录五元。"
    )


def add_cases(agent):
    agent.cases.create(name="greeting", question="Hi", contains=["hello"])
    agent.cases.create(
        name="<b>破损", question="It came damaged.", contains=["退款"], results={"calculate": "5"}
    )
