"""What is wrong with a settings file or an MCP server is shown in the reader's language."""

import json

import pytest
from django.utils import translation

from chat import conf
from chat.runtime import runtime
from tests.setup.test_pages import home, own_home, page  # noqa: F401
from tests.support.site import wait_for


@pytest.fixture
def read(page):  # noqa: F811
    yield lambda path: page.get(path, headers={"Accept-Language": "zh-CN"}).text
    translation.deactivate()


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("providers.toml", "[providers", "不是有效的 TOML"),
        ("providers.toml", "[providers.work]\napi_key = 'x'", "不是设置项。密钥不应写在此文件中"),
        ("providers.toml", "[providers.work]\nkey_variable = 'x'", "必须是大写的名称"),
        ("providers.toml", "[providers.groq]\nprotocol = 'x'", "中的 providers.groq.protocol 必须"),
        (".env", "what", "第 1 行：请写成 NAME=value"),
    ],
)
def test_a_faulty_edit(read, name, text, words):
    read("/setup/")
    (conf.home() / name).write_text(text)
    assert words in read("/setup/")


def test_a_faulty_server_and_one_that_is_down(read):
    def configure(**entry):
        (conf.home() / "mcp.json").write_text(json.dumps({"mcpServers": {"gone": entry}}))

    configure(command="no-such-program")
    (conf.home() / ".env").write_text("AGENT_MCP_CONFIG=mcp.json\n")
    read("/setup/servers/")
    wait_for(lambda: runtime.mcp.states()[0].problem)
    assert "它无法启动" in read("/setup/servers/")
    configure(command="${UNSET_HERE}")
    assert "中，command：变量 UNSET_HERE 尚未设置。" in read("/setup/servers/")
