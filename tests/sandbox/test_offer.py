"""Where `run_python` is offered, what is said where it is not, and a whole conversation with it."""

import asyncio
import json
import sys
import threading
from dataclasses import replace

import pytest

from chat import conf
from chat.agent.messages import ToolUse
from chat.calls.providers import choose
from chat.files.file import Reading, file_of
from chat.management.doctor.installation import check_sandbox
from chat.runs.tools import sandbox as wiring
from chat.runs.tools.available import available_tools
from chat.runs.tools.offer import tools_for
from chat.runtime import runtime
from chat.tools.context import ToolContext
from chat.tools.sandbox import sandbox as probing
from chat.tools.sandbox.limits import Limits
from chat.tools.sandbox.process import Outcome
from chat.tools.sandbox.tool import python_tool
from tests.support.replies import Call, Reply
from tests.support.runs import ask

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="Elsewhere it asks for Linux.")


@pytest.fixture
def afresh(monkeypatch, settings, tmp_path):
    """Another home, so the sandbox is tried again, and a PATH that holds only `tmp_path`."""
    monkeypatch.setenv("AGENT_SANDBOX", "auto")
    settings.AGENT_HOME = tmp_path
    monkeypatch.setenv("PATH", str(tmp_path))


def said():
    assert available_tools().get("run_python") is None
    (finding,) = check_sandbox()
    assert finding.verdict == "note"
    return finding.text


def test_the_setting_switches_it_off(sandbox, monkeypatch):
    assert not available_tools().get("run_python").approval
    assert [finding.verdict for finding in check_sandbox()] == ["ok"]
    monkeypatch.setenv("AGENT_SANDBOX", "off")
    assert (said(), wiring.sandbox_problem()) == ("run_python is off (AGENT_SANDBOX)", "")
    monkeypatch.setenv("AGENT_SANDBOX", "none")
    with pytest.raises(conf.OptionError, match="must be auto or off"):
        conf.sandbox_is_wanted()


@linux_only
def test_without_bubblewrap_doctor_and_the_menu_say_so(afresh, client, owner, provider):
    assert "install bubblewrap" in said()
    client.force_login(owner)
    assert "install bubblewrap" in client.get("/").text
    assert "请安装 bubblewrap" in client.get("/", headers={"Accept-Language": "zh-CN"}).text


def test_a_system_that_refuses_is_tried_once_and_quoted(sandbox, afresh, tmp_path):
    refusal = "bwrap: No permissions to create new namespace"
    script = f"#!/bin/sh\necho >> {tmp_path}/tries; echo '{refusal}' >&2; exit 1"
    (tmp_path / "bwrap").write_text(script)
    (tmp_path / "bwrap").chmod(0o755)
    assert refusal in said()
    assert "allows user namespaces" in said()
    assert (tmp_path / "tries").read_text() == "\n"


def test_a_missing_package_is_answered_with_the_extra(sandbox, monkeypatch, settings, tmp_path):
    settings.AGENT_HOME = tmp_path
    monkeypatch.setattr(probing, "PACKAGES", ("not_installed_here",))
    assert "analysis extra" in said()


def test_a_users_own_tool_of_that_name_wins(sandbox, monkeypatch, tmp_path):
    source = 'from agentsite import tool\n@tool\ndef run_python(code: str):\n    """Mine."""'
    (tmp_path / "mine.py").write_text(source)
    monkeypatch.setenv("AGENT_TOOLS", str(tmp_path / "mine.py"))
    assert available_tools().get("run_python").schema.description == "Mine."


def test_the_local_model_gets_it_only_for_files(sandbox, conversation, provider):
    local = replace(choose(), profile=replace(choose().profile, name="local"))

    def offered(**facts):
        return [tool.name for tool in tools_for(conversation, local, available_tools(), **facts)]

    assert offered() == ["get_weather", "calculate", "current_time"]
    assert offered(has_files=True) == ["run_python", "get_weather", "calculate"]


async def test_calls_past_four_wait_their_turn(sandbox):
    code = "import time; start = time.time(); time.sleep(1); print([start, time.time()])"
    call, tools = ToolUse("1", "run_python", json.dumps({"code": code})), available_tools()
    results = await asyncio.gather(*(tools.run(call, ToolContext(None, "")) for _ in range(5)))
    starts, ends = zip(*(json.loads(result.content) for result in results), strict=True)
    assert max(starts) > min(ends)


async def test_a_free_turn_goes_to_the_user_with_the_fewest_running():
    began, ends = [], threading.Semaphore(0)

    class Held:
        def run(self, code, *args):
            began.append(code)
            ends.acquire()
            return Outcome("Done.")

    async def until_begun(number):
        async with asyncio.timeout(30):
            while len(began) < number:  # noqa: ASYNC110
                await asyncio.sleep(0.01)

    def call(user):
        return asyncio.create_task(python(user, ToolContext(user, "")))

    python = python_tool(Held(), Limits(), runtime.in_sandbox_turn)
    calls = [call("ann") for _ in range(8)]
    try:
        await until_begun(4)
        calls.append(call("bo"))
        await asyncio.sleep(0)  # it joins the queue
        ends.release()
        await until_begun(5)
        assert began == [*["ann"] * 4, "bo"]
    finally:
        ends.release(len(calls))
        await asyncio.gather(*calls)


async def test_the_code_obeys_the_tool_timeout(sandbox, monkeypatch):
    monkeypatch.setenv("AGENT_TOOL_TIMEOUT", "0.2")
    call = ToolUse("1", "run_python", json.dumps({"code": "import time; time.sleep(60)"}))
    result = await available_tools().run(call, ToolContext(None, ""))
    assert "files were not kept: it timed out after 0.2 s" in result.content


async def test_a_follow_up_works_on_the_file_that_an_earlier_call_changed(
    sandbox, runs, provider, conversation
):
    codes = "open('a.txt', 'a').write('二')", "print(open('a.txt').read())"
    for code in codes:
        provider.script(Reply(Call("run_python", {"code": code})), Reply("好了"))
    attached = file_of("a.txt", "一".encode(), Reading("text/plain", "一"))
    await ask(conversation, "加一个字", files=(attached,))
    await ask(conversation, "现在呢？")
    assert provider.requests[-1]["messages"][-1]["content"] == "一二"
