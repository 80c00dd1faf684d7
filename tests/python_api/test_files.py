"""`files=` and `Answer.files`."""

import pickle
from io import BytesIO

import pytest
from django.contrib.auth.models import User
from django.db import transaction
from PIL import Image

from agentsite import File, api
from agentsite.testing import Call, scripted_model
from chat.models import Attachment, Conversation
from tests.support import file_tools

HEAD = "首行 #1.txt"
NOTE = File("note.txt", b"one\ntwo")


@pytest.fixture(autouse=True)
def own_tools(settings):
    settings.AGENT_TOOLS = [file_tools.__name__]


def test_paths_and_files_go_in_and_this_runs_files_come_out(owner, tmp_path):
    (path := tmp_path / "销售.csv").write_bytes("城市\n杭州".encode("gbk"))
    script = Call("first_line"), "Cut.", "Welcome."
    with scripted_model(*script) as requests:
        answer = api.ask(owner, "Cut it", files=iter([NOTE, path]))
        later = api.ask(owner, "Thanks", conversation_id=answer.conversation_id)

    question = requests[0]["messages"][-1]["content"]
    assert question.startswith(
        '<file name="note.txt">\none\ntwo\n</file>\n\n<file name="销售.csv">'
    )
    assert answer.files == (File(HEAD, "城市".encode("gbk")),)
    assert pickle.loads(pickle.dumps(answer)) == answer
    assert later.files == ()


async def test_async_with_no_message(owner):
    with scripted_model(Call("first_line"), "Cut."):
        answer = await api.aask(owner, "", files=[NOTE])
    assert answer.files == (File(HEAD, b"one"),)


def test_the_scripted_model_takes_a_picture(db):
    Image.new("RGB", (8, 8), "red").save(png := BytesIO(), "PNG")
    with scripted_model("Red.") as requests:
        api.ask(User.objects.create_user("new"), "Colour?", files=[File("a.png", png.getvalue())])
    assert "image_url" in [part["type"] for part in requests[0]["messages"][-1]["content"]]


def test_in_a_transaction_that_is_rolled_back(transactional_db):
    with scripted_model(Call("first_line"), "Cut."), transaction.atomic():
        answer = api.ask(User.objects.create_user("new"), "Cut it", files=[NOTE])
        assert Attachment.objects.count() == 2
        transaction.set_rollback(True)

    assert answer.files == (File(HEAD, b"one"),)
    assert Attachment.objects.count() == 0


@pytest.mark.parametrize(
    ("files", "why"),
    [
        (["missing.txt"], "“missing.txt” cannot be attached. It cannot be opened: No such file"),
        (["."], "“.” cannot be attached. It is a folder."),
        (["a\0b"], "It cannot be opened: .*null"),
        ([NOTE] * 11, "A message can have 10 files, and this one has 11."),
        ([File("big.txt", b"x" * (2**20 + 1))], "“big.txt” cannot be .* larger than 1 MB"),
    ],
)
def test_a_refused_file_stores_and_spends_nothing(owner, monkeypatch, files, why):
    monkeypatch.setenv("AGENT_MAX_ATTACHMENT_MB", "1")
    with scripted_model(), pytest.raises(api.Refused, match=why):
        api.ask(owner, "Read it", files=files)
    assert not Conversation.objects.exists()


@pytest.mark.parametrize("files", ["a.txt", NOTE, BytesIO(), [b"bytes"], [BytesIO()], [0]])
def test_the_wrong_type(owner, files):
    with pytest.raises(TypeError, match="files must be a"):
        api.ask(owner, "Read it", files=files)
