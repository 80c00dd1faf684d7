"""A notice is stored once, stays English for programs, and is shown in each reader's language."""

import ast
import copy
import pickle
import re

import polib
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import CommandError, call_command
from django.db import connection
from django.utils import translation

from chat.agent.notice_texts import TEXTS
from chat.agent.notices import Notice, notice_as_json, notice_from_json, quoting
from chat.models import Import, Message, Recording
from chat.providers.errors import CONNECTION_REFUSED, RELAYED_CODES, unreachable
from chat.providers.profiles import PROFILES
from chat.providers.reader import Reader
from chat.providers.tape import Closed, Opened, pack, unpack
from chat.transfer.importing import import_file
from chat.views.notices import translated
from tests.attachments.samples import file
from tests.page.catalog import CATALOGS, ROOT
from tests.support import deepseek_frames
from tests.support.chains import add_chain
from tests.support.provider import Reply
from tests.support.runs import ask, in_database
from tests.transfer.exports import chatgpt, node
from tests.transfer.files import exported, imported, saved

PARAMETER = re.compile(r"%\((\w+)\)s")
STORED_STOP = 'Oh\x1f["stopped", {}]'  # how the column would say that "Oh" has this code
LOOKALIKES = ["Stopped.", "stopped", "100% %(provider)s {0}", STORED_STOP, "\x1f", "\x1f["]


@pytest.fixture(autouse=True)
def english_afterwards():
    """The test client leaves its request's language active."""
    yield
    translation.deactivate()


def in_chinese(text):
    with translation.override("zh-hans"):
        return translated(text)


def page(client, conversation, language):
    client.force_login(conversation.owner)
    return client.get(conversation.get_absolute_url(), headers={"Accept-Language": language}).text


def calls_of(*names, within="chat/**/*.py"):
    trees = (ast.parse(path.read_text("utf-8")) for path in ROOT.glob(within))
    calls = (node for tree in trees for node in ast.walk(tree) if isinstance(node, ast.Call))
    return [call for call in calls if ast.unparse(call.func) in names]


def strings_in(node):
    constants = (each.value for each in ast.walk(node) if isinstance(each, ast.Constant))
    return [value for value in constants if isinstance(value, str)]


def test_every_code_is_used_and_is_given_its_parameters():
    used = {call.args[0].value for call in calls_of("KnownError")} | {*RELAYED_CODES.values()}
    for code in used:
        assert set(PARAMETER.findall(TEXTS[code])) <= {"provider", "status", "setting"}, code
    for call in calls_of("Notice"):
        for code in strings_in(call.args[0]):
            assert {each.arg for each in call.keywords} == set(PARAMETER.findall(TEXTS[code])), code
            used.add(code)
    assert used == TEXTS.keys()


@pytest.mark.parametrize("path", CATALOGS, ids=lambda path: path.parents[1].name)
def test_every_code_is_translated_with_its_parameters(path):
    catalog = {entry.msgid: entry.msgstr for entry in polib.mofile(path.with_suffix(".mo"))}
    for code, english in TEXTS.items():
        values = {name: f"<{name}>" for name in PARAMETER.findall(english)}
        with translation.override(translation.to_language(path.parents[1].name)):
            shown = translated(Notice(code, **values))
        assert shown == catalog[english] % values
        assert all(value in shown for value in values.values()), code
        assert not re.search("[a-z] [a-z]", re.sub("`.*`", "", shown)), code


def test_no_reason_for_refusing_a_file_is_plain_text():
    calls = [
        *calls_of("Unusable", within="chat/files/**/*.py"),
        *calls_of("BadFile", within="chat/transfer/streaming/archive.py"),
    ]
    assert len(calls) > 20
    plain = (call for call in calls if isinstance(call.args[0], ast.Constant | ast.JoinedStr))
    assert list(map(ast.unparse, plain)) == []


def test_a_notice_survives_an_exception_a_copy_and_a_pickle():
    notice = quoting(Notice("step_limit", limit=3), "Hm.")
    for same in (
        str(ValueError(notice)),
        copy.deepcopy(notice),
        pickle.loads(pickle.dumps(notice)),
    ):
        assert notice_as_json(same) == notice_as_json(notice)
    with pytest.raises(AttributeError):
        notice.code = "stopped"


@pytest.mark.parametrize("status", [400, 401, 402, 403, 404, 429, 500])
def test_a_providers_error_is_translated_but_not_its_own_words(status):
    reader = Reader(PROFILES["deepseek"])
    pieces = [Opened(status), b'{"error": "Stopped. Try again. 100%"}', Closed()]
    [failure] = [event for piece in pieces for event in reader.feed(piece)]
    with translation.override("en"):
        assert translated(failure.message) == failure.message
    ours, theirs = in_chinese(failure.message).split("。服务商返回：")
    assert theirs == "Stopped. Try again. 100%"
    assert f"(HTTP {status})。" in ours
    assert not re.search("[a-z]", ours.replace("DeepSeek", ""))


@pytest.mark.parametrize("words", LOOKALIKES)
def test_others_words_are_stored_and_shown_as_they_are(conversation, words):
    ids = add_chain(conversation, 2)
    Message.objects.filter(pk=ids[0]).update(notice=words)
    Message.objects.filter(pk=ids[1]).update(notice=quoting(Notice("stopped"), words))
    plain, quoted = conversation.messages.values_list("notice", flat=True)
    assert notice_as_json(plain) == words
    assert quoted == f"Stopped. It said: {words}"
    assert in_chinese(quoted) == f"已停止。服务商返回：{words}"


@pytest.mark.parametrize(
    "text",
    [
        "",
        "Run away.",
        "Send",
        "One.  Two.\nThree. ",
        "a (" * 100_000,
        TEXTS["step_limit"],
        {"text": "From a later version.", "code": "%(a)s", "parameters": {"a": "b"}},
        {"text": "With other parameters.", "code": "step_limit", "parameters": {"steps": "3"}},
        {"text": "Of nothing.", "code": "joined", "parameters": {}},
    ],
    ids=lambda text: str(text)[:30],
)
def test_what_cannot_be_translated_stays_as_it_is(text):
    assert in_chinese(notice := notice_from_json(text)) == notice


def test_a_reworded_notice_keeps_its_english_and_is_still_translated():
    notice = notice_from_json({"text": "Halted.", "code": "stopped", "parameters": {}})
    assert (translated(notice), in_chinese(notice)) == ("Halted.", "已停止。")


async def test_a_failure_shows_in_each_language_and_so_does_its_import(
    client, runs, provider, conversation, tmp_path
):
    provider.script(deepseek_frames.error(402, "Stopped."))
    await ask(conversation, "Tea?")
    english = (
        "DeepSeek says that the account has no balance or quota left (HTTP 402). "
        "Top it up and try again. It said: Stopped."
    )
    chinese = "DeepSeek 提示账户余额或额度不足 (HTTP 402)。请充值后重试。服务商返回：Stopped."

    def check():
        for chat in (conversation, *imported(saved(exported(conversation), tmp_path))):
            assert english in page(client, chat, "en")
            assert chinese in page(client, chat, "zh-CN")
            [call] = chat.model_calls.all()
            assert (call.error, in_chinese(call.error)) == (english, chinese)

    await in_database(check)


def test_an_export_cannot_pass_text_off_as_a_code(conversation, tmp_path):
    conversation.messages.create(role="assistant", content="Tea.")
    document = exported(conversation)
    [message] = document["conversations"][0]["messages"]
    message["notice"] = {"text": "Oh", "code": "stopped", "parameters": {"a": 1}}
    with pytest.raises(CommandError):
        imported(saved(document, tmp_path))
    message["notice"] = STORED_STOP
    [chat] = imported(saved(document, tmp_path))
    assert in_chinese(chat.messages.get().notice) == STORED_STOP


async def test_a_fault_of_the_connection_keeps_its_code_in_a_recording(
    runs, provider, conversation, tmp_path
):
    provider.script(Reply("Yes."))
    await ask(conversation, "Tea?")

    def moved():
        document = exported(conversation)
        closed = Closed(unreachable("tea.test", CONNECTION_REFUSED))
        recording = document["conversations"][0]["recordings"][0]
        recording["response"] = [{"at_ms": 0, "closed": closed.as_json()}]
        [chat] = imported(saved(document, tmp_path))
        tape = Recording.objects.get(call__conversation=chat).tape()
        assert tape == pack(0, closed)
        return tape

    [(_, closed)] = unpack(await in_database(moved))
    [failure] = Reader(PROFILES["deepseek"]).feed(closed)
    assert failure.message.startswith("DeepSeek could not be reached at tea.test: the connection")
    assert in_chinese(failure.message).startswith("DeepSeek 无法连接（tea.test）：连接被拒绝。")


def test_a_files_notes_show_in_each_language_and_so_do_its_imports(
    client, provider, conversation, tmp_path
):
    label = file("a.txt", "Tea".encode("utf-16")).label
    conversation.leaf = conversation.messages.create(role="user", files=[label.as_json()])
    conversation.save()
    conversation.attachments.create(digest=label.digest, text="Tea", data=b"")
    for chat in (conversation, *imported(saved(exported(conversation), tmp_path))):
        assert "Read as UTF-16." in page(client, chat, "en")
        assert "按 UTF-16 编码读取。" in page(client, chat, "zh-CN")


def test_a_refused_file_is_explained_in_the_senders_language(client, provider, conversation):
    client.force_login(conversation.owner)
    refused = client.post(
        f"{conversation.get_absolute_url()}send",
        {"files": SimpleUploadedFile("1. Plan %(name)s.pdf", b"%PDF-1.4\n")},
        headers={"Accept-Language": "zh-CN"},
    )
    assert "无法添加“1. Plan %(name)s.pdf”。PDF 已损坏。请重新保存或下载。" in refused.text


def test_an_imports_problems_are_translated_but_not_their_titles(client, owner, tmp_path):
    tally = Import.objects.create(owner=owner, error=Notice("zip_damaged"))
    chats = [chatgpt("Stopped. Tea", a=node("a", "user", "1"))]
    with saved(chats, tmp_path).open("rb") as sent:
        list(import_file(sent, tally))
    tally.note("failed")
    client.force_login(owner)
    report = client.get("/transfer", headers={"Accept-Language": "zh-CN"}).text
    assert "zip 文件已损坏。" in report
    assert "Stopped. Tea&#x27;: 消息的父子关系构成了循环。" in report


def test_what_the_first_release_stored_still_shows(client, provider, conversation):
    varying = TEXTS["step_limit"] % {"limit": 3}
    ids = add_chain(conversation, 6)[1::2]
    call_command("migrate", "chat", "0015", verbosity=0)
    try:
        with connection.cursor() as cursor:
            rows = list(zip(["Stopped.", varying, STORED_STOP], ids, strict=True))
            cursor.executemany("UPDATE chat_message SET notice = %s WHERE id = %s", rows)
    finally:
        call_command("migrate", "chat", verbosity=0)
    shown = page(client, conversation, "zh-CN")
    assert "已停止。" in shown
    assert varying in shown
    assert in_chinese(Message.objects.get(pk=ids[2]).notice) == STORED_STOP
