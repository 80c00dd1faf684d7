"""The examples in docs/terminal.md, run as they are written."""

import os
import re
import shlex
import subprocess

import pytest

from chat.models import Conversation, Run
from tests.support.provider import Reply
from tests.support.site import MANAGE, ROOT, environment

PAGE = (ROOT / "docs/terminal.md").read_text("utf-8")


def blocks(language):
    return re.findall(rf"^```{language}\n(.*?)^```", PAGE, re.M | re.S)


def test_the_session(terminal, provider):
    [session] = blocks("console")
    provider.script(Reply("你好！有什么可以帮你？", usage=(12, 28, 0)))
    launch, *lines = session.splitlines()
    chat = terminal(*shlex.split(launch.removeprefix("$ agentsite chat")))
    for line in lines:
        if line.startswith(">"):
            chat.enter(line[2:])
        else:
            chat.expect(line.partition("…")[0])
    assert chat.exit_code() == 0


def test_the_scripts(owner, provider, tmp_path):
    if os.name == "nt":
        pytest.skip("The examples are for a POSIX shell.")
    provider.respond = lambda body: Reply("Hello!", usage=(12, 28, 0))
    script = f'agentsite() {{ {shlex.join(MANAGE)} "$@"; }}\n' + "".join(blocks("sh"))
    output = subprocess.check_output(
        ["sh", "-ec", script], env=environment(), cwd=tmp_path, stdin=subprocess.DEVNULL, text=True
    )
    assert [run.state for run in Run.objects.all()] == ["done"] * 5
    assert Conversation.objects.count() == 4
    [shown] = blocks("json")
    assert re.sub(r'"id": "[\w-]+"', '"id": "…"', output).endswith(shown)
