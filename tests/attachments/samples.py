"""Files of each kind, made on the spot."""

import asyncio
import random
from concurrent.futures import ThreadPoolExecutor
from io import BytesIO
from zipfile import ZIP_DEFLATED, ZipFile

from django.core.files.uploadedfile import SimpleUploadedFile
from PIL import Image

from chat.files.file import MB
from chat.files.read import read_all

CSV = "姓名,城市\n张三,杭州"


def file(name, data):
    reading = read_all([SimpleUploadedFile(name, data)], 20 * MB)
    with ThreadPoolExecutor(1) as thread:  # the caller may be in an event loop
        return thread.submit(asyncio.run, reading).result()[0][0]


def pdf(*pages, **more):
    return drawn_pdf(*(text and f"BT /F 12 Tf 20 100 Td ({text}) Tj ET" for text in pages), **more)


def drawn_pdf(*streams, page="", catalog="", trailer="", objects=()):
    """`objects` are numbered from 3. PDFium rebuilds the table of objects, so none is written."""
    font = "<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>"
    first = 3 + len(objects)
    kids = " ".join(f"{first + 2 * n} 0 R" for n in range(len(streams)))
    objects = [
        f"<</Type/Catalog/Pages 2 0 R{catalog}>>",
        f"<</Type/Pages/Kids[{kids}]/Count {len(streams)}>>",
        *objects,
    ]
    for n, stream in enumerate(streams):
        objects += [
            f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 300 200]/Resources{font}{page}"
            f"/Contents {first + 1 + 2 * n} 0 R>>",
            f"<</Length {len(stream)}>>stream\n{stream}\nendstream",
        ]
    body = "".join(f"{n} 0 obj\n{each}\nendobj\n" for n, each in enumerate(objects, 1))
    return f"%PDF-1.4\n{body}trailer\n<</Root 1 0 R{trailer}>>\n%%EOF".encode()


def locked_pdf():
    keys = f"/O<{'ab' * 32}>/U<{'cd' * 32}>"
    return pdf("x", trailer=f"/ID[<00><00>]/Encrypt<</Filter/Standard/V 1/R 2/P -1{keys}>>")


def saved(document):
    document.save(buffer := BytesIO())
    return buffer.getvalue()


def archive(parts):
    with ZipFile(buffer := BytesIO(), "w", ZIP_DEFLATED) as packed:
        for name, data in parts.items():
            packed.writestr(name, data)
    return buffer.getvalue()


def parts_of(data):
    with ZipFile(BytesIO(data)) as packed:
        return {name: packed.read(name) for name in packed.namelist()}


def rewritten(data, old, new):
    parts = parts_of(data)
    assert any(old in part for part in parts.values())
    return archive({name: part.replace(old, new) for name, part in parts.items()})


def picture(format="PNG", size=(60, 40), mode="RGB", colour="teal", **options):
    Image.new(mode, size, colour).save(buffer := BytesIO(), format, **options)
    return buffer.getvalue()


def photo():
    """Noise, which no encoder can shrink, from a camera that was held upright."""
    image = Image.frombytes("RGB", (2400, 1200), random.Random(1).randbytes(2400 * 1200 * 3))
    (exif := Image.Exif())[0x0112] = 6
    image.save(buffer := BytesIO(), "JPEG", exif=exif, quality=95)
    return buffer.getvalue()
