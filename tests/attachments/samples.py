"""Files of each kind, made on the spot."""

import random
from io import BytesIO
from zipfile import ZIP_DEFLATED, ZipFile

from django.core.files.uploadedfile import SimpleUploadedFile
from docx import Document
from docx.oxml import OxmlElement
from PIL import Image

from chat import limits
from chat.files.read import read

CSV = "姓名,城市\n张三,杭州"


def file(name, data):
    return read(SimpleUploadedFile(name, data), limits.attachment_bytes())


def pdf(*pages, trailer=""):
    """PDFium rebuilds the table of objects, so none is written."""
    font = "<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>"
    kids = " ".join(f"{3 + 2 * n} 0 R" for n in range(len(pages)))
    objects = ["<</Type/Catalog/Pages 2 0 R>>", f"<</Type/Pages/Kids[{kids}]/Count {len(pages)}>>"]
    for n, text in enumerate(pages):
        stream = f"BT /F 12 Tf 20 100 Td ({text}) Tj ET"
        objects += [
            f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 300 200]/Resources{font}"
            f"/Contents {4 + 2 * n} 0 R>>",
            f"<</Length {len(stream)}>>stream\n{stream}\nendstream",
        ]
    body = "".join(f"{n} 0 obj\n{each}\nendobj\n" for n, each in enumerate(objects, 1))
    return f"%PDF-1.4\n{body}trailer\n<</Root 1 0 R{trailer}>>\n%%EOF".encode()


def locked_pdf():
    keys = f"/O<{'ab' * 32}>/U<{'cd' * 32}>"
    return pdf("x", trailer=f"/ID[<00><00>]/Encrypt<</Filter/Standard/V 1/R 2/P -1{keys}>>")


def word():
    document = Document()
    paragraph = document.add_paragraph("Pay ")
    for change, text in (("w:del", "never"), ("w:ins", "today")):
        paragraph._p.append(tracked := OxmlElement(change))
        tracked.append(paragraph.add_run(text)._r)
    for cell, text in zip(document.add_table(1, 2).row_cells(0), ("茶", "3\n元"), strict=True):
        cell.text = text
    document.add_paragraph("Thanks")
    document.save(buffer := BytesIO())
    return buffer.getvalue()


def archive(name, data):
    with ZipFile(buffer := BytesIO(), "w", ZIP_DEFLATED) as packed:
        packed.writestr(name, data)
    return buffer.getvalue()


def picture(format="PNG", size=(60, 40), mode="RGB", colour="teal", **options):
    Image.new(mode, size, colour).save(buffer := BytesIO(), format, **options)
    return buffer.getvalue()


def photo():
    """Noise, which no encoder can shrink, from a camera that was held upright."""
    image = Image.frombytes("RGB", (2400, 1200), random.Random(1).randbytes(2400 * 1200 * 3))
    (exif := Image.Exif())[0x0112] = 6
    image.save(buffer := BytesIO(), "JPEG", exif=exif, quality=95)
    return buffer.getvalue()
