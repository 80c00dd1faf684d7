"""What the home holds is its owner's alone."""

import os
import stat

import pytest
from django.core.exceptions import ImproperlyConfigured

from agentsite.settings import home
from tests.support.site import Site

posix = pytest.mark.skipif(os.name != "posix", reason="Windows has no such modes.")


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    usual = os.umask(0)
    (folder := tmp_path / "home").mkdir()
    monkeypatch.setenv("AGENT_HOME", str(folder))
    yield folder
    os.umask(usual)


@posix
def test_a_server_makes_no_file_that_others_can_read(folder, provider, tmp_path):
    with Site(tmp_path) as site, site.client():
        modes = {path.name: mode(path) for path in folder.iterdir()}
    assert {f"agentsite.sqlite3{end}" for end in ("", "-wal", "-shm")} < modes.keys()
    assert modes == dict.fromkeys(modes, 0o600)
    assert mode(folder) == 0o700


@posix
@pytest.mark.parametrize(("before", "after"), [(0o755, 0o700), (0o1777, 0o1777)])
def test_an_open_home_is_closed_unless_everyone_shares_it(folder, before, after):
    folder.chmod(before)
    (folder / "models").mkdir()
    ours = [folder / name for name in (".env", "agentsite.sqlite3", "agentsite.sqlite3-wal")]
    for path in (*ours, folder / "notes.txt"):
        path.touch()
    home.prepare(None)
    assert (mode(folder), mode(folder / "models")) == (after, 0o700)
    assert [mode(path) for path in ours] == [0o600] * 3
    assert mode(folder / "notes.txt") == 0o666


def test_processes_in_different_homes_can_be_given_one_secret_key(tmp_path, monkeypatch):
    monkeypatch.setenv("AGENT_SECRET_KEY", key := "0123456789" * 5)
    assert home.secret_key(tmp_path) == key
    assert not list(tmp_path.iterdir())
    monkeypatch.setenv("AGENT_SECRET_KEY", key[1:])
    with pytest.raises(ImproperlyConfigured, match="at least 50"):
        home.secret_key(tmp_path)
