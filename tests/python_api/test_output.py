"""`output=`: an answer that is an instance of the caller's pydantic model."""

import json
from dataclasses import replace
from datetime import date
from typing import Any, Literal

import lxml.html
import pytest
from django.test import override_settings
from pydantic import BaseModel, Field, RootModel, create_model

from agentsite import api, testing
from agentsite.python_api.structured import schema_of
from agentsite.testing import scripted_model
from chat.agent.output import json_in, tool_name
from chat.evaluation.verify import verify
from chat.models import Conversation, Run
from chat.providers import schemas
from chat.providers.profiles import PROFILES
from tests.support.replies import Call, Reply, Think
from tests.support.site import command


class Line(BaseModel):
    item: str
    count: int = Field(ge=1)


class Order(BaseModel):
    """An order."""

    first: Line = Field(description="The dearest.")
    lines: list[Line] = []
    due: date | None = None


class Folder(BaseModel):
    folders: list["Folder"]


class Prices(BaseModel):
    价格: dict[str, int]


TEA = {"first": {"item": "龙井茶", "count": 2}}
NO_TEA = {"first": {"item": "龙井茶", "count": 0}}
ORDER = Order(first=Line(item="龙井茶", count=2))


def assert_verifies(id):
    assert verify(Conversation.objects.get(pk=id)).problems() == []


@pytest.mark.parametrize("thinking", [False, True])
def test_deepseek_answers_through_a_tool_and_is_shown_its_errors(owner, model, thinking):
    model.script(
        Reply(Think("Look."), Call("count_groups"), usage=(100, 10, 0)),
        Reply(Think("So."), Call("final_answer", NO_TEA), usage=(200, 20, 64)),
        Reply("好的：", Call("final_answer", TEA), usage=(300, 30, 128)),
    )

    answer = api.ask(
        owner, "茶", output=Order, thinking=thinking, tools=["count_groups"], temperature=0
    )

    assert answer.output == ORDER
    assert (answer.usage.input, answer.usage.output, answer.usage.cached) == (600, 60, 192)
    for request in model.requests:
        names = [tool["function"]["name"] for tool in request["tools"]]
        assert names == ["count_groups", "read_result", "final_answer"]
        assert request.get("tool_choice") == (None if thinking else "required")
        assert request["temperature"] == 0
        assert "response_format" not in request
    told = model.requests[2]["messages"][-1]["content"]
    assert "first.count: Input should be greater than or equal to 1" in told
    assert "call final_answer" in told
    assert_verifies(answer.conversation_id)


def test_it_is_exported_imported_and_replayed(owner, model, tmp_path):
    model.script(Reply(Call("final_answer", NO_TEA)), Reply(Call("final_answer", TEA)))
    id = api.ask(owner, "茶", output=Order, tools=[]).conversation_id
    file = tmp_path / "order.json"
    file.write_text(command("export_chats", id).stdout, "utf-8")

    assert command("replay", file, "--verify").returncode == 0
    assert json.dumps(TEA, ensure_ascii=False) in command("replay", file).stdout


def test_the_page_shows_it_as_code(owner, client):
    with scripted_model(testing.Call("final_answer", {"item": "*茶* <b>", "count": 1})):
        id = api.ask(owner, "茶", output=Line).conversation_id
    client.force_login(owner)

    page = lxml.html.fromstring(client.get(f"/c/{id}/").text)

    shown = [block.text_content().strip() for block in page.xpath("//article//pre")]
    assert shown == ['{\n  "item": "*茶* <b>",\n  "count": 1\n}']


def test_a_rerun_asks_for_the_same_output_with_the_same_tools(owner, model):
    model.script(Reply(Call("final_answer", TEA)), Reply(Call("final_answer", TEA)))
    id = api.ask(owner, "茶", output=Order, tools=["calculate"]).conversation_id

    command("replay", id, "--rerun")

    assert model.requests[1]["tools"] == model.requests[0]["tools"]


def test_after_two_retries_it_fails_and_says_why(owner):
    with scripted_model("Tea.", "{", json.dumps(NO_TEA)), pytest.raises(api.Failed) as failure:
        api.ask(owner, "茶", output=Order)

    assert str(failure.value).startswith("No valid Order came in 3 tries: first.count: Input")
    assert_verifies(failure.value.conversation_id)


def test_a_retry_that_a_limit_refuses_fails(owner, settings):
    settings.AGENT_MAX_RUNS_PER_MINUTE = 1
    with scripted_model("Tea."), pytest.raises(api.Failed, match="AGENT_MAX_RUNS_PER_MINUTE"):
        api.ask(owner, "茶", output=Order)


def test_an_answer_that_was_cut_off_is_not_asked_for_again(owner, model):
    model.script(Reply(Call("final_answer", '{"first": {'), finish="length"))
    with pytest.raises(api.Failed, match=r"not a valid Order.*limit"):
        api.ask(owner, "茶", output=Order)


def test_the_next_question_is_answered_in_words(owner):
    with scripted_model(testing.Call("final_answer", TEA), "Soon.") as requests:
        id = api.ask(owner, "茶", output=Order).conversation_id
        answer = api.ask(owner, "When?", conversation_id=id)

    assert (answer.text, answer.output) == ("Soon.", None)
    assert "final_answer" not in json.dumps(requests[1])


STRICT = {
    "description": "An order.",
    "type": "object",
    "properties": {
        "first": {"description": "The dearest.", "anyOf": [{"$ref": "#/$defs/Line"}]},
        "lines": {
            "type": "array",
            "items": {"$ref": "#/$defs/Line"},
            "description": '{"default": []}',
        },
        "due": {
            "anyOf": [{"type": "string", "format": "date"}, {"type": "null"}],
            "description": '{"default": null}',
        },
    },
    "required": ["first", "lines", "due"],
    "additionalProperties": False,
}


def strict_order(count):
    line = {
        "type": "object",
        "properties": {"item": {"type": "string"}, "count": {"type": "integer", **count}},
        "required": ["item", "count"],
        "additionalProperties": False,
    }
    return STRICT | {"$defs": {"Line": line}}


def test_anthropic_gets_its_output_format_beside_tools(owner, anthropic, model):
    model.script(Reply(Call("count_groups")), Reply(json.dumps(NO_TEA)), Reply(json.dumps(TEA)))

    answer = api.ask(owner, "茶", output=Order, thinking=True)

    assert answer.output == ORDER
    wanted = {"type": "json_schema", "schema": strict_order({"description": '{"minimum": 1}'})}
    assert [each["output_config"]["format"] for each in model.requests] == [wanted] * 3
    assert_verifies(answer.conversation_id)


def test_a_schema_that_the_mode_cannot_express_goes_as_a_tool(owner, anthropic, model):
    def respond(body):
        [name] = body["tools"][0]["input_schema"]["properties"]  # it must be ASCII there
        return Reply(Think("So."), Call("final_answer", {name: {"茶": 3}}))

    model.respond = respond
    first = api.ask(owner, "茶", output=Prices, tools=[], thinking=True)
    id = first.conversation_id
    second = api.ask(owner, "More", output=Prices, tools=[], thinking=True, conversation_id=id)

    assert first.output == second.output == Prices(价格={"茶": 3})
    assert_verifies(id)


@pytest.mark.parametrize(
    ("name", "tools", "is_enforced"),
    [
        ("openai:gpt-5.6", None, True),
        ("openai:gpt-4o-2024-05-13", None, False),
        ("llamacpp:any", [], True),
        ("llamacpp:any", None, False),
    ],
)
def test_which_models_get_a_response_format(owner, settings, name, tools, is_enforced):
    profile, _, model = name.partition(":")
    with scripted_model(json.dumps(TEA)) as requests:
        provider = replace(settings.AGENT_SCRIPTED_PROVIDER, profile=PROFILES[profile], model=model)
        with override_settings(AGENT_SCRIPTED_PROVIDER=provider):
            answer = api.ask(owner, "茶", output=Order, tools=tools)

    assert answer.output == ORDER
    assert ("final_answer" in json.dumps(requests[0])) is not is_enforced
    count = {"minimum": 1} if profile == "openai" else {"description": '{"minimum": 1}'}
    schema = {"name": "answer", "strict": True, "schema": strict_order(count)}
    wanted = {"type": "json_schema", "json_schema": schema} if is_enforced else None
    assert requests[0].get("response_format") == wanted
    assert_verifies(answer.conversation_id)


def holding(kind, count=1):
    return create_model("Holder", **{f"field{number}": (kind, ...) for number in range(count)})


@pytest.mark.parametrize(
    ("output", "openai", "anthropic"),
    [
        (holding(Literal["a", "b"]), True, True),
        (holding(set[int]), True, True),
        (Folder, True, False),
        (holding(int | None, 17), True, False),
        (Prices, False, False),
        (holding(Any), False, False),
        (holding(list), False, False),
        (holding(tuple[int, str]), False, False),
        (holding(Literal[tuple(range(1001))]), False, False),
    ],
)
def test_what_each_mode_can_express(output, openai, anthropic):
    assert schemas.can_enforce(schemas.OPENAI, schema_of(output), True) is openai
    assert schemas.can_enforce(schemas.ANTHROPIC, schema_of(output), True) is anthropic


@pytest.mark.parametrize(
    "around",
    ["%s", "```json\n%s\n```", "For {you}:\n```\n%s\n```\n好。", "Here: %s.", '{"old": 1}\n\n%s'],
)
@pytest.mark.parametrize("found", ['{"a": "```json{茶}"}', '{\n"a": [\n{"b": 1}\n]\n}'])
def test_the_object_is_found_among_words(around, found):
    assert json_in(around % found) == found


def test_a_part_of_a_broken_object_is_not_taken_for_it():
    assert json_in('{"a": [\n{"b": 1}') == '{"a": [\n{"b": 1}'


def test_a_users_own_tool_keeps_its_name():
    assert tool_name(["final_answer"]) == "final_answer_"


@pytest.mark.parametrize("output", [dict, ORDER, BaseModel, RootModel[list[int]]])
def test_what_is_no_model_of_an_object_is_refused(owner, output):
    with pytest.raises(TypeError, match="output"):
        api.ask(owner, "茶", output=output)
    assert not Run.objects.exists()
