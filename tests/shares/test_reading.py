"""What a link shows, and to whom."""

import logging
import re
from base64 import b64decode
from io import BytesIO

import pytest
from PIL import Image, PngImagePlugin

from agentsite.settings.logs import DiscreetFormatter
from chat.agent.files import UNREAD
from chat.files.file import Reading, file_of
from chat.files.pictures import read_picture
from chat.models import Conversation, Message, Share, ToolCall
from chat.runs.deletion import hide
from tests.attachments.samples import picture
from tests.shares.conftest import (
    CITED,
    UNCITED,
    add,
    all_bytes,
    browser,
    copy_of,
    everything_behind,
    share,
    stored,
    text_file,
)
from tests.support.chains import add_chain

# One colour, with PLACE in its EXIF and its XMP. Our library reads HEIC, and cannot write it.
HEIC = b64decode(
    "AAAAHGZ0eXBoZWljAAAAAG1pZjFoZWljbWlhZgAAAeFtZXRhAAAAAAAAACFoZGxyAAAAAAAAAABwaWN0AAAAAAAAAAAA"
    "AAAAAAAAAEZpbG9jAAAAAERAAAMAAQAAAAACBQABAAAAAAAAABwAAgAAAAACIQABAAAAAAAAACoAAwAAAAACSwABAAAA"
    "AAAAAAwAAABiaWluZgAAAAAAAwAAABVpbmZlAgAAAAABAABodmMxAAAAABVpbmZlAgAAAQACAABFeGlmAAAAACppbmZl"
    "AgAAAQADAABtaW1lAGFwcGxpY2F0aW9uL3JkZit4bWwAAAAAAA5waXRtAAAAAAABAAAA1mlwcnAAAAC3aXBjbwAAAHho"
    "dmNDAQNwAAAAkAAAAAAAHvAA/P34+AAADwNgAAEAGEABDAH//wNwAAADAJAAAAMAAAMAHroCQGEAAQArQgEBA3AAAAMA"
    "kAAAAwAAAwAeoCCBBZbqSSmubgIaDAgAAAMAyAAAAwAIQGIAAQAHRAHBcrAiQAAAABNjb2xybmNseAABAA0ABoAAAAAU"
    "aXNwZQAAAAAAAABAAAAAQAAAABBwaXhpAAAAAAMICAgAAAAXaXBtYQAAAAAAAAABAAEEgQIDBAAAAChpcmVmAAAAAAAA"
    "AA5jZHNjAAIAAQABAAAADmNkc2MAAwABAAEAAABabWRhdAAAABgoAa8TgOaocNP//VxRX+pWr/0/rrSeb98AAAAGRXhp"
    "ZgAATU0AKgAAAAgAAQEOAAIAAAAGAAAAGgAAAABQTEFDRQA8eD5QTEFDRTwveD4="
)


@pytest.mark.parametrize("options", [(), ("steps",)])
def test_it_shows_the_branch_and_nothing_private(full, stranger, options):
    link, client = share(full, *options), browser(stranger)
    seen = all_bytes(client, link).decode()
    for text in ("能退款吗？", "Let me look.", "<strong>Yes", "order A-3", "<script>form"):
        assert text in seen
    assert CITED.text in seen
    assert "This answer ended early." in seen
    for text in ("PRIVATE", str(full.pk), "/c/", "/agents/", "Inspect"):
        assert text not in seen
    for text in ("STEP", "STEP thought", "STEP_tool", "STEP result", UNCITED.text):
        assert (text in seen) == bool(options), text
    assert client.get(f"{link.address}source/{UNCITED.id}").status_code == (200 if options else 404)
    other = full.messages.first().labels[0]
    assert client.get(f"{link.address}file/{other.digest}").status_code == 404


def test_nothing_that_happens_later_shows(full, stranger):
    step = add(full, "assistant")
    step.tool_calls.create(call_id="w", name="refund", state="waiting")
    add(full, "assistant", "LATER", state="streaming")
    link = share(full, "steps")
    Message.objects.update(content="LATER", state="complete")
    ToolCall.objects.update(state="done", result="LATER")
    full.title = "LATER"
    later = add(full, "user", "LATER", files=stored(full, text_file("LATER.txt", "LATER")))
    client = browser(stranger)
    assert b"LATER" not in all_bytes(client, link)
    assert client.get(f"{link.address}file/{later.labels[0].digest}").status_code == 404
    copy = copy_of(link, stranger)
    assert ToolCall.objects.get(message__conversation=copy, name="refund").state == "not_run"
    assert "LATER" not in client.get(copy.get_absolute_url()).text


def test_it_is_the_branch_that_the_tab_shows(conversation, stranger):
    question = add(conversation, "user", "Why?")
    step = add(conversation, "assistant")
    step.tool_calls.create(call_id="a", name="look", state="done")
    add(conversation, "assistant", "Seen here.")
    add(conversation, "user", "LATER")
    current = add(conversation, "assistant", "OTHER", parent=question)

    def words(leaf):
        return [each["content"] for each in share(conversation, leaf=leaf).messages]

    assert words(step.pk) == ["Why?", "Seen here."]
    assert words(current.pk) == words(10**9) == words("") == ["Why?", "OTHER"]
    assert Conversation.objects.get().leaf == current


def test_a_title_tells_of_no_other_answer_and_no_prompt(conversation):
    conversation.title = "From the first answer"
    question = add(conversation, "user", "Why?")
    first = add(conversation, "assistant", "First.")
    add(conversation, "assistant", "Second.", parent=question)
    assert share(conversation, leaf=first.pk).title == conversation.title
    assert share(conversation).title == "Why?"
    Conversation.objects.update(kind="relay")
    assert share(conversation, leaf=first.pk).title == "Why?"
    Conversation.objects.update(is_renamed=True)
    assert share(conversation).title == conversation.title


def test_the_footer_is_the_chats(full, stranger):
    run = full.runs.create(question=full.leaf.parent, state="done", thinking=False, max_steps=1)
    Message.objects.filter(role="assistant").update(run=run, model="PRIVATE:qwen3:8b")
    page = browser(stranger).get(share(full).address).text
    assert '<bdi class="model">qwen3:8b</bdi>' in page
    assert "**Yes** [1]. [Form](form.html)\n\nSources\n- [1] 手册.md" in page


def test_times_are_the_readers(full, owner):
    link, client = share(full), browser(owner)
    Share.objects.update(created_at="2030-01-01T20:00Z")
    client.cookies["chat_zone"] = "Asia/Shanghai"
    for address in (link.address, "/shares/", f"/c/{full.pk}/share"):
        assert "2030-01-02 04:00" in client.get(address).text


def test_a_continued_answer_is_one_text(full, stranger):
    add(full, "assistant", " pay you back.")
    page = browser(stranger).get(share(full).address).text
    assert "Then we pay you back." in page
    assert "ended early" not in page


def test_it_is_not_indexed_cached_or_run(full, settings):
    settings.AGENT_SHARE = "anyone"
    responses = everything_behind(browser(), share(full, "public"))
    assert len(responses) == 4
    for address, response in responses.items():
        assert "noindex" in response["X-Robots-Tag"]
        assert response["Referrer-Policy"] == "no-referrer"
        assert {"private", "no-store"} <= set(response["Cache-Control"].split(", "))
        if "/file/" in address:
            assert response["Content-Type"] == "application/octet-stream"
        else:
            assert '<meta name="robots" content="noindex' in response.text


def test_who_has_to_sign_in(full, settings, stranger):
    required = "django.contrib.auth.middleware.LoginRequiredMiddleware"
    settings.MIDDLEWARE = [*settings.MIDDLEWARE, required]
    settings.AGENT_SHARE = "anyone"
    closed, public = share(full), share(full, "public")
    for address in (closed.address, "/s/unknown/"):
        assert browser().get(address)["Location"] == f"/accounts/login/?next={address}"
    assert b"order A-3" in all_bytes(browser(), public)
    assert browser().post(f"{public.address}copy")["Location"].endswith(f"next={public.address}")
    assert Conversation.objects.count() == 1
    settings.AGENT_SHARE = "signed-in"
    for address in everything_behind(browser(stranger), public):
        assert browser().get(address)["Location"].startswith("/accounts/login/")


@pytest.mark.parametrize("end", ["revoked", "deactivated", "owner deleted", "being deleted"])
def test_a_dead_link(full, owner, stranger, end):
    link, client = share(full), browser(stranger)
    addresses = list(everything_behind(client, link))
    if end == "revoked":
        browser(owner).post(f"/shares/{link.pk}/revoke")
    elif end == "deactivated":
        type(owner).objects.filter(pk=owner.pk).update(is_active=False)
    elif end == "owner deleted":
        owner.delete()
    else:
        hide(Conversation.objects.all())
    assert [client.get(address).status_code for address in addresses] == [404] * 4
    assert client.post(f"{link.address}copy").status_code == 404


def marked(format):
    """60 by 40, from a camera that was held upright, with PLACE wherever the format has room."""
    exif = Image.Exif()
    exif[0x0112], exif[0x010E] = 6, "PLACE"
    options = {"exif": exif, "xmp": b"<x>PLACE</x>", "comment": "PLACE"}
    if format == "PNG":
        options["pnginfo"] = PngImagePlugin.PngInfo()
        options["pnginfo"].add_text("Comment", "PLACE")
    return picture(format, **options)


def test_pictures_lose_their_metadata(conversation, stranger, provider):
    formats = ["JPEG", "PNG", "WEBP", "AVIF", "TIFF", "GIF"]
    originals = {f"a.{format.lower()}": marked(format) for format in formats}
    originals["a.heic"] = HEIC
    assert all(b"PLACE" in data for data in originals.values())
    read = [file_of(name, data, read_picture(data)) for name, data in originals.items()]
    relayed = file_of("relayed.jpg", marked("JPEG"), Reading("image/jpeg"))
    damaged = file_of("damaged.jpg", marked("JPEG")[:300], Reading(UNREAD))
    add(conversation, "user", "Look", files=stored(conversation, *read, relayed))
    returned = stored(conversation, read[0], damaged)
    add(conversation, "assistant").tool_calls.create(name="draw", state="done", files=returned)
    add(conversation, "assistant", "![](a.jpeg) [it](a.heic) [no](damaged.jpg)")
    link, client = share(conversation), browser(stranger)

    assert b"PLACE" not in all_bytes(client, link)
    for each in (*read, relayed, damaged):
        assert client.get(f"{link.address}file/{each.label.digest}").status_code == 404
    files = {k: v for k, v in everything_behind(client, link).items() if "/file/" in k}
    sizes = [Image.open(BytesIO(v.content)).size for k, v in files.items() if k.endswith("d.jpg")]
    assert sizes == [(40, 60)]
    assert all(v["Content-Disposition"].endswith(('.jpg"', '.png"')) for v in files.values())
    assert re.search("damaged.jpg.*This picture is not shared", client.get(link.address).text)
    copy = copy_of(link, stranger)
    assert len(copy.messages.first().files) == 8
    for data in copy.attachments.values_list("data", flat=True):
        assert b"PLACE" not in bytes(data)
        assert not Image.open(BytesIO(data)).getexif()


def test_a_long_conversation_is_paged(conversation, stranger):
    add_chain(conversation, 60)
    link, client = share(conversation), browser(stranger)
    first, second = (client.get(link.address, {"page": page}).text for page in (1, 2))
    assert (first.count("<article"), second.count("<article")) == (50, 10)
    assert "?page=2" in first
    assert "turn 29?" in second


def test_a_token_stays_out_of_the_log(full):
    address = share(full).address
    record = logging.makeLogRecord({"name": "django.request", "msg": f"Forbidden: {address}copy"})
    assert DiscreetFormatter().format(record) == "Forbidden: /s/…/copy"
