"""Continuing in a copy."""

import json
import re

import pytest
from django.contrib.auth.models import Group

from chat import conf
from chat.evaluation.verify import verify
from chat.files.file import Reading, file_of
from chat.models import Conversation, LedgerEntry, ModelCall
from chat.runs.deletion import delete_conversations
from tests.agents.conftest import make_agent
from tests.attachments.samples import picture
from tests.shares.conftest import CITED, add, browser, copy_of, share, stored
from tests.support.provider import Reply
from tests.support.runs import ask, in_database
from tests.transfer.files import exported, imported, saved


@pytest.mark.parametrize("options", [(), ("steps",)])
async def test_the_model_gets_only_what_was_shown(
    runs, either_protocol, full, stranger, provider, options
):
    def make():
        copy = copy_of(share(full, *options), stranger)
        delete_conversations(Conversation.objects.filter(pk=full.pk))
        assert ModelCall.objects.count() == LedgerEntry.objects.count() == 0
        return copy

    copy = await in_database(make)
    provider.script(Reply("Gladly."))
    await ask(copy, "Go on")
    sent = json.dumps(provider.requests[0], ensure_ascii=False)
    for text in ("能退款吗？", "order A-3", "Let me look.", CITED.text, "Then we", "Go on"):
        assert text in sent
    kept = str(await in_database(exported, copy))
    assert "Gladly." in kept
    for text in (sent, kept):
        assert "PRIVATE" not in text
        assert str(full.pk) not in text
        assert ("STEP" in text) == bool(options)
    verification = await in_database(verify, copy)
    assert (verification.verified, verification.problems()) == (1, [])


def test_citations_and_files_outlive_the_original(full, stranger):
    copy, client = copy_of(share(full), stranger), browser(stranger)
    delete_conversations(Conversation.objects.filter(pk=full.pk))
    page = client.get(copy.get_absolute_url()).text
    addresses = set(re.findall(r'href="(/c/[^"]+/(?:file|source)/[^"]+)"', page))
    seen = "".join(client.get(address).text for address in addresses)
    for text in (CITED.text, "order A-3", "<script>form"):
        assert text in seen


def test_an_export_has_no_link_and_imports_again(full, stranger, tmp_path):
    relayed = file_of("a.png", picture(mode="L"), Reading("image/png"))  # sharing draws it anew
    add(full, "user", files=stored(full, relayed))
    link = share(full)
    document = exported(full, copy_of(link, stranger))
    assert link.token not in str(document)
    delete_conversations(Conversation.objects.all())
    back = imported(saved(document, tmp_path), "--user", "owner")
    assert [each.leaf.load_files()[0].label.name for each in back] == ["a.png", "a.png"]


@pytest.mark.parametrize("may_use", [False, True])
def test_the_agent_comes_only_to_those_who_may_use_it(full, owner, stranger, may_use):
    group = Group.objects.create(name="Support")
    agent = make_agent(owner, groups=["Support"])
    full.begin_with(agent)
    full.choose(system_prompt="PRIVATE", model="gone:model")
    full.save()
    if may_use:
        stranger.groups.add(group)
    copy = copy_of(share(full), stranger)
    with_agent = agent, "客服", "You help with orders.", ""
    without = None, "", conf.system_prompt(), ""
    found = copy.agent, copy.agent_label, copy.system_prompt, copy.model
    assert found == (with_agent if may_use else without)


def test_a_double_click_makes_one_and_the_quota_holds(full, stranger, settings):
    settings.AGENT_MAX_RUNS_PER_MINUTE = 2
    link = share(full)
    assert copy_of(link, stranger) == copy_of(link, stranger) != copy_of(link, stranger, "b")
    assert browser(stranger).post(f"{link.address}copy").status_code == 429
    assert Conversation.objects.filter(owner=stranger).count() == 2
