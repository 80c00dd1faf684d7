"""The question about a call that waits, in a real pseudo-terminal, and its absence in scripts."""

import json
import signal

import httpx
import pytest

from chat.agent.text import visible_arguments
from chat.models import ApiToken, Conversation, Message, Run, ToolCall
from chat.terminal.answers import parse
from tests.support.ledger import Ledger, refund
from tests.support.provider import Call, Gate, Reply
from tests.support.site import command
from tests.terminal.pseudo import CTRL_C, CTRL_D

QUESTION = "[reason]?"


@pytest.fixture
def ledger(tmp_path):
    return Ledger(tmp_path)


def answer(chat, order, keys):
    chat.expect(f'  "order": "{order}')
    chat.expect(QUESTION)
    chat.press(keys)


def decisions():
    return list(ToolCall.objects.values_list("decision", flat=True))


def test_allow_deny_and_always(terminal, provider, ledger, owner):
    provider.script(Reply(*map(refund, "abc")), Reply(refund("d")), Reply("Done."))
    chat = terminal("-p", "Refund.", **ledger.env)
    answer(chat, "a", "y\r")
    chat.expect("Type a whole word")
    chat.expect(QUESTION)
    chat.press("allow\r")
    answer(chat, "b", "deny 太贵\r")
    answer(chat, "c", "always\r")
    assert chat.exit_code() == 0
    assert (ledger.orders, decisions()) == (["a", "c", "d"], ["allowed", "denied", "always", ""])
    assert provider.requests[1]["messages"][-2]["content"].endswith("太贵")
    assert ToolCall.objects.first().decided_by == owner
    assert chat.is_cooked


def test_keys_typed_ahead_wait_for_the_next_prompt(terminal, provider, ledger):
    provider.script(Reply("Hm", gate := Gate(), refund("a")), *(Reply("Ok.") for _ in range(4)))
    chat = terminal(**ledger.env)
    chat.enter("Refund.\rallow")
    chat.expect("Hm")
    chat.paste("x" * 3000)
    chat.press("\ralways\r")
    gate.open()
    answer(chat, "a", "deny\r")
    for _ in range(4):
        chat.expect("reason=END_TURN")
    assert (ledger.orders, decisions()) == ([], ["denied"])
    asked = Message.objects.filter(role="user").values_list("content", flat=True)
    assert list(asked) == ["Refund.", "allow", "x" * 3000, "always"]


def test_ctrl_c_stops_the_run_and_hidden_text_was_shown(terminal, provider, ledger):
    provider.script(Reply(Call("refund", {"order": "a\u202e\x1b[8m" + "z" * 5000})))
    chat = terminal("-p", "Refund.", **ledger.env)
    answer(chat, r"a\u202e\u001b[8m" + "z" * 5000 + '"', CTRL_C)
    assert chat.exit_code() == 130
    assert (Run.objects.get().state, ledger.orders) == ("stopped", [])
    assert "[stopped]" in chat.text
    assert chat.is_cooked


@pytest.mark.parametrize("how", ["ctrl-d", "sigterm", "hang-up"])
def test_a_wait_outlives_the_terminal_and_is_asked_first(terminal, provider, ledger, how):
    provider.script(Reply(refund("a")), Reply("Done."))
    chat = terminal("-p", "Refund.", **ledger.env)
    answer(chat, "a", CTRL_D if how == "ctrl-d" else "")
    if how == "sigterm":
        chat.process.send_signal(signal.SIGTERM)
    elif how == "hang-up":
        chat.hang_up()
    assert chat.process.wait(30) != 0
    assert Run.objects.get().state == "waiting"

    chat = terminal("--conversation", str(Conversation.objects.get().pk), **ledger.env)
    answer(chat, "a", "allow\r")
    chat.expect("[result] refund: Refunded a.")
    chat.expect("reason=END_TURN")
    assert chat.quit() == 0


def test_a_decision_made_elsewhere_ends_the_question(terminal, start_site, provider, ledger, owner):
    provider.script(Reply(refund("a")), Reply("Next.", refund("b")), Reply("Done."))
    site = start_site(**ledger.env)
    chat = terminal("-p", "Refund.", **ledger.env)
    answer(chat, "a", "")
    httpx.post(
        f"{site.url}/api/approve?context_id={Conversation.objects.get().pk}",
        json={"tool_call_id": "a", "allow": True},
        headers={"Authorization": f"Bearer {ApiToken.objects.issue(owner)}"},
        trust_env=False,
        timeout=30,
    ).raise_for_status()
    for text in ("[decided elsewhere] refund", "[result] refund: Refunded a.", "Next."):
        chat.expect(text)
    answer(chat, "b", "allow\r")
    assert (chat.exit_code(), ledger.orders) == (0, ["a", "b"])


def test_a_script_is_told_of_the_denial_and_goes_on(terminal, provider, ledger):
    provider.script(Reply(refund("a")), Reply("Sorry."), Reply(refund("b")), Reply("Sorry."))
    result = command("chat", input="Refund.\n", **ledger.env)
    assert result.returncode == 0
    assert "no terminal in which to ask for it.\nSorry." in result.stdout

    chat = terminal("--json", "-p", "Refund.", **ledger.env)
    assert chat.exit_code() == 0
    types = [json.loads(line)["type"] for line in chat.text.splitlines()]
    assert types[-4:] == ["waiting", "tool_result", "text_delta", "done"]
    assert (ledger.orders, decisions()) == ([], ["denied", "denied"])
    assert not ToolCall.objects.exclude(decided_by=None).exists()


@pytest.mark.parametrize("hidden", "\x7f\x9b\xa0\xad\u200b\u2028\u2066\u3164\ufe0f\U000e0041\ud83d")
def test_every_hidden_character_is_spelled_out(hidden):
    shown = visible_arguments(json.dumps({"杭州": hidden}))
    assert shown == '{\n  "杭州": "' + ascii(hidden)[1:-1] + '"\n}'


@pytest.mark.parametrize("line", ["", "y", "a", "allow me to add", "disallow"])
def test_only_a_whole_word_is_an_answer(line):
    assert parse(line) is None
