"""Whole conversations over HTTP, against daphne."""

import json
import re
import subprocess
import sys
from urllib.request import ProxyHandler, Request, build_opener

from chat.api.shapes import Chunks
from chat.models import Message, Run
from chat.runs import start
from tests.support.provider import Call, Cut, Gate, Reply, Response, Think
from tests.support.site import MANAGE, ROOT, command, environment, wait_for

WEATHER = Call("get_weather", {"address": "杭州"}, id="a")


class StrictClient:
    """Sends only Content-Type, and indexes each frame without checks."""

    def __init__(self, url):
        self.url, self.open = url, build_opener(ProxyHandler({})).open

    def post(self, route, body=None):
        data = json.dumps(body).encode() if body else None
        headers = {"Content-Type": "application/json"}
        return self.open(Request(f"{self.url}/api/{route}", data, headers, method="POST"))

    def turn(self, context_id, message):
        seen = {"reasoning_content": "", "content": "", "calls": "", "results": [], "ends": []}
        for line in self.post("stream_chat", {"context_id": context_id, "message": message}):
            if not line.startswith(b"data: "):
                continue
            frame = json.loads(line[6:])
            assert frame["object"] == "chat.completion.chunk"
            choice = frame["choices"][0]
            for key in ("reasoning_content", "content"):
                seen[key] += choice["delta"].get(key, "")
            for call in choice["delta"].get("tool_calls", []):
                text = call["function"].get("name", "") + call["function"]["arguments"]
                if call.get("type") == "function_result":
                    seen["results"].append((call["id"], text, "21.5" in call["content"]))
                else:
                    seen["calls"] += text
            if choice["finish_reason"]:
                seen["ends"].append((choice["finish_reason"], frame["usage"]["total_tokens"]))
        return seen


def test_a_strict_client_holds_three_turns_with_tools(start_site, provider):
    client = StrictClient(start_site("--open-api").url)
    context_id = json.load(client.post("create_context"))["context_id"]
    paris = Call("get_weather", {"address": "Paris"}, id="b")
    provider.script(
        Reply(Think("查"), WEATHER, usage=(10, 5, 0)),
        Reply("多", "云\u2028🙂", usage=(20, 3, 8)),
        Reply(paris, WEATHER),
        Reply("both"),
        Reply("不客气"),
    )

    assert client.turn(context_id, "杭州？") == {
        "reasoning_content": "查",
        "content": "多云\u2028🙂",
        "calls": 'get_weather{"address": "杭州"}',
        "results": [("a", 'get_weather{"address": "杭州"}', True)],
        "ends": [("tool_calls", 15), ("stop", 23)],
    }
    assert len(client.turn(context_id, "and Paris?")["results"]) == 2
    assert client.turn(context_id, "谢谢")["content"] == "不客气"

    context = json.load(client.post(f"get_context?context_id={context_id}"))
    assert context == {
        "state": "idle",
        "messages": [
            *provider.requests[-1]["messages"][1:],
            {"role": "assistant", "content": "不客气", "reasoning_content": ""},
        ],
    }
    deleted = json.load(client.post(f"delete_context?context_id={context_id}"))
    assert deleted == {"message": "context deleted"}
    assert not Message.objects.exists()


def test_chat_gives_the_final_answer_with_the_contexts_settings(api, provider):
    settings = {"system": "Be brief.", "model": "deepseek-v4-pro", "thinking": False}
    context = api.post("create_context", json=settings).json()
    provider.script(Reply("Looking.", WEATHER, usage=(10, 5, 0)), Reply("多云", usage=(20, 3, 8)))
    answer = api.post("chat", json=context | {"message": "杭州？"}).json()

    assert (answer["object"], answer["model"]) == ("chat.completion", "deepseek-v4-pro")
    message = {"role": "assistant", "content": "多云", "reasoning_content": ""}
    assert answer["choices"] == [{"index": 0, "message": message, "finish_reason": "stop"}]
    assert answer["usage"]["total_tokens"] == 38
    assert answer["usage"]["prompt_tokens_details"] == {"cached_tokens": 8}
    sent = provider.requests[0]
    assert (sent["messages"][0]["content"], sent["model"], sent["thinking"]["type"]) == (
        "Be brief.",
        "deepseek-v4-pro",
        "disabled",
    )


def test_a_failure_is_a_502_before_any_output_and_a_frame_after(api, provider, conversation):
    question = {"context_id": str(conversation.pk), "message": "hi"}
    broke = Response(402, {"error": {"message": "Insufficient Balance"}})
    provider.script(broke, broke, Reply("half", Cut()))
    for route in ("chat", "stream_chat"):
        response = api.post(route, json=question)
        assert response.status_code == 502
        assert "balance" in response.json()["error"]["message"]

    first, last = re.findall("^data: (.*)", api.post("stream_chat", json=question).text, re.M)
    assert json.loads(first)["choices"][0]["delta"] == {"role": "assistant", "content": "half"}
    assert json.loads(last)["choices"] == []
    assert "cut off" in json.loads(last)["error"]["message"]
    assert "cut off" in api.post("get_context", json=question).json()["notice"]


def test_the_stream_streams_and_its_run_outlives_the_client(api, provider, conversation):
    question = {"context_id": str(conversation.pk), "message": "hi"}
    provider.script(Reply("one ", gate := Gate(), "two"))
    with api.stream("POST", "stream_chat", json=question) as stream:
        assert "one " in next(stream.iter_lines())
    assert api.post("get_context", json=question).json()["state"] == "running"
    busy = api.post("chat", json=question)
    assert (busy.status_code, "busy" in busy.json()["error"]["message"]) == (409, True)

    gate.open()
    wait_for(Run.objects.filter(state="done").exists)
    messages = api.post("get_context", json=question).json()["messages"]
    assert [message["content"] for message in messages] == ["hi", "one two"]


def test_a_stopped_answer_ends_like_any_other_and_says_so(api, provider, conversation):
    question = {"context_id": str(conversation.pk), "message": "hi"}
    provider.script(Reply("half", Gate()))
    with api.stream("POST", "stream_chat", json=question) as stream:
        assert api.post("stop", json={"context_id": str(conversation.pk)}).json() == {}
        last = json.loads(re.findall("^data: (.*)", stream.read().decode(), re.M)[-1])

    assert (last["choices"][0]["finish_reason"], last["usage"]["total_tokens"]) == ("stop", 0)
    context = api.post("get_context", json=question).json()
    assert context["messages"][-1]["content"] == "half"
    assert last["notice"] == context["notice"] == "Stopped."


def test_one_conversation_passes_through_terminal_api_and_page(api, site, provider):
    provider.respond = lambda body: Reply("+".join(m["content"][:1] for m in body["messages"][1:]))
    id = json.loads(command("chat", "--json", "-p", "T").stdout.splitlines()[0])["id"]
    api.post("chat", json={"context_id": id, "message": "A"}).raise_for_status()
    with site.client() as browser:
        browser.post(f"/c/{id}/send", data={"message": "P"})
        browser.get(f"/c/{id}/stream")
        last = command("chat", "--conversation", id, "-p", "end")

        assert "T+T+A+T+P+T+e" in last.stdout
        assert "T+T+A+T+P+T+e" in browser.get(f"/c/{id}/").text


def test_the_examples_in_the_docs(site, provider, tmp_path):
    page = (ROOT / "docs/api.md").read_text("utf-8").replace("http://127.0.0.1:8000", site.url)
    shell, python, token = re.findall(r"```\w+\n(.*?)```", page, re.S)
    provider.script(Reply(Think("查"), WEATHER), Reply("多", "云"))
    (tmp_path / "client.py").write_text(python, "utf-8")
    script = (
        f'agentsite() {{ "{MANAGE[0]}" "{MANAGE[1]}" "$@"; }}\n{shell}'
        f'"{sys.executable}" client.py\n{token}'
    )
    env = environment(no_proxy="127.0.0.1")
    result = subprocess.run(
        ["sh", "-ec", script],
        cwd=tmp_path,
        env=env,
        capture_output=True,
        encoding="utf-8",
        timeout=120,
    )

    assert re.fullmatch(r'\{"context_id": "[\w-]{36}"\}多云as-\S+\n', result.stdout), result


async def test_a_refusal_is_content_filter_on_either_protocol(either_protocol, runs, conversation):
    either_protocol.script(Reply("No.", finish="content_filter"))
    live = await start.send(conversation, "Well?")
    await live.wait()
    chunk = Chunks(live.run).chunk(live.progress.events[-1])
    assert chunk["choices"][0]["finish_reason"] == "content_filter"
