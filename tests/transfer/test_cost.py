"""Recording takes little space, and the space can be had back."""

import asyncio
import io
from datetime import timedelta

import pytest
from django.core.management import CommandError, call_command
from django.db import connection
from django.utils import timezone

from chat.agent.events import TextDelta
from chat.models import JournalEntry, Message, ModelCall, Recording, RequestPart, Run
from chat.runs import control, start
from tests.support.provider import Gate, Reply
from tests.support.runs import ask, finished, in_database, until
from tests.transfer.files import content
from tests.transfer.sizes import converse, database_bytes, row_bytes, store_stream


def prune(days):
    out = io.StringIO()
    call_command("prune", "--older-than", days, stdout=out, stderr=out)
    return out.getvalue()


def bodies():
    return [b"".join(each.request_parts()) for each in Recording.objects.order_by("pk")]


@pytest.mark.only_on("sqlite")
@pytest.mark.slow
async def test_200_turns_take_at_most_12_times_the_space_of_20(runs, provider, conversation):
    await converse(provider, conversation, range(20))
    short = await in_database(row_bytes)
    await converse(provider, conversation, range(20, 200))
    long = await in_database(row_bytes)
    assert await Run.objects.filter(state="done").acount() == 200
    assert long <= 12 * short


def test_a_long_stream_is_stored_in_under_a_tenth_of_its_size(answered):
    frames, stored = store_stream(ModelCall.objects.first(), 1000)
    assert len(frames) >= 1000
    assert stored < sum(map(len, frames)) / 10


def test_pruning_drops_only_old_recordings(answered, provider):
    old = ModelCall.objects.all()[:2]
    ModelCall.objects.filter(pk__in=old).update(started_at=timezone.now() - timedelta(days=31))
    assert prune("30") == "Recordings dropped: 2.\n"
    assert bodies() == provider.bodies[2:]


def test_pruning_keeps_everything_but_the_recordings(answered):
    before = content(answered)
    prune("0")
    assert content(answered) == before | {"recordings": [], "request_parts": []}


@pytest.mark.only_on("sqlite")
async def test_pruning_shrinks_the_file(runs, provider, conversation):
    await converse(provider, conversation, range(10))
    before = await in_database(database_bytes)
    await in_database(prune, "0")
    assert connection.settings_dict["NAME"].stat().st_size < before


async def test_pruning_beside_a_live_run_and_the_turn_after_it(answered, provider):
    gate = Gate()
    provider.script(Reply("Half", gate, " and the rest"), Reply("Later."))
    live = await start.send(answered, "Go on.")
    await until(lambda: TextDelta("Half") in live.progress.events)
    said = await in_database(prune, "0")
    assert "dropped: 4.\n" in said
    assert ("The database is in use" in said) == (connection.vendor == "sqlite")
    gate.open()
    await finished(live)
    await ask(answered, "And then?")
    assert await in_database(bodies) == provider.bodies[4:]
    assert await Message.objects.filter(content="Half and the rest").aexists()


@pytest.mark.parametrize("days", ["-1", "soon", "nan", "9" * 30, ""])
def test_a_bad_age(days):
    with pytest.raises(CommandError, match="not a whole number of days"):
        prune(days)


async def test_deleting_a_conversation_deletes_its_recordings(answered, provider):
    provider.script(Reply("Half", Gate()))
    await start.send(answered, "Go on.")
    await until(JournalEntry.objects.exists)
    await asyncio.wait_for(control.delete(answered), 30)
    for model in (Recording, RequestPart, JournalEntry):
        assert await in_database(model.objects.count) == 0
