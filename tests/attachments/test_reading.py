from io import BytesIO

import pytest
from PIL import Image

from chat.files.file import MB, Unusable
from tests.attachments import samples
from tests.attachments.samples import CSV, archive, file, pdf, picture


@pytest.mark.parametrize("encoding", ["gbk", "utf-16", "utf-8-sig", "utf-8"])
@pytest.mark.parametrize("text", [CSV, "name,city\n" + "bob,paris\n" * 300 + "张三,杭州"])
def test_a_chinese_csv_gives_the_right_characters(text, encoding):
    assert file("a.csv", text.replace("\n", "\r\n").encode(encoding)).text == text


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("🙂🙂🎉✅❌", "utf-8"),
        ("nǐ hǎo, lǜ sè ǖǘǚǜ", "utf-8-sig"),
        ("产品,单价（元）\n①茶,￥5\n②水,￥3", "gbk"),
        ("SKU,名称" + "\nA1,螺栓M8×20" * 50, "gbk"),
        ("編號,姓名,備註\n1,陳偉,已經發貨", "gbk"),
        ("杭州", "utf-32"),
        ("\x1b[31m失败\x1b[0m\n\x1b[32mok\x1b[0m", "utf-8"),
        ("total = price * count\n" * 1000 + "# 注释", "gbk"),
    ],
    ids=range(8),
)
def test_text_that_looks_unlikely_is_read_all_the_same(text, encoding):
    assert file("a.txt", text.encode(encoding)).text == text


def test_a_pdf_is_read_by_page_and_says_which_have_no_text():
    assert file("misnamed.txt", pdf("One", "")).text == (
        "[Page 1]\nOne\n\n[Page 2]\n[This page has no text. It may be blank or scanned.]"
    )


def test_word_keeps_its_order_its_tables_and_its_tracked_changes():
    assert file("a.docx", samples.word()).text == "Pay today\n| 茶 | 3 元 |\nThanks"


def test_a_large_photo_is_turned_upright_and_scaled_down():
    fitted = file("a.png", samples.photo())
    image = Image.open(BytesIO(fitted.data))
    assert (fitted.label.media_type, image.format) == ("image/jpeg", "JPEG")
    assert image.height == 2 * image.width <= 2000
    assert len(fitted.data) <= MB
    assert not image.getexif()


@pytest.mark.parametrize(
    ("options", "pixel"),
    [
        ({"format": "GIF"}, (0, 128, 128)),
        ({"format": "WEBP", "lossless": True}, (0, 128, 128)),
        ({"mode": "RGBA", "colour": (0, 0, 0, 0)}, (255, 255, 255)),
        ({"mode": "I;16", "colour": 0x8000}, (128, 128, 128)),
    ],
)
def test_other_pictures_become_png_and_look_the_same(options, pixel):
    image = Image.open(BytesIO(file("a", picture(**options)).data))
    assert (image.format, image.size, image.getpixel((0, 0))) == ("PNG", (60, 40), pixel)


REFUSALS = {
    "is empty": lambda: b"",
    "no text": lambda: b"\xef\xbb\xbf \r\n",
    "binary": lambda: bytes(range(256)),
    "not in Unicode or GBK": lambda: "René;Besançon".encode("cp1252"),
    "Unicode or GBK": lambda: "名前,住所\n山田さん,東京都に住んでいます".encode("shift_jis"),
    "text that is not": lambda: ("1,Smith\n" * 100 + "2,Müller").encode("cp1252"),
    "larger than 20 MB": lambda: bytes(20 * MB + 1),
    "500,000 characters": lambda: b"a" * 500_001,
    "scanned": lambda: picture("PDF"),
    "is encrypted": samples.locked_pdf,
    "PDF is damaged": lambda: pdf("x")[:40],
    "501 pages": lambda: pdf(*"x" * 501),
    "old Office": lambda: b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1",
    "damaged, or not a Word": lambda: samples.word()[:2000],
    "spreadsheet": lambda: archive("xl/workbook.xml", "<a/>"),
    "unpacks to more than 50 MB": lambda: archive("word/document.xml", bytes(51 * MB)),
    "picture is damaged": lambda: picture()[:60],
    "64 million pixels": lambda: picture(size=(8001, 8000), mode="1", colour=0),
    "PNG, JPEG": lambda: picture("TIFF"),
}


@pytest.mark.parametrize("reason", REFUSALS)
def test_a_file_that_cannot_be_used_is_refused_with_the_reason(reason):
    with pytest.raises(Unusable, match=f"“mine” cannot be attached.*{reason}"):
        file("mine", REFUSALS[reason]())
