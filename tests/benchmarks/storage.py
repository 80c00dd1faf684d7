"""What recording costs: how the database grows with a conversation, and how a stream shrinks.

Run it with `python -m tests.benchmarks.storage`. It exits 1 if a target is missed.
"""

import asyncio
import os
import sys

import django

from chat.runtime import runtime
from tests.support.provider import ScriptedProvider
from tests.support.weather import WeatherServer

GROWTH_TARGET = 12
STREAM_TARGET = 0.1


async def measure(provider):
    from agentsite.database.migrating import migrate
    from chat.models import Conversation, ModelCall
    from chat.models.users import command_user
    from tests.support.runs import in_database
    from tests.transfer.sizes import converse, database_bytes, store_stream

    await in_database(migrate)
    conversation = await in_database(lambda: Conversation.objects.create(owner=command_user(None)))
    empty, sizes = await in_database(database_bytes), []
    for turns in (range(20), range(20, 200)):
        await converse(provider, conversation, turns)
        sizes.append(await in_database(database_bytes) - empty)
    await runtime.worker().clients.close()
    return sizes, await in_database(lambda: store_stream(ModelCall.objects.first(), 1000))


def main():
    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"  # which makes a throwaway home
    django.setup()
    with ScriptedProvider() as provider, WeatherServer() as weather:
        os.environ.update(
            AGENT_BASE_URL=provider.url,
            DEEPSEEK_API_KEY=provider.key,
            AGENT_GEOCODING_URL=weather.geocoding_url,
            AGENT_FORECAST_URL=weather.forecast_url,
        )
        (short, long), (frames, stored) = asyncio.run(measure(provider))
    sent = sum(map(len, frames))
    print(f"20 turns     {short:9,} bytes")
    print(f"200 turns    {long:9,} bytes")
    print(f"ratio        {long / short:9.1f} (target: at most {GROWTH_TARGET})")
    print(f"{len(frames):,} frames {sent:9,} bytes")
    print(f"stored       {stored:9,} bytes")
    print(f"ratio        {stored / sent:9.3f} (target: under {STREAM_TARGET})")
    return 0 if long / short <= GROWTH_TARGET and stored / sent < STREAM_TARGET else 1


if __name__ == "__main__":
    sys.exit(main())
