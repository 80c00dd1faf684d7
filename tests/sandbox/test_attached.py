"""With run_python on offer, a large table is outlined and any file can be attached."""

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from openpyxl import Workbook

from chat.agent.sources import DOCUMENT_TOOLS
from chat.agent.tokens import count_tokens, number_tokens
from chat.evaluation.verify import verify
from chat.files.descriptions import QUESTION_TOKENS, TABLE_TOKENS, describe_table
from chat.files.kinds import outline_any
from chat.files.outline import Outline, Sheet
from chat.models import Attachment, Conversation, Run
from chat.runs import start
from chat.runs.refusals import Refused
from chat.runs.uploads import read_uploads
from tests.attachments.samples import archive, saved
from tests.documents.test_tools import offered, results, search, sources
from tests.support.provider import Call, Reply
from tests.support.runs import ask, branch, finished, in_database, until
from tests.transfer import files as transfer

SQLITE = b"SQLite format 3\0" + bytes(range(256))
OFF = start.Switches(tools=({"run_python"}, set()))


def orders(count):
    return [["订单号", "城市", "金额"], *([f"A{n}", "杭州市西湖区", n] for n in range(count))]


def csv(rows):
    return "".join(";".join(map(str, row)) + "\r\n" for row in rows).encode("gb18030")


def xlsx(rows):
    cells = (book := Workbook(write_only=True)).create_sheet("订单")
    for row in rows:
        cells.append(row)
    return saved(book)


async def attached(conversation, name, data, switches=start.KEEP):
    return await read_uploads([SimpleUploadedFile(name, data)], conversation, switches)


@pytest.fixture
def with_python(runs, provider, sandbox):
    provider.respond = lambda body: Reply("Seen.")


async def test_a_5000_row_csv_is_outlined(with_python, async_client, owner, provider):
    await async_client.aforce_login(owner)
    form = {"message": "Sum?", "files": SimpleUploadedFile("订单.csv", csv(orders(5_000)))}
    sent = await async_client.post("/new", form)
    await until(Run.objects.filter(state="done").exists)
    question = provider.requests[0]["messages"][-1]["content"]
    assert question.startswith(
        '<file name="订单.csv">\n5,000 rows below the header, 3 columns\n订单号;城市;金额\n'
        + "".join(f"A{n};杭州市西湖区;{n}\n" for n in range(5))
        + "</file>\n"
    )
    assert 'pd.read_csv("订单.csv", sep=";", encoding="GB18030")' in question
    assert not set(offered(provider.requests[0])) & set(DOCUMENT_TOOLS)
    assert "opens the rest with run_python" in (await async_client.get(sent.url)).text


@pytest.mark.parametrize(("name", "write"), [("a.csv", csv), ("a.xlsx", xlsx)])
async def test_the_call_that_the_model_is_told_opens_the_table(
    with_python, conversation, provider, name, write
):
    files = await attached(conversation, name, write([[], ["报表"], *orders(201)]))
    description = files[0].label.description
    assert "skiprows=2" in description
    call = description[description.index("pd.read_") : description.index("). If you")]
    code = f"import pandas as pd\nprint({call}, skiprows=2)['金额'].sum())"
    [result] = await results(
        conversation, provider, Call("run_python", {"code": code}), files=files
    )
    assert result.strip() == "20100"


async def test_only_a_large_table_is_outlined(with_python, conversation):
    async def is_outlined(name, data, switches=start.KEEP):
        [file] = await attached(conversation, name, data, switches)
        assert file.data == data
        assert bool(file.text) != file.label.is_for_code
        return file.label.is_for_code

    assert not await is_outlined("a.csv", csv(orders(200)))
    assert await is_outlined("a.csv", b"name,text\na," + b"word " * 4_000)
    assert not await is_outlined("a.py", csv(orders(201)))
    assert not await is_outlined("a.csv", csv(orders(201)), OFF)


@pytest.mark.parametrize(
    ("data", "problem"),
    [(SQLITE, None), (archive({"a.txt": "a"}), None), (b"%PDF-1.7\n", "pdf_damaged")],
    ids=["sqlite", "zip", "damaged"],
)
async def test_any_file_is_attached(with_python, conversation, provider, data, problem):
    files = await attached(conversation, "数据", data)
    assert [note.code for note in files[0].label.notes] == ([problem] if problem else [])
    await ask(conversation, "Go.", files=files)
    question = provider.requests[0]["messages"][-1]["content"]
    assert question.startswith(
        f'[The file "数据", of {len(data)} bytes, is attached but not shown.'
    )
    await finished(await start.send(conversation, "And now?", OFF))
    assert not set(offered(provider.requests[-1])) & {"run_python", *DOCUMENT_TOOLS}


async def test_without_the_tool_the_refusal_names_it(with_python, conversation, monkeypatch):
    with pytest.raises(Refused, match="empty"):
        await attached(conversation, "a.db", b"")
    why = r"binary file.*run_python, which is off or unavailable"
    with pytest.raises(Refused, match=why):
        await attached(conversation, "a.db", SQLITE, OFF)
    with pytest.raises(Refused, match=why):
        await attached(Conversation(owner=conversation.owner, tools_allowed=[]), "a.db", SQLITE)
    monkeypatch.setenv("AGENT_SANDBOX", "off")
    with pytest.raises(Refused, match=why):
        await attached(conversation, "a.db", SQLITE)
    assert not await Attachment.objects.aexists()


async def test_an_edit_keeps_it_and_without_the_tool_it_is_searched(
    with_python, conversation, provider, tmp_path
):
    await ask(conversation, "Go.", files=await attached(conversation, "a.xlsx", xlsx(orders(300))))
    first = (await branch(conversation))[0]
    await finished(await start.send(conversation, "Again.", OFF, replacing=first.pk))
    assert (await branch(conversation))[0].labels == first.labels

    def copy():
        return transfer.imported(transfer.saved(transfer.exported(conversation), tmp_path))

    for each in (*await in_database(copy), conversation):
        [found] = await results(each, provider, search("A287"))
        assert "| A287 | 杭州市西湖区 | 287 |" in sources(found)[0].text
        assert (await in_database(verify, each)).problems() == []


@pytest.mark.parametrize("cell", ["x" * 200, "城" * 200, "1.5 " * 50, '"\n' * 100, "7"])
@pytest.mark.parametrize("files", [1, 10])
def test_an_outline_is_short_whatever_the_table(cell, files):
    row = (cell,) * 100
    sheet = Sheet("表" * 31, 10**6, 16_000, row, 9, (row,) * 9, (row,) * 10)
    text = describe_table("a.xlsx", 2 * 10**7, Outline("", (sheet,) * 50, 500), files)
    tokens = count_tokens(text) + number_tokens(text)
    assert tokens <= min(TABLE_TOKENS, QUESTION_TOKENS // files)
    assert "more sheets)" in text
    assert "1,000,000 rows below the header, 16,000 columns" in text


def test_a_wide_table_gives_up_rows_before_columns():
    header = [f"指标{n}" for n in range(70)]
    outline = outline_any(xlsx([header, *[[1234.5] * 70] * 5]), "a.xlsx")
    assert ",".join(header) in describe_table("a.xlsx", 1, outline)
