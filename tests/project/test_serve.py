"""Starting and stopping the server."""

import signal
import socket
import sys

import pytest

from chat.models import Run
from tests.support.replies import Gate, Reply
from tests.support.site import MANAGE, Site, command, wait_for

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")


@pytest.mark.parametrize(
    "arguments",
    [
        pytest.param(("serve", "--port", "0"), id="serve"),
        pytest.param(("runserver", "0", "--noreload"), id="runserver"),
        pytest.param(("runserver", "0"), id="reloader", marks=posix_only),
    ],
)
def test_an_empty_home_gives_a_link_that_signs_the_owner_in(
    arguments, home, provider, visitor, tmp_path
):
    with Site(tmp_path, launch=(*MANAGE, *arguments)) as site:
        try:
            page = visitor.get(site.link)
            admin = visitor.get(f"{site.url}/admin/")
        finally:
            site.process.terminate()  # killing the reloader would leave its child running
            site.process.wait(30)

    assert site.link in site.log.splitlines()
    assert site.link.startswith("http://127.0.0.1:")
    assert (page.status_code, page.url.path) == (200, "/")
    assert (admin.status_code, admin.url.path) == (200, "/admin/")
    assert "owner" in admin.text
    assert (home / "agentsite.sqlite3").exists()
    assert "Traceback" not in site.log


def test_no_link_prints_none_and_login_leads_to_the_running_server(start_site, visitor):
    site = start_site("--no-link")

    link = command("login").stdout.strip()

    assert link.startswith(f"{site.url}/")
    assert visitor.get(link).url.path == "/"
    assert "token" not in site.log


@pytest.mark.parametrize("arguments", [("serve", "--port"), ("runserver",)], ids=lambda a: a[0])
def test_a_port_in_use_is_reported_before_any_model_is_looked_for(arguments, transactional_db):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        result = command(*arguments, port)

    assert (result.returncode, result.stdout) == (1, "")
    [message] = result.stderr.splitlines()
    assert f"Cannot listen on 127.0.0.1, port {port}" in message


@pytest.mark.parametrize(("flag", "word"), [("--port=70000", "65535"), ("--host=", "--host")])
def test_an_impossible_address_is_explained(flag, word, transactional_db):
    result = command("serve", flag)

    [message] = result.stderr.splitlines()
    assert result.returncode == 1
    assert word in message


@posix_only
@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT], ids=lambda n: n.name)
def test_a_signal_ends_the_server_quietly(number, site):
    before = site.log

    site.process.send_signal(number)

    assert site.process.wait(30) == 0
    assert site.log == before


@posix_only
def test_a_second_ctrl_c_ends_the_wait_for_an_answer(site, provider, conversation):
    gate = Gate()
    provider.script(Reply("杭州", gate, "很热"))
    site.client().post(f"/c/{conversation.pk}/send", data={"message": "天气？"})
    assert gate.reached.wait(30)

    site.process.send_signal(signal.SIGINT)
    wait_for(lambda: "Letting answers finish" in site.log)
    site.process.send_signal(signal.SIGINT)

    assert site.process.wait(30) == 0
    assert "Traceback" not in site.log
    assert (Run.objects.count(), Run.objects.live().count()) == (1, 0)


def test_with_no_key_and_no_model_everything_explains_how_to_set_a_key(
    conversation, weather, settings, tmp_path
):
    env_file = settings.AGENT_HOME / ".env"
    advice = f"DEEPSEEK_API_KEY=your-key to {env_file}"

    with Site(tmp_path) as site:
        client = site.client()
        wait_for(lambda: advice in site.log)
        home_page = client.get("/").text
        client.post(f"/c/{conversation.pk}/send", data={"message": "你好"})
        wait_for(lambda: Run.objects.exists() and not Run.objects.live().exists())
        page = client.get(f"/c/{conversation.pk}/").text

    (line,) = (line for line in site.log.splitlines() if "No API key" in line)
    assert "the environment" in line
    assert str(env_file) in line
    assert "Traceback" not in site.log
    assert "No model is available" in home_page
    assert advice in home_page
    messages = page[page.index("<article") : page.rindex("</article>")]
    assert "你好" in messages
    assert advice in messages
