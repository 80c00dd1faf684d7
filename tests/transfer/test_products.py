"""Other products' exports arrive whole, once, and can be continued."""

import json
import zipfile
from datetime import UTC, datetime

import pytest
from django.core.management import CommandError, call_command

from chat.models import Conversation, ToolCall
from chat.runs import start
from chat.transfer.errors import BadFile
from chat.transfer.streaming import archive
from tests.support.provider import Reply
from tests.support.runs import ask, branch, finished, in_database
from tests.transfer import exports
from tests.transfer.arrivals import texts
from tests.transfer.exports import EXPORTS, chatgpt, node, open_webui, zipped
from tests.transfer.files import exported, imported, saved


def path_of(conversation):
    return conversation.tree().path(conversation.leaf_id)


@pytest.mark.parametrize("product", EXPORTS)
def test_each_product_gives_the_same_exchange_once_for_each_user(stranger, tmp_path, product):
    path = saved(EXPORTS[product], tmp_path)
    [chat] = imported(path)
    assert [
        (
            message.role,
            message.content,
            message.reasoning_content,
            [(c.name, json.loads(c.arguments), c.result) for c in message.tool_calls.all()],
        )
        for message in path_of(chat)
    ] == exports.EXCHANGE
    if product.startswith("openai"):
        assert (chat.title, chat.system_prompt) == ("喝茶吗", "Be brief.")
    else:
        assert (chat.title, chat.updated_at.timestamp()) == ("Tea", exports.LAST_YEAR)
    assert imported(path) == []
    assert [each.owner for each in imported(path, "--user", "stranger")] == [stranger]


def test_our_own_export_is_a_first_import_at_home_and_then_adds_nothing(conversation, tmp_path):
    path = saved(zipped({"chats.json": exported(conversation)}), tmp_path)
    assert [len(imported(path)) for _ in range(2)] == [1, 0]


def test_json_lines(owner, tmp_path):
    lines = [json.dumps({"messages": [{"role": "user", "content": text}]}) for text in "ab"]
    assert list(map(texts, imported(saved("\r\n".join(lines).encode(), tmp_path)))) == [
        ["a"],
        ["b"],
    ]


def test_a_zip_in_parts(owner, tmp_path):
    data = zipped({f"conversations-00{n}.json": [chatgpt(f"Part {n}")] for n in range(2)})
    assert [chat.title for chat in imported(saved(data, tmp_path))] == ["Part 0", "Part 1"]


def test_a_hidden_node_before_the_first_question(owner, tmp_path):
    chat = chatgpt(
        "Hidden",
        a=node("q", "assistant", "Yes."),
        q=node("i", "user", "Tea?"),
        i=node("h", "user", content={"content_type": "user_editable_context", "text": "Me"}),
        h=node("root", "user", "Psst", metadata={"is_visually_hidden_from_conversation": True}),
    )
    [chat] = imported(saved([chat], tmp_path))
    assert (texts(chat), chat.messages.count()) == (["Tea?", "Yes."], 2)


def test_order_follows_the_parents(owner, tmp_path):
    chat = chatgpt(
        "Times",
        d=node("c", "assistant", "4", at=1),
        c=node("b", "user", "3", at=9),
        b=node("a", "assistant", "2", at=5),
        a=node("root", "user", "1", at=5),
    )
    assert texts(*imported(saved([chat], tmp_path))) == ["1", "2", "3", "4"]


@pytest.mark.parametrize(("leaf", "shown"), [("old", "Old"), (None, "New")])
def test_branches_are_kept(owner, tmp_path, leaf, shown):
    chat = chatgpt(
        "Fork",
        leaf,
        new=node("q", "assistant", "New", at=2),
        old=node("q", "assistant", "Old", at=1),
        q=node("root", "user", "Tea?"),
    )
    [chat] = imported(saved([chat], tmp_path))
    assert texts(chat) == ["Tea?", shown]
    tree = chat.tree()
    assert [tree.messages[id].content for id in tree.siblings(chat.leaf_id)] == ["Old", "New"]


@pytest.mark.parametrize(
    ("nodes", "cause"),
    [
        ({"a": node("b", "user", "1"), "b": node("a", "assistant", "2")}, "cycle"),
        ({"a": {"message": {"content": {}}}}, "'author' is missing"),
        ({"a": node("root", "user", 5)}, "wrong kind"),
    ],
)
def test_a_bad_chat_is_reported_by_title(owner, tmp_path, capsys, nodes, cause):
    chats = [chatgpt("One"), chatgpt("Two\x1b", **nodes), chatgpt("Three")]
    call_command("import_chats", saved([*chats, {"mapping": {}}], tmp_path))
    out, err = capsys.readouterr()
    assert [Conversation.objects.get(pk=id).title for id in out.split()] == ["One", "Three"]
    report, count = err.splitlines()
    assert report.startswith(r"Cannot import 'Two\x1b'")
    assert cause in report
    assert count == "Conversations imported for owner: 2. Empty: 1. Refused: 1."


def test_words_under_an_unknown_role_are_not_dropped_in_silence(owner, tmp_path, capsys):
    chats = [chatgpt("One"), open_webui(role="Assistant", content="Yes.")]
    call_command("import_chats", saved(chats, tmp_path))
    assert "the role 'Assistant' is unknown" in capsys.readouterr().err


@pytest.mark.parametrize("name", ["web.run", "get_weather"])
async def test_it_continues_and_the_old_call_does_not_run(either_protocol, runs, tmp_path, name):
    chat = chatgpt(
        "Call",
        q=node("root", "user", "Weather?"),
        c=node("q", "assistant", "杭州", recipient=name, metadata={"model_slug": "gone-4"}),
    )
    [chat] = await in_database(imported, saved([chat], tmp_path))
    either_protocol.script(Reply("Sunny."))
    await ask(chat, "Well?", thinking=True)
    assert (await branch(chat))[-1].content == "Sunny."
    [body] = map(json.loads, either_protocol.bodies)
    assert body["model"] != "gone-4"
    assert "holds no result" in json.dumps(body)
    assert await in_database(lambda: ToolCall.objects.get().state) == "unknown"


async def test_an_imported_answer_can_be_regenerated(runs, provider, tmp_path):
    [chat] = await in_database(imported, saved([exports.CHATGPT], tmp_path))
    provider.script(Reply("No."))
    await finished(await start.retry(chat, chat.leaf_id))
    assert (await branch(chat))[-1].content == "No."


def test_reasoning_is_apart_and_the_date_is_its_own(owner, tmp_path):
    [chat] = imported(saved([exports.DEEPSEEK_OLDER], tmp_path))
    assert chat.created_at == chat.updated_at == datetime(2025, 2, 19, 21, 20, tzinfo=UTC)
    assert [m.reasoning_content for m in path_of(chat)] == ["", "Look it up.", ""]
    assert texts(chat) == ["喝茶吗", "", "Yes."]


async def test_a_later_export_adds_only_what_is_new(runs, provider, tmp_path):
    [chat] = await in_database(imported, saved([chatgpt("Old")], tmp_path))
    provider.script(Reply("Green."))
    await ask(chat, "Which?")
    [new] = await in_database(imported, saved([chatgpt("Old"), chatgpt("New")], tmp_path))
    assert new.title == "New"
    assert [m.content for m in await branch(chat)] == ["Tea?", "Yes.", "Which?", "Green."]


def test_3000_messages_in_one_chain(owner, tmp_path):
    messages = [{"role": ("user", "assistant")[n % 2], "content": str(n)} for n in range(3000)]
    assert texts(*imported(saved(messages, tmp_path))) == [str(n) for n in range(3000)]


def test_half_an_emoji_costs_only_itself(owner, tmp_path):
    text = "a\ud83d茶 \ude00 🙂 \\ud83d." * 9000  # long enough for reads to end at many places
    [chat] = imported(saved([{"role": "user", "content": text}], tmp_path))
    assert set(chat.leaf.content.split(".")) == {"a\ufffd茶 \ufffd 🙂 \\ud83d", ""}


def test_a_damaged_member_does_not_keep_the_others_out(owner, tmp_path):
    data = zipped({"chat_sessions/a.json": b"{", "chat_sessions/b.json": exports.DEEPSEEK_3})
    assert len(imported(saved(data, tmp_path))) == 1


def test_a_value_past_the_limit_is_refused(tmp_path):
    with saved(["x" * 2**21], tmp_path).open("rb") as file:
        [source] = archive.sources_in(file)
        with pytest.raises(BadFile, match="past the limit of 1 MB"):
            list(source.events(limit=2**20))


async def test_one_that_opens_with_a_greeting_continues(either_protocol, runs, tmp_path):
    messages = [{"role": role, "content": "Hi"} for role in ("assistant", "user", "user")]
    [chat] = await in_database(imported, saved(messages, tmp_path))
    either_protocol.script(Reply("Hello."))
    await ask(chat, "Well?")
    assert (await branch(chat))[-1].content == "Hello."


def test_archives_that_are_refused(owner, tmp_path, monkeypatch):
    monkeypatch.setenv("AGENT_MAX_IMPORT_MB", "1")
    small = {"conversations.json": [chatgpt("Tea")]}
    for data, cause in [
        (zipped(small | {"conversations-001.json": b" " * 2**20}), "unpacks past the limit"),
        (zipped(small, zipfile.ZIP_BZIP2), "unusual compression"),
        (zipped(small)[:-30], "cut short"),
        (zipped({"chat.html": b""}), "no JSON"),
    ]:
        with pytest.raises(CommandError, match=cause):
            imported(saved(data, tmp_path))
    assert not Conversation.objects.exists()
