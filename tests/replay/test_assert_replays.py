"""The guide's example, run as its reader would, and the helper's options."""

import re
import subprocess
import sys

import pytest

from agentsite.testing import assert_replays
from chat.agent.events import ToolResult
from chat.models import Recording
from chat.runs import control, start
from tests.replay.steps import export
from tests.runs.harness import errand, errands  # noqa: F401
from tests.support.provider import Call, Reply
from tests.support.runs import ask, in_database, until
from tests.support.site import ROOT, environment

pytestmark = pytest.mark.usefixtures("runs")

GUIDE = (ROOT / "docs/replay.md").read_text("utf-8")
FILES = dict(re.findall(r"```python\n# (\S+)\n(.*?)```", GUIDE, re.S))


@pytest.fixture
async def recorded(provider, conversation, monkeypatch, tmp_path):
    """The guide's project, with a conversation that also asked for the weather."""
    (tmp_path / "tests").mkdir()
    for name, code in FILES.items():
        (tmp_path / name).write_text(code, "utf-8")
    monkeypatch.setenv("AGENT_TOOLS", str(tmp_path / "shop.py"))
    calls = Call("shipping_cost", {"grams": 1200}), Call("get_weather", {"address": "杭州"})
    provider.script(Reply(*calls), Reply("It costs $8."))
    await ask(conversation, "What does it cost to ship 1.2 kg?")
    return await export(tmp_path / "tests/shipping.json", conversation)


def change_tools(monkeypatch, folder, old, new):
    assert old in FILES["shop.py"]
    (folder / "changed.py").write_text(FILES["shop.py"].replace(old, new), "utf-8")
    monkeypatch.setenv("AGENT_TOOLS", str(folder / "changed.py"))


@pytest.fixture
def home(tmp_path):
    (home := tmp_path / "home").mkdir()
    (home / ".env").write_text("AGENT_TOOLS=shop.py\n")
    (home / "shop.py").write_text(FILES["shop.py"])
    return home


@pytest.fixture
def run_pytest(home, tmp_path):
    env = environment(AGENT_HOME=home, PYTHONPATH=ROOT, DEEPSEEK_API_KEY="")
    env |= {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTHONDONTWRITEBYTECODE": "1"}
    del env["AGENT_TOOLS"], env["DJANGO_SETTINGS_MODULE"]

    def run():
        arguments = [sys.executable, "-m", "pytest", "-q"]
        return subprocess.run(arguments, env=env, cwd=tmp_path, capture_output=True).stdout.decode()

    return run


def test_the_guides_test_passes_and_then_catches_the_bug(
    recorded, home, run_pytest, provider, weather
):
    requests = len(provider.requests), len(weather.requests)
    assert "1 passed" in run_pytest()
    (home / "shop.py").write_text(FILES["shop.py"].replace("math.ceil", "round"))
    output = run_pytest()
    assert "1 failed" in output
    shown = re.findall(r"^E +(\S.*)", GUIDE, re.M)[1:]
    assert len(shown) == 4
    assert re.findall(r"^E +(\S.*)", output, re.M)[1:] == shown
    assert (len(provider.requests), len(weather.requests)) == requests
    assert not list(home.glob("*.sqlite3*"))


def test_a_tool_cannot_reach_the_real_database(recorded, home, run_pytest):
    code = FILES["shop.py"].replace(
        "    return", "    User.objects.create(username='x')\n    return"
    )
    (home / "shop.py").write_text(f"from django.contrib.auth.models import User\n{code}")
    output = run_pytest()
    assert "1 failed" in output
    assert "does not let a tool use your real database" in output
    assert not list(home.glob("*.sqlite3*"))


@pytest.mark.parametrize(
    ("kind", "use"),
    [
        ("def", "connection.cursor().execute('CREATE TABLE made (id integer)')"),
        ("def", "User.objects.using('default').count()"),
        ("def", "ThreadPoolExecutor().submit(User.objects.count).result()"),
        ("async def", "await User.objects.acount()"),
    ],
    ids=["raw SQL", "using", "a thread", "async"],
)
def test_no_other_kind_of_query_reaches_it(recorded, home, run_pytest, kind, use):
    code = FILES["shop.py"].replace("    return", f"    {use}\n    return")
    (home / "shop.py").write_text(
        "from concurrent.futures import ThreadPoolExecutor\n"
        "from django.contrib.auth.models import User\n"
        "from django.db import connection\n" + code.replace("def ", f"{kind} ")
    )
    assert "does not let a tool use your real database" in run_pytest()


async def test_a_changed_prompt_fails_unless_the_test_gives_its_own(
    recorded, conversation, monkeypatch
):
    monkeypatch.setenv("AGENT_SYSTEM_PROMPT", "Be brief.")
    with pytest.raises(AssertionError, match=r'(?s)at messages\[0\].content:.*now: +"Be brief."'):
        assert_replays(recorded)
    assert_replays(recorded, system=conversation.system_prompt)


def test_a_changed_description_fails(recorded, monkeypatch, tmp_path):
    change_tools(monkeypatch, tmp_path, "a parcel", "a box")
    with pytest.raises(AssertionError, match=r"(?s)tools\[\d\].function.description:.*a box"):
        assert_replays(recorded)


def test_a_kept_tool_is_not_run(recorded, monkeypatch, tmp_path):
    change_tools(monkeypatch, tmp_path, "math.ceil", "missing")
    with pytest.raises(AssertionError, match="failed with NameError"):
        assert_replays(recorded)
    assert_replays(recorded, keep=["shipping_cost"])
    with pytest.raises(ValueError, match=r"'shiping', but the tools are: .*weather, .*shipping"):
        assert_replays(recorded, keep="shiping")


async def test_a_call_that_was_stopped_is_not_run(provider, conversation, errands, tmp_path):  # noqa: F811
    provider.script(Reply(errand("fly", "quick"), errand("fly", "slow", 60)))
    live = await start.send(conversation, "Go")
    await until(lambda: any(isinstance(event, ToolResult) for event in live.progress.events))
    await control.stop(conversation)
    errands.started.clear()
    assert_replays(await export(tmp_path / "a.json", conversation))
    assert errands.started == ["quick"]


async def test_a_file_that_proves_nothing_fails(recorded, conversation):
    await in_database(lambda: Recording.objects.all().delete())
    with pytest.raises(AssertionError, match="has no recording"):
        assert_replays(await export(recorded, conversation))
    with pytest.raises(AssertionError, match="holds no conversation"):
        assert_replays(await export(recorded))
    with pytest.raises(AssertionError, match=r"^[^\n]*missing\.json[^\n]*$"):
        assert_replays(recorded.with_name("missing.json"))
