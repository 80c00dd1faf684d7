import pytest

from tests.suites import shop


@pytest.fixture
def folder(tmp_path, monkeypatch, owner, provider):
    """The working folder, with the shop's agent and tools."""
    (tmp_path / "tools.py").write_text(shop.TOOLS, "utf-8")
    shop.write_agent(tmp_path)
    monkeypatch.chdir(tmp_path)
    provider.respond = shop.respond
    return tmp_path
