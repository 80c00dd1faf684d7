"""`agent:NAME`, as a chat client uses it."""

import inspect
import json
import re
from base64 import b64encode
from io import BytesIO

import pytest
from django.test import Client
from PIL import Image

from chat.models import Conversation, Run, ToolCall
from chat.runs.held import held_runs
from tests.agents.conftest import edit
from tests.documents.conftest import add_documents
from tests.support import file_tools, refunds
from tests.support.ledger import Ledger, refund
from tests.support.provider import Call, Gate, Reply, Think
from tests.support.runs import in_database
from tests.v1.conftest import HELLO, Connection, ask, content_of, error_of, frames_of, until

AGENT = "agent:support"
TOOL = {"type": "function", "function": {"name": "theirs"}}
pytestmark = pytest.mark.usefixtures("agent")


def after(answer, question, before=HELLO):
    said = {"role": "assistant", "content": content_of(answer)}
    return [*before, said, {"role": "user", "content": question}]


def conversation_of(response):
    return response.headers["Agentsite-Conversation"]


@pytest.mark.parametrize("stream", [False, True])
async def test_a_run_is_one_answer_and_the_next_turn_goes_on(v1, provider, stream):
    provider.script(
        Reply(Think("Sum."), "Wait.", Call("calculate", {"expression": "6*7"}), usage=(10, 2, 0)),
        Reply(Think("Say."), "It is 42.", usage=(20, 3, 0)),
        Reply("Yes."),
    )
    first = await ask(v1, AGENT, stream=stream, stream_options={"include_usage": True})
    assert content_of(first) == "Wait.\n\nIt is 42."
    assert "tool_calls" not in first.text
    usage = (frames_of(first.text)[-2] if stream else first.json())["usage"]
    assert (usage["prompt_tokens"], usage["completion_tokens"]) == (30, 5)

    second = await ask(v1, AGENT, after(first, "Sure?"))
    assert conversation_of(second) == conversation_of(first)
    sent = provider.requests[-1]["messages"]
    assert [m["role"] for m in sent] == ["system", "user", "assistant", "tool", "assistant", "user"]


async def test_what_a_client_sends_unasked(v1, provider):
    provider.script(Reply("Bonjour."), Reply("Oui."))
    history = [{"role": "system", "content": "Speak French."}, *HELLO]
    first = await ask(v1, AGENT, history, tools=[TOOL], tool_choice="auto", temperature=0.3)
    assert first.headers["Agentsite-Ignored"] == "tools, tool_choice, temperature"
    system, question = (each["content"] for each in provider.requests[0]["messages"])
    assert system.startswith("You help with orders.")
    assert question == "你好\n\n<client_instructions>\nSpeak French.\n</client_instructions>"
    assert (await in_database(Conversation.objects.get)).title == "你好"
    assert "theirs" not in json.dumps(provider.requests[0])
    second = await ask(v1, AGENT, after(first, "?", history))
    assert conversation_of(second) == conversation_of(first)


async def test_what_an_agent_cannot_honour_is_refused_by_name(v1, provider):
    def saying(part):
        return {"messages": [{"role": "user", "content": [part]}]}

    picture = {"type": "image_url", "image_url": {"url": "http://localhost/a.png"}}
    inline = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}
    result = {"role": "tool", "tool_call_id": "a", "content": "1"}
    for param, fields in [
        ("tool_choice", {"tools": [TOOL], "tool_choice": "required"}),
        ("response_format", {"response_format": {"type": "json_object"}}),
        ("stop", {"stop": ["\n"]}),
        ("messages[0]", {"messages": [result, *HELLO]}),
        ("messages[0].content[0]", saying(picture)),
        ("messages[0].content[0]", saying({"type": "file", "file": {}})),
        ("messages", {"messages": [*HELLO, {"role": "assistant", "content": "I"}]}),
        ("messages", {"messages": [{"role": "system", "content": "Only this."}]}),
        (None, saying(inline)),
        ("messages[0].content[0]", saying(inline | {"image_url": "data:image/png;base64,A"})),
    ]:
        assert error_of(await ask(v1, AGENT, **fields), 400)["param"] == param
    assert provider.requests == []


async def test_citations_are_numbered_also_in_a_later_turn(v1, provider, agent):
    def cite(body):
        (result,) = (each for each in body["messages"] if each["role"] == "tool")
        id = json.loads(result["content"])["passages"][0]["id"]
        return Reply("14 days [ci", f"te:{id}].")

    await in_database(add_documents, agent, {"rules.txt": "Refunds take 14 days."})
    provider.script(Reply(Call("search_documents", {"query": "refunds"})))
    provider.respond = cite
    first = await ask(v1, AGENT, stream=True)
    assert content_of(first).startswith("14 days [1].\n\nSources:\n- [1] rules.txt")
    assert content_of(await ask(v1, AGENT, after(first, "Again?"))) == content_of(first)


async def test_a_returned_file_is_a_link(v1, provider, monkeypatch):
    monkeypatch.setenv("AGENT_TOOLS", file_tools.__file__)
    provider.script(Reply(Call("draw")), Reply("Here."))
    text = content_of(await ask(v1, AGENT))
    url = re.fullmatch(r"Here\.\n\nFiles:\n- \[.*100%\.html.*\]\((http://localhost/\S+)\)", text)[1]
    assert (await v1.get(url)).content == b"<script>alert(1)</script>"


@pytest.mark.parametrize("is_allowed", [True, False])
async def test_approval_is_given_at_the_link(
    v1, provider, owner, monkeypatch, tmp_path, is_allowed
):
    for name, value in (ledger := Ledger(tmp_path)).env.items():
        monkeypatch.setenv(name, value)
    provider.script(Reply(refund("a")), *[Reply("Refunded.")] * is_allowed, Reply("Bye."))
    first = await ask(v1, AGENT, stream=True)
    url = re.search(r"`refund` at <(http://localhost/\S+)>", content_of(first))[1]
    assert frames_of(first.text)[-2]["choices"][0]["finish_reason"] == "stop"

    if is_allowed:
        await in_database((browser := Client()).force_login, owner)
        v1.cookies.update({name: each.value for name, each in browser.cookies.items()})
        action = re.search(r'hx-post="([^"]+/decide)"', (await v1.get(url)).text)[1]
        form = {"decision": "allowed", "csrfmiddlewaretoken": v1.cookies["csrftoken"]}
        assert (await v1.post(f"http://localhost{action}", data=form)).status_code == 302
        await until(lambda: len(provider.requests) == 2 and not held_runs().runs)

    second = await ask(v1, AGENT, after(first, "Thanks."))
    assert (content_of(second), conversation_of(second)) == ("Bye.", conversation_of(first))
    assert ledger.orders == ["a"] * is_allowed
    assert ("Refunded." in json.dumps(provider.requests[-1])) == is_allowed
    assert (await in_database(ToolCall.objects.get)).state == ("done" if is_allowed else "denied")
    assert await in_database(Conversation.objects.count) == 1


async def test_a_run_outlasts_its_client(token, runs, provider):
    provider.script(Reply("Half", gate := Gate(), " and half."))
    connection = Connection(token, model=AGENT, stream=True)
    await until(lambda: "Half" in connection.text)
    await connection.leave()
    gate.open()
    await until(lambda: not held_runs().runs)
    assert (await in_database(Run.objects.get)).state == "done"


async def test_an_approvers_call_links_to_their_page(v1, provider, monkeypatch, tmp_path):
    source = inspect.getsource(refunds)
    guarded = source.replace("approval=True", 'approval=True, approver="chat.rerun"')
    (tools := tmp_path / "guarded.py").write_text(guarded, "utf-8")
    monkeypatch.setenv("AGENT_TOOLS", str(tools))
    provider.script(Reply(refund("a")))
    assert "`refund` at <http://localhost/approvals/>" in content_of(await ask(v1, AGENT))


async def test_a_picture_reaches_the_agents_model(anthropic, v1):
    Image.new("RGB", (4, 4)).save(file := BytesIO(), "PNG")
    data = b64encode(file.getvalue()).decode()
    part = {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{data}"}}
    anthropic.script(Reply("Black."))
    assert content_of(await ask(v1, AGENT, [{"role": "user", "content": [part]}])) == "Black."
    assert data in json.dumps(anthropic.requests[0])


@pytest.mark.parametrize("stream", [False, True])
async def test_a_warning_comes_once_beside_the_answer(anthropic, v1, agent, stream):
    await in_database(lambda: edit(agent, temperature=2))
    anthropic.script(Reply(Call("calculate", {"expression": "6*7"})), Reply("It is", " 42."))
    response = await ask(v1, AGENT, stream=stream)
    assert content_of(response) == "It is 42."
    parts = frames_of(response.text)[:-1] if stream else [response.json()]
    (warning,) = (warning for part in parts for warning in part.get("warnings", ()))
    assert warning.startswith("The temperature was ")
