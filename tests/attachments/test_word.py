"""What a .docx shows is what the model reads."""

import pytest
from docx import Document
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls

from chat.files.kinds import read_any
from tests.attachments.samples import archive, parts_of, picture, rewritten, saved

RELATIONSHIPS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"


def run(text, look=""):
    inner = text if text.startswith("<") else f'<w:t xml:space="preserve">{text}</w:t>'
    return f"<w:r><w:rPr>{look}</w:rPr>{inner}</w:r>"


def document_of(*runs):
    document = Document()
    paragraph = parse_xml(f"<w:p {nsdecls('w', 'm', 'r')}>{''.join(runs)}</w:p>")
    document.element.body.insert(0, paragraph)
    return document


def font(name):
    return f'<w:rFonts w:ascii="{name}" w:hAnsi="{name}"/>'


def field(data):
    begin = f'<w:fldChar w:fldCharType="begin"><w:ffData>{data}</w:ffData></w:fldChar>'
    code = "<w:instrText>FORM</w:instrText>"
    return run(begin) + run(code) + run('<w:fldChar w:fldCharType="end"/>')


UP, DOWN = (f'<w:vertAlign w:val="{way}script"/>' for way in ("super", "sub"))
RUBY = f"<w:ruby><w:rt>{run('chá')}</w:rt><w:rubyBase>{run('茶')}</w:rubyBase></w:ruby>"
MENU = '<w:ddList><w:result w:val="1"/><w:listEntry w:val="S"/><w:listEntry w:val="M"/></w:ddList>'
HALF = "<m:f><m:num><m:r><m:t>a</m:t></m:r></m:num><m:den><m:r><m:t>b</m:t></m:r></m:den></m:f>"
PARAGRAPHS = {
    "10⁶": [run("10"), run("6", UP)],
    "10⁻³ H₂O": [run("10"), run("-", UP), run("3", UP), run(" H"), run("2", DOWN), run("O")],
    "2^(n) on the 1st": [run("2"), run("n", UP), run(" on the 1"), run("st", UP)],
    "~~80~~65": [run("80", "<w:strike/>"), run("65")],
    "5 μg": [run("5 "), run("m", font("Symbol")), run("g")],
    "5 μg ≤ 6": [
        run("5 "),
        run('<w:sym w:font="Symbol" w:char="F06D"/>'),
        run("g "),
        run("\uf0a3", font("Symbol")),
        run(" 6"),
    ],
    "☑ tea ☐ jam ☑ egg": [
        run('<w:sym w:font="Wingdings" w:char="F0FE"/>'),
        run(" tea "),
        run("¨", font("Wingdings")),
        run(" jam "),
        run('<w:sym w:font="Wingdings 2" w:char="0052"/>'),
        run(" egg"),
    ],
    "☑ tea ☐ jam M": [
        field('<w:checkBox><w:default w:val="0"/><w:checked/></w:checkBox>'),
        run(" tea "),
        field('<w:checkBox><w:default w:val="0"/></w:checkBox>'),
        run(" jam "),
        field(MENU),
    ],
    "10⁴": [run("10"), run("4", '<w:position w:val="8"/>')],
    "10-20": [run("10"), run("<w:noBreakHyphen/>"), run("20")],
    "茶(chá)": [run(RUBY)],
    "(hidden: 80)65": [run("80", "<w:vanish/>"), run("65")],
    "Pay today": [run("Pay "), f"<w:del>{run('never')}</w:del><w:ins>{run('today')}</w:ins>"],
    r"$\frac{a}{b}$": [f"<m:oMath>{HALF}</m:oMath>"],
}


@pytest.mark.parametrize("text", PARAGRAPHS)
def test_a_paragraph_keeps_its_meaning(text):
    reading = read_any(saved(document_of(*PARAGRAPHS[text])))
    assert (reading.text, reading.notes) == (text, ())


def test_a_style_raises_text_too():
    document = document_of(run("10"), run("6", '<w:rStyle w:val="Power"/>'))
    document.styles.add_style("Power", 2).font.superscript = True
    assert read_any(saved(document)).text == "10⁶"


def test_a_strict_file_is_read_like_any_other():
    usual = b"http://schemas.openxmlformats.org/wordprocessingml/2006/main"
    data = saved(document_of(*PARAGRAPHS["10⁶"]))
    strict = rewritten(data, usual, b"http://purl.oclc.org/ooxml/wordprocessingml/main")
    assert read_any(strict).text == "10⁶"


def test_a_value_stays_in_its_column_and_a_deleted_row_goes():
    table = (document := Document()).add_table(3, 4)
    for cell, text in zip(table.row_cells(0), ["Item", "Q1", "Q2", "Q3"], strict=True):
        cell.text = text
    table.cell(1, 0).merge(table.cell(1, 2)).text = "Total"
    table.cell(1, 3).text, table.cell(2, 0).text = "900", "Old"
    table.rows[2]._tr.get_or_add_trPr().append(parse_xml(f"<w:del {nsdecls('w')}/>"))
    *_, header, total = (
        line for line in read_any(saved(document)).text.split("\n") if "-" not in line
    )
    assert (header, total) == ("| Item | Q1 | Q2 | Q3 |", "| Total |  |  | 900 |")


def test_what_stands_around_the_text_is_read_too():
    document = document_of(run("See "), f'<w:hyperlink r:id="L">{run("this")}</w:hyperlink>')
    document.part.rels.add_relationship(
        f"{RELATIONSHIPS}/hyperlink", "https://example.com/a", "L", is_external=True
    )
    for text in ("Boil", "Pour"):
        item = document.add_paragraph(text, "List Number")
    document.add_comment(item.runs, "Slowly", author="审核")
    item._p.append(parse_xml(f'<w:r {nsdecls("w")}><w:footnoteReference w:id="7"/></w:r>'))
    document.sections[0].header.paragraphs[0].text = "Draft 4"
    note = f'<w:footnote w:id="7"><w:p>{run("Not milk.")}</w:p></w:footnote>'
    parts = {"word/footnotes.xml": f"<w:footnotes {nsdecls('w')}>{note}</w:footnotes>"}
    assert read_any(archive(parts_of(saved(document)) | parts)).text == (
        "See [this](https://example.com/a)\n\n1. Boil\n2. Pour (Comment by 审核: Slowly) [^1]\n\n"
        "[^1]: Not milk.\n\n[Header] Draft 4"
    )


@pytest.mark.parametrize(
    ("more", "note"),
    [
        ({}, "Some symbols in it could not be read."),
        ({"word/media/a.png": picture()}, "Its pictures are not sent."),
        ({"word/header1.xml": "<a>"}, "It is partly damaged, so something may be missing."),
    ],
)
def test_the_user_and_the_model_are_told_what_was_not_read(more, note):
    data = saved(document_of(run("5 "), run('<w:sym w:font="MT Extra" w:char="F068"/>')))
    reading = read_any(archive(parts_of(data) | more))
    assert note in reading.notes
    assert f"[{note}]" in reading.text
