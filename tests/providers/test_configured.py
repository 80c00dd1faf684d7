"""Several providers at once, `providers.toml`, and what a model's name stands for."""

import re
from decimal import Decimal

import pytest

from chat import conf
from chat.calls.providers import choose
from chat.models import Message
from chat.providers.catalog import Price, ProviderSettingError
from chat.providers.transport import request_headers
from tests.support.site import ROOT, command
from tests.support.vendors import write_providers

EXAMPLE = re.search(r"```toml\n(.*?)```", (ROOT / "docs/models.md").read_text("utf-8"), re.S)[1]
WORK = '[providers.work]\nbase_url = "http://127.0.0.1:1/v1"\nmodel = "m"\n'
KEY = "sk-pasted0123456789"


@pytest.fixture
def configure(settings, tmp_path, monkeypatch):
    settings.AGENT_HOME = tmp_path

    def configure(text=None, **env):
        if text is not None:
            write_providers(tmp_path, text)
        for name, value in env.items():
            monkeypatch.setenv(name, value)
        return {provider.name: provider for provider in conf.providers()}

    return configure


def test_every_key_configures_a_vendor_and_the_options_apply_to_the_default(configure):
    found = configure(
        DEEPSEEK_API_KEY="d",
        ANTHROPIC_API_KEY="a",
        AZURE_OPENAI_API_KEY="has-no-address",
        AGENT_PROVIDER="anthropic",
        AGENT_BASE_URL="http://127.0.0.1:1/",
        AGENT_API_KEY="own",
        AGENT_MODEL="mine",
        AGENT_CONTEXT_WINDOW="1234",
    )
    assert [(p.model_name, p.base_url, p.api_key) for p in found.values()] == [
        ("anthropic:mine", "http://127.0.0.1:1", "own"),
        ("deepseek:deepseek-flash", "https://api.deepseek.com", "d"),
    ]
    windows = [choose(name).traits.window for name in ("", "other", "deepseek:mine")]
    assert [window == 1234 for window in windows] == [True, False, False]


@pytest.mark.parametrize("saved", [EXAMPLE, "\ufeff" + EXAMPLE.replace("\n", "\r\n")], ids=len)
def test_the_documented_example(configure, tmp_path, saved):
    (tmp_path / "providers.toml").write_bytes(saved.encode())
    found = configure(WORK_API_KEY="w")
    work, options = found["work"], found["work"].options(False, "")

    assert [p.model_name for p in found.values()] == ["work:qwen3.5-32b", "attic:mistral:7b"]
    assert (work.api_key, work.traits.window) == ("w", 131072)
    assert (options.max_tokens, options.pictures) == (8192, True)
    assert work.price == Price(*map(Decimal, ("0.20", "0.60", "0.05", "0.20")))
    assert choose("work:other").price is None
    assert (found["attic"].profile.name, found["attic"].api_key) == ("ollama", "")
    assert next(iter(configure(ANTHROPIC_API_KEY="a"))) == "anthropic"


def test_an_entry_adjusts_a_vendor_and_keeps_its_default_model(configure):
    text = '[providers.anthropic]\nmodels = ["x"]\nheaders = { Anthropic-Version = "2030-01-01" }'
    [vendor] = configure(text, ANTHROPIC_API_KEY="a").values()
    versions = [v for k, v in request_headers(vendor).items() if k.lower() == "anthropic-version"]
    assert (versions, vendor.model) == (["2030-01-01"], vendor.profile.default_model)


def test_the_binding_beta_joins_the_users_own_and_skips_a_gateway(configure):
    own = 'model = "claude-fable-5-1"\nheaders = { Anthropic-Beta = "mine" }\n'
    gateway = '[providers.work]\nprofile = "anthropic"\nbase_url = "http://127.0.0.1:1"\n'
    found = configure(f"[providers.anthropic]\n{own}{gateway}{own}", ANTHROPIC_API_KEY="a")
    assert {name: request_headers(each)["anthropic-beta"] for name, each in found.items()} == {
        "anthropic": "mine,thinking-binding-controls-2026-08-01",
        "work": "mine",
    }


def test_a_vendors_key_does_not_go_to_another_address(configure):
    assert configure(WORK + 'profile = "openai"', OPENAI_API_KEY=KEY)["work"].api_key == ""


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (WORK + f'api_key = "{KEY}"', "Keys do not belong"),
        (WORK + f'key_variable = "{KEY}"', "Keys do not belong"),
        (WORK + f'headers = {{ Authorization = "Bearer {KEY}" }}', "Keys do not belong"),
        (WORK + f"key_variable = {KEY}", "line 4"),
        (WORK.replace("//", f"//me:{KEY}@"), "cannot hold a password"),
        (WORK + 'key_variable = "NOT_SET_API_KEY"', "is not set"),
        (WORK + "temperature = 1", "providers.work.temperature is not a setting"),
        (WORK + 'profile = "deepsea"', "must be one of: deepseek"),
        (WORK + 'profile = "local"', "AGENT_MODEL"),
        (WORK + 'models = "m"', "a list of names"),
        (WORK + 'headers = { a = "b\\nc" }', "one line"),
        (WORK + 'models.m.window = "8k"', "window: Input should be a valid integer"),
        (WORK + "models.m.max_tokens = true", "max_tokens: Input should be a valid integer"),
        (WORK + "models.gpt-4.1.window = 1", "in quotes"),
        (WORK + "models.m.price = { input = 1 }", "price.output is missing"),
        (WORK + "models.m.price = { input = nan, output = 1 }", "finite"),
        (WORK + "models.m.price = { input = -1, output = 1 }", "greater than or equal to 0"),
        (WORK.replace("providers.", ""), "[providers.work]"),
        (WORK.replace("work", '"a:b"'), "Spell 'a:b'"),
        (WORK.replace('model = "m"', ""), "providers.work.model"),
        ("[providers.work]", "providers.work.base_url"),
        pytest.param("a = " + "[" * 5000, "not valid TOML", id="deep"),
    ],
)
def test_a_mistake_is_named_with_its_file_and_no_key(configure, tmp_path, text, cause):
    with pytest.raises(ProviderSettingError) as error:
        configure(text)
    assert cause in str(error.value)
    assert str(tmp_path / "providers.toml") in str(error.value)
    assert KEY not in str(error.value)


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "gbk"])
def test_another_encoding_is_named(configure, tmp_path, encoding):
    (tmp_path / "providers.toml").write_text("# 公司\n" + WORK, encoding)
    with pytest.raises(ProviderSettingError, match="Save it as UTF-8"):
        configure()


@pytest.mark.parametrize(
    ("stored", "chosen"),
    [
        ("", "ollama:qwen3:8b"),
        ("mistral:7b", "ollama:mistral:7b"),
        ("llama3:latest", "ollama:llama3:latest"),
        ("vendor/model:free", "ollama:vendor/model:free"),
        ("work:a/b:free", "work:a/b:free"),
        ("work:", "work:m"),
        ("mistral:mistral-small-latest", "ollama:qwen3:8b"),
        ("anthropic:claude-sonnet-4-6", "ollama:qwen3:8b"),
        ("removed:model", "ollama:qwen3:8b"),
    ],
)
def test_what_a_stored_name_stands_for(configure, conversation, stored, chosen):
    question = Message.objects.create(conversation=conversation, role="user", content="hi")
    conversation.runs.create(question=question, model="removed:model", thinking=False, max_steps=1)
    configure(WORK, AGENT_PROVIDER="ollama", AGENT_MODEL="qwen3:8b")
    assert choose(stored).model_name == chosen


def test_the_terminal_refuses_a_provider_that_is_not_configured(owner, provider):
    result = command("chat", "-p", "hi", "--model", "anthropic:claude-sonnet-4-6")
    assert (result.returncode, provider.requests) == (1, [])
    assert "not configured. Set ANTHROPIC_API_KEY" in result.stderr
