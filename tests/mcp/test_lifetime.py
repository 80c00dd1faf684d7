"""Servers that die, restart, hang or never start."""

import asyncio
import subprocess
import sys

import psutil
import pytest

from chat import conf
from chat.runtime import runtime
from chat.tools.mcp import servers
from chat.tools.mcp.connection import Connection
from chat.tools.mcp.session import Session
from tests.mcp.support import TIME, call, child, ready, until
from tests.support.replies import Call, Reply
from tests.support.site import command, wait_for

# It ignores the end of its input, so only a signal ends it.
SILENT = {"command": sys.executable, "args": ["-c", "import time; time.sleep(120)", "silent"]}


@pytest.mark.parametrize("kind", ["time", "git"])
async def test_a_stdio_server_killed_in_mid_call_is_started_again(
    configure, tmp_path, monkeypatch, kind
):
    subprocess.run(["git", "init", "-q", "-b", "trunk", tmp_path], check=True)  # noqa: ASYNC221
    entry, name, arguments, expected = {
        "time": (TIME, "get_current_time", {"timezone": "Asia/Shanghai"}, "+08:00"),
        "git": (
            {"command": sys.executable, "args": ["-m", "mcp_server_git"]},
            *("git_status", {"repo_path": str(tmp_path)}, "trunk"),
        ),
    }[kind]
    configure({kind: entry})
    await ready()
    sent, send = [], Session.call
    monkeypatch.setattr(Session, "call", lambda *args: sent.append(args) or send(*args))
    process = child(f"mcp_server_{kind}")
    process.suspend()  # these servers answer too quickly to be caught otherwise
    pending = asyncio.create_task(call(f"{kind}__{name}", **arguments))
    await until(lambda: sent)
    process.kill()

    lost = await pending
    assert lost.is_error
    assert "outcome unknown" in lost.content
    assert len(sent) == 1
    assert expected in (await call(f"{kind}__{name}", **arguments)).content


async def test_an_idle_server_that_dies_is_shown_as_down_and_comes_back_unasked(configure):
    configure({"time": TIME})
    await ready()
    child("mcp_server_time").kill()
    (state,) = await until(lambda: [s for s in runtime.mcp.states() if s.state == "down"])
    assert state.tool_count == 2
    await until(lambda: runtime.mcp.states()[0].state == "ready")


async def test_an_http_server_killed_in_mid_call_is_not_asked_again(configure, http, monkeypatch):
    # Only calls try again. One would share the fate of an attempt from before the restart.
    pause = Connection._pause
    monkeypatch.setattr(Connection, "_pause", lambda connection, seconds: pause(connection, 600))
    configure({"web": http.entry})
    await ready()
    pending = asyncio.create_task(call("web__hang"))
    await until(http.calls)
    http.kill()
    assert "outcome unknown" in (await pending).content
    assert "The call was not made" in (await call("web__list")).content
    assert runtime.mcp.states()[0].state == "down"
    http.start()
    assert not (await call("web__list")).is_error
    assert http.calls() == ["hang", "list"]


@pytest.mark.parametrize("http", ["sessions"], indirect=True)
async def test_a_restarted_http_server_is_initialised_again(configure, http):
    configure({"web": http.entry})
    await ready()
    http.kill()
    http.start()
    results = await asyncio.gather(call("web__list"), call("web__tree"))
    assert [result.content for result in results] == ['["list", {}]', '["tree", {}]']
    assert sorted(http.calls()) == ["list", "tree"]
    assert '"POST /mcp HTTP/1.1" 404' in http.log.read_text()


@pytest.mark.parametrize("http", ["stateless"], indirect=True)
async def test_a_refused_key_is_named_as_the_problem_and_not_quoted(configure, http, caplog):
    configure({"web": {"url": http.entry["url"] + "?k=s3cret", "headers": {"X-Key": "s3cret"}}})
    await asyncio.wrap_future(runtime.mcp.configured().check(60))
    assert runtime.mcp.states()[0].problem == 'it answered HTTP 401; check its "headers"'
    assert "s3cret" not in caplog.text


async def test_a_silent_server_is_waited_for_only_at_first_and_is_ended(configure, monkeypatch):
    monkeypatch.setattr(servers, "FIRST_WAIT_SECONDS", 0.1)
    configure({"silent": SILENT})
    await asyncio.wait_for(runtime.mcp.connect(), 30)
    assert [each.state for each in runtime.mcp.states()] == ["connecting"]
    await asyncio.wait_for(runtime.mcp.connect(), 30)
    await until(lambda: list(conf.home().glob("mcp/silent-*.log")))
    await asyncio.wrap_future(runtime.mcp.configured().check(0.2))
    process = child("silent")
    await asyncio.to_thread(runtime.mcp.configured().close().result)
    assert not process.is_running()


async def test_known_tools_are_offered_after_our_restart_with_no_wait(
    configure, tmp_path, monkeypatch
):
    script = tmp_path / "server.py"
    script.write_text("import mcp_server_time; mcp_server_time.main()")
    entries = {"time": {"command": sys.executable, "args": [str(script)]}}
    configure(entries)
    await ready()
    before = [tool.schema for tool in runtime.mcp.tools()]
    script.write_text("import sys; sys.stdin.read()")
    configure(entries)
    monkeypatch.setattr(servers, "FIRST_WAIT_SECONDS", 600)
    await asyncio.wait_for(runtime.mcp.connect(), 30)
    assert len(before) == 2
    assert [tool.schema for tool in runtime.mcp.tools()] == before


def test_serve_starts_its_servers_and_leaves_none_behind(configure, start_site):
    configure({"silent": SILENT})
    site = start_site()
    process = wait_for(lambda: psutil.Process(site.process.pid).children())[0]
    site.process.terminate()
    site.process.wait(30)
    assert not process.is_running()


def test_chat_calls_a_server_and_leaves_none_behind(configure, provider, owner, tmp_path):
    script = "import os, time, mcp_server_time; open('pid', 'w').write(str(os.getpid())); "
    script += "mcp_server_time.main(); time.sleep(120)"
    (tmp_path / "stubborn.py").write_text(script)
    configure({"time": {"command": sys.executable, "args": ["stubborn.py"], "approval": False}})
    assert "ok    time answers. Tools: 2" in command("doctor").stdout
    provider.script(Reply(Call("time__get_current_time", {"timezone": "Asia/Tokyo"})), Reply("Ok"))
    assert command("chat", "-p", "Time?").returncode == 0
    assert any("+09:00" in str(request["messages"]) for request in provider.requests)
    assert not psutil.pid_exists(int((tmp_path / "pid").read_text()))


def test_doctor_says_why_a_server_cannot_start(configure, provider, transactional_db):
    configure({"typo": {"command": "no-such-program --flag"}})
    result = command("doctor")
    assert result.returncode == 1
    assert "FAIL  typo: it cannot be started" in result.stdout
