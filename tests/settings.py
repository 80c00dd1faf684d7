"""The project's settings, in a throwaway home and cut off from the developer's own options."""

import atexit
import os
import shutil
import tempfile
from pathlib import Path

import pytest
from dotenv import dotenv_values

# An empty variable counts as unset and outranks the checkout's .env, in child processes too.
for name in [*os.environ, *dotenv_values(Path(__file__).parent.parent / ".env")]:
    if name.startswith("AGENT_") or name.endswith(("_API_KEY", "DATABASE_URL", "REDIS_URL")):
        os.environ[name] = ""
os.environ["AGENT_HOME"] = tempfile.mkdtemp(prefix="agentsite-test-")
os.environ["AGENT_TITLES"] = "off"  # a title call would use up a scripted reply
os.environ["AGENT_SANDBOX"] = "off"  # the list of tools would depend on the machine
os.environ["AGENT_RETRIES"] = "0"  # the tests of retries ask for them
# Some tests start runs by the hundred. Those of the limits set their own.
os.environ["AGENT_MAX_LIVE_RUNS"] = os.environ["AGENT_MAX_RUNS_PER_MINUTE"] = "1000000"
# Hundreds of processes are started, and each would compile the whole project.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
atexit.register(shutil.rmtree, os.environ["AGENT_HOME"], ignore_errors=True)

if os.environ.get("TEST_DATABASE", "") not in ("", "sqlite", "postgresql"):
    raise pytest.UsageError("TEST_DATABASE must be sqlite or postgresql.")
if os.environ.get("TEST_DATABASE") == "postgresql":
    from tests.support.postgres import Postgres, create_database

    if "TEST_CLUSTER" not in os.environ:  # xdist's workers inherit it
        try:
            cluster = Postgres().__enter__()
        except (pytest.skip.Exception, pytest.fail.Exception) as missing:
            raise pytest.UsageError(missing.msg) from None
        atexit.register(cluster.__exit__)
        os.environ["TEST_CLUSTER"] = cluster.url
    os.environ["DATABASE_URL"] = create_database(os.environ["TEST_CLUSTER"])

from agentsite.settings import *  # noqa: E402, F403
from agentsite.settings import DATABASES  # noqa: E402

# The servers and commands that tests start find the tests' database by that home or URL.
DATABASES["default"]["TEST"] = {"NAME": DATABASES["default"]["NAME"]}
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
SERVESTATIC_AUTOREFRESH = True  # or each test client would list all static files first
