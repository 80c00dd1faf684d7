"""`agentsite doctor`. Every provider in these tests is on loopback."""

from importlib.util import find_spec

from tests.support.migrated import migrated
from tests.support.ports import Port
from tests.support.provider import Reply, Response, ScriptedProvider
from tests.support.site import command
from tests.support.vendors import write_providers


def failures(result):
    assert "Traceback" not in result.stderr
    lines = [line for line in result.stdout.splitlines() if line.startswith("  FAIL")]
    assert result.returncode == bool(lines)
    return lines


def test_a_working_set_up_names_its_files_and_proxy_and_no_secret(home, provider):
    provider.script(Reply("OK"))
    (migrated(home) / ".env").touch()

    result = command("doctor", https_proxy="http://me:hunter/2@127.0.0.1:3128")

    assert failures(result) == []
    for words in (
        f"{home / '.env'} is in use",
        f"{home / 'providers.toml'} is not there",
        "https addresses is http://127.0.0.1:3128",
        "can be read and written",
        f"deepseek (default) at {provider.url}, with the key in DEEPSEEK_API_KEY",
        "deepseek-flash answers",
        "Chat models in its list: 2",
    ):
        assert words in result.stdout
    assert "hunter" not in result.stdout
    assert provider.key not in result.stdout


def test_each_provider_gets_its_own_fix(home, provider):
    provider.script(Response(402, {"error": {"message": f"\x1b[2J{provider.key} is broke"}}))
    home.mkdir()
    gone = Port()
    with ScriptedProvider() as work:
        write_providers(
            home,
            f'[providers.work]\nbase_url = "{work.url}"\nmodel = "m"\nkey_variable = "W_API_KEY"\n'
            f'[providers.gone]\nbase_url = "http://127.0.0.1:{gone.number}"\nmodel = "m"\n',
        )
        result = command("doctor", W_API_KEY="wrong", AZURE_OPENAI_API_KEY="has-no-address")

    balance, key, address = failures(result)
    assert "Top it up" in balance
    assert "Check W_API_KEY" in key
    assert "the connection was refused" in address
    assert "providers.gone.base_url in providers.toml" in address
    assert "azure is only partly set up" in result.stdout
    assert provider.key not in result.stdout
    assert "\x1b" not in result.stdout


def test_broken_settings_and_a_broken_database_are_all_reported(home):
    home.mkdir()
    write_providers(home, "[providers")
    (home / "agentsite.sqlite3").write_text("These are someone's notes. " * 100)

    file, option, database = failures(command("doctor", AGENT_RETRIES="-1"))

    assert "providers.toml is not valid TOML" in file
    assert "AGENT_RETRIES" in option
    assert "Restore a backup" in database


def test_an_empty_home_gets_no_model_and_no_database(home):
    result = command("doctor")

    assert len(failures(result)) == (find_spec("xllamacpp") is None)
    assert "Provider local (default)" in result.stdout
    assert not (home / "models").exists()
    assert not (home / "agentsite.sqlite3").exists()
