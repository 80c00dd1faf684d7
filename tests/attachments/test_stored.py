"""Files stay with their question, whatever is done with the conversation."""

from base64 import b64encode
from hashlib import sha256

import pytest
from django.contrib.auth.models import Permission
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.test.utils import CaptureQueriesContext

from chat.agent.files import Label, ReadFile
from chat.evaluation.rerun import Rerun
from chat.evaluation.verify import verify
from chat.models import Attachment, Message
from chat.runs import control, start
from chat.transfer.markdown import as_markdown
from tests.attachments.samples import CSV, file, picture
from tests.support.provider import Reply
from tests.support.runs import ask, branch, finished, in_database
from tests.transfer.files import exported, imported, saved


@pytest.fixture
async def asked(runs, provider, conversation):
    provider.respond = lambda body: Reply("Seen.")
    files = file("<i>.html", CSV.encode()), file("b.png", picture())
    await ask(conversation, "Look.", files=files)
    return conversation


async def test_an_edit_and_a_rerun_send_the_same_files(asked, owner, provider):
    question = (await branch(asked))[0]
    await finished(await start.send(asked, "Look.", replacing=question.pk))
    assert await in_database(Attachment.objects.count) == 2
    rerun = await in_database(Rerun, asked, owner)
    await finished(await start.send(rerun.copy, *next(rerun.questions())))

    first, edited, again = (body["messages"][-1]["content"] for body in provider.requests)
    assert first == edited == again
    assert first[0]["text"] == f'<file name="<i>.html">\n{CSV}\n</file>\n\nLook.'
    assert first[1]["image_url"]["url"].startswith("data:image/png;base64,iVBOR")


async def test_a_copy_verifies_and_goes_on_after_the_original_is_deleted(asked, provider, tmp_path):
    [copy] = await in_database(lambda: imported(saved(exported(asked), tmp_path)))
    await control.delete(asked)
    assert await in_database(Attachment.objects.count) == 2
    await ask(copy, "And now?")
    assert provider.requests[1]["messages"][1] == provider.requests[0]["messages"][1]
    verdict = await in_database(verify, copy)
    assert (verdict.verified, verdict.difference) == (2, "")
    await in_database(copy.attachments.update, text="changed")
    assert (await in_database(verify, copy)).difference


def test_the_page_loads_no_file_and_only_the_owner_fetches_one(asked, client, owner, stranger):
    client.force_login(owner)
    with CaptureQueriesContext(connection) as queries:
        page = client.get(asked.get_absolute_url())
    assert "&lt;i&gt;.html" in page.text
    assert not any("chat_attachment" in query["sql"] for query in queries)

    url = f"{asked.get_absolute_url()}file/{Message.objects.first().pk}/"
    html, png, none = (client.get(f"{url}{position}") for position in range(3))
    assert (html.content, html["Content-Type"]) == (CSV.encode(), "application/octet-stream")
    assert html["Content-Disposition"].startswith("attachment")
    assert html["Content-Security-Policy"].startswith("sandbox")
    assert (png["Content-Type"], none.status_code) == ("image/png", 404)
    client.force_login(stranger)
    assert client.get(f"{url}0").status_code == 404


async def test_a_file_is_read_afresh_while_old_messages_keep_their_text(
    runs, provider, conversation
):
    provider.respond = lambda body: Reply("Seen.")
    data, png = rb"{\rtf1 10{\super 6}}", picture()
    as_first_released = [
        ReadFile(Label(name, kind, len(each), sha256(each).hexdigest()), each, text)
        for name, kind, each, text in [
            ("a.rtf", "text/plain", data, "106"),
            ("b.png", "image/png", png, ""),
        ]
    ]
    await ask(conversation, "Old", files=as_first_released)
    await ask(conversation, "New", files=[file("a.rtf", data)])

    _, old, _, new = (message["content"] for message in provider.requests[1]["messages"])
    assert old[0]["text"] == '<file name="a.rtf">\n106\n</file>\n\nOld'
    assert old[1]["image_url"]["url"].endswith(b64encode(png).decode())
    assert new == '<file name="a.rtf">\n10⁶\n</file>\n\nNew'
    assert (await in_database(verify, conversation)).problems() == []


def test_markdown_and_the_admin_name_the_files(asked, client, owner, stranger):
    text = b"".join(as_markdown([asked])).decode()
    assert "## User\n\n**Attached files**\n\n- \\<i\\>.html\n- b.png\n\nLook.\n" in text

    url = f"/admin/chat/conversation/{asked.pk}/change/"
    client.force_login(owner)
    assert "<bdi>&lt;i&gt;.html</bdi>" in client.get(url).text
    stranger.is_staff = True
    stranger.save()
    stranger.user_permissions.add(Permission.objects.get(codename="view_conversation"))
    client.force_login(stranger)
    page = client.get(url).text
    assert "chat.read_others" in page
    assert "b.png" not in page


def test_a_picture_for_a_model_with_a_colon_in_its_name_is_refused(conversation, provider, client):
    conversation.model = "qwen3:8b"
    conversation.save()
    client.force_login(conversation.owner)
    files = {"files": SimpleUploadedFile("b.png", picture())}
    refused = client.post(f"{conversation.get_absolute_url()}send", files)
    assert refused.status_code == 400
    assert "deepseek:qwen3:8b reads only text" in refused.text
