"""Starts each process on its core, and reads what it uses."""

import asyncio
import json
import os
import re
import signal
import subprocess
import sys
import tarfile
from contextlib import contextmanager, suppress
from io import BytesIO
from pathlib import Path

import psutil
from dotenv import dotenv_values

from tests.benchmarks.relay.clients import LITELLM_KEY, Broken
from tests.support.ports import Port
from tests.support.site import MANAGE, ROOT, wait_for

PEERS = Path(__file__).parent / "peers"
PEERS_PYTHON = ROOT / ".venv-peers/bin/python"
LITELLM = ROOT / ".venv-litellm/bin/litellm"
RELEASED = "948fe6b"  # 0.1.0
RELEASED_LIBRARIES = ROOT / ".venv-peers/released"
INSTALLED = {
    "released": RELEASED_LIBRARIES,
    "plain": PEERS_PYTHON,
    "chainlit": PEERS_PYTHON,
    "litellm": LITELLM,
}
COMMANDS = {
    "provider": [sys.executable, "-m", "tests.benchmarks.relay.provider"],
    "ours": [*MANAGE, "serve", "--port"],
    "released": [sys.executable, "source/manage.py", "serve", "--port"],
    "floor": [sys.executable, PEERS / "floor.py"],
    "plain": [PEERS_PYTHON, "-m", "uvicorn", "plain:app", "--app-dir", PEERS, "--port"],
    "chainlit": [PEERS_PYTHON, "-m", "chainlit", "run", PEERS / "chainlit_app.py", "-h", "--port"],
    "v1": [*MANAGE, "serve", "--port"],
    "litellm": [LITELLM, "--config", PEERS / "litellm.yaml", "--host", "127.0.0.1", "--port"],
}
# It reports nothing, and reads its bundled copy of each list that it would download.
LITELLM_ENVIRONMENT = {
    "LITELLM_MASTER_KEY": LITELLM_KEY,
    "LITELLM_MODE": "PRODUCTION",  # or it looks for a .env, and finds the checkout's
    "LITELLM_TELEMETRY_DISABLED": "true",
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS": "True",
    "LITELLM_LOCAL_AUTOROUTER_PRESETS": "True",
    "LITELLM_LOCAL_BLOG_POSTS": "True",
    "LITELLM_LOCAL_POLICY_TEMPLATES": "True",
}


def unpack_released(folder):
    command = ["git", "-C", ROOT, "archive", RELEASED]
    try:
        archive = subprocess.run(command, capture_output=True, check=True).stdout
    except (OSError, subprocess.CalledProcessError):
        raise Broken(
            f"The row `turn` compares with commit {RELEASED}, which git cannot find here. Use a "
            "full clone (git fetch --unshallow), or leave `released` out of --servers."
        ) from None
    with tarfile.open(fileobj=BytesIO(archive)) as files:
        files.extraction_filter = getattr(tarfile, "data_filter", None)  # new in Python 3.11.4
        files.extractall(folder)
    return folder


def environment(folder, provider, source=ROOT):
    """Nothing is inherited, so no real key, database, proxy or tracing setting reaches a server."""
    return {
        # An empty variable counts as unset, and outranks the checkout's .env.
        **dict.fromkeys(dotenv_values(ROOT / ".env", encoding="utf-8-sig"), ""),
        "PATH": os.defpath,
        "HOME": str(folder),
        "PYTHONPATH": os.pathsep.join(map(str, [source, RELEASED_LIBRARIES])),
        "PYTHONUTF8": "1",
        "PROVIDER_URL": provider,
        "TRACELOOP_TELEMETRY": "false",  # a dependency of Chainlit
        **LITELLM_ENVIRONMENT,
        "DJANGO_SETTINGS_MODULE": "agentsite.settings",
        "AGENT_HOME": str(folder),
        "AGENT_PROVIDER": "deepseek",
        "AGENT_MODEL": "deepseek-flash",
        "AGENT_API_KEY": "scripted",
        "AGENT_BASE_URL": provider,
        "AGENT_GEOCODING_URL": provider,
        "AGENT_FORECAST_URL": provider,
        "AGENT_TITLES": "off",
        "AGENT_MAX_LIVE_RUNS": "1000000",
        "AGENT_MAX_RUNS_PER_MINUTE": "1000000",
    }


class Server:
    def __init__(self, name, folder, core, provider=""):
        self._port = Port()
        self.port = self._port.number
        self.name, self.url = name, f"http://127.0.0.1:{self.port}"
        folder.mkdir()
        self._source = unpack_released(folder / "source") if name == "released" else ROOT
        self._log, self._env = folder / "server.log", environment(folder, provider, self._source)
        command = ["taskset", "-c", core, *COMMANDS[name], self.port]
        with self._log.open("wb") as log:
            self.process = psutil.Popen(
                list(map(str, command)), env=self._env, cwd=folder, stdout=log, stderr=log
            )

    def is_listening(self):
        if self.process.poll() is not None:
            raise Broken(f"{self.name} did not start:\n{self.log()}")
        return self._port.answers()

    def log(self):
        return self._log.read_text("utf-8", "replace")

    def sign_in_link(self):
        return wait_for(lambda: re.search(r"^http\S+token=\S+$", self.log(), re.M))[0]

    async def seed(self, count, history):
        command = [sys.executable, "-m", "tests.benchmarks.relay.seed", str(count), str(history)]
        return json.loads(await self._output_of(command))

    async def token(self):
        return (await self._output_of([*MANAGE, "token"])).decode().strip()

    async def _output_of(self, command):
        where = {"env": self._env, "cwd": self._source}
        return await asyncio.to_thread(subprocess.check_output, command, **where)

    def cpu(self):
        """With that of its child processes, whether they still run or have ended."""
        return self._total(lambda process: sum(process.cpu_times()[:4]))

    def megabytes(self):
        return self._total(lambda process: process.memory_info().rss) / 1e6

    def _total(self, measure):
        total = measure(self.process)
        for child in self.process.children(recursive=True):
            with suppress(psutil.NoSuchProcess):
                total += measure(child)
        return total

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        if self.process.poll() is None:
            self.process.kill()
            self.process.wait()


@contextmanager
def profiled(server, file, gil):
    """py-spy shares the clients' core, and does not pause the server."""
    command = [Path(sys.executable).with_name("py-spy"), "record", "--nonblocking", "--format=raw"]
    command += [f"--pid={server.process.pid}", f"--output={file}", *(["--gil"] if gil else [])]
    with subprocess.Popen(command, stdout=sys.stderr) as spy:
        try:
            yield
        finally:
            spy.send_signal(signal.SIGINT)
    if spy.returncode:
        raise Broken("py-spy failed. It needs permission to attach to a process.")
