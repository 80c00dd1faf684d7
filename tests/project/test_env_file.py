"""`.env` files, as people save them."""

import os

import pytest
from django.core.exceptions import ImproperlyConfigured

from agentsite.settings.home import prepare


@pytest.fixture
def checkout(tmp_path, home, monkeypatch):
    """A folder that stands for the checkout. What gets loaded is forgotten afterwards."""
    monkeypatch.setattr(os, "environ", {"AGENT_HOME": str(home)})
    home.mkdir()
    (tmp_path / "checkout").mkdir()
    return tmp_path / "checkout"


@pytest.mark.parametrize(
    "text",
    [
        "KEY=sk-1\nPROMPT=你好 there",
        "\ufeffKEY=sk-1\r\nPROMPT=你好 there\r\n",
        "KEY=\"sk-1\"\nPROMPT='你好 there'\n",
        "  KEY = sk-1  \n\n\tPROMPT =你好 there \n",
        "export KEY=sk-1\nexport PROMPT='你好 there'\n",
        '# 密钥\n#KEY=old\nKEY=sk-1 # mine\nPROMPT="你好 there" # short\nEMPTY= # none yet\n',
        "KEY=old\nEMPTY=old\nPROMPT=你好 there\nKEY=sk-1\nEMPTY=\n",
    ],
    ids=["plain", "notepad", "quotes", "spaces", "export", "comments", "repeated"],
)
def test_the_usual_spellings_mean_the_same(text, home, checkout):
    (home / ".env").write_bytes(text.encode())

    prepare(checkout)

    loaded = [os.environ.get(name) for name in ("KEY", "PROMPT", "EMPTY")]
    assert loaded == ["sk-1", "你好 there", None]


def test_signs_inside_a_value_are_kept(home, checkout):
    (home / ".env").write_text("KEY=a#b=$HOME${HOME}\\n")

    prepare(checkout)

    assert os.environ["KEY"] == "a#b=$HOME${HOME}\\n"


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "gbk"])
def test_another_encoding_gets_a_message(encoding, home, checkout):
    (home / ".env").write_text("KEY=sk-1\nPROMPT=你好\n", encoding)

    with pytest.raises(ImproperlyConfigured, match=r"\.env is not UTF-8.*UTF-16.*Save it as"):
        prepare(checkout)


@pytest.mark.parametrize(
    "line", ["sk-secret", "KEY: sk-secret", "set KEY=sk-secret", '$env:KEY="sk-secret"', 'KEY="sk-']
)
def test_a_bad_line_is_named_but_not_quoted(line, home, checkout):
    (home / ".env").write_text(f"A=1\n\n{line}\n")

    with pytest.raises(ImproperlyConfigured) as refusal:
        prepare(checkout)

    assert str(refusal.value) == f"{home / '.env'}, line 3: write it as NAME=value."


def test_the_environment_outranks_the_checkout_which_outranks_the_home(home, checkout):
    os.environ["A"] = "environment"
    (checkout / ".env").write_text("A=checkout\nB=checkout\n")
    (home / ".env").write_text("A=home\nB=home\nC=home\n")

    prepare(checkout)

    assert [os.environ[name] for name in "ABC"] == ["environment", "checkout", "home"]


def test_a_home_named_in_the_checkout_is_relative_to_it(checkout, tmp_path, monkeypatch):
    del os.environ["AGENT_HOME"]
    (checkout / ".env").write_text("AGENT_HOME=data\n")
    monkeypatch.chdir(tmp_path)

    home, _ = prepare(checkout)

    assert home == checkout / "data"
