"""OpenAI's own package against `serve`. One server, with a home of its own, answers all."""

import asyncio
import base64
from io import BytesIO
from types import SimpleNamespace

import openai
import pytest
from PIL import Image
from pydantic import BaseModel

from tests.support.migrated import migrated
from tests.support.provider import Call, Drop, Gate, Reply, Response, ScriptedProvider, Think
from tests.support.site import Site, command

pytestmark = pytest.mark.slow

DEEPSEEK, CLAUDE = "deepseek-flash", "anthropic:claude-haiku-5-5"
REPLAY = {"Agentsite-Replay": "only"}
AGENT = 'name = "support"\ninstructions = "You help with orders."\ntools = ["calculate"]\n'
either_model = pytest.mark.parametrize("model", [DEEPSEEK, CLAUDE])


class Weather(BaseModel):
    city: str
    degrees: int


class Place(BaseModel):
    city: str


TOOLS = [openai.pydantic_function_tool(Place, name="weather")]


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    home = migrated(tmp_path_factory.mktemp("v1"))
    with ScriptedProvider() as provider:
        (home / "providers.toml").write_text(f'[providers.anthropic]\nbase_url = "{provider.url}"')
        (home / "support.toml").write_text(AGENT)
        env = {"AGENT_HOME": home, "AGENT_PROVIDER": "deepseek", "AGENT_BASE_URL": provider.url}
        env |= {"DEEPSEEK_API_KEY": provider.key, "ANTHROPIC_API_KEY": provider.key}
        with Site(home, **env) as site:
            assert command("agents", "apply", home / "support.toml", **env).returncode == 0
            key = command("token", **env).stdout.strip()
            options = {"base_url": f"{site.url}/v1", "api_key": key, "max_retries": 0}
            yield SimpleNamespace(provider=provider, env=env, options=options | {"timeout": 30})


@pytest.fixture
def provider(served):
    served.provider.requests.clear()
    served.provider._replies.clear()  # which a test that failed may have left
    return served.provider


@pytest.fixture
def client(served):
    http = openai.DefaultHttpxClient(trust_env=False)
    with openai.OpenAI(**served.options, http_client=http) as client:
        yield client


@pytest.fixture
async def async_client(served):
    http = openai.DefaultAsyncHttpxClient(trust_env=False)
    async with openai.AsyncOpenAI(**served.options, http_client=http) as client:
        yield client


@pytest.fixture
def messages(request):
    """A question that no other test asks."""
    return [{"role": "user", "content": f"杭州？{request.node.name}"}]


def test_the_list_has_models_and_agents(client):
    names = [model.id for model in client.models.list()]
    assert "agent:support" in names
    assert {DEEPSEEK, f"deepseek:{DEEPSEEK}"} & set(names)


def test_a_whole_answer_and_what_the_provider_got(client, provider, messages):
    provider.script(Reply(Think("想一想"), "多云", "。", usage=(30, 7, 20)))
    completion = client.chat.completions.create(
        model=f"deepseek:{DEEPSEEK}", messages=messages, seed=7, extra_body={"unheard_of": [1]}
    )
    type(completion).model_validate(completion.to_dict())  # the package itself checks nothing
    (choice,), usage = completion.choices, completion.usage
    assert (choice.message.content, choice.finish_reason) == ("多云。", "stop")
    assert choice.message.reasoning_content == "想一想"
    assert (usage.prompt_tokens, usage.completion_tokens, usage.total_tokens) == (30, 7, 37)
    assert usage.prompt_tokens_details.cached_tokens == 20
    as_written = {"model": DEEPSEEK, "messages": messages, "seed": 7, "unheard_of": [1]}
    added = {"stream": True, "stream_options": {"include_usage": True}}
    assert provider.requests == [as_written | added]


@pytest.mark.parametrize("wants_usage", [True, False])
def test_text_arrives_while_the_provider_is_still_writing(client, provider, messages, wants_usage):
    provider.script(Reply("多云", gate := Gate(timeout=20), "。", usage=(30, 7, 0)))
    options = {"stream": True, "stream_options": {"include_usage": wants_usage}}
    chunks = []
    for chunk in client.chat.completions.create(model=DEEPSEEK, messages=messages, **options):
        chunks.append(type(chunk).model_validate(chunk.to_dict()))
        if chunk.choices and chunk.choices[0].delta.content:
            gate.open()
    assert len({chunk.id for chunk in chunks}) == 1
    if wants_usage:
        last = chunks.pop()
        assert (last.choices, last.usage.total_tokens) == ([], 37)
    assert "".join(chunk.choices[0].delta.content or "" for chunk in chunks) == "多云。"
    assert chunks[-1].choices[0].finish_reason == "stop"
    assert not any(chunk.usage for chunk in chunks)


@either_model
def test_the_stream_helper_runs_a_tool_loop(served, client, provider, messages, model):
    calls = Call("weather", {"city": "杭州"}), Call("weather", {"city": "Oslo"})
    provider.script(Reply(Think("Two cities."), "Looking.", *calls), Reply("Both are cloudy."))
    request = {"model": model, "messages": messages, "tools": TOOLS, "reasoning_effort": "high"}
    with client.chat.completions.stream(**request) as stream:
        (choice,) = stream.get_final_completion().choices
    reply = choice.message
    assert (reply.content, choice.finish_reason) == ("Looking.", "tool_calls")
    assert [call.function.parsed_arguments.city for call in reply.tool_calls] == ["杭州", "Oslo"]

    messages.append(reply.model_dump(exclude={"reasoning_content"}))
    messages += [
        {"role": "tool", "tool_call_id": c.id, "content": "多云"} for c in reply.tool_calls
    ]
    response = client.chat.completions.with_raw_response.create(**request)
    assert response.parse().choices[0].message.content == "Both are cloudy."
    assert "Two cities." in str(provider.requests[1]["messages"][1])
    assert provider.dropped == []
    verified = command(
        "replay", response.headers["Agentsite-Conversation"], "--verify", **served.env
    )
    assert verified.returncode == 0, verified.stdout + verified.stderr
    assert "2 model calls" in verified.stdout + verified.stderr


@either_model
def test_parse_gives_the_model(client, provider, messages, model):
    provider.script(Reply('{"city": "杭州", ', '"degrees": 21}'))
    completion = client.chat.completions.parse(
        model=model, messages=messages, response_format=Weather
    )
    assert completion.choices[0].message.parsed == Weather(city="杭州", degrees=21)
    assert "degrees" in str(provider.requests[0])


def test_parse_learns_that_an_answer_was_cut_off(client, provider, messages):
    provider.script(Reply('{"city": "杭', finish="length"))
    with pytest.raises(openai.LengthFinishReasonError):
        client.chat.completions.parse(model=DEEPSEEK, messages=messages, response_format=Weather)


@either_model
def test_a_picture_reaches_the_provider_unchanged(client, provider, model):
    Image.new("RGB", (8, 8), "red").save(png := BytesIO(), "PNG")
    data = base64.b64encode(png.getvalue()).decode()
    sent = {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{data}"}}
    source = {"type": "base64", "media_type": "image/png", "data": data}
    provider.script(Reply("红色"))
    messages = [{"role": "user", "content": [sent, {"type": "text", "text": "什么颜色？"}]}]
    completion = client.chat.completions.create(model=model, messages=messages)
    assert completion.choices[0].message.content == "红色"
    got = provider.requests[0]["messages"][0]["content"][0]
    assert got == (sent if model == DEEPSEEK else {"type": "image", "source": source})


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        (DEEPSEEK, {"type": "function", "function": {"name": "weather"}}),
        ("anthropic:claude-haiku-4-5", {"type": "tool", "name": "weather"}),
    ],
)
def test_a_tool_can_be_forced(client, provider, messages, model, expected):
    provider.script(Reply(Call("weather", {"city": "杭州"})))
    completion = client.chat.completions.parse(
        model=model,
        messages=messages,
        tools=TOOLS,
        tool_choice={"type": "function", "function": {"name": "weather"}},
        reasoning_effort="none",
    )
    (call,) = completion.choices[0].message.tool_calls
    assert call.function.parsed_arguments == Place(city="杭州")
    assert provider.requests[0]["tool_choice"] == expected


async def test_the_async_client_asks_several_at_once(async_client, provider, messages):
    gate, completions = Gate(), async_client.chat.completions
    provider.script(*[Reply(gate, '{"city": "杭州"}')] * 3)
    request = {"model": DEEPSEEK, "messages": messages}

    async def streamed():
        async with completions.stream(**request) as stream:
            return await stream.get_final_completion()

    parsed = completions.parse(**request, response_format=Place)
    asking = asyncio.gather(completions.create(**request), streamed(), parsed)
    await asyncio.to_thread(provider.wait_until, lambda: len(provider.requests) == 3)
    gate.open()
    assert [each.choices[0].message.content for each in await asking] == ['{"city": "杭州"}'] * 3


def test_an_agent_runs_its_own_tools_and_keeps_the_conversation(client, provider, messages):
    provider.script(Reply(Call("calculate", {"expression": "6*7"})), Reply("42"), Reply("不客气"))
    create = client.chat.completions.with_raw_response.create
    first = create(model="agent:support", messages=messages)
    reply = first.parse().choices[0].message
    assert (reply.content, reply.tool_calls) == ("42", None)
    assert "You help with orders." in provider.requests[0]["messages"][0]["content"]
    assert provider.requests[1]["messages"][-1]["content"] == "6*7 = 42"

    messages += [reply, {"role": "user", "content": "谢谢"}]
    second = create(model="agent:support", messages=messages)
    assert second.parse().choices[0].message.content == "不客气"
    assert second.headers["Agentsite-Conversation"] == first.headers["Agentsite-Conversation"]


def test_closing_a_stream_ends_the_call(client, provider, messages):
    provider.script(Reply("多云", Gate()))
    before = provider.disconnects
    with client.chat.completions.create(model=DEEPSEEK, messages=messages, stream=True) as stream:
        next(chunk for chunk in stream if chunk.choices[0].delta.content)
    provider.wait_until(lambda: provider.disconnects > before)
    with pytest.raises(openai.NotFoundError):
        client.chat.completions.create(model=DEEPSEEK, messages=messages, extra_headers=REPLAY)


def test_a_whole_answer_replays_as_a_stream_and_a_miss_says_where(client, provider, messages):
    provider.script(Reply(Think("想一想"), "多云"))
    request = {"model": DEEPSEEK, "messages": messages, "temperature": 0.5}
    client.chat.completions.create(**request)
    replaying = client.with_options(default_headers=REPLAY).chat.completions
    with replaying.stream(**request) as stream:
        reply = stream.get_final_completion().choices[0].message
    assert (reply.reasoning_content, reply.content) == ("想一想", "多云")
    with pytest.raises(openai.NotFoundError, match="temperature"):
        replaying.create(**request | {"temperature": 0.7})
    assert len(provider.requests) == 1


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(
    ("change", "exception", "cause"),
    [
        ({"extra_headers": {"Authorization": "Bearer no"}}, openai.AuthenticationError, "token"),
        ({"n": 2}, openai.BadRequestError, r"\bn\b"),
        ({"messages": []}, openai.BadRequestError, "messages"),
        ({"model": "agent:nobody"}, openai.NotFoundError, "nobody"),
        ({"model": CLAUDE, "logit_bias": {"1": 5}}, openai.BadRequestError, "logit_bias"),
        ({"max_tokens": 10**9}, openai.BadRequestError, "`max_tokens` must be"),  # the provider's
    ],
)
def test_a_refusal_raises_the_class_for_it(client, messages, stream, change, exception, cause):
    request = {"model": DEEPSEEK, "messages": messages, "stream": stream}
    with pytest.raises(exception, match=cause) as raised:
        client.chat.completions.create(**request | change)
    assert raised.value.body.keys() == {"message", "type", "param", "code"}


@pytest.mark.parametrize(
    ("status", "exception"), [(429, openai.RateLimitError), (503, openai.InternalServerError)]
)
def test_a_busy_provider_raises_what_programs_retry(client, provider, messages, status, exception):
    provider.script(Response(status, {"error": {"message": "太忙了"}}, {"Retry-After": 7}))
    with pytest.raises(exception, match="太忙了") as raised:
        client.chat.completions.create(model=DEEPSEEK, messages=messages, stream=True)
    assert raised.value.response.headers["Retry-After"] == "7"


def test_a_broken_answer_raises_and_is_not_taken_for_a_whole_one(client, provider, messages):
    provider.script(Reply("多", gate := Gate(), Drop()), Reply("多", Drop()))
    stream = client.chat.completions.create(model=DEEPSEEK, messages=messages, stream=True)
    next(chunk for chunk in stream if chunk.choices[0].delta.content)
    gate.open()
    with pytest.raises(openai.APIError) as raised:
        list(stream)
    assert raised.value.body["message"]
    with pytest.raises(openai.InternalServerError):
        client.chat.completions.create(model=DEEPSEEK, messages=messages)
