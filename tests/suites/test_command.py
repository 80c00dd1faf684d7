"""`agentsite eval`, in a process of its own."""

import os
import re
import signal
import subprocess
from itertools import cycle
from threading import Barrier
from xml.etree import ElementTree

import pytest

from chat.models import Evaluation, Result
from tests.suites import shop
from tests.support.provider import Gate, Reply, Response
from tests.support.site import MANAGE, command, environment, wait_for

pytestmark = pytest.mark.slow

DAMAGED = 'name = "damaged"\nask = "A-3 came damaged."\ncalls = ["refund"]\n'
GIVEN = 'results = { refund = "Refunded $7" }\ncontains = ["$7"]'


def write_suite(folder, *cases):
    text = 'agent = "support.toml"\n' + "".join(f"[[case]]\n{case}\n" for case in cases)
    (folder / "suite.toml").write_text(text, "utf-8")


def asking(*questions):
    return [f'name = "{each}"\nask = "{each}"\ncontains = ["yes"]' for each in questions]


def test_it_needs_only_a_key(folder, tmp_path_factory):
    write_suite(folder, DAMAGED + GIVEN)
    home = tmp_path_factory.mktemp("ci") / "home"
    done = command("eval", "suite.toml", "--json", AGENT_HOME=home)
    assert done.returncode == 0, done.stderr
    assert shop.lines(done) == [
        {"type": "case", "name": "damaged", "outcome": "passed", "reasons": []},
        {"type": "total", "passed": 1, "failed": 0, "errors": 0},
    ]
    assert "[1/1] passed  damaged\n" in done.stderr
    assert re.search(r"\[total\] passed=1  failed=0  errors=0  .+  [\d.]+ m?s\n", done.stderr)


def test_a_missing_key_does_not_fall_to_the_local_model(folder, provider):
    write_suite(folder, DAMAGED)
    unset = dict.fromkeys(["DEEPSEEK_API_KEY", "AGENT_BASE_URL", "AGENT_PROVIDER"], "")
    done = command("eval", "suite.toml", **unset, HF_ENDPOINT=provider.url, no_proxy="127.0.0.1")
    assert (done.returncode, Evaluation.objects.count()) == (2, 0)
    assert "AGENT_PROVIDER=local" in done.stderr


def test_a_failed_turn_is_printed_with_the_recorded_one(folder):
    (folder / "a.json").write_text(
        '[{"role": "user", "content": "Where is A-3?"}, {"role": "assistant", "content": "Lost."}]'
    )
    (folder / "suite.toml").write_text('agent = "support.toml"\nconversations = ["a.json"]')
    done = command("eval", "suite.toml", "--junit", "junit.xml")
    assert "  | [recorded answer] Lost.\n" in done.stdout
    assert "[recorded answer] Lost." in (folder / "junit.xml").read_text("utf-8")


def test_cases_are_asked_at_once_with_the_tools_of_the_folder_above(folder, provider):
    (evals := folder / "evals").mkdir()
    write_suite(evals, *asking(*"abcdef"))
    together = Barrier(6, timeout=30)
    provider.respond = lambda body: (together.wait(), Reply("yes"))[1]
    flags = ["--jobs", 6, "--agent", "support.toml", "--model", "deepseek-v4-pro"]
    done = command("eval", "evals/suite.toml", *flags)
    assert done.returncode == 0, done.stderr
    assert {body["model"] for body in provider.requests} == {"deepseek-v4-pro"}
    assert "refund" in [tool["function"]["name"] for tool in provider.requests[0]["tools"]]


def test_a_failure_outranks_an_error_and_the_models_text_stays_text(folder, provider):
    write_suite(folder, *asking("good", "bad <&> 中文", "down"))
    hostile = "\x1b]0;x\x07 ]]></failure> \uffff\n[total] passed=3"
    replies = {"good": Reply("yes"), "down": Response(500)}
    provider.respond = lambda body: replies.get(body["messages"][-1]["content"], Reply(hostile))
    done = command("eval", "suite.toml", "--junit", "out/junit.xml")
    assert done.returncode == 1
    assert "\x1b" not in done.stdout + done.stderr
    assert "  | \\x1b]0;x\\x07" in done.stdout
    ours = [line for line in done.stdout.splitlines() if not line.startswith("  ")]
    assert ours[:2] == ["[failed] bad <&> 中文", "[error] down"]
    assert [line[:36] for line in ours[2:]] == ["[total] passed=1  failed=1  errors=1"]
    suite = ElementTree.parse(folder / "out/junit.xml").find("testsuite")
    assert [suite.get(key) for key in ("tests", "failures", "errors")] == ["3", "1", "1"]
    faults = {case.get("name"): [each.tag for each in case] for case in suite}
    assert faults == {"good": [], "bad <&> 中文": ["failure"], "down": ["error"]}
    assert "]]></failure> \\uffff" in suite.find("*/failure").text


def test_an_error_alone_exits_with_2(folder, provider):
    write_suite(folder, *asking("down"))
    provider.respond = lambda body: Response(500)
    done = command("eval", "suite.toml", "--json")
    assert (done.returncode, shop.outcomes(done)) == (2, {"down": "error"})


@pytest.mark.parametrize(
    ("flags", "env", "message"),
    [
        (["--agent", "gone"], {}, "no agent named 'gone'"),
        (["--model", "openai:gpt-5"], {}, "--model names openai"),
        (["--junit", "tools.py/junit.xml"], {}, "cannot be written"),
        (["--repeat", "0"], {}, "not a whole number"),
        ([], {"AGENT_TOOLS": "gone.py"}, "There is no file"),
        ([], {"AGENT_SECRET_KEY": "short"}, "AGENT_SECRET_KEY"),
    ],
)
def test_what_keeps_it_from_starting_exits_with_2(folder, provider, flags, env, message):
    write_suite(folder, *asking("a"))
    done = command("eval", "suite.toml", "--json", *flags, **env)
    assert (done.returncode, done.stdout, provider.requests) == (2, "", [])
    assert message in done.stderr


def test_repeating_shows_what_is_unsteady(folder, provider):
    write_suite(folder, *asking("steady", "shaky"))
    answers = {"steady": cycle(["yes"]), "shaky": cycle(["yes", "no"])}
    provider.respond = lambda body: Reply(next(answers[body["messages"][-1]["content"]]))
    done = command("eval", "suite.toml", "--repeat", 3)
    assert done.returncode == 1
    assert re.findall(r"\[unsteady\] .*", done.stdout) == ["[unsteady] shaky: passed 2 of 3"]
    assert "[total] passed=1  failed=1  errors=0" in done.stdout


@pytest.mark.skipif(os.name == "nt", reason="Windows cannot send these to one process.")
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_one_keeps_its_finished_cases_and_goes_on(folder, provider, number):
    write_suite(folder, *asking("a", "b", "c"))
    provider.script(Reply("yes"), Reply("y", gate := Gate(), "es"))
    provider.respond = lambda body: Reply("yes")
    line = [*MANAGE, "eval", "suite.toml", "--jobs", "1", "--json", "--junit", "junit.xml"]
    pipes = dict.fromkeys(["stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen(line, env=environment(), text=True, **pipes) as process:
        try:
            wait_for(gate.reached.is_set)
            process.send_signal(number)
            out, errors = process.communicate(timeout=30)
        finally:
            process.kill()
    assert process.returncode == 128 + number
    assert out == '{"type": "case", "name": "a", "outcome": "passed", "reasons": []}\n'
    assert errors.endswith("Finished cases: 1 of 3. Add --resume to go on.\n")
    assert ElementTree.parse("junit.xml").getroot().get("errors") == "2"
    assert [each.outcome for each in Result.objects.all()] == ["passed", "pending", "pending"]

    done = command("eval", "suite.toml", "--resume", "--json", "--jobs", 1)
    assert (done.returncode, shop.outcomes(done)) == (0, dict.fromkeys("abc", "passed"))
    assert [body["messages"][-1]["content"] for body in provider.requests] == list("abbc")
    assert Evaluation.objects.count() == 1
