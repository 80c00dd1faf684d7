"""The script in docs/v1.md, run as it is written."""

import os
import re
import subprocess
import sys

from chat.models import ApiToken, Conversation, ModelCall
from tests.support.provider import Call, Reply, Think
from tests.support.site import ROOT, command

PAGE = (ROOT / "docs/v1.md").read_text("utf-8")
SCRIPT = re.search(r"```python\n(# orders.py\n.*?)```", PAGE, re.S)[1]
REPLAY = dict(re.findall(r'^(\w+)="(.*)" python orders.py$', PAGE, re.M))
THOUGHTS = ["先查订单。", "Now the parcel."]


def test_a_tool_loop_is_one_conversation_and_runs_again_with_no_provider(site, provider, owner):
    token = ApiToken.objects.issue(owner)

    def run_script(**env):
        inherited = {k: v for k, v in os.environ.items() if not k.startswith("OPENAI_")}
        env |= {"OPENAI_BASE_URL": f"{site.url}/v1", "OPENAI_API_KEY": token}
        env |= {"PYTHONUTF8": "1", "no_proxy": "127.0.0.1"}
        line = [sys.executable, "-c", SCRIPT]
        done = subprocess.run(line, env=inherited | env, capture_output=True, timeout=120)
        assert done.returncode == 0, done.stderr.decode()
        return done.stdout.decode().strip()

    provider.script(
        Reply(Think(THOUGHTS[0]), Call("look_up", {"name": "order 1042"})),
        Reply(Think(THOUGHTS[1]), Call("look_up", {"name": "parcel SF77"})),
        Reply(Think("That is all."), "It is in ", "杭州."),
    )
    assert run_script() == "It is in 杭州."

    assert provider.refusals == []
    last = provider.requests[-1]["messages"]
    assert [each["reasoning_content"] for each in last[1::2]] == THOUGHTS
    assert [each["content"] for each in last[::2]] == [
        "Where is order 1042?",
        "It is in parcel SF77.",
        "It has reached 杭州.",
    ]
    conversation = Conversation.objects.get()
    assert conversation.messages.filter(role="user").count() == 1
    assert conversation.messages.filter(role="assistant").count() == 3
    verified = command("replay", conversation.pk, "--verify")
    assert verified.returncode == 0, verified.stdout + verified.stderr

    provider.__exit__()
    assert run_script(**REPLAY) == "It is in 杭州."
    assert (Conversation.objects.count(), ModelCall.objects.count()) == (1, 3)
