"""Try, in an agent's editor."""

from django.utils import translation

from tests.agents.conftest import make_agent


def test_a_refusal_is_in_the_readers_language(client, owner, provider):
    make_agent(owner)
    client.force_login(owner)
    form = {"based_on": 1, "title": "客服", "reach": "every", "question": ""}
    with translation.override(None):  # the client leaves its request's language active
        refused = client.post("/agents/support/try", form, headers={"Accept-Language": "zh-CN"})
    assert refused.status_code == 400
    assert "消息不能为空" in refused.text
