from io import BytesIO

import pytest
from PIL import Image

from chat.files.kinds import read_any
from tests.attachments.samples import drawn_pdf, pdf, picture

SCAN = "q 300 0 0 200 0 0 cm BI /W 1 /H 1 /BPC 8 /CS /G /F /AHx ID 40> EI Q "
LINE = "BT /F 12 Tf 20 100 Td (Name) Tj ET"


def test_it_is_read_by_page():
    assert read_any(pdf("One", "")).text == "[Page 1]\nOne\n\n[Page 2]\n[This page is blank.]"


@pytest.mark.parametrize("before", [b"\r\n", b"\xef\xbb\xbf", b"\0\1junk", b"Warning: x\n" * 200])
def test_what_stands_before_its_header_is_passed_over(before):
    assert read_any(before + pdf("One")).text == "[Page 1]\nOne"


def test_text_that_quotes_a_pdf_is_text():
    text = f"Like this:\n```\n{pdf('One').decode()}\n```"
    assert read_any(text.encode()).text == text


def test_each_row_of_a_rotated_table_is_one_line():
    rows = [("1002", "Cake", "34"), ("1003", "Jam", "5")]
    cells = (
        f"BT /F 10 Tf 0 1 -1 0 {40 + 14 * y} {20 + 50 * x} Tm ({text}) Tj ET"
        for y, row in enumerate(rows)
        for x, text in enumerate(row)
    )
    text = read_any(drawn_pdf(" ".join(cells), page="/Rotate 90")).text
    assert text == "[Page 1]\n1002 Cake 34\n1003 Jam 5"


def test_a_power_and_an_index_are_not_joined_to_their_number():
    up, down, level = "/F 7 Tf 4 Ts", "/F 7 Tf -2 Ts", "/F 12 Tf 0 Ts"
    line = f"BT {level} 20 100 Td (10) Tj {up} (-6) Tj {level} ( H) Tj {down} (2) Tj {level} (O) Tj"
    small = "/F 7 Tf ( 15) Tj 0 -9 Td (20) Tj ET"
    assert read_any(drawn_pdf(f"{line} {small}")).text == "[Page 1]\n10⁻⁶ H₂O 15\n20"


def test_a_power_that_is_no_whole_number_stays_in_its_sentence():
    line = "BT /F 12 Tf 20 100 Td (2) Tj /F 7 Tf 7 5 Td (n.5) Tj /F 12 Tf 10 -5 Td ( cells) Tj ET"
    assert read_any(drawn_pdf(line)).text == "[Page 1]\n2^(n.5) cells"


@pytest.mark.parametrize(
    ("line", "text"),
    [("20 103 13.3 0.6", "~~80~~65"), ("20 98 13.3 0.6", "8065"), ("0 103 300 0.6", "8065")],
    ids=["through", "under", "across the page"],
)
def test_only_a_line_through_a_number_strikes_it_out(line, text):
    page = f"BT /F 12 Tf 20 100 Td (8065) Tj ET {line} re f"
    assert read_any(drawn_pdf(page)).text == f"[Page 1]\n{text}"


def test_fields_comments_and_links_are_read():
    states = "/AP<</N<</Yes 2 0 R/Off 2 0 R>>>>"
    objects = [
        "<</Subtype/Widget/FT/Tx/T(f1)/V<FEFF8336>/Rect[60 95 200 112]>>",
        f"<</Subtype/Widget/FT/Btn/T(f2)/TU(Paid)/V/Yes/AS/Yes{states}/Rect[20 20 30 30]>>",
        "<</Subtype/Widget/FT/Ch/Ff 131072/T(Size)/V(2)/Opt[[(1)(S)][(2)(M)]]/Rect[60 20 90 30]>>",
        "<</Subtype/Text/Contents(Too dear)/Rect[0 0 9 9]>>",
        "<</Subtype/StrikeOut/Rect[19 96 54 112]>>",
        "<</Subtype/Link/A<</S/URI/URI(https://example.com/)>>/Rect[19 96 54 112]>>",
    ]
    data = drawn_pdf(
        LINE,
        objects=objects,
        page=f"/Annots[{' '.join(f'{n} 0 R' for n in range(3, 9))}]",
        catalog="/AcroForm<</Fields[3 0 R 4 0 R 5 0 R]>>",
    )
    assert read_any(data).text.split("\n")[1:] == [
        "Name",
        '[Field f1, after "Name"] 茶',
        "[Field Paid] ☑",
        "[Field Size] M",
        "[Comment] Too dear",
        '[Struck out: "Name"]',
        '[Link on "Name"] https://example.com/',
    ]


def test_a_scan_is_sent_as_a_picture_of_its_page():
    reading = read_any(picture("PDF", colour="black"))
    [page] = reading.pictures
    image = Image.open(BytesIO(page.data))
    assert (page.name, image.width, image.getpixel((99, 99))) == ("page 1", 2000, (0, 0, 0))
    assert reading.needs_pictures


def test_a_scanners_stamp_is_not_taken_for_the_pages_text():
    reading = read_any(drawn_pdf(LINE, SCAN + LINE))
    assert [each.name for each in reading.pictures] == ["page 2"]
    assert not reading.needs_pictures


def test_scans_past_the_limit_among_pages_of_text_are_counted():
    reading = read_any(drawn_pdf(LINE, *[SCAN] * 21))
    assert len(reading.pictures) == 20
    assert reading.notes[1] == "Scanned pages past the limit, left out: 1."
    assert reading.text.endswith("[Page 22]\n[This page is scanned. No picture of it is attached.]")
