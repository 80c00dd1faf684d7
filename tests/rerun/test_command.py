import io
import json

import pytest
from django.core.management import CommandError

from chat.evaluation.stand_ins import NOT_RECORDED
from chat.management.rerun import rerun_command
from chat.models import Conversation, ModelCall, ToolCall
from tests.support.provider import Call, Cut, Reply

# Spelled otherwise than in the original.
HANGZHOU = Call("get_weather", '{ "address" : "\\u676d\\u5dde" }')
BEIJING = Call("get_weather", {"address": "北京"})


def rerun(conversation, as_json=True, **given):
    out = io.StringIO()
    arguments = {"model": None, "system": None, "live_tools": False} | given
    options = {"json": as_json, "no_color": False, "stdout": out}
    succeeded = rerun_command(conversation, **arguments, options=options)
    text = out.getvalue()
    return succeeded, [json.loads(line) for line in text.splitlines()] if as_json else text


def test_the_same_questions_go_to_another_model_and_prompt(original, provider, weather):
    before = list(original.messages.values())
    provider.script(
        Reply(HANGZHOU, usage=(10, 1, 0)),
        Reply("今天多云。", usage=(20, 2, 10)),
        Reply("Take one.", usage=(30, 3, 20)),
    )
    succeeded, (begin, first, second, total) = rerun(
        original, model="deepseek-v4-pro", system="Be brief."
    )

    copy = original.reruns.get()
    assert succeeded
    assert begin == {"type": "conversation", "id": str(copy.pk)}
    assert {request["model"] for request in provider.requests} == {"deepseek-v4-pro"}
    assert [m["content"] for m in provider.requests[-1]["messages"] if m["content"]] == [
        "Be brief.",
        "杭州的天气怎么样？",
        ToolCall.objects.get(message__conversation=original).result,
        "今天多云。",
        "Do I need a coat?",
    ]
    assert weather.requests == []
    assert (first["same_answer"], first["same_tool_calls"]) == (True, True)
    assert first["rerun"]["tool_calls"][0]["source"] == "reused"
    assert (second["same_answer"], second["rerun"]["answer"]) == (False, "Take one.")
    assert total["original"]["usage"] == {"input": 1150, "output": 35, "cached": 700}
    assert total["rerun"]["usage"] == {"input": 60, "output": 6, "cached": 30}
    assert total["original"]["cost"] > 0
    costs = ModelCall.objects.filter(conversation=copy).values_list("cost", flat=True)
    assert total["rerun"]["cost"] == float(sum(costs))
    assert list(original.messages.values()) == before


@pytest.mark.parametrize(("live_tools", "source"), [(False, "not run"), (True, "live")])
def test_a_new_call_runs_only_with_live_tools(original, provider, weather, live_tools, source):
    provider.script(Reply("Later."), Reply(HANGZHOU, BEIJING), Reply("Yes."))
    succeeded, lines = rerun(original, live_tools=live_tools)
    known, new = lines[2]["rerun"]["tool_calls"]
    assert succeeded
    assert not lines[2]["same_tool_calls"]
    assert (known["source"], new["source"]) == ("reused", source)
    assert (new["result"] != NOT_RECORDED) == bool(weather.requests) == live_tools


def test_a_failed_turn_is_shown_and_ends_the_rerun(original, provider, capsys):
    provider.script(Reply("Half", Cut()))
    succeeded, text = rerun(original, as_json=False)
    assert not succeeded
    assert "    Half\n    [failed] " in text
    assert "tokens unknown  cost unknown" in text
    assert "[total] 1 of 2 turns" in text
    assert "The rerun ended at turn 1." in capsys.readouterr().err
    assert len(provider.requests) == 1


@pytest.mark.parametrize("as_json", [False, True])
def test_control_sequences_are_spelled_out(original, provider, as_json):
    provider.script(Reply(Call("f", '"\x1b[2J"')), Reply("\x1b]0;x\x07\x9b"), Reply("Fine."))
    out = io.StringIO()
    options = {"json": as_json, "no_color": False, "stdout": out}
    assert rerun_command(original, model=None, system=None, live_tools=False, options=options)
    assert "]0;x" in out.getvalue()
    assert not set(out.getvalue()) & set("\x1b\x07\x9b")


def test_only_the_current_branch_is_asked(original, provider):
    first_answer = original.messages.get(content="今天多云。")
    Conversation.objects.update(leaf=first_answer)
    provider.script(Reply("Sunny."))
    succeeded, lines = rerun(original)
    assert (succeeded, lines[-1]["turns"], lines[-1]["unasked"]) == (True, 1, 0)


def test_what_cannot_start_stores_nothing(original, provider, owner):
    with pytest.raises(CommandError, match="groq is not configured"):
        rerun(original, model="groq:x")
    with pytest.raises(CommandError, match="no message to ask"):
        rerun(Conversation.objects.create(owner=owner))
    assert not Conversation.objects.exclude(rerun_of=None).exists()
    assert provider.requests == []
