"""How long the server takes over the page of 2,000 messages, against that of 20.

Run it with `python -m tests.benchmarks.opening`. It exits 1 if the target is missed.
"""

import os
import sys
import time
from statistics import median

import django

from tests.support.provider import ScriptedProvider

ROUNDS = 21
TARGET = 2.0


def measure():
    from django.conf import settings
    from django.test import Client

    from agentsite.database.migrating import migrate
    from chat.models import Conversation
    from chat.models.users import command_user
    from tests.support.chains import add_chain

    migrate()
    settings.ALLOWED_HOSTS.append("testserver")
    client = Client()
    client.force_login(owner := command_user(None))
    urls = []
    for count in (20, 2000):
        add_chain(conversation := Conversation.objects.create(owner=owner), count)
        urls.append(conversation.get_absolute_url())

    def seconds(url):
        started = time.perf_counter()
        assert client.get(url).status_code == 200
        return time.perf_counter() - started

    # In turns, so that a busy machine slows all alike.
    rounds = [[seconds(url) for url in (*urls, urls[1] + "meter")] for _ in range(ROUNDS)]
    return map(median, zip(*rounds, strict=True))


def main():
    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"  # which makes a throwaway home
    django.setup()
    with ScriptedProvider() as provider:
        os.environ.update(AGENT_BASE_URL=provider.url, DEEPSEEK_API_KEY=provider.key)
        short, long, meter = measure()
    print(f"20 messages       {short * 1000:5.0f} ms (median of {ROUNDS})")
    print(f"2,000 messages    {long * 1000:5.0f} ms")
    print(f"ratio             {long / short:5.2f} (target: at most {TARGET:g})")
    print(f"its meter, later  {meter * 1000:5.0f} ms")
    return 0 if long / short <= TARGET else 1


if __name__ == "__main__":
    sys.exit(main())
