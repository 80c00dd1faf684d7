"""The files that tools returned: in the page, by name in an answer, and served."""

import re

import pytest

from chat.agent.files import ReadFile
from chat.files.file import Reading, file_of
from chat.models import Attachment, Conversation
from chat.views.conversation.paging import PAGE
from tests.attachments.samples import file, picture
from tests.support.chains import add_chain

TEAL, RED = (file("图 1.png", picture(colour=colour)) for colour in ("teal", "red"))


def unread(name, data):
    return file_of(name, data, Reading("application/octet-stream"))


def add_turn(conversation, parent, text, *returned: ReadFile, attached=()):
    """A question, a call that returned these files, and an answer, which is returned."""
    Attachment.objects.store(conversation.pk, [*returned, *attached])
    add, labels = conversation.messages.create, [each.label.as_json() for each in attached]
    last = question = add(parent=parent, role="user", content="Go", files=labels)
    run = conversation.runs.create(question=question, state="done", thinking=False, max_steps=2)
    if returned:
        last = add(parent=question, run=run, role="assistant")
        labels = [each.label.as_json() for each in returned]
        last.tool_calls.create(call_id=f"c{last.pk}", name="make", state="done", files=labels)
    answer = add(parent=last, run=run, role="assistant", content=text)
    Conversation.objects.filter(pk=conversation.pk).update(leaf=answer)
    return answer


@pytest.fixture
def page(client, owner, conversation, provider):
    client.force_login(owner)
    return lambda end="": client.get(conversation.get_absolute_url() + end).text


@pytest.fixture
def pictures(client):
    """The bytes of the pictures that are described as "it"."""
    return lambda html: [
        client.get(address).content for address in re.findall('src="([^"]+)" alt="it"', html)
    ]


def test_a_name_means_the_file_that_the_branch_had_then(page, pictures, conversation, stranger):
    shows = "![it](图 1.png)"
    add_turn(Conversation.objects.create(owner=stranger), None, shows, RED)
    early = add_turn(conversation, None, shows)
    first = add_turn(conversation, early, shows, attached=[TEAL])
    add_turn(conversation, first, shows, RED)
    assert pictures(page()) == [TEAL.data, RED.data]
    add_turn(conversation, first, shows)
    assert pictures(page()) == [TEAL.data, TEAL.data]


def test_a_file_from_before_the_messages_shown_is_found(page, pictures, conversation, start_site):
    first = add_turn(conversation, None, "", RED, attached=[TEAL, file("a.png", TEAL.data)])
    add_turn(conversation, first, "", TEAL)  # on another branch
    add_chain(conversation, PAGE + 2, first.pk)
    last = conversation.messages.last()
    add_turn(conversation, last, "![it](%E5%9B%BE%201.png) ![it](a.png)")
    assert "returned" not in page()
    assert pictures(page()) == [RED.data, TEAL.data]
    with start_site().client() as client:
        frames = client.get(f"{conversation.get_absolute_url()}stream").text
    assert pictures(frames)[:2] == [RED.data, TEAL.data]


def test_a_picture_that_not_every_browser_shows_is_shown_as_a_copy(page, pictures, conversation):
    add_turn(conversation, None, "![it](café.tif)", file("cafe\u0301.tif", picture("TIFF")))
    [shown] = pictures(page())
    assert shown.startswith((b"\x89PNG", b"\xff\xd8"))


@pytest.mark.parametrize("name", ["a.svg", "a.html", "a.png", '"><i>.csv'])
def test_anything_but_a_picture_is_only_saved(client, page, conversation, name):
    data = b"<svg xmlns='http://www.w3.org/2000/svg'><script>alert(1)</script></svg>"
    add_turn(conversation, None, f"![]({name})", unread(name, data))
    html = page()
    assert '<img src="/c/' not in html
    assert "<i>" not in html
    [address] = set(re.findall(r'href="([^"]+/file/0)" download', html))
    response = client.get(address)
    assert (response.content, response["Content-Type"]) == (data, "application/octet-stream")
    assert response["Content-Disposition"].startswith("attachment")
    assert response["Content-Security-Policy"].startswith("sandbox")
    assert client.get(f"{address}?preview").status_code == 404
    assert client.get(f"{address[:-1]}1").status_code == 404


@pytest.mark.parametrize(
    ("name", "data", "shown"),
    [
        ("a.csv", "城市,<b>\n杭州,1\n".encode(), "<th>城市</th><th>&lt;b&gt;</th>"),
        ("a.csv", b"a,b\n" + b"1,2\n" * 5000, "Rows: 5,000 · Columns: 2"),
        ("a.xlsx", b"\0 no workbook", "No table was found"),
    ],
    ids=["text", "size", "no table"],
)
def test_first_rows(client, page, conversation, name, data, shown):
    add_turn(conversation, None, "", unread(name, data))
    [address] = re.findall(r'hx-get="([^"]+/rows/0)"', page())
    html = client.get(address).text
    assert shown in html
    assert html.count("<tr>") <= 11


def test_a_card_of_code_hides_nothing(page, conversation):
    calls = add_turn(conversation, None, "").tool_calls
    calls.create(name="run_python", state="done", arguments='{"code": "if a<b: \\u202e"}')
    assert '<span class="k">if</span> a&lt;b: <mark>U+202E</mark>' in page()
    calls.update(arguments='{"code": "if a", "more": 1}')
    assert "&quot;more&quot;: 1" in page()
