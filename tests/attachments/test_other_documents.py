"""Slides, OpenDocument, RTF and EPUB."""

import pytest
from pptx import Presentation

from chat.files.kinds import read_any
from tests.attachments.samples import archive, saved


def test_slides_are_numbered_and_keep_their_powers():
    slides = (deck := Presentation()).slides
    for title in ("10", "End"):
        slides.add_slide(deck.slide_layouts[5]).shapes.title.text = title
    power = slides[0].shapes.title.text_frame.paragraphs[0].add_run()
    power.text = "6"
    power._r.get_or_add_rPr().set("baseline", "30000")
    slides[1].notes_slide.notes_text_frame.text = "Bow."
    assert read_any(saved(deck)).text == "(Slide 1)\n\n## 10⁶\n\n(Slide 2)\n\n## End\n\n> Bow."


def opendocument(kind, body):
    names = ("office", "style", "text", "table")
    spaces = " ".join(f'xmlns:{n}="urn:oasis:names:tc:opendocument:xmlns:{n}:1.0"' for n in names)
    up = '<style:text-properties style:text-position="super 58%"/>'
    content = (
        f'<office:document-content {spaces} xmlns:dc="http://purl.org/dc/elements/1.1/">'
        f'<office:automatic-styles><style:style style:name="Up" style:family="text">{up}'
        f"</style:style></office:automatic-styles><office:body><office:{kind}>{body}"
        f"</office:{kind}></office:body></office:document-content>"
    )
    mimetype = f"application/vnd.oasis.opendocument.{kind}"
    return read_any(archive({"mimetype": mimetype, "content.xml": content})).text


NOTE = "<office:annotation><dc:creator>审核</dc:creator><text:p>5?</text:p></office:annotation>"


def test_opendocument_text_keeps_a_power_and_sets_a_comment_apart():
    body = f'<text:p>10<text:span text:style-name="Up">6</text:span>{NOTE}cells</text:p>'
    assert opendocument("text", body) == "10⁶ (Comment by 审核: 5?) cells"


def test_an_opendocument_date_is_given_in_iso_form():
    day = 'office:value-type="date" office:date-value="2024-03-05"'
    cell = f"<table:table-cell {day}>{NOTE}<text:p>03/05/24</text:p></table:table-cell>"
    table = f"<table:table><table:table-row>{cell}</table:table-row></table:table>"
    assert "| 2024-03-05<br> (Comment by 审核: 5?) |" in opendocument("spreadsheet", table)


@pytest.mark.parametrize(
    ("source", "text"),
    [
        (r"10{\super 6} H\sub 2\nosupersub O", "10⁶ H₂O"),
        (r"5 {\f1 m}g {\f1\u-3933\'3f} 6", "5 μg ≤ 6"),
        (r'5 {\field{\*\fldinst SYMBOL 109 \\f "Symbol" \\s 11}{\fldrslt\f1\fs22}}g', "5 μg"),
        (r"{\deleted 80}65", "~~80~~65"),
        (r"{\v 80}65", "(hidden: 80)65"),
        (r"{\f2\'b2\'e8} \{1\}", "茶 {1}"),
    ],
)
def test_rtf_keeps_its_meaning(source, text):
    fonts = r"{\f0 Arial;}{\f1\froman\fcharset2{\*\panose 05}Symbol;}{\f2\fcharset134 SimSun;}"
    assert read_any(rf"{{\rtf1\ansi{{\fonttbl{fonts}}}{source}\par}}".encode()).text == text


def test_an_epub_keeps_its_powers():
    page = "<html><body><p>10<sup>6</sup>&nbsp;H<sub><i>2</i></sub>O</p></body></html>"
    book = {
        "mimetype": "application/epub+zip",
        "META-INF/container.xml": '<container><rootfile full-path="a.opf"/></container>',
        "a.opf": '<package><manifest><item id="a" href="a.xhtml"'
        ' media-type="application/xhtml+xml"/></manifest>'
        '<spine><itemref idref="a"/></spine></package>',
        "a.xhtml": page,
    }
    assert read_any(archive(book)).text == "10⁶ H*₂*O"
    book["a.css"] = ".power { vertical-align: super }"
    assert read_any(archive(book)).notes == ("Some of its superscripts may read as ordinary text.",)


@pytest.mark.parametrize(("shown", "text"), [("1,234.50", "-1234.5"), ("¥1,234.50", "-¥1,234.50")])
def test_an_opendocument_loss_keeps_its_sign(shown, text):
    cell = f'<table:table-cell office:value="-1234.5"><text:p>{shown}</text:p></table:table-cell>'
    table = f"<table:table><table:table-row>{cell}</table:table-row></table:table>"
    assert f"| {text} |" in opendocument("spreadsheet", table)
