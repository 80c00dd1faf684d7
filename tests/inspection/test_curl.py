import html
import os
import re
import shutil
import subprocess

import pytest

from chat.inspection import curl
from chat.models import ModelCall
from tests.inspection.pages import in_chat
from tests.support.provider import Reply
from tests.support.runs import ask, in_database

SHELLS = [shell for shell in ("sh", "bash", "zsh") if shutil.which(shell)]
AWKWARD = (
    "it's \"$HOME\" `echo x` $(echo y) !! %s \\n \\ \n\t'\x7f\x85\u202e 杭州 🌧 </pre> &amp; @-"
)


@pytest.mark.skipif(not (SHELLS and shutil.which("curl")), reason="needs a shell and curl")
@pytest.mark.parametrize(
    ("padding", "is_imported"), [(0, False), (0, True), (150_000, False), (300_000, False)]
)
async def test_it_sends_the_same_bytes(
    either_protocol, runs, reader, conversation, tmp_path, padding, is_imported
):
    server = either_protocol
    server.respond = lambda body: Reply("again")
    await ask(conversation, AWKWARD + "x" * padding)

    def run_it():
        address = in_chat(call := ModelCall.objects.get())
        if is_imported:
            ModelCall.objects.update(url="")
        page = reader.get(f"{address}?tab=curl").text
        command = html.unescape(re.search(r'id="command">(.*?)</pre>', page, re.S)[1])
        assert server.key not in page
        assert command.replace("\n", "").isprintable()
        if file := re.search(r"@(request-\d+\.json)", command):
            (tmp_path / file[1]).write_bytes(reader.get(f"{address}?download=request").content)
        assert bool(file) == (padding > 200_000)
        env = {"PATH": os.environ["PATH"], "API_KEY": server.key, "API_URL": call.url}
        assert ("<code>API_URL</code>" in page) == is_imported
        for shell in SHELLS:
            done = subprocess.run(
                shell,
                input=command.encode(),
                env=env,
                cwd=tmp_path,
                capture_output=True,
                timeout=60,
            )
            assert b"again" in done.stdout, done.stderr

    await in_database(run_it)
    assert server.bodies == [server.bodies[0]] * (1 + len(SHELLS))
    assert server.refusals == []


def test_only_the_vendors_address_gets_the_vendors_key(provider):
    def variables(url):
        return curl.variables(ModelCall(profile="deepseek", url=url, options={}))

    assert variables("https://api.deepseek.com/chat/completions") == ["DEEPSEEK_API_KEY"]
    assert variables("https://api.deepseek.com.example/chat/completions") == ["API_KEY"]


def test_a_configured_header_is_left_as_a_variable(provider, monkeypatch, tmp_path):
    file = tmp_path / "providers.toml"
    file.write_text(
        f'[providers.lab]\nbase_url = "{provider.url}"\nmodel = "m"\nheaders = {{X-Pass="s3cret"}}'
    )
    monkeypatch.setattr("chat.conf.providers_file", lambda: file)
    call = ModelCall(profile="compatible", url=provider.url, options={"provider": "lab"})
    assert curl.variables(call) == ["HEADER_X_PASS", "API_KEY"]
    assert "s3cret" not in curl.with_file(call, "-")
