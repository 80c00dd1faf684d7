"""Which returned pictures a request carries."""

import json

from chat.agent.context import Options, derive_request, pictures_left_out
from chat.agent.events import Compacted, Passback, ToolResult
from chat.agent.messages import AssistantMessage, Picture, ToolUse, UserMessage
from chat.agent.window import request_tokens
from chat.files.file import Reading, file_of
from chat.providers.profiles import PROFILES
from chat.providers.protocols import body_parts
from tests.support.dialects import no_user_after_tool

PNG = Reading("image/png", pictures=(Picture("", "image/png", b"png"),))
SIGNED = (Passback("kind", {}),)


def drew(*names):
    files = tuple(file_of(name, b"original", PNG) for name in names)
    call = ToolUse(names[0], "draw", "{}", ToolResult(names[0], "Drawn.", files=files))
    return AssistantMessage(tool_calls=(call,), passback=SIGNED, model="p:m")


def options(**values):
    return Options("m", provider="p", **{"pictures": True} | values)


def request(*nodes, **values):
    return derive_request([UserMessage("Draw."), *nodes], "", (), options(**values))


def sent(request):
    return [picture.name for message in request.messages for picture in message.pictures]


def test_a_model_without_pictures_gets_a_note():
    plain = request(drew("a"), pictures=False)
    assert sent(plain) == []
    assert plain.messages[1].tool_calls[0].result.content == (
        "Drawn.\n[The picture 'a' is left out, because this model reads only text.]"
    )
    assert 1_400 < request_tokens(request(drew("a"))) - request_tokens(plain) <= 1_500


def test_old_ones_give_way_and_so_do_the_signatures_that_saw_them():
    history = [drew("a", "b"), drew("c"), drew("d", "e"), drew("f")]
    full = request(*history, max_pictures=4)
    assert sent(full) == ["c", "d", "e", "f"]
    assert [bool(each.passback) for each in full.messages[1:]] == [False, False, False, True]
    assert full.messages[1].tool_calls[0].result.content.count("is left out") == 2
    assert pictures_left_out(history, options(max_pictures=4)) == 2


def test_they_have_a_share_of_the_window_and_go_when_their_result_is_clipped():
    assert sent(request(drew("a", "b", "c"), result_tokens=1_500)) == ["a", "b"]
    assert sent(request(drew("a", "b"), result_tokens=100)) == ["a"]
    assert sent(request(drew("a"), drew("b"), Compacted(clipped=2))) == ["b"]
    assert sent(request(drew("a"), drew("b"), withheld=[1])) == ["b"]


def test_a_provider_that_takes_no_user_after_a_tool():
    body = json.loads(b"".join(body_parts(PROFILES["mistral"], request(drew("a")))))
    no_user_after_tool(body)
    assert body["messages"][-1]["content"][-1]["type"] == "image_url"
