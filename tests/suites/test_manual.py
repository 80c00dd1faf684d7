"""The examples in docs/evaluation.md, run as they are written."""

import os
import re
import shlex
import subprocess
from pathlib import Path

import pytest
from django.urls import reverse

from chat.models import Agent, Case, Conversation, Rating
from tests.suites import shop
from tests.support.provider import Reply
from tests.support.site import ROOT, command

pytestmark = pytest.mark.slow

PAGE = (ROOT / "docs/evaluation.md").read_text("utf-8")


def blocks(heading, language):
    section = PAGE.partition(f"\n## {heading}\n")[2].partition("\n## ")[0]
    return re.findall(rf"^```{language}\n(.*?)^```", section, re.M | re.S)


def save(block):
    Path(block.split()[1]).write_text(block, "utf-8")


def respond(body):
    """The judge passes an answer that has refunded."""
    text = body["messages"][-1]["content"]
    if verdict := re.search(r"VERDICT \d+:", text):
        return Reply(f"Scripted.\n{verdict[0]} {'PASS' if 'Refunded' in text else 'FAIL'}")
    return shop.respond(body)


def shell(script):
    return subprocess.check_output(["sh", "-ec", script], stdin=subprocess.DEVNULL, text=True)


def enter(typed, exported):
    """What it prints. agentsite goes through `command`, which starts it sooner than a shell."""
    program, _, rest = typed.partition(" ")
    if program == "export":
        name = rest.partition("=")[0]
        exported[name] = shell(f'{typed}printf %s "${name}"')
        return ""
    if program != "agentsite":
        return shell(typed)
    arguments, _, otherwise = rest.partition(" || ")
    done = command(*shlex.split(arguments), **exported)
    assert otherwise or done.returncode == 0, done.stderr
    return done.stdout + (shell(f"(exit {done.returncode}) || {otherwise}") if otherwise else "")


def play(session):
    """It must print what the page shows, where … stands for anything."""
    typed, exported = re.compile(r"^\$ (.*\n(?:> .*\n)*)", re.M), {}
    output = "".join(enter(each.replace("\n> ", "\n"), exported) for each in typed.findall(session))
    shown = typed.sub("", session)
    assert re.fullmatch(".*".join(map(re.escape, shown.split("…"))), output, re.S), output


@pytest.mark.skipif(os.name == "nt", reason="The examples are for a POSIX shell.")
def test_from_a_bad_answer_to_a_passing_suite(folder, provider, client, owner):
    heading = "From a bad answer to a passing suite"
    provider.respond = respond
    for block in blocks(heading, "python") + blocks(heading, "toml"):
        save(block)
    asking, failing, passing = blocks(heading, "console")
    play(asking)

    client.force_login(owner)
    conversation, note = Conversation.objects.get(), re.search(r'the note "(.*?)"', PAGE)[1]
    address = reverse("chat:save_rating", args=[conversation.pk, conversation.leaf_id])
    assert client.post(address, {"verdict": "bad", "note": note}).status_code == 204
    client.post(reverse("chat:rating_case", args=[Rating.objects.get().pk]))
    case = Case.objects.get()
    form = {"name": case.name, "rubric": case.rubric, "results": "refund = Refunded $5"}
    address = reverse("chat:agent_save_case", args=["support", case.pk])
    assert client.post(address, form).status_code == 302

    play(failing + passing)  # as in CI, with no AGENT_TOOLS
    assert note in provider.requests[-1]["messages"][-1]["content"]
    assert "Refund" in Agent.objects.get().current.instructions


def test_the_suite(folder, provider):
    provider.respond = respond
    save(*blocks("Write a suite", "toml"))
    for name in ("golden", "policies"):
        (folder / name).mkdir()
    (folder / "policies/returns.md").write_text("Damaged goods are refunded.")
    (folder / "golden/a.json").write_text(
        '[{"role": "user", "content": "Hats?"},'
        ' {"role": "assistant", "content": "I cannot help with that."}]'
    )
    done = command("eval", "suite.toml", "--json")
    assert shop.outcomes(done) == {"damaged parcel": "passed", "golden/a.json #1": "passed"}
    assert done.stdout.splitlines()[0] == blocks("Run a suite", "json")[0].splitlines()[0]
    assert "search_documents" in [t["function"]["name"] for t in provider.requests[0]["tools"]]
