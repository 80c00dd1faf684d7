"""A request leaves out what its provider would refuse, so the conversation can always go on."""

import json
import random

import pytest

from chat.agent.context import WITHHELD, Options, derive_request
from chat.agent.events import Failure, Passback, Warned
from chat.agent.messages import AssistantMessage, Picture, UserMessage
from chat.files.file import Reading, file_of
from chat.models import ModelCall
from chat.runs import start
from tests.attachments.samples import picture
from tests.context.small_model import is_summary, text_of
from tests.context.steps import answered, assert_replays, in_turn, read, talk
from tests.support.provider import Response
from tests.support.runs import ask, branch, finished, in_database
from tests.transfer.files import exported, imported, saved


def moderate(provider, word):
    respond, refusal = provider.respond, {"error": {"message": "Content Exists Risk"}}

    def moderated(body):
        return Response(400, refusal) if word in text_of(body) else respond(body)

    provider.respond = moderated


def warnings(events):
    return [event.message for event in events if isinstance(event, Warned)]


async def refused(conversation, text):
    events = await ask(conversation, text)
    assert isinstance(events[-1], Failure)
    assert "in its moderation" in events[-1].message
    return events


@pytest.fixture
async def refused_page(small, provider, conversation):
    """The events so far of a conversation whose second page was refused."""
    small.answer = in_turn([read("good", 200)], ["Fine."], [read("bad", 200)])
    events = await answered(conversation, "First.")
    moderate(provider, "HEAD-bad")
    return events + await refused(conversation, "Second.")


async def test_the_next_message_goes_on_without_the_refused_result(
    refused_page, small, provider, conversation, tmp_path
):
    events = refused_page + await answered(conversation, "Third.")
    sent = provider.requests[-1]["messages"]
    good, bad = (each["content"] for each in sent if each["role"] == "tool")
    assert ("good" in good, WITHHELD in bad) == (True, True)
    assert all(word in json.dumps(sent) for word in ("First.", "Second.", "Third."))
    assert "bad" in (await branch(conversation))[4].tool_call_list[0].result
    events += await talk(conversation, 16)
    assert small.summaries
    [warning] = warnings(events)
    assert "moderation refused them: 1." in warning
    [copy] = await in_database(lambda: imported(saved(exported(conversation), tmp_path)))
    for each in (conversation, copy):
        await assert_replays(each, events)


async def test_continue_goes_on_too(refused_page, conversation):
    await finished(await start.resume(conversation, (await branch(conversation))[-1].pk))
    assert (await branch(conversation))[-1].content == "Fine."


async def test_a_refusal_that_was_stored_without_its_code(refused_page, conversation):
    words = "DeepSeek refused the conversation in its moderation (HTTP 400). Use Retry."
    await in_database(lambda: ModelCall.objects.filter(state="failed").update(error=words))
    await answered(conversation, "Third.")


async def test_a_refused_question_is_withheld_once_another_follows(small, provider, conversation):
    moderate(provider, "bad")
    events = await answered(conversation, "First.") + await refused(conversation, "A bad one.")
    events += await answered(conversation, "Third.")
    sent = [each["content"] for each in provider.requests[-1]["messages"][1:]]
    assert "|".join(sent).replace("\n\n", "|") == f"First.|Fine.|{WITHHELD}|Third."
    await assert_replays(conversation, events)


async def test_an_answer_that_its_own_provider_refuses(small, provider, conversation):
    small.answer = in_turn(["A bad answer."])
    moderate(provider, "bad")
    events = await answered(conversation, "First.")
    for text in ("Second.", "Third."):
        events += await refused(conversation, text)
    events += await answered(conversation, "Fourth.")
    assert "First." in text_of(provider.requests[-1])
    await assert_replays(conversation, events)


async def test_old_pictures_give_way_to_notes(
    small, provider, conversation, monkeypatch, settings, tmp_path
):
    (tmp_path / "providers.toml").write_text(
        "[providers.deepseek.models.deepseek-flash]\nmax_pictures = 4\n"
    )
    settings.AGENT_HOME = tmp_path
    monkeypatch.setenv("AGENT_CONTEXT_WINDOW", "100000")
    small.window, events = 100_000, []
    for number in range(7):
        file = file_of(f"{number}.png", picture(size=(9, 9 + number)), Reading("image/png"))
        events += await answered(conversation, "See.", files=(file,))
    sent = [text_of(body) for body in provider.requests if not is_summary(body)]
    assert [each.count('"type": "image_url"') for each in sent] == [1, 2, 3, 4, 3, 4, 3]
    assert [f"'{n}.png' is left out" in sent[-1] for n in range(7)] == [True] * 4 + [False] * 3
    assert [each.parameters["count"] for each in warnings(events)] == ["2", "4"]
    await assert_replays(conversation, events)


@pytest.mark.parametrize("seed", range(30))
def test_pictures_stay_within_both_limits_and_signatures_fit_what_precedes_them(seed):
    chance, history = random.Random(seed), []
    most, largest = chance.randint(1, 8), chance.randint(100, 600)
    options = Options("m", provider="p", pictures=True, max_pictures=most, picture_bytes=largest)
    written_after = {}
    for turn in range(25):
        sizes = [chance.randint(1, 100) for _ in range(chance.choice([0, 1, 1, 3, 10]))]
        pictures = tuple(Picture(f"{turn}", "image/png", bytes(size)) for size in sizes)
        history.append(UserMessage("See.", pictures))
        messages = derive_request(history, "", (), options).messages
        sent = [picture for question in messages[::2] for picture in question.pictures]
        assert len(sent) <= most
        assert sum(len(each.data) for each in sent) <= largest
        assert messages[-1].pictures[:1] == pictures[:1]
        for place, reply in enumerate(messages):
            if place % 2 and reply.passback:
                assert messages[:place] == written_after[reply.content]
        written_after[str(turn)] = messages
        history.append(AssistantMessage(str(turn), passback=(Passback("signed", {}),), model="p:m"))
