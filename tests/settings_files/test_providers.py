"""Changing providers with no restart: through the functions behind the page, and by hand."""

import asyncio
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import httpx
import pytest
from django.views.debug import ExceptionReporter

from chat import conf
from chat.api.v1.models import _names
from chat.conf import edit_providers as edit
from chat.conf.editing import Refused, read_only_reason
from chat.files.settings.env_file import read_env, with_values
from chat.providers.catalog import Price
from chat.runtime.model_lists import ModelLists
from chat.views.composer.picker import picker_context

pytestmark = pytest.mark.usefixtures("own_home")

HERE, THERE = "http://127.0.0.1:9/v1", "http://127.0.0.1:9/other"
PRICE = Price(Decimal("0.25"), Decimal(2))
LAYOUTS = {
    "tables": f'# 公司\n[providers.work]\nbase_url = "{HERE}"  # ours\nmodels = ["a", "b.1"]\n\n'
    "# 阁楼\n[providers.ollama]\nmodel = 'q'\n",
    "inline": f'# 公司\n[providers]\nwork = {{ base_url = "{HERE}", models = ["a", "b.1"] }}\n'
    "# 阁楼\nollama = { model = 'q' }",
    "apart": f'# 公司\n[providers.work]\nbase_url = "{HERE}"\n# 阁楼\n[providers.ollama]\n'
    "model = 'q'\n"
    '[providers.work.models.a]\nwindow = 9\n[providers.work.models."b.1"]\n',
}


def in_force():
    return [(each.name, each.base_url, each.api_key) for each in conf.providers()]


def files(home):
    return {path.name: path.read_bytes() for path in home.iterdir() if path.suffix != ".lock"}


def test_the_first_key_replaces_the_local_model_and_a_second_leaves_the_default(own_home):
    assert conf.providers()[0].name == "local"
    edit.save_provider("anthropic", key="sk-one")
    assert files(own_home) == {".env": b"ANTHROPIC_API_KEY=sk-one\n"}
    edit.save_provider("deepseek", key="sk-two")
    assert [each.name for each in conf.providers()] == ["anthropic", "deepseek"]
    assert "sk-" not in repr(edit.list_providers())
    edit.remove_provider("anthropic")
    assert files(own_home) == {".env": b"DEEPSEEK_API_KEY=sk-two\n"}
    edit.remove_provider("deepseek")
    assert conf.providers()[0].name == "local"


@pytest.mark.parametrize("old", ["A=1", "A='1' # x", "export A = 1 # x\r\nB=2", "A= # x\n", "B=2"])
@pytest.mark.parametrize("value", ["a b", "a #b", "#", "'", '"', "\\", "a\\'\\n", "=", "模型"])
def test_a_value_is_read_back_as_it_was_given(own_home, old, value):
    (path := own_home / ".env").write_bytes((text := with_values(old, {"A": value})).encode())
    assert read_env(path, ValueError) == {"A": value} | ({"B": "2"} if "B" in old else {})
    assert ("# x" in text) == ("# x" in old)


@pytest.mark.skipif(sys.platform == "win32", reason="links and modes")
def test_the_file_in_force_is_written_and_keeps_its_form(own_home, settings, tmp_path):
    real, link = tmp_path / "real", tmp_path / ".env"
    real.write_bytes("\ufeff# 密钥\r\nDEEPSEEK_API_KEY=old  # mine\r\n".encode())
    link.symlink_to(real)
    (own_home / ".env").write_text("DEEPSEEK_API_KEY=hidden\n")
    settings.AGENT_ENV_FILES = [link, own_home / ".env"]
    assert edit.list_providers()[0].key_source.path == link
    edit.save_provider("deepseek", key="new")
    assert real.read_bytes() == "\ufeff# 密钥\r\nDEEPSEEK_API_KEY=new  # mine\r\n".encode()
    assert link.is_symlink()
    assert real.stat().st_mode & 0o777 == 0o600
    edit.remove_provider("deepseek")
    assert conf.providers()[0].name == "local"


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_change_keeps_the_comments(own_home, layout):
    (path := own_home / "providers.toml").write_text(LAYOUTS[layout], "utf-8")
    edit.set_default("work")
    edit.set_price("work", "b.1", PRICE)
    edit.save_provider("work", key="k", address=THERE)
    edit.save_provider("new", address=HERE, profile="anthropic")
    work, *others = conf.providers()
    assert (work.model, work.prices, work.base_url) == ("a", {"b.1": PRICE}, THERE)
    assert {each.name: each.profile.protocol for each in others}["new"] == "anthropic"
    edit.set_price("work", "b.1", None)
    assert conf.providers()[0].prices == {}
    edit.set_default("ollama", "qwen3")
    edit.remove_provider("work")
    assert [each.name for each in conf.providers()] == ["ollama", "new"]
    assert {"# 公司", "# 阁楼"} <= set(path.read_text("utf-8").splitlines())


def test_users_are_offered_the_chosen_models_and_the_default():
    edit.save_provider("deepseek", key="k")
    edit.save_provider("work", address=HERE, model="a")
    edit.set_offered("deepseek", ["deepseek-pro"])
    edit.set_offered("work", [])
    picker = picker_context(default := conf.providers()[0])
    shown = [choice.label for _, choices in picker["groups"] for choice in choices]
    assert shown == _names(default, []) == ["deepseek-flash", "deepseek-pro"]
    assert picker["waiting"] == []
    edit.set_offered("work", None)
    assert [each.name for each in picker_context(default)["waiting"]] == ["work"]


@pytest.mark.parametrize(
    ("name", "fields", "field"),
    [
        ("deepseek", {"address": HERE}, "key"),
        ("work", {"address": THERE}, "key"),
        ("openai", {}, "key"),
        ("work", {"key": "a\nAGENT_TOOLS=x"}, "key"),
        ("work", {"key": "${HOME}"}, "key"),
        ("work", {"key": "“sk-secret”"}, "key"),
        ("work", {"model": "a\u2028b"}, "model"),
        ("other", {"address": "http://me:sk-secret@127.0.0.1"}, "address"),
        ("other", {"address": "http://[::1"}, "address"),
        ("other", {}, "address"),
        ("other", {"address": HERE, "make_default": True}, "model"),
        ("a.b", {"address": HERE}, "name"),
    ],
)
def test_a_refusal_names_the_field_and_writes_nothing(own_home, name, fields, field):
    edit.save_provider("deepseek", key="sk-secret")
    edit.save_provider("work", key="sk-secret-2", address=HERE)
    before = files(own_home)
    with pytest.raises(Refused) as refusal:
        edit.save_provider(name, **fields)
    assert (refusal.value.field, files(own_home)) == (field, before)
    assert "sk-secret" not in str(refusal.value)


def test_a_name_borrows_no_variable():
    os.environ["BANK_API_KEY"] = "theirs"
    edit.save_provider("bank", address=HERE, model="a")
    assert in_force() == [("bank", HERE, "")]
    edit.save_provider("bank", key="ours")
    edit.save_provider("zai", address=THERE, key="third")  # ZAI_API_KEY is glm's
    assert in_force() == [("bank", HERE, "ours"), ("zai", THERE, "third")]
    assert os.environ["BANK_API_KEY"] == "theirs"


def test_the_old_default_keeps_its_address_and_key_to_itself(own_home):
    (own_home / ".env").write_text(f"AGENT_BASE_URL={HERE}\nAGENT_API_KEY=one\nAGENT_MODEL=a\n")
    edit.save_provider("deepseek", key="two")
    both = [("compatible", HERE, "one"), ("deepseek", "https://api.deepseek.com", "two")]
    assert in_force() == both
    edit.set_default("deepseek")
    assert in_force() == both[::-1]
    assert [each.model for each in conf.providers()] == ["deepseek-flash", "a"]


def test_what_the_environment_or_a_setting_gives_is_fixed(own_home, settings):
    os.environ["DEEPSEEK_API_KEY"], settings.AGENT_MODEL = "k", "m"
    (info,) = edit.list_providers()
    assert (info.key_source.kind, info.model_source.kind) == ("environment", "setting")
    with pytest.raises(Refused, match="DEEPSEEK_API_KEY is set by the environment"):
        edit.save_provider("deepseek", key="other")
    with pytest.raises(Refused, match="AGENT_MODEL"):
        edit.set_default("deepseek", "other")
    del settings.AGENT_ENV_FILES
    assert "keeps its own settings" in read_only_reason()
    with pytest.raises(Refused, match="keeps its own settings"):
        edit.save_provider("openai", key="k")
    assert files(own_home) == {}


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (".env", "sk-secret\n"),
        (".env", "DEEPSEEK_API_KEY=sk-secret\nAGENT_PROVIDER=nobody\n"),
        ("providers.toml", "[providers.work\n"),
        ("providers.toml", "[providers.work]\nprofile = 'none'\n"),
        ("providers.toml", "[providers.work]\nbase_url = 'nowhere'\n"),
    ],
)
def test_a_faulty_edit_leaves_what_worked_and_is_logged_once(own_home, caplog, name, text):
    (own_home / ".env").write_text("DEEPSEEK_API_KEY=k\n")
    before = in_force()
    (own_home / name).write_text(text)
    assert in_force() == in_force() == before
    assert conf.known_providers()["deepseek"].api_key
    assert len(conf.problems()) == len(caplog.records) == 1
    assert "sk-secret" not in caplog.text
    (own_home / name).unlink()
    (own_home / ".env").write_text("OPENAI_API_KEY=k\nAGENT_MAX_STEPS=many\n")
    assert (conf.providers()[0].name, conf.problems(), conf.max_steps()) == ("openai", [], 50)


async def test_a_new_key_gets_its_own_list_of_models():
    def answer(request):
        return httpx.Response(200, json=[{"id": request.headers["authorization"][-3:]}])

    async with httpx.AsyncClient(transport=httpx.MockTransport(answer)) as client:
        lists = ModelLists(asyncio.create_task, lambda url: client)
        for key in ("one", "two"):
            edit.save_provider("work", address=HERE, key=key, model="a")
            assert await lists.of(conf.providers(), 30) == {"work": [key]}


def test_an_error_report_shows_no_key():
    edit.save_provider("deepseek", key="sk-" + "old".upper())
    with pytest.raises(Refused) as caught:
        edit.save_provider("work", key="sk-" + "new".upper(), address=HERE, make_default=True)
    frames = ExceptionReporter(None, caught.type, caught.value, caught.tb).get_traceback_frames()
    shown = repr([list(frame["vars"]) for frame in frames if "conf" in frame["filename"]])
    assert "'key'" in shown
    assert "sk-OLD" not in shown
    assert "sk-NEW" not in shown


CHILD = """
import sys, django
django.setup()
print(flush=True)
from chat import conf
from chat.conf.edit_providers import save_provider
for number in range(5):
    save_provider(f"child{number}", address=sys.argv[1], key=f"k{number}")
print(flush=True)
input()
print(conf.providers()[0].api_key, len(conf.providers()))
"""


def test_a_child_process_writes_at_the_same_time_and_follows_a_key_that_it_inherited(own_home):
    edit.save_provider("deepseek", key="old")
    env = os.environ | {"AGENT_HOME": str(own_home), "DJANGO_SETTINGS_MODULE": "agentsite.settings"}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", CHILD, HERE], env=env, **pipes) as child:
        child.stdout.readline()
        with ThreadPoolExecutor() as pool:
            list(pool.map(lambda n: edit.save_provider(f"own{n}", address=HERE, key="k"), range(5)))
        child.stdout.readline()
        edit.save_provider("deepseek", key="new")
        assert child.communicate("\n", timeout=60)[0] == "new 11\n"
    assert len(conf.providers()) == 11


@pytest.mark.parametrize(("name", "model"), [("work", "b.1"), ("ollama", "q")])
def test_the_window_stays_with_the_model_that_it_was_set_for(own_home, name, model):
    (own_home / "providers.toml").write_text(LAYOUTS["tables"], encoding="utf-8")
    (own_home / ".env").write_text("AGENT_PROVIDER=work\nAGENT_CONTEXT_WINDOW=1234\n")
    edit.set_default("work", "a")
    assert conf.context_window() == 1234
    edit.set_default(name, model)
    assert conf.providers()[0].traits.window != 1234
    edit.set_default("work", "a")
    assert conf.providers()[0].traits.window == 1234


def test_the_local_model_s_window_does_not_pass_to_a_pasted_key(own_home):
    (own_home / ".env").write_text("AGENT_CONTEXT_WINDOW=4096\n")
    edit.save_provider("deepseek", key="sk-one")
    assert files(own_home) == {".env": b"DEEPSEEK_API_KEY=sk-one\n"}


def test_a_window_edited_by_hand_applies_unless_it_is_faulty(own_home):
    for text in ("5000", "many"):
        (own_home / ".env").write_text(f"DEEPSEEK_API_KEY=sk-one\nAGENT_CONTEXT_WINDOW={text}\n")
        assert conf.providers()[0].traits.window == 5000
    assert "AGENT_CONTEXT_WINDOW" in conf.problems()[0]
