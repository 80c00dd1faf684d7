"""Text in any encoding, and the bounds on reading."""

import asyncio

import psutil
import pytest
from docx import Document

from chat.files import read as reading
from chat.files.file import MB, Unusable
from chat.files.kinds import read_any
from tests.attachments import samples
from tests.attachments.samples import CSV, archive, drawn_pdf, file, parts_of, pdf, picture, saved
from tests.support.site import wait_for


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("🙂🙂🎉✅❌", "utf-8"),
        ("nǐ hǎo, lǜ sè ǖǘǚǜ", "utf-8-sig"),
        ("\x1b[31m失败\x1b[0m\n\x1b[32mok\x1b[0m", "utf-8"),
        ("\x1b[31mfailed\x1b[0m", "ascii"),
        ("1,+ACGTACGT-", "ascii"),
        ("bob,paris\n" * 30_000 + "张三,杭州", "utf-8"),
    ],
    ids=range(6),
)
def test_utf8_is_read_without_a_note(text, encoding):
    found = read_any(text.encode(encoding))
    assert (found.text, found.notes) == (text, ())


@pytest.mark.parametrize(
    ("text", "encoding", "name"),
    [
        (CSV, "gbk", "GB18030"),
        ("产品,单价（元）\n①茶,￥5\n②水,￥3", "gbk", "GB18030"),
        ("SKU,名称" + "\nA1,螺栓M8×20" * 50, "gbk", "GB18030"),
        ("編號,姓名,備註\n1,陳偉,已經發貨", "gbk", "GB18030"),
        ("這份報告說明我們今年的銷售情況，以及明年的計畫。", "big5", "Big5"),
        ("이름,주소\n김철수,서울특별시 강남구", "euc-kr", "CP949"),
        ("名前,住所\n山田さん,東京都に住んでいます", "shift_jis", "CP932"),
        ("René;Besançon", "cp1252", "Windows-1252"),
        ("Имя;Город\nИван;Москва", "cp1251", "Windows-1251"),
        (CSV, "utf-16", "UTF-16"),
        ("杭州", "utf-32", "UTF-32"),
    ],
    ids=range(11),
)
def test_another_encoding_is_read_and_named(text, encoding, name):
    found = read_any(text.encode(encoding))
    assert found.text == text
    assert found.notes[0].lower().startswith(f"read as {name.lower()}")


def test_a_guess_from_few_characters_is_called_unsure():
    [note] = read_any(("total = price * count\n" * 1000 + "# 注释").encode("gbk")).notes
    assert "unsure guess" in note
    assert read_any(CSV.encode("utf-16")).notes == ("Read as UTF-16.",)


REFUSALS = {
    "is empty": lambda: b"",
    "no text": lambda: b"\xef\xbb\xbf \r\n",
    "holds no text": lambda: pdf(""),
    "binary": lambda: bytes(range(256)),
    "larger than 20 MB": lambda: bytes(20 * MB + 1),
    "500,000 characters": lambda: b"a" * 500_001,
    "21 scanned pages; the limit is 20": lambda: drawn_pdf(*["0 0 9 9 re f"] * 21),
    "is encrypted": samples.locked_pdf,
    "PDF is damaged": lambda: pdf("x")[:40],
    "501 pages": lambda: pdf(*"x" * 501),
    "damaged": lambda: b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1",
    "damaged, or not a document": lambda: saved(Document())[:2000],
    "pictures and no text": lambda: archive(parts_of(saved(Document())) | {"word/a.png": ""}),
    "an archive": lambda: archive({"a.txt": "Tea"}),
    "unpacks to more than 50 MB": lambda: archive({"word/document.xml": bytes(51 * MB)}),
    "more than 512 MB of memory": lambda: archive(
        {"word/document.xml": b"<document>" + b"<p/>" * 12_000_000 + b"</document>"}
    ),
    "picture is damaged": lambda: picture()[:60],
    "64 million pixels": lambda: picture(size=(8001, 8000), mode="1", colour=0),
}


@pytest.mark.parametrize("reason", REFUSALS)
def test_a_file_that_cannot_be_used_is_refused_with_the_reason(reason):
    with pytest.raises(Unusable, match=f"“mine” cannot be attached.*{reason}"):
        file("mine", REFUSALS[reason]())


async def test_giving_up_on_a_file_ends_its_reader():
    def readers():
        children = psutil.Process().children()
        return [each for each in children if "chat.files.child" in each.cmdline()]

    task = asyncio.create_task(reading.read(drawn_pdf(*["0 0 9 9 re f"] * 20)))
    await asyncio.to_thread(wait_for, readers)
    [child] = readers()
    child.suspend()  # so it would never end by itself
    task.cancel()
    await asyncio.to_thread(wait_for, lambda: not child.is_running())
    assert task.cancelled()
