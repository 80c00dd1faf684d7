"""The send form with files, over real HTTP."""

from uuid import uuid4

from chat.models import Attachment, Conversation, Message, Run
from tests.attachments.samples import CSV, picture
from tests.support.provider import Reply
from tests.support.site import wait_for

TEXT_ONLY = "deepseek:deepseek-v4-pro"


def test_files_reach_the_model_and_a_text_only_one_gets_a_note(site, provider):
    provider.respond = lambda body: Reply("Seen.")
    table, cat = ("files", ("表.csv", CSV.encode("gbk"))), ("files", ("cat.png", picture()))
    with site.client() as client:
        for data, files, reason in [
            ({"model": TEXT_ONLY}, [table, cat], "reads only text"),
            ({}, [table, ("files", ("none.txt", b""))], "“none.txt” cannot be attached"),
            ({}, [table] * 11, "can have 10 files"),
        ]:
            refused = client.post("/new", data=data, files=files)
            assert refused.status_code == 400
            assert reason in refused.text
        assert not Conversation.objects.exists()
        assert not Attachment.objects.exists()

        data = {"ticket": str(uuid4())}
        first, twice = (client.post("/new", data=data, files=[table, cat]) for _ in range(2))
        assert first.headers["Location"] == twice.headers["Location"]
        wait_for(Run.objects.filter(state="done").exists)
        client.post(f"{first.headers['Location']}send", data={"message": "So?", "model": TEXT_ONLY})
        wait_for(lambda: Run.objects.filter(state="done").count() == 2)
        inspected = client.get(
            f"{first.headers['Location']}inspect/run/{Run.objects.earliest('pk').pk}"
        )
        assert "<bdi>表.csv</bdi>" in inspected.text

    seeing, blind = (body["messages"][1]["content"] for body in provider.requests)
    assert [part["type"] for part in seeing] == ["text", "image_url"]
    assert CSV in seeing[0]["text"]
    assert CSV in blind
    assert "The picture 'cat.png' is left out" in blind
    assert Conversation.objects.get().title == "表.csv"


def test_pictures_of_a_file_are_sent_and_the_file_itself_downloads(site, provider):
    provider.respond = lambda body: Reply("Seen.")
    long, scan = picture("WEBP", size=(200, 3500)), picture("PDF")
    files = {"long.webp": long, "scan.pdf": scan, "表.csv": CSV.encode("gbk")}
    with site.client() as client:
        refused = client.post("/new", data={"model": TEXT_ONLY}, files={"files": ("a.pdf", scan)})
        assert "“a.pdf” is scanned" in refused.text

        sent = client.post("/new", files=[("files", each) for each in files.items()])
        wait_for(Run.objects.filter(state="done").exists)
        url = f"{sent.headers['Location']}file/{Message.objects.first().pk}/"
        assert [client.get(f"{url}{n}").content for n in range(3)] == list(files.values())
        assert client.get(f"{url}0?preview").headers["Content-Type"] == "image/png"
        assert client.get(f"{url}2?preview").status_code == 404
        page = client.get(sent.headers["Location"]).text
    assert "It is sent in 2 parts." in page
    assert "Read as GB18030, which is an unsure guess." in page

    text, *pictures = provider.requests[0]["messages"][1]["content"]
    assert "sent in 2 parts from top to bottom" in text["text"]
    assert len(pictures) == 3
